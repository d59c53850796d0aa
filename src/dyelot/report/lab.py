"""The lab's page: pass rates, and each standard with its batches."""

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.report.columns import COUNT, DAY, SHARE, Column, Grid, grid
from dyelot.report.lab_standards import MOST_STANDARDS, describe_standards, versions_of
from dyelot.report.rendering import plotly_script, render
from dyelot.spectral.lab.account import SPELT, tally
from dyelot.spectral.lab.judge import FAIL, NO_STANDARD, PASS
from dyelot.spectral.lab.record_log import Results
from dyelot.store.transaction import Transaction

_MOST_UNJUDGED = 200
_EASILY_READ = 36  # periods: the finest kind that gives no more is used
_PERIODS = {"day": "1d", "week": "1w", "month": "1mo", "year": "1y"}
_STANDARD = Column("standard", "Standard")
_RATES = [
    Column("batches", "Batches", COUNT),
    Column("passed", "Pass", COUNT),
    Column("failed", "Fail", COUNT),
    Column("pass_rate", "Pass rate", SHARE),
]
_PASSED, _FAILED = ((pl.col("verdict") == verdict).sum() for verdict in (PASS, FAIL))
_COUNTS = {
    "batches": pl.len(),
    "passed": _PASSED,
    "failed": _FAILED,
    "pass_rate": (_PASSED / (_PASSED + _FAILED)).fill_nan(None),
}


def publish_lab_page(changes: Transaction, results: Results) -> None:
    """Stage `lab.html`, or remove it from a store that has nothing for it."""
    batches = results.comparison.batches.with_columns(
        day=pl.coalesce(pl.col("measured").dt.date(), "date")
    )
    if batches.is_empty() and results.standards.is_empty():
        changes.delete(changes.layout.lab_page)
        return
    sums = batches.group_by("standard", "standard_curve_id").agg(
        **_COUNTS, groups=pl.col("shade_group").drop_nulls().n_unique(), last=pl.max("day")
    )
    every = versions_of(results.standards, sums)
    shown = every.head(MOST_STANDARDS)
    period, rates = _pass_rates(batches)
    described = describe_standards(shown, batches, results)
    unjudged = batches.drop_nulls("cause")
    page = render(
        "lab.html",
        total=tally(batches["verdict"]),
        tolerance=results.tolerance,
        period=period,
        rates=grid("pass-rates", rates, [Column("period", "From", DAY), *_RATES]),
        undated=batches["measured"].null_count(),
        standards=_standards(shown),
        left_out=_left_out(every.height - shown.height),
        unjudged=_unjudged(unjudged),
        unjudged_count=unjudged.height,
        data={
            "lights": results.tolerance.lights,
            "rates": rates.with_columns(pl.col("period").cast(pl.String)).to_dict(as_series=False),
        },
        described=described.write_json().replace("<", "\\u003c"),
        plotly=plotly_script(),
    )
    changes.stage(changes.layout.lab_page).write_bytes(page.encode())


def _pass_rates(batches: pl.DataFrame) -> tuple[str, pl.DataFrame]:
    days = batches["day"].unique()
    fitting = (
        n for n, step in _PERIODS.items() if days.dt.truncate(step).n_unique() <= _EASILY_READ
    )
    name = next(fitting, "year")
    periods = batches.group_by(period=pl.col("day").dt.truncate(_PERIODS[name]))
    return name, periods.agg(**_COUNTS).sort("period")


def _standards(shown: pl.DataFrame) -> Grid:
    rows = shown.select(
        *(column.name for column in _RATES), "groups", "last", "go", standard="label", ink="hex"
    )
    more = [
        Column("groups", "Shade groups", COUNT, is_minor=True),
        Column("last", "Last batch", DAY, is_minor=True),
    ]
    return grid("standards", rows, [_STANDARD, *_RATES, *more])


def _unjudged(batches: pl.DataFrame) -> Grid:
    latest = batches.sort(
        pl.col("verdict") == NO_STANDARD, "day", descending=True, maintain_order=True
    )
    rows = latest.head(_MOST_UNJUDGED).select(
        "standard", "batch", pl.col("verdict").replace(SPELT), "cause"
    )
    shown = [
        Column("batch", "Batch"),
        _STANDARD,
        Column("verdict", "Verdict"),
        Column("cause", "Why"),
    ]
    return grid("unjudged", rows, shown)


def _left_out(standards: int) -> str:
    if not standards:
        return ""
    return f"It leaves out {pluralise(standards, 'older standard')}, which the table `batches` has."
