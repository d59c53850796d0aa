"""Load many dates as one commit."""

import datetime as dt
from dataclasses import replace
from typing import NamedTuple

from dyelot.errors import DyelotError
from dyelot.feedback.progress import track
from dyelot.feedback.summary import STALE, Summary, describe_counts
from dyelot.io.remote.copies import NotFoundError
from dyelot.pipeline.jobs.dates import DatedExport, describe
from dyelot.pipeline.loads.kind import Work
from dyelot.pipeline.loads.running import load_into, republish
from dyelot.store.writer import Writer

_MOST_NOTES = 10  # of its loads' own


class FailedExport(NamedTuple):
    """A date that was left out."""

    step: DatedExport
    error: DyelotError

    def __str__(self) -> str:
        return f"{self.step.date}, {self.step.kind.name}: {self.error}"


def load_steps(
    writer: Writer, steps: list[DatedExport], work: Work
) -> tuple[Summary, list[FailedExport]]:
    """Load each step that has an export, leave out the faulty ones, and publish once."""
    done: list[DatedExport] = []
    faults: list[FailedExport] = []
    remarks: dict[str, dt.date] = {}  # each with the last date that made it
    with writer.run("backfill", source=f"{steps[0].date} to {steps[-1].date}") as run:
        with track("exports", len(steps)) as advance:
            for step in steps:
                try:
                    remarks |= dict.fromkeys(_load(writer, step, work), step.date)
                    done.append(step)
                except NotFoundError:
                    writer.forget_last_run()  # as for a file that is not there
                    done.append(step._replace(found=False))
                except DyelotError as error:
                    faults.append(FailedExport(step, error))
                advance(1)
        loads = writer.within(run)
        of_publishing = republish(writer, loads)
    facts, notes = describe(done, "loaded")
    summary = writer.summary(run, "Backfill", facts, notes + _latest(remarks) + of_publishing)
    listings = [load for load in loads if load.kind == "catalogue"]
    if listings:
        summary = replace(
            summary,
            computed=sum(load.computed for load in listings),
            reused=sum(load.reused for load in listings),
            failed=sum(load.failed for load in listings),
        )
        summary.facts["Photos"] = describe_counts(summary.computed, summary.reused, summary.failed)
    return summary, faults


def _load(writer: Writer, step: DatedExport, work: Work) -> list[str]:
    """Return the load's own notes."""
    if not step.found:
        return []
    summary = load_into(writer, step.kind, step.settings, work, step.date, publish=False)
    return [note for note in summary.notes if note != STALE]


def _latest(remarks: dict[str, dt.date]) -> list[str]:
    notes = [f"{remarks[note]}: {note}" for note in sorted(remarks, key=remarks.__getitem__)]
    if len(notes) <= _MOST_NOTES:
        return notes
    return [f"{len(notes) - _MOST_NOTES:,} earlier notes are left out.", *notes[-_MOST_NOTES:]]
