"""Build `lab.html`, the page of pass rates and of each colour standard with its batches."""

import datetime as dt

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.report.columns import COUNT, DAY, POINTS, SHARE, Column, PageTable, page_table
from dyelot.report.lab_rates import MAX_RECENT_BATCHES, MIN_RECENT_BATCHES, pass_rates
from dyelot.report.lab_standards import standards_data, summarise_standards
from dyelot.report.rendering import plotly_script, render
from dyelot.spectral.lab.judge import NO_STANDARD
from dyelot.spectral.lab.record_log import LabResults
from dyelot.spectral.lab.verdict_summary import VERDICT_LABELS, format_verdict_counts
from dyelot.store.transaction import Transaction

_MAX_STANDARDS = 500
_MAX_UNJUDGED_BATCHES = 200
_STANDARD = Column("standard", "Standard")
_BATCHES, _PASS_RATE = Column("batches", "Batches", COUNT), Column("pass_rate", "Pass rate", SHARE)
_COUNTS = [Column("passed", "Pass", COUNT), Column("failed", "Fail", COUNT)]
_STANDARD_COLUMNS = [
    Column("label", "Standard"),
    *(column._replace(hide_on_phone=True) for column in (_BATCHES, *_COUNTS)),
    _PASS_RATE,
    Column("earlier", "Earlier", SHARE, hide_on_phone=True),
    Column("recent", "Recent", SHARE),
    Column("change", "Change, points", POINTS),
    Column("groups", "Shade groups", COUNT, hide_on_phone=True),
    Column("last", "Last batch", DAY, hide_on_phone=True),
]


def publish_lab_page(changes: Transaction, results: LabResults) -> None:
    """Write `lab.html` into a transaction, or delete it if there are no standards or batches."""
    if results.comparison.batches.is_empty() and results.standards.is_empty():
        changes.delete(changes.layout.lab_page)
    else:
        changes.stage(changes.layout.lab_page).write_bytes(render_lab_page(results))


def render_lab_page(results: LabResults, *, has_overview: bool = True) -> bytes:
    """Return the page. Without the overview, it has no list of standards and no overall rates."""
    batches, made = results.comparison.batches, dt.date.today()
    standards = summarise_standards(results)
    header, data = standards_data(standards.head(_MAX_STANDARDS), results, made)
    rates = pass_rates(batches.select("measured", "verdict", standard=pl.lit("")))
    rate_columns = [Column("period", "From", DAY), _BATCHES, *_COUNTS, _PASS_RATE]
    return render(
        "lab.html",
        has_overview=has_overview,
        made=DAY.to_text(made),
        total=format_verdict_counts(batches["verdict"]),
        tolerance=results.tolerance,
        rates=page_table("pass-rates", rates, rate_columns),
        undated=batches["measured"].null_count(),
        standards=page_table(
            "standards",
            standards.rename({"hex": "swatch"}),
            _STANDARD_COLUMNS,
            max_shown=_MAX_STANDARDS,
        ),
        recent_batches=(MIN_RECENT_BATCHES, MAX_RECENT_BATCHES),
        omitted_note=_describe_omitted_standards(standards.height - _MAX_STANDARDS),
        unjudged=_unjudged_table(batches.drop_nulls("cause")),
        data={
            "lights": results.tolerance.shown_lights,
            "rates": rates.cast({"period": pl.String}).to_dicts(),
            "header": header,
        },
        standards_data=data.write_json().replace("<", "\\u003c"),
        plotly=plotly_script(),
    )


def _unjudged_table(batches: pl.DataFrame) -> PageTable:
    """Return the table of batches that could not be passed or failed, each with the reason.

    Batches without a standard come first, and then the latest.
    """
    order = (pl.col("verdict") == NO_STANDARD, pl.coalesce("measured", "date"))
    rows = batches.sort(order, descending=True, maintain_order=True).select(
        "standard", "batch", pl.col("verdict").replace(VERDICT_LABELS), "cause"
    )
    shown = [
        Column("batch", "Batch"),
        _STANDARD,
        Column("verdict", "Verdict"),
        Column("cause", "Reason"),
    ]
    return page_table("unjudged", rows, shown, max_shown=_MAX_UNJUDGED_BATCHES)


def _describe_omitted_standards(count: int) -> str:
    """Return a sentence on how many older standards the page leaves out, or "" if none."""
    if count <= 0:
        return ""
    return (
        f"This page leaves out {pluralise(count, 'older standard')}. To get a page for any "
        "standard, run `dyelot qc --standard NAME --out FILE.html`."
    )
