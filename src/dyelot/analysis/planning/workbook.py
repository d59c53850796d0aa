"""Lay out a plan as the sheets of a workbook."""

from collections.abc import Sequence

import polars as pl

from dyelot.analysis.calendar.date_range import DateRange, format_date_range
from dyelot.analysis.planning.order import ORDER_COLUMNS
from dyelot.io.readers.write_workbook import OutputSheet

_FORMATS = {"cost": "#,##0.00", "retail_value": "#,##0.00", "return_rate": "0.0%", "share": "0.0%"}


def plan_sheets(rows: pl.DataFrame, notes: Sequence[str], season: DateRange) -> list[OutputSheet]:
    """Return the plan's rows, its totals by family, and its notes, which name the season."""
    figures = pl.col("units", *ORDER_COLUMNS)
    totals = rows.group_by("family").agg(pl.when(figures.count() > 0).then(figures.sum()))
    totals = totals.sort("units", "family", descending=[True, False]).with_columns(
        share=pl.col("units") / pl.sum("units"), season=pl.lit(format_date_range(*season))
    )
    title = (
        f"This is the buy plan for {format_date_range(*season)} ({season.first} to {season.last})."
    )
    return [
        OutputSheet("Plan", rows, _FORMATS),
        OutputSheet("Totals by family", totals, _FORMATS),
        OutputSheet("Notes", pl.DataFrame({"note": [title, *notes]}), frozen_columns=0),
    ]
