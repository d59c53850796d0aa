"""Read a folder of photos as a listing, with one item for each photo.

An item's id is the photo's path within the folder, without its extension.
"""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.remote.buckets import bucket_errors, filesystem
from dyelot.photos.images.formats import EXTENSIONS, SIGNATURE_BYTES, detect_format
from dyelot.products.catalogues.listing import Listing, build_listing
from dyelot.settings import DownloadSettings

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_PHOTO_EXTENSIONS = frozenset(EXTENSIONS)
# Camera raw files have a TIFF signature, but are not finished photos.
_CAMERA_RAW_EXTENSIONS = {"arw", "cr2", "dng", "nef", "pef", "srw"}


def read_folder(folder: str) -> Listing:
    """Return a listing of every photo in a local folder and its subfolders."""
    try:
        paths = sorted(_walk_photos(folder, "", {os.path.realpath(folder)}))
    except OSError as error:  # skipping an unreadable subfolder would delist its items
        raise InputError(
            f"cannot list the files in {error.filename}: {error.strerror}. Check that the folder "
            "exists and that you have permission to read it."
        ) from None
    return _listing_from_paths(folder, paths)


def has_photos(folder: str) -> bool:
    """Whether a folder or its subfolders hold a photo. The search stops at the first photo."""
    return any(_walk_photos(folder, "", {os.path.realpath(folder)}))


def read_bucket(folder: str, settings: DownloadSettings) -> Listing:
    """Return a listing of every object with a photo's extension under a prefix in a bucket."""
    files, root = filesystem(folder, settings)
    with bucket_errors(folder):
        keys = [key.removeprefix(f"{root}/") for key in files.find(root)]
    visible = (key for key in keys if not any(map(_is_hidden_or_system, key.split("/"))))
    return _listing_from_paths(
        folder, sorted(key for key in visible if _extension(key) in _PHOTO_EXTENSIONS)
    )


def _extension(name: str) -> str:
    """Return a file name's extension in lower case, without the dot."""
    _, _, extension = name.rpartition(".")
    return extension.lower()


def _is_hidden_or_system(name: str) -> bool:
    """Whether a name belongs to a hidden file or folder, or to a system folder like `__MACOSX`."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def _listing_from_paths(folder: str, paths: list[str]) -> Listing:
    """Return a listing with one item for each photo path. The paths are relative to `folder`."""
    if not paths:
        raise InputError(f"{folder} holds no photos")
    root = os.path.join(folder, "")
    photos = pl.DataFrame(
        {
            "image": [path if path.isascii() else _display_path(path) for path in paths],
            "location": [_path_or_file_url(root + path) for path in paths],
        }
    ).with_columns(item_id=pl.col("image").str.replace(r"\.[^./]*$", ""))
    reading = ReadSummary(folder, "a folder of photos", {"item_id": "each photo's path"})
    no_skus = photos.clear().with_columns(sku="item_id")
    return replace(build_listing(photos.select("item_id"), no_skus, photos, reading), folder=folder)


def _walk_photos(folder: str, prefix: str, ancestors: set[str]) -> Iterator[str]:
    """Yield the relative path of every photo under a folder, recursively, with `prefix` in front.

    Hidden files and dyelot stores are skipped. `ancestors` holds the real paths of the folders
    being walked, so that a symbolic link back to one of them causes no loop.
    """
    with os.scandir(folder) as entries:
        for entry in entries:
            if _is_hidden_or_system(entry.name):
                continue
            if entry.is_dir():
                real = os.path.realpath(entry.path)
                if real not in ancestors and not os.path.exists(os.path.join(real, "dyelot.json")):
                    yield from _walk_photos(
                        entry.path, f"{prefix}{entry.name}/", ancestors | {real}
                    )
            elif _is_photo(entry):
                yield prefix + entry.name


def _is_photo(entry: os.DirEntry[str]) -> bool:
    """Whether a file is a photo, judged by its extension or else by its first bytes."""
    extension = _extension(entry.name)
    if extension in _PHOTO_EXTENSIONS:
        return True
    if (
        extension in _CAMERA_RAW_EXTENSIONS
        or not entry.is_file()
        or not os.access(entry.path, os.R_OK)
    ):
        return False
    with open(entry.path, "rb") as file:
        return detect_format(file.read(SIGNATURE_BYTES)) is not None


def _display_path(path: str) -> str:
    """Return a path in Unicode normal form NFC, with backslash escapes for non-UTF-8 bytes."""
    return unicodedata.normalize("NFC", os.fsencode(path).decode(errors="backslashreplace"))


def _path_or_file_url(path: str) -> str:
    """Return a path unchanged, or as a `file:` URL if it has bytes that are not valid UTF-8.

    Python represents such bytes as lone surrogates, which a text column cannot hold.
    """
    is_utf8 = path.isascii() or not any("\udc80" <= character <= "\udcff" for character in path)
    return path if is_utf8 else Path(path).as_uri()
