"""Find the "no image" pictures that shops put on many unrelated items."""

from collections.abc import Sequence

import polars as pl

from dyelot.products.catalogues.listing_log import standing
from dyelot.products.catalogues.logs import PHOTO_ID
from dyelot.products.catalogues.records import dated_records, listed_photos, photo_keys
from dyelot.store.ledger import Run

# One photo on this many items with different titles is a placeholder. Most are drawn in grey or
# white, and fewer copies give those away.
_COPIES, _GREY_COPIES = 100, 20
_GREY_CHROMA, _BLACK = 8, 25  # of its first colour: at most that chroma, and lighter than that L


def find_placeholders(
    records: pl.LazyFrame, colours: pl.LazyFrame, loads: Sequence[Run]
) -> pl.Series:
    """Return the keys of the photos that stand on too many unrelated items."""
    suspects = _items_with_common_photos(records)
    if suspects.is_empty():
        return pl.Series("key", dtype=pl.Binary)
    theirs = records.filter(pl.col("item_id").is_in(suspects.implode())).collect().lazy()
    photos = listed_photos(dated_records(theirs, standing(loads)))
    uses = (
        photos.filter(pl.col("reason").is_null())
        .unique(["key", "item_id"], keep="first")
        .group_by("key")
        .agg(pl.col("recipe").first(), uses=pl.coalesce("title", "item_id").n_unique())
    )
    chroma = (pl.col("lab_a") ** 2 + pl.col("lab_b") ** 2).sqrt()
    looks = colours.filter(rank=1).select(
        *PHOTO_ID, grey=(chroma <= _GREY_CHROMA) & (pl.col("lab_l") > _BLACK)
    )
    least = pl.when("grey").then(_GREY_COPIES).otherwise(_COPIES)
    return uses.lazy().join(looks, on=PHOTO_ID).filter(pl.col("uses") >= least).collect()["key"]


def _items_with_common_photos(records: pl.LazyFrame) -> pl.Series:
    """Sort hashes rather than group keys, which takes far less memory."""
    hashed = pl.col("key").hash()
    hashes = photo_keys(records).select(hashed).collect()["key"].sort()
    common = hashes.filter(hashes == hashes.shift(_GREY_COPIES - 1)).unique()
    if common.is_empty():
        return pl.Series(dtype=pl.String)
    return photo_keys(records).filter(hashed.is_in(common.implode())).collect()["item_id"]
