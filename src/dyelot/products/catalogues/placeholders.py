"""Detect placeholders: the "no image" pictures that shops put on many unrelated items."""

from collections.abc import Sequence

import polars as pl

from dyelot.products.catalogues.listing_log import effective_loads
from dyelot.products.catalogues.logs import PHOTO_ID
from dyelot.products.catalogues.records import dated_records, listed_photos, photo_keys
from dyelot.store.ledger import Run

# A photo is a placeholder if this many items with different titles use it. Most placeholders are
# drawn in grey or white, so such a photo needs fewer uses.
_MIN_USES = 100
_MIN_USES_IF_GREY = 20
# A photo counts as grey or white by the CIELAB chroma and lightness of its first colour.
_MAX_GREY_CHROMA = 8
_MAX_BLACK_LIGHTNESS = 25


def find_placeholders(
    records: pl.LazyFrame, colours: pl.LazyFrame, loads: Sequence[Run]
) -> pl.Series:
    """Return the content hashes (`key`) of placeholder photos, such as a "no image" picture.

    A photo is a placeholder if many items with different titles use it. A photo that is mostly grey
    or white needs fewer uses. Photos that failed (they have a `reason`) are ignored. `records` has
    a row for each version of an item, and `colours` holds the photos' measured palettes.
    """
    suspect_ids = _items_with_common_photos(records)
    if suspect_ids.is_empty():
        return pl.Series("key", dtype=pl.Binary)
    suspects = records.filter(pl.col("item_id").is_in(suspect_ids.implode())).collect().lazy()
    photos = listed_photos(dated_records(suspects, effective_loads(loads)))
    uses = (
        photos.filter(pl.col("reason").is_null())
        .unique(["key", "item_id"], keep="first")
        .group_by("key")
        .agg(pl.col("recipe").first(), uses=pl.coalesce("title", "item_id").n_unique())
    )
    chroma = (pl.col("lab_a") ** 2 + pl.col("lab_b") ** 2).sqrt()
    greys = colours.filter(rank=1).select(
        *PHOTO_ID, grey=(chroma <= _MAX_GREY_CHROMA) & (pl.col("lab_l") > _MAX_BLACK_LIGHTNESS)
    )
    min_uses = pl.when("grey").then(_MIN_USES_IF_GREY).otherwise(_MIN_USES)
    return uses.lazy().join(greys, on=PHOTO_ID).filter(pl.col("uses") >= min_uses).collect()["key"]


def _items_with_common_photos(records: pl.LazyFrame) -> pl.Series:
    """Return the ids of the items with a photo that occurs often enough to be a placeholder.

    The threshold is the lowest that any placeholder needs, `_MIN_USES_IF_GREY`. Each photo's
    content hash (`key`) is shortened to an integer, and repeats are found by sorting those
    integers, which takes far less memory than grouping.
    """
    key_hash = pl.col("key").hash()
    hashes = photo_keys(records).select(key_hash).collect()["key"].sort()
    common = hashes.filter(hashes == hashes.shift(_MIN_USES_IF_GREY - 1)).unique()
    if common.is_empty():
        return pl.Series(dtype=pl.String)
    return photo_keys(records).filter(key_hash.is_in(common.implode())).collect()["item_id"]
