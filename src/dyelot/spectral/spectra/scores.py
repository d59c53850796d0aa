"""How near a reconstruction is: the paper's three scores, by spectrum."""

import math
from typing import NamedTuple

import numpy as np

from dyelot.colour.difference import ciede2000
from dyelot.numeric.clustering import Floats
from dyelot.numeric.compiled import kernel
from dyelot.spectral.spectra.colorimetry import Singles, spectra_to_lab
from dyelot.spectral.spectra.grids import has_colour

_EXACT = 1e-6  # where a spectrum is all zeros, GFC is 1 under this RMSE and otherwise 0


class Scores(NamedTuple):
    """A value a spectrum. Without colour, `delta_e` and `lab` are NaN."""

    rmse: Floats
    gfc: Floats
    delta_e: Floats
    lab: Floats
    """Of the measured spectrum."""


@kernel
def _spectral_scores(measured: Singles, restored: Singles) -> tuple[Floats, Floats]:
    rmse, gfc = np.empty(len(measured)), np.empty(len(measured))
    for i in range(len(measured)):
        bands = 0
        error = product = measured_square = restored_square = 0.0
        for band in range(measured.shape[1]):
            r, s = np.float64(measured[i, band]), np.float64(restored[i, band])
            if not math.isnan(r):
                bands += 1
                error += (r - s) ** 2
                product += r * s
                measured_square += r * r
                restored_square += s * s
        rmse[i] = math.sqrt(error / bands)
        lengths = math.sqrt(measured_square * restored_square)
        if lengths != 0:
            gfc[i] = min(abs(product) / lengths, 1.0)
        else:
            gfc[i] = 1.0 if rmse[i] < _EXACT else 0.0
    return rmse, gfc


@kernel
def _bridge(spectra: Singles, wavelengths: Floats) -> None:
    for row in spectra:
        last = -1  # the latest band that was measured
        for band in range(len(row)):
            if math.isnan(row[band]):
                continue
            for gap in range(last + 1, band):
                if last < 0:
                    row[gap] = row[band]
                else:
                    span = wavelengths[band] - wavelengths[last]
                    along = (wavelengths[gap] - wavelengths[last]) / span
                    row[gap] = row[last] + along * (row[band] - row[last])
            last = band
        for gap in range(last + 1, len(row)):
            row[gap] = row[last]


def bridged(spectra: Singles, wavelengths: Floats) -> Singles:
    """Fill missing bands: by a straight line across a gap, and by holding the ends."""
    if np.isnan(spectra.sum()):
        spectra = spectra.copy()
        _bridge(spectra, wavelengths)
    return spectra


def score(
    measured: Singles,
    restored: Singles,
    wavelengths: Floats,
    illuminant: str = "D65",
    observer: int = 2,
) -> Scores:
    """Compare spectra of shape (n, bands). Bands that were not measured count for nothing."""
    rmse, gfc = _spectral_scores(measured, restored)
    if not has_colour(wavelengths):
        return Scores(rmse, gfc, np.full(len(rmse), np.nan), np.full((len(rmse), 3), np.nan))
    lab = spectra_to_lab(bridged(measured, wavelengths), wavelengths, illuminant, observer)
    restored_lab = spectra_to_lab(restored, wavelengths, illuminant, observer)
    return Scores(rmse, gfc, ciede2000(lab, restored_lab), lab)
