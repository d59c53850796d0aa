"""Reconstruct the catalogue's internal logs from its output tables, when the logs are lost.

Each item gets back the periods in which it was listed. Its earlier details, photos and colours
cannot be recovered, so every period gets the item's current ones.
"""

import datetime as dt
import secrets
from collections.abc import Iterator, Sequence

import polars as pl

from dyelot.products.catalogues.listing_log import PHOTO_SCHEMA, RECORDS, effective_loads
from dyelot.products.catalogues.logs import COLOURS, PAST_NAMES, PHOTO_ID
from dyelot.products.catalogues.measure import KEY_BYTES
from dyelot.store.ledger import Run
from dyelot.store.schemas import ITEM_DETAILS, SCHEMAS, conform
from dyelot.store.shards import SpilledFrames, shard_filters
from dyelot.store.transaction import Transaction
from dyelot.store.writer import Writer

_UNKNOWN_VERSION = "0"  # stands for a lost recipe, or for the lost version of the naming model


def rebuild_history(
    writer: Writer, calibration: int | None, family_corrected_ids: pl.Series
) -> None:
    """Rebuild the lost logs of catalogue changes, photo colours and colour names.

    The logs are rebuilt from the output tables. The rebuilt rows replace the whole log of catalogue
    changes when the run commits. `calibration` is the number of the `dyelot calibrate` run that
    named the colours, if one did.

    `family_corrected_ids` are the items that the user corrected only to a colour family, such as
    green. Their palettes still came from their photos, so they are restored as photo colours.
    """
    changes = writer.changes
    loads = effective_loads(writer.loads("catalogue"))
    periods = _listed_periods(changes, loads)
    is_family_corrected = pl.col("item_id").is_in(family_corrected_ids.implode())
    items = _published_items(changes, periods).with_columns(
        colour_source=pl.when(is_family_corrected).then(pl.lit("photo")).otherwise("colour_source"),
        confidence=pl.when(~is_family_corrected).then("confidence"),
    )
    records = SpilledFrames(changes)
    for shard in shard_filters(items):
        shard_items = items.filter(shard).collect()
        photos = _rebuild_photos(shard_items, changes.read("images").filter(shard).collect())
        colours = _rebuild_colours(
            shard_items, photos, changes.read("palettes").filter(shard).collect()
        )
        COLOURS.add(changes, conform(COLOURS.schema, colours, pad=True))
        names = colours.drop_nulls("photo_family").with_columns(
            model=pl.lit(_UNKNOWN_VERSION),
            calibration=pl.lit(calibration),
            run=writer.runs[-1].number,
        )
        PAST_NAMES.add(changes, names)
        content = _listing_log_content(
            shard_items, photos, changes.read("skus").filter(shard).collect()
        )
        events = pl.concat(_listing_events(periods.filter(shard).collect(), loads))
        listed = events.filter("listed").join(content, on="item_id")
        listed = _with_feed_skus(listed, changes.read("feed_skus").filter(shard).collect())
        records.add(pl.concat([listed, events.filter(listed=False)], how="diagonal"))
    RECORDS.replace(changes, records.scan())


def _listed_periods(changes: Transaction, loads: Sequence[Run]) -> pl.LazyFrame:
    """Return the periods in which each item was listed, from the table `listings`.

    If that table is lost too, each item is assumed to have been in the first feed from the day on
    which it was first seen to the day on which it was last seen.
    """
    listings = changes.read("listings")
    if listings.head(1).collect().height:
        return listings
    return changes.read("items").select(
        "item_id",
        feed=pl.lit(loads[0].name),
        valid_from="first_seen",
        valid_to=pl.col("last_seen") + dt.timedelta(1),
    )


def _published_items(changes: Transaction, periods: pl.LazyFrame) -> pl.LazyFrame:
    """Return the table `items`, or a substitute built from the other tables if `items` is lost.

    In the substitute, an item has no details, and its palette is assumed to come from its first
    photo that did not fail.
    """
    items = changes.read("items")
    if items.head(1).collect().height:
        return items
    images = changes.read("images").filter(status="ok").unique("item_id", keep="first")
    colours = changes.read("palettes").filter(rank=1).with_columns(colour_source=pl.lit("photo"))
    listed = periods.select("item_id").unique().join(images, on="item_id", how="left")
    return conform(SCHEMAS["items"], listed.join(colours, on="item_id", how="left"), pad=True)


def _rebuild_photos(items: pl.DataFrame, images: pl.DataFrame) -> pl.DataFrame:
    """Rebuild each item's photos for the catalogue's change log, from the output table `images`.

    The real content hashes are lost, so each usable photo gets a random `key` instead. `recipe` is
    the hash of the settings with which the photos were measured. The rows come in this order:

    - Failed photos, which have a `reason`.
    - The `chosen` photo, which set the item's colours. If its file has since gone, it also has a
      row among the failed photos.
    - The other usable photos.
    """
    recipes = images.group_by("item_id").agg(pl.col("recipe").first())
    attempted = images.drop_nulls("image").select(
        "item_id", "image", "reason", "detail", flags=pl.col("flags").list.join(" ")
    )
    succeeded = attempted.filter(pl.col("reason").is_null())
    chosen = items.drop_nulls("image").select("item_id", "image", chosen=True)
    usable = pl.concat(
        [
            chosen.join(succeeded, on=["item_id", "image"], how="left"),
            succeeded.join(chosen, on=["item_id", "image"], how="anti").with_columns(chosen=False),
        ],
        how="diagonal",
    )
    keys = pl.Series(
        [secrets.token_bytes(KEY_BYTES) for _ in range(usable.height)], dtype=pl.Binary
    )
    photos = pl.concat(
        [attempted.drop_nulls("reason"), usable.with_columns(key=keys)], how="diagonal"
    )
    photos = photos.join(recipes, on="item_id", how="full", coalesce=True, maintain_order="left")
    return photos.with_columns(pl.col("recipe").fill_null(_UNKNOWN_VERSION))


