"""Fetch photos for measuring: local photos at once, and remote photos as their downloads finish."""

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

FetchedPhoto = tuple[PhotoLocation, str | bytes | PhotoOutcome]
"""A photo's location, paired with its local path, its downloaded bytes, or its outcome.

The outcome is given if there is nothing to measure: the photo is unchanged, refused or unavailable.
"""

# Limits on the downloads that have been started but not yet handed over for measuring. Once the
# photos' size is known, as many are started as fit in `_MAX_PREFETCH_BYTES`.
_INITIAL_PREFETCH_PHOTOS = 32
_MIN_PREFETCH_PHOTOS = 4
_MAX_PREFETCH_PHOTOS = 1024
_MAX_PREFETCH_BYTES = 100_000_000
_QUICK_TIMEOUT_SECONDS = 5
_REFUSED_OUTCOME = PhotoOutcome(None, Reason.REFUSED.value, "a remote listing cannot name it")


@contextmanager
def open_downloader(downloads: DownloadSettings, *, needed: bool) -> Iterator["Downloader | None"]:
    """Open a downloader for a `with` block, or yield None if no downloader is `needed`.

    The import is deferred, so that runs without URLs never import aiohttp.
    """
    if not needed:
        yield None
        return
    from dyelot.io.remote.downloads import Downloader

    with closing(Downloader(downloads)) as downloader:
        yield downloader


def fetch_photo_groups(
    photos: Sequence[PhotoLocation], downloader: "Downloader | None"
) -> Iterator[list[FetchedPhoto]]:
    """Fetch photos for measuring, and yield them in groups as they become available.

    Each photo comes once, with its local path, its downloaded bytes, or its final outcome if there
    is nothing to measure. The first group holds the local photos, and the photos whose location is
    forbidden. Downloads continue in the background while the caller works on a group. `downloader`
    may be None only if no photo must be downloaded.
    """
    ready: list[FetchedPhoto] = []
    to_download = deque[PhotoLocation]()
    for photo in photos:
        if not photo.is_remote:
            ready.append((photo, local_path(photo.location)))
        elif photo.location.startswith(FORBIDDEN_PREFIX):
            ready.append((photo, _REFUSED_OUTCOME))
        else:
            to_download.append(photo)
    if ready:
        yield ready
    if to_download:
        assert downloader is not None
        yield from _download_in_groups(to_download, downloader)


def _download_in_groups(
    to_download: deque[PhotoLocation], downloader: "Downloader"
) -> Iterator[list[FetchedPhoto]]:
    """Download photos concurrently, and yield them in groups in the order in which they finish.

    To bound memory use, fewer downloads are kept in flight when the latest group had a large photo.
    """
    finished: queue.SimpleQueue[tuple[PhotoLocation, Future[Download]]] = queue.SimpleQueue()
    in_flight = 0

    def start_downloads(max_in_flight: int) -> None:
        """Start queued downloads until `max_in_flight` are under way or the queue is empty."""
        nonlocal in_flight
        while to_download and in_flight < max_in_flight:
            photo = to_download.popleft()
            future = downloader.start_photo_download(photo.location, photo.stamp)
            future.add_done_callback(lambda done, photo=photo: finished.put((photo, done)))  # type: ignore[misc]
            in_flight += 1

    start_downloads(_INITIAL_PREFETCH_PHOTOS)
    while in_flight:
        group_size = min(max(finished.qsize(), 1), _MAX_PREFETCH_PHOTOS // 2)
        group = [_download_result(*finished.get()) for _ in range(group_size)]
        in_flight -= group_size
        largest_bytes = max((len(data) for _, data in group if isinstance(data, bytes)), default=0)
        photos_that_fit = _MAX_PREFETCH_BYTES // max(largest_bytes, 1)
        start_downloads(max(_MIN_PREFETCH_PHOTOS, min(_MAX_PREFETCH_PHOTOS, photos_that_fit)))
        yield group


def _download_result(photo: PhotoLocation, future: "Future[Download]") -> FetchedPhoto:
    """Return a finished download's photo, paired with its bytes or with a `PhotoOutcome`.

    A `PhotoOutcome` means that there is nothing to measure: either the download failed, or the host
    says that the cached photo has not changed. The photo's `stamp` (such as its ETag) and its cache
    lifetime (`fresh_days`) are updated from the host's response.
    """
    try:
        download = future.result()
    except PhotoError as error:
        return photo, PhotoOutcome(None, error.reason.value, error.detail)
    content = PhotoOutcome(photo.key) if download.data is None else download.data
    fresh_days = photo.fresh_days if download.fresh_days is None else download.fresh_days
    if download.stamp != photo.stamp or fresh_days or photo.fresh_days:
        # Clearing the old content hash, `key`, makes the cache save the new stamp and lifetime.
        photo = photo._replace(
            stamp=download.stamp, key=None, fresh_days=min(fresh_days or 0, MAX_FRESH_DAYS)
        )
    return photo, content


def fetch_available_photos(
    locations: Sequence[str], downloads: DownloadSettings
) -> Iterator[tuple[str, bytes]]:
    """Yield the location and bytes of each photo that can be read or downloaded quickly.

    Downloads have a short timeout and no retries. Photos that fail are skipped without an error.
    """
    timeout = min(downloads.timeout, _QUICK_TIMEOUT_SECONDS)
    quick_settings = downloads.override(retries=0, timeout=timeout)
    photos = [
        PhotoLocation(location, is_remote=is_url(local_path(location))) for location in locations
    ]
    with open_downloader(
        quick_settings, needed=any(photo.is_remote for photo in photos)
    ) as downloader:
        for photo, content in chain.from_iterable(fetch_photo_groups(photos, downloader)):
            if isinstance(content, bytes):
                yield photo.location, content
            elif isinstance(content, str):
                with suppress(PhotoError):
                    yield photo.location, read_photo(content)
