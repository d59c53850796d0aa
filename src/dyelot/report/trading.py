"""The report's section on trading: margin, sell-through, weeks of cover and returns by family."""

from typing import NamedTuple

import polars as pl

from dyelot.analysis.calendar.date_range import format_date_range
from dyelot.analysis.trends.facts import HAS_FAMILY, Facts
from dyelot.analysis.trends.shares import overall_and_by_category
from dyelot.analysis.trends.trading import trading_table
from dyelot.report import columns
from dyelot.report.columns import MONEY, ONE_DECIMAL, SHARE, Column, PageTable, page_table
from dyelot.report.report_tables import category_or_overall_rows, swatch_hex

_ALL_COLOURS = "All colours"
_COLUMNS = [
    columns.FAMILY,
    columns.UNITS._replace(hide_on_phone=True),
    Column("revenue", "Revenue", MONEY, hide_on_phone=True),
    Column("margin", "Margin", MONEY),
    columns.ON_HAND._replace(heading="Closing stock"),
    Column("sell_through", "Sell-through", SHARE),
    Column("weeks_of_cover", "Weeks of cover", ONE_DECIMAL),
    Column("return_rate", "Return rate", SHARE),
]
_NOTES_IF_MISSING = {
    "margin": "Margin needs prices on the sales, and a cost for every item that sold.",
    "sell_through": "Sell-through and weeks of cover need a count of stock in this period.",
    "return_rate": "There is no return rate, because the sales have no returns.",
}


class TradingSection(NamedTuple):
    """One view's trading figures for one period."""

    days: str
    table: PageTable
    notes: list[str]
    """They say what data would give each missing figure."""


class TradingFigures:
    """The table `trading` for its latest period, added up over channels and seasons."""

    def __init__(self, facts: Facts) -> None:
        """Take the last complete period, unless only a later, partial one has a count of stock."""
        calendar, counted = facts.calendar, facts.stock.drop_nulls("on_hand")["number"]
        last = max(calendar.trading_periods, default=0)
        number = max(calendar.complete, default=last)
        if number not in counted and last in counted:
            number = last
        sold = _with_totals(facts.sold.with_columns(channel=pl.lit(None, pl.String)))
        rows = trading_table(facts._replace(sold=sold, stock=_with_totals(facts.stock)))
        self._rows = rows.filter(number=number).collect()
        first, end = calendar.days([number])
        self._days = format_date_range(first, end if number in calendar.complete else calendar.last)

    def section(self, category: str | None) -> TradingSection:
        """Return the figures of one category, or of all categories if it is None."""
        rows = (
            category_or_overall_rows(self._rows, category)
            .filter((pl.col("units") != 0) | (pl.col("returns") > 0) | (pl.col("on_hand") > 0))
            .sort(pl.col("family") == _ALL_COLOURS, -pl.col("units"), "family")
            .with_columns(swatch=swatch_hex("family"))
        )
        notes = [note for name, note in _NOTES_IF_MISSING.items() if not rows[name].count()]
        return TradingSection(self._days, page_table("trading", rows, _COLUMNS), notes)


def _with_totals(rows: pl.DataFrame) -> pl.DataFrame:
    """Repeat the rows that have a colour for all colours together, and for all categories."""
    coloured = rows.lazy().filter(HAS_FAMILY).with_columns(season=pl.lit(None, pl.String))
    both = pl.concat([coloured, coloured.with_columns(family=pl.lit(_ALL_COLOURS))])
    return overall_and_by_category(both).collect()
