"""Add a shop's sales, range and stock up at the finest grain that any table needs.

A *cell* is a category, a family and a shade, and a season if the settings go by that. Each item
lies in one, so counts of items add up.
"""

from typing import NamedTuple

import polars as pl

from dyelot.analysis.demand.counts import Stock
from dyelot.analysis.demand.shop import Shop, looked_up
from dyelot.analysis.trends.assortment import FOREVER, items_listed, listed_spans
from dyelot.analysis.trends.calendar import Calendar
from dyelot.analysis.trends.closing_stock import closing_days, closing_stock
from dyelot.analysis.trends.last_week import last_week_sums
from dyelot.analysis.trends.pricing import priced_sums, with_terms
from dyelot.analysis.trends.weekly import Weekly, read_weeks, weeks_of
from dyelot.retail.sales.matching import Matches
from dyelot.retail.sales.totals import ADJUSTED, IS_ADJUSTMENT, QUANTITY, RETURNED

CELL = ["category", "family", "shade"]
NO_FAMILY = ("unmatched", "unassigned")
"""The families of the first two cells, which hold the units that count to no item."""
HAS_FAMILY = ~pl.col("family").is_in(NO_FAMILY)
_UNMATCHED_CELL = NO_FAMILY.index("unmatched")
_WRITTEN_OFF_CELL = NO_FAMILY.index("unassigned")


class Facts(NamedTuple):
    """Sales, the range and stock, by period number. Frames by cell have its columns."""

    calendar: Calendar
    matches: Matches
    has_styles: bool
    cells: pl.DataFrame
    """What each `cell` is."""
    items: pl.DataFrame
    """The shop's goods with their `cell`; their net units in `all` time, in the `recent` and in the
    `earlier` periods; and the columns of `Weekly.items`."""
    sold: pl.DataFrame
    """By `number`, cell, `currency`, `channel` and the period that it `faces` a year on: `units`,
    `returns`, `adjustments`, `revenue`, the `priced_sums`, and `on_sale`, the units of items that
    were listed then."""
    counts: pl.DataFrame
    """By `number` and cell: `items_sold`, and `items_listed`, which is null where unknown."""
    options: pl.DataFrame
    """As `Weekly.options`."""
    stock: pl.DataFrame
    """As `closing_stock`."""
    last_week: pl.DataFrame
    """The rows of that table."""
    weekly: Weekly
    unmatched_stock: list[str]

    def largest_categories(self) -> pl.Series:
        """Return the categories that sold with a colour, by their units."""
        sold = self.sold.filter(HAS_FAMILY).drop_nulls("category")
        units = sold.group_by("category").agg(pl.sum("units"))
        return units.sort("units", "category", descending=[True, False])["category"]