def _rebuild_colours(
    items: pl.DataFrame, photos: pl.DataFrame, palettes: pl.DataFrame
) -> pl.DataFrame:
    """Return rows for the log of photo colours, from the output tables `items` and `palettes`.

    The `chosen` photo, which set an item's colours, gets the item's palette. In that palette,
    `main` marks the first colour with the item's own colour family and hex code. A palette that
    came from a user's correction or a spectrum is not used. Each photo that gets no palette has one
    row, with its warning `flags` and no colour.
    """
    is_from_photo = ~pl.col("colour_source").is_in(["correction", "spectrum"])
    item_family = pl.when(is_from_photo & pl.col("hex").is_not_null()).then("family")
    predictions = items.select(
        *("item_id", "pattern"), photo_family=pl.coalesce("photo_family", item_family), chosen=True
    )
    from_photo = items.filter(is_from_photo).select(
        *("item_id", "multicolour", "confidence", "colour_source"),
        item_colour=pl.struct("family", "hex"),
        chosen=True,
    )
    is_item_colour = pl.struct("family", "hex") == pl.col("item_colour")
    colours = palettes.join(from_photo, on="item_id").with_columns(
        main=pl.col("rank") == pl.when(is_item_colour).then("rank").min().over("item_id")
    )
    return (
        photos.drop_nulls("key")
        .select("item_id", "chosen", "flags", *PHOTO_ID)
        .join(predictions, on=["item_id", "chosen"], how="left")
        .join(colours, on=["item_id", "chosen"], how="left")
        .with_columns(pl.col("rank").fill_null(1), pl.col("flags").fill_null(""))
    )


def _listing_log_content(
    items: pl.DataFrame, photos: pl.DataFrame, skus: pl.DataFrame
) -> pl.DataFrame:
    """Return what the listing log stores for each item: its details, photos, SKUs and `recipe`.

    The recipe is the hash of the palette settings with which the item's photos were measured. A
    style that dyelot inferred is left out, since no listing stated it.
    """
    recipes = photos.group_by("item_id").agg(pl.col("recipe").first())
    photo_lists = (
        photos.drop_nulls("image").group_by("item_id").agg(photos=pl.struct(*PHOTO_SCHEMA))
    )
    extra_skus = skus.filter(pl.col("sku") != pl.col("item_id"))
    return (
        items.with_columns(style=pl.when(style_source="listing").then("style"))
        .select("item_id", *ITEM_DETAILS)
        .join(recipes, on="item_id", how="left")
        .join(photo_lists, on="item_id", how="left")
        .join(
            extra_skus.group_by("item_id").agg(skus=pl.col("sku").sort()), on="item_id", how="left"
        )
        .with_columns(pl.col("recipe").fill_null(_UNKNOWN_VERSION))
    )


def _with_feed_skus(records: pl.DataFrame, feed_skus: pl.DataFrame) -> pl.DataFrame:
    """Add the SKUs from the table `feed_skus` to the list `skus` in each matching row of `records`.

    That table holds the SKUs that belong to different items in different feeds (each one shop's
    series of catalogue files), so rows are matched on both feed and item.
    """
    extra_skus = feed_skus.filter(pl.col("sku") != pl.col("item_id"))
    sku_lists = extra_skus.group_by("feed", "item_id").agg(feed_skus="sku")
    combined = pl.concat_list(pl.col("skus").fill_null([]), "feed_skus").list.sort()
    records = records.join(sku_lists, on=["feed", "item_id"], how="left")
    return records.with_columns(skus=pl.coalesce(combined, "skus")).drop("feed_skus")


def _listing_events(periods: pl.DataFrame, loads: Sequence[Run]) -> Iterator[pl.DataFrame]:
    """Yield, for each load, the items that it added or removed since its feed's previous load.

    `listed` is true for an added item and false for a removed item.
    """

    def listed_on(date: dt.date) -> pl.Expr:
        """Return a mask of the listing periods that include a date."""
        has_ended = (pl.col("valid_to") <= date).fill_null(False)
        return (pl.col("valid_from") <= date) & ~has_ended

    previous_dates: dict[str | None, dt.date] = {}  # by feed
    for load in loads:
        now, before = listed_on(load.day), listed_on(previous_dates.get(load.name, dt.date.min))
        previous_dates[load.name] = load.day
        yield (
            periods.filter(now != before, feed=load.name)
            # An item with two rows left one period and entered another, so it is still listed.
            .filter(pl.col("item_id").is_unique())
            .select("feed", "item_id", run=load.number, listed=now)
        )
