"""Generate synthetic reflectance spectra: of the demo shop's cloth, and of a mill's batches."""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl

from dyelot.colour.spaces import D65, Floats, srgb_to_xyz
from dyelot.demo.shop import DYES
from dyelot.spectral.spectra.colorimetry import tristimulus_weights

_WAVELENGTHS_NM = np.arange(400.0, 701, 10)
# A yellow, a red and a blue dyestuff. The absorption spectrum of each is one Gaussian peak.
_PEAKS_NM = np.array([[430], [535], [640]])
_WIDTHS_NM = np.array([[42], [38], [50]])
_ABSORPTION = np.exp(-0.5 * ((_WAVELENGTHS_NM - _PEAKS_NM) / _WIDTHS_NM) ** 2)
_NEWTON_STEPS = 12
_INSTRUMENT_NOISE_PERCENT = 0.03
_STANDARD_COUNT, _BATCH_COUNT, _FIRST_BATCH_DAY = 8, 180, dt.date(2025, 6, 1)
_DOSE_ERROR_SIGMA = 0.015  # the standard deviation of the amount of each dyestuff in a batch


def write_spectra(path: Path, catalogue: pl.DataFrame, rng: np.random.Generator) -> None:
    """Write a CSV file of reflectance spectra, in percent, for the knitwear and the coats.

    Each spectrum is a mixture of three dyestuffs that matches the item's colour, plus noise.
    """
    cloth = catalogue.filter(
        pl.col("category").is_in(["Knitwear", "Coats"]), pl.col("sku").str.ends_with("-M")
    )
    colours = np.array([DYES[label].srgb for label in cloth["colour"]])
    lot_colours = colours * rng.normal(0.97, 0.012, (cloth.height, 1))
    absorption = _ABSORPTION ** rng.lognormal(0, 0.12, (cloth.height, len(_ABSORPTION), 1))
    curves = _matching_reflectance(srgb_to_xyz(lot_colours) / D65, absorption)
    percent = 100 * curves + rng.normal(0, _INSTRUMENT_NOISE_PERCENT, curves.shape)
    cloth.select("sku").hstack(_wavelength_columns(percent)).write_csv(path)


def write_mill_batches(path: Path) -> None:
    """Write a mill's CSV file of spectra: a few colour standards, and half a year of batches.

    Each batch is its standard with a small random error in the amount of each dyestuff.
    """
    rng = np.random.default_rng(0)
    names = list(DYES)[:_STANDARD_COUNT]
    # Cloth is never as dark or as light as a screen, so the range of sRGB is narrowed.
    colours = np.array([DYES[name].srgb for name in names]) * 0.9 + 12
    absorption = np.broadcast_to(_ABSORPTION, (len(names), *_ABSORPTION.shape))
    standards = _matching_reflectance(srgb_to_xyz(colours) / D65, absorption)
    standard_of_batch = rng.integers(len(names), size=_BATCH_COUNT)
    batches = standards[standard_of_batch] * np.exp(
        rng.normal(0, _DOSE_ERROR_SIGMA, (_BATCH_COUNT, len(_ABSORPTION))) @ _ABSORPTION
    )
    days = [_FIRST_BATCH_DAY + dt.timedelta(number) for number in range(_BATCH_COUNT)]
    rows = pl.DataFrame(
        {
            "batch": [*names, *(f"Lot {number + 1}" for number in range(_BATCH_COUNT))],
            "standard": pl.Series(
                [None] * len(names) + [names[index] for index in standard_of_batch], dtype=pl.String
            ),
            "date": [_FIRST_BATCH_DAY] * len(names) + days,
        }
    )
    rows.hstack(_wavelength_columns(100 * np.vstack([standards, batches]))).write_csv(path)


def _wavelength_columns(percent: Floats) -> pl.DataFrame:
    """Return spectra as a table with a column for each wavelength, named by its nanometres."""
    return pl.from_numpy(percent.round(2), [f"{nm:g}" for nm in _WAVELENGTHS_NM], orient="row")


def _matching_reflectance(target_xyz: Floats, absorption: Floats) -> Floats:
    """Return the reflectance spectrum of the dyestuff mixture that has each target colour.

    `target_xyz` has shape (cloths, 3) and is relative to the white point. `absorption` has shape
    (cloths, dyestuffs, wavelengths). Newton's method finds the amounts, on the logarithm of XYZ.
    """
    to_xyz = tristimulus_weights(_WAVELENGTHS_NM)
    amounts = np.zeros((len(target_xyz), 1, len(_ABSORPTION)))
    for _ in range(_NEWTON_STEPS):
        curves: Floats = np.exp(-amounts @ absorption)
        xyz = curves @ to_xyz
        negative_jacobian = (curves * absorption) @ to_xyz / xyz
        amounts += np.log(xyz / target_xyz[:, None]) @ np.linalg.inv(negative_jacobian)
    return curves.squeeze(axis=1)
