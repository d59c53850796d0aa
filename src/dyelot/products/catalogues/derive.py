"""Derive the catalogue's tables from the listing log. The order of loading makes no difference."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from dyelot.errors import Reason
from dyelot.products.catalogues.listing_log import (
    RECORD_KEY,
    RECORDS,
    effective_loads,
    validity_periods,
)
from dyelot.products.catalogues.logs import COLOURS, PHOTO_ID, has_key_of
from dyelot.products.catalogues.placeholders import find_placeholders
from dyelot.products.catalogues.records import (
    dated_records,
    listed_photos,
    photo_keys,
    with_date_range,
)
from dyelot.products.catalogues.skus import sku_claims
from dyelot.store.ledger import Run
from dyelot.store.schemas import ITEM_DETAILS
from dyelot.store.shards import shard_filters
from dyelot.store.writer import Writer

# When a listing leaves a detail empty, the item keeps its earlier value. These details are the
# exception, since an item that has ended may come back.
_NOT_CARRIED_FORWARD = ("ended",)


class Catalogue(NamedTuple):
    """One shard of the catalogue's tables, before the items are given their colours."""

    items: pl.DataFrame
    """Each item's details, with the `PHOTO_ID` and `image` of the photo that sets its colours."""
    listings: pl.DataFrame
    """The periods during which each item was listed in each feed."""
    prices: pl.DataFrame
    """The history of each item's full price and cost."""
    images: pl.DataFrame
    """The status of each photo of each item."""
    sku_claims: pl.DataFrame
    """The SKUs that each feed has listed under each item, as input for `assign_skus`."""


def read_catalogue(writer: Writer) -> Iterator[Catalogue]:
    """Yield the catalogue's tables, derived from the store's logs, in shards by `item_id`.

    The rows of failed or undone loads are ignored.
    """
    records = RECORDS.scan(writer.changes)
    colours = COLOURS.scan(writer.changes)
    loads = writer.loads("catalogue")
    placeholders = find_placeholders(records, colours, loads)
    for shard in shard_filters(records):
        yield _derive_shard(records.filter(shard).collect().lazy(), colours, loads, placeholders)


def _derive_shard(
    records: pl.LazyFrame, colours: pl.LazyFrame, loads: Sequence[Run], placeholders: pl.Series
) -> Catalogue:
    """Derive the catalogue's tables for the items in one shard of the catalogue's change log.

    `records` holds that shard, with a row for each version of an item. `colours` is the log of
    measured palettes, and `placeholders` holds the content hashes of "no image" pictures.
    """
    periods = validity_periods(records, effective_loads(loads)).collect()
    item_versions = with_date_range(records, periods)
    flags = _photo_flags(records, colours, placeholders)
    photos = _with_flags(listed_photos(item_versions), flags)
    candidates = photos
    # A photo with a failure `reason` and no content hash (`key`) could not be read this time. Its
    # item keeps the colours from an earlier load.
    missing = photos.filter(pl.col("reason").is_not_null(), pl.col("key").is_null())
    if missing.height:
        candidates = pl.concat(
            [photos, _with_flags(_photo_history(missing, records, loads), flags)]
        )
    items = _latest_details(item_versions).join(
        _choose_photos(candidates), on="item_id", how="left"
    )
    return Catalogue(
        items.sort("item_id"),
        _listings_table(periods),
        _prices_table(records, periods),
        images_table(_drop_superseded_urls(photos), item_versions),
        sku_claims(item_versions),
    )


def _photo_flags(
    records: pl.LazyFrame, colours: pl.LazyFrame, placeholders: pl.Series
) -> pl.DataFrame:
    """Return the warning `flags` and `has_colours` of each measured photo in the listing log.

    `records` holds rows of that log. The photos whose content hashes are in `placeholders` ("no
    image" pictures) also get the flag "placeholder".
    """
    flags = (
        colours.filter(has_key_of(photo_keys(records).collect()), rank=1)
        .select(*PHOTO_ID, "flags", has_colours=pl.col("share").is_not_null())
        .unique(PHOTO_ID)
    )
    is_placeholder = pl.col("key").is_in(placeholders.implode())
    with_placeholder_flag = (pl.col("flags") + " placeholder").str.strip_chars()
    return flags.with_columns(
        flags=pl.when(is_placeholder).then(with_placeholder_flag).otherwise("flags")
    ).collect()


def _with_flags(photos: pl.DataFrame, flags: pl.DataFrame) -> pl.DataFrame:
    """Add each photo's warning `flags` and `has_colours`: "" and false if it was never measured."""
    return photos.join(flags, on=PHOTO_ID, how="left", maintain_order="left").with_columns(
        pl.col("flags").fill_null(""), pl.col("has_colours").fill_null(False)
    )


def _photo_history(
    missing: pl.DataFrame, records: pl.LazyFrame, loads: Sequence[Run]
) -> pl.DataFrame:
    """Return what each earlier load recorded for the `missing` photos, which cannot now be read.

    This lets an item keep the colours that were measured while its photo could still be read. All
    `loads` count, even one that a later load for the same date replaced. `records` is the change
    log, with a row for each version of an item.
    """
    item_records = records.join(missing.lazy(), on="item_id", how="semi")
    photos = listed_photos(dated_records(item_records, loads))
    return photos.join(missing, on=["item_id", "image"], how="semi")


