"""On a machine's first job, compile the later steps' kernels while the photos' are compiled."""

import gc
import importlib
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import xxhash

from dyelot.files import home
from dyelot.settings import Settings, cores
from dyelot.tasks.processes import follow_parent


def later_steps(settings: Settings) -> list[str]:
    """Name the packages whose kernels a job needs after its photos."""
    needed = {"spectra": settings.spectra.source, "trends": settings.sales.source}
    return [name for name, source in needed.items() if source and settings.catalogue.source]


@contextmanager
def compiling_ahead(packages: Sequence[str]) -> Iterator[None]:
    """Keep a spare core at it during the block. A run that comes first compiles for itself."""
    cold = [name for name in packages if not _marker(name).exists()]
    if not cold or cores() < 2:
        yield
        return
    with subprocess.Popen(
        [sys.executable, "-m", __name__, str(os.getpid()), *cold],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=home(),
        env=os.environ | {"DYELOT_HOME": str(home()), "OMP_NUM_THREADS": "1"},
        start_new_session=True,
    ) as helper:
        try:
            yield
        finally:
            helper.kill()


def _marker(package: str) -> Path:
    """Return the file that says that this install has compiled a package's kernels."""
    install = f"{__file__} {os.stat(__file__).st_mtime_ns} {os.environ.get('NUMBA_CACHE_DIR')}"
    return home() / f"compiled-{package}-{xxhash.xxh3_64_hexdigest(os.fsencode(install))}"


def main(parent: int, packages: Sequence[str]) -> None:
    """Be the helper."""
    follow_parent(parent)
    gc.disable()  # compiling makes many objects, and the process is short
    for package in packages:
        importlib.import_module(f"dyelot.{package}.warm").warm_up()
        _marker(package).touch()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
