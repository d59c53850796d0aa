"""Add dates to the records of the listing log, and list the photos in those records."""

from collections.abc import Sequence

import polars as pl

from dyelot.products.catalogues.listing_log import RECORD_KEY, validity_periods
from dyelot.store.ledger import Run


def dated_records(records: pl.LazyFrame, loads: Sequence[Run]) -> pl.DataFrame:
    """Return the versions of items that any of `loads` listed, with their dates, newest first.

    `records` is the listing log, with a row for each version of an item. The new columns `first`
    and `last` are the first and last date on which the version was listed.
    """
    return with_date_range(records, validity_periods(records, loads).collect())


def with_date_range(records: pl.LazyFrame, periods: pl.DataFrame) -> pl.DataFrame:
    """Add the `first` and `last` date on which each version of an item was listed, newest first.

    `records` is the listing log, with a row for each version. `periods` comes from
    `validity_periods`. A version that has no period is dropped.
    """
    spans = periods.lazy().group_by(RECORD_KEY).agg(pl.col("first").min(), pl.col("last").max())
    return (
        records.join(spans, on=RECORD_KEY).sort("last", "feed", descending=[True, False]).collect()
    )


def listed_photos(item_versions: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each photo of each version of an item, numbered in order by `position`.

    Each row keeps its version's `title`, the `last` date on which the version was in the catalogue,
    and the hash of the settings with which its photos were measured (`recipe`).
    """
    return (
        item_versions.select(*RECORD_KEY, "title", "recipe", "last", "photos")
        .drop_nulls("photos")
        .explode("photos")
        .unnest("photos")
        .with_row_index("position")
    )


def photo_keys(records: pl.LazyFrame) -> pl.LazyFrame:
    """Return `item_id` and `key` (the content hash) of each hashed photo in the listing log."""
    return (
        records.select("item_id", "photos")
        .explode("photos")
        .select("item_id", pl.col("photos").struct["key"])
        .drop_nulls()
    )
