"""Split a listing's photo cells, and resolve each photo to a path or URL that may be read."""

import os
import re
import unicodedata
from contextlib import suppress
from urllib.parse import unquote_to_bytes, urljoin, urlsplit

import polars as pl

from dyelot.io.remote.buckets import SCHEMES
from dyelot.io.urls import REDACTED, is_http, is_url, possible_tokens
from dyelot.photos.images.formats import EXTENSIONS

FORBIDDEN_PREFIX = "forbidden://"
"""The prefix of a location that must not be read, such as a local file in a listing on the web."""
_URL = "^[A-Za-z0-9]+://"
_PROTOCOL_RELATIVE_URL = r"^//[\w.-]+\.[a-z]{2,}/"
# File names may hold commas and semicolons. So these separate two photos only after a file
# extension or before a URL.
_SEPARATOR_AFTER_FILE = rf"(?i)(\.(?:{'|'.join(EXTENSIONS)}))\s*[,;]\s*"
_SEPARATOR_BEFORE_URL = r"(?i)[,;\s]+(https?://)"
# In a URL with parameters, a separator may be part of a secret. Such a cell is split only where
# the text that follows is itself a photo.
_HAS_PARAMETERS_AND_SEPARATOR = r"[?=].*[|,;]|[|,;].*[?=]|://.*;"
_SEPARATOR = re.compile(r"(\s*[|,;]\s*|\s+(?=https?://))")
_PHOTO_FILE_NAME = re.compile(rf"(?i)[^=?]*\.({'|'.join(EXTENSIONS)})($|[?#])")


def local_path(location: str) -> str:
    """Return the file system path for a path or a `file:` URL. Any other URL is left unchanged."""
    if location.startswith("file://"):
        with suppress(ValueError):  # a malformed URL is left to fail as a missing photo
            return os.fsdecode(unquote_to_bytes(urlsplit(location).path))
        return location.removeprefix("file://")
    if location.isascii() or is_url(location):
        return location
    return _match_unicode_form_on_disk(location)


def _match_unicode_form_on_disk(path: str) -> str:
    """Return the path with each part in the Unicode normal form that exists on disk, if one does.

    A Mac writes an accent apart from its letter (NFD), and most programs combine the two (NFC).
    """
    if path.isascii() or os.path.exists(path):
        return path
    folder, name = os.path.split(path)
    folder = _match_unicode_form_on_disk(folder)
    forms = (name, unicodedata.normalize("NFD", name), unicodedata.normalize("NFC", name))
    return next(filter(os.path.exists, (os.path.join(folder, form) for form in forms)), path)


def is_remote(location: pl.Expr) -> pl.Expr:
    """Return a mask of the locations that must be downloaded: all URLs except `file:` URLs."""
    return location.str.contains(_URL) & ~location.str.starts_with("file://")


