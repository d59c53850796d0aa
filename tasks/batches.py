"""Map a Prefect task over batches, with bounded work in flight."""

import math
import queue
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from prefect import Task
from prefect.futures import PrefectFuture

T = TypeVar("T")


class Runner:
    """Runs batches on the flow's own threads. `tasks.cluster` has the other kind."""

    remote = False

    def __init__(self, slots: int) -> None:
        self.slots = slots
        """How many batches can be worked on at once."""

    def map(
        self, task: Task[[Any], T], batches: Iterable[Any], in_flight: int | None = None
    ) -> Iterator[T]:
        """Yield each batch's result as it comes. Batches are made no sooner than they can start."""
        finished: queue.SimpleQueue[PrefectFuture[T]] = queue.SimpleQueue()
        running = 0
        for batch in batches:
            self._submit(task, batch).add_done_callback(finished.put)
            running += 1
            if running == (in_flight or self.slots):
                running -= 1
                yield self._result(finished.get())
        for _ in range(running):
            yield self._result(finished.get())

    def _submit(self, task: Task[[Any], T], batch: Any) -> PrefectFuture[T]:
        return task.submit(batch)

    def _result(self, future: PrefectFuture[T]) -> T:
        return future.result()


def batch_sizes(total: int, workers: int, *, most: int, least: int) -> Iterator[int]:
    """Split work into full batches and then shrinking ones, so that workers finish together."""
    least = min(least, math.ceil(total / workers))  # so that every worker gets some
    while total:
        fair_share = min(most, total // (workers + 1))
        size = min(max(fair_share, least), total)
        total -= size
        yield size
