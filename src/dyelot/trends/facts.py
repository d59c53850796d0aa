"""Join sales to items once, and add them up at the finest grain that any table needs.

A *cell* is a category, a family and a shade. Each item lies in one, so counts of items add up.
"""

from typing import NamedTuple

import polars as pl

from dyelot.sales.matching import SKU_KEY
from dyelot.sales.totals import ADJUSTED, IS_ADJUSTMENT, QUANTITY, RETURNED
from dyelot.trends.assortment import FOREVER, ID_KEY, items_listed, listed_spans
from dyelot.trends.calendar import Calendar

CELL = ["category", "family", "shade"]
NO_FAMILY = ("unmatched", "unassigned")
"""The families of the first two cells, which hold the units that count to no item."""
HAS_FAMILY = ~pl.col("family").is_in(NO_FAMILY)
_UNMATCHED_CELL = NO_FAMILY.index("unmatched")
_WRITTEN_OFF_CELL = NO_FAMILY.index("unassigned")


class Facts(NamedTuple):
    """Sales and the range, by period number."""

    calendar: Calendar
    items: pl.DataFrame
    """`item_id`, its row as `item`, `cell` and the `CELL` columns; and its net units in `all` time,
    in the `recent` and in the `earlier` periods."""
    sold: pl.DataFrame
    """By `number`, `CELL` and `currency`: `units`, `returns`, `adjustments`, `revenue`, and
    `on_sale`, the units of items that were listed then."""
    counts: pl.DataFrame
    """By `number` and `CELL`: `items_sold`, and `items_listed`, which is null where unknown."""

    @property
    def recent_periods(self) -> list[int]:
        """The recent periods of the comparison, or all of them if nothing is compared."""
        comparison = self.calendar.comparison
        return comparison.recent if comparison else list(self.calendar.span)


def gather_facts(
    sales: pl.LazyFrame,
    items: pl.LazyFrame,
    listings: pl.LazyFrame,
    skus: pl.LazyFrame,
    calendar: Calendar,
) -> Facts:
    """Count each unit wholly to its item's family. Written-off units count to none."""
    goods, cells = _in_cells(items)
    spans = listed_spans(goods, listings, calendar)
    lines = _placed_lines(sales, skus, goods, spans, calendar).lazy()
    sold = _sums(lines)
    goods = _with_units(goods, lines, calendar)
    counts = _counts(lines, goods, spans)
    return Facts(
        calendar,
        items=goods,
        sold=sold.join(cells, on="cell").drop("cell"),
        counts=counts.join(cells, on="cell").drop("cell"),
    )


def _in_cells(items: pl.LazyFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the items, numbered as `item` and each with its `cell`; and what each `cell` is."""
    goods = items.select("item_id", "launched", "ended", *CELL).with_row_index("item").collect()
    goods = goods.with_columns(pl.col("family").fill_null("unassigned"))
    groups = goods.group_by(CELL).agg("item").with_row_index("cell", offset=len(NO_FAMILY))
    members = groups.select("cell", "item").explode("item").drop_nulls().sort("item")
    itemless = pl.DataFrame({"family": NO_FAMILY}).with_row_index("cell")
    cells = pl.concat([itemless, groups.drop("item")], how="diagonal")
    return goods.with_columns(members["cell"]), cells


def _placed_lines(
    sales: pl.LazyFrame,
    skus: pl.LazyFrame,
    goods: pl.DataFrame,
    spans: pl.DataFrame,
    calendar: Calendar,
) -> pl.DataFrame:
    """Give each line its period's `number`, its `item` and `cell`, and whether it was `listed`."""
    links = (
        skus.select(key=SKU_KEY, id=ID_KEY)
        .join(goods.lazy().select("item", id=ID_KEY), on="id")
        .drop("id")
    )
    extents = spans.group_by("item").agg(pl.col("start").min(), pl.col("stop").max())
    extents = goods.select("item").join(extents, on="item", how="left", maintain_order="left")
    cell = (
        pl.when(pl.col("item").is_null())
        .then(_UNMATCHED_CELL)
        .when(IS_ADJUSTMENT)
        .then(_WRITTEN_OFF_CELL)
        .otherwise("cell")
    )
    currency = pl.col("currency").cast(pl.Categorical)
    return (
        sales.select("date", "quantity", "revenue", currency, key=SKU_KEY)
        .join(links, on="key", how="left")
        .with_columns(
            number=_period_number(calendar),
            cell=_of_item(goods["cell"]),
            start=_of_item(extents["start"]),
            stop=_of_item(extents["stop"]),
        )
        .select(
            "number",
            "quantity",
            "revenue",
            "currency",
            item=pl.when(~IS_ADJUSTMENT).then("item"),
            cell=cell,
            listed=pl.col("number").is_between("start", "stop", closed="left"),
        )
        .collect(engine="streaming")
    )


def _of_item(values: pl.Series) -> pl.Expr:
    """Look up a line's `item` in a value for each item. A line without one gets null."""
    return pl.lit(values.extend_constant(None, 1)).gather(pl.col("item").fill_null(len(values)))


def _period_number(calendar: Calendar) -> pl.Expr:
    """Look up a line's period by its `date`, so that it is worked out once for each day."""
    days = pl.date_range(calendar.first, calendar.last, eager=True).to_frame("date")
    numbers = days.select(calendar.number(pl.col("date")).cast(pl.Int32)).to_series()
    day = pl.col("date").cast(pl.Int32) - pl.lit(calendar.first).cast(pl.Int32)
    return pl.lit(numbers).gather(day)


def _units_where(condition: pl.Expr) -> pl.Expr:
    """Sum the units of some of a group's lines. A product is faster than filtering each group."""
    return (QUANTITY * condition).sum()


def _sums(lines: pl.LazyFrame) -> pl.DataFrame:
    sums = lines.group_by("number", "cell", "currency").agg(
        units=QUANTITY.sum(),
        returns=RETURNED.sum(),
        adjustments=ADJUSTED.sum(),
        revenue=pl.col("revenue").sum(),
        priced=pl.col("revenue").count(),
        on_sale=_units_where(pl.col("listed")),
    )
    return sums.collect(engine="streaming").cast({"currency": pl.String})


def _with_units(goods: pl.DataFrame, lines: pl.LazyFrame, calendar: Calendar) -> pl.DataFrame:
    """Add each item's net units in `all` time, in the `recent` and in the `earlier` periods."""
    comparison = calendar.comparison
    recent = comparison.recent if comparison else []
    earlier = comparison.earlier if comparison else []
    units = lines.group_by("item").agg(
        all=QUANTITY.sum(),
        recent=_units_where(pl.col("number").is_in(recent)),
        earlier=_units_where(pl.col("number").is_in(earlier)),
    )
    goods = goods.join(units.collect(engine="streaming"), on="item", how="left")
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
