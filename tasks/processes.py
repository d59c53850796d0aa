"""dyelot's own processes: quick to start, and never outliving the run that started them."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


def follow_parent(parent: int) -> None:
    """End this process as soon as `parent` is gone, even by `kill -9`.

    Ctrl-C is left to the parent, which stops its children in order. Linux's
    `PR_SET_PDEATHSIG` will not do: it fires when the starting *thread* ends.
    """

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, name="follow-parent", daemon=True).start()


@contextmanager
def scipy_hidden() -> Iterator[None]:
    """Spare the block the third of a second that numba spends on importing SciPy if it can."""
    if "scipy" in sys.modules:
        yield
        return
    sys.modules["scipy"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["scipy"]
