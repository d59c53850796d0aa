"""Make up the catalogue's history from its public tables, when its logs are lost.

Each item gets its stays back, and in all of them the details, photos and colours that it has now.
"""

import datetime as dt
import secrets
from collections.abc import Iterator, Sequence

import polars as pl

from dyelot.products.catalogues.listing_log import PHOTO, RECORDS, standing
from dyelot.products.catalogues.logs import COLOURS, PAST_NAMES, PHOTO_ID
from dyelot.products.catalogues.measure import KEY_BYTES
from dyelot.store.ledger import Run
from dyelot.store.schemas import DETAILS, SCHEMAS, conform
from dyelot.store.shards import SpilledFrames, shards
from dyelot.store.transaction import Transaction
from dyelot.store.writer import Writer

_UNKNOWN = "0"  # for a recipe, and for the model that gave a name


def rebuild_history(writer: Writer, calibration: int | None, refiled: pl.Series) -> None:
    """Stage records in place of all that there are, and colours and names for their photos.

    The `refiled` items are corrected, but have their photos' palettes.
    """
    changes = writer.changes
    loads = standing(writer.loads("catalogue"))
    stays = _stays(changes, loads)
    is_refiled = pl.col("item_id").is_in(refiled.implode())
    items = _items(changes, stays).with_columns(
        colour_source=pl.when(is_refiled).then(pl.lit("photo")).otherwise("colour_source"),
        confidence=pl.when(~is_refiled).then("confidence"),
    )
    records = SpilledFrames(changes)
    for shard in shards(items):
        own = items.filter(shard).collect()
        photos = _photos(own, changes.read("images").filter(shard).collect())
        colours = _colours(own, photos, changes.read("palettes").filter(shard).collect())
        COLOURS.add(changes, conform(COLOURS.schema, colours, pad=True))
        named = colours.drop_nulls("photo_family").with_columns(
            model=pl.lit(_UNKNOWN), calibration=pl.lit(calibration), run=writer.runs[-1].number
        )
        PAST_NAMES.add(changes, named)
        content = _content(own, photos, changes.read("skus").filter(shard).collect())
        moves = pl.concat(_moves(stays.filter(shard).collect(), loads))
        listed = moves.filter("listed").join(content, on="item_id")
        listed = _with_feed_skus(listed, changes.read("feed_skus").filter(shard).collect())
        records.add(pl.concat([listed, moves.filter(listed=False)], how="diagonal"))
    RECORDS.replace(changes, records.scan())


def _stays(changes: Transaction, loads: Sequence[Run]) -> pl.LazyFrame:
    """Without `listings`, an item is taken to have been in the first feed whenever it was seen."""
    listings = changes.read("listings")
    if listings.head(1).collect().height:
        return listings
    return changes.read("items").select(
        "item_id",
        feed=pl.lit(loads[0].name),
        valid_from="first_seen",
        valid_to=pl.col("last_seen") + dt.timedelta(1),
    )


def _items(changes: Transaction, stays: pl.LazyFrame) -> pl.LazyFrame:
    """Without `items`, an item has no details, and its palette is that of its first good photo."""
    items = changes.read("items")
    if items.head(1).collect().height:
        return items
    images = changes.read("images").filter(status="ok").unique("item_id", keep="first")
    firsts = changes.read("palettes").filter(rank=1).with_columns(colour_source=pl.lit("photo"))
    known = stays.select("item_id").unique().join(images, on="item_id", how="left")
    return conform(SCHEMAS["items"], known.join(firsts, on="item_id", how="left"), pad=True)


