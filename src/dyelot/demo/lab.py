"""Invent a lab's measurements of some of the shop's cloth."""

from pathlib import Path

import numpy as np
import polars as pl

from dyelot.colour.spaces import D65, srgb_to_xyz
from dyelot.demo.shop import DYES
from dyelot.spectra.colorimetry import weights

_WAVELENGTHS = np.arange(400.0, 701, 10)
_DYESTUFFS = np.exp(-0.5 * ((_WAVELENGTHS - [[430], [535], [640]]) / [[42], [38], [50]]) ** 2)


def write_spectra(path: Path, listing: pl.DataFrame, rng: np.random.Generator) -> None:
    """Match the knitwear and the coats with three dyestuffs, and write them in percent."""
    cloth = listing.filter(
        pl.col("category").is_in(["Knitwear", "Coats"]), pl.col("sku").str.ends_with("-M")
    )
    lots = np.array([DYES[label][0] for label in cloth["colour"]]) * rng.normal(
        0.97, 0.012, (cloth.height, 1)
    )
    wanted, matrix = srgb_to_xyz(lots) / D65, weights(_WAVELENGTHS)
    dyestuffs = _DYESTUFFS ** rng.lognormal(0, 0.12, (cloth.height, 3, 1))
    amounts = np.zeros((cloth.height, 1, 3))
    for _ in range(12):  # Newton's method, on the logarithm of XYZ
        curves = np.exp(-amounts @ dyestuffs)
        xyz = curves @ matrix
        slopes = (curves * dyestuffs) @ matrix / xyz
        amounts += np.log(xyz / wanted[:, None]) @ np.linalg.inv(slopes)
    percent = (100 * curves[:, 0] + rng.normal(0, 0.03, curves[:, 0].shape)).round(2)
    cloth.select("sku").hstack(
        pl.from_numpy(percent, [f"{nm:g}" for nm in _WAVELENGTHS], orient="row")
    ).write_csv(path)
