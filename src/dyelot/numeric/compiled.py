"""The decorators through which dyelot compiles all of its numba functions."""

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
    """Decorate a function so that numba compiles it on first use, and caches it on disk.

    The compiled function releases Python's global lock. `fastmath` is off, because results must be
    the same on every machine.
    """
    _add_imports_to_cache_key(function)
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return cast("F", jit(function))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = str(dyelot_home() / "kernels")
        return cast("F", jit(function))


def kernel_helper(function: F) -> F:
    """Decorate a helper so that numba compiles it inline into the kernels that call it.

    The helper gets no wrapper for calls from Python, so it compiles faster than a `kernel`. A call
    from Python runs the original, uncompiled function.
    """
    register = register_jitable(error_model="numpy", no_cfunc_wrapper=True, forceinline=True)
    return cast("F", register(function))


def kernel_helper_without_refcounts(function: F) -> F:
    """Decorate a helper for numba kernels, with reference counting of its arrays turned off.

    Reference counting is most of the cost of a small function that is called for every row. Without
    it, the helper must not allocate arrays.
    """
    register = register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
    return cast("F", register(function))


def _add_imports_to_cache_key(function: Callable[..., Any]) -> None:
    """Make numba recompile a function when any dyelot module that its file imports changes.

    numba only notices changes to the function's own file, although it also compiles in functions
    and constants from other files. So a checksum of those files is appended to `__qualname__`, from
    which numba names the cache file.
    """
    function.__qualname__ += f"_{imports_checksum(function.__code__.co_filename):08x}"


@cache
def _warn_of_compilation_once() -> None:
    """Tell the user why the run is slow. `cache` limits this to once per process."""
    logging.getLogger("dyelot").warning(
        "Compiling dyelot's numerical code for this machine. Later runs reuse it, and are faster."
    )


class _CompilationListener(event.Listener):  # type: ignore[misc]
    """Warns the user when numba starts to compile one of dyelot's functions."""

    def on_start(self, started: Any) -> None:
        """Warn the user if the function that numba is about to compile is dyelot's."""
        if started.data["dispatcher"].py_func.__module__.startswith("dyelot."):
            _warn_of_compilation_once()

    def on_end(self, ended: Any) -> None:
        """Do nothing when a compilation ends. numba requires this method."""


event.register("numba:compile", _CompilationListener())
