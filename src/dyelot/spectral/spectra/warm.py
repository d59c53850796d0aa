"""Compile the numba kernels that reduce spectra, before a run needs them."""

import numpy as np

from dyelot.spectral.spectra.batch_worker import reduce_batch
from dyelot.spectral.spectra.model import SpectralModel

_WAVELENGTHS = np.arange(400.0, 701, 10)
_SPECTRUM_COUNT = 200  # enough for several clusters


def warm_up() -> None:
    """Make numba compile its kernels, by fitting and encoding synthetic spectra."""
    steps = np.random.default_rng(0).normal(0, 0.1, (_SPECTRUM_COUNT, len(_WAVELENGTHS)))
    spectra = (0.5 + 0.4 * np.tanh(steps.cumsum(axis=1))).astype(np.float32)
    spectra[0, 1] = np.nan  # a gap has a kernel of its own
    reduce_batch(SpectralModel(wavelengths=_WAVELENGTHS).fit(spectra), spectra)
