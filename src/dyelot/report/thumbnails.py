"""Small pictures of the best sellers. Each is made once, and kept by its photo's content."""

import base64
from contextlib import suppress

import polars as pl

from dyelot.errors import PhotoError
from dyelot.products.catalogues.fetch_photos import fetch_photos
from dyelot.products.catalogues.listing_log import RECORDS
from dyelot.products.catalogues.logs import PHOTO_LOCATIONS, THUMBNAILS
from dyelot.products.catalogues.measure import content_key
from dyelot.settings import DownloadSettings
from dyelot.store.older_formats import older_photo_keys
from dyelot.store.transaction import Transaction
from dyelot.store.writer import Writer


def thumbnails(writer: Writer, items: pl.DataFrame, downloads: DownloadSettings) -> dict[str, str]:
    """Return a `data:` URL for each `item_id` whose `image` can still be had."""
    changes = writer.changes
    wanted = _photos_of(changes, items)
    kept = THUMBNAILS.scan(changes).join(wanted.lazy(), on="key", how="semi").collect()
    made = _make(changes, wanted.join(kept, on="key", how="anti"), downloads)
    if made.height:
        THUMBNAILS.add(changes, made)
        THUMBNAILS.compact(changes)
    pictures = wanted.join(pl.concat([kept, made]), on="key").select("item_id", "jpeg")
    return {
        item: "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
        for item, jpeg in pictures.rows()
    }


def _photos_of(changes: Transaction, items: pl.DataFrame) -> pl.DataFrame:
    """Return the last `key` that each item's `image` had, with its `recipe`."""
    records = RECORDS.scan(changes).filter(pl.col("item_id").is_in(items["item_id"].implode()))
    return (
        records.select("item_id", "run", "recipe", "photos")
        .explode("photos")
        .unnest("photos")
        .drop_nulls("key")
        .join(items.lazy(), on=["item_id", "image"], how="semi")
        .sort("run")
        .unique("item_id", keep="last")
        .select("item_id", "key", "recipe")
        .collect()
    )


def _make(changes: Transaction, photos: pl.DataFrame, downloads: DownloadSettings) -> pl.DataFrame:
    """Fetch photos from where they were last seen, and shrink those that have not changed."""
    seen = PHOTO_LOCATIONS.scan(changes).join(photos.lazy(), on="key").sort("run")
    places = {row["location"]: row for row in seen.unique("key", keep="last").collect().to_dicts()}
    made = []
    for location, data in fetch_photos(list(places), downloads):
        from dyelot.photos.images.thumbnail import (
            make_thumbnail,  # numba, which most nights can do without
        )

        key, recipe = places[location]["key"], places[location]["recipe"]
        if key in (content_key(data), *older_photo_keys(data, recipe)):
            with suppress(PhotoError):
                made.append((key, make_thumbnail(data)))
    return pl.DataFrame(made, THUMBNAILS.schema, orient="row")
