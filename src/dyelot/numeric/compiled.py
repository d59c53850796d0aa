"""The one way that dyelot compiles a function with numba."""

import logging
import os
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from dyelot.io.files import dyelot_home
from dyelot.numeric.imports import imports_checksum

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile `function` on first use and keep the machine code on disk.

    There is no `fastmath`: results must be the same on every machine.
    """
    _key_cache_by_imports(function)
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return cast("F", compile_(function))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = str(dyelot_home() / "kernels")
        return cast("F", compile_(function))


def inner(function: F) -> F:
    """Let kernels call `function`. It has no entry from Python, so it compiles sooner.

    Called from Python, it is the plain function.
    """
    register = register_jitable(error_model="numpy", no_cfunc_wrapper=True, forceinline=True)
    return cast("F", register(function))


def inner_without_refcounts(function: F) -> F:
    """Make an `inner` function that may not allocate, and so counts no references to its arrays.

    That counting is most of the cost of a small function that is called for every row.
    """
    register = register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
    return cast("F", register(function))


def _key_cache_by_imports(function: Callable[..., Any]) -> None:
    """Make the name of a kernel's cache depend on all that its module imports from dyelot.

    numba notices a change to the kernel's own file only, yet it compiles in the functions and
    constants of other files.
    """
    function.__qualname__ += f"_{imports_checksum(function.__code__.co_filename):08x}"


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
