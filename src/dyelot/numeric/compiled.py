"""The one way that dyelot compiles a function with numba."""

import logging
import os
import zlib
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from dyelot.files import home

F = TypeVar("F", bound=Callable[..., Any])

_COMPILED: set[object] = set()


def kernel(function: F) -> F:
    """Compile `function` on first use and keep the machine code on disk.

    There is no `fastmath`: results must be the same on every machine.
    """
    _key_cache_by_callees(function)
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return cast("F", compile_(function))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = str(home() / "kernels")
        return cast("F", compile_(function))


def inner(function: F) -> F:
    """Let kernels call `function`. It has no entry from Python, so it compiles sooner.

    Called from Python, it is the plain function.
    """
    _COMPILED.add(function)
    return cast(
        "F",
        register_jitable(error_model="numpy", no_cfunc_wrapper=True, forceinline=True)(function),
    )


def _key_cache_by_callees(function: Callable[..., Any]) -> None:
    """numba notices a change to a kernel's own file only, yet it compiles callees in."""
    callees = (
        getattr(value, "py_func", value)
        for value in function.__globals__.values()
        if callable(value)
    )
    files = {
        callee.__code__.co_filename
        for callee in callees
        if isinstance(callee, FunctionType) and callee in _COMPILED
    }
    if stamps := [
        os.stat(file).st_mtime_ns for file in sorted(files - {function.__code__.co_filename})
    ]:
        function.__qualname__ += f"_{zlib.crc32(repr(stamps).encode()):08x}"
    _COMPILED.add(function)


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
