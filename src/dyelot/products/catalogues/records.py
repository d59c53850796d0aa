"""Records with their dates, and the photos in them."""

from collections.abc import Sequence

import polars as pl

from dyelot.products.catalogues.listing_log import RECORD_KEY, stays
from dyelot.store.ledger import Run


def dated_records(records: pl.LazyFrame, loads: Sequence[Run]) -> pl.DataFrame:
    """Return the records that held among `loads`, as `with_dates` does."""
    return with_dates(records, stays(records, loads).collect())


def with_dates(records: pl.LazyFrame, held: pl.DataFrame) -> pl.DataFrame:
    """Return the records that have a stay, newest first, with their `first` and `last` date."""
    spans = held.lazy().group_by(RECORD_KEY).agg(pl.col("first").min(), pl.col("last").max())
    return (
        records.join(spans, on=RECORD_KEY).sort("last", "feed", descending=[True, False]).collect()
    )


def listed_photos(dated: pl.DataFrame) -> pl.DataFrame:
    """Give each photo of some dated records a row, with its `position` among them all."""
    return (
        dated.select(*RECORD_KEY, "title", "recipe", "last", "photos")
        .drop_nulls("photos")
        .explode("photos")
        .unnest("photos")
        .with_row_index("position")
    )


def photo_keys(records: pl.LazyFrame) -> pl.LazyFrame:
    """Return `item_id` and `key` for each photo of any record that has a key."""
    return (
        records.select("item_id", "photos")
        .explode("photos")
        .select("item_id", pl.col("photos").struct["key"])
        .drop_nulls()
    )
