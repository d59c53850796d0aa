"""Derive the catalogue's tables from its history. The order of the loads makes no difference."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from dyelot.catalogues.history import RECORD_KEY, standing, stays
from dyelot.errors import Reason
from dyelot.store.large import first_of_each
from dyelot.store.ledger import Run

# One photo on this many items with different titles is a "no image" placeholder. Most are drawn
# in grey, and fewer copies give those away.
_PLACEHOLDER, _GREY_PLACEHOLDER = 100, 20
_PRECEDENCE = (-pl.col("last").cast(pl.Int32), pl.col("listed"), pl.col("feed"))


class Catalogue(NamedTuple):
    """The catalogue, before corrections and spectra have their say on colours."""

    items: pl.DataFrame
    """Without colours, but with the `key` and `image` of the photo that sets them."""
    listings: pl.DataFrame
    images: pl.DataFrame
    claims: pl.DataFrame
    """Each item's claims to SKUs, for `settle_skus`."""


def derive_catalogue(
    records: pl.LazyFrame, colours: pl.LazyFrame, loads: Sequence[Run], placeholders: pl.Series
) -> Catalogue:
    """Work out the tables for any items from their records, counting only `loads`."""
    records = records.collect().lazy()
    held = stays(records, standing(loads)).collect()
    current, verdicts = _dated(records, held), _verdicts(records, colours, placeholders)
    usable = photos = _photos(current, verdicts)
    missing = photos.filter(pl.col("reason").is_not_null(), pl.col("key").is_null())
    if missing.height:  # a photo that could be had at an earlier load of the same date
        theirs = records.join(missing.lazy(), on="item_id", how="semi")
        earlier = _photos(_dated(theirs, stays(theirs, loads).collect()), verdicts)
        usable = pl.concat([photos, earlier.join(missing, on=["item_id", "image"], how="semi")])
    chosen = (
        usable.filter(pl.col("reason").is_null(), ~pl.col("flags").str.contains("placeholder"))
        .sort(
            *("last", "feed", "run", pl.col("flags").str.contains("busy"), "position"),
            descending=[True, False, True, False, False],
        )
        .unique("item_id", keep="first")
        .select("item_id", "key", "image")
    )
    items = current.group_by("item_id").agg(
        pl.col("category", "title", "label", "launched").drop_nulls().first(),
        pl.col("ended").first(),
        first_seen=pl.col("first").min(),
        last_seen=pl.col("last").max(),
    )
    return Catalogue(
        items.join(chosen, on="item_id", how="left").sort("item_id"),
        _listings(held),
        images_table(_not_readdressed(photos), current),
        _claims(current),
    )


def _dated(records: pl.LazyFrame, held: pl.DataFrame) -> pl.DataFrame:
    """Return the records that held, newest first, with their first and last date."""
    spans = held.lazy().group_by(RECORD_KEY).agg(pl.col("first").min(), pl.col("last").max())
    return (
        records.join(spans, on=RECORD_KEY).sort("last", "feed", descending=[True, False]).collect()
    )


def _photos(records: pl.DataFrame, verdicts: pl.DataFrame) -> pl.DataFrame:
    return (
        records.select(*RECORD_KEY, "title", "recipe", "last", "photos")
        .drop_nulls("photos")
        .explode("photos")
        .unnest("photos")
        .with_row_index("position")
        .join(verdicts, on="key", how="left", maintain_order="left")
        .with_columns(pl.col("flags").fill_null(""))
    )


def _keys(records: pl.LazyFrame) -> pl.LazyFrame:
    return (
        records.select("item_id", "photos")
        .explode("photos")
        .select("item_id", pl.col("photos").struct["key"])
        .drop_nulls()
    )


def _verdicts(
    records: pl.LazyFrame, colours: pl.LazyFrame, placeholders: pl.Series
) -> pl.DataFrame:
    """Return the flags and the family of each of the records' photos."""
    main = colours.filter(pl.col("main").fill_null(True)).select("key", "flags", "family")
    main = main.join(_keys(records).collect().lazy(), on="key", how="semi").unique("key")
    flagged = (pl.col("flags") + " placeholder").str.strip_chars()
    return main.with_columns(
        flags=pl.when(pl.col("key").is_in(placeholders.implode())).then(flagged).otherwise("flags")
    ).collect()


