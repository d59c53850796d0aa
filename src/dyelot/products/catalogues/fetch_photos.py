"""Have photos ready for measuring: local ones at once, and remote ones as they arrive."""

import queue
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING

from dyelot.errors import PhotoError, Reason
from dyelot.io.urls import is_url
from dyelot.photos.images.decode import read_photo
from dyelot.products.catalogues.freshness import MAX_FRESH_DAYS
from dyelot.products.catalogues.locations import FORBIDDEN_PREFIX, local_path
from dyelot.products.catalogues.measure import PhotoLocation, PhotoOutcome
from dyelot.settings import DownloadSettings

if TYPE_CHECKING:
    from dyelot.io.remote.downloads import Download, Downloader

Arrival = tuple[PhotoLocation, str | bytes | PhotoOutcome]
"""A photo with its path, or its content, or its outcome if that is clear already."""

# Downloads started and not yet measured: as many as fit in the bytes, once their size is known.
_FIRST_AHEAD, _LEAST_AHEAD, _MOST_AHEAD = 32, 4, 1024
_AHEAD_BYTES = 100_000_000
_HASTY_SECONDS = 5
_REFUSED = PhotoOutcome(None, Reason.REFUSED.value, "a remote listing cannot name it")


@contextmanager
def downloading(downloads: DownloadSettings, *, needed: bool) -> Iterator["Downloader | None"]:
    """Start a downloader, if one is needed. Runs without URLs never import aiohttp."""
    if not needed:
        yield None
        return
    from dyelot.io.remote.downloads import Downloader

    with closing(Downloader(downloads)) as downloader:
        yield downloader


def arrivals(
    photos: Sequence[PhotoLocation], downloader: "Downloader | None"
) -> Iterator[list[Arrival]]:
    """Yield every photo once, in groups. Downloads go on while the caller works on a group."""
    at_hand: list[Arrival] = []
    waiting = deque[PhotoLocation]()
    for photo in photos:
        if not photo.is_remote:
            at_hand.append((photo, local_path(photo.location)))
        elif photo.location.startswith(FORBIDDEN_PREFIX):
            at_hand.append((photo, _REFUSED))
        else:
            waiting.append(photo)
    if at_hand:
        yield at_hand
    if waiting:
        assert downloader is not None
        yield from _downloads(waiting, downloader)


def _downloads(waiting: deque[PhotoLocation], downloader: "Downloader") -> Iterator[list[Arrival]]:
    finished: queue.SimpleQueue[tuple[PhotoLocation, Future[Download]]] = queue.SimpleQueue()
    under_way = 0

    def start_up_to(limit: int) -> None:
        nonlocal under_way
        while waiting and under_way < limit:
            photo = waiting.popleft()
            future = downloader.start_photo_download(photo.location, photo.stamp)
            future.add_done_callback(lambda done, photo=photo: finished.put((photo, done)))  # type: ignore[misc]
            under_way += 1

    start_up_to(_FIRST_AHEAD)
    while under_way:
        count = min(max(finished.qsize(), 1), _MOST_AHEAD // 2)
        group = [_arrival(*finished.get()) for _ in range(count)]
        under_way -= count
        largest = max((len(data) for _, data in group if isinstance(data, bytes)), default=0)
        start_up_to(max(_LEAST_AHEAD, min(_MOST_AHEAD, _AHEAD_BYTES // max(largest, 1))))
        yield group


def _arrival(photo: PhotoLocation, future: "Future[Download]") -> Arrival:
    try:
        download = future.result()
    except PhotoError as error:
        return photo, PhotoOutcome(None, error.reason.value, error.detail)
    content = PhotoOutcome(photo.key) if download.data is None else download.data
    days = photo.fresh_days if download.fresh_days is None else download.fresh_days
    if download.stamp != photo.stamp or days or photo.fresh_days:  # there is news to record
        photo = photo._replace(
            stamp=download.stamp, key=None, fresh_days=min(days or 0, MAX_FRESH_DAYS)
        )
    return photo, content


def fetch_photos(
    locations: Sequence[str], downloads: DownloadSettings
) -> Iterator[tuple[str, bytes]]:
    """Yield the content of those photos that can be had without much waiting."""
    timeout = min(downloads.timeout, _HASTY_SECONDS)
    hasty = downloads.override(retries=0, timeout=timeout)
    photos = [
        PhotoLocation(location, is_remote=is_url(local_path(location))) for location in locations
    ]
    with downloading(hasty, needed=any(photo.is_remote for photo in photos)) as downloader:
        for photo, content in chain.from_iterable(arrivals(photos, downloader)):
            if isinstance(content, bytes):
                yield photo.location, content
            elif isinstance(content, str):
                with suppress(PhotoError):
                    yield photo.location, read_photo(content)
