"""Choose where batches run: on this machine, or on a Dask cluster through prefect-dask."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from prefect import Task
from prefect.context import TaskRunContext
from prefect.futures import PrefectFuture

from dyelot.errors import DyelotError, InputError
from dyelot.tasks.batches import BatchRunner

if TYPE_CHECKING:
    from prefect_dask.task_runners import DaskTaskRunner

T = TypeVar("T")

_FIRST_WORKER_SECONDS = 60  # how long to wait for a cluster to have any worker


class Compute(NamedTuple):
    """Where a flow's batches run."""

    workers: int
    """How many batches run at once on this machine."""
    cluster: str | None
    """The address of a Dask scheduler. If it is given, the batches run there instead."""


class _DaskRunner(BatchRunner):
    """Runs batch tasks on a Dask cluster.

    Dask may run a batch twice. That is harmless, since only the flow writes to the store.
    """

    is_remote = True

    def __init__(self, dask: "DaskTaskRunner", slots: int) -> None:
        super().__init__(slots)
        self._dask = dask

    def _submit(self, task: Task[[Any], T], batch: Any) -> PrefectFuture[T]:
        """Send one batch to the Dask cluster, without waiting for its result."""
        # Prefect would send the calling task's arguments along with each batch. They include the
        # whole product catalogue and the open store, so they are left out.
        caller = TaskRunContext.get()
        with caller.model_copy(update={"parameters": {}}) if caller else nullcontext():
            return self._dask.submit(task, {"batch": batch})

    def _result(self, future: PrefectFuture[T]) -> T:
        """Return a finished batch's result. An unexpected error is raised with advice on Dask."""
        try:
            return future.result()
        except DyelotError:
            raise
        except Exception as error:
            raise DyelotError(
                f"a batch failed on the Dask cluster: {error!r}. The cluster's workers need this "
                "version of dyelot, and must be able to reach the Prefect server. Finished work "
                "is kept."
            ) from error


@contextmanager
def batch_runner(compute: Compute) -> Iterator[BatchRunner]:
    """Yield a runner for this machine's threads, or one that is connected to the Dask cluster."""
    if compute.cluster is None:
        yield BatchRunner(compute.workers)
        return
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise InputError(
            "the setting `cluster` needs Dask, which is not installed. Install dyelot with its "
            "'dask' extra, or remove the setting."
        ) from None
    with DaskTaskRunner(address=compute.cluster, client_kwargs={"timeout": 10}) as dask:
        try:
            client: Any = dask.client
            client.wait_for_workers(1, _FIRST_WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise DyelotError(
                f"cannot use the Dask cluster at {compute.cluster}: {error}. Check the address in "
                "the setting `cluster`, and that the cluster is running with at least one worker."
            ) from None
        yield _DaskRunner(dask, sum(client.nthreads().values()))
