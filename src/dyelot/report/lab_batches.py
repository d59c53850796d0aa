"""Choose the batches that the lab page holds, and prepare their rows and their lines of CSV."""

import datetime as dt

import polars as pl

from dyelot.report.columns import COUNT, ONE_DECIMAL, RATIO, Column, csv_lines
from dyelot.spectral.lab.judge import BATCH_KEY, FAIL, PASS, delta_e_column
from dyelot.spectral.lab.record_log import LabResults
from dyelot.spectral.lab.verdict_summary import VERDICT_LABELS

MAX_NAME_CHARS = 120
_DIFFERENCES = {f"delta_{axis}": f"d{axis.upper() if axis in 'lch' else axis}" for axis in "labch"}


def choose_batches(batches: pl.DataFrame, limit: int) -> pl.DataFrame:
    """Return at most `limit` batches, the earliest first and the undated ones last.

    Failures are taken before any other batch. Within that, every standard's newest batch is taken
    first, then every standard's second newest, and so on.
    """
    if batches.height > limit:
        is_failure = pl.col("verdict") == FAIL
        time = pl.coalesce("measured", "date")
        rank = time.rank("ordinal", descending=True).over("standard", is_failure)
        batches = batches.top_k(limit, by=[is_failure, -rank.cast(pl.Int64), *BATCH_KEY])
    return batches.sort("measured", "date", *BATCH_KEY, nulls_last=True)


def batch_rows(
    batches: pl.DataFrame, results: LabResults, made: dt.date
) -> tuple[str, pl.DataFrame]:
    """Return the header of the CSV download, and what the page shows of each batch.

    `batches` needs each batch's `version` of its standard. The less obvious columns are:

    - `lights`: the batch's differences from its standard under each light.
    - `reason`: how it differs under its worst light, or why it was not judged.
    - `shade_group`: null unless the batch passes, since no other may be sewn.
    - `csv`: the batch's line of the download.
    """
    tolerance = results.tolerance
    batches = _with_differences(batches, results).with_columns(
        pl.col("worst_light").replace(tolerance.lights, tolerance.shown_lights),
        shade_group=pl.when(verdict=PASS).then("shade_group"),
    )
    batches = batches.with_columns(
        pl.col("verdict").replace(VERDICT_LABELS),
        reason=pl.coalesce("cause", pl.format("{} under {}", "off", "worst_light")),
    )
    header, lines = _csv(batches, results, made)
    name = pl.col("batch").str.head(MAX_NAME_CHARS)
    return header, batches.select(
        *("standard", "standard_curve_id", "compared_curve_id", "version", "verdict", "reason"),
        *("worst_light", "shade_group", "group_holds"),
        pl.col("metamerism").round(2),
        pl.col("strength").round(0),
        batch=pl.when(measurement=1)
        .then(name)
        .otherwise(pl.format("{} ({})", name, "measurement")),
        measured=pl.col("measured").dt.strftime("%-d %b %Y"),
        lights=pl.struct(*tolerance.shown_lights),
        csv=pl.Series(lines, dtype=pl.String),
    )


def _with_differences(batches: pl.DataFrame, results: LabResults) -> pl.DataFrame:
    """Add a struct of each batch's rounded differences for each light, under its shown name."""
    tolerance = results.tolerance
    is_shown = pl.col("standard").is_in(batches["standard"].unique().implode())
    differences = results.comparison.differences.filter(is_shown)
    differences = differences.join(batches, on=BATCH_KEY, how="semi")
    figures = pl.struct(
        _round_difference(delta_e_column(tolerance), tolerance.limit).alias("delta_e"),
        pl.col(*_DIFFERENCES).round(2),
        "passes",
    )
    for light, name in zip(tolerance.lights, tolerance.shown_lights, strict=True):
        under_light = differences.filter(illuminant=light).select(*BATCH_KEY, figures.alias(name))
        batches = batches.join(under_light, on=BATCH_KEY, maintain_order="left")
    return batches


def _csv(batches: pl.DataFrame, results: LabResults, made: dt.date) -> tuple[str, list[str]]:
    """Return the header and lines of the download, which has all that a mill needs to read it."""
    by_light = {
        f"{heading} {light}": pl.col(light).struct.field(field)
        for light in results.tolerance.shown_lights
        for field, heading in {"delta_e": "dE", **_DIFFERENCES}.items()
    }
    columns = [
        *(Column(name, name.title()) for name in ("standard", "version", *BATCH_KEY[1:])),
        *(Column(name, name.title()) for name in ("measured", "verdict", "reason")),
        *(Column(heading, heading, RATIO) for heading in by_light),
        Column("metamerism", "Metamerism", RATIO),
        Column("strength", "Strength", ONE_DECIMAL),
        Column("shade_group", "Group", COUNT),
        Column("tolerance", "Tolerance"),
        Column("made", "Made on"),
    ]
    rows = batches.with_columns(
        **by_light,
        measured=pl.col("measured").dt.strftime("%F %T"),
        tolerance=pl.lit(results.tolerance.describe()),
        made=made,
    )
    return csv_lines(rows, columns)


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
