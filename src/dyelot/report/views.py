"""Gather the content of the report's views: one for all categories, and one per large category."""

import datetime as dt
from typing import Any, NamedTuple

import polars as pl

from dyelot.analysis.calendar.date_range import format_date_range
from dyelot.analysis.trends.facts import HAS_FAMILY
from dyelot.analysis.trends.forecasts import MAX_CATEGORIES
from dyelot.analysis.trends.publish import Trends
from dyelot.feedback.summary import pluralise
from dyelot.report import columns
from dyelot.report.colour_tables import (
    ColourTableBuilder,
    ColourTables,
    range_matrix,
    totals_by_colour,
)
from dyelot.report.columns import COUNT, Column, PageTable, page_table
from dyelot.report.decisions import Advice, buying_advice, describe_appeal_controls
from dyelot.report.findings import Finding, describe_comparison, trend_findings
from dyelot.report.quality import (
    ProblemTable,
    colour_quality_counts,
    colour_quality_notes,
    data_quality_notes,
    describe_revenue_currency,
    problem_lists,
    problem_tables,
)
from dyelot.report.report_tables import (
    ReportTables,
    category_or_overall_rows,
    last_week_growth,
    swatch_hex,
)
from dyelot.report.share_charts import forecast_tables, share_series
from dyelot.report.trading import TradingFigures, TradingSection

_MAX_CATEGORY_CHARS = 300  # a category with a longer name gets no view
_MAX_CHANNELS, _MAX_COMBINATIONS = 20, 8
_MAX_CHANNEL_CSV_BYTES = 20_000
_COMBINATION_COLUMNS = [
    Column("combination", "Combination"),
    columns.UNITS,
    Column("unit_share", "Share of all units", columns.SHARE),
    Column("items_sold", "Items", COUNT),
]


class SalesSections(NamedTuple):
    """The sections of one view of the report that exist only if the store has sales."""

    advice: Advice
    findings: list[Finding]
    comparison_note: str
    """Says which two date ranges the trends compare."""
    appeal_note: str
    """Says which of style, price and stock the appeal (relative sales) is adjusted for."""
    date_range: str
    """The first and last day over which units are counted, as text."""
    last_week_note: str
    last_week: PageTable | None
    trading: TradingSection
    series: dict[str, Any]
    """The data for the charts of shares over time."""
    forecasts: list[PageTable]
    combinations: PageTable
    quality_notes: list[str]


class View(NamedTuple):
    """Everything that the report shows for one choice in its Category menu."""

    category: str | None
    """None stands for all categories."""
    total: str
    """The subtitle: the units sold with their dates, or else the number of listed items."""
    colours: ColourTables
    matrix: PageTable | None
    """Item counts by category and family. None if there are sales, or if a category is chosen."""
    problems: list[ProblemTable]
    colour_notes: list[str]
    colourless_count: int
    """The number of listed items that have no colour."""
    sales: SalesSections | None


