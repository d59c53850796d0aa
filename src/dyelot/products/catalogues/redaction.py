"""Redact the secrets in photo URLs, while keeping the photos distinct in ids and in the cache."""

import re

import polars as pl
import xxhash

from dyelot.io.urls import (
    REDACTED,
    RENDITION_PARAMETERS,
    SAFE_PARAMETER,
    SECRET_SEGMENT,
    VERSION_PARAMETERS,
    is_http,
    split_secrets,
)
from dyelot.photos.images.formats import EXTENSIONS
from dyelot.products.catalogues.locations import FORBIDDEN_PREFIX

_EXTENSION = rf"\.(?:{'|'.join(EXTENSIONS)})"
_STEM_AND_QUERY = re.compile(rf"(?i)(?P<stem>.*?){_EXTENSION}(?:[?;#](?P<query>.*))?")
# Most locations plainly hold no secret. Polars matches those, so Python parses only the rest.
_NO_SECRETS = rf"(?i)^[^?#;=@]*(?:\?{SAFE_PARAMETER}(?:&{SAFE_PARAMETER})*)?$"
# These parameters choose a photo's version, size or format, and not which photo it is.
_RENDITION_PARAMETER = re.compile(rf"(?i)(?:{RENDITION_PARAMETERS})=")
# These parameters change while the item stays the same: a version, and S3's or Google's signature.
_VOLATILE_PARAMETER = re.compile(rf"(?i)(?:{VERSION_PARAMETERS})=|x-(?:amz|goog)-")


def _may_hold_secrets(location: pl.Expr) -> pl.Expr:
    """Return a mask of the photo paths and URLs that may hold a secret, such as a signature.

    The test is fast and cautious, so it also marks some locations that need no redacting.
    """
    return ~location.str.contains(_NO_SECRETS) | location.str.contains(f"(?i)%3f|{SECRET_SEGMENT}")


def redact_images(images: pl.Series, is_web: pl.Series) -> pl.Series:
    """Return photos' paths or URLs as the listing wrote them, but with any secrets redacted.

    `is_web` marks the HTTP photos. In other locations, `#`, `;` and `=` are ordinary characters.
    """
    frame = pl.DataFrame({"image": images, "web": is_web}).with_row_index()
    suspects = frame.filter(_may_hold_secrets(pl.col("image")))
    if suspects.is_empty():
        return images
    redacted = [
        split_secrets(image, web=web).public for image, web in suspects["image", "web"].iter_rows()
    ]
    return images.clone().scatter(suspects["index"], pl.Series(redacted, dtype=pl.String))


def with_redacted_images(photos: pl.DataFrame) -> pl.DataFrame:
    """Redact the secrets in the `image` column.

    Where that leaves several of an item's photos with the same text, the later photos get the
    suffixes ` (2)`, ` (3)` and so on.
    """
    is_web = photos["location"].str.contains("(?i)^https?://")
    photos = photos.with_columns(image=redact_images(photos["image"], is_web))
    image = pl.col("image")
    if not photos["image"].str.contains(REDACTED, literal=True).any():
        return photos
    number = pl.int_range(1, pl.len() + 1).over("item_id", "image")
    return photos.with_columns(
        image=pl.when(number > 1).then(pl.format("{} ({})", image, number)).otherwise(image)
    )


def ids_from_images(images: pl.Series) -> pl.Series:
    """Return item ids for a listing that has none: each photo's path or URL without its extension.

    For a URL with parameters or secrets, `_id_from_url` makes an id that reveals no secret.
    """
    image = pl.col("image")
    frame = images.to_frame("image").with_row_index()
    is_url = image.str.contains("://", literal=True) | image.str.contains("?", literal=True)
    to_parse = frame.filter(
        is_url, _may_hold_secrets(image) | image.str.contains("?", literal=True)
    )
    ids = pl.Series([_id_from_url(url) for url in to_parse["image"]], dtype=pl.String)
    return images.str.replace(f"(?i){_EXTENSION}$", "").scatter(to_parse["index"], ids)


def _id_from_url(cell: str) -> str:
    """Return an item id, made from the first photo URL in a cell, that reveals no secret.

    The id is the URL without its file extension. Its parameters are treated as follows:

    - Those that only choose the photo's version, size or format are dropped.
    - S3's and Google's signatures are dropped, since they change while the photo stays the same.
    - Others that may be secret are replaced by a hash after a `#`, to keep photos distinct.
    - The rest stay as text.
    """
    url = re.split(r"\||[,;\s]+(?=https?://)", cell)[0]
    item_id, secret_parameters = split_secrets(url, web=True)
    match = _STEM_AND_QUERY.fullmatch(item_id)
    if match:
        parameters = re.split("[?&;#]", match["query"] or "")
        identifying = [
            p for p in parameters if p and REDACTED not in p and not _RENDITION_PARAMETER.match(p)
        ]
        item_id = f"{match['stem']}?{'&'.join(identifying)}" if identifying else match["stem"]
    secret_parameters = [p for p in secret_parameters if not _VOLATILE_PARAMETER.match(p)]
    if not secret_parameters:
        return item_id
    return f"{item_id}#{xxhash.xxh3_64_hexdigest('&'.join(secret_parameters).encode())}"


def has_hashed_id(item_id: pl.Expr) -> pl.Expr:
    """Return a mask of the ids that end in a hash of URL secrets, from `ids_from_images`."""
    return item_id.str.contains("#[0-9a-f]{16}$")


def storable_url(url: str) -> str:
    """Return a URL as the cache may store it: unchanged, or as a hash if it holds secrets.

    The hash starts with `FORBIDDEN_PREFIX`, which tells later steps never to try to download it.
    """
    if split_secrets(url, web=is_http(url)).public == url:
        return url
    return f"{FORBIDDEN_PREFIX}{xxhash.xxh3_128_hexdigest(url.encode())}"
