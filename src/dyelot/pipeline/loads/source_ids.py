"""Hashes that identify a load's sources.

The `source` text that is saved with a run cannot tell two URLs apart if they differ only in a
redacted secret.
"""

import os
from pathlib import Path

import xxhash

from dyelot.io.dated import Query
from dyelot.io.remote.buckets import is_bucket_url
from dyelot.io.remote.find_files import object_version
from dyelot.io.urls import is_database_url, is_url, redact_url
from dyelot.photos.images.formats import EXTENSIONS
from dyelot.settings import DownloadSettings, Settings
from dyelot.store.ledger import Run
from dyelot.store.manifest import compute_file_entry


def source_id(source: str, settings: Settings, query: Query | None = None) -> str:
    """Return a hash of a source's location, and of the text of its query.

    A path is taken relative to the store, so that the hash survives moving both together. A
    database's password is left out, so that it can be changed.
    """
    if is_database_url(source):
        source = redact_url(source)
    elif not (is_url(source) or is_url(settings.store)):
        source = os.path.relpath(source, settings.store)
    return _hash(f"{source} {query.text}" if query else source)


def file_id(location: str, downloads: DownloadSettings) -> str:
    """Return a hash of a file's name and content, so that a job can tell if it has loaded the file.

    An object in a bucket is known by its ETag. A folder or a web address is known only by name.
    """
    if is_bucket_url(location) and "*" not in location:
        return _hash(f"{location} {object_version(location, downloads)}")
    if is_url(location):
        return _hash(location)
    is_file = os.path.isfile(location)
    content = compute_file_entry(Path(location)).digest if is_file else _folder_version(location)
    return _hash(f"{os.path.basename(location)} {content}")


def _folder_version(folder: str) -> str:
    """Return the hashes of the files in a folder, apart from photos, which have their own cache."""
    paths = sorted(
        path for path in Path(folder).rglob("*") if path.suffix[1:].lower() not in EXTENSIONS
    )
    return " ".join(compute_file_entry(path).digest for path in paths if path.is_file())


def run_had_file(run: Run, location: str, downloads: DownloadSettings) -> bool:
    """Return whether a run loaded a file as it now is. Release 0.2 recorded only name and size."""
    if run.is_dated_export:
        return file_id(location, downloads) in run.file_ids
    identity = location if is_url(location) else os.path.basename(location)
    size = f" {os.path.getsize(location)}" if os.path.isfile(location) else ""
    return not run.file_ids or _hash(identity + size) in run.file_ids


def run_had_source(run: Run, source: str, settings: Settings, query: Query | None) -> bool:
    """Return whether the path or URL `source`, with its query, was one of the sources of a run.

    The source is looked for among the run's hashes of its sources, and then in `run.source`, the
    text that lists them with their secrets redacted. If the run has hashes, a URL with a secret
    must match one of them.
    """
    if source_id(source, settings, query) in run.source_ids:
        return True
    if run.source_ids and (query or redact_url(source) != source):
        return False  # another source may have the same redacted text
    return redact_url(source) in (run.source or "").split(", ")


def _hash(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(os.fsencode(text))