def split_cells(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """Split a column's cells at `|` into one row for each entry, and drop empty entries."""
    if not rows[column].str.contains(r"\||^\s|\s$").any():
        return rows.filter(pl.col(column) != "")
    rows = rows.with_columns(pl.col(column).str.split("|")).explode(column)
    return rows.with_columns(pl.col(column).str.strip_chars()).filter(pl.col(column) != "")


def split_photos(rows: pl.DataFrame) -> pl.DataFrame:
    """Split `image` cells that list several photos into one row for each photo."""
    if rows["image"].str.contains("[,; |]").any():
        rows = rows.with_columns(image=_normalise_separators(rows["image"]))
    return split_cells(rows, "image")


def _normalise_separators(cells: pl.Series) -> pl.Series:
    """Rewrite photo cells so that a `|` stands between any two photos, and nowhere else."""
    ambiguous = cells.str.contains(_HAS_PARAMETERS_AND_SEPARATOR).arg_true()
    parsed = pl.Series(
        ["|".join(_split_ambiguous_cell(cell)) for cell in cells[ambiguous]], dtype=pl.String
    )
    simple = cells.str.replace_all(_SEPARATOR_AFTER_FILE, "$1|").str.replace_all(
        _SEPARATOR_BEFORE_URL, "|$1"
    )
    return simple.scatter(ambiguous, parsed)


def _split_ambiguous_cell(cell: str) -> list[str]:
    """Return the photos in a cell whose URL parameters may themselves contain separators.

    A `|` that belongs to a URL is percent-encoded, so that no later step splits there.
    """
    first, *rest = _SEPARATOR.split(cell)
    photos = [first]
    for separator, piece in zip(rest[::2], rest[1::2], strict=True):
        if _starts_new_photo(photos[-1], separator, piece):
            photos.append(piece)
        elif piece:
            photos[-1] += separator.replace("|", "%7C") + piece
    return photos


def _starts_new_photo(previous: str, separator: str, piece: str) -> bool:
    """Whether the `piece` of text after a separator is a new photo, and not more of `previous`.

    A separator may also be part of a URL's parameters, so a new photo starts only in these cases:

    - `piece` is an HTTP URL.
    - The separator is `|`, and either `previous` has no parameters or `piece` names a photo file.
    - Both `previous` and `piece` name photo files.
    """
    if is_http(piece):
        return True
    if "|" in separator:
        return not re.search("[?=]", previous) or bool(_PHOTO_FILE_NAME.match(piece))
    return bool(_PHOTO_FILE_NAME.match(previous) and _PHOTO_FILE_NAME.match(piece))


def resolve_locations(photos: pl.DataFrame, source: str, image_base: str | None) -> pl.DataFrame:
    """Add `location`, the full path or URL of each `image`.

    Relative paths start at `image_base`, or else in the folder of the listing file, `source`. A
    listing on the web may name only web photos, and a listing in a bucket may also name buckets.
    Any other location in a remote listing gets the prefix `FORBIDDEN_PREFIX`.
    """
    folder, root = _path_prefixes(source, image_base)
    image = pl.col("image")
    path = image.str.replace_all("\\", "/", literal=True)
    relative = path.str.strip_prefix("./") if is_url(folder) else path
    location = (
        pl.when(image.str.contains(_URL))
        .then(image)
        .when(image.str.contains(_PROTOCOL_RELATIVE_URL))
        .then("https:" + image)
        .when(path.str.starts_with("/"))
        .then(root + path)
        .otherwise(folder + relative)
    )
    photos = photos.with_columns(
        photos.lazy().select(location=location).collect(engine="streaming")
    )
    if not is_url(source):
        return photos
    photos = _mark_forbidden(photos, source, folder if image_base else None)
    if not (tokens := possible_tokens(source)):
        return photos
    # A fragment is never sent to the server, and makes every later step treat the URL as secret.
    fragment = pl.when(pl.col("location").str.contains_any(tokens)).then(pl.lit("#secret"))
    return photos.with_columns(
        image=without_tokens_of(source, image), location=pl.col("location") + fragment.fill_null("")
    )


def without_tokens_of(source: str, texts: pl.Expr) -> pl.Expr:
    """Redact from photos' URLs any token that they share with the URL of their listing."""
    for token in possible_tokens(source):
        texts = texts.str.replace_all(rf"([/=]){pl.escape_regex(token)}\b", f"${{1}}{REDACTED}")
        texts = texts.str.replace(rf"^{pl.escape_regex(token)}/", f"{REDACTED}/")
    return texts


def _path_prefixes(source: str, image_base: str | None) -> tuple[str, str]:
    """Return the prefix for a relative photo path, and the prefix for a path that starts with /."""
    if image_base:
        return f"{image_base.rstrip('/')}/", image_base.rstrip("/")
    if is_http(source):
        return urljoin(source, "."), urljoin(source, "/").removesuffix("/")
    return f"{os.path.dirname(source).rstrip('/')}/", ""


def _mark_forbidden(photos: pl.DataFrame, source: str, image_base: str | None) -> pl.DataFrame:
    """Put `FORBIDDEN_PREFIX` before each location that a remote listing may not name.

    Locations under `image_base` are always allowed, since the user chose that folder.
    """
    location = pl.col("location")
    schemes = ["https?"] if is_http(source) else ["https?", *SCHEMES]
    allowed = location.str.contains(f"(?i)^({'|'.join(schemes)})://")
    if image_base:
        allowed |= location.str.starts_with(image_base) & ~location.str.contains(
            "/../", literal=True
        )
    return photos.with_columns(
        location=pl.when(allowed).then(location).otherwise(FORBIDDEN_PREFIX + location)
    )
