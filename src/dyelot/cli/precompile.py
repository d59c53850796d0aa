"""On a machine's first run, compile the later kernels while a worker compiles the first."""

import gc
import importlib
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import xxhash

from dyelot.io.files import dyelot_home
from dyelot.settings import Settings, available_cores
from dyelot.tasks.processes import follow_parent

DYES, SPECTRA, TRENDS = "photos.palettes.dyes", "spectral.spectra.warm", "analysis.trends.warm"
"""Modules with a `warm_up()`. A worker comes to the dyes last of a photo's kernels."""


def later_steps(settings: Settings) -> list[str]:
    """Name the modules whose kernels a job needs after its first ones for photos."""
    if not settings.catalogue.source:
        return []
    needed = {
        DYES: settings.palette.method == "dyes",
        SPECTRA: settings.spectra.source,
        TRENDS: settings.sales.source,
    }
    return [module for module, is_needed in needed.items() if is_needed]


@contextmanager
def compiling_ahead(modules: Sequence[str]) -> Iterator[None]:
    """Keep a spare core at it during the block. A run that comes first compiles for itself."""
    cold = [name for name in modules if not _marker(name).exists()]
    if not cold or available_cores() < 2:
        yield
        return
    with subprocess.Popen(
        [sys.executable, "-m", __name__, str(os.getpid()), *cold],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=dyelot_home(),
        env=os.environ | {"DYELOT_HOME": str(dyelot_home()), "OMP_NUM_THREADS": "1"},
        start_new_session=True,
    ) as helper:
        try:
            yield
        finally:
            helper.kill()


def _marker(module: str) -> Path:
    """Return the file that says that this install has compiled a module's kernels."""
    install = f"{__file__} {os.stat(__file__).st_mtime_ns} {os.environ.get('NUMBA_CACHE_DIR')}"
    return dyelot_home() / f"compiled-{module}-{xxhash.xxh3_64_hexdigest(os.fsencode(install))}"


def main(parent: int, modules: Sequence[str]) -> None:
    """Be the helper."""
    follow_parent(parent)
    gc.disable()  # compiling makes many objects, and the process is short
    for module in modules:
        importlib.import_module(f"dyelot.{module}").warm_up()
        _marker(module).touch()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
