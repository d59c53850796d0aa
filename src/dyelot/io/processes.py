"""Helpers that make dyelot's processes start quickly, open enough files, and end cleanly."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_FILES_PER_TABLE_FILE = 4  # Polars duplicates each descriptor, and two snapshots may be open
_OTHER_OPEN_FILES = 128


def exit_with_parent(parent_pid: int) -> None:
    """Start a thread that exits this process when its parent dies, even by `kill -9`.

    This process also ignores Ctrl-C from now on, so that the parent can stop its children in order.
    Linux's `PR_SET_PDEATHSIG` cannot replace the thread, because it fires when the parent's
    starting *thread* ends, and not the whole parent.
    """

    def exit_when_parent_dies() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_when_parent_dies, name="follow-parent", daemon=True).start()


@contextmanager
def block_scipy_import() -> Iterator[None]:
    """Make `import scipy` fail inside the `with` block, unless SciPy is already imported.

    numba imports SciPy whenever it can, which takes a third of a second, but also works without it.
    """
    if "scipy" in sys.modules:
        yield
        return
    sys.modules["scipy"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["scipy"]


def allow_open_files(count: int) -> None:
    """Raise this process's limit of open files if it leaves too little room for `count` more.

    macOS allows only 256 by default, and a snapshot keeps every file of every table open.
    """
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _FILES_PER_TABLE_FILE * count + _OTHER_OPEN_FILES
        if hard != resource.RLIM_INFINITY:
            wanted = min(wanted, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
