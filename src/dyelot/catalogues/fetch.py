"""Have photos ready for measuring: local ones at once, and remote ones as they arrive."""

import queue
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from dyelot.catalogues.locations import FORBIDDEN, local_path
from dyelot.catalogues.measure import Outcome, Sighting
from dyelot.errors import PhotoError, Reason
from dyelot.images.decode import read_photo
from dyelot.settings import Settings
from dyelot.urls import is_url

if TYPE_CHECKING:
    from dyelot.remote.downloads import Download, Downloader

Arrival = tuple[Sighting, str | bytes | Outcome]
"""A photo with its path, or its content, or its outcome if that is clear already."""

_AHEAD, _AHEAD_BYTES = 1024, 100_000_000  # downloads started and not yet measured


def is_far(location: str) -> bool:
    """Whether a photo must be downloaded."""
    return is_url(local_path(location))


def open_downloader(settings: Settings, connections: int | None = None) -> "Downloader":
    """Start a downloader. Runs without URLs never import aiohttp."""
    from dyelot.remote.downloads import Downloader

    return Downloader(settings.downloads, connections)


def arrivals(
    photos: Sequence[Sighting], downloader: "Downloader | None"
) -> Iterator[list[Arrival]]:
    """Yield every photo once, in groups. Downloads go on while the caller works on a group."""
    if near := [
        (photo, local_path(photo.location)) for photo in photos if not is_far(photo.location)
    ]:
        yield list(near)
    waiting = deque(photo for photo in photos if is_far(photo.location))
    finished: queue.SimpleQueue[tuple[Sighting, Future[Download]]] = queue.SimpleQueue()
    under_way, largest, group = 0, _AHEAD_BYTES // 32, list[Arrival]()
    while waiting or under_way or group:
        while downloader and waiting and under_way < min(_AHEAD, max(_AHEAD_BYTES // largest, 4)):
            photo = waiting.popleft()
            if photo.location.startswith(FORBIDDEN):
                group.append(
                    (photo, Outcome(None, Reason.REFUSED.value, "a remote listing cannot name it"))
                )
            else:
                future = downloader.photo(photo.location, photo.stamp)
                future.add_done_callback(lambda done, photo=photo: finished.put((photo, done)))  # type: ignore[misc]
                under_way += 1
        if group:
            yield group
        group = [
            _arrival(*finished.get())
            for _ in range(min(max(finished.qsize(), 1), under_way, _AHEAD // 2))
        ]
        under_way -= len(group)
        sizes = [len(data) for _, data in group if isinstance(data, bytes)]
        largest = max([1, *sizes]) if group else largest


def _arrival(photo: Sighting, future: "Future[Download]") -> Arrival:
    try:
        data, stamp = future.result()
    except PhotoError as error:
        return photo, Outcome(None, error.reason.value, error.detail)
    if data is None:
        return photo, Outcome(photo.key)
    return (photo if stamp == photo.stamp else Sighting(photo.location, stamp)), data


def fetch_photos(locations: Sequence[str], settings: Settings) -> Iterator[tuple[str, bytes]]:
    """Yield the content of those photos that can be had without much waiting."""
    hasty = settings.override(
        downloads={"retries": 0, "timeout": min(settings.downloads.timeout, 5)}
    )
    with ExitStack() as stack:
        downloader = (
            stack.enter_context(closing(open_downloader(hasty)))
            if any(map(is_far, locations))
            else None
        )
        for group in arrivals([Sighting(location, None) for location in locations], downloader):
            for photo, content in group:
                with suppress(PhotoError):
                    if not isinstance(content, Outcome):
                        yield (
                            photo.location,
                            content if isinstance(content, bytes) else read_photo(content),
                        )
