"""Derive the catalogue's tables from its history. The order of the loads makes no difference."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from dyelot.errors import Reason
from dyelot.products.catalogues.listing_log import RECORD_KEY, RECORDS, standing, stays
from dyelot.products.catalogues.logs import COLOURS, PHOTO_ID, has_key_of
from dyelot.products.catalogues.placeholders import find_placeholders
from dyelot.products.catalogues.records import dated_records, listed_photos, photo_keys, with_dates
from dyelot.products.catalogues.skus import claims_of
from dyelot.store.ledger import Run
from dyelot.store.schemas import DETAILS
from dyelot.store.shards import shards
from dyelot.store.writer import Writer

# A detail outlasts a listing that leaves it empty, but for these: an item may come back.
_NEWEST_ONLY = ("ended",)


class Catalogue(NamedTuple):
    """The catalogue, before corrections and spectra have their say on colours."""

    items: pl.DataFrame
    """Without colours, but with the `PHOTO_ID` and `image` of the photo that sets them."""
    listings: pl.DataFrame
    prices: pl.DataFrame
    images: pl.DataFrame
    claims: pl.DataFrame
    """Each item's claims to SKUs, for `settle_skus`."""


def read_catalogue(writer: Writer) -> Iterator[Catalogue]:
    """Derive the catalogue from the loads that count, in shards by `item_id`."""
    records = RECORDS.scan(writer.changes)
    colours = COLOURS.scan(writer.changes)
    loads = writer.loads("catalogue")
    placeholders = find_placeholders(records, colours, loads)
    for shard in shards(records):
        yield _derive(records.filter(shard).collect().lazy(), colours, loads, placeholders)


def _derive(
    records: pl.LazyFrame, colours: pl.LazyFrame, loads: Sequence[Run], placeholders: pl.Series
) -> Catalogue:
    held = stays(records, standing(loads)).collect()
    current = with_dates(records, held)
    flags = _flags(records, colours, placeholders)
    photos = _flagged(listed_photos(current), flags)
    candidates = photos
    missing = photos.filter(pl.col("reason").is_not_null(), pl.col("key").is_null())
    if missing.height:
        candidates = pl.concat([photos, _flagged(_had_earlier(missing, records, loads), flags)])
    items = _details(current).join(_chosen(candidates), on="item_id", how="left")
    return Catalogue(
        items.sort("item_id"),
        _listings(held),
        _prices(records, held),
        images_table(_not_readdressed(photos), current),
        claims_of(current),
    )


def _flags(records: pl.LazyFrame, colours: pl.LazyFrame, placeholders: pl.Series) -> pl.DataFrame:
    """Return the flags of each of the records' photos, and whether its colours are known."""
    flags = (
        colours.filter(has_key_of(photo_keys(records).collect()), rank=1)
        .select(*PHOTO_ID, "flags", coloured=pl.col("share").is_not_null())
        .unique(PHOTO_ID)
    )
    is_placeholder = pl.col("key").is_in(placeholders.implode())
    marked = (pl.col("flags") + " placeholder").str.strip_chars()
    return flags.with_columns(
        flags=pl.when(is_placeholder).then(marked).otherwise("flags")
    ).collect()


def _flagged(photos: pl.DataFrame, flags: pl.DataFrame) -> pl.DataFrame:
    return photos.join(flags, on=PHOTO_ID, how="left", maintain_order="left").with_columns(
        pl.col("flags").fill_null(""), pl.col("coloured").fill_null(False)
    )


def _had_earlier(
    missing: pl.DataFrame, records: pl.LazyFrame, loads: Sequence[Run]
) -> pl.DataFrame:
    """Return missing photos as every load saw them, even one that a later has replaced."""
    theirs = records.join(missing.lazy(), on="item_id", how="semi")
    photos = listed_photos(dated_records(theirs, loads))
    return photos.join(missing, on=["item_id", "image"], how="semi")


def _chosen(photos: pl.DataFrame) -> pl.DataFrame:
    """Pick each item's first usable photo in the newest listing that has one."""
    usable = photos.filter(pl.col("reason").is_null(), ~pl.col("flags").str.contains("placeholder"))
    preference = (
        ~pl.col("coloured"),  # a repair may have lost its colours
        -pl.col("last").cast(pl.Int32),
        pl.col("feed"),
        -pl.col("run"),
        pl.col("flags").str.contains("busy"),
        pl.col("position"),
    )
    best = usable.sort(preference).unique("item_id", keep="first")
    return best.select("item_id", *PHOTO_ID, "image")


def _details(current: pl.DataFrame) -> pl.DataFrame:
    lasting = [name for name in DETAILS if name not in _NEWEST_ONLY]
    return current.group_by("item_id").agg(
        pl.col(lasting).drop_nulls().first(),
        pl.col(_NEWEST_ONLY).first(),
        first_seen=pl.col("first").min(),
        last_seen=pl.col("last").max(),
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
    status = pl.when(pl.col("reason").is_null()).then(pl.lit("ok")).otherwise(pl.lit("failed"))
    flags = pl.col("flags").fill_null("").str.extract_all(r"\w+")
    return (
        pl.concat([photos.unique(["item_id", "image"], keep="first"), bare], how="diagonal")
        .select("item_id", "image", "reason", "detail", "recipe", status=status, flags=flags)
        .sort("item_id", "image")
    )


def _listings(held: pl.DataFrame) -> pl.DataFrame:
    """Join up an item's stays wherever one ends on the day that the next begins."""
    continues = (
        pl.col("feed").eq_missing(pl.col("feed").shift())
        & pl.col("item_id").eq_missing(pl.col("item_id").shift())
        & pl.col("first").eq_missing(pl.col("until").shift())
    )
    return (
        held.sort("feed", "item_id", "first")
        .group_by("feed", "item_id", (~continues).cum_sum().alias("stay"), maintain_order=True)
        .agg(valid_from=pl.col("first").first(), valid_to=pl.col("until").last())
        .drop("stay")
    )


def _prices(records: pl.LazyFrame, held: pl.DataFrame) -> pl.DataFrame:
    """Return each item's first full price and cost, and every change in them.

    An item that several feeds price goes by the first of them by name.
    """
    terms = pl.col("full_price", "cost")
    priced = records.filter(pl.any_horizontal(terms.is_not_null())).select(*RECORD_KEY, terms)
    is_first = pl.col("item_id").ne_missing(pl.col("item_id").shift())
    # Zero stands for "none yet", so that filling a gap never reaches back into another item.
    stated = pl.when(is_first | terms.is_not_null()).then(terms.fill_null(0))
    return (
        priced.join(held.lazy(), on=RECORD_KEY)
        .sort("item_id", "feed", "first")
        .filter(pl.col("feed") == pl.when(is_first).then("feed").forward_fill())
        .with_columns(stated.forward_fill())
        .filter(is_first | pl.any_horizontal(terms != terms.shift()))
        .select("item_id", terms.replace(0, None), valid_from="first")
        .collect()
    )
