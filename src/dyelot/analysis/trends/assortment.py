"""The assortment (the range) over time: the periods in which each item was listed for sale."""

import polars as pl

from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.demand.shop import look_up

MAX_PERIODS = 1 << 20
"""More than any period number. It ends an open span, and packs an item and a period in one key."""


def listed_spans(
    listed_dates: pl.DataFrame, colour_group_of_item: pl.Series, calendar: SalesCalendar
) -> pl.DataFrame:
    """Convert the dates on which items were listed for sale into spans of period numbers.

    `listed_dates` has an `item`, its `start` date and its `last` date, which is null if the item is
    still listed. Each span has the `item`, its `colour_group` (the number of its category, family
    and shade), its first period as `start`, and the period after its last as `stop`. The spans of
    one item do not overlap.
    """
    spans = listed_dates.lazy().select(
        "item",
        colour_group=look_up(colour_group_of_item),
        start=calendar.number(pl.col("start")),
        stop=(calendar.number(pl.col("last")) + 1).fill_null(MAX_PERIODS),
    )
    clipped = pl.col("start", "stop").clip(0, calendar.count).cast(pl.Int32)
    return _trim_overlaps(spans.with_columns(clipped)).collect()


def _trim_overlaps(spans: pl.LazyFrame) -> pl.LazyFrame:
    """Remove the overlaps between an item's spans of listed periods, and drop empty spans.

    Each span's `start` is delayed until the same item's earlier spans stop.
    """
    # The offset puts each item's periods above those of the item before. So one running maximum
    # over all rows does the work of a separate one for each item.
    item_offset = pl.col("item").cast(pl.Int64) * MAX_PERIODS
    latest_earlier_stop = (item_offset + pl.col("stop")).cum_max().shift() - item_offset
    return (
        spans.sort("item", "start")
        .with_columns(start=pl.max_horizontal("start", latest_earlier_stop).cast(pl.Int32))
        .filter(pl.col("start") < pl.col("stop"))
    )


def count_items_listed(spans: pl.DataFrame) -> pl.DataFrame:
    """Count the items listed for sale in each `colour_group` and period `number`.

    A colour group is the items of one category, family and shade. `spans` is the result of
    `listed_spans`. The count, `items_listed`, is a running sum of +1 where a span starts and -1
    where it stops. The sum returns to zero after each group. Periods in which a group has no listed
    item get no row.
    """
    starts = spans.select("colour_group", number="start", change=1)
    stops = spans.select("colour_group", number="stop", change=-1)
    events = pl.concat([starts, stops])
    changes = (
        events.group_by("colour_group", "number")
        .agg(pl.col("change").sum())
        .sort("colour_group", "number")
    )
    return (
        changes.with_columns(
            items_listed=pl.col("change").cum_sum().cast(pl.Int64), until=pl.col("number").shift(-1)
        )
        .filter(pl.col("items_listed") > 0)
        .select(
            "colour_group", "items_listed", number=pl.int_ranges("number", "until", dtype=pl.Int32)
        )
        .explode("number")
    )
