"""Prepare what the lab page shows of each colour standard: its versions, rates and batches."""

import datetime as dt
from urllib.parse import urlencode

import polars as pl

from dyelot.colour.spaces import xyz_to_lab
from dyelot.report.lab_batches import MAX_NAME_CHARS, batch_rows, choose_batches
from dyelot.report.lab_rates import PASS_RATE, VERDICT_COUNTS, pass_rates, recent_and_earlier_rates
from dyelot.spectral.lab.curves import Curves, parse_grid
from dyelot.spectral.lab.judge import PASS
from dyelot.spectral.lab.record_log import LabResults
from dyelot.spectral.lab.tolerance_boundary import tolerance_boundary

_MAX_BATCHES = 5000
_MAX_BATCHES_OF_ONE = 100_000  # on a page that has only one standard
_MAX_CURVE_POINTS = 100  # wavelengths that are plotted
_VERSION_KEY = ["standard", "standard_curve_id"]


def summarise_standards(results: LabResults) -> pl.DataFrame:
    """Return a row for each standard, the most recently used first.

    Each has a unique `label` and a `link`, its counts of batches and its pass rates, its number of
    shade `groups` that pass, and the day on which its `last` batch was measured.
    """
    batches = results.comparison.batches
    counts = batches.group_by("standard").agg(
        **VERDICT_COUNTS,
        undated=pl.col("measured").null_count(),
        groups=pl.col("shade_group").filter(verdict=PASS).n_unique(),
        last=pl.max("measured").dt.date(),
        loaded=pl.max("date"),
    )
    name = pl.col("standard").str.head(MAX_NAME_CHARS)
    number = pl.int_range(1, pl.len() + 1).over(name)
    rows = (
        results.standards.select("standard", "hex")
        .unique("standard", keep="first", maintain_order=True)
        .join(counts, "standard", "left", maintain_order="left")
        .join(recent_and_earlier_rates(batches), "standard", "left", maintain_order="left")
        .with_columns(
            pl.col(*VERDICT_COUNTS, "undated", "groups").fill_null(0),
            pass_rate=PASS_RATE,
            label=pl.when(number == 1).then(name).otherwise(pl.format("{} ({})", name, number)),
        )
        .sort("loaded", "last", "label", descending=[True, True, False], nulls_last=True)
    )
    links = [urlencode({"standard": label}) for label in rows["label"]]
    return rows.with_columns(link=pl.Series(links, dtype=pl.String))


def standards_data(
    shown: pl.DataFrame, results: LabResults, made: dt.date
) -> tuple[str, pl.DataFrame]:
    """Return the header of the batches' CSV, and a row of data to embed for each shown standard.

    Besides its counts, a row has lists of its `versions`, its `rates`, and its `shown` batches.
    """
    batches = results.comparison.batches.join(shown, "standard", "semi", maintain_order="left")
    versions = _versions(results.standards.join(shown, "standard", "semi"), batches)
    paired = batches.join(
        versions.select(*_VERSION_KEY, "version"), _VERSION_KEY, maintain_order="left"
    )
    chosen = choose_batches(paired, _MAX_BATCHES if shown.height > 1 else _MAX_BATCHES_OF_ONE)
    header, rows = batch_rows(chosen, results, made)
    curve_ids = pl.concat([versions["standard_curve_id"], rows["compared_curve_id"]])
    curves = results.curves.filter(pl.col("curve_id").is_in(curve_ids.implode()))
    plotted = _curves_for_plotting(curves)
    versions = versions.with_columns(limits=_tolerance_limits(versions, Curves(curves), results))
    lists = {
        "versions": versions.join(
            plotted, left_on="standard_curve_id", right_on="curve_id", maintain_order="left"
        ),
        "shown": rows.join(
            plotted, left_on="compared_curve_id", right_on="curve_id", maintain_order="left"
        ),
        "rates": pass_rates(batches),
    }
    data = shown.select("standard", "label", "hex", *VERDICT_COUNTS, "undated")
    for name, entries in lists.items():
        fields = pl.struct(pl.exclude(*_VERSION_KEY, "compared_curve_id"))
        by_standard = entries.group_by("standard").agg(fields.alias(name))
        data = data.join(by_standard, "standard", "left", maintain_order="left")
    return header, data.drop("standard")


def _versions(standards: pl.DataFrame, batches: pl.DataFrame) -> pl.DataFrame:
    """Return each curve of a standard that is current, or that batches were compared with.

    A `version` numbers the standard's different measurements, the earliest first. Its second curve,
    with the specular component excluded, has the same number. `when` says when it dates from.
    """
    measured, loaded = (pl.col(name).dt.strftime("%-d %b %Y") for name in ("measured", "date"))
    distinct = (
        standards.sort("in_force", "date", "measured", "curve_id")
        .unique(["standard", "curve_id"], keep="last", maintain_order=True)
        .with_columns(
            version=pl.int_range(1, pl.len() + 1).over("standard"),
            when=pl.coalesce("measured on " + measured, "loaded on " + loaded),
        )
    )
    shared = ("standard", "version", "when", "in_force")
    curves = pl.concat(
        distinct.select(*shared, standard_curve_id=name, is_second=name != "curve_id")
        for name in ("curve_id", "excluded_curve_id")
    ).unique(_VERSION_KEY, keep="first", maintain_order=True)
    counts = batches.group_by(_VERSION_KEY).agg(batches=pl.len())
    rows = curves.join(counts, _VERSION_KEY, "left").with_columns(pl.col("batches").fill_null(0))
    is_latest = pl.col("version") == pl.col("version").max().over("standard")
    is_needed = (pl.col("batches") > 0) | (is_latest & ~pl.col("is_second"))
    return rows.filter(is_needed).sort("standard", "version", "is_second")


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


def _tolerance_limits(versions: pl.DataFrame, curves: Curves, results: LabResults) -> pl.Series:
    """Return each version's tolerance limits, as a struct with a field for each light.

    Under each light, `a` and `b` trace the tolerance ellipse around the standard, and `lightness`
    is the largest difference in lightness that passes.
    """
    tolerance, curve_rows = results.tolerance, curves.row_indices(versions["standard_curve_id"])
    by_light = {}
    for light, name in zip(tolerance.lights, tolerance.shown_lights, strict=True):
        lab = xyz_to_lab(curves.xyz(light, tolerance.observer)[curve_rows], white=1)
        ellipse, lightness = (values.round(3) for values in tolerance_boundary(lab, tolerance))
        limits = pl.DataFrame({"a": ellipse[..., 0], "b": ellipse[..., 1], "lightness": lightness})
        by_light[name] = limits.to_struct()
    return pl.DataFrame(by_light).to_struct()
