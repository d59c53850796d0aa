"""Every figure of the page, for all categories and for each of the largest."""

import datetime as dt
from typing import Any, NamedTuple

import polars as pl

from dyelot.analysis.trends.calendar import span
from dyelot.analysis.trends.facts import HAS_FAMILY
from dyelot.analysis.trends.forecasts import LARGEST_CATEGORIES
from dyelot.analysis.trends.publish import Trends
from dyelot.feedback.summary import pluralise
from dyelot.report import columns
from dyelot.report.colour_tables import Colours, ColourTables, cell_sums, range_matrix
from dyelot.report.columns import COUNT, Column, Grid, grid
from dyelot.report.decisions import Decision, Finding, appeal_basis, basis, decisions, findings
from dyelot.report.quality import (
    Faults,
    data_quality,
    fault_lists,
    faults,
    revenue_basis,
)
from dyelot.report.share_charts import forecast_grids, share_series
from dyelot.report.source import Source, ink_of, week_against_others

_LONGEST_NAME = 300  # characters of a category that has a view
_MOST_CHANNELS, _MOST_COMBINATIONS = 20, 8
_COMBINATIONS = [
    Column("combination", "Combination"),
    columns.UNITS,
    Column("unit_share", "Of all", columns.SHARE),
    Column("items_sold", "Items", COUNT),
]


class Selling(NamedTuple):
    """The part of a view that needs sales."""

    decisions: list[Decision]
    findings: list[Finding]
    basis: str
    appeal_basis: str
    window: str
    """The days that units are counted over."""
    week: str
    last_week: Grid | None
    series: dict[str, Any]
    forecasts: list[Grid]
    combinations: Grid
    quality: list[str]


class View(NamedTuple):
    """One choice of the control Category."""

    category: str | None
    total: str
    colours: Colours
    matrix: Grid | None
    """Categories by families, on the overall view of a range board."""
    faults: list[Faults]
    selling: Selling | None


class Views:
    """Makes them. Without `trends`, they are a range board's."""

    def __init__(self, source: Source, items: pl.DataFrame, trends: Trends | None) -> None:
        self._source, self._trends = source, trends
        self._cells = cell_sums(items)
        self._colours = ColourTables(source, self._cells)
        self._faults = fault_lists(source, items)
        self._sizes = items.group_by("category").agg(items=pl.sum("is_listed"))
        by_size = self._sizes.sort("items", "category", descending=[True, False])
        largest = by_size.filter(pl.col("items") > 0)["category"].drop_nulls()
        if trends:
            largest = trends.facts.largest_categories().append(largest).unique(maintain_order=True)
        shown = largest.head(LARGEST_CATEGORIES)
        self.categories: list[str] = sorted(
            shown.filter(shown.str.len_chars() <= _LONGEST_NAME), key=str.casefold
        )
        """Those that have a view of their own."""
        self.unshown = len(largest) - len(self.categories)

    def of(self, category: str | None) -> View:
        """Return a category's view, or with None, that of all."""
        has_matrix = not self._trends and category is None and bool(self.categories)
        colours = self._colours.of(category)
        return View(
            category,
            self._total(category),
            colours,
            range_matrix(self._cells, self.categories) if has_matrix else None,
            faults(self._faults, category),
            self._selling(self._trends, category, colours) if self._trends else None,
        )

    def _total(self, category: str | None) -> str:
        if self._trends is None:
            return f"{pluralise(int(_within(self._sizes, category)['items'].sum()), 'item')} listed"
        facts = self._trends.facts
        units = pluralise(int(_within(facts.sold, category)["units"].sum()), "unit")
        return f"{units}, {span(facts.calendar.first, facts.calendar.last)}"

    def _selling(self, trends: Trends, category: str | None, colours: Colours) -> Selling:
        source, calendar = self._source, trends.facts.calendar
        families, shades = colours.family_rows, colours.shade_rows
        prefix = "" if category is None else "category_"
        over_time = _within(source[f"{prefix}trends"], category).filter(HAS_FAMILY)
        forecasts = _within(source[f"{prefix}forecasts"], category)
        window = (calendar.first, calendar.last)
        if calendar.comparison:
            window = calendar.days(calendar.comparison.recent)
        return Selling(
            decisions(families, shades),
            findings(families, shades),
            basis(calendar),
            appeal_basis(_own(trends.tables["appeal"], category)),
            span(*window),
            *self._last_week(category),
            share_series(over_time, forecasts, calendar),
            forecast_grids(forecasts, calendar),
            self._combinations(category),
            data_quality(trends.facts, category),
        )

    def _last_week(self, category: str | None) -> tuple[str, Grid | None]:
        every = self._source["last_week"]
        if every.is_empty():
            return "The sales do not cover a whole week, or come by the month.", None
        first = every["week"][0]
        said = f"{span(first, first + dt.timedelta(6))}, the last whole week of sales."
        rows = _within(every, category)
        if rows.is_empty():
            return f"{said} Nothing sold in it, the week before or a year before.", None
        said = f"{said} {revenue_basis(self._source)}".strip()
        total = week_against_others(rows, []).with_columns(channel=pl.lit("All channels"))
        channels = week_against_others(
            rows.with_columns(pl.col("channel").fill_null("(none)")), ["channel"]
        )
        if channels.height > _MOST_CHANNELS:
            said += f" These are the {_MOST_CHANNELS} largest of {channels.height:,} channels."
        parts = [channels.head(_MOST_CHANNELS), total] if rows["channel"].count() else [total]
        table = pl.concat(parts, how="diagonal")
        return said, grid("last-week", table, [columns.CHANNEL, *columns.LAST_WEEK])

    def _combinations(self, category: str | None) -> Grid:
        rows = _own(self._source["combinations"], category).filter(pl.col("units") > 0)
        rows = rows.head(_MOST_COMBINATIONS).with_columns(
            combination=pl.format("{} with {}", "family", "partner"),
            ink=ink_of("family"),
            second_ink=ink_of("partner"),
        )
        return grid("combinations", rows, _COMBINATIONS)


def _within(rows: pl.DataFrame, category: str | None) -> pl.DataFrame:
    """Return a category's rows of a table whose rows add up to the whole."""
    return rows if category is None else rows.filter(category=category)


def _own(rows: pl.DataFrame, category: str | None) -> pl.DataFrame:
    """Return a category's rows of a table that has the whole under a null category."""
    return rows.filter(pl.col("category").eq_missing(category))
