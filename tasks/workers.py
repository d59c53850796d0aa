"""Worker processes that can crash or hang one at a time.

Each is an executor of its own, since one dead process breaks a shared executor for every
task. loky starts them without importing the user's script again.
"""

import faulthandler
import gc
import importlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from filelock import FileLock
from loky import ProcessPoolExecutor

from dyelot.errors import DyelotError
from dyelot.io.files import dyelot_home
from dyelot.settings import Settings
from dyelot.tasks.processes import follow_parent, scipy_hidden

T = TypeVar("T")

PHOTO_WARM_UP = "dyelot.photos.palettes.warm"
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1"
)


class WorkerLostError(DyelotError):
    """A worker died, or was killed for taking too long."""

    def __init__(self, timed_out: bool) -> None:
        super().__init__(timed_out)
        self.timed_out = timed_out

    def __str__(self) -> str:
        return "a worker took too long" if self.timed_out else "a worker process died"


class Caller(Protocol):
    """Runs a function somewhere, as `Workers` does."""

    def call(
        self, function: Callable[..., T], *arguments: Any, timeout: float | None = None
    ) -> T: ...


def _get_ready(module: str, arguments: tuple[Any, ...]) -> None:
    faulthandler.disable()  # a crash is reported as a failed row, not as a traceback
    gc.disable()
    with scipy_hidden():
        warm_up = importlib.import_module(module).warm_up
        # numba's cache is filled by the first worker, while the others wait for it.
        with FileLock(dyelot_home() / "compile.lock"):
            warm_up(*arguments)
    gc.freeze()
    gc.enable()


class Workers:
    """As many processes as there are calls at once. Idle ones are used again.

    Each first runs `warm_up(*arguments)` of `module`, which no timeout covers.
    """

    def __init__(self, module: str, *arguments: Any) -> None:
        dyelot_home()  # settled before any worker looks for it
        self._warm_up = module, arguments
        self._lock = threading.Lock()
        self._ready: dict[ProcessPoolExecutor, Any] = {}
        self._idle: list[ProcessPoolExecutor] = []
        self.closed = False

    def start(self, count: int) -> None:
        """Have `count` workers getting ready in the background."""
        with self._lock:
            self._idle += [self._spawn() for _ in range(count - len(self._ready))]

    def call(self, function: Callable[..., T], *arguments: Any, timeout: float | None = None) -> T:
        """Run a function in a worker. Raises `WorkerLostError` if that dies or overruns."""
        with self._lock:
            if self.closed:
                raise CancelledError
            worker = self._idle.pop() if self._idle else self._spawn()
            ready = self._ready[worker]
        try:
            ready.result()
            result: T = worker.submit(function, *arguments).result(timeout)
        except BaseException as error:
            with self._lock:
                self._ready.pop(worker, None)
            worker.shutdown(kill_workers=True)
            if self.closed:
                raise CancelledError from None
            if isinstance(error, BrokenExecutor | TimeoutError):
                raise WorkerLostError(isinstance(error, TimeoutError)) from None
            raise
        with self._lock:
            self._idle.append(worker)
        return result

    def close(self) -> None:
        """Kill every worker, busy or not."""
        with self._lock:
            self.closed = True
            workers, self._ready = list(self._ready), {}
        for worker in workers:
            worker.shutdown(kill_workers=True)

    def _spawn(self) -> ProcessPoolExecutor:
        multiprocessing.current_process().daemon = False  # as Dask's are, and may have no children
        worker = ProcessPoolExecutor(
            1, initializer=follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        # The child inherits the mask, so that Ctrl-C cannot catch it while it starts.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._ready[worker] = worker.submit(_get_ready, *self._warm_up)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
        return worker


@dataclass
class _Shared:
    workers: Workers
    users: int = 0


_shared: dict[tuple[Any, ...], _Shared] = {}
_sharing = threading.Lock()


def _running(key: tuple[Any, ...]) -> _Shared:
    """Return the workers of a kind, replacing any that an error has closed."""
    if key not in _shared:
        _shared[key] = _Shared(Workers(*key))
    elif _shared[key].workers.closed:
        _shared[key].workers = Workers(*key)
    return _shared[key]


@contextmanager
def workers_for(module: str, *arguments: Any) -> Iterator[Workers]:
    """Share this process's workers of one kind. The last user to leave stops them."""
    key = (module, *arguments)
    with _sharing:
        shared = _running(key)
        shared.users += 1
    try:
        yield shared.workers
    except BaseException:
        shared.workers.close()  # at once: tasks that are under way must not be waited for
        raise
    finally:
        with _sharing:
            shared.users -= 1
            unused = shared.users == 0
            if unused:
                del _shared[key]
        if unused:
            shared.workers.close()


def photo_workers(settings: Settings) -> AbstractContextManager[Workers]:
    """Share the processes that make palettes."""
    return workers_for(PHOTO_WARM_UP, settings.palette)


def lasting_workers(module: str, *arguments: Any) -> Workers:
    """Return workers that stay for this process's life, for a cluster's next batch."""
    with _sharing:
        shared = _running((module, *arguments))
        shared.users = max(shared.users, 1)
        return shared.workers
