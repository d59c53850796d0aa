"""The range over time: in which periods each item was on sale."""

import polars as pl

from dyelot.trends.calendar import Calendar

ID_KEY = pl.col("item_id").hash()
FOREVER = 1 << 20  # a period that never comes


def listed_spans(goods: pl.DataFrame, listings: pl.LazyFrame, calendar: Calendar) -> pl.DataFrame:
    """Return the periods in which each item was on sale, as spans that do not overlap.

    A span has `item`, `cell`, its first period as `start`, and the one after its last as `stop`.
    """
    return _without_overlap(_stays(goods, listings, calendar)).collect()


def _stays(goods: pl.DataFrame, listings: pl.LazyFrame, calendar: Calendar) -> pl.LazyFrame:
    """Return a span for each stay in a feed.

    A launch date moves the start of an item's first stay, and an end date cuts a stay short.
    """
    stays = (
        goods.lazy()
        .select("item", "cell", "launched", "ended", id=ID_KEY)
        .join(listings.select("valid_from", "valid_to", id=ID_KEY), on="id")
        .sort("item", "valid_from")
    )
    is_first = pl.col("item").ne_missing(pl.col("item").shift())
    start = (
        pl.when(is_first & pl.col("launched").is_not_null())
        .then("launched")
        .otherwise(pl.max_horizontal("valid_from", "launched"))
    )
    last = pl.min_horizontal(pl.col("valid_to") - pl.duration(days=1), "ended")
    return (
        stays.with_columns(start=start)
        .filter((pl.col("start") <= last).fill_null(True))
        .select(
            "item",
            "cell",
            start=calendar.number(pl.col("start")),
            stop=(calendar.number(last) + 1).fill_null(FOREVER),
        )
        .with_columns(pl.col("start", "stop").clip(0, calendar.count).cast(pl.Int32))
    )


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
