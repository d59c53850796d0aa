"""Measure photos in batches, each photo at the risk of nothing but itself."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing
from typing import TYPE_CHECKING

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from dyelot.catalogues.cache import PhotoCache
from dyelot.catalogues.fetch import Arrival, arrivals, is_far, open_downloader
from dyelot.catalogues.locations import is_remote
from dyelot.catalogues.measure import SLICE_SECONDS, Outcome, PhotoRun, Sighting, measure_slice
from dyelot.errors import Reason
from dyelot.feedback.progress import track
from dyelot.settings import Settings
from dyelot.tasks.batches import batch_sizes
from dyelot.tasks.cluster import runner_for
from dyelot.tasks.workers import WorkerLostError, Workers, lasting_workers, workers_for

if TYPE_CHECKING:
    from dyelot.remote.downloads import Downloader

Done = list[tuple[Sighting, Outcome]]

_WARM_UP = "dyelot.palettes.warm"
_BATCH = {"most": 4096, "least": 256}  # photos: enough that Prefect's cost a task is not felt
_SLICE = 1024  # photos offered to a worker at once: more than it can do in its time


class PhotoBatch:
    """A task's work. Not a dataclass, since Prefect would search every field of one for futures."""

    keep: Callable[[Done], None] | None = None
    """Takes results as they come. On a cluster there is none, and the task returns them."""
    downloader: "Downloader | None" = None
    workers: Workers | None = None

    def __init__(
        self, photos: list[Sighting], order: PhotoRun, settings: Settings, connections: int
    ) -> None:
        self.photos, self.order, self.settings, self.connections = (
            photos,
            order,
            settings,
            connections,
        )


def photo_workers(settings: Settings) -> AbstractContextManager[Workers]:
    """Share the processes that make palettes."""
    return workers_for(_WARM_UP, settings.palette)


def measure_photos(locations: pl.Series, cache: PhotoCache, settings: Settings) -> pl.DataFrame:
    """Return the outcome of each distinct photo, measuring those that the cache does not know."""
    plan = cache.plan(locations)
    outcomes, pending = [plan.reused], plan.pending
    if pending.is_empty():
        return plan.reused
    order = PhotoRun(settings.palette, cache.recipe, cache.write_known())
    far, limit = (
        pending.select(is_remote(pl.col("location")).any()).item(),
        settings.downloads.connections,
    )
    with ExitStack() as stack:
        runner = stack.enter_context(runner_for(settings))
        downloader = (
            stack.enter_context(closing(open_downloader(settings)))
            if far and not runner.remote
            else None
        )
        workers = stack.enter_context(photo_workers(settings))
        advance = stack.enter_context(track("photos", pending.height))
        # A cluster's batches cannot share a downloader, so they share out its connections.
        in_flight = min(runner.slots, limit) if far and runner.remote else runner.slots

        def keep(done: Done) -> None:
            if done:
                outcomes.append(cache.keep(done))
                advance(len(done))

        def batches() -> Iterator[PhotoBatch]:
            start = 0
            for size in batch_sizes(pending.height, in_flight, **_BATCH):
                photos = [Sighting(*row) for row in pending.slice(start, size).rows()]
                batch = PhotoBatch(photos, order, settings, limit // in_flight)
                if not runner.remote:
                    batch.keep, batch.downloader, batch.workers = keep, downloader, workers
                yield batch
                start += size

        for rest in runner.map(measure_batch, batches(), in_flight):
            keep(rest.done)
    return pl.concat(outcomes, rechunk=True)


class Rest:
    """The results that a task has not handed over. Not a list, which Prefect would search."""

    def __init__(self, done: Done) -> None:
        self.done = done


@task(name="measure-photos", cache_policy=NO_CACHE, persist_result=False)
def measure_batch(batch: PhotoBatch) -> Rest:
    """Feed a batch to a worker process as its photos arrive, keeping results every half second."""
    done: Done = []
    kept, downloader = time.monotonic(), batch.downloader
    with ExitStack() as stack:
        if downloader is None and any(is_far(photo.location) for photo in batch.photos):
            downloader = stack.enter_context(
                closing(open_downloader(batch.settings, batch.connections))
            )
        workers = batch.workers or lasting_workers(_WARM_UP, batch.settings.palette)
        for group in arrivals(batch.photos, downloader):
            for results in _measure(workers, batch, group):
                done += results
                if batch.keep and time.monotonic() > kept + SLICE_SECONDS:
                    kept = time.monotonic()
                    batch.keep(done)
                    done = []
    return Rest(done)


def _measure(workers: Workers, batch: PhotoBatch, group: list[Arrival]) -> Iterator[Done]:
    yield [(photo, found) for photo, found in group if isinstance(found, Outcome)]
    left = [(photo, found) for photo, found in group if not isinstance(found, Outcome)]
    timeout = batch.settings.catalogue.photo_timeout + SLICE_SECONDS
    while left:
        contents = [content for _, content in left[:_SLICE]]
        try:
            outcomes = workers.call(measure_slice, batch.order, contents, timeout=timeout)
        except WorkerLostError:
            outcomes = _find_culprit(workers, batch.order, contents, timeout)
        yield [(photo, outcome) for (photo, _), outcome in zip(left, outcomes, strict=False)]
        left = left[len(outcomes) :]


def _find_culprit(
    workers: Workers, order: PhotoRun, photos: list[str | bytes], timeout: float
) -> list[Outcome]:
    """Go one photo at a time, up to the one that loses a worker all by itself, if any does."""
    outcomes = []
    for photo in photos:
        try:
            outcomes += workers.call(measure_slice, order, [photo], timeout=timeout)
        except WorkerLostError as error:
            reason = Reason.TIMEOUT if error.timed_out else Reason.CRASHED
            return [*outcomes, Outcome(None, reason.value, str(error))]
    return outcomes
