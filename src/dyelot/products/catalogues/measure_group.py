"""Measure fetched photos in worker processes. A photo that crashes or hangs fails only itself."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

from dyelot.errors import Reason
from dyelot.photos.palettes.workers import WorkerLostError
from dyelot.products.catalogues.fetch_photos import FetchedPhoto
from dyelot.products.catalogues.measure import (
    WORKER_CALL_SECONDS,
    MeasureOptions,
    PhotoContent,
    PhotoLocation,
    PhotoOutcome,
    measure_until_deadline,
)

T = TypeVar("T")
Results = list[tuple[PhotoLocation, PhotoOutcome]]

# How many photos a worker is offered at once. It returns after `WORKER_CALL_SECONDS` with those
# that it has done, which is always fewer.
_PHOTOS_PER_CALL = 1024


class Runner(Protocol):
    """Runs a function: `Workers` does so in another process, and `ThisProcess` in this one."""

    def call(self, function: Callable[..., T], *arguments: Any, timeout: float | None = None) -> T:
        """Return the function's result."""


class ThisProcess:
    """Stands in for the worker processes, but has no timeout and does not survive a crash."""

    def call(self, function: Callable[..., T], *arguments: Any, timeout: float | None = None) -> T:
        """Return the function's result."""
        return function(*arguments)


def measure_group(
    workers: Runner, options: MeasureOptions, group: list[FetchedPhoto], photo_timeout: float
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
    timeout = photo_timeout + WORKER_CALL_SECONDS
    while waiting:
        offered = [
            PhotoContent(content, photo.secret) for photo, content in waiting[:_PHOTOS_PER_CALL]
        ]
        try:
            outcomes = workers.call(measure_until_deadline, options, offered, timeout=timeout)
        except WorkerLostError:
            outcomes = _measure_one_by_one(workers, options, offered, timeout)
        yield [(photo, outcome) for (photo, _), outcome in zip(waiting, outcomes, strict=False)]
        waiting = waiting[len(outcomes) :]


def _measure_one_by_one(
    workers: Runner, options: MeasureOptions, photos: list[PhotoContent], timeout: float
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
