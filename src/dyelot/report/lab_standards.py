"""What the lab page's scripts draw of each standard. A page holds only the latest batches."""

from urllib.parse import urlencode

import polars as pl

from dyelot.colour.spaces import xyz_to_lab
from dyelot.report.columns import as_csv
from dyelot.spectral.lab.account import SPELT
from dyelot.spectral.lab.curves import Curves, grid_of
from dyelot.spectral.lab.judge import KEY, delta_e
from dyelot.spectral.lab.outline import outline
from dyelot.spectral.lab.record_log import Results

MOST_STANDARDS = 500
_MOST_BATCHES, _MOST_OF_ONE = 3000, 300
_MOST_BANDS = 100  # that are drawn of a curve
_LONGEST_NAME = 120
_VERSION = ["standard", "standard_curve_id"]
_CSV = [*KEY, "measured", "verdict", "delta_e", "worst_light", "off", "metamerism", "strength"]
_CSV += ["shade_group", "group_holds", "cause"]


def versions_of(standards: pl.DataFrame, sums: pl.DataFrame) -> pl.DataFrame:
    """Return each curve that a standard is judged by, with its `sums`, the last used first."""
    curves = pl.concat(
        standards.select("standard", "hex", standard_curve_id=name, in_force=in_force)
        for name, in_force in (("curve_id", pl.col("in_force")), ("excluded_curve_id", False))
    ).unique(_VERSION, keep="first", maintain_order=True)
    rows = curves.drop_nulls("standard_curve_id").join(
        sums, _VERSION, "left", maintain_order="left"
    )
    rows = rows.filter(pl.col("in_force") | pl.col("batches").is_not_null())
    name = pl.col("standard").str.head(_LONGEST_NAME)
    number = pl.int_range(1, pl.len() + 1).over(name)
    rows = rows.with_columns(
        pl.col("batches", "passed", "failed", "groups").fill_null(0),
        label=pl.when(number == 1).then(name).otherwise(pl.format("{} (curve {})", name, number)),
    )
    go = pl.Series([urlencode({"standard": label}) for label in rows["label"]], dtype=pl.String)
    return rows.with_columns(go=go).sort("last", "label", descending=[True, False], nulls_last=True)


def describe_standards(
    shown: pl.DataFrame, batches: pl.DataFrame, results: Results
) -> pl.DataFrame:
    """Return for each a row of its curve, its limits under each light, and its latest batches."""
    latest = _latest(batches.join(shown, _VERSION, "semi", maintain_order="left"))
    used = pl.concat([shown["standard_curve_id"], latest["compared_curve_id"]])
    curves = results.curves.filter(pl.col("curve_id").is_in(used.implode()))
    drawn = _drawn(curves)
    rows = _batch_rows(latest, results).join(
        drawn, left_on="compared_curve_id", right_on="curve_id", maintain_order="left"
    )
    lots = rows.group_by(_VERSION, maintain_order=True).agg(
        shown=pl.struct(pl.exclude(*_VERSION, "compared_curve_id"))
    )
    described = shown.select(*_VERSION, "label", "hex", "batches")
    described = described.with_columns(limits=_limits(shown, Curves(curves), results))
    return (
        described.join(
            drawn, left_on="standard_curve_id", right_on="curve_id", maintain_order="left"
        )
        .join(lots, on=_VERSION, how="left", maintain_order="left")
        .drop(_VERSION)
        .with_columns(header=pl.lit(",".join(_CSV)))
    )


def _latest(batches: pl.DataFrame) -> pl.DataFrame:
    """Share the room out evenly, and give what small standards leave to the large ones."""
    rank = pl.coalesce("measured", "date").rank("ordinal", descending=True).over(_VERSION)
    ranked = batches.with_columns(rank=rank).filter(pl.col("rank") <= _MOST_OF_ONE)
    first = ranked.filter(pl.col("rank").rank("ordinal") <= _MOST_BATCHES)
    return first.sort("rank", descending=True, maintain_order=True)


def _drawn(curves: pl.DataFrame) -> pl.DataFrame:
    """Return each curve's `nm` and `percent`, of every so many bands."""
    parts = [
        pl.DataFrame(schema={"curve_id": pl.Int64, "nm": pl.List(float), "percent": pl.List(float)})
    ]
    for (text,), own in curves.partition_by("grid", as_dict=True).items():
        wavelengths = grid_of(str(text))
        every = len(wavelengths) // _MOST_BANDS + 1
        percent = (100 * pl.element().cast(pl.Float64)).round(2)
        parts.append(
            own.select(
                "curve_id",
                nm=pl.lit(wavelengths[::every].tolist()),
                percent=pl.col("reflectance").list.gather_every(every).list.eval(percent),
            )
        )
    return pl.concat(parts)


def _limits(shown: pl.DataFrame, curves: Curves, results: Results) -> pl.Series:
    """Return by light each standard's ellipse in `a` and `b`, and its limit of `lightness`."""
    tolerance, places = results.tolerance, curves.places(shown["standard_curve_id"])
    by_light = {}
    for light in tolerance.lights:
        lab = xyz_to_lab(curves.xyz(light, tolerance.observer)[places], white=1)
        edge, lightness = (figures.round(3) for figures in outline(lab, tolerance))
        limits = pl.DataFrame({"a": edge[..., 0], "b": edge[..., 1], "lightness": lightness})
        by_light[light] = limits.to_struct()
    return pl.DataFrame(by_light).to_struct()


def _batch_rows(batches: pl.DataFrame, results: Results) -> pl.DataFrame:
    tolerance = results.tolerance
    differences = results.comparison.differences
    differences = differences.filter(
        pl.col("standard").is_in(batches["standard"].unique().implode())
    )
    differences = differences.join(batches, on=KEY, how="semi")
    for light in tolerance.lights:
        figures = pl.struct(
            pl.col("delta_l", "delta_a", "delta_b", "delta_c", "delta_h").round(2),
            "passes",
            "off",
            delta_e=_never_rounded_to_pass(delta_e(tolerance), tolerance.limit),
        )
        own = differences.filter(illuminant=light).select(*KEY, figures.alias(light))
        batches = batches.join(own, on=KEY, maintain_order="left")
    table = batches.select(_CSV).with_columns(pl.col(pl.String).str.replace_all(r"[\r\n]+", " "))
    name = pl.col("batch").str.head(_LONGEST_NAME)
    return batches.select(
        *_VERSION,
        *("compared_curve_id", "worst_light", "off", "shade_group", "group_holds"),
        pl.col("verdict").replace(SPELT),
        pl.col("metamerism").round(2),
        pl.col("strength").round(0),
        batch=pl.when(measurement=1)
        .then(name)
        .otherwise(pl.format("{} ({})", name, "measurement")),
        measured=pl.col("measured").dt.strftime("%-d %b %Y"),
        delta_e=_never_rounded_to_pass(pl.col("delta_e"), tolerance.limit),
        lights=pl.struct(*tolerance.lights),
        csv=pl.Series(as_csv(table).split("\n")[1:-1], dtype=pl.String),
    )


def _never_rounded_to_pass(difference: pl.Expr, limit: float) -> pl.Expr:
    """Round to two decimals, but upward where a failure would look like the limit."""
    hides = (difference > limit) & (difference.round(2) <= limit)
    return pl.when(hides).then((100 * difference).ceil() / 100).otherwise(difference.round(2))
