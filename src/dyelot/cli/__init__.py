"""The `dyelot` command line.

Each command imports its libraries only when it runs, so that `--help` is fast.
"""

import gc
import sys
from contextlib import nullcontext


def main() -> None:
    """Run the `dyelot` command that `sys.argv` names."""
    from dyelot.cli.app import run
    from dyelot.io.processes import block_scipy_import

    try:
        # `dyelot palette` needs numba but not SciPy, so it starts sooner without SciPy.
        with block_scipy_import() if sys.argv[1:2] == ["palette"] else nullcontext():
            run()
    finally:
        # Skip the garbage collection at exit, which takes half a second after numba and Prefect.
        gc.freeze()