def gather_facts(shop: Shop, calendar: Calendar) -> Facts:
    """Count each unit wholly to its item's family. Written-off units count to none."""
    goods, cells = _in_cells(shop.goods, by_season=calendar.settings.by == "season")
    weekly, closing, unmatched_stock = _by_week(shop, calendar, goods["cell"])
    spans = listed_spans(shop.stays, goods["cell"], calendar)
    lines = _placed_lines(shop, goods, spans, calendar)
    sold, counts = _sums(shop, lines, calendar), _counts(lines, goods, spans)
    goods = _with_units(goods, lines, calendar)

    def by_cell(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.join(cells, on="cell").drop("cell")

    return Facts(
        calendar,
        shop.matches,
        shop.has_styles,
        cells,
        items=goods.hstack(weekly.items),
        sold=by_cell(sold),
        counts=by_cell(counts),
        options=by_cell(weekly.options),
        stock=by_cell(closing),
        last_week=last_week_sums(lines, calendar, cells),
        weekly=weekly,
        unmatched_stock=unmatched_stock,
    )


def _in_cells(goods: pl.DataFrame, *, by_season: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the items, each with its `cell`; and what each `cell` is."""
    season = pl.col("season") if by_season else pl.lit(None, pl.String)
    goods = goods.with_columns(pl.col("family").fill_null("unassigned"), season=season)
    groups = goods.group_by(*CELL, "season").agg("item").sort(*CELL, "season")
    groups = groups.with_row_index("cell", offset=len(NO_FAMILY))
    members = groups.select("cell", "item").explode("item").drop_nulls().sort("item")
    itemless = pl.DataFrame({"family": NO_FAMILY}).with_row_index("cell")
    cells = pl.concat([itemless, groups.drop("item")], how="diagonal")
    return goods.with_columns(members["cell"]), cells


def _by_week(
    shop: Shop, calendar: Calendar, cells: pl.Series
) -> tuple[Weekly, pl.DataFrame, list[str]]:
    """Do all that needs the counts of stock, which are large, and are let go after."""
    stock = Stock(shop)
    weeks = weeks_of(calendar, stock.dates)
    openings, closings = stock.on((weeks.edges, False), (closing_days(calendar, stock.dates), True))
    closing = closing_stock(shop, calendar, closings, stock.receipts, cells)
    del closings
    return read_weeks(shop, calendar, weeks, openings, cells), closing, stock.unmatched


def _placed_lines(
    shop: Shop, goods: pl.DataFrame, spans: pl.DataFrame, calendar: Calendar
) -> pl.LazyFrame:
    """Give each line its period's `number` and its `cell`, and say whether it was `listed`."""
    extents = spans.group_by("item").agg(pl.col("start").min(), pl.col("stop").max())
    extents = goods.select("item").join(extents, on="item", how="left", maintain_order="left")
    cell = (
        pl.when(pl.col("item").is_null())
        .then(_UNMATCHED_CELL)
        .when(IS_ADJUSTMENT)
        .then(_WRITTEN_OFF_CELL)
        .otherwise(looked_up(goods["cell"]))
    )
    start, stop = looked_up(extents["start"]), looked_up(extents["stop"])
    return (
        shop.lines.lazy()
        .with_columns(number=calendar.by_day(lambda date: calendar.number(date).cast(pl.Int32)))
        .with_columns(
            item=pl.when(~IS_ADJUSTMENT).then("item"),
            cell=cell,
            listed=pl.col("number").is_between(start, stop, closed="left"),
        )
    )


def _units_where(condition: pl.Expr) -> pl.Expr:
    """Sum the units of some of a group's lines. A product is faster than filtering each group."""
    return (QUANTITY * condition).sum()


def _sums(shop: Shop, lines: pl.LazyFrame, calendar: Calendar) -> pl.DataFrame:
    def faced(date: pl.Expr) -> pl.Expr:
        """A last period that is partial faces only as many days."""
        day = calendar.a_year_on(date)
        number = calendar.number(day).cast(pl.Int32)
        return pl.when((day <= calendar.last) | number.is_in(calendar.complete)).then(number)

    lines = with_terms(shop, lines).with_columns(faces=calendar.by_day(faced))
    sums = lines.group_by("number", "faces", "cell", "currency", "channel").agg(
        units=QUANTITY.sum(),
        returns=RETURNED.sum(),
        adjustments=ADJUSTED.sum(),
        revenue=pl.col("revenue").sum(),
        priced=pl.col("revenue").count(),
        lines=pl.len(),
        on_sale=_units_where(pl.col("listed")),
        **priced_sums(shop),
    )
    return sums.collect(engine="streaming").cast({"currency": pl.String, "channel": pl.String})


def _with_units(goods: pl.DataFrame, lines: pl.LazyFrame, calendar: Calendar) -> pl.DataFrame:
    """Add each item's net units in `all` time, in the `recent` and in the `earlier` periods."""
    is_recent = calendar.by_day(calendar.is_recent) if calendar.comparison else pl.lit(False)
    is_earlier = calendar.by_day(calendar.is_earlier)
    units = lines.select(
        "item", all=QUANTITY, recent=QUANTITY * is_recent, earlier=QUANTITY * is_earlier
    )
    by_item = units.group_by("item").sum().collect(engine="streaming")
    goods = goods.join(by_item, on="item", how="left", maintain_order="left")
    return goods.with_columns(pl.col("all", "recent", "earlier").fill_null(0))


def _counts(lines: pl.LazyFrame, goods: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    counts = _items_sold(lines, goods["cell"]).join(
        items_listed(spans), on=["number", "cell"], how="full", coalesce=True
    )
    range_is_known = pl.col("items_listed").sum().over("number") > 0
    return counts.with_columns(
        pl.col("items_sold").fill_null(0),
        items_listed=pl.when(range_is_known).then(pl.col("items_listed").fill_null(0)),
    )


def _items_sold(lines: pl.LazyFrame, cells: pl.Series) -> pl.DataFrame:
    """Count distinct items by sorting one integer a line, which takes less memory than hashing."""
    pair = pl.col("item").cast(pl.Int64) * FOREVER + pl.col("number")
    pairs = (
        lines.filter(QUANTITY > 0)
        .select(pair=pair)
        .drop_nulls()
        .collect(engine="streaming")
        .sort("pair")
    )
    distinct = pairs.lazy().filter(pl.col("pair").ne_missing(pl.col("pair").shift()))
    keys = {
        "number": (pl.col("pair") % FOREVER).cast(pl.Int32),
        "cell": pl.lit(cells).gather(pl.col("pair") // FOREVER),
    }
    return distinct.select(**keys).group_by(*keys).agg(items_sold=pl.len().cast(pl.Int64)).collect()
