"""Aggregate a shop's sales, range and stock into the fact tables that every trend table is made of.

The finest grain that any table needs is the *colour group*: the items of one category, colour
family and shade, and also of one season if the trends are split by season. Each item is in exactly
one colour group, so counts of items can be added across groups. The column `number` is a period's
number in the `SalesCalendar`.
"""

from typing import NamedTuple

import polars as pl

from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.demand.count_table import CountTable
from dyelot.analysis.demand.counts import follow_stock
from dyelot.analysis.demand.model import Demand, fit_demand, model_weeks
from dyelot.analysis.demand.shop import Shop, look_up
from dyelot.analysis.trends.assortment import MAX_PERIODS, count_items_listed, listed_spans
from dyelot.analysis.trends.closing_stock import closing_days, closing_stock
from dyelot.analysis.trends.currencies import exchange_rate
from dyelot.analysis.trends.last_week import last_week_table
from dyelot.analysis.trends.pricing import price_aggregations, with_full_price_and_cost
from dyelot.analysis.trends.weekly import WeeklySummariser, WeeklySummary
from dyelot.retail.sales.matching import Matches
from dyelot.retail.sales.totals import ADJUSTED, IS_ADJUSTMENT, QUANTITY, RETURNED

COLOUR_GROUP_KEYS = ["category", "family", "shade"]
PLACEHOLDER_FAMILIES = ("unmatched", "unassigned")
"""The `family` of colour groups 0 and 1, which hold unmatched SKUs' units and write-offs.

An item without a colour also has the family `unassigned`.
"""
HAS_FAMILY = ~pl.col("family").is_in(PLACEHOLDER_FAMILIES)
"""Selects the rows that have a real colour family."""
_CAPPED_UNITS = pl.col("units").cast(pl.Int64)
_UNMATCHED_COLOUR_GROUP = PLACEHOLDER_FAMILIES.index("unmatched")
_WRITTEN_OFF_COLOUR_GROUP = PLACEHOLDER_FAMILIES.index("unassigned")


class Facts(NamedTuple):
    """A shop's sales, range and stock, aggregated by period and colour group.

    A colour group is the items of one category, family and shade. Periods are in the column
    `number`. A frame that is described as "by colour group" has the group's `category`, `family`,
    `shade` and `season` in place of the group's number.
    """

    calendar: SalesCalendar
    matches: Matches
    """How the SKUs of the sales were matched to items."""
    has_styles: bool
    """Whether the catalogue says which items are colourways of the same style."""
    colour_groups: pl.DataFrame
    """The `category`, `family`, `shade` and `season` of each `colour_group`."""
    items: pl.DataFrame
    """The shop's items, with their `colour_group`, their net units (`units_all_time`,
    `units_recent` and `units_earlier`), the last two again with large lines capped
    (`capped_recent` and `capped_earlier`), and the columns of `WeeklySummary.items`."""
    sold: pl.DataFrame
    """Sales by period, colour group, `currency` and `channel`, as `_aggregate_sales` sums them."""
    item_counts: pl.DataFrame
    """By period and colour group: `items_sold`, and `items_listed`, which is null if unknown."""
    options: pl.DataFrame
    """By recent period and colour group: the number of `options` (items on sale and in stock)."""
    stock: pl.DataFrame
    """By period and colour group: the columns that `closing_stock` returns."""
    last_week: pl.DataFrame
    """The rows of the table `last_week`."""
    weekly: WeeklySummary
    demand: Demand
    unmatched_stock: list[str]
    """The SKUs in the stock counts that match no item."""

    def largest_categories(self) -> pl.Series:
        """Return the categories in descending order of units sold in a known colour."""
        sold = self.sold.filter(HAS_FAMILY).drop_nulls("category")
        units = sold.group_by("category").agg(pl.sum("units"))
        return units.sort("units", "category", descending=[True, False])["category"]


