"""What a worker does with a batch of spectra. It needs neither Polars nor Prefect."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import lab_to_srgb
from dyelot.spectral.spectra.colorimetry import Singles, spectra_to_lab
from dyelot.spectral.spectra.grids import has_colour
from dyelot.spectral.spectra.model import SpectralModel
from dyelot.spectral.spectra.scores import bridged

_CHUNK_VALUES = 1 << 19  # few enough to stay in the cache from one step to the next


def reduce_batch(model: SpectralModel, spectra: Singles) -> dict[str, NDArray[Any]]:
    """Return a value a spectrum: its codes, their errors, and its colour if it has one."""
    rows = max(_CHUNK_VALUES // spectra.shape[1], 1024)
    parts = [_reduce(model, spectra[i : i + rows]) for i in range(0, len(spectra), rows)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _reduce(model: SpectralModel, spectra: Singles) -> dict[str, NDArray[Any]]:
    codes = model.encode(spectra)
    scores = model.errors(spectra, codes)
    found: dict[str, NDArray[Any]] = codes._asdict() | scores._asdict()
    if has_colour(model.codebook_.wavelengths):
        daylight = scores.lab  # hex codes and names are for a screen, whatever the light
        if (model.illuminant, model.observer) != ("D65", 2):
            daylight = spectra_to_lab(bridged(spectra, model.wavelengths_), model.wavelengths_)
        found["daylight"], found["srgb"] = daylight, lab_to_srgb(daylight)
    return found