def _photos(items: pl.DataFrame, images: pl.DataFrame) -> pl.DataFrame:
    """Return each item's photos: the failed ones, then the `chosen` one, then the others.

    The chosen one may be among the failed too, if it is gone and its old colours stand.
    """
    recipes = images.group_by("item_id").agg(pl.col("recipe").first())
    tried = images.drop_nulls("image").select(
        "item_id", "image", "reason", "detail", flags=pl.col("flags").list.join(" ")
    )
    good = tried.filter(pl.col("reason").is_null())
    chosen = items.drop_nulls("image").select("item_id", "image", chosen=True)
    usable = pl.concat(
        [
            chosen.join(good, on=["item_id", "image"], how="left"),
            good.join(chosen, on=["item_id", "image"], how="anti").with_columns(chosen=False),
        ],
        how="diagonal",
    )
    keys = pl.Series(
        [secrets.token_bytes(KEY_BYTES) for _ in range(usable.height)], dtype=pl.Binary
    )
    photos = pl.concat([tried.drop_nulls("reason"), usable.with_columns(key=keys)], how="diagonal")
    photos = photos.join(recipes, on="item_id", how="full", coalesce=True, maintain_order="left")
    return photos.with_columns(pl.col("recipe").fill_null(_UNKNOWN))


def _colours(items: pl.DataFrame, photos: pl.DataFrame, palettes: pl.DataFrame) -> pl.DataFrame:
    """Give a chosen photo its item's palette, if that came from it. Others have only flags."""
    is_measured = ~pl.col("colour_source").is_in(["correction", "spectrum"])
    own_family = pl.when(is_measured & pl.col("hex").is_not_null()).then("family")
    answers = items.select(
        *("item_id", "pattern"), photo_family=pl.coalesce("photo_family", own_family), chosen=True
    )
    from_photo = items.filter(is_measured).select(
        *("item_id", "multicolour", "confidence", "colour_source"),
        own=pl.struct("family", "hex"),
        chosen=True,
    )
    is_own = pl.struct("family", "hex") == pl.col("own")
    colours = palettes.join(from_photo, on="item_id").with_columns(
        main=pl.col("rank") == pl.when(is_own).then("rank").min().over("item_id")
    )
    return (
        photos.drop_nulls("key")
        .select("item_id", "chosen", "flags", *PHOTO_ID)
        .join(answers, on=["item_id", "chosen"], how="left")
        .join(colours, on=["item_id", "chosen"], how="left")
        .with_columns(pl.col("rank").fill_null(1), pl.col("flags").fill_null(""))
    )


def _content(items: pl.DataFrame, photos: pl.DataFrame, skus: pl.DataFrame) -> pl.DataFrame:
    """Return what each item's records hold."""
    recipes = photos.group_by("item_id").agg(pl.col("recipe").first())
    lists = photos.drop_nulls("image").group_by("item_id").agg(photos=pl.struct(*PHOTO))
    others = skus.filter(pl.col("sku") != pl.col("item_id"))
    return (
        items.with_columns(style=pl.when(style_source="listing").then("style"))
        .select("item_id", *DETAILS)
        .join(recipes, on="item_id", how="left")
        .join(lists, on="item_id", how="left")
        .join(others.group_by("item_id").agg(skus=pl.col("sku").sort()), on="item_id", how="left")
        .with_columns(pl.col("recipe").fill_null(_UNKNOWN))
    )


def _with_feed_skus(records: pl.DataFrame, feed_skus: pl.DataFrame) -> pl.DataFrame:
    """Add to each record the SKUs that are its item's in its feed alone."""
    others = feed_skus.filter(pl.col("sku") != pl.col("item_id"))
    lists = others.group_by("feed", "item_id").agg(own="sku")
    both = pl.concat_list(pl.col("skus").fill_null([]), "own").list.sort()
    records = records.join(lists, on=["feed", "item_id"], how="left")
    return records.with_columns(skus=pl.coalesce(both, "skus")).drop("own")


def _moves(stays: pl.DataFrame, loads: Sequence[Run]) -> Iterator[pl.DataFrame]:
    """Yield the items that each load has `listed` or dropped, against its feed's previous one."""

    def listed_on(date: dt.date) -> pl.Expr:
        has_ended = (pl.col("valid_to") <= date).fill_null(False)
        return (pl.col("valid_from") <= date) & ~has_ended

    previous: dict[str | None, dt.date] = {}
    for load in loads:
        now, before = listed_on(load.day), listed_on(previous.get(load.name, dt.date.min))
        previous[load.name] = load.day
        yield (
            stays.filter(now != before, feed=load.name)
            .filter(pl.col("item_id").is_unique())  # else it has left one stay for another
            .select("feed", "item_id", run=load.number, listed=now)
        )
