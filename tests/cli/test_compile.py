"""`dyelot compile` leaves nothing for a worker to compile."""

import subprocess
import sys

LIST_UNUSED_KERNELS = """
import importlib, pkgutil
from numba.core.dispatcher import Dispatcher
import dyelot
from dyelot.cli.precompile import compile_everything

compile_everything()
for module in pkgutil.walk_packages(dyelot.__path__, "dyelot."):
    if not module.name.endswith("__main__"):
        for name, value in vars(importlib.import_module(module.name)).items():
            if isinstance(value, Dispatcher) and not value.signatures:
                print(name)
"""
# These are compiled into the kernels that call them, and need no cache of their own.
CALLED_BY_OTHER_KERNELS = {"ciede2000_jacobian", "seed_by_splitting", "sort_means"}


def test_every_kernel_is_compiled_in_advance():
    unused = subprocess.check_output([sys.executable, "-c", LIST_UNUSED_KERNELS], text=True)
    assert set(unused.split()) <= CALLED_BY_OTHER_KERNELS