def find_placeholders(
    records: pl.LazyFrame, colours: pl.LazyFrame, loads: Sequence[Run]
) -> pl.Series:
    """Return the keys of the photos that stand on too many unrelated items."""
    none, key = pl.Series("key", dtype=pl.Binary), pl.col("key").hash()
    hashes = _keys(records).select(key).collect()["key"].sort()
    repeated = hashes.filter(hashes == hashes.shift(_GREY_PLACEHOLDER - 1)).unique()
    if repeated.is_empty():
        return none
    suspects = _keys(records).filter(key.is_in(repeated.implode())).collect()["item_id"]
    theirs = records.filter(pl.col("item_id").is_in(suspects.implode())).collect().lazy()
    photos = _photos(
        _dated(theirs, stays(theirs, standing(loads)).collect()), _verdicts(theirs, colours, none)
    )
    least = (
        pl.when(pl.col("family").is_in(["grey", "white"]))
        .then(_GREY_PLACEHOLDER)
        .otherwise(_PLACEHOLDER)
    )
    return (
        photos.filter(pl.col("reason").is_null())
        .unique(["key", "item_id"], keep="first")
        .group_by("key", "family")
        .agg(uses=pl.coalesce("title", "item_id").n_unique())
        .filter(pl.col("uses") >= least)["key"]
    )


def _not_readdressed(photos: pl.DataFrame) -> pl.DataFrame:
    """Forget the URLs at which an item's photo stood before its latest one."""
    is_url = pl.col("image").str.contains("://", literal=True)
    if not photos.select(is_url.any()).item():
        return photos
    is_latest = pl.col("last") == pl.col("last").max().over("item_id", "key")
    return photos.filter(is_latest | ~is_url | pl.col("key").is_null())


def images_table(photos: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """Give each photo its newest outcome, and each item that never had a photo a failed row."""
    bare = items.join(photos, on="item_id", how="anti").unique("item_id", keep="first")
    bare = bare.select(
        "item_id", "recipe", reason=pl.lit(Reason.NO_IMAGE.value), detail=pl.lit("none is listed")
    )
    return (
        pl.concat([photos.unique(["item_id", "image"], keep="first"), bare], how="diagonal")
        .select(
            *("item_id", "image", "reason", "detail", "recipe"),
            status=pl.when(pl.col("reason").is_null())
            .then(pl.lit("ok"))
            .otherwise(pl.lit("failed")),
            flags=pl.col("flags").fill_null("").str.extract_all(r"\w+"),
        )
        .sort("item_id", "image")
    )


def _listings(held: pl.DataFrame) -> pl.DataFrame:
    """Join up an item's stays wherever one ends on the day that the next begins."""
    continues = pl.all_horizontal(
        pl.col(this).eq_missing(pl.col(previous).shift())
        for this, previous in (("feed", "feed"), ("item_id", "item_id"), ("first", "until"))
    )
    return (
        held.sort("feed", "item_id", "first")
        .group_by("feed", "item_id", (~continues).cum_sum().alias("stay"), maintain_order=True)
        .agg(valid_from=pl.col("first").first(), valid_to=pl.col("until").last())
        .drop("stay")
    )


def _claims(current: pl.DataFrame) -> pl.DataFrame:
    own = current.select("item_id", "last", "feed", sku="item_id", listed=False)
    listed = current.select("item_id", "last", "feed", sku="skus", listed=True).drop_nulls("sku")
    claims = pl.concat([own, listed.explode("sku")]).sort("item_id", "sku", *_PRECEDENCE)
    return claims.unique(["item_id", "sku"], keep="first", maintain_order=True)


def settle_skus(claims: pl.LazyFrame) -> pl.LazyFrame:
    """A SKU belongs to the item that had it last. On one date, an item's own id comes first."""
    return first_of_each(claims, "sku", _PRECEDENCE).select("sku", "item_id")
