"""Start a load of any kind, on its own or as a step of a job or a backfill."""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from dyelot.arguments import DateLike, as_optional_date
from dyelot.feedback.read_summary import combine_read_summaries
from dyelot.feedback.summary import Summary
from dyelot.io.urls import redact_url
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.kind import DryRun, Load, LoadKind
from dyelot.pipeline.loads.source_ids import source_id
from dyelot.settings import Settings
from dyelot.store.ledger import Run, read_ledger_or_empty
from dyelot.store.lock import open_layout
from dyelot.store.writer import Writer, open_writer


class _JobContext(NamedTuple):
    """The arguments of `as_job_step`, as `open_load` finds them."""

    source_is_dated: bool
    backfill: Writer | None


class DryRunResult(NamedTuple):
    """The outcome of a dry run."""

    summary: Summary
    readings: dict[str, str]
    """Each file's reading as a section of a job's config, by the file's name."""


_job_context: ContextVar[_JobContext | None] = ContextVar("job_context", default=None)


@contextmanager
def as_job_step(*, source_is_dated: bool = True, backfill: Writer | None = None) -> Iterator[None]:
    """Make each `open_load` inside this `with` block behave as a step of a job or a backfill.

    Pass `source_is_dated=False` if the source's path has no `{date}`. The job's date is then not
    taken as the date of the export, so the load behaves as if no `--date` had been given when it
    decides which of two exports is newer.

    `backfill` is the writer of a backfill in progress. The load then uses that writer instead of
    opening the store, and leaves publishing to the backfill.
    """
    token = _job_context.set(_JobContext(source_is_dated, backfill))
    try:
        yield
    finally:
        _job_context.reset(token)


@contextmanager
def open_load(kind: LoadKind, settings: Settings, date: DateLike | None = None) -> Iterator[Load]:
    """Lock the store and start a load for `date`, which is today by default.

    If the `with` block raises, the run is recorded as failed, and none of its changes is published.
    """
    date = as_optional_date(date, "date", settings.timezone)
    job = _job_context.get() or _JobContext(source_is_dated=True, backfill=None)
    sources = kind.sources(settings)
    with ExitStack() as stack, ExitStack() as cleanup:
        writer = job.backfill or stack.enter_context(
            open_writer(settings.store, wait=settings.wait, create=kind.has_source())
        )
        with writer.run(
            kind.name,
            name=kind.series_name(settings),
            date=date or settings.today(),
            source=", ".join(map(redact_url, sources)) or None,
        ) as run:
            query = kind.query(settings, run.day)
            run.source_ids = [source_id(source, settings, query) for source in sources]
            run.is_dated_export = job.source_is_dated and date is not None
            run.is_job_step = _job_context.get() is not None
            yield Load(kind, writer, run, cleanup)


def dry_run(kind: LoadKind, settings: Settings, date: dt.date | None = None) -> DryRunResult:
    """Return how the source would be read, under any stored readings. The store is not changed."""
    with open_layout(settings.store) as layout:
        runs = read_ledger_or_empty(layout)
    with ExitStack() as cleanup:
        preview = DryRun(settings, date, runs, cleanup, {})
        files = kind.preview(preview)
    facts, notes = combine_read_summaries(files)
    facts |= preview.facts
    summary = Summary(f"{kind.title}, a dry run: nothing is changed", "", facts=facts, notes=notes)
    return DryRunResult(summary, {file.name: file.toml for file in files if file.toml})


def stage_tables_of(writer: Writer, runs: Sequence[Run]) -> list[str]:
    """Derive the tables that the given runs affect, for the next commit. Returns notes for users.

    Several kinds of load share the tables of items. Those tables are derived only once.
    """
    loads = [run for run in runs if run.kind in KINDS]
    notes = []
    for stage_tables in dict.fromkeys(KINDS[run.kind].stage_tables for run in loads):
        affecting = [run for run in loads if KINDS[run.kind].stage_tables == stage_tables]
        notes += stage_tables(writer, affecting)
    return notes
