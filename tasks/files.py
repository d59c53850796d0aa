"""The tasks that every load of files shares: fetching the files, and reading them in turn."""

from collections.abc import Sequence

from dyelot.io.remote import source_files
from dyelot.io.remote.source_files import SourceFile
from dyelot.pipeline.loads.kind import Load
from dyelot.pipeline.loads.source_ids import file_ids
from dyelot.settings import DownloadSettings
from dyelot.tasks.step import step


@step("fetch-files")
def fetch_files(
    load: Load, sources: Sequence[str], downloads: DownloadSettings
) -> list[SourceFile]:
    """Find the files that the sources match, and download those that are remote."""
    files = source_files.fetch_files(sources, downloads, load.cleanup)
    note_fetched_files(load, files)
    return files


def note_fetched_files(load: Load, files: Sequence[SourceFile]) -> None:
    """Record in the run which files it loads, so that a job can tell later which are new."""
    load.run.file_ids = sorted(file_ids(file.location for file in files))
