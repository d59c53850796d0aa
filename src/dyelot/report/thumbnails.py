"""Small pictures of the best sellers. Each is made once, and kept by its photo's content."""

import base64
import io
from contextlib import suppress

import polars as pl
from PIL import Image

from dyelot.catalogues.cache import sighting_log
from dyelot.catalogues.fetch import fetch_photos
from dyelot.catalogues.history import record_log
from dyelot.catalogues.measure import key_of
from dyelot.errors import PhotoError
from dyelot.settings import Settings
from dyelot.store.log import Log
from dyelot.store.writer import Writer

_SIDE = 240


def thumbnails(writer: Writer, items: pl.DataFrame, settings: Settings) -> dict[str, str]:
    """Return a `data:` URL for each `item_id` whose `image` can still be had."""
    changes = writer.changes
    log = Log(changes, "thumbnails", {"key": pl.Binary(), "jpeg": pl.Binary()})
    records = record_log(changes).scan().filter(pl.col("item_id").is_in(items["item_id"].implode()))
    photos = (
        records.select("item_id", "run", "photos")
        .explode("photos")
        .unnest("photos")
        .drop_nulls("key")
    )
    wanted = (
        photos.join(items.lazy(), on=["item_id", "image"], how="semi")
        .sort("run")
        .unique("item_id", keep="last")
        .collect()
    )
    have = dict(log.scan().join(wanted.lazy(), on="key", how="semi").collect().rows())
    lacking = wanted.filter(~pl.col("key").is_in(pl.Series(list(have), dtype=pl.Binary).implode()))
    seen = sighting_log(changes).scan().join(lacking.lazy(), on="key", how="semi").sort("run")
    places = seen.unique("key", keep="last").collect()
    made = {}
    expected = {
        location: rest for location, *rest in places.select("location", "key", "recipe").rows()
    }
    for location, data in fetch_photos(list(expected), settings):
        key, recipe = expected[location]
        if key_of(data, recipe) == key:  # else it is another photo by now
            with suppress(PhotoError):
                made[key] = _small(data)
    if made:
        log.add(pl.LazyFrame({"key": list(made), "jpeg": list(made.values())}))
        log.compact()
    have |= made
    return {
        item: "data:image/jpeg;base64," + base64.b64encode(have[key]).decode()
        for item, key in wanted.select("item_id", "key").rows()
        if key in have
    }


def _small(data: bytes) -> bytes:
    from dyelot.images.sample import sample_photo  # numba, which most nights can do without

    sample = sample_photo(data, _SIDE)
    picture = Image.fromarray(sample.smooth)
    if sample.alpha is not None:
        picture = Image.composite(
            picture, Image.new("RGB", picture.size, "#f0f0f0"), Image.fromarray(sample.alpha)
        )
    picture.thumbnail((180, 180))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=70)
    return buffer.getvalue()
