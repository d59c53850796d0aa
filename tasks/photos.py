"""Measure photos in batches, each photo at the risk of nothing but itself."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from dyelot.errors import Reason
from dyelot.feedback.progress import track
from dyelot.products.catalogues.cache import PhotoCache
from dyelot.products.catalogues.fetch import Arrival, arrivals, downloading
from dyelot.products.catalogues.measure import (
    SLICE_SECONDS,
    MeasureOptions,
    PhotoContent,
    PhotoLocation,
    PhotoOutcome,
    measure_slice,
)
from dyelot.settings import Settings
from dyelot.tasks.batches import Runner, batch_sizes
from dyelot.tasks.workers import PHOTO_WARM_UP, Caller, WorkerLostError, lasting_workers

if TYPE_CHECKING:
    from dyelot.io.remote.downloads import Downloader

Done = list[tuple[PhotoLocation, PhotoOutcome]]

_LARGEST_BATCH, _SMALLEST_BATCH = 4096, 256  # photos: enough that Prefect's cost is not felt
_SLICE = 1024  # photos offered to a worker at once: more than it can do in its time


class Shared(NamedTuple):
    """What the batches of one machine have in common. A cluster's batches have none of it."""

    keep: Callable[[Done], None]
    """Takes results as they come."""
    downloader: "Downloader | None"
    workers: Caller


class PhotoBatch:
    """A task's work. Not a dataclass, since Prefect would search every field of one for futures."""

    def __init__(
        self,
        photos: list[PhotoLocation],
        run: MeasureOptions,
        settings: Settings,
        shared: Shared | None,
    ) -> None:
        self.photos = photos
        self.run = run
        self.settings = settings
        self.shared = shared


class Rest:
    """The results that a task has not handed over. Not a list, which Prefect would search."""

    def __init__(self, done: Done) -> None:
        self.done = done


def measure_photos(
    pending: pl.DataFrame, cache: PhotoCache, settings: Settings, runner: Runner, workers: Caller
) -> list[pl.DataFrame]:
    """Measure a plan's pending photos. Returns their outcomes, which are kept as they come."""
    run = cache.photo_run(settings.palette)
    outcomes = []
    any_remote = pending["is_remote"].any()
    in_flight = runner.slots
    if runner.remote and any_remote:  # its batches cannot share a downloader, only its connections
        in_flight = min(in_flight, settings.downloads.connections)
        each = settings.downloads.connections // in_flight
        settings = settings.override(downloads={"connections": each})
    with (
        downloading(settings.downloads, needed=any_remote and not runner.remote) as downloader,
        track("photos", pending.height) as advance,
    ):

        def keep(done: Done) -> None:
            if done:
                outcomes.append(cache.keep(done))
                advance(len(done))

        shared = None if runner.remote else Shared(keep, downloader, workers)
        batches = (
            PhotoBatch(photos, run, settings, shared) for photos in _parted(pending, in_flight)
        )
        for rest in runner.map(measure_batch, batches, in_flight):
            keep(rest.done)
    return outcomes


def _parted(pending: pl.DataFrame, in_flight: int) -> Iterator[list[PhotoLocation]]:
    start = 0
    for size in batch_sizes(pending.height, in_flight, most=_LARGEST_BATCH, least=_SMALLEST_BATCH):
        rows = pending.slice(start, size).select(PhotoLocation._fields).rows()
        yield [PhotoLocation(*row) for row in rows]
        start += size


@task(name="measure-photos", cache_policy=NO_CACHE, persist_result=False)
def measure_batch(batch: PhotoBatch) -> Rest:
    """Feed a batch to a worker process as its photos arrive, keeping results every half second."""
    source: AbstractContextManager[Downloader | None]
    if batch.shared:
        workers = batch.shared.workers
        source = nullcontext(batch.shared.downloader)
    else:
        workers = lasting_workers(PHOTO_WARM_UP, batch.settings.palette)
        source = downloading(
            batch.settings.downloads, needed=any(photo.is_remote for photo in batch.photos)
        )
    done: Done = []
    last_kept = time.monotonic()
    with source as downloader:
        for group in arrivals(batch.photos, downloader):
            for results in _measure(workers, batch, group):
                done += results
                if batch.shared and time.monotonic() > last_kept + SLICE_SECONDS:
                    last_kept = time.monotonic()
                    batch.shared.keep(done)
                    done = []
    return Rest(done)


def _measure(workers: Caller, batch: PhotoBatch, group: list[Arrival]) -> Iterator[Done]:
    yield [(photo, found) for photo, found in group if isinstance(found, PhotoOutcome)]
    left = [(photo, found) for photo, found in group if not isinstance(found, PhotoOutcome)]
    timeout = batch.settings.catalogue.photo_timeout + SLICE_SECONDS
    while left:
        contents = [PhotoContent(found, photo.secret) for photo, found in left[:_SLICE]]
        try:
            outcomes = workers.call(measure_slice, batch.run, contents, timeout=timeout)
        except WorkerLostError:
            outcomes = _find_culprit(workers, batch.run, contents, timeout)
        yield [(photo, outcome) for (photo, _), outcome in zip(left, outcomes, strict=False)]
        left = left[len(outcomes) :]


def _find_culprit(
    workers: Caller, run: MeasureOptions, photos: list[PhotoContent], timeout: float
) -> list[PhotoOutcome]:
    """Go one photo at a time, up to the one that loses a worker all by itself, if any does."""
    outcomes = []
    for photo in photos:
        try:
            outcomes += workers.call(measure_slice, run, [photo], timeout=timeout)
        except WorkerLostError as error:
            reason = Reason.TIMEOUT if error.timed_out else Reason.CRASHED
            return [*outcomes, PhotoOutcome(None, reason.value, str(error))]
    return outcomes
