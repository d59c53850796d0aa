"""Make each of a user's sources a file or a folder on this machine's disk.

A remote file is downloaded. The rows of a database, a data lake or a frame are saved as Parquet.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import polars as pl

from dyelot.errors import DyelotError, InputError, NetworkError, PhotoError, Reason
from dyelot.io.dated import Query
from dyelot.io.frames import is_frame, save_rows, scan_frame
from dyelot.io.remote import lakes
from dyelot.io.remote.buckets import bucket_errors, filesystem
from dyelot.io.remote.databases import is_database, run_query
from dyelot.io.remote.find_files import (
    existing_files,
    expand_pattern,
    is_bucket_folder,
    is_table_of_many_files,
    time_written,
)
from dyelot.io.remote.secrets import fill_secrets
from dyelot.io.scratch import scratch_folder
from dyelot.io.select import run_select, sql_text
from dyelot.io.urls import is_database_url, is_http, is_url, redact_url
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
    """Where to read it: the location itself, or a temporary copy."""
    written: str | None = None
    """Changes whenever the file is written again. None for the rows of a database or a frame."""
    is_empty_result: bool = False
    """Whether it holds the result of a query that found no rows."""

    @classmethod
    def in_place(cls, location: str | os.PathLike[str]) -> "SourceFile":
        """Return a source that is read where it is, with no copy."""
        return cls(os.fspath(location), os.fspath(location))


class NotFoundError(InputError):
    """A web server answered that it has no such file, or a query for one date found no rows."""


def fetch_files(
    locations: Iterable[str],
    downloads: DownloadSettings,
    cleanup: ExitStack,
    query: Query | None = None,
) -> list[SourceFile]:
    """Return the files that match the locations, after copying those that are not on this disk.

    `query` is for the databases and the data lakes among them. The copies are deleted when
    `cleanup` closes.
    """
    files = existing_files(locations, downloads)
    lakes.refuse_files_of_managed_table([file for file in files if not is_http(file)], downloads)
    return [fetch_file(file, downloads, cleanup, query) for file in files]


def fetch_file(
    location: str, downloads: DownloadSettings, cleanup: ExitStack, query: Query | None = None
) -> SourceFile:
    """Make one source readable on this disk. Any copy is deleted when `cleanup` closes."""
    if is_database(location):
        path = location if is_database_url(location) else _copy(location, downloads, cleanup).path
        rows = run_query(location, path, query).lazy()
        return _save_rows(redact_url(location), rows, query, cleanup)
    if (table := _scan_table(location, downloads)) is not None:
        return _save_rows(location, table, query, cleanup)._replace(
            written=_version_of_table(location, downloads)
        )
    if query:
        raise InputError(
            f"{location} is no database, Delta table or folder of Parquet, so it cannot take a "
            "query. To leave out some of a file's rows, use --where."
        )
    return _copy(location, downloads, cleanup)


def _scan_table(location: str, downloads: DownloadSettings) -> pl.LazyFrame | None:
    """Return the rows of a frame or of a table of many files, or None for any other source."""
    if is_frame(location):
        return scan_frame(location)
    if not is_table_of_many_files(location, downloads):
        return None
    with _table_errors(location):
        if lakes.is_parquet(location) or "*" in location:
            return lakes.scan_partitions(expand_pattern(location, downloads), downloads)
        return lakes.scan_folder(location, downloads)


def _version_of_table(location: str, downloads: DownloadSettings) -> str | None:
    """Return the names of the files of a table, which change with each write. None for a frame."""
    if is_frame(location):
        return None
    return " ".join(
        f"{file} {time_written(file, downloads) if not is_url(file) else ''}"
        for match in expand_pattern(location, downloads)
        for file in ([match] if lakes.is_parquet(match) else lakes.data_files(match, downloads))
    )


def _save_rows(
    location: str, rows: pl.LazyFrame, query: Query | None, cleanup: ExitStack
) -> SourceFile:
    """Save the rows of a source that is no single file. A database has already run its query."""
    target = cleanup.enter_context(scratch_folder()) / "rows.parquet"
    with _table_errors(location):
        if query and not is_database(location):
            rows = run_select(
                query.with_parameters(lambda value: sql_text(str(value))), {"source": rows}
            )
        save_rows(rows, target)
    is_empty = not pl.scan_parquet(target, glob=False).select(pl.len()).collect().item()
    return SourceFile(location, str(target), is_empty_result=is_empty and query is not None)


@contextmanager
def _table_errors(location: str) -> Iterator[None]:
    """Turn an error of Polars in reading a table into one that names the table."""
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        error_type = NetworkError if isinstance(error, OSError) and is_url(location) else InputError
        raise error_type(f"{location} cannot be read: {str(error).splitlines()[0]}") from None


def _copy(location: str, downloads: DownloadSettings, cleanup: ExitStack) -> SourceFile:
    """Return a local file as it is, or download a remote one."""
    if not is_url(location):
        return SourceFile(location, location, time_written(location, downloads))
    folder = cleanup.enter_context(scratch_folder())
    if is_http(location):
        url = fill_secrets(location)
        target = folder / _file_name(url)
        written = _download_from_web(url, target, downloads)
        return SourceFile(url, str(_without_needless_gz(target)), written)
    written = time_written(location, downloads)
    return SourceFile(location, str(_download_from_bucket(location, folder, downloads)), written)


def _without_needless_gz(download: Path) -> Path:
    """Drop `.gz` from the name of a download that `Content-Encoding: gzip` has had unpacked."""
    with download.open("rb") as file:
        is_unpacked = download.suffix.lower() == ".gz" and file.read(2) != b"\x1f\x8b"
    return download.rename(download.with_suffix("")) if is_unpacked else download


def _file_name(url: str) -> str:
    """Return a safe file name for a download, taken from the end of its URL, or else "export".

    The name matters because its suffix tells the readers the file's format, and a file that holds a
    single spectrum gives that spectrum its name. A web script's suffix, such as `.php`, is dropped.
    """
    last_segment = urlsplit(url).path.rpartition("/")[2].partition(";")[0]
    name = re.sub(r"[/\\\x00]", "_", unquote(last_segment))[-_MAX_NAME_LENGTH:].lstrip(".")
    stem, suffix = os.path.splitext(name)
    return (stem if suffix.lower() in _SCRIPT_SUFFIXES else name) or "export"


def _download_from_web(url: str, target: Path, downloads: DownloadSettings) -> str:
    """Download a source file, such as a sales export, to `target`. Returns its ETag and date.

    A failure is raised as the error that fits its cause. `NetworkError` means that a retry may
    help.
    """
    # These imports load aiohttp, which a run on local files does not need.
    from dyelot.io.remote.downloads import Downloader, overwriting_sink
    from dyelot.io.remote.http_client import RetryableError

    with closing(Downloader(downloads)) as downloader, target.open("wb") as file:
        try:
            return downloader.download_file(url, overwriting_sink(file), _MAX_BYTES, _MAX_SECONDS)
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
        if is_bucket_folder(location, downloads):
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
