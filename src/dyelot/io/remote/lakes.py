"""Read a table that is kept as many files: a Delta table, or a folder of partitioned Parquet."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from dyelot.errors import InputError
from dyelot.io.remote.buckets import filesystem
from dyelot.io.urls import is_url
from dyelot.settings import DownloadSettings

_DELTA_LOG = "_delta_log"
_OTHER_TABLE_FORMATS = {".hoodie": "a Hudi table", "metadata/version-hint.text": "an Iceberg table"}
_PARTITION = re.compile(r"(\w+)=([^/]*)/")
_PART_FILE = re.compile(r"(^|/)part-[^/]*$")  # as Spark and Arrow name them


def is_parquet(location: str) -> bool:
    """Return whether a file's name is that of a Parquet file."""
    return location.lower().endswith((".parquet", ".pq"))


def are_parts_of_one_table(files: Sequence[str]) -> bool:
    """Return whether some files are all Parquet, and lie in folders such as `date=2024-01-31`."""
    return bool(files) and all(
        is_parquet(file) and "=" in PurePosixPath(file).parent.name for file in files
    )


def is_lake_table(folder: str, downloads: DownloadSettings) -> bool:
    """Return whether a folder is a Delta table, or holds the Parquet files of one table."""
    files, path = filesystem(folder, downloads)
    entries = [entry.rstrip("/") for entry in files.ls(path, detail=False)]
    if f"{path}/{_DELTA_LOG}" in entries:
        return True
    visible = [entry for entry in entries if not _is_hidden(entry.removeprefix(path))]
    if visible and all(is_parquet(entry) and _PART_FILE.search(entry) for entry in visible):
        return True
    is_partitioned = any(_PARTITION.search(f"{entry}/") for entry in visible)
    return is_partitioned and are_parts_of_one_table(data_files(folder, downloads))


def data_files(folder: str, downloads: DownloadSettings) -> list[str]:
    """Return the files under a folder, apart from those such as `_SUCCESS` that hold no rows."""
    files, path = filesystem(folder, downloads)
    names = (key.removeprefix(path) for key in sorted(files.find(path)))
    return [
        folder.rstrip("/") + name for name in names if not (_is_hidden(name) or name.endswith("/"))
    ]


def refuse_files_of_managed_table(locations: Iterable[str], downloads: DownloadSettings) -> None:
    """Raise for Parquet files inside a Delta table or the like, which keep its deleted rows."""
    folders = {folder for file in filter(is_parquet, locations) for folder in _parents(file)}
    for folder in sorted(folders):
        files, path = filesystem(folder, downloads)
        with suppress(PermissionError):  # credentials may allow reading only the file itself
            if files.exists(f"{path}/{_DELTA_LOG}"):
                raise InputError(
                    f"these Parquet files are part of the Delta table {folder}, and may hold rows "
                    "that were deleted from it. Give that folder itself as the source."
                )
            for marker, kind in _OTHER_TABLE_FORMATS.items():
                if files.exists(f"{path}/{marker}"):
                    raise InputError(
                        f"these Parquet files are part of {kind}, {folder}, and may hold rows that "
                        "were deleted from it. Export the table, or pass it as a data frame."
                    )


def scan_folder(folder: str, downloads: DownloadSettings) -> pl.LazyFrame:
    """Scan the current rows of a folder for which `is_lake_table` is true."""
    files, path = filesystem(folder, downloads)
    if not files.exists(f"{path}/{_DELTA_LOG}"):
        return scan_partitions(data_files(folder, downloads), downloads)
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(f"{folder} is a Delta table. Install dyelot's 'delta' extra.") from None
    options = _storage_options(folder, downloads)
    try:
        return pl.scan_delta(
            DeltaTable(folder, storage_options=options),
            storage_options=options,
            credential_provider=None,
        )
    except DeltaError as error:
        raise InputError(f"the Delta table {folder} cannot be read: {error}") from None


def scan_partitions(files: Sequence[str], downloads: DownloadSettings) -> pl.LazyFrame:
    """Scan Parquet files as one table, with a column of text for each key in their folders' names.

    The keys are text so that an id such as `007` keeps its zeros.
    """
    refuse_files_of_managed_table(files, downloads)
    options: dict[str, Any] = {"glob": False, "credential_provider": None}
    options["storage_options"] = _storage_options(files[0], downloads)
    # A table gains columns over time, so the last file is likely to have them all.
    schema = pl.scan_parquet(files[-1], hive_partitioning=False, **options).collect_schema()
    keys = {key: schema.get(key, pl.String()) for key, _ in _PARTITION.findall(files[-1])}
    partitions: dict[str, Any] = {"hive_partitioning": True, "hive_schema": keys} if keys else {}
    return pl.scan_parquet(
        list(files), schema=schema, missing_columns="insert", **partitions, **options
    )


def _is_hidden(relative_path: str) -> bool:
    return any(part.startswith(("_", ".")) and "=" not in part for part in relative_path.split("/"))


def _parents(location: str) -> list[str]:
    """Return every folder that a file lies in, as a path or a URL."""
    scheme, separator, path = location.rpartition("://")
    return [scheme + separator + str(parent) for parent in PurePosixPath(path).parents[:-1]]


def _storage_options(location: str, downloads: DownloadSettings) -> dict[str, str] | None:
    """Return the endpoint and the credentials with which Polars and Delta Lake reach S3."""
    if not (is_url(location) and location.lower().startswith("s3:")):
        return None
    from dyelot.io.remote.object_store import aws_options

    options = aws_options(downloads.s3_endpoint, anonymous=downloads.s3_anonymous)
    options |= options.pop("credential_provider", dict)()
    options.pop("expires_at", None)
    return {
        f"aws_{name}": str(value).lower() if isinstance(value, bool) else value
        for name, value in options.items()
        if value
    }
