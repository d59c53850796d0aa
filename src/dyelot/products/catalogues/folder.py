"""A folder of photos as a listing. An item's id is a photo's path there, less its extension."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.reading import Reading
from dyelot.io.remote.buckets import bucket_errors, filesystem
from dyelot.photos.images.formats import EXTENSIONS, SIGNATURE_BYTES, format_of
from dyelot.products.catalogues.listing import Listing, gather
from dyelot.settings import DownloadSettings

_CLUTTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_PHOTO_EXTENSIONS = frozenset(EXTENSIONS)
_CAMERA_RAW = {"arw", "cr2", "dng", "nef", "pef", "srw"}  # TIFF inside, but not a finished photo


def read_folder(folder: str) -> Listing:
    """List every photo under a folder."""
    try:
        paths = sorted(_walk(folder, "", {os.path.realpath(folder)}))
    except OSError as error:  # going on would delist whatever that folder holds
        raise InputError(f"cannot list {error.filename}: {error.strerror}") from None
    return _listing(folder, paths)


def has_photos(folder: str) -> bool:
    """Look no further than the first photo."""
    return any(_walk(folder, "", {os.path.realpath(folder)}))


def read_bucket(folder: str, settings: DownloadSettings) -> Listing:
    """List every object under a prefix that is named like a photo."""
    files, root = filesystem(folder, settings)
    with bucket_errors(folder):
        keys = [key.removeprefix(f"{root}/") for key in files.find(root)]
    visible = (key for key in keys if not any(map(_is_clutter, key.split("/"))))
    return _listing(folder, sorted(key for key in visible if _extension(key) in _PHOTO_EXTENSIONS))


def _extension(name: str) -> str:
    _, _, extension = name.rpartition(".")
    return extension.lower()


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


def _listing(folder: str, paths: list[str]) -> Listing:
    if not paths:
        raise InputError(f"{folder} holds no photos")
    root = os.path.join(folder, "")
    photos = pl.DataFrame(
        {
            "image": [path if path.isascii() else _legible(path) for path in paths],
            "location": [_location(root + path) for path in paths],
        }
    ).with_columns(item_id=pl.col("image").str.replace(r"\.[^./]*$", ""))
    reading = Reading(folder, "a folder of photos", {"item_id": "each photo's path"})
    no_skus = photos.clear().with_columns(sku="item_id")
    return replace(gather(photos.select("item_id"), no_skus, photos, reading), folder=folder)


def _walk(folder: str, prefix: str, above: set[str]) -> Iterator[str]:
    """Yield photos' paths after `prefix`, entering no store, and none of the real paths `above`."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if _is_clutter(entry.name):
                continue
            if entry.is_dir():
                real = os.path.realpath(entry.path)
                if real not in above and not os.path.exists(os.path.join(real, "dyelot.json")):
                    yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
            elif _is_photo(entry):
                yield prefix + entry.name


def _is_photo(entry: os.DirEntry[str]) -> bool:
    extension = _extension(entry.name)
    if extension in _PHOTO_EXTENSIONS:
        return True
    if extension in _CAMERA_RAW or not entry.is_file() or not os.access(entry.path, os.R_OK):
        return False
    with open(entry.path, "rb") as file:
        return format_of(file.read(SIGNATURE_BYTES)) is not None


def _legible(path: str) -> str:
    """Spell accents one way, and bytes that are not UTF-8 as escapes."""
    return unicodedata.normalize("NFC", os.fsencode(path).decode(errors="backslashreplace"))


def _location(path: str) -> str:
    """Keep a path as it is, unless only a `file:` URL can carry its bytes as text."""
    readable = path.isascii() or not any("\udc80" <= letter <= "\udcff" for letter in path)
    return path if readable else Path(path).as_uri()
