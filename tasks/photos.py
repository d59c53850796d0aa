"""The task that measures a listing's photos, by splitting them into parallel batches."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from dyelot.feedback.progress import track
from dyelot.feedback.summary import pluralise
from dyelot.photos.palettes.recipe import recipe_hash
from dyelot.photos.palettes.workers import photo_workers
from dyelot.pipeline.loads.kind import Load
from dyelot.pipeline.loads.step_result import StepResult
from dyelot.products.catalogues.cache import PhotoCache
from dyelot.products.catalogues.fetch_photos import open_downloader
from dyelot.products.catalogues.measure import PhotoLocation
from dyelot.products.catalogues.measure_group import Results
from dyelot.products.catalogues.sharded_listing import ShardedListing
from dyelot.settings import DownloadSettings, PaletteSettings
from dyelot.tasks.batches import batch_sizes
from dyelot.tasks.cluster import Compute, batch_runner
from dyelot.tasks.photo_batch import LocalResources, PhotoBatch, measure_photo_batch
from dyelot.tasks.step import step

_log = logging.getLogger(__name__)

# The number of photos in a batch. A task costs as much as some tens of photos do.
_LARGEST_BATCH, _SMALLEST_BATCH = 4096, 256


class PhotoOptions(NamedTuple):
    """How photos are downloaded and measured."""

    palette: PaletteSettings
    downloads: DownloadSettings
    timeout: float
    """The seconds after which one photo is given up."""


class MeasuredPhotos(NamedTuple):
    """The result of measuring a listing's photos."""

    outcomes: pl.DataFrame
    """A row for each distinct photo, with its content key or the reason why it failed."""
    cache: PhotoCache
    """Where the photos' colours are stored."""


@step("measure-photos")
def measure_photos(
    load: Load, listing: StepResult[ShardedListing], options: PhotoOptions, compute: Compute
) -> StepResult[MeasuredPhotos]:
    """Measure the palette of each photo that the store has no result for yet.

    Results are saved as they arrive, so a run that is killed resumes where it stopped.
    """
    cache = PhotoCache(
        load.writer.changes, recipe_hash(options.palette), load.run.number, load.run.day
    )
    plan = cache.look_up(listing.value.photos.scan(), refresh=options.downloads.refresh)
    _log.info(
        "%s must be measured, or checked for changes. Another %s unchanged since an earlier run.",
        pluralise(plan.pending.height, "photo"),
        pluralise(plan.reused.height, "is", "are"),
    )
    if plan.pending.is_empty():
        return load.wrap_result(MeasuredPhotos(plan.reused, cache))
    measured = _measure_in_batches(plan.pending, cache, options, compute)
    return load.wrap_result(
        MeasuredPhotos(pl.concat([plan.reused, pl.concat(measured, rechunk=True)]), cache)
    )


def _measure_in_batches(
    pending: pl.DataFrame, cache: PhotoCache, options: PhotoOptions, compute: Compute
) -> list[pl.DataFrame]:
    """Run a task for each batch of photos, save the results in the cache, and return them."""
    measure_options = cache.worker_options(options.palette)
    downloads = options.downloads
    has_remote_photos = pending["is_remote"].any()
    outcomes = []
    with (
        batch_runner(compute) as runner,
        photo_workers(options.palette) as workers,
        open_downloader(downloads, needed=has_remote_photos and not runner.is_remote) as downloader,
        track("photos", pending.height) as advance,
    ):

        def save(results: Results) -> None:
            if results:
                outcomes.append(cache.save(results))
                advance(len(results))

        in_flight = runner.slots
        if runner.is_remote and has_remote_photos:
            # A cluster's batches cannot share one downloader, so they divide its connections.
            in_flight = min(in_flight, downloads.connections)
            downloads = downloads.override(connections=downloads.connections // in_flight)
        local = None if runner.is_remote else LocalResources(save, downloader, workers)
        batches = (
            PhotoBatch(photos, measure_options, downloads, options.timeout, local)
            for photos in _split_into_batches(pending, in_flight)
        )
        for finished in runner.map(measure_photo_batch, batches, in_flight):
            save(finished.results)
    return outcomes


def _split_into_batches(pending: pl.DataFrame, workers: int) -> Iterator[list[PhotoLocation]]:
    """Yield the pending photos in consecutive batches that shrink towards the end."""
    start = 0
    sizes = batch_sizes(pending.height, workers, largest=_LARGEST_BATCH, smallest=_SMALLEST_BATCH)
    for size in sizes:
        rows = pending.slice(start, size).select(PhotoLocation._fields).rows()
        yield [PhotoLocation(*row) for row in rows]
        start += size
