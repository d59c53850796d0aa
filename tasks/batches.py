"""Run a Prefect task on each of many batches, with a bounded number in flight."""

import math
import queue
from collections.abc import Iterable, Iterator
from itertools import islice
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

        At most `in_flight` batches run at once, and only one more is taken from `batches`, so a
        generator never has to hold many in memory. A finished batch is replaced before its result
        is yielded, so that the workers stay busy while the caller saves that result.
        """
        finished: queue.SimpleQueue[PrefectFuture[T]] = queue.SimpleQueue()
        remaining, running = iter(batches), 0
        for batch in islice(remaining, in_flight):
            self._submit(task, batch).add_done_callback(finished.put)
            running += 1
        for batch in remaining:
            result = self._result(finished.get())
            self._submit(task, batch).add_done_callback(finished.put)
            yield result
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
