"""Invent a lab's measurements of some of the shop's cloth."""

from pathlib import Path

import numpy as np
import polars as pl

from dyelot.colour.spaces import D65, Floats, srgb_to_xyz
from dyelot.demo.shop import DYES
from dyelot.spectra.colorimetry import weights

_WAVELENGTHS = np.arange(400.0, 701, 10)
# A yellow, a red and a blue dyestuff, each absorbing in one bell. In nanometres.
_PEAKS = np.array([[430], [535], [640]])
_WIDTHS = np.array([[42], [38], [50]])
_DYESTUFFS = np.exp(-0.5 * ((_WAVELENGTHS - _PEAKS) / _WIDTHS) ** 2)
_NEWTON_STEPS = 12
_NOISE = 0.03  # of the instrument, in percent


def write_spectra(path: Path, listing: pl.DataFrame, rng: np.random.Generator) -> None:
    """Match the knitwear and the coats with three dyestuffs, and write them in percent."""
    cloth = listing.filter(
        pl.col("category").is_in(["Knitwear", "Coats"]), pl.col("sku").str.ends_with("-M")
    )
    colours = np.array([DYES[label].srgb for label in cloth["colour"]])
    lots = colours * rng.normal(0.97, 0.012, (cloth.height, 1))
    dyestuffs = _DYESTUFFS ** rng.lognormal(0, 0.12, (cloth.height, len(_DYESTUFFS), 1))
    curves = _match(srgb_to_xyz(lots) / D65, dyestuffs)
    percent = (100 * curves + rng.normal(0, _NOISE, curves.shape)).round(2)
    bands = pl.from_numpy(percent, [f"{nm:g}" for nm in _WAVELENGTHS], orient="row")
    cloth.select("sku").hstack(bands).write_csv(path)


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
