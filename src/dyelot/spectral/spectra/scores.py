"""Score reconstructed spectra against the measured spectra, by RMSE, GFC and CIEDE2000.

These are the three scores of Fu, Wan, Liu, Liu and Xing (2023).
"""

import math
from typing import NamedTuple

import numpy as np

from dyelot.colour.difference import ciede2000
from dyelot.numeric.clustering import Floats
from dyelot.numeric.compiled import kernel
from dyelot.spectral.spectra.colorimetry import Float32Array, spectra_to_lab
from dyelot.spectral.spectra.grids import covers_visible_range

# GFC is undefined for an all-zero spectrum. It is then taken as 1 below this RMSE, and 0 otherwise.
_EXACT_MATCH_RMSE = 1e-6


class Scores(NamedTuple):
    """The reconstruction scores of each spectrum.

    `delta_e` and `lab` are NaN if the wavelengths do not cover the visible range.
    """

    rmse: Floats
    """The root mean square error over the measured bands, in reflectance factors."""
    gfc: Floats
    """The goodness-of-fit coefficient: the absolute cosine similarity of the two spectra."""
    delta_e: Floats
    """The CIEDE2000 colour difference."""
    lab: Floats
    """The CIELAB colour of the measured spectrum, with shape (n, 3)."""


@kernel
def _rmse_and_gfc(measured: Float32Array, reconstructed: Float32Array) -> tuple[Floats, Floats]:
    """Return each spectrum's RMSE and goodness-of-fit coefficient, skipping unmeasured bands."""
    rmse, gfc = np.empty(len(measured)), np.empty(len(measured))
    for i in range(len(measured)):
        band_count = 0
        squared_error = dot_product = actual_squares = estimate_squares = 0.0
        for band in range(measured.shape[1]):
            actual, estimate = np.float64(measured[i, band]), np.float64(reconstructed[i, band])
            if not math.isnan(actual):
                band_count += 1
                squared_error += (actual - estimate) ** 2
                dot_product += actual * estimate
                actual_squares += actual * actual
                estimate_squares += estimate * estimate
        rmse[i] = math.sqrt(squared_error / band_count)
        norm_product = math.sqrt(actual_squares * estimate_squares)
        if norm_product != 0:
            gfc[i] = min(abs(dot_product) / norm_product, 1.0)
        else:
            gfc[i] = 1.0 if rmse[i] < _EXACT_MATCH_RMSE else 0.0
    return rmse, gfc


@kernel
def _fill_missing_in_place(spectra: Float32Array, wavelengths: Floats) -> None:
    """Replace NaNs by linear interpolation, or at either end by the nearest measured value."""
    for row in spectra:
        previous = -1  # the last measured band so far
        for band in range(len(row)):
            if math.isnan(row[band]):
                continue
            for missing in range(previous + 1, band):
                if previous < 0:
                    row[missing] = row[band]
                else:
                    span = wavelengths[band] - wavelengths[previous]
                    fraction = (wavelengths[missing] - wavelengths[previous]) / span
                    row[missing] = row[previous] + fraction * (row[band] - row[previous])
            previous = band
        for missing in range(previous + 1, len(row)):
            row[missing] = row[previous]


def fill_missing_bands(spectra: Float32Array, wavelengths: Floats) -> Float32Array:
    """Return spectra with their NaNs filled by linear interpolation. The input is not changed.

    NaNs at either end of a spectrum take the nearest measured value.
    """
    if np.isnan(spectra.sum()):
        spectra = spectra.copy()
        _fill_missing_in_place(spectra, wavelengths)
    return spectra


def score_reconstruction(
    measured: Float32Array,
    reconstructed: Float32Array,
    wavelengths: Floats,
    illuminant: str = "D65",
    observer: int = 2,
) -> Scores:
    """Return the RMSE, GFC and CIEDE2000 between measured and reconstructed spectra.

    Both arrays have shape (n, bands). Unmeasured (NaN) bands are left out of RMSE and GFC, and are
    interpolated to compute the measured colour.
    """
    rmse, gfc = _rmse_and_gfc(measured, reconstructed)
    if not covers_visible_range(wavelengths):
        return Scores(rmse, gfc, np.full(len(rmse), np.nan), np.full((len(rmse), 3), np.nan))
    lab = spectra_to_lab(
        fill_missing_bands(measured, wavelengths), wavelengths, illuminant, observer
    )
    reconstructed_lab = spectra_to_lab(reconstructed, wavelengths, illuminant, observer)
    return Scores(rmse, gfc, ciede2000(lab, reconstructed_lab), lab)
