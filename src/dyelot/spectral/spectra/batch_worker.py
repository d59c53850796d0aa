"""Encode and score a batch of spectra on a worker, without importing Polars or Prefect."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import lab_to_srgb
from dyelot.spectral.spectra.colorimetry import Float32Array, spectra_to_lab
from dyelot.spectral.spectra.grids import covers_visible_range
from dyelot.spectral.spectra.model import SpectralModel
from dyelot.spectral.spectra.scores import fill_missing_bands

_CHUNK_VALUES = 1 << 19  # few enough to stay in the CPU cache from one step to the next
_MIN_CHUNK_ROWS = 1024


def reduce_batch(model: SpectralModel, spectra: Float32Array) -> dict[str, NDArray[Any]]:
    """Compress a batch of spectra, and return their codes, errors and colours as a dict of arrays.

    A spectrum's code is its cluster and coefficients. Each array has one row per spectrum. The keys
    are the fields of `Codes` and `Scores`. If the spectra cover the visible range, there are also
    `daylight` (CIELAB under D65) and `srgb`.
    """
    rows = max(_CHUNK_VALUES // spectra.shape[1], _MIN_CHUNK_ROWS)
    chunks = [_reduce_chunk(model, spectra[i : i + rows]) for i in range(0, len(spectra), rows)]
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def _reduce_chunk(model: SpectralModel, spectra: Float32Array) -> dict[str, NDArray[Any]]:
    """Compress some spectra into clusters and coefficients, with their errors and colours."""
    codes = model.encode(spectra)
    scores = model.errors(spectra, codes)
    results: dict[str, NDArray[Any]] = codes._asdict() | scores._asdict()
    if covers_visible_range(model.codebook_.wavelengths):
        # Hex codes and colour names are for a screen, so they use D65 whatever the illuminant.
        daylight = scores.lab
        if (model.illuminant, model.observer) != ("D65", 2):
            daylight = spectra_to_lab(
                fill_missing_bands(spectra, model.wavelengths_), model.wavelengths_
            )
        results["daylight"], results["srgb"] = daylight, lab_to_srgb(daylight)
    return results
