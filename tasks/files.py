"""The tasks that every load of files shares: fetching the files, and reading them in turn."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from dyelot.feedback.progress import track
from dyelot.feedback.summary import pluralise
from dyelot.io.dated import Query
from dyelot.io.remote import source_files
from dyelot.io.remote.source_files import NotFoundError, SourceFile
from dyelot.pipeline.loads.kind import Load
from dyelot.pipeline.loads.source_ids import file_id
from dyelot.settings import DownloadSettings
from dyelot.tasks.step import network_step

T = TypeVar("T")

_log = logging.getLogger(__name__)


@network_step("fetch-files")
def fetch_files(
    load: Load, sources: Sequence[str], downloads: DownloadSettings, query: str | None = None
) -> list[SourceFile]:
    """Find the files that the sources match, download those that are remote, and run any query."""
    dated_query = Query(query, load.run.day) if query else None
    files = source_files.fetch_files(sources, downloads, load.cleanup, dated_query)
    note_fetched_files(load, files, downloads)
    load.protect(files)
    return files


def read_each(files: Sequence[SourceFile], read: Callable[[SourceFile], T]) -> list[T]:
    """Return the result of `read` for each file. If there are several, report the progress."""
    if len(files) <= 1:
        return [read(file) for file in files]
    results = []
    with track("files", len(files)) as advance:
        for file in files:
            results.append(read(file))
            advance(1)
    return results


def note_fetched_files(
    load: Load, files: Sequence[SourceFile], downloads: DownloadSettings
) -> None:
    """Log how many files were fetched, and save a hash of each file's identity in the run.

    A later job compares the hashes, to find files that have not been loaded yet. For a past date,
    a query that finds no rows is like a file that is absent.
    """
    if load.in_backfill and all(file.is_empty_result for file in files):
        raise NotFoundError(f"the query finds no rows for {load.run.day}")
    if load.run.is_dated_export:
        load.run.file_ids = sorted(file_id(file.location, downloads) for file in files)
    downloaded = sum(file.path != file.location for file in files)
    if downloaded:
        _log.info("Downloaded %s.", pluralise(downloaded, "file"))
    if downloaded < len(files):
        _log.info("Found %s.", pluralise(len(files) - downloaded, "source"))
