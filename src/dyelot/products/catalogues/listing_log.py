"""The history of each feed's listings, stored as a change log.

A load adds a record for each item that differs from the feed's previously *loaded* listing, and a
tombstone for each item that is gone. So the log grows with the number of changes, not the number
of nights. Loads may arrive in any order of dates, and may be replaced or undone, so a record
stores no dates: `validity_periods` works out the dates on which each record was valid.
"""

from collections.abc import Sequence
from itertools import groupby, pairwise

import polars as pl

from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.schemas import ITEM_DETAILS, conform

PHOTO_SCHEMA = {
    "image": pl.String(),
    "key": pl.Binary(),
    "reason": pl.String(),
    "detail": pl.String(),
}
"""One photo in a record: its name in the listing, its content hash, and why it failed if it did."""
_CONTENT_SCHEMA = {
    **ITEM_DETAILS,
    "skus": pl.List(pl.String),
    "photos": pl.List(pl.Struct(PHOTO_SCHEMA)),
    "recipe": pl.String(),  # null in a tombstone
}
RECORDS = Log(
    "records", {"feed": pl.String(), "item_id": pl.String(), "run": pl.Int32(), **_CONTENT_SCHEMA}
)
RECORD_KEY = ["feed", "item_id", "run"]
_SEGMENT_SCHEMA = {"feed": pl.String, "start": pl.Int64, "stop": pl.Int64, "shift": pl.Int64}
_NEVER_REPLACED = 2**31 - 1  # a run number that is later than any real run
_FEED_STRIDE = 2**32  # larger than any run number, so that a feed and a run pack into one integer


def records_as_of(records: pl.LazyFrame, feed: str, run: int) -> pl.LazyFrame:
    """Return the items that a feed (a series of listings) listed as of a run.

    `records` is the change log, with a row for each change to an item. Each item's newest row is
    returned, unless that row is a tombstone, which marks the item's removal with a null `recipe`.
    """
    records = records.filter(pl.col("run") <= run, feed=feed)
    newest = records.group_by("item_id").agg(pl.col("run").max())
    return records.join(newest, on=["item_id", "run"], how="semi").drop_nulls("recipe")


def diff_listing(records: pl.LazyFrame, items: pl.LazyFrame, feed: str, run: int) -> pl.DataFrame:
    """Return the rows to add to the change log `records` so that a feed's listing becomes `items`.

    There is a row for each new or changed item, and a tombstone (a row that marks a removal) for
    each item that is gone. `items` has `item_id` and any columns of `_CONTENT_SCHEMA`.
    """
    previous = records_as_of(records, feed, run)
    items = conform({"item_id": pl.String(), **_CONTENT_SCHEMA}, items, pad=True)
    changed = items.join(previous, on=["item_id", *_CONTENT_SCHEMA], how="anti", nulls_equal=True)
    removed = previous.select("item_id").join(items.select("item_id"), on="item_id", how="anti")
    delta = pl.concat([changed, removed], how="diagonal").sort("item_id")
    return delta.with_columns(feed=pl.lit(feed), run=run).collect()


def effective_loads(loads: Sequence[Run]) -> list[Run]:
    """Return the last load for each feed and date, in run order.

    Loading a feed again for the same date replaces the earlier loads of that date, so they are left
    out.
    """
    last_loads = {(load.name, load.date): load for load in loads}
    return sorted(last_loads.values(), key=lambda load: load.number)


def validity_periods(records: pl.LazyFrame, loads: Sequence[Run]) -> pl.LazyFrame:
    """Return the periods during which each version of an item was in the catalogue.

    `records` is the change log, with one record (row) for each version. Only `loads` count, and
    each of them is one dated catalogue file of a feed (one shop's series of such files). A record
    may have several periods if files were loaded out of date order. The columns are:

    - `feed`, `item_id` and `run`, which identify the record.
    - `first` and `last`, the dates of the period's first and last file.
    - `until`, the date of the feed's next file, if there is one.
    """
    by_run = sorted(loads, key=lambda load: (load.name, load.number))
    by_date = sorted(loads, key=lambda load: (load.name, load.date, load.number))
    dates = pl.lit(pl.Series([load.date for load in by_date], dtype=pl.Date))
    # A record is valid for the loads `by_run[low:high]`. A segment, `by_run[start:stop]`, is a
    # stretch of loads that are consecutive in `by_date` too, `shift` places further on. So
    # intersect the two ranges, and add `shift` to get indices into `by_date`.
    start, stop = pl.max_horizontal("low", "start"), pl.min_horizontal("high", "stop")
    first, last = start + pl.col("shift"), stop + pl.col("shift") - 1
    return (
        _load_ranges(records, by_run)
        .join(_in_order_segments(by_run, by_date), on="feed")
        .filter(start < stop)
        .select(
            *RECORD_KEY,
            first=dates.gather(first),
            last=dates.gather(last),
            until=pl.lit(_next_listing_dates(by_date)).gather(last),
        )
    )


def _load_ranges(records: pl.LazyFrame, by_run: Sequence[Run]) -> pl.LazyFrame:
    """Add `low` and `high` to each version of an item, so that `by_run[low:high]` are its loads.

    `by_run` is the catalogue loads, sorted by feed (one shop's series of catalogue files) and then
    by run number. `records` is the change log, with a row for each version. A version lasts from
    the run that added it until the item's next row. Rows with a null `recipe` mark an item's
    removal, so they end a version and are then dropped.
    """
    # Pack each feed and run number into one integer, so that one search covers all the feeds.
    feeds = dict.fromkeys(load.name for load in by_run)
    offsets = {feed: i * _FEED_STRIDE for i, feed in enumerate(feeds)}
    sort_keys = pl.Series([offsets[load.name] + load.number for load in by_run], dtype=pl.Int64)
    offset = pl.col("feed").replace_strict(offsets, default=-_FEED_STRIDE, return_dtype=pl.Int64)

    def load_index(run: pl.Expr) -> pl.Expr:
        """Return where a run number of the row's feed would go in `by_run`, by binary search."""
        index = (offset + run).map_batches(sort_keys.search_sorted, pl.UInt32, is_elementwise=True)
        return index.cast(pl.Int64)

    same_item = pl.all_horizontal(pl.col(n) == pl.col(n).shift(-1) for n in ("feed", "item_id"))
    replaced_at = pl.when(same_item).then(pl.col("run").shift(-1)).otherwise(_NEVER_REPLACED)
    return (
        records.select(*RECORD_KEY, "recipe")
        .sort(RECORD_KEY)
        .with_columns(low=load_index(pl.col("run")), high=load_index(replaced_at))
        .drop_nulls("recipe")
    )


def _in_order_segments(by_run: Sequence[Run], by_date: Sequence[Run]) -> pl.LazyFrame:
    """Split each feed's loads into segments that are consecutive in both run order and date order.

    Each row says that `by_run[start:stop]` equals `by_date[start + shift : stop + shift]`.
    """
    date_index = {load.number: index for index, load in enumerate(by_date)}
    shifts = [(load.name, date_index[load.number] - i) for i, load in enumerate(by_run)]
    segments = []
    start = 0
    for (feed, shift), group in groupby(shifts):
        stop = start + len(list(group))
        segments.append((feed, start, stop, shift))
        start = stop
    return pl.LazyFrame(segments, _SEGMENT_SCHEMA, orient="row")


def _next_listing_dates(by_date: Sequence[Run]) -> pl.Series:
    """Return, for each load, the date of the same feed's next listing, or null if there is none."""
    dates = [later.date if later.name == load.name else None for load, later in pairwise(by_date)]
    return pl.Series([*dates, None], dtype=pl.Date)
