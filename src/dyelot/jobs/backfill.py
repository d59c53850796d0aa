"""Load many dates as one commit."""

from dataclasses import replace
from typing import NamedTuple

from dyelot.errors import DyelotError
from dyelot.feedback.progress import track
from dyelot.feedback.summary import Summary, tally
from dyelot.jobs.dates import Step, describe
from dyelot.loads.kind import Work
from dyelot.loads.running import load_into, republish
from dyelot.remote.copies import AbsentError
from dyelot.store.writer import Writer


class Fault(NamedTuple):
    """A date that was left out."""

    step: Step
    error: DyelotError

    def __str__(self) -> str:
        return f"{self.step.date}, {self.step.kind.name}: {self.error}"


def load_steps(writer: Writer, steps: list[Step], work: Work) -> tuple[Summary, list[Fault]]:
    """Load each step that has an export, leave out the faulty ones, and publish once."""
    done: list[Step] = []
    faults: list[Fault] = []
    with writer.run("backfill", source=f"{steps[0].date} to {steps[-1].date}") as run:
        with track("exports", len(steps)) as advance:
            for step in steps:
                try:
                    if step.found:
                        load_into(writer, step.kind, step.settings, work, step.date, publish=False)
                    done.append(step)
                except AbsentError:
                    writer.runs.pop()  # as for a file that is not there, nothing was attempted
                    done.append(step._replace(found=False))
                except DyelotError as error:
                    faults.append(Fault(step, error))
                advance(1)
        loads = writer.within(run)
        remarks = republish(writer, loads)
    facts, notes = describe(done, "loaded")
    summary = writer.summary(run, "Backfill", facts, notes + remarks)
    listings = [load for load in loads if load.kind == "catalogue"]
    if listings:
        summary = replace(
            summary,
            computed=sum(load.computed for load in listings),
            reused=sum(load.reused for load in listings),
            failed=sum(load.failed for load in listings),
        )
        summary.facts["Photos"] = tally(summary.computed, summary.reused, summary.failed)
    return summary, faults
