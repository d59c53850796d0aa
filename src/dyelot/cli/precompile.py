"""Compile numba kernels in a background process, to shorten the first run on a machine.

A helper process compiles the kernels of a job's later steps, while a photo worker compiles the
kernels that are needed first.
"""

import gc
import importlib
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

import xxhash

from dyelot.io.files import dyelot_home
from dyelot.io.processes import exit_with_parent
from dyelot.settings import PaletteMethod, PaletteSettings, Settings, available_cores

DYES, SPECTRA, TRENDS = "photos.palettes.dyes", "spectral.spectra.warm", "analysis.trends.warm"
"""Modules whose `warm_up()` compiles their kernels.

`DYES` is among them because a photo worker reaches the 'dyes' clustering after its other kernels.
"""


def modules_to_precompile(settings: Settings) -> list[str]:
    """Return the modules whose numba kernels can be compiled while a job is measuring photos.

    These are the modules that the job's later steps need. The list is empty for a job with no
    catalogue, because that job measures no photos.
    """
    if not settings.catalogue.source:
        return []
    needed = {
        DYES: settings.palette.method == "dyes",
        SPECTRA: settings.spectra.source,
        TRENDS: settings.sales.source,
    }
    return [module for module, is_needed in needed.items() if is_needed]


@contextmanager
def precompile_in_background(modules: Sequence[str]) -> Iterator[None]:
    """Compile the modules' numba kernels in a helper process while the `with` block runs.

    No helper starts if the kernels are already compiled, or if the machine has only one core. The
    block never waits for the helper: it compiles any kernel that is not ready when needed.
    """
    uncompiled = [name for name in modules if not _compiled_marker_file(name).exists()]
    if not uncompiled or available_cores() < 2:
        yield
        return
    with subprocess.Popen(
        [sys.executable, "-m", __name__, str(os.getpid()), *uncompiled],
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


def _compiled_marker_file(module: str) -> Path:
    """Return the path of a file that exists once this installation has compiled the module."""
    install = f"{__file__} {os.stat(__file__).st_mtime_ns} {os.environ.get('NUMBA_CACHE_DIR')}"
    return dyelot_home() / f"compiled-{module}-{xxhash.xxh3_64_hexdigest(os.fsencode(install))}"


def compile_everything() -> None:
    """Compile the kernels of every palette method, the colour card, spectra, the lab and trends."""
    from dyelot.colour.difference import nearest_within
    from dyelot.photos.palettes.warm import warm_up

    for method in get_args(PaletteMethod):
        warm_up(PaletteSettings(method=method))
    nearest_within([50, 0, 0], [50, 0, 0], 1)
    for module in (SPECTRA, "spectral.lab.warm", TRENDS):
        importlib.import_module(f"dyelot.{module}").warm_up()


def main(parent_pid: int, modules: Sequence[str]) -> None:
    """Compile each module's numba kernels, and mark it as compiled. This is the helper process."""
    exit_with_parent(parent_pid)
    gc.disable()  # compiling makes many objects, and this process is short-lived
    for module in modules:
        importlib.import_module(f"dyelot.{module}").warm_up()
        _compiled_marker_file(module).touch()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
