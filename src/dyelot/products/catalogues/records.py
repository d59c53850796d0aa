"""Add dates to the records of the listing log, and list the photos in those records."""

from collections.abc import Sequence

import polars as pl

from dyelot.products.catalogues.listing_log import RECORD_KEY, validity_periods
from dyelot.store.ledger import Run


def dated_records(records: pl.LazyFrame, loads: Sequence[Run]) -> pl.DataFrame:
    """Return the records valid in any of `loads`, newest first, with `first` and `last` dates."""
    return with_date_range(records, validity_periods(records, loads).collect())


def with_date_range(records: pl.LazyFrame, periods: pl.DataFrame) -> pl.DataFrame:
    """Add the `first` and `last` date on which each record was listed, and sort newest first.

    `periods` comes from `validity_periods`. A record that has no period is dropped.
    """
    spans = periods.lazy().group_by(RECORD_KEY).agg(pl.col("first").min(), pl.col("last").max())
    return (
        records.join(spans, on=RECORD_KEY).sort("last", "feed", descending=[True, False]).collect()
    )


def listed_photos(dated: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each photo of some dated records. `position` is the row's number."""
    return (
        dated.select(*RECORD_KEY, "title", "recipe", "last", "photos")
        .drop_nulls("photos")
        .explode("photos")
        .unnest("photos")
        .with_row_index("position")
    )


def photo_keys(records: pl.LazyFrame) -> pl.LazyFrame:
    """Return `item_id` and `key` (the content hash) for each photo in the records that has one."""
    return (
        records.select("item_id", "photos")
        .explode("photos")
        .select("item_id", pl.col("photos").struct["key"])
        .drop_nulls()
    )