class ViewBuilder:
    """Builds the report's view of any category: what it shows for a choice in its Category menu.

    Without `trends`, the views make a range board, which shows the listed items and no sales.
    """

    def __init__(self, source: ReportTables, items: pl.DataFrame, trends: Trends | None) -> None:
        """Compute the totals that all categories share, and choose those for the Category menu.

        The menu offers the largest categories, ranked by units sold and then, for those without
        sales, by number of items on sale. A category with a very long name is left out.
        """
        self._source, self._trends = source, trends
        self._colour_totals = totals_by_colour(items)
        self._colour_tables = ColourTableBuilder(source, self._colour_totals)
        self._problems = problem_lists(source, items)
        self._quality = colour_quality_counts(items, self._problems[0].rows)
        self._trading = TradingFigures(trends.facts) if trends else None
        self._item_counts = items.group_by("category").agg(items=pl.sum("is_listed"))
        by_size = self._item_counts.sort("items", "category", descending=[True, False])
        largest = by_size.filter(pl.col("items") > 0)["category"].drop_nulls()
        if trends:
            largest = trends.facts.largest_categories().append(largest).unique(maintain_order=True)
        shown = largest.head(MAX_CATEGORIES)
        self.categories: list[str] = sorted(
            shown.filter(shown.str.len_chars() <= _MAX_CATEGORY_CHARS), key=str.casefold
        )
        """The largest categories, which each get a view, in alphabetical order."""
        self.omitted_category_count = len(largest) - len(self.categories)
        """The number of categories that get no view."""

    def build(self, category: str | None) -> View:
        """Return the report's view of one category, or of all categories if it is None."""
        has_matrix = not self._trends and category is None and bool(self.categories)
        colours = self._colour_tables.build(category)
        colourless = self._colour_totals.filter(pl.col("family").is_null())
        return View(
            category,
            self._subtitle(category),
            colours,
            range_matrix(self._colour_totals, self.categories) if has_matrix else None,
            problem_tables(self._problems, category),
            colour_quality_notes(_filter_category(self._quality, category)),
            int(_filter_category(colourless, category)["items"].sum()),
            self._sales_sections(self._trends, category, colours) if self._trends else None,
        )

    def _subtitle(self, category: str | None) -> str:
        """Return the report's subtitle: the units sold and their dates, or the items listed."""
        if self._trends is None:
            item_count = int(_filter_category(self._item_counts, category)["items"].sum())
            return f"{pluralise(item_count, 'item')} listed"
        facts = self._trends.facts
        units = pluralise(int(_filter_category(facts.sold, category)["units"].sum()), "unit")
        return f"{units}, {format_date_range(facts.calendar.first, facts.calendar.last)}"

    def _sales_sections(
        self, trends: Trends, category: str | None, colours: ColourTables
    ) -> SalesSections:
        """Return a category's buying advice, trends, last week, forecasts and notes on the data."""
        assert self._trading is not None
        source, calendar = self._source, trends.facts.calendar
        families, shades = colours.family_rows, colours.shade_rows
        prefix = "" if category is None else "category_"
        over_time = _filter_category(source[f"{prefix}trends"], category).filter(HAS_FAMILY)
        forecasts = _filter_category(source[f"{prefix}forecasts"], category)
        date_range = (calendar.first, calendar.last)
        if calendar.comparison:
            date_range = calendar.days(calendar.comparison.recent)
        return SalesSections(
            buying_advice(trends, category),
            trend_findings(families, shades),
            describe_comparison(calendar),
            describe_appeal_controls(category_or_overall_rows(trends.tables["appeal"], category)),
            format_date_range(*date_range),
            *self._last_week_section(category),
            self._trading.section(category),
            share_series(over_time, forecasts, calendar),
            forecast_tables(forecasts, calendar),
            self._combinations_table(category),
            data_quality_notes(trends.facts, category),
        )

    def _last_week_section(self, category: str | None) -> tuple[str, PageTable | None]:
        """Return a note that gives last week's dates, and a table of its sales by channel.

        The table is None if there is nothing to show, and the note then says why.
        """
        last_week = self._source["last_week"]
        if last_week.is_empty():
            note = (
                "Last week's figures are not available, because the sales either do not cover a "
                "full week or are monthly totals."
            )
            return note, None
        first_day = last_week["week"][0]
        week = format_date_range(first_day, first_day + dt.timedelta(6))
        note = f"The latest full week of sales is {week}."
        rows = _filter_category(last_week, category)
        if rows.is_empty():
            note += " Nothing sold in that week, the week before, or the same week last year."
            return note, None
        note = f"{note} {describe_revenue_currency(self._source)}".strip()
        total = last_week_growth(rows, []).with_columns(channel=pl.lit("All channels"))
        channels = last_week_growth(
            rows.with_columns(pl.col("channel").fill_null("(none)")), ["channel"]
        )
        if channels.height > _MAX_CHANNELS:
            note += f" Only the {_MAX_CHANNELS} largest of {channels.height:,} channels are shown."
        largest, others = channels[:_MAX_CHANNELS], channels[_MAX_CHANNELS:]
        parts = [largest, total, others] if rows["channel"].count() else [total]
        return note, page_table(
            "last-week",
            pl.concat(parts, how="diagonal"),
            [columns.CHANNEL, *columns.LAST_WEEK],
            max_shown=_MAX_CHANNELS + 1,
            max_csv_bytes=_MAX_CHANNEL_CSV_BYTES,
        )

    def _combinations_table(self, category: str | None) -> PageTable:
        """Return the table of the best-selling two-colour combinations, such as "blue with white".

        `family` is an item's main colour family, and `partner` is another one on the same item.
        """
        rows = category_or_overall_rows(self._source["combinations"], category)
        rows = rows.filter(pl.col("units") > 0).with_columns(
            combination=pl.format("{} with {}", "family", "partner"),
            swatch=swatch_hex("family"),
            second_swatch=swatch_hex("partner"),
        )
        return page_table("combinations", rows, _COMBINATION_COLUMNS, max_shown=_MAX_COMBINATIONS)


def _filter_category(rows: pl.DataFrame, category: str | None) -> pl.DataFrame:
    """Return the rows of one category, or every row if `category` is None."""
    return rows if category is None else rows.filter(category=category)
