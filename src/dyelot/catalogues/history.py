"""Every listing that a feed has had, stored as changes.

A load adds a record for each item that differs from the feed's previous *load*, and a tombstone
for each that is gone, so the log grows with changes and not with nights. Loads may come in any
order of dates, be replaced or be undone: `stays` works out which dates each record holds for.
"""

from collections.abc import Sequence
from itertools import groupby

import polars as pl

from dyelot.catalogues.listing import DETAILS
from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.transaction import Transaction

PHOTO = {"image": pl.String(), "key": pl.Binary(), "reason": pl.String(), "detail": pl.String()}
_CONTENT = {
    **DETAILS,
    "skus": pl.List(pl.String),
    "photos": pl.List(pl.Struct(PHOTO)),
    "recipe": pl.String(),  # null in a tombstone
}
_RECORDS = {"feed": pl.String(), "item_id": pl.String(), "run": pl.Int32(), **_CONTENT}
RECORD_KEY = ["feed", "item_id", "run"]
_STRETCH = {"feed": pl.String, "start": pl.Int64, "stop": pl.Int64, "shift": pl.Int64}


def record_log(changes: Transaction) -> Log:
    """Open the records of all feeds."""
    return Log(changes, "records", _RECORDS)


def listed_by(records: pl.LazyFrame, feed: str, run: int) -> pl.LazyFrame:
    """Return the records of the feed's last load up to `run`."""
    records = records.filter(pl.col("run") <= run, feed=feed)
    newest = records.group_by("item_id").agg(pl.col("run").max())
    return records.join(newest, on=["item_id", "run"], how="semi").drop_nulls("recipe")


def differences(records: pl.LazyFrame, items: pl.LazyFrame, feed: str, run: int) -> pl.DataFrame:
    """Return the records that lead from the last load to `items`, which has a record's content."""
    before = listed_by(records, feed, run)
    items = items.select("item_id", *(pl.col(name).cast(kind) for name, kind in _CONTENT.items()))
    changed = items.join(before, on=["item_id", *_CONTENT], how="anti", nulls_equal=True)
    gone = before.select("item_id").join(items.select("item_id"), on="item_id", how="anti")
    delta = pl.concat([changed, gone], how="diagonal").sort("item_id")
    return delta.with_columns(feed=pl.lit(feed), run=run).collect()


def standing(loads: Sequence[Run]) -> list[Run]:
    """Keep the last load of each feed and date."""
    return sorted({(load.name, load.date): load for load in loads}.values(), key=lambda r: r.number)


def stays(records: pl.LazyFrame, loads: Sequence[Run]) -> pl.LazyFrame:
    """Return the runs of dates for which each record held, among `loads`.

    Columns: `RECORD_KEY`, the `first` and `last` date listed, and `until`, the feed's next date.
    """
    by_run = sorted(loads, key=lambda load: (load.name, load.number))
    by_date = sorted(loads, key=lambda load: (load.name, load.date, load.number))
    position = {load.number: i for i, load in enumerate(by_date)}
    # A stretch is a series of loads that follow each other both in time and in date.
    stretches = []
    for (feed, shift), group in groupby(
        enumerate(by_run), key=lambda pair: (pair[1].name, position[pair[1].number] - pair[0])
    ):
        ranks = [rank for rank, _ in group]
        stretches.append((feed, ranks[0], ranks[-1] + 1, shift))
    feeds = {feed: i << 32 for i, feed in enumerate(dict.fromkeys(load.name for load in by_run))}
    order = pl.Series([feeds[load.name] + load.number for load in by_run], dtype=pl.Int64)
    dates = pl.Series([load.date for load in by_date], dtype=pl.Date)
    following = pl.Series(
        [
            b.date if b and a.name == b.name else None
            for a, b in zip(by_date, [*by_date[1:], None], strict=False)
        ],
        dtype=pl.Date,
    )

    def rank_of(run: pl.Expr) -> pl.Expr:
        code = pl.col("feed").replace_strict(feeds, default=-1 << 32, return_dtype=pl.Int64) + run
        return code.map_batches(order.search_sorted, pl.UInt32, is_elementwise=True).cast(pl.Int64)

    same_item = pl.all_horizontal(pl.col(name) == pl.col(name).shift(-1) for name in RECORD_KEY[:2])
    replaced_at = pl.when(same_item).then(pl.col("run").shift(-1)).otherwise(2**31 - 1)
    low, high = pl.max_horizontal("low", "start"), pl.min_horizontal("high", "stop")
    return (
        records.select(*RECORD_KEY, "recipe")
        .sort(RECORD_KEY)
        .with_columns(low=rank_of(pl.col("run")), high=rank_of(replaced_at))
        .drop_nulls("recipe")
        .join(pl.LazyFrame(stretches, _STRETCH, orient="row"), on="feed")
        .filter(low < high)
        .select(*RECORD_KEY, low=low + pl.col("shift"), high=high + pl.col("shift") - 1)
        .select(
            *RECORD_KEY,
            first=pl.lit(dates).gather(pl.col("low")),
            last=pl.lit(dates).gather(pl.col("high")),
            until=pl.lit(following).gather(pl.col("high")),
        )
    )
