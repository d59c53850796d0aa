"""The decorators that make the steps of a flow into Prefect tasks."""

import logging
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import State, Task, runtime
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import TaskRun

from dyelot.errors import NetworkError

_log = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")

RETRY_DELAYS = [2.0, 10.0]
"""The seconds to wait before each retry of a task that uses the network."""


def task_options(name: str) -> dict[str, Any]:
    """Return the options that every dyelot task has. Its runs are shown as `name`.

    Prefect neither caches nor persists a task's result. The store keeps all finished work, and
    hashing or pickling a table of millions of rows would cost more than most steps do.
    """
    return {"name": name, "task_run_name": name, "cache_policy": NO_CACHE, "persist_result": False}


def step(name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Make a function into a Prefect task called `name`."""
    return lambda function: Task(function, **task_options(name))


def network_step(name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Make a function into a Prefect task that is retried when the network fails.

    The function must have a parameter `downloads`, or a parameter `job` with a job's settings.
    Each request is already retried within seconds. The task's retries outlast a longer outage.
    """
    return lambda function: Task(
        function,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=_should_retry,
        **task_options(name),
    )


def _should_retry(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    """Retry after a network error, unless the task's download settings say `retries = 0`.

    Refused input, a missing file or a wrong password would only fail again.
    """
    error = state.data
    parameters = runtime.task_run.parameters
    downloads = parameters["job"].downloads if "job" in parameters else parameters["downloads"]
    if not (isinstance(error, NetworkError) and downloads.retries):
        return False
    _log.warning("The step %s will be tried again: %s", task.name, error)
    return True
