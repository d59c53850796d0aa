"""The decorators that make the steps of a flow into Prefect tasks."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")


def task_options(name: str) -> dict[str, Any]:
    """Return the options that every dyelot task has. Its runs are shown as `name`.

    Prefect neither caches nor persists a task's result. The store keeps all finished work, and
    hashing or pickling a table of millions of rows would cost more than most steps do.
    """
    return {"name": name, "task_run_name": name, "cache_policy": NO_CACHE, "persist_result": False}


def step(name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Make a function into a Prefect task called `name`."""
    return lambda function: Task(function, **task_options(name))
