"""Build `lab.html`, the page of pass rates and of each colour standard with its batches."""

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.report.columns import COUNT, DAY, SHARE, Column, PageTable, page_table
from dyelot.report.lab_standards import MAX_STANDARDS, standard_versions, standards_chart_data
from dyelot.report.rendering import plotly_script, render
from dyelot.spectral.lab.judge import FAIL, NO_STANDARD, PASS
from dyelot.spectral.lab.record_log import LabResults
from dyelot.spectral.lab.verdict_summary import VERDICT_LABELS, format_verdict_counts
from dyelot.store.transaction import Transaction

_MAX_UNJUDGED_BATCHES = 200
_MAX_PERIODS = 36  # pass rates use the shortest kind of period that gives no more than this
_PERIOD_INTERVALS = {"day": "1d", "week": "1w", "month": "1mo", "year": "1y"}
_STANDARD = Column("standard", "Standard")
_RATE_COLUMNS = [
    Column("batches", "Batches", COUNT),
    Column("passed", "Pass", COUNT),
    Column("failed", "Fail", COUNT),
    Column("pass_rate", "Pass rate", SHARE),
]
_PASSED, _FAILED = ((pl.col("verdict") == verdict).sum() for verdict in (PASS, FAIL))
_VERDICT_COUNTS = {
    "batches": pl.len(),
    "passed": _PASSED,
    "failed": _FAILED,
    "pass_rate": (_PASSED / (_PASSED + _FAILED)).fill_nan(None),
}


def publish_lab_page(changes: Transaction, results: LabResults) -> None:
    """Write `lab.html`, the page of batches against their colour standards, into a transaction.

    If there are no standards and no batches, the page is deleted instead.
    """
    # A batch without a `measured` time is dated by `date`, the date of its first load.
    batches = results.comparison.batches.with_columns(
        day=pl.coalesce(pl.col("measured").dt.date(), "date")
    )
    if batches.is_empty() and results.standards.is_empty():
        changes.delete(changes.layout.lab_page)
        return
    # For each standard, `groups` counts its shade groups (sets of batches that match each other),
    # and `last` is the day of its latest batch.
    batch_counts = batches.group_by("standard", "standard_curve_id").agg(
        **_VERDICT_COUNTS, groups=pl.col("shade_group").drop_nulls().n_unique(), last=pl.max("day")
    )
    versions = standard_versions(results.standards, batch_counts)
    shown_standards = versions.head(MAX_STANDARDS)
    period, rates = _pass_rates(batches)
    standards_data = standards_chart_data(shown_standards, batches, results)
    # `cause` says why a batch could not be passed or failed, and is otherwise null.
    unjudged = batches.drop_nulls("cause")
    page = render(
        "lab.html",
        total=format_verdict_counts(batches["verdict"]),
        tolerance=results.tolerance,
        period=period,
        rates=page_table("pass-rates", rates, [Column("period", "From", DAY), *_RATE_COLUMNS]),
        undated=batches["measured"].null_count(),
        standards=_standards_table(shown_standards),
        omitted_note=_describe_omitted_standards(versions.height - shown_standards.height),
        unjudged=_unjudged_table(unjudged),
        unjudged_count=unjudged.height,
        data={
            "lights": results.tolerance.lights,
            "rates": rates.with_columns(pl.col("period").cast(pl.String)).to_dict(as_series=False),
        },
        standards_data=standards_data.write_json().replace("<", "\\u003c"),
        plotly=plotly_script(),
    )
    changes.stage(changes.layout.lab_page).write_bytes(page.encode())


def _pass_rates(batches: pl.DataFrame) -> tuple[str, pl.DataFrame]:
    """Return a kind of period (day, week, month or year), and the batches' pass rate in each.

    The shortest kind is chosen that keeps the number of periods easy to read.
    """
    days = batches["day"].unique()
    suitable_periods = (
        period
        for period, interval in _PERIOD_INTERVALS.items()
        if days.dt.truncate(interval).n_unique() <= _MAX_PERIODS
    )
    period = next(suitable_periods, "year")
    periods = batches.group_by(period=pl.col("day").dt.truncate(_PERIOD_INTERVALS[period]))
    return period, periods.agg(**_VERDICT_COUNTS).sort("period")


def _standards_table(shown: pl.DataFrame) -> PageTable:
    """Return a table of colour standards, each with its pass rate, shade groups and last batch."""
    rows = shown.select(
        *(column.name for column in _RATE_COLUMNS),
        "groups",
        "last",
        "link",
        standard="label",
        swatch="hex",
    )
    extra_columns = [
        Column("groups", "Shade groups", COUNT, hide_on_phone=True),
        Column("last", "Last batch", DAY, hide_on_phone=True),
    ]
    return page_table("standards", rows, [_STANDARD, *_RATE_COLUMNS, *extra_columns])


def _unjudged_table(batches: pl.DataFrame) -> PageTable:
    """Return the table of batches that could not be passed or failed, each with the reason.

    Batches without a standard come first, and then the latest.
    """
    latest = batches.sort(
        pl.col("verdict") == NO_STANDARD, "day", descending=True, maintain_order=True
    )
    rows = latest.head(_MAX_UNJUDGED_BATCHES).select(
        "standard", "batch", pl.col("verdict").replace(VERDICT_LABELS), "cause"
    )
    shown = [
        Column("batch", "Batch"),
        _STANDARD,
        Column("verdict", "Verdict"),
        Column("cause", "Reason"),
    ]
    return page_table("unjudged", rows, shown)


def _describe_omitted_standards(count: int) -> str:
    """Return a sentence on how many older standards the page leaves out, or "" if none."""
    if not count:
        return ""
    return (
        f"This page leaves out {pluralise(count, 'older standard')}. The results for every "
        "standard are in the table `batches`."
    )