def gather_facts(shop: Shop, calendar: SalesCalendar) -> Facts:
    """Aggregate a shop's sales, range and stock by period, category and colour.

    Each unit counts wholly to its item's colour family, even if the item has several colours.
    Written-off units count to no family.
    """
    items, colour_groups = _assign_colour_groups(
        shop.items, by_season=calendar.settings.by == "season"
    )
    demand, weekly, closing, unmatched_stock = _model_with_stock(
        shop, calendar, items["colour_group"]
    )
    spans = listed_spans(shop.listed_dates, items["colour_group"], calendar)
    lines = _lines_with_period_and_colour_group(shop, items, spans, calendar)
    sold, item_counts = _aggregate_sales(shop, lines, calendar), _count_items(lines, items, spans)
    items = _with_net_units(items, lines, calendar)

    def with_category_and_colour(rows: pl.DataFrame) -> pl.DataFrame:
        """Replace each row's `colour_group` number by its category, family, shade and season."""
        return rows.join(colour_groups, on="colour_group").drop("colour_group")

    return Facts(
        calendar,
        shop.matches,
        shop.has_styles,
        colour_groups,
        items=items.hstack(weekly.items),
        sold=with_category_and_colour(sold),
        item_counts=with_category_and_colour(item_counts),
        options=with_category_and_colour(weekly.options),
        stock=with_category_and_colour(closing),
        last_week=last_week_table(lines, calendar, colour_groups, shop.main_currency),
        weekly=weekly,
        demand=demand,
        unmatched_stock=unmatched_stock,
    )


