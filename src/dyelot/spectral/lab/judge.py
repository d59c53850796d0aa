"""From batches that are paired with their standards, to verdicts."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from dyelot.colour.spaces import Floats
from dyelot.spectral.lab.curves import Curves
from dyelot.spectral.lab.differences import Pairs, Seen, pairs_of
from dyelot.spectral.lab.shade_groups import shade_groups, stay_together
from dyelot.spectral.lab.tolerance import DAYLIGHT, Tolerance
from dyelot.store.schemas import SCHEMAS, conform

PASS, FAIL, NOT_COMPARABLE, NO_STANDARD = "pass", "fail", "not_comparable", "no_standard"
KEY = ["standard", "batch", "measurement"]
_HAS_STANDARD = pl.col("standard_curve_id").is_not_null()
_IS_JUDGED = pl.col("cause").is_null()


class Comparison(NamedTuple):
    """Batches against their standards."""

    batches: pl.DataFrame
    """A row a batch, with its verdict, as in the table `batches`."""
    differences: pl.DataFrame
    """A row a batch and light, as in the table `batch_differences`."""


def delta_e(tolerance: Tolerance) -> pl.Expr:
    """Return the difference that counts, from `batch_differences`."""
    return pl.col("delta_e_cmc" if tolerance.formula == "cmc" else "delta_e_2000")


def judge(batches: pl.DataFrame, curves: Curves, tolerance: Tolerance) -> Comparison:
    """Judge rows with `KEY`, `measured`, `compared_curve_id` and `standard_curve_id`.

    One that has a `cause` gets no pass or fail. The order of the rows is kept.
    """
    batches = batches.with_row_index("row")
    paired = batches.filter(_HAS_STANDARD)
    pairs = pairs_of(curves, paired["standard_curve_id"], paired["compared_curve_id"])
    lights = list(dict.fromkeys((DAYLIGHT, *tolerance.lights)))
    # A thread a light. BLAS's own would gain nothing on so few columns, and spin when idle.
    with threadpool_limits(1), ThreadPoolExecutor() as threads:
        under = threads.map(lambda light: Seen(curves, pairs, light, tolerance), lights)
        seen = dict(zip(lights, under, strict=True))
        terms = {light: own.terms for light, own in seen.items()}
        grouping = threads.submit(_groups, paired, pairs, terms, tolerance)
        figures = threads.map(lambda light: seen[light].rows(seen[DAYLIGHT]), tolerance.lights)
        strength, groups = _strength(curves, pairs), grouping.result()
    keys = paired.select(*KEY, is_judged=_IS_JUDGED)
    passes = pl.when("is_judged").then(delta_e(tolerance) <= tolerance.limit)
    by_light = [keys.hstack(rows).with_columns(passes=passes) for rows in figures]
    found = _at_worst(by_light, tolerance).with_columns(row=paired["row"], strength=strength)
    for more in (found, groups):
        batches = batches.join(more, on="row", how="left", maintain_order="left")
    batches = batches.with_columns(verdict=_verdict(tolerance), tolerance=pl.lit(str(tolerance)))
    differences = pl.concat(by_light).with_columns(observer=tolerance.observer)
    return Comparison(
        conform(SCHEMAS["batches"], batches, pad=True).collect(),
        conform(SCHEMAS["batch_differences"], differences).collect(),
    )


def _verdict(tolerance: Tolerance) -> pl.Expr:
    return (
        pl.when(~_HAS_STANDARD)
        .then(pl.lit(NO_STANDARD))
        .when(~_IS_JUDGED)
        .then(pl.lit(NOT_COMPARABLE))
        .when(pl.col("delta_e") <= tolerance.limit)
        .then(pl.lit(PASS))
        .otherwise(pl.lit(FAIL))
    )


def _at_worst(by_light: list[pl.DataFrame], tolerance: Tolerance) -> pl.DataFrame:
    """Return each batch's figures under its worst light, and its largest metamerism index."""
    differences = pl.concat(by_light).select(
        "off", delta_e=delta_e(tolerance), worst_light="illuminant"
    )
    count = by_light[0].height
    worst = differences["delta_e"].to_numpy().reshape(len(by_light), count).argmax(axis=0)
    metamerism = pl.max_horizontal(rows["metamerism"] for rows in by_light)
    rows = pl.Series(worst * count + np.arange(count))
    return differences[rows].with_columns(metamerism=metamerism)


def _strength(curves: Curves, pairs: Pairs) -> pl.Series:
    absorption = curves.absorption()
    of_standards = pl.Series(absorption[pairs.standards][pairs.standard_of]).replace(0, None)
    return 100 * pl.Series(absorption[pairs.batches]) / of_standards


def _groups(
    paired: pl.DataFrame, pairs: Pairs, terms: dict[str, Floats], tolerance: Tolerance
) -> pl.DataFrame:
    """Group each standard's judged batches, the earliest first, and number the groups from 1."""
    rows = paired.select("row", "standard", "measured", is_judged=_IS_JUDGED)
    rows = rows.with_row_index("place").with_columns(
        name=pl.col("standard").rle_id(), curve=pl.Series(pairs.standard_of)
    )
    rows = rows.filter("is_judged").sort("name", "curve", "measured", "place")
    places = rows["place"].to_numpy()
    points = {light: own.take(places, axis=0) for light, own in terms.items()}
    standards = rows.select(pl.struct("name", "curve").rle_id()).to_series().cast(pl.Int64)
    leaders = shade_groups(points.pop(DAYLIGHT), standards.to_numpy(), tolerance.group_within)
    number = pl.Series(np.cumsum(leaders == np.arange(len(leaders)))[leaders])
    return rows.with_columns(number=number).select(
        "row",
        shade_group=pl.col("number") - pl.col("number").min().over("name") + 1,
        group_holds=pl.Series(stay_together(leaders, [*points.values()], tolerance.group_within)),
    )
