"""Load the exports of many dates into one commit, leaving out those that fail."""

import datetime as dt
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from dyelot.errors import DyelotError
from dyelot.feedback.progress import track
from dyelot.feedback.summary import STALE_TRENDS_NOTE, Summary, describe_counts
from dyelot.io.remote.source_files import NotFoundError
from dyelot.pipeline.jobs.dated_exports import DatedExport, describe_exports
from dyelot.pipeline.loads.open_load import as_job_step, stage_tables_of
from dyelot.pipeline.open_run import OpenRun
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

_MAX_LOAD_NOTES = 10


class FailedExport(NamedTuple):
    """An export that a backfill left out, with the error that it raised."""

    export: DatedExport
    error: DyelotError

    @property
    def step_name(self) -> str:
        """The kind and date of the export, such as "sales for 2024-01-31"."""
        return f"{self.export.kind.name} for {self.export.date}"

    def __str__(self) -> str:
        return f"{self.export.date}, {self.export.kind.name}: {self.error}"


class Backfill(OpenRun):
    """A backfill in progress. Its loads are committed together, but each may fail by itself."""

    def __init__(self, writer: Writer, run: Run) -> None:
        super().__init__(writer, run, "Backfill")
        self.failed_exports: list[FailedExport] = []

    def load_each(
        self, exports: list[DatedExport], load_export: Callable[[DatedExport], Summary]
    ) -> None:
        """Call `load_export` for each export that exists, and fill in the backfill's summary.

        An export that fails is added to `failed_exports`, and does not stop the others. An export
        that turns out not to exist, such as a URL that answers 404, counts as absent instead, and
        its run is removed from the store's history.
        """
        loaded_or_absent: list[DatedExport] = []
        last_date_of_note: dict[str, dt.date] = {}
        with as_job_step(backfill=self.writer), track("exports", len(exports)) as advance:
            for export in exports:
                try:
                    notes = load_export(export).notes if export.exists else []
                except NotFoundError:
                    self.writer.forget_last_run()  # treat it like a local file that is absent
                    loaded_or_absent.append(export._replace(exists=False))
                except DyelotError as error:
                    self.failed_exports.append(FailedExport(export, error))
                else:
                    loaded_or_absent.append(export)
                    last_date_of_note |= {
                        note: export.date for note in notes if note != STALE_TRENDS_NOTE
                    }
                advance(1)
        facts, absence_notes = describe_exports(loaded_or_absent, "loaded")
        self.facts |= facts
        self.notes += absence_notes + _latest_notes(last_date_of_note)

    def stage_tables(self) -> None:
        """Derive the tables that any of the backfill's loads affect, ready for its commit."""
        self.notes += stage_tables_of(self.writer, self.writer.nested_runs(self.run))

    def summary(self) -> Summary:
        """Return the summary, with the photo counts of all the catalogue loads added up."""
        summary = super().summary()
        catalogues = [
            load for load in self.writer.nested_runs(self.run) if load.kind == "catalogue"
        ]
        if catalogues:
            summary = replace(
                summary,
                computed=sum(load.computed for load in catalogues),
                reused=sum(load.reused for load in catalogues),
                failed=sum(load.failed for load in catalogues),
            )
            counts = describe_counts(summary.computed, summary.reused, summary.failed)
            summary.facts["Photos"] = counts
        return summary


@contextmanager
def open_backfill(writer: Writer, first: dt.date, last: dt.date) -> Iterator[Backfill]:
    """Start a backfill run for a range of dates on an open store."""
    with writer.run("backfill", source=f"{first} to {last}") as run:
        yield Backfill(writer, run)


def _latest_notes(last_date_of_note: dict[str, dt.date]) -> list[str]:
    """Return the most recent notes of a backfill's loads, each prefixed with its latest date."""
    by_date = sorted(last_date_of_note.items(), key=lambda entry: entry[1])
    notes = [f"{date}: {note}" for note, date in by_date]
    if len(notes) <= _MAX_LOAD_NOTES:
        return notes
    omitted = len(notes) - _MAX_LOAD_NOTES
    return [f"{omitted:,} notes about earlier dates are not shown.", *notes[-_MAX_LOAD_NOTES:]]
