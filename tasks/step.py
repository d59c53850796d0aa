"""The decorator that makes a step of a flow into a Prefect task."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")


def step(name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Make a function into a Prefect task whose runs are shown as `name`.

    Prefect neither caches nor persists the task's result. The store keeps all finished work, and
    hashing or pickling a table of millions of rows would cost more than most steps do.
    """

    def decorate(function: Callable[P, R]) -> Task[P, R]:
        return Task(
            function, name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False
        )

    return decorate
