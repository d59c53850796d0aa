"""The worker processes that measure photos. One may crash or hang without harming the others.

Each process has an executor of its own, because one dead process breaks a shared executor for
every task. loky starts the processes without importing the user's script again.
"""

import faulthandler
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from filelock import FileLock
from loky import ProcessPoolExecutor

from dyelot.errors import DyelotError
from dyelot.io.files import dyelot_home
from dyelot.io.processes import block_scipy_import, exit_with_parent
from dyelot.settings import PaletteSettings

T = TypeVar("T")

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1"
)


class WorkerLostError(DyelotError):
    """A worker process died, or was killed for taking too long."""

    def __init__(self, timed_out: bool) -> None:
        super().__init__(timed_out)
        self.timed_out = timed_out

    def __str__(self) -> str:
        return "a worker took too long" if self.timed_out else "a worker process died"


def _warm_up_worker(palette: PaletteSettings) -> None:
    """Load or compile the kernels in a new worker, before any photo's timeout is running."""
    faulthandler.disable()  # a crash is reported as a failed photo, and not as a traceback
    gc.disable()
    with block_scipy_import():
        from dyelot.photos.palettes.warm import warm_up

        # The first worker fills numba's cache, while the others wait to read it.
        with FileLock(dyelot_home() / "compile.lock"):
            warm_up(palette)
    gc.freeze()
    gc.enable()


class Workers:
    """A pool that starts a process for each concurrent call, and reuses the idle ones."""

    def __init__(self, palette: PaletteSettings) -> None:
        dyelot_home()  # choose the folder now, so that every worker inherits the same one
        self._palette = palette
        self._lock = threading.Lock()
        self._warm_ups: dict[ProcessPoolExecutor, Future[None]] = {}
        self._idle: list[ProcessPoolExecutor] = []
        self.closed = False

    def start(self, count: int) -> None:
        """Start workers in the background, until there are `count` of them."""
        with self._lock:
            self._idle += [self._spawn() for _ in range(count - len(self._warm_ups))]

    def call(self, function: Callable[..., T], *arguments: Any, timeout: float | None = None) -> T:
        """Run a function in a worker. Raises `WorkerLostError` if the worker dies or times out."""
        with self._lock:
            if self.closed:
                raise CancelledError
            worker = self._idle.pop() if self._idle else self._spawn()
            warm_up = self._warm_ups[worker]
        try:
            warm_up.result()
            result: T = worker.submit(function, *arguments).result(timeout)
        except BaseException as error:
            with self._lock:
                self._warm_ups.pop(worker, None)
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
        """Kill every worker, whether it is busy or idle."""
        with self._lock:
            self.closed = True
            workers, self._warm_ups = list(self._warm_ups), {}
        for worker in workers:
            worker.shutdown(kill_workers=True)

    def _spawn(self) -> ProcessPoolExecutor:
        """Start one worker process, and begin to warm it up."""
        # Dask's workers are daemon processes, and Python lets no daemon start a child.
        multiprocessing.current_process().daemon = False
        worker = ProcessPoolExecutor(
            1, initializer=exit_with_parent, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        # The child inherits the signal mask, so Ctrl-C cannot interrupt it while it starts.
        previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._warm_ups[worker] = worker.submit(_warm_up_worker, self._palette)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
        return worker


@dataclass
class _SharedPool:
    """A pool of workers, with a count of the `with` blocks that are using it."""

    workers: Workers
    users: int = 0


_pools: dict[PaletteSettings, _SharedPool] = {}
_pools_lock = threading.Lock()


def _open_pool(palette: PaletteSettings) -> _SharedPool:
    """Return this process's pool of photo workers for the palette settings, creating it if needed.

    If an error has closed the pool's workers, they are replaced with new ones.
    """
    if palette not in _pools:
        _pools[palette] = _SharedPool(Workers(palette))
    elif _pools[palette].workers.closed:
        _pools[palette].workers = Workers(palette)
    return _pools[palette]


@contextmanager
def photo_workers(palette: PaletteSettings) -> Iterator[Workers]:
    """Yield the shared pool of worker processes that measure photos.

    The workers are stopped when the last `with` block that uses them ends, or when any raises.
    """
    with _pools_lock:
        pool = _open_pool(palette)
        pool.users += 1
    try:
        yield pool.workers
    except BaseException:
        pool.workers.close()  # kill them now, so that nothing waits for the running batches
        raise
    finally:
        with _pools_lock:
            pool.users -= 1
            is_unused = pool.users == 0
            if is_unused:
                del _pools[palette]
        if is_unused:
            pool.workers.close()


def persistent_photo_workers(palette: PaletteSettings) -> Workers:
    """Return photo workers that live as long as this process, for a Dask worker's later batches."""
    with _pools_lock:
        pool = _open_pool(palette)
        pool.users = max(pool.users, 1)
        return pool.workers
