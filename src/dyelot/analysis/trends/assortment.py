"""The range over time: in which periods each item was on sale."""

import polars as pl

from dyelot.analysis.demand.shop import looked_up
from dyelot.analysis.trends.calendar import Calendar

FOREVER = 1 << 20  # a period that never comes


def listed_spans(stays: pl.DataFrame, cells: pl.Series, calendar: Calendar) -> pl.DataFrame:
    """Return the periods in which each item was on sale, as spans that do not overlap.

    A span has `item`, `cell`, its first period as `start`, and the one after its last as `stop`.
    """
    spans = stays.lazy().select(
        "item",
        cell=looked_up(cells),
        start=calendar.number(pl.col("start")),
        stop=(calendar.number(pl.col("last")) + 1).fill_null(FOREVER),
    )
    within = pl.col("start", "stop").clip(0, calendar.count).cast(pl.Int32)
    return _without_overlap(spans.with_columns(within)).collect()


def _without_overlap(spans: pl.LazyFrame) -> pl.LazyFrame:
    """Start each span no sooner than its item's earlier ones have stopped."""
    # Item numbers lift each item's periods above the last's, so one running maximum serves.
    floor = pl.col("item").cast(pl.Int64) * FOREVER
    reached = (floor + pl.col("stop")).cum_max().shift() - floor
    return (
        spans.sort("item", "start")
        .with_columns(start=pl.max_horizontal("start", reached).cast(pl.Int32))
        .filter(pl.col("start") < pl.col("stop"))
    )


def items_listed(spans: pl.DataFrame) -> pl.DataFrame:
    """Count `items_listed` by `cell` and `number`, from the running sum of comings and goings."""
    comings = spans.select("cell", number="start", move=1)
    goings = spans.select("cell", number="stop", move=-1)
    moves = pl.concat([comings, goings])
    steps = moves.group_by("cell", "number").agg(pl.col("move").sum()).sort("cell", "number")
    return (
        steps.with_columns(
            items_listed=pl.col("move").cum_sum().cast(pl.Int64), until=pl.col("number").shift(-1)
        )
        .filter(pl.col("items_listed") > 0)
        .select("cell", "items_listed", number=pl.int_ranges("number", "until", dtype=pl.Int32))
        .explode("number")
    )
