"""Send batches to a Dask cluster, through prefect-dask, if the settings name one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from prefect import Task
from prefect.futures import PrefectFuture

from dyelot.errors import DyelotError, InputError
from dyelot.settings import Settings
from dyelot.tasks.batches import Runner

if TYPE_CHECKING:
    from prefect_dask.task_runners import DaskTaskRunner

T = TypeVar("T")

_PATIENCE = 60  # seconds to wait for a first worker


class _DaskRunner(Runner):
    """Dask may run a batch twice. That is harmless, since only the flow writes to the store."""

    remote = True

    def __init__(self, dask: "DaskTaskRunner", slots: int) -> None:
        super().__init__(slots)
        self._dask = dask

    def _submit(self, task: Task[[Any], T], batch: Any) -> PrefectFuture[T]:
        return self._dask.submit(task, {"batch": batch})

    def _result(self, future: PrefectFuture[T]) -> T:
        try:
            return future.result()
        except DyelotError:
            raise
        except Exception as error:
            raise DyelotError(
                f"a batch failed on the Dask cluster: {error!r}. Its workers need this version of "
                "dyelot, and a way to the Prefect server. Finished work is kept."
            ) from error


@contextmanager
def runner_for(settings: Settings) -> Iterator[Runner]:
    """Yield what runs this flow's batches."""
    if settings.cluster is None:
        yield Runner(settings.workers)
        return
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise InputError("the setting `cluster` needs dyelot's 'dask' extra") from None
    with DaskTaskRunner(address=settings.cluster, client_kwargs={"timeout": 10}) as dask:
        try:
            client: Any = dask.client
            client.wait_for_workers(1, _PATIENCE)
        except (OSError, ValueError) as error:
            raise DyelotError(
                f"cannot use the Dask cluster at {settings.cluster}: {error}"
            ) from None
        yield _DaskRunner(dask, sum(client.nthreads().values()))
