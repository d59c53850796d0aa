"""Run a Prefect task on each of many batches, with a bounded number in flight."""

import math
import queue
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from prefect import Task
from prefect.futures import PrefectFuture

T = TypeVar("T")


class BatchRunner:
    """Runs batch tasks on the flow's own threads. `tasks.cluster` has a subclass for Dask."""

    is_remote = False

    def __init__(self, slots: int) -> None:
        self.slots = slots
        """How many batches can run at once."""

    def map(self, task: Task[[Any], T], batches: Iterable[Any], in_flight: int) -> Iterator[T]:
        """Run `task` on each batch, and yield the results in the order in which they finish.

        The next batch is taken from `batches` only when fewer than `in_flight` are running, so a
        generator never has to hold more than that many in memory.
        """
        finished: queue.SimpleQueue[PrefectFuture[T]] = queue.SimpleQueue()
        running = 0
        for batch in batches:
            self._submit(task, batch).add_done_callback(finished.put)
            running += 1
            if running == in_flight:
                running -= 1
                yield self._result(finished.get())
        for _ in range(running):
            yield self._result(finished.get())

    def _submit(self, task: Task[[Any], T], batch: Any) -> PrefectFuture[T]:
        """Start `task` on one batch, without waiting for it."""
        return task.submit(batch)

    def _result(self, future: PrefectFuture[T]) -> T:
        """Return a finished batch's result, or raise its error."""
        return future.result()


def batch_sizes(total: int, workers: int, *, largest: int, smallest: int) -> Iterator[int]:
    """Yield batch sizes that add up to `total`.

    The batches shrink towards the end, so that all the workers finish at about the same time.
    """
    smallest = min(smallest, math.ceil(total / workers))  # so that every worker gets a batch
    remaining = total
    while remaining:
        fair_share = min(largest, remaining // (workers + 1))
        size = min(max(fair_share, smallest), remaining)
        remaining -= size
        yield size
