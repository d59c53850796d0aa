"""What each kind of load declares in the registry, and the state of one load in progress."""

import datetime as dt
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.dated import Query
from dyelot.io.remote.source_files import SourceFile, fetch_files
from dyelot.io.urls import is_url
from dyelot.pipeline.loads.step_result import StepResult
from dyelot.pipeline.open_run import OpenRun
from dyelot.settings import FileSettings, Settings
from dyelot.store.damage import Damage
from dyelot.store.ledger import Run
from dyelot.store.outputs import path_id
from dyelot.store.writer import Writer

T = TypeVar("T")


class Load(OpenRun):
    """A run in progress that loads one kind of data, such as sales, into the store."""

    def __init__(self, kind: "LoadKind", writer: Writer, run: Run, cleanup: ExitStack) -> None:
        super().__init__(writer, run, kind.title)
        self.kind = kind
        self.cleanup = cleanup
        """Closing this deletes the downloaded source files, and frees the steps' results."""

    @property
    def has_source_date(self) -> bool:
        """Whether the run's date is when its source was exported, not just when it was loaded."""
        return self.run.is_dated_export

    @property
    def in_backfill(self) -> bool:
        """Whether the load is part of a backfill, which publishes all its loads at its end."""
        return self.run.parent is not None

    def protect(self, files: Sequence[SourceFile | None]) -> None:
        """Record which local files the load reads, so that no later output replaces them."""
        local = [file.location for file in files if file and not is_url(file.location)]
        self.run.path_ids = [path_id(path, self.writer.layout.location) for path in local]

    def wrap_result(self, value: T) -> StepResult[T]:
        """Wrap a step's large result, so that it is freed before the load derives its tables."""
        result = StepResult(value)
        self.cleanup.callback(result.release)
        return result

    def stage_tables(self) -> None:
        """Derive the tables that users read from the loaded data, and describe them in the summary.

        The tables are only staged: readers do not see them until the run commits.
        """
        self.cleanup.close()  # the logs have all that is needed, and deriving needs the memory
        self.notes += self.kind.stage_tables(self.writer, [self.run])
        self.kind.summarise(self)


class DryRun(NamedTuple):
    """What a dry run of a load is given."""

    settings: Settings
    date: dt.date | None
    runs: list[Run]
    """The runs of the store, which hold its feeds' readings. Empty if there is no store."""
    cleanup: ExitStack
    facts: dict[str, str]
    """The preview may add rows for the summary here, if they are about no single file."""

    def fetch(self, sources: Sequence[str], options: FileSettings) -> list[SourceFile]:
        """Fetch some sources, with the query in `options`."""
        return fetch_files(sources, self.settings.downloads, self.cleanup, self.query(options))

    def query(self, options: FileSettings) -> Query | None:
        """Return the query in `options`, for the dry run's date or else for today."""
        return options.query_for(self.date or self.settings.today())


@dataclass(frozen=True, kw_only=True)
class LoadKind:
    """A kind of load. Listing it in `KINDS` gives it jobs, backfills, init, undo and repair."""

    name: str
    """The `kind` of its runs, and the name of its section in the settings."""
    title: str
    """The heading of its summary."""
    flow: str | None
    """The flow that reads and records its source, as `module:function`.

    It is given by name, because the library must not import Prefect. A kind with no source has
    no flow.
    """
    dated_settings: tuple[str, ...] = ()
    """The settings in its section that may contain `{date}`."""
    job_settings: Callable[[Settings, bool], Settings] = lambda settings, source_is_dated: settings
    """Adapts the settings for a job. The flag says whether the source contains `{date}`."""
    series_name: Callable[[Settings], str | None] = lambda settings: None
    """Returns the name of the feed or dataset that a load belongs to."""
    score_header: Callable[[Sequence[str]], float] = lambda cells: 0
    """Counts the fields that a row's cells name, which `init` uses to find a table's header."""
    score_source: Callable[[Path, Sequence[str]], float] = lambda path, header: 0
    """Scores from 0 to 1 how likely a path, with its header if any, is a source of this kind."""
    preview: Callable[["DryRun"], list[ReadSummary]] = lambda dry_run: []
    """Fetches and reads the source for `--dry-run`, without measuring or storing anything."""

    logs: tuple[str, ...]
    """The folders under `_private/` of its logs, the loaded data that its tables derive from."""
    rebuild_logs: Callable[[Writer, Damage], list[str]]
    """Rebuilds lost files of its logs from the published tables. Returns notes for the user."""
    stage_tables: Callable[[Writer, Sequence[Run]], list[str]]
    """Derives the tables that the given runs affect from the logs. Returns notes for the user."""
    summarise: Callable[[Load], None] = lambda load: None
    """Adds to the summary what is known only after the tables have been derived."""
    validate: Callable[[Load], None] = lambda load: None
    """Raises for input that `stage_tables` would refuse.

    A backfill derives the tables only at its end, so it calls this after each load.
    """

    def sources(self, settings: Settings) -> tuple[str, ...]:
        """Return the files, folders or URLs that the settings name for this kind."""
        source: str | tuple[str, ...] | None = getattr(getattr(settings, self.name), "source", None)
        return (source,) if isinstance(source, str) else source or ()

    def query(self, settings: Settings, date: dt.date) -> Query | None:
        """Return the query that the settings give this kind for a date, if any."""
        section = getattr(settings, self.name)
        return section.query_for(date) if isinstance(section, FileSettings) else None

    def has_source(self) -> bool:
        """Return whether this kind of load reads input files. Calibration, for one, does not."""
        return self.flow is not None

    def takes_several_sources(self) -> bool:
        """Return whether this kind's `source` setting is a list of separate exports."""
        return isinstance(getattr(Settings(), self.name).source, tuple)


def no_source_error(files: str, section: str) -> InputError:
    """Return the error for a load that was given no source. `files` says what it needs."""
    return InputError(
        f"no {files} were given. Name the files as arguments, or as `source` under [{section}]."
    )
