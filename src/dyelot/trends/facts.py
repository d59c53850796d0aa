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
NO_FAMILY = ("unassigned", "unmatched")
HAS_FAMILY = ~pl.col("family").is_in(NO_FAMILY)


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


def gather_facts(
    sales: pl.LazyFrame,
    items: pl.LazyFrame,
    listings: pl.LazyFrame,
    skus: pl.LazyFrame,
    calendar: Calendar,
) -> Facts:
    """Count each unit wholly to its item's family. Written-off units count to none."""
    known = items.select("item_id", "launched", "ended", *CELL).with_row_index("item").collect()
    goods = known.with_columns(pl.col("family").fill_null("unassigned"))
    groups = goods.group_by(CELL).agg("item").with_row_index("cell", offset=len(NO_FAMILY))
    spare = pl.DataFrame(
        {"cell": [0, 1], "family": NO_FAMILY[::-1]}, schema_overrides={"cell": pl.UInt32}
    )
    cells = pl.concat([spare, groups.drop("item")], how="diagonal")
    goods = goods.with_columns(
        groups.select("cell", "item").explode("item").drop_nulls().sort("item")["cell"]
    )
    spans = listed_spans(goods, listings, calendar)
    reach = goods.select("item").join(
        spans.group_by("item").agg(pl.col("start").min(), pl.col("stop").max()),
        on="item",
        how="left",
        maintain_order="left",
    )
    links = (
        skus.select(key=SKU_KEY, id=ID_KEY)
        .join(goods.lazy().select("item", id=ID_KEY), on="id")
        .drop("id")
    )

    def of_item(values: pl.Series) -> pl.Expr:
        return pl.lit(values.extend_constant(None, 1)).gather(pl.col("item").fill_null(len(values)))

    days = pl.date_range(calendar.first, calendar.last, eager=True).to_frame("date")
    numbers = days.select(calendar.number(pl.col("date")).cast(pl.Int32)).to_series()
    number = pl.lit(numbers).gather(
        pl.col("date").cast(pl.Int32) - pl.lit(calendar.first).cast(pl.Int32)
    )
    lines = (
        sales.select(
            "date", "quantity", "revenue", pl.col("currency").cast(pl.Categorical), key=SKU_KEY
        )
        .join(links, on="key", how="left")
        .with_columns(
            number=number,
            cell=of_item(goods["cell"]),
            start=of_item(reach["start"]),
            stop=of_item(reach["stop"]),
        )
        .select(
            *("number", "quantity", "revenue", "currency"),
            item=pl.when(~IS_ADJUSTMENT).then("item"),
            cell=pl.when(pl.col("item").is_null())
            .then(0)
            .when(IS_ADJUSTMENT)
            .then(1)
            .otherwise("cell"),
            listed=pl.col("number").is_between("start", "stop", closed="left"),
        )
        .collect(engine="streaming")
        .lazy()
    )
    sold = lines.group_by("number", "cell", "currency").agg(
        units=QUANTITY.sum(),
        returns=RETURNED.sum(),
        adjustments=ADJUSTED.sum(),
        revenue=pl.col("revenue").sum(),
        priced=pl.col("revenue").count(),
        on_sale=(QUANTITY * pl.col("listed")).sum(),
    )
    windows = calendar.comparison._asdict() if calendar.comparison else {}
    within = {name: windows.get(name, []) for name in ("recent", "earlier")}
    by_item = lines.group_by("item").agg(
        all=QUANTITY.sum(),
        **{name: (QUANTITY * pl.col("number").is_in(w)).sum() for name, w in within.items()},
    )
    sums, totals = (query.collect(engine="streaming") for query in (sold, by_item))
    counts = _items_sold(lines, goods["cell"]).join(
        items_listed(spans), on=["number", "cell"], how="full", coalesce=True
    )
    covered = pl.col("items_listed").sum().over("number") > 0
    counts = counts.with_columns(
        pl.col("items_sold").fill_null(0),
        items_listed=pl.when(covered).then(pl.col("items_listed").fill_null(0)),
    )
    goods = goods.join(totals, on="item", how="left").with_columns(
        pl.col("all", *within).fill_null(0)
    )
    named = (
        frame.join(cells, on="cell").drop("cell")
        for frame in (sums.cast({"currency": pl.String}), counts)
    )
    return Facts(calendar, goods, *named)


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
