"""The `dyelot` command. Commands import what they need when they run, so that help is instant."""

import gc
import sys
from contextlib import nullcontext


def main() -> None:
    """Run the command line."""
    from dyelot.cli.app import run
    from dyelot.tasks.processes import scipy_hidden

    try:
        with scipy_hidden() if sys.argv[1:2] == ["palette"] else nullcontext():
            run()
    finally:
        gc.freeze()  # collecting numba's and Prefect's objects at exit takes half a second
