"""The task that measures one batch of photos. A photo that crashes or hangs fails only itself."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from dyelot.photos.palettes.workers import Workers, persistent_photo_workers
from dyelot.products.catalogues.fetch_photos import (
    fetch_photo_groups,
    open_downloader,
)
from dyelot.products.catalogues.measure import (
    WORKER_CALL_SECONDS,
    MeasureOptions,
    PhotoLocation,
)
from dyelot.products.catalogues.measure_group import Results, measure_group
from dyelot.settings import DownloadSettings
from dyelot.tasks.step import step

if TYPE_CHECKING:
    from dyelot.io.remote.downloads import Downloader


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
            for results in measure_group(workers, batch.options, group, batch.timeout):
                unsaved += results
                if batch.local and time.monotonic() > last_saved + WORKER_CALL_SECONDS:
                    last_saved = time.monotonic()
                    batch.local.save(unsaved)
                    unsaved = []
    return UnsavedResults(unsaved)
