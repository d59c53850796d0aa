"""Where a listing's photos are, and what of that may be written down."""

import os
import re
import unicodedata
from urllib.parse import unquote_to_bytes, urljoin, urlsplit

import polars as pl

from dyelot.io.remote.buckets import SCHEMES
from dyelot.io.urls import is_http, is_url
from dyelot.photos.images.formats import EXTENSIONS

FORBIDDEN = "forbidden://"
"""Put before a location that its listing has no right to name."""
_URL = "^[A-Za-z0-9]+://"
_WITHOUT_SCHEME = r"^//[\w.-]+\.[a-z]{2,}/"
# A comma or semicolon parts photos only after a file name or before a URL: names may hold them.
_NEXT_FILE = rf"(?i)(\.(?:{'|'.join(EXTENSIONS)}))\s*[,;]\s*"
_NEXT_URL = r"(?i)[,;\s]+(https?://)"
# In a URL with parameters they may be part of a secret, so there what follows must be a photo.
_HAS_PARAMETERS = r"[?=].*[|,;]|[|,;].*[?=]|://.*;"
_SEPARATOR = re.compile(r"(\s*[|,;]\s*|\s+(?=https?://))")
_NAMED_PHOTO = re.compile(rf"(?i)[^=?]*\.({'|'.join(EXTENSIONS)})($|[?#])")


def local_path(location: str) -> str:
    """Return the path that a location names, which may be a `file:` URL."""
    if location.startswith("file://"):
        return os.fsdecode(unquote_to_bytes(urlsplit(location).path))
    if location.isascii() or is_url(location):
        return location
    return _as_spelt_on_disk(location)


def _as_spelt_on_disk(path: str) -> str:
    """A Mac writes an accent apart from its letter, where most programs write the two as one."""
    if path.isascii() or os.path.exists(path):
        return path
    folder, name = os.path.split(path)
    folder = _as_spelt_on_disk(folder)
    spellings = (name, unicodedata.normalize("NFD", name), unicodedata.normalize("NFC", name))
    return next(filter(os.path.exists, (os.path.join(folder, n) for n in spellings)), path)


def is_remote(location: pl.Expr) -> pl.Expr:
    """Tell the locations that must be downloaded."""
    return location.str.contains(_URL) & ~location.str.starts_with("file://")


def split_cells(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """Give each `|`-separated entry of a column a row of its own."""
    if rows[column].str.contains("|", literal=True).any():
        rows = rows.with_columns(pl.col(column).str.split("|")).explode(column)
    return rows.with_columns(pl.col(column).str.strip_chars()).filter(pl.col(column) != "")


def split_photos(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each photo of an `image` cell a row of its own."""
    if rows["image"].str.contains("[,; |]").any():
        rows = rows.with_columns(image=_with_bars(rows["image"]))
    return split_cells(rows, "image")


def _with_bars(cells: pl.Series) -> pl.Series:
    """Put a `|` between any two photos, and nowhere else."""
    tricky = cells.str.contains(_HAS_PARAMETERS).arg_true()
    parted = pl.Series(["|".join(_photos_in(cell)) for cell in cells[tricky]], dtype=pl.String)
    plain = cells.str.replace_all(_NEXT_FILE, "$1|").str.replace_all(_NEXT_URL, "|$1")
    return plain.scatter(tricky, parted)


def _photos_in(cell: str) -> list[str]:
    first, *rest = _SEPARATOR.split(cell)
    photos = [first]
    for separator, piece in zip(rest[::2], rest[1::2], strict=True):
        if _starts_a_photo(photos[-1], separator, piece):
            photos.append(piece)
        elif piece:
            photos[-1] += separator.replace("|", "%7C") + piece
    return photos


def _starts_a_photo(before: str, separator: str, piece: str) -> bool:
    if is_http(piece):
        return True
    if "|" in separator:
        return not re.search("[?=]", before) or bool(_NAMED_PHOTO.match(piece))
    return bool(_NAMED_PHOTO.match(before) and _NAMED_PHOTO.match(piece))


def located(photos: pl.DataFrame, source: str, base: str | None) -> pl.DataFrame:
    """Add each `image`'s location. Paths start at `base`, if there is one, or at the listing.

    A listing on the web may name only the web, and one in a bucket also buckets.
    """
    folder, root = _starting_points(source, base)
    image = pl.col("image")
    path = image.str.replace_all("\\", "/", literal=True)
    relative = path.str.strip_prefix("./") if is_url(folder) else path
    location = (
        pl.when(image.str.contains(_URL))
        .then(image)
        .when(image.str.contains(_WITHOUT_SCHEME))
        .then("https:" + image)
        .when(path.str.starts_with("/"))
        .then(root + path)
        .otherwise(folder + relative)
    )
    photos = photos.with_columns(location=location)
    if not is_url(source):
        return photos
    return _confined(photos, source, folder if base else None)


def _starting_points(source: str, base: str | None) -> tuple[str, str]:
    """Return what to put before a relative path, and before one that starts with a slash."""
    if base:
        return f"{base.rstrip('/')}/", base.rstrip("/")
    if is_http(source):
        return urljoin(source, "."), urljoin(source, "/").removesuffix("/")
    return f"{os.path.dirname(source).rstrip('/')}/", ""


def _confined(photos: pl.DataFrame, source: str, base: str | None) -> pl.DataFrame:
    """Mark what a remote listing has no right to name. The user's own `base` is always allowed."""
    location = pl.col("location")
    schemes = ["https?"] if is_http(source) else ["https?", *SCHEMES]
    permitted = location.str.contains(f"(?i)^({'|'.join(schemes)})://")
    if base:
        permitted |= location.str.starts_with(base) & ~location.str.contains("/../", literal=True)
    return photos.with_columns(
        location=pl.when(permitted).then(location).otherwise(FORBIDDEN + location)
    )
