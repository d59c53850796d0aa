"""Find a user's source files, and copy the remote ones to this machine's disk."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from dyelot.errors import DyelotError, InputError, NetworkError, PhotoError, Reason
from dyelot.io.remote.buckets import bucket_errors, filesystem, is_bucket_url
from dyelot.io.scratch import scratch_folder
from dyelot.io.urls import is_http, is_url
from dyelot.settings import DownloadSettings

# The limits for an export, which is far larger than a photo.
_MAX_BYTES, _MAX_SECONDS = 5_000_000_000, 1800
_SCRIPT_SUFFIXES = (".php", ".asp", ".aspx", ".jsp", ".cgi")  # these say nothing of the format
_ENVI_SUFFIXES = (".hdr", ".sli", ".raw", ".img", ".bil", ".bip", ".bsq")
_MAX_NAME_LENGTH = 60


class SourceFile(NamedTuple):
    """A user's file or folder that is ready to be read."""

    location: str
    """The path or URL that the user gave. Messages quote this."""
    path: str
    """Where to read it: the location itself, or a downloaded copy."""

    @classmethod
    def in_place(cls, location: str | os.PathLike[str]) -> "SourceFile":
        """Return a source that is read where it is, with no copy."""
        return cls(os.fspath(location), os.fspath(location))


class NotFoundError(InputError):
    """A web server answered that it has no such file."""


def matching_files(location: str, downloads: DownloadSettings) -> list[str]:
    """Return the existing files that match a location, which may contain `*`.

    A web address is returned unchecked, since only a download shows whether its file exists.
    """
    if is_http(location):
        return [location]
    if not is_url(location):
        if os.path.exists(location):
            return [location]
        return sorted(glob.glob(glob.escape(location).replace("[*]", "*")))
    bucket, path = filesystem(location, downloads)
    with bucket_errors(location):
        if "*" in path:
            keys = bucket.glob(path)
        else:
            keys = [path] if bucket.exists(path) else []
    scheme = location.partition(":")[0]
    return [f"{scheme}://{key}" for key in sorted(keys)]


def existing_files(locations: Iterable[str], downloads: DownloadSettings) -> list[str]:
    """Return the files that match each location. Raises for a location that matches nothing."""
    files = []
    for location in dict.fromkeys(locations):
        matches = matching_files(location, downloads)
        if not matches:
            raise InputError(f"{location}: there is no such file or folder")
        files += matches
    return files


def fetch_files(
    locations: Iterable[str], downloads: DownloadSettings, cleanup: ExitStack
) -> list[SourceFile]:
    """Return the files that match the locations, after downloading those that are remote.

    The downloaded copies are deleted when `cleanup` closes.
    """
    return [fetch_file(file, downloads, cleanup) for file in existing_files(locations, downloads)]


def fetch_file(location: str, downloads: DownloadSettings, cleanup: ExitStack) -> SourceFile:
    """Download one file if it is remote. The copy is deleted when `cleanup` closes."""
    return SourceFile(location, cleanup.enter_context(local_copy(location, downloads)))


@contextmanager
def local_copy(location: str, downloads: DownloadSettings) -> Iterator[str]:
    """Yield a local path: the location itself, or a temporary copy of a remote file."""
    if not is_url(location):
        yield location
        return
    with scratch_folder() as folder:
        if is_http(location):
            target = folder / _file_name(location)
            _download_from_web(location, target, downloads)
        else:
            target = _download_from_bucket(location, folder, downloads)
        yield str(target)


def is_bucket_folder(location: str, downloads: DownloadSettings) -> bool:
    """Return whether a location is a prefix in object storage, with objects under it."""
    if not is_bucket_url(location):
        return False
    bucket, path = filesystem(location, downloads)
    with bucket_errors(location):
        return bool(bucket.isdir(path))


def _file_name(url: str) -> str:
    """Return a safe file name for a download, taken from the end of its URL, or else "export".

    The name matters because its suffix tells the readers the file's format, and a file that holds a
    single spectrum gives that spectrum its name. A web script's suffix, such as `.php`, is dropped.
    """
    last_segment = urlsplit(url).path.rpartition("/")[2].partition(";")[0]
    name = re.sub(r"[/\\\x00]", "_", unquote(last_segment))[-_MAX_NAME_LENGTH:].lstrip(".")
    stem, suffix = os.path.splitext(name)
    return (stem if suffix.lower() in _SCRIPT_SUFFIXES else name) or "export"


def _download_from_web(url: str, target: Path, downloads: DownloadSettings) -> None:
    """Download a source file, such as a sales export, to `target`.

    A failure is raised as the error that fits its cause. `NetworkError` means that a retry may
    help.
    """
    # These imports load aiohttp, which a run on local files does not need.
    from dyelot.io.remote.downloads import Downloader, overwriting_sink
    from dyelot.io.remote.http_client import RetryableError

    with closing(Downloader(downloads)) as downloader, target.open("wb") as file:
        try:
            downloader.download_file(url, overwriting_sink(file), _MAX_BYTES, _MAX_SECONDS)
        except PhotoError as error:
            message = f"cannot download {url} because {error.detail}"
            if error.reason == Reason.MISSING:
                raise NotFoundError(message) from None
            if error.reason == Reason.REFUSED:
                raise InputError(message) from None
            if isinstance(error, RetryableError):
                raise NetworkError(message) from None
            raise DyelotError(message) from None


def _download_from_bucket(location: str, folder: Path, downloads: DownloadSettings) -> Path:
    """Copy a file from object storage into `folder`, and return the copy's path.

    A prefix (a folder in the bucket) is copied with all the files under it. A file of the ENVI
    spectral format is copied with its header or data file.
    """
    bucket, path = filesystem(location, downloads)
    parent, _, name = path.rpartition("/")
    with bucket_errors(location):
        if bucket.isdir(path):
            keys = bucket.find(path)
        elif name.lower().endswith(_ENVI_SUFFIXES):
            stem = f"{parent}/{PurePosixPath(name).stem}"
            siblings = bucket.ls(parent, detail=False)
            keys = [key for key in siblings if key == stem or key.startswith(f"{stem}.")]
        else:
            keys = [path]
        for key in keys:
            relative = PurePosixPath(key.removeprefix(parent).lstrip("/"))
            if ".." not in relative.parts and not key.endswith("/"):
                (folder / relative).parent.mkdir(parents=True, exist_ok=True)
                bucket.get_file(key, str(folder / relative))
    return folder / name
