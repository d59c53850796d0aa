"""Every listing that a feed has had, stored as changes.

A load adds a record for each item that differs from the feed's previous *load*, and a tombstone
for each that is gone, so the log grows with changes and not with nights. Loads may come in any
order of dates, be replaced or be undone: `stays` works out which dates each record holds for.
"""

from collections.abc import Sequence
from itertools import groupby, pairwise

import polars as pl

from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.schemas import DETAILS, conform

PHOTO = {"image": pl.String(), "key": pl.Binary(), "reason": pl.String(), "detail": pl.String()}
_CONTENT = {
    **DETAILS,
    "skus": pl.List(pl.String),
    "photos": pl.List(pl.Struct(PHOTO)),
    "recipe": pl.String(),  # null in a tombstone
}
RECORDS = Log(
    "records", {"feed": pl.String(), "item_id": pl.String(), "run": pl.Int32(), **_CONTENT}
)
RECORD_KEY = ["feed", "item_id", "run"]
_STRETCH = {"feed": pl.String, "start": pl.Int64, "stop": pl.Int64, "shift": pl.Int64}
_NEVER = 2**31 - 1  # a run that does not come
_FEED_APART = 2**32  # more than any run's number


def listed_by(records: pl.LazyFrame, feed: str, run: int) -> pl.LazyFrame:
    """Return the records of the feed's last load up to `run`."""
    records = records.filter(pl.col("run") <= run, feed=feed)
    newest = records.group_by("item_id").agg(pl.col("run").max())
    return records.join(newest, on=["item_id", "run"], how="semi").drop_nulls("recipe")


def differences(records: pl.LazyFrame, items: pl.LazyFrame, feed: str, run: int) -> pl.DataFrame:
    """Return the records that lead from the last load to `items`, which has a record's content."""
    before = listed_by(records, feed, run)
    items = conform({"item_id": pl.String(), **_CONTENT}, items)
    changed = items.join(before, on=["item_id", *_CONTENT], how="anti", nulls_equal=True)
    gone = before.select("item_id").join(items.select("item_id"), on="item_id", how="anti")
    delta = pl.concat([changed, gone], how="diagonal").sort("item_id")
    return delta.with_columns(feed=pl.lit(feed), run=run).collect()


def standing(loads: Sequence[Run]) -> list[Run]:
    """Keep the last load of each feed and date."""
    last = {(load.name, load.date): load for load in loads}
    return sorted(last.values(), key=lambda load: load.number)


def stays(records: pl.LazyFrame, loads: Sequence[Run]) -> pl.LazyFrame:
    """Return the runs of dates for which each record held, among `loads`.

    Columns: `RECORD_KEY`, the `first` and `last` date listed, and `until`, the feed's next date.
    """
    by_run = sorted(loads, key=lambda load: (load.name, load.number))
    by_date = sorted(loads, key=lambda load: (load.name, load.date, load.number))
    dates = pl.lit(pl.Series([load.date for load in by_date], dtype=pl.Date))
    # A record holds for a range of `by_run`. Each stretch turns its part of that into `by_date`.
    start, stop = pl.max_horizontal("low", "start"), pl.min_horizontal("high", "stop")
    first, last = start + pl.col("shift"), stop + pl.col("shift") - 1
    return (
        _ranges(records, by_run)
        .join(_stretches(by_run, by_date), on="feed")
        .filter(start < stop)
        .select(
            *RECORD_KEY,
            first=dates.gather(first),
            last=dates.gather(last),
            until=pl.lit(_following_dates(by_date)).gather(last),
        )
    )


def _ranges(records: pl.LazyFrame, by_run: Sequence[Run]) -> pl.LazyFrame:
    """Give each record the places in `by_run`, from `low` up to `high`, of the loads it is in."""
    feeds = dict.fromkeys(load.name for load in by_run)
    offsets = {feed: i * _FEED_APART for i, feed in enumerate(feeds)}
    codes = pl.Series([offsets[load.name] + load.number for load in by_run], dtype=pl.Int64)
    offset = pl.col("feed").replace_strict(offsets, default=-_FEED_APART, return_dtype=pl.Int64)

    def place_of(run: pl.Expr) -> pl.Expr:
        places = (offset + run).map_batches(codes.search_sorted, pl.UInt32, is_elementwise=True)
        return places.cast(pl.Int64)

    same_item = pl.all_horizontal(pl.col(n) == pl.col(n).shift(-1) for n in ("feed", "item_id"))
    replaced_at = pl.when(same_item).then(pl.col("run").shift(-1)).otherwise(_NEVER)
    return (
        records.select(*RECORD_KEY, "recipe")
        .sort(RECORD_KEY)
        .with_columns(low=place_of(pl.col("run")), high=place_of(replaced_at))
        .drop_nulls("recipe")
    )


def _stretches(by_run: Sequence[Run], by_date: Sequence[Run]) -> pl.LazyFrame:
    """Find the series of loads that follow each other both in time and in date.

    Each is `by_run[start:stop]`, and stands `shift` places further on in `by_date`.
    """
    place_by_date = {load.number: place for place, load in enumerate(by_date)}
    shifts = [(load.name, place_by_date[load.number] - i) for i, load in enumerate(by_run)]
    stretches = []
    start = 0
    for (feed, shift), group in groupby(shifts):
        stop = start + len(list(group))
        stretches.append((feed, start, stop, shift))
        start = stop
    return pl.LazyFrame(stretches, _STRETCH, orient="row")


def _following_dates(by_date: Sequence[Run]) -> pl.Series:
    """Return the date of each load's successor in its feed, if it has one."""
    dates = [then.date if then.name == now.name else None for now, then in pairwise(by_date)]
    return pl.Series([*dates, None], dtype=pl.Date)
