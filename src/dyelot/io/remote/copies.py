"""Have a user's file or folder on this disk, wherever it is kept."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from dyelot.errors import DyelotError, InputError, PhotoError, Reason
from dyelot.io.remote.buckets import bucket_errors, filesystem, is_bucket_url
from dyelot.io.scratch import scratch_folder
from dyelot.io.urls import is_http, is_url
from dyelot.settings import DownloadSettings

_MOST_BYTES, _MOST_SECONDS = 5_000_000_000, 1800  # for an export, which is far larger than a photo
_SCRIPTS = (".php", ".asp", ".aspx", ".jsp", ".cgi")  # these say nothing of the format
_ENVI = (".hdr", ".sli", ".raw", ".img", ".bil", ".bip", ".bsq")
_LONGEST_NAME = 60


def matching_files(location: str, settings: DownloadSettings) -> list[str]:
    """Return the files that a location with `*` stands for, or else itself if it may exist."""
    if is_http(location):
        return [location]
    if not is_url(location):
        if os.path.exists(location):
            return [location]
        return sorted(glob.glob(glob.escape(location).replace("[*]", "*")))
    files, path = filesystem(location, settings)
    with bucket_errors(location):
        if "*" in path:
            found = files.glob(path)
        else:
            found = [path] if files.exists(path) else []
    return [f"{location.partition(':')[0]}://{name}" for name in sorted(found)]


def existing_files(locations: tuple[str, ...], settings: DownloadSettings) -> list[str]:
    """Expand each location, and raise for one that stands for nothing."""
    found = {location: matching_files(location, settings) for location in locations}
    for location in found:
        if not found[location]:
            raise InputError(f"{location}: there is no such file or folder")
    return [name for names in found.values() for name in names]


class NotFoundError(InputError):
    """A web server has no such file."""


@contextmanager
def local_copy(location: str, settings: DownloadSettings) -> Iterator[str]:
    """Yield a local path: the location itself, or a copy that lasts as long as the block."""
    if not is_url(location):
        yield location
        return
    with scratch_folder() as folder:
        if is_http(location):
            target = folder / _file_name(location)
            _download(location, target, settings)
        else:
            target = _fetch(location, folder, settings)
        yield str(target)


def _file_name(url: str) -> str:
    """Name a copy after its URL, since that may tell its format, and name a lone spectrum."""
    last, _, _parameters = urlsplit(url).path.rpartition("/")[2].partition(";")
    name = re.sub(r"[/\\\x00]", "_", unquote(last))[-_LONGEST_NAME:].lstrip(".")
    stem, suffix = os.path.splitext(name)
    return (stem if suffix.lower() in _SCRIPTS else name) or "export"


def is_bucket_folder(location: str, settings: DownloadSettings) -> bool:
    """Whether a location is a prefix in object storage, with objects under it."""
    if not is_bucket_url(location):
        return False
    files, path = filesystem(location, settings)
    with bucket_errors(location):
        return bool(files.isdir(path))


def _download(url: str, target: Path, settings: DownloadSettings) -> None:
    # This loads aiohttp, which local runs can do without.
    from dyelot.io.remote.downloads import Downloader, rewound

    with closing(Downloader(settings)) as downloader, target.open("wb") as file:
        try:
            downloader.file(url, rewound(file), _MOST_BYTES, _MOST_SECONDS)
        except PhotoError as error:
            message = f"cannot download {url} because {error.detail}"
            if error.reason == Reason.MISSING:
                raise NotFoundError(message) from None
            if error.reason == Reason.REFUSED:
                raise InputError(message) from None
            raise DyelotError(message) from None


def _fetch(location: str, folder: Path, settings: DownloadSettings) -> Path:
    """Copy an object, or an ENVI header with its data, or all under a prefix."""
    files, path = filesystem(location, settings)
    parent, _, name = path.rpartition("/")
    with bucket_errors(location):
        if files.isdir(path):
            wanted = files.find(path)
        elif name.lower().endswith(_ENVI):
            stem = f"{parent}/{PurePosixPath(name).stem}"
            wanted = [
                key
                for key in files.ls(parent, detail=False)
                if key == stem or key.startswith(f"{stem}.")
            ]
        else:
            wanted = [path]
        for key in wanted:
            inside = PurePosixPath(key.removeprefix(parent).lstrip("/"))
            if ".." not in inside.parts and not key.endswith("/"):
                (folder / inside).parent.mkdir(parents=True, exist_ok=True)
                files.get_file(key, str(folder / inside))
    return folder / name