def _assign_colour_groups(
    items: pl.DataFrame, *, by_season: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Give the items of each category, family and shade a shared number, their `colour_group`.

    With `by_season`, each season has groups of its own. Return the items with their `colour_group`
    added, and a lookup table with a row for each group. The first groups are placeholders for the
    units of unmatched SKUs and of write-offs.
    """
    season = pl.col("season") if by_season else pl.lit(None, pl.String)
    items = items.with_columns(pl.col("family").fill_null("unassigned"), season=season)
    groups = (
        items.group_by(*COLOUR_GROUP_KEYS, "season").agg("item").sort(*COLOUR_GROUP_KEYS, "season")
    )
    groups = groups.with_row_index("colour_group", offset=len(PLACEHOLDER_FAMILIES))
    members = groups.select("colour_group", "item").explode("item").drop_nulls().sort("item")
    placeholders = pl.DataFrame({"family": PLACEHOLDER_FAMILIES}).with_row_index("colour_group")
    colour_groups = pl.concat([placeholders, groups.drop("item")], how="diagonal")
    return items.with_columns(members["colour_group"]), colour_groups


def _model_with_stock(
    shop: Shop, calendar: SalesCalendar, colour_group_of_item: pl.Series
) -> tuple[Demand, WeeklySummary, pl.DataFrame, list[str]]:
    """Return the model of demand, its summary, the closing stock, and the unmatched SKUs in stock.

    These are all the results that need the counts of stock. The counts are large, so they are read
    once here, and freed when this function returns.
    """
    counts = CountTable(shop)
    days, weeks = model_weeks(calendar.lines, counts)
    stock = follow_stock(shop, counts, weeks.edges, closing_days(calendar, counts.dates))
    closing = closing_stock(shop, calendar, stock.closing, stock.receipts, colour_group_of_item)
    summariser = WeeklySummariser(shop, calendar, weeks, colour_group_of_item)
    demand, summaries = fit_demand(shop, days, weeks, stock, summariser.summarise)
    return demand, summariser.combine(summaries), closing, stock.unmatched


def _lines_with_period_and_colour_group(
    shop: Shop, items: pl.DataFrame, spans: pl.DataFrame, calendar: SalesCalendar
) -> pl.LazyFrame:
    """Return the shop's sales lines with their period `number`, `colour_group` and `is_listed`.

    A colour group is the items of one category, family and shade. `is_listed` says whether the
    period lies between the first and the last in which the item was listed for sale, according to
    `spans`. `rate` is the exchange rate into the main currency. Write-offs and unmatched lines go
    to placeholder groups, and have a null `item`.
    """
    extents = spans.group_by("item").agg(pl.col("start").min(), pl.col("stop").max())
    extents = items.select("item").join(extents, on="item", how="left", maintain_order="left")
    colour_group = (
        pl.when(pl.col("item").is_null())
        .then(_UNMATCHED_COLOUR_GROUP)
        .when(IS_ADJUSTMENT)
        .then(_WRITTEN_OFF_COLOUR_GROUP)
        .otherwise(look_up(items["colour_group"]))
    )
    start, stop = look_up(extents["start"]), look_up(extents["stop"])
    return (
        shop.lines.lazy()
        .with_columns(number=calendar.by_day(lambda date: calendar.number(date).cast(pl.Int32)))
        .with_columns(
            item=pl.when(~IS_ADJUSTMENT).then("item"),
            colour_group=colour_group,
            rate=exchange_rate(shop, calendar.settings.exchange_rates),
            is_listed=pl.col("number").is_between(start, stop, closed="left"),
        )
    )


def _aggregate_sales(shop: Shop, lines: pl.LazyFrame, calendar: SalesCalendar) -> pl.DataFrame:
    """Sum sales lines by period `number`, `number_next_year`, colour group, currency and channel.

    A colour group is the items of one category, family and shade. `number_next_year` is the period
    for which these lines are last year's sales. `units` is net of returns. In `capped_units`, very
    large lines are capped, and `listed_units` is the part of those sold by items that were listed
    at the time. `main_revenue` is the revenue in the main currency, if there is a `rate` for it.
    The columns of `price_aggregations` are included.
    """

    def period_a_year_later(date: pl.Expr) -> pl.Expr:
        """Return the number of the period that holds the same day a year later.

        It is null for days beyond the last sale of a partial period, so that a partial period is
        compared with only as many days of last year.
        """
        day = calendar.a_year_later(date)
        number = calendar.number(day).cast(pl.Int32)
        return pl.when((day <= calendar.last) | number.is_in(calendar.complete)).then(number)

    lines = with_full_price_and_cost(shop, lines).with_columns(
        number_next_year=calendar.by_day(period_a_year_later)
    )
    sums = lines.group_by("number", "number_next_year", "colour_group", "currency", "channel").agg(
        units=QUANTITY.sum(),
        returns=RETURNED.sum(),
        adjustments=ADJUSTED.sum(),
        revenue=pl.col("revenue").sum(),
        lines_with_revenue=pl.col("revenue").count(),
        lines=pl.len(),
        rate=pl.col("rate").max(),
        capped_units=_CAPPED_UNITS.sum(),
        listed_units=(_CAPPED_UNITS * pl.col("is_listed")).sum(),
        **price_aggregations(),
    )
    sums = sums.with_columns(main_revenue=pl.col("revenue") * pl.col("rate"))
    return sums.collect(engine="streaming").cast({"currency": pl.String, "channel": pl.String})


def _with_net_units(
    items: pl.DataFrame, lines: pl.LazyFrame, calendar: SalesCalendar
) -> pl.DataFrame:
    """Add each item's net units sold over all time, and in the two windows that trends compare."""
    is_recent = calendar.by_day(calendar.is_recent) if calendar.comparison else pl.lit(False)
    is_earlier = calendar.by_day(calendar.is_earlier)
    units = lines.select(
        "item",
        units_all_time=QUANTITY,
        units_recent=QUANTITY * is_recent,
        units_earlier=QUANTITY * is_earlier,
        capped_recent=_CAPPED_UNITS * is_recent,
        capped_earlier=_CAPPED_UNITS * is_earlier,
    )
    by_item = units.group_by("item").sum().collect(engine="streaming")
    items = items.join(by_item, on="item", how="left", maintain_order="left")
    return items.with_columns(pl.col(by_item.drop("item").columns).fill_null(0))


def _count_items(lines: pl.LazyFrame, items: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """Count the `items_sold` and the `items_listed` in each period `number` and `colour_group`.

    A colour group is the items of one category, family and shade. If nothing at all is listed in a
    period, the shop's range at that time is unknown and `items_listed` is null.
    """
    counts = _count_items_sold(lines, items["colour_group"]).join(
        count_items_listed(spans), on=["number", "colour_group"], how="full", coalesce=True
    )
    range_is_known = pl.col("items_listed").sum().over("number") > 0
    return counts.with_columns(
        pl.col("items_sold").fill_null(0),
        items_listed=pl.when(range_is_known).then(pl.col("items_listed").fill_null(0)),
    )


def _count_items_sold(lines: pl.LazyFrame, colour_group_of_item: pl.Series) -> pl.DataFrame:
    """Count the distinct items that sold in each period `number` and `colour_group`.

    A colour group is the items of one category, family and shade. Each line's item and period are
    packed into one integer, and duplicates are found by sorting those integers. That takes less
    memory than hashing.
    """
    packed_key = pl.col("item").cast(pl.Int64) * MAX_PERIODS + pl.col("number")
    sorted_keys = (
        lines.filter(QUANTITY > 0)
        .select(key=packed_key)
        .drop_nulls()
        .collect(engine="streaming")
        .sort("key")
    )
    distinct = sorted_keys.lazy().filter(pl.col("key").ne_missing(pl.col("key").shift()))
    unpacked = {
        "number": (pl.col("key") % MAX_PERIODS).cast(pl.Int32),
        "colour_group": pl.lit(colour_group_of_item).gather(pl.col("key") // MAX_PERIODS),
    }
    return (
        distinct.select(**unpacked)
        .group_by(*unpacked)
        .agg(items_sold=pl.len().cast(pl.Int64))
        .collect()
    )
