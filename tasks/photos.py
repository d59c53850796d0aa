"""Measure photos in batches, each photo at the risk of nothing but itself."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from dyelot.catalogues.cache import PhotoCache, local_path
from dyelot.catalogues.measure import SLICE_SECONDS, Order, Outcome, measure_slice
from dyelot.errors import Reason
from dyelot.progress import track
from dyelot.settings import Settings
from dyelot.tasks.batches import batch_sizes, map_bounded
from dyelot.tasks.workers import WorkerLostError, Workers, workers_for

Sighting = tuple[str, str | None]
"""A photo's location and stamp."""
Keep = Callable[[list[Sighting], list[Outcome]], None]

_BATCH = {"most": 4096, "least": 256}  # photos: enough that Prefect's cost a task is not felt


class PhotoBatch:
    """A task's work. Not a dataclass, since Prefect would search every field of one for futures."""

    def __init__(
        self, photos: list[Sighting], order: Order, settings: Settings, keep: Keep
    ) -> None:
        self.photos, self.order, self.settings, self.keep = photos, order, settings, keep


def photo_workers(settings: Settings) -> AbstractContextManager[Workers]:
    """Share the processes that make palettes."""
    return workers_for("dyelot.palettes.warm", settings.palette)


def measure_photos(locations: pl.Series, cache: PhotoCache, settings: Settings) -> pl.DataFrame:
    """Return the outcome of each distinct photo, measuring those that the cache does not know."""
    plan = cache.plan(locations)
    outcomes = [plan.reused]
    if plan.pending.is_empty():
        return plan.reused
    order = Order(settings.palette, cache.recipe, cache.write_known())
    with photo_workers(settings), track("photos", plan.pending.height) as advance:

        def keep(photos: list[Sighting], results: list[Outcome]) -> None:
            outcomes.append(cache.keep(photos, results))
            advance(len(photos))

        def batches() -> Iterator[PhotoBatch]:
            start = 0
            for size in batch_sizes(plan.pending.height, settings.workers, **_BATCH):
                yield PhotoBatch(plan.pending.slice(start, size).rows(), order, settings, keep)
                start += size

        for _ in map_bounded(measure_batch, batches(), settings.workers):
            pass
    return pl.concat(outcomes, rechunk=True)


@task(name="measure-photos", cache_policy=NO_CACHE, persist_result=False)
def measure_batch(batch: PhotoBatch) -> None:
    """Feed a batch to a worker process, keeping each slice of results as it comes."""
    timeout = batch.settings.catalogue.photo_timeout + SLICE_SECONDS
    paths: list[str | bytes] = [local_path(location) for location, _ in batch.photos]
    done = 0
    with photo_workers(batch.settings) as workers:
        while done < len(paths):
            try:
                outcomes = workers.call(measure_slice, batch.order, paths[done:], timeout=timeout)
            except WorkerLostError:
                outcomes = _find_culprit(workers, batch.order, paths[done:], timeout)
            batch.keep(batch.photos[done : done + len(outcomes)], outcomes)
            done += len(outcomes)


def _find_culprit(
    workers: Workers, order: Order, photos: list[str | bytes], timeout: float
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
