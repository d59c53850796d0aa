"""What a lab would write for itself with colour-science, vectorised: the peer of `dyelot qc`."""

import warnings
from pathlib import Path

import colour
import numpy as np
import polars as pl
from colour.colorimetry import (
    adjust_tristimulus_weighting_factors_ASTME308,
    tristimulus_weighting_factors_ASTME2022,
)
from scipy.cluster.hierarchy import fcluster, linkage

LIGHTS = ("D65", "A", "FL11")
_PRACTICE, _MEASURED = colour.SpectralShape(360, 780, 1), colour.SpectralShape(400, 700, 10)


def _weights(light: str) -> np.ndarray:
    observer = colour.MSDS_CMFS["CIE 1964 10 Degree Standard Observer"].copy().trim(_PRACTICE)
    power = colour.SDS_ILLUMINANTS[light].copy().align(_PRACTICE)
    every_ten = colour.SpectralShape(360, 780, 10)
    table = tristimulus_weighting_factors_ASTME2022(observer, power, every_ten)
    return adjust_tristimulus_weighting_factors_ASTME308(table, every_ten, _MEASURED)


def _groups(standard: np.ndarray, batch: np.ndarray, of: np.ndarray) -> np.ndarray:
    (light, chroma, hue), own = colour.Lab_to_LCHab(standard).T, colour.Lab_to_LCHab(batch).T
    s_l = np.where(light < 16, 0.511, 0.040975 * light / (1 + 0.01765 * light))
    s_c = 0.0638 * chroma / (1 + 0.0131 * chroma) + 0.638
    f = np.sqrt(chroma**4 / (chroma**4 + 1900))
    t = np.where(
        (hue >= 164) & (hue <= 345),
        0.56 + abs(0.2 * np.cos(np.radians(hue + 168))),
        0.36 + abs(0.4 * np.cos(np.radians(hue + 35))),
    )
    turn = np.radians((own[2] - hue + 180) % 360 - 180)
    d_h = 2 * np.sqrt(chroma * own[1]) * np.sin(turn / 2)
    points = np.c_[
        (own[0] - light) / (2 * s_l), (own[1] - chroma) / s_c, d_h / (s_c * (f * t + 1 - f))
    ]
    groups, order = np.ones(len(of), int), np.argsort(of, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(of[order])) + 1):
        if len(rows) > 1:
            groups[rows] = fcluster(linkage(points[rows], "complete"), 0.5, "distance")
    return groups


def judge(source: Path, out: Path, *, whole: bool) -> pl.DataFrame:
    """Write CMC verdicts. If `whole`, also CIEDE2000, metamerism, strength, groups and curves."""
    warnings.simplefilter("ignore")
    rows = pl.read_csv(source, schema_overrides={"standard": pl.String})
    standards = rows.filter(pl.col("standard").is_null()).with_row_index("of")
    batches = rows.join(standards.select("of", standard="id"), "standard", maintain_order="left")
    of = batches["of"].to_numpy()
    targets, lots = (own.select(r"^\d+$").to_numpy() / 100 for own in (standards, batches))
    differences, verdicts = [], batches.select("standard", batch="id")
    keys = verdicts
    for light in LIGHTS:
        weights = _weights(light) / 100
        white = colour.XYZ_to_xy(weights.sum(axis=0))
        standard = colour.XYZ_to_Lab(targets @ weights, white)[of]
        batch = colour.XYZ_to_Lab(lots @ weights, white)
        found = {"delta_e_cmc": colour.difference.delta_E_CMC(standard, batch)}
        if whole:
            if light == "D65":
                daylight = batch - standard
                verdicts = verdicts.with_columns(group=_groups(standard, batch, of))
            found |= dict(zip("lab", (batch - standard).T, strict=True))
            found["delta_e_2000"] = colour.difference.delta_E_CIE2000(standard, batch)
            found["metamerism"] = np.linalg.norm(batch - standard - daylight, axis=1)
        differences.append(keys.with_columns(illuminant=pl.lit(light), **found))
    worst = np.max([own["delta_e_cmc"] for own in differences], axis=0)
    verdicts = verdicts.with_columns(passes=worst <= 1)
    if whole:
        target, own = (((1 - r) ** 2 / (2 * r)).sum(axis=1) for r in (targets, lots))
        verdicts = verdicts.with_columns(strength=100 * own / target[of])
        rows.write_parquet(out / "curves.parquet", compression="snappy")
    pl.concat(differences).write_parquet(out / "differences.parquet", compression="snappy")
    verdicts.write_parquet(out / "batches.parquet", compression="snappy")
    return verdicts