def _choose_photos(photos: pl.DataFrame) -> pl.DataFrame:
    """Choose the photo that sets each item's colours.

    Photos that failed (they have a `reason`) and "no image" placeholders are never chosen. Among
    the rest, these preferences apply in order:

    - The photo's colours are still in the store.
    - The photo is in the newest catalogue file, going by the `last` date on which it was listed.
      Ties go to the first feed by name, and then to the latest run.
    - The photo is not flagged as a busy scene.
    - The photo has the first `position` among the item's photos.
    """
    usable = photos.filter(pl.col("reason").is_null(), ~pl.col("flags").str.contains("placeholder"))
    preference = (
        ~pl.col("has_colours"),  # a photo's colours may have been lost in a repair of the store
        -pl.col("last").cast(pl.Int32),
        pl.col("feed"),
        -pl.col("run"),
        pl.col("flags").str.contains("busy"),
        pl.col("position"),
    )
    best = usable.sort(preference).unique("item_id", keep="first")
    return best.select("item_id", *PHOTO_ID, "image")


def _latest_details(item_versions: pl.DataFrame) -> pl.DataFrame:
    """Return each item's latest details, and the first and last date on which it was listed.

    `item_versions` has a row for each version of each item, newest first. An empty detail, such as
    a title, takes its value from an older version, except for the details in
    `_NOT_CARRIED_FORWARD`.
    """
    carried_forward = [name for name in ITEM_DETAILS if name not in _NOT_CARRIED_FORWARD]
    return item_versions.group_by("item_id").agg(
        pl.col(carried_forward).drop_nulls().first(),
        pl.col(_NOT_CARRIED_FORWARD).first(),
        first_seen=pl.col("first").min(),
        last_seen=pl.col("last").max(),
    )


def _drop_superseded_urls(photos: pl.DataFrame) -> pl.DataFrame:
    """Keep only the latest URL of an item's photo, where the same content has had several URLs.

    `key` is the photo's content hash, and `last` is the last date on which the catalogue gave the
    URL. File paths, and photos with no hash, are always kept.
    """
    is_url = pl.col("image").str.contains("://", literal=True)
    if not photos.select(is_url.any()).item():
        return photos
    is_latest = pl.col("last") == pl.col("last").max().over("item_id", "key")
    return photos.filter(is_latest | ~is_url | pl.col("key").is_null())


def images_table(photos: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of the output table `images`: whether each item's photos could be measured.

    `photos` must be sorted newest first, as only the newest row of each photo is kept. A failed
    photo has a `reason` and a longer `detail`. An item that never had a photo gets one failed row.
    `recipe` is the hash of the palette settings that were used.
    """
    no_photo = items.join(photos, on="item_id", how="anti").unique("item_id", keep="first")
    no_photo = no_photo.select(
        "item_id", "recipe", reason=pl.lit(Reason.NO_IMAGE.value), detail=pl.lit("none is listed")
    )
    status = pl.when(pl.col("reason").is_null()).then(pl.lit("ok")).otherwise(pl.lit("failed"))
    flags = pl.col("flags").fill_null("").str.extract_all(r"\w+")
    return (
        pl.concat([photos.unique(["item_id", "image"], keep="first"), no_photo], how="diagonal")
        .select("item_id", "image", "reason", "detail", "recipe", status=status, flags=flags)
        .sort("item_id", "image")
    )


def _listings_table(periods: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of the output table `listings`: when each item was in each shop's catalogue.

    `periods` has a row for each period in which a shop's `feed` listed one version of an item, from
    the date `first` up to but not including `until`. An item's periods are merged where one ends on
    the day the next begins.
    """
    continues = (
        pl.col("feed").eq_missing(pl.col("feed").shift())
        & pl.col("item_id").eq_missing(pl.col("item_id").shift())
        & pl.col("first").eq_missing(pl.col("until").shift())
    )
    return (
        periods.sort("feed", "item_id", "first")
        .group_by("feed", "item_id", (~continues).cum_sum().alias("period"), maintain_order=True)
        .agg(valid_from=pl.col("first").first(), valid_to=pl.col("until").last())
        .drop("period")
    )


def _prices_table(records: pl.LazyFrame, periods: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of the output table `prices`: each item's full price and cost over time.

    `records` has a row for each version of an item, and `periods` gives the `first` date of each
    period in which the version applied. The result has a row for an item's first amounts and for
    every change. An empty amount keeps its previous value. If several feeds (each one shop's series
    of catalogue files) price an item, only the feed whose name sorts first counts.
    """
    amounts = pl.col("full_price", "cost")
    priced = records.filter(pl.any_horizontal(amounts.is_not_null())).select(*RECORD_KEY, amounts)
    starts_item = pl.col("item_id").ne_missing(pl.col("item_id").shift())
    # Zero stands for "no value yet", so that the forward fill never copies from the previous item.
    stated = pl.when(starts_item | amounts.is_not_null()).then(amounts.fill_null(0))
    return (
        priced.join(periods.lazy(), on=RECORD_KEY)
        .sort("item_id", "feed", "first")
        .filter(pl.col("feed") == pl.when(starts_item).then("feed").forward_fill())
        .with_columns(stated.forward_fill())
        .filter(starts_item | pl.any_horizontal(amounts != amounts.shift()))
        .select("item_id", amounts.replace(0, None), valid_from="first")
        .collect()
    )
