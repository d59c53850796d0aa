"""Make thumbnails of the report's products, and cache them by their photos' content hash."""

import base64
from contextlib import suppress

import polars as pl

from dyelot.errors import PhotoError
from dyelot.products.catalogues.fetch_photos import fetch_available_photos
from dyelot.products.catalogues.listing_log import RECORDS
from dyelot.products.catalogues.logs import PHOTO_LOCATIONS, THUMBNAILS
from dyelot.products.catalogues.measure import content_key
from dyelot.settings import DownloadSettings
from dyelot.store.older_formats import older_photo_keys
from dyelot.store.transaction import Transaction
from dyelot.store.writer import Writer


def thumbnail_data_urls(
    writer: Writer, items: pl.DataFrame, downloads: DownloadSettings
) -> dict[str, str]:
    """Return each item's thumbnail as a JPEG `data:` URL, by item id.

    `items` has the columns `item_id` and `image`. Thumbnails that are not cached yet are made and
    added to the cache. An item is left out if it has no cached thumbnail and its photo is
    unavailable or has changed.
    """
    changes = writer.changes
    photo_keys = _latest_photo_keys(changes, items)
    cached = THUMBNAILS.scan(changes).join(photo_keys.lazy(), on="key", how="semi").collect()
    new_thumbnails = _make_thumbnails(
        changes, photo_keys.join(cached, on="key", how="anti"), downloads
    )
    if new_thumbnails.height:
        THUMBNAILS.add(changes, new_thumbnails)
        THUMBNAILS.compact(changes)
    pictures = photo_keys.join(pl.concat([cached, new_thumbnails]), on="key").select(
        "item_id", "jpeg"
    )
    return {
        item_id: "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
        for item_id, jpeg in pictures.rows()
    }


def _latest_photo_keys(changes: Transaction, items: pl.DataFrame) -> pl.DataFrame:
    """Return each item's `item_id`, with the latest `key` and `recipe` of its photo, `image`.

    The key is the hash of the photo's content. The recipe is the hash of the settings that measured
    its colours. Both come from `RECORDS`, which logs the items as each catalogue load read them.
    Later loads have higher `run` numbers.
    """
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


def _make_thumbnails(
    changes: Transaction, photos: pl.DataFrame, downloads: DownloadSettings
) -> pl.DataFrame:
    """Fetch photos from their last known locations, and return new rows for the thumbnail cache.

    `photos` has each photo's `key` (the hash of its content) and `recipe` (the hash of the settings
    that measured its colours). The recipe is needed only to recognise keys from older store
    formats. A photo is skipped if it cannot be fetched or decoded, or no longer matches its key.
    """
    # `run` numbers the pipeline's runs in order, so a key's last row is its latest location.
    locations = PHOTO_LOCATIONS.scan(changes).join(photos.lazy(), on="key").sort("run")
    photo_by_location = {
        row["location"]: row for row in locations.unique("key", keep="last").collect().to_dicts()
    }
    rows = []
    for location, data in fetch_available_photos(list(photo_by_location), downloads):
        from dyelot.photos.images.thumbnail import (
            make_thumbnail,  # loads numba, which is slow and which most runs do not need
        )

        key, recipe = photo_by_location[location]["key"], photo_by_location[location]["recipe"]
        if key in (content_key(data), *older_photo_keys(data, recipe)):
            with suppress(PhotoError):
                rows.append((key, make_thumbnail(data)))
    return pl.DataFrame(rows, THUMBNAILS.schema, orient="row")
