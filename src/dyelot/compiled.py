"""The one way that dyelot compiles a function with numba."""

import atexit
import logging
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile `function` on first use and keep the machine code on disk.

    There is no `fastmath`: results must be the same on every machine.
    """
    _key_cache_by_callees(function)
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy")
    try:
        return cast("F", compile_(function))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = tempfile.mkdtemp(prefix="dyelot-")
        atexit.register(shutil.rmtree, numba.config.CACHE_DIR, ignore_errors=True)
        return cast("F", compile_(function))


def _key_cache_by_callees(function: Callable[..., Any]) -> None:
    """numba notices a change to a kernel's own file only, yet it compiles callees in."""
    callees = sorted(
        (value.py_func.__qualname__, os.stat(value.py_func.__code__.co_filename).st_mtime_ns)
        for value in function.__globals__.values()
        if isinstance(value, numba.core.dispatcher.Dispatcher)
        and value.py_func.__module__ != function.__module__
    )
    if callees:
        function.__qualname__ += f"_{zlib.crc32(repr(callees).encode()):08x}"


@cache
def _announce() -> None:
    logging.getLogger("dyelot").warning("Compiling for this machine. This happens only once.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("dyelot."):
            _announce()

    def on_end(self, ended: Any) -> None:
        """Nothing to say."""


event.register("numba:compile", _Announcer())
