"""Find the files that a source names, on disk or in a bucket, without reading them."""

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from dyelot.errors import DyelotError, InputError
from dyelot.io.dated import Query
from dyelot.io.frames import is_frame
from dyelot.io.remote import lakes
from dyelot.io.remote.buckets import bucket_errors, filesystem, is_bucket_url
from dyelot.io.remote.databases import is_database
from dyelot.io.urls import is_database_url, is_http, is_url
from dyelot.settings import DownloadSettings


def is_known_only_by_asking(location: str, query: Query | None) -> bool:
    """Return whether only fetching a source shows if it has an export: a web address or a query."""
    return is_http(location) or is_database_url(location) or query is not None


def matching_files(location: str, downloads: DownloadSettings) -> list[str]:
    """Return the existing files that match a location, which may contain `*`.

    A web address or a database's is returned unchecked. So is a pattern that matches the partitions
    of a table, since those files are one export.
    """
    if is_http(location) or is_database_url(location) or is_frame(location):
        return [location]
    files = expand_pattern(location, downloads)
    return [location] if lakes.are_parts_of_one_table(files) else files


def expand_pattern(location: str, downloads: DownloadSettings) -> list[str]:
    """Return the files and folders, on disk or in a bucket, that a path or a pattern matches."""
    if not is_url(location):
        if os.path.exists(location):
            return [location]
        return sorted(glob.glob(glob.escape(location).replace("[*]", "*"), recursive=True))
    bucket, path = filesystem(location, downloads)
    with bucket_errors(location):
        if "*" in path:
            keys = bucket.glob(path)
        else:
            keys = [path] if _describe(location, downloads) else []
    scheme = location.partition(":")[0]
    return [f"{scheme}://{key}" for key in sorted(keys)]


def may_exist(location: str, downloads: DownloadSettings) -> bool:
    """Return whether a location matches a file, or could only be found absent by fetching it.

    To credentials that may not list a bucket, an object that is absent looks forbidden.
    """
    try:
        return bool(matching_files(location, downloads))
    except DyelotError as error:
        if isinstance(error.__cause__, PermissionError):
            return False
        raise


def existing_files(locations: Iterable[str], downloads: DownloadSettings) -> list[str]:
    """Return the files that match each location. Raises for a location that matches nothing."""
    files = []
    for location in dict.fromkeys(locations):
        matches = matching_files(location, downloads)
        if not matches:
            raise InputError(f"{location}: there is no such file or folder")
        files += matches
    return files


def is_table_of_many_files(location: str, downloads: DownloadSettings) -> bool:
    """Return whether a location is a Delta table, or names the partitions of a Parquet table."""
    if is_http(location) or is_database(location) or is_frame(location):
        return False
    if os.path.isdir(location) or is_bucket_folder(location, downloads):
        with bucket_errors(location):
            return lakes.is_lake_table(location, downloads)
    return ("*" in location or "=" in location) and lakes.are_parts_of_one_table(
        expand_pattern(location, downloads)
    )


def is_bucket_folder(location: str, downloads: DownloadSettings) -> bool:
    """Return whether a location is a prefix in object storage, with objects under it."""
    is_path = is_bucket_url(location) and "*" not in location
    return is_path and _describe(location, downloads).get("type") == "directory"


def object_version(location: str, downloads: DownloadSettings) -> str:
    """Return a text that changes with the content of an object, or "" for a prefix."""
    details = _describe(location, downloads)
    return str(details.get("ETag") or details.get("etag") or "")


def time_written(location: str, downloads: DownloadSettings) -> str:
    """Return when a local file or an object was last written, or "" if that is not known."""
    if not is_url(location):
        return str(os.stat(location).st_mtime_ns) if os.path.exists(location) else ""
    details = _describe(location, downloads)
    return str(
        details.get("LastModified") or details.get("updated") or details.get("last_modified") or ""
    )


def _describe(location: str, downloads: DownloadSettings) -> dict[str, Any]:
    """Return the provider's details of an object or a prefix, or {} if there is none.

    This asks for the object first, so it works with credentials that may read but not list.
    """
    bucket, path = filesystem(location, downloads)
    with bucket_errors(location), suppress(FileNotFoundError):
        return dict(bucket.info(path))
    return {}
