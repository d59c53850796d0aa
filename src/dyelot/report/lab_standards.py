"""Prepare the data that the lab page draws for each colour standard and its latest batches."""

from urllib.parse import urlencode

import polars as pl

from dyelot.colour.spaces import xyz_to_lab
from dyelot.report.columns import as_csv
from dyelot.spectral.lab.curves import Curves, parse_grid
from dyelot.spectral.lab.judge import BATCH_KEY, delta_e_column
from dyelot.spectral.lab.record_log import LabResults
from dyelot.spectral.lab.tolerance_boundary import tolerance_boundary
from dyelot.spectral.lab.verdict_summary import VERDICT_LABELS

MAX_STANDARDS = 500
_MAX_BATCHES, _MAX_BATCHES_PER_STANDARD = 3000, 300
_MAX_CURVE_POINTS = 100  # wavelengths that are plotted
_MAX_NAME_CHARS = 120
# A standard may have several versions, each with its own reflectance curve.
_VERSION_KEY = ["standard", "standard_curve_id"]
_CSV_COLUMNS = [
    *BATCH_KEY,
    *("measured", "verdict", "delta_e", "worst_light", "off", "metamerism", "strength"),
    *("shade_group", "group_holds", "cause"),
]


def standard_versions(standards: pl.DataFrame, batch_counts: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each version of each colour standard, the most recently used first.

    A version is one reflectance curve of the standard. It is included if it is current
    (`in_force`), or if batches were compared with it. Each row gets:

    - Its `batch_counts`: the numbers of `batches`, of those `passed` and `failed`, and of shade
      `groups`, and the day of the `last` batch.
    - A unique `label`, such as "Navy (curve 2)".
    - A `link` to its charts on the lab page.
    """
    # `excluded_curve_id` is a standard's second curve, measured with specular reflection excluded.
    curves = pl.concat(
        standards.select("standard", "hex", standard_curve_id=name, in_force=in_force)
        for name, in_force in (("curve_id", pl.col("in_force")), ("excluded_curve_id", False))
    ).unique(_VERSION_KEY, keep="first", maintain_order=True)
    rows = curves.drop_nulls("standard_curve_id").join(
        batch_counts, _VERSION_KEY, "left", maintain_order="left"
    )
    rows = rows.filter(pl.col("in_force") | pl.col("batches").is_not_null())
    name = pl.col("standard").str.head(_MAX_NAME_CHARS)
    curve_number = pl.int_range(1, pl.len() + 1).over(name)
    rows = rows.with_columns(
        pl.col("batches", "passed", "failed", "groups").fill_null(0),
        label=pl.when(curve_number == 1)
        .then(name)
        .otherwise(pl.format("{} (curve {})", name, curve_number)),
    )
    links = pl.Series([urlencode({"standard": label}) for label in rows["label"]], dtype=pl.String)
    return rows.with_columns(link=links).sort(
        "last", "label", descending=[True, False], nulls_last=True
    )


def standards_chart_data(
    shown: pl.DataFrame, batches: pl.DataFrame, results: LabResults
) -> pl.DataFrame:
    """Return a row of chart data for each colour standard, to embed in the lab page as JSON.

    The argument `shown` holds the standards that the page shows. Each row of the result has:

    - `nm` and `percent`: the standard's reflectance curve.
    - `limits`: its tolerance limits under each illuminant.
    - `batches`: its total number of batches.
    - `shown`: a list of its latest batches, which are the ones that the page plots.
    - `header`: the header line of those batches' CSV download.
    """
    latest = _latest_batches(batches.join(shown, _VERSION_KEY, "semi", maintain_order="left"))
    curve_ids = pl.concat([shown["standard_curve_id"], latest["compared_curve_id"]])
    curves = results.curves.filter(pl.col("curve_id").is_in(curve_ids.implode()))
    plotted = _curves_for_plotting(curves)
    rows = _batch_rows(latest, results).join(
        plotted, left_on="compared_curve_id", right_on="curve_id", maintain_order="left"
    )
    batch_lists = rows.group_by(_VERSION_KEY, maintain_order=True).agg(
        shown=pl.struct(pl.exclude(*_VERSION_KEY, "compared_curve_id"))
    )
    chart_data = shown.select(*_VERSION_KEY, "label", "hex", "batches")
    chart_data = chart_data.with_columns(limits=_tolerance_limits(shown, Curves(curves), results))
    return (
        chart_data.join(
            plotted, left_on="standard_curve_id", right_on="curve_id", maintain_order="left"
        )
        .join(batch_lists, on=_VERSION_KEY, how="left", maintain_order="left")
        .drop(_VERSION_KEY)
        .with_columns(header=pl.lit(",".join(_CSV_COLUMNS)))
    )


def _latest_batches(batches: pl.DataFrame) -> pl.DataFrame:
    """Return each colour standard's latest batches, up to the number that the lab page can hold.

    Every standard's newest batch is taken first, then every standard's second newest, and so on
    until the page is full. The result has each standard's oldest batch first.
    """
    # Rank 1 is a standard's newest batch, by the time it was `measured` or else its load `date`.
    rank = pl.coalesce("measured", "date").rank("ordinal", descending=True).over(_VERSION_KEY)
    ranked = batches.with_columns(rank=rank).filter(pl.col("rank") <= _MAX_BATCHES_PER_STANDARD)
    kept = ranked.filter(pl.col("rank").rank("ordinal") <= _MAX_BATCHES)
    return kept.sort("rank", descending=True, maintain_order=True)


def _curves_for_plotting(curves: pl.DataFrame) -> pl.DataFrame:
    """Return each reflectance curve as lists of `nm` and `percent`, thinned out for plotting.

    A curve's `grid` is the text that gives its wavelengths, such as `400:700:10`.
    """
    parts = [
        pl.DataFrame(schema={"curve_id": pl.Int64, "nm": pl.List(float), "percent": pl.List(float)})
    ]
    for (grid_text,), grid_curves in curves.partition_by("grid", as_dict=True).items():
        wavelengths = parse_grid(str(grid_text))
        step = len(wavelengths) // _MAX_CURVE_POINTS + 1
        percent = (100 * pl.element().cast(pl.Float64)).round(2)
        parts.append(
            grid_curves.select(
                "curve_id",
                nm=pl.lit(wavelengths[::step].tolist()),
                percent=pl.col("reflectance").list.gather_every(step).list.eval(percent),
            )
        )
    return pl.concat(parts)


def _tolerance_limits(shown: pl.DataFrame, curves: Curves, results: LabResults) -> pl.Series:
    """Return each standard's tolerance limits, as a struct with a field for each light.

    Under each light, `a` and `b` trace the tolerance ellipse around the standard, and `lightness`
    is the largest difference in lightness that passes.
    """
    tolerance, curve_rows = results.tolerance, curves.row_indices(shown["standard_curve_id"])
    by_light = {}
    for light in tolerance.lights:
        lab = xyz_to_lab(curves.xyz(light, tolerance.observer)[curve_rows], white=1)
        ellipse, lightness = (values.round(3) for values in tolerance_boundary(lab, tolerance))
        limits = pl.DataFrame({"a": ellipse[..., 0], "b": ellipse[..., 1], "lightness": lightness})
        by_light[light] = limits.to_struct()
    return pl.DataFrame(by_light).to_struct()


def _batch_rows(batches: pl.DataFrame, results: LabResults) -> pl.DataFrame:
    """Return what the lab page shows of each batch, rounded for display.

    A repeated measurement has its number added to the batch's name. The less obvious columns are:

    - `lights`: the batch's colour differences from its standard under each illuminant.
    - `off`: how the batch differs, in words such as "darker".
    - `strength`: the batch's dye strength, as a percentage of the standard's.
    - `shade_group`: the number of the batch's set of batches that match each other in daylight.
    - `group_holds`: whether that set also matches under the other illuminants.
    - `csv`: the batch's line of the CSV download.
    """
    tolerance = results.tolerance
    differences = results.comparison.differences
    differences = differences.filter(
        pl.col("standard").is_in(batches["standard"].unique().implode())
    )
    differences = differences.join(batches, on=BATCH_KEY, how="semi")
    for light in tolerance.lights:
        figures = pl.struct(
            pl.col("delta_l", "delta_a", "delta_b", "delta_c", "delta_h").round(2),
            "passes",
            "off",
            delta_e=_round_difference(delta_e_column(tolerance), tolerance.limit),
        )
        under_light = differences.filter(illuminant=light).select(*BATCH_KEY, figures.alias(light))
        batches = batches.join(under_light, on=BATCH_KEY, maintain_order="left")
    table = batches.select(_CSV_COLUMNS).with_columns(
        pl.col(pl.String).str.replace_all(r"[\r\n]+", " ")
    )
    name = pl.col("batch").str.head(_MAX_NAME_CHARS)
    return batches.select(
        *_VERSION_KEY,
        *("compared_curve_id", "worst_light", "off", "shade_group", "group_holds"),
        pl.col("verdict").replace(VERDICT_LABELS),
        pl.col("metamerism").round(2),
        pl.col("strength").round(0),
        batch=pl.when(measurement=1)
        .then(name)
        .otherwise(pl.format("{} ({})", name, "measurement")),
        measured=pl.col("measured").dt.strftime("%-d %b %Y"),
        delta_e=_round_difference(pl.col("delta_e"), tolerance.limit),
        lights=pl.struct(*tolerance.lights),
        csv=pl.Series(as_csv(table).split("\n")[1:-1], dtype=pl.String),
    )


def _round_difference(difference: pl.Expr, limit: float) -> pl.Expr:
    """Round a colour difference to two decimals for display.

    A difference just above the pass `limit` is rounded up, so that a failure never looks like a
    pass.
    """
    would_look_like_pass = (difference > limit) & (difference.round(2) <= limit)
    return (
        pl.when(would_look_like_pass)
        .then((100 * difference).ceil() / 100)
        .otherwise(difference.round(2))
    )
