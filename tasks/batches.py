"""Map a Prefect task over batches, with bounded work in flight."""

import queue
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from prefect import Task
from prefect.futures import PrefectFuture

T = TypeVar("T")


def map_bounded(task: Task[[Any], T], batches: Iterable[Any], in_flight: int) -> Iterator[T]:
    """Yield each batch's result as it comes. Batches are made no sooner than they can start."""
    finished: queue.SimpleQueue[PrefectFuture[T]] = queue.SimpleQueue()
    running = 0
    for batch in batches:
        task.submit(batch).add_done_callback(finished.put)
        running += 1
        if running == in_flight:
            running -= 1
            yield finished.get().result()
    for _ in range(running):
        yield finished.get().result()


def batch_sizes(total: int, workers: int, *, most: int, least: int) -> Iterator[int]:
    """Split work into full batches and then shrinking ones, so that workers finish together."""
    least = min(least, -(-total // workers))
    while total:
        size = min(max(min(most, total // (workers + 1)), least), total)
        total -= size
        yield size
