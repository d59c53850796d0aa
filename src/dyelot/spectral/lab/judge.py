"""Give each batch a verdict, a colour strength and a shade group, once it has its standard."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from dyelot.colour.spaces import Floats
from dyelot.spectral.lab.curves import Curves
from dyelot.spectral.lab.differences import ColourDifferences, CurvePairs, pair_curves
from dyelot.spectral.lab.shade_groups import find_shade_groups, groups_hold_under_lights
from dyelot.spectral.lab.tolerance import DAYLIGHT, Tolerance
from dyelot.store.schemas import SCHEMAS, conform

PASS, FAIL, NOT_COMPARABLE, NO_STANDARD = "pass", "fail", "not_comparable", "no_standard"
BATCH_KEY = ["standard", "batch", "measurement"]
"""The columns that identify one measurement of one batch."""
_HAS_STANDARD = pl.col("standard_curve_id").is_not_null()
_IS_COMPARABLE = pl.col("cause").is_null()  # `cause` says why a batch cannot pass or fail


class Comparison(NamedTuple):
    """The result of comparing dye batches with their standards."""

    batches: pl.DataFrame
    """One row for each batch, with its verdict, as in the table `batches`."""
    differences: pl.DataFrame
    """One row for each batch and illuminant, as in the table `batch_differences`."""


def delta_e_column(tolerance: Tolerance) -> pl.Expr:
    """Return the column of `batch_differences` that has the dE of the tolerance's formula."""
    return pl.col("delta_e_cmc" if tolerance.formula == "cmc" else "delta_e_2000")


def judge_batches(batches: pl.DataFrame, curves: Curves, tolerance: Tolerance) -> Comparison:
    """Compare each dye batch with its colour standard under every illuminant, to pass or fail it.

    `batches` needs the key columns `standard`, `batch` and `measurement`, and also `measured`,
    `cause`, `compared_curve_id` and `standard_curve_id`. A `cause` is a reason why the batch cannot
    be compared, so a batch that has one neither passes nor fails. The order of the rows is kept.
    """
    batches = batches.with_row_index("row")
    paired = batches.filter(_HAS_STANDARD)
    pairs = pair_curves(curves, paired["standard_curve_id"], paired["compared_curve_id"])
    lights = list(dict.fromkeys((DAYLIGHT, *tolerance.lights)))
    # Each illuminant gets a thread. BLAS is limited to one thread, because its threads would gain
    # nothing on matrices with so few columns, and they spin while idle.
    with threadpool_limits(1), ThreadPoolExecutor() as threads:
        results = threads.map(
            lambda light: ColourDifferences(curves, pairs, light, tolerance), lights
        )
        by_light = dict(zip(lights, results, strict=True))
        cmc_terms = {light: result.cmc_terms for light, result in by_light.items()}
        groups_future = threads.submit(_assign_shade_groups, paired, pairs, cmc_terms, tolerance)
        frames = threads.map(
            lambda light: by_light[light].to_frame(by_light[DAYLIGHT]), tolerance.lights
        )
        strength, groups = _relative_strength(curves, pairs), groups_future.result()
    keys = paired.select(*BATCH_KEY, is_comparable=_IS_COMPARABLE)
    passes = pl.when("is_comparable").then(delta_e_column(tolerance) <= tolerance.limit)
    rows_by_light = [keys.hstack(frame).with_columns(passes=passes) for frame in frames]
    worst = _worst_light_differences(rows_by_light, tolerance).with_columns(
        row=paired["row"], strength=strength
    )
    for extra_columns in (worst, groups):
        batches = batches.join(extra_columns, on="row", how="left", maintain_order="left")
    batches = batches.with_columns(verdict=_verdict(tolerance), tolerance=pl.lit(str(tolerance)))
    differences = pl.concat(rows_by_light).with_columns(observer=tolerance.observer)
    return Comparison(
        conform(SCHEMAS["batches"], batches, pad=True).collect(),
        conform(SCHEMAS["batch_differences"], differences).collect(),
    )


