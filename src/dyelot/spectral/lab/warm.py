"""Compile the numba kernels that judge dye batches, before a run needs them."""

import numpy as np

from dyelot.spectral.lab.compare import compare

_WAVELENGTHS = np.arange(400.0, 701, 10)


def warm_up() -> None:
    """Make numba compile its kernels, by judging and grouping two synthetic batches."""
    standard = np.linspace(0.2, 0.6, len(_WAVELENGTHS))
    compare(standard, [standard, 1.01 * standard], _WAVELENGTHS)
