"""The task that measures one batch of photos. A photo that crashes or hangs fails only itself."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from dyelot.errors import Reason
from dyelot.products.catalogues.fetch_photos import (
    FetchedPhoto,
    fetch_photo_groups,
    open_downloader,
)
from dyelot.products.catalogues.measure import (
    WORKER_CALL_SECONDS,
    MeasureOptions,
    PhotoContent,
    PhotoLocation,
    PhotoOutcome,
    measure_until_deadline,
)
from dyelot.settings import DownloadSettings
from dyelot.tasks.step import step
from dyelot.tasks.workers import WorkerLostError, Workers, persistent_photo_workers

if TYPE_CHECKING:
    from dyelot.io.remote.downloads import Downloader

Results = list[tuple[PhotoLocation, PhotoOutcome]]

# How many photos a worker is offered at once. It returns after `WORKER_CALL_SECONDS` with those
# that it has done, which is always fewer.
_PHOTOS_PER_CALL = 1024


class LocalResources(NamedTuple):
    """What the batches share when they run on the flow's own machine, and not on a cluster."""

    save: Callable[[Results], None]
    """Saves results in the store while the batch is still running."""
    downloader: "Downloader | None"
    workers: Workers


class PhotoBatch:
    """The photos that one task measures, with the options for measuring them.

    This is a plain class, because Prefect would search every entry of a list or a dataclass.
    """

    def __init__(
        self,
        photos: list[PhotoLocation],
        options: MeasureOptions,
        downloads: DownloadSettings,
        timeout: float,
        local: LocalResources | None,
    ) -> None:
        self.photos = photos
        self.options = options
        self.downloads = downloads
        self.timeout = timeout  # the seconds allowed for measuring one photo
        self.local = local  # None if the batch runs on a Dask cluster


class UnsavedResults:
    """The photo results that a batch task leaves for its caller to save.

    This is a plain class, because Prefect would search every entry of a list or a dataclass.
    """

    def __init__(self, results: Results) -> None:
        self.results = results


@step("measure-photos-batch")
def measure_photo_batch(batch: PhotoBatch) -> UnsavedResults:
    """Measure a batch of photos in worker processes, each as soon as it has been fetched.

    Returns the results that the caller must still save:
    - On the flow's own machine (`batch.local` is set), the task saves its results every half
      second, and returns only the last few.
    - On a Dask cluster, the task saves nothing, and returns them all.

    Prefect does not retry the task. Each download has its own retries, and a photo that still fails
    does not fail the task.
    """
    download_context: AbstractContextManager[Downloader | None]
    if batch.local:
        workers = batch.local.workers
        download_context = nullcontext(batch.local.downloader)
    else:
        workers = persistent_photo_workers(batch.options.palette)
        has_remote_photos = any(photo.is_remote for photo in batch.photos)
        download_context = open_downloader(batch.downloads, needed=has_remote_photos)
    unsaved: Results = []
    last_saved = time.monotonic()
    with download_context as downloader:
        for group in fetch_photo_groups(batch.photos, downloader):
            for results in _measure_group(workers, batch, group):
                unsaved += results
                if batch.local and time.monotonic() > last_saved + WORKER_CALL_SECONDS:
                    last_saved = time.monotonic()
                    batch.local.save(unsaved)
                    unsaved = []
    return UnsavedResults(unsaved)


def _measure_group(
    workers: Workers, batch: PhotoBatch, group: list[FetchedPhoto]
) -> Iterator[Results]:
    """Measure a group of fetched photos in a worker, and yield their results a few at a time.

    Each photo comes with its path, its bytes or, if there is nothing to measure (as after a failed
    download), its final `PhotoOutcome`. Those outcomes are yielded first. A call to a worker
    measures photos only for `WORKER_CALL_SECONDS`, so the rest are offered again in the next call.
    """
    yield [(photo, content) for photo, content in group if isinstance(content, PhotoOutcome)]
    waiting = [
        (photo, content) for photo, content in group if not isinstance(content, PhotoOutcome)
    ]
    timeout = batch.timeout + WORKER_CALL_SECONDS
    while waiting:
        offered = [
            PhotoContent(content, photo.secret) for photo, content in waiting[:_PHOTOS_PER_CALL]
        ]
        try:
            outcomes = workers.call(measure_until_deadline, batch.options, offered, timeout=timeout)
        except WorkerLostError:
            outcomes = _measure_one_by_one(workers, batch.options, offered, timeout)
        yield [(photo, outcome) for (photo, _), outcome in zip(waiting, outcomes, strict=False)]
        waiting = waiting[len(outcomes) :]


def _measure_one_by_one(
    workers: Workers, options: MeasureOptions, photos: list[PhotoContent], timeout: float
) -> list[PhotoOutcome]:
    """Measure photos singly, to find the one that made a worker crash or hang.

    Returns the outcomes up to and including that photo, or all of them if none fails by itself.
    """
    outcomes = []
    for photo in photos:
        try:
            outcomes += workers.call(measure_until_deadline, options, [photo], timeout=timeout)
        except WorkerLostError as error:
            reason = Reason.TIMEOUT if error.timed_out else Reason.CRASHED
            return [*outcomes, PhotoOutcome(None, reason.value, str(error))]
    return outcomes
