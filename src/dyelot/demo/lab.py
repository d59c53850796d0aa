"""Invent a lab's measurements of some of the shop's cloth."""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl

from dyelot.colour.spaces import D65, Floats, srgb_to_xyz
from dyelot.demo.shop import DYES
from dyelot.spectral.spectra.colorimetry import weights

_WAVELENGTHS = np.arange(400.0, 701, 10)
# A yellow, a red and a blue dyestuff, each absorbing in one bell. In nanometres.
_PEAKS = np.array([[430], [535], [640]])
_WIDTHS = np.array([[42], [38], [50]])
_DYESTUFFS = np.exp(-0.5 * ((_WAVELENGTHS - _PEAKS) / _WIDTHS) ** 2)
_NEWTON_STEPS = 12
_NOISE = 0.03  # of the instrument, in percent
_STANDARDS, _BATCHES, _FIRST_BATCH = 8, 180, dt.date(2025, 6, 1)
_STRAY = 0.015  # of a batch's absorption by each dyestuff


def write_spectra(path: Path, listing: pl.DataFrame, rng: np.random.Generator) -> None:
    """Match the knitwear and the coats with three dyestuffs, and write them in percent."""
    cloth = listing.filter(
        pl.col("category").is_in(["Knitwear", "Coats"]), pl.col("sku").str.ends_with("-M")
    )
    colours = np.array([DYES[label].srgb for label in cloth["colour"]])
    lots = colours * rng.normal(0.97, 0.012, (cloth.height, 1))
    dyestuffs = _DYESTUFFS ** rng.lognormal(0, 0.12, (cloth.height, len(_DYESTUFFS), 1))
    curves = _match(srgb_to_xyz(lots) / D65, dyestuffs)
    percent = 100 * curves + rng.normal(0, _NOISE, curves.shape)
    cloth.select("sku").hstack(_bands(percent)).write_csv(path)


def write_mill(path: Path) -> None:
    """Write a standard for some dyes, and half a year of batches whose recipes stray."""
    rng = np.random.default_rng(0)
    names = list(DYES)[:_STANDARDS]
    colours = np.array([DYES[name].srgb for name in names]) * 0.9 + 12  # cloth has no extremes
    dyestuffs = np.broadcast_to(_DYESTUFFS, (len(names), *_DYESTUFFS.shape))
    standards = _match(srgb_to_xyz(colours) / D65, dyestuffs)
    of = rng.integers(len(names), size=_BATCHES)
    batches = standards[of] * np.exp(
        rng.normal(0, _STRAY, (_BATCHES, len(_DYESTUFFS))) @ _DYESTUFFS
    )
    days = [_FIRST_BATCH + dt.timedelta(number) for number in range(_BATCHES)]
    rows = pl.DataFrame(
        {
            "batch": [*names, *(f"Lot {number + 1}" for number in range(_BATCHES))],
            "standard": pl.Series(
                [None] * len(names) + [names[place] for place in of], dtype=pl.String
            ),
            "date": [_FIRST_BATCH] * len(names) + days,
        }
    )
    rows.hstack(_bands(100 * np.vstack([standards, batches]))).write_csv(path)


def _bands(percent: Floats) -> pl.DataFrame:
    return pl.from_numpy(percent.round(2), [f"{nm:g}" for nm in _WAVELENGTHS], orient="row")


def _match(wanted: Floats, dyestuffs: Floats) -> Floats:
    """Return the reflectance of the mixture of each cloth's `dyestuffs` with the `wanted` XYZ."""
    matrix = weights(_WAVELENGTHS)
    amounts = np.zeros((len(wanted), 1, len(_DYESTUFFS)))
    for _ in range(_NEWTON_STEPS):  # on the logarithm of XYZ
        curves: Floats = np.exp(-amounts @ dyestuffs)
        xyz = curves @ matrix
        slopes = (curves * dyestuffs) @ matrix / xyz
        amounts += np.log(xyz / wanted[:, None]) @ np.linalg.inv(slopes)
    return curves.squeeze(axis=1)
