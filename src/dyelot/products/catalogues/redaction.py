"""Photos whose URLs hold secrets: how they are shown, told apart and found again."""

import re

import polars as pl
import xxhash

from dyelot.io.urls import (
    HARMLESS,
    HIDDEN,
    RENDITION,
    SECRET_SEGMENT,
    VERSION,
    redact_url,
    split_secrets,
)
from dyelot.photos.images.formats import EXTENSIONS
from dyelot.products.catalogues.locations import FORBIDDEN

_EXTENSION = rf"\.(?:{'|'.join(EXTENSIONS)})"
_NAMED_FILE = re.compile(rf"(?i)(?P<stem>.*?){_EXTENSION}(?:[?;#](?P<query>.*))?")
# Most locations plainly have nothing to hide. Polars tells those, and Python sees only the rest.
_PLAIN = rf"(?i)^[^?#;=@]*(?:\?{HARMLESS}(?:&{HARMLESS})*)?$"
_IS_RENDITION = re.compile(rf"(?i)(?:{RENDITION})=")
# These change while the photo stays the item's: its version, and S3's and Google's signatures.
_IS_PASSING = re.compile(rf"(?i)(?:{VERSION})=|x-(?:amz|goog)-")


def _may_hide(text: pl.Expr) -> pl.Expr:
    return ~text.str.contains(_PLAIN) | text.str.contains(f"(?i)%3f|{SECRET_SEGMENT}")


def public_images(images: pl.Series, on_web: pl.Series) -> pl.Series:
    """Return photos' names as written, less any secrets."""
    frame = pl.DataFrame({"image": images, "web": on_web}).with_row_index()
    doubtful = frame.filter(_may_hide(pl.col("image")))
    public = [
        split_secrets(image, web=web).public for image, web in doubtful["image", "web"].iter_rows()
    ]
    return images.clone().scatter(doubtful["index"], pl.Series(public, dtype=pl.String))


def with_public_images(photos: pl.DataFrame) -> pl.DataFrame:
    """Hide the secrets in `image`, and number an item's photos that then look the same."""
    on_web = photos["location"].str.contains("(?i)^https?://")
    photos = photos.with_columns(image=public_images(photos["image"], on_web))
    image = pl.col("image")
    if not photos["image"].str.contains(HIDDEN, literal=True).any():
        return photos
    number = pl.int_range(1, pl.len() + 1).over("item_id", "image")
    return photos.with_columns(
        image=pl.when(number > 1).then(pl.format("{} ({})", image, number)).otherwise(image)
    )


def ids_from_images(images: pl.Series) -> pl.Series:
    """Give the items of a listing without ids the names of their photos, less the extension."""
    image = pl.col("image")
    frame = images.to_frame("image").with_row_index()
    is_address = image.str.contains("://", literal=True) | image.str.contains("?", literal=True)
    odd = frame.filter(is_address, _may_hide(image) | image.str.contains("?", literal=True))
    ids = pl.Series([_id_of(address) for address in odd["image"]], dtype=pl.String)
    return images.str.replace(f"(?i){_EXTENSION}$", "").scatter(odd["index"], ids)


def _id_of(cell: str) -> str:
    """Whatever may tell two photos apart stays in the id: as it is, or if hidden, as a hash."""
    address = re.split(r"\||[,;\s]+(?=https?://)", cell)[0]
    public, hidden = split_secrets(address, web=True)
    named = _NAMED_FILE.fullmatch(public)
    if named:
        parameters = re.split("[?&;#]", named["query"] or "")
        telling = [p for p in parameters if p and HIDDEN not in p and not _IS_RENDITION.match(p)]
        public = f"{named['stem']}?{'&'.join(telling)}" if telling else named["stem"]
    hidden = [p for p in hidden if not _IS_PASSING.match(p)]
    if not hidden:
        return public
    return f"{public}#{xxhash.xxh3_64_hexdigest('&'.join(hidden).encode())}"


def has_hashed_id(item_id: pl.Expr) -> pl.Expr:
    """Tell the ids that `ids_from_images` had to hash."""
    return item_id.str.contains("#[0-9a-f]{16}$")


def on_record(url: str) -> str:
    """Return a URL as the store keeps it: a hash stands in for one with secrets."""
    if redact_url(url) == url:
        return url
    return f"{FORBIDDEN}{xxhash.xxh3_128_hexdigest(url.encode())}"
