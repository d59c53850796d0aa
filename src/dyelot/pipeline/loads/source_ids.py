"""Hashes that identify a load's sources.

The `source` text that is saved with a run cannot tell two URLs apart if they differ only in a
redacted secret.
"""

import os
from collections.abc import Iterable

import xxhash

from dyelot.io.urls import is_url, redact_url
from dyelot.settings import Settings
from dyelot.store.ledger import Run


def source_id(source: str, settings: Settings) -> str:
    """Return a hash of a source's location.

    A path is taken relative to the store, so that the hash survives moving both together.
    """
    if not (is_url(source) or is_url(settings.store)):
        source = os.path.relpath(source, settings.store)
    return xxhash.xxh3_64_hexdigest(os.fsencode(source))


def file_ids(locations: Iterable[str]) -> set[str]:
    """Return a hash that identifies each file, so that a job can tell which files it has loaded.

    The hash covers:
    - the name and size of a local file;
    - the URL of a remote file;
    - only the name of anything else, such as a folder.
    """
    ids = set()
    for location in locations:
        if os.path.isfile(location):
            identity = f"{os.path.basename(location)} {os.path.getsize(location)}"
        else:
            identity = location if is_url(location) else os.path.basename(location)
        ids.add(xxhash.xxh3_64_hexdigest(os.fsencode(identity)))
    return ids


def run_had_source(run: Run, source: str, settings: Settings) -> bool:
    """Return whether the path or URL `source` was one of the sources of a run.

    The source is looked for among the run's hashes of its sources, and then in `run.source`, the
    text that lists them with their secrets redacted. If the run has hashes, a URL with a secret
    must match one of them.
    """
    if source_id(source, settings) in run.source_ids:
        return True
    if run.source_ids and redact_url(source) != source:
        return False  # another URL may have the same redacted text
    return redact_url(source) in (run.source or "").split(", ")