def _verdict(tolerance: Tolerance) -> pl.Expr:
    """Return each batch's verdict. A comparable batch passes if its worst dE is within limit."""
    return (
        pl.when(~_HAS_STANDARD)
        .then(pl.lit(NO_STANDARD))
        .when(~_IS_COMPARABLE)
        .then(pl.lit(NOT_COMPARABLE))
        .when(pl.col("delta_e") <= tolerance.limit)
        .then(pl.lit(PASS))
        .otherwise(pl.lit(FAIL))
    )


def _worst_light_differences(
    rows_by_light: list[pl.DataFrame], tolerance: Tolerance
) -> pl.DataFrame:
    """Return each batch's colour difference under the illuminant that gives it the largest dE.

    `rows_by_light` has a frame for each illuminant, with the batches in the same order. The result
    has that illuminant (`worst_light`), the dE (`delta_e`), and the difference in words (`off`),
    such as "darker, redder". `metamerism` is the largest metamerism index under any illuminant.
    """
    differences = pl.concat(rows_by_light).select(
        "off", delta_e=delta_e_column(tolerance), worst_light="illuminant"
    )
    batch_count = rows_by_light[0].height
    worst_light = (
        differences["delta_e"].to_numpy().reshape(len(rows_by_light), batch_count).argmax(axis=0)
    )
    metamerism = pl.max_horizontal(rows["metamerism"] for rows in rows_by_light)
    worst_rows = pl.Series(worst_light * batch_count + np.arange(batch_count))
    return differences[worst_rows].with_columns(metamerism=metamerism)


def _relative_strength(curves: Curves, pairs: CurvePairs) -> pl.Series:
    """Return each batch's colour strength: its sum of K/S as a percentage of its standard's."""
    ks_sums = curves.ks_sums()
    standard_ks = pl.Series(ks_sums[pairs.standard_rows][pairs.standard_of_batch]).replace(0, None)
    return 100 * pl.Series(ks_sums[pairs.batch_rows]) / standard_ks


def _assign_shade_groups(
    paired: pl.DataFrame, pairs: CurvePairs, cmc_terms: dict[str, Floats], tolerance: Tolerance
) -> pl.DataFrame:
    """Sort comparable dye batches into shade groups, whose members match each other in colour.

    `cmc_terms` has each batch's weighted dL, dC and dH from its standard, under each illuminant.
    Groups are formed in daylight, among batches that were compared with the same curve of a
    standard. The result has these columns:

    - `row`: the batch's row number, copied from `paired`.
    - `shade_group`: the group's number, from 1 for each standard. Groups are numbered by the
      standard's curve, and then in order of measurement.
    - `group_holds`: whether the group's members also match under the other illuminants.
    """
    rows = paired.select("row", "standard", "measured", is_comparable=_IS_COMPARABLE)
    # `pair` is the batch's index in `pairs` and `cmc_terms`. `name_id` numbers the standards'
    # names, and `standard_curve` numbers their curves.
    rows = rows.with_row_index("pair").with_columns(
        name_id=pl.col("standard").rle_id(), standard_curve=pl.Series(pairs.standard_of_batch)
    )
    rows = rows.filter("is_comparable").sort("name_id", "standard_curve", "measured", "pair")
    order = rows["pair"].to_numpy()
    points = {light: terms.take(order, axis=0) for light, terms in cmc_terms.items()}
    standards = (
        rows.select(pl.struct("name_id", "standard_curve").rle_id()).to_series().cast(pl.Int64)
    )
    labels = find_shade_groups(points.pop(DAYLIGHT), standards.to_numpy(), tolerance.group_within)
    is_first_of_group = labels == np.arange(len(labels))
    group_number = pl.Series(np.cumsum(is_first_of_group)[labels])
    holds = groups_hold_under_lights(labels, [*points.values()], tolerance.group_within)
    return rows.with_columns(group_number=group_number).select(
        "row",
        shade_group=pl.col("group_number") - pl.col("group_number").min().over("name_id") + 1,
        group_holds=pl.Series(holds),
    )
