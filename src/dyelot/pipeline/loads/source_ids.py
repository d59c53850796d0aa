"""Tell one load's sources from another's. The ledger's `source` cannot: its secrets are hidden."""

import os
from collections.abc import Iterable

import xxhash

from dyelot.io.remote.copies import matching_files
from dyelot.io.urls import is_url, redact_url
from dyelot.settings import Settings
from dyelot.store.ledger import Run


def source_id(source: str, settings: Settings) -> str:
    """Hash a source. A path is taken from the store, so that the two may move together."""
    if not is_url(source):
        source = os.path.relpath(source, settings.store)
    return xxhash.xxh3_64_hexdigest(os.fsencode(source))


def file_ids(sources: Iterable[str], settings: Settings) -> set[str]:
    """Hash each file that some sources now stand for. A local one is another once it has grown."""
    ids = set()
    for location in (
        found for source in sources for found in matching_files(source, settings.downloads)
    ):
        if os.path.isfile(location):
            location = f"{os.path.basename(location)} {os.path.getsize(location)}"
        elif not is_url(location):
            location = os.path.basename(location)
        ids.add(xxhash.xxh3_64_hexdigest(os.fsencode(location)))
    return ids


def was_given(run: Run, source: str, settings: Settings) -> bool:
    """Whether a source was among a run's."""
    if source_id(source, settings) in run.source_ids:
        return True
    if run.source_ids and redact_url(source) != source:
        return False  # the text may be another URL's
    return redact_url(source) in (run.source or "").split(", ")
