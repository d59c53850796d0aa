"""A job's dated exports for a range of past dates."""

import datetime as dt
from pathlib import Path

from dyelot.errors import DyelotError, InputError
from dyelot.feedback.progress import track
from dyelot.feedback.summary import Summary
from dyelot.flows.catalogue import load_catalogue
from dyelot.flows.recording import announce, flow
from dyelot.flows.spectra import load_spectra
from dyelot.flows.trends import rebuild_trends
from dyelot.jobs.dates import Step, dated_steps, describe, plan_backfill, sources
from dyelot.jobs.schedule import job_turn
from dyelot.jobs.undo import republish
from dyelot.loads.sales import load_sales
from dyelot.remote.copies import AbsentError
from dyelot.settings import Settings, load_settings
from dyelot.store.writer import Writer, writing
from dyelot.tasks.photos import photo_workers
from dyelot.trends.publish import has_sales


@flow("backfill")
def backfill_flow(
    config: str | Path | None = None,
    *,
    first: dt.date,
    last: dt.date,
    confirm: bool = False,
    settings: Settings | None = None,
) -> Summary:
    """Load each date from `first` to `last`, then publish once and rebuild the trends once.

    A date whose export is faulty is left out, and fails the flow after the rest is published.
    """
    settings = settings or load_settings(config)
    steps, faults = plan_backfill(settings, first, last), []
    if not any(step.found for step in steps):
        raise InputError(" ".join(describe(steps, "")[1]))
    with job_turn(settings, last), writing(settings) as writer:
        with writer.run("backfill", source=f"{first} to {last}") as run:
            with photo_workers(settings), track("exports", len(steps)) as advance:
                for number, step in enumerate(steps):
                    try:
                        _load(writer, step, confirm)
                    except AbsentError:
                        steps[number] = step._replace(found=False)
                    except DyelotError as error:
                        faults.append(f"{step.date}, {step.name}: {error}")
                    advance(1)
            loads = [r for r in writer.runs if r.parent == run.run_id and r.status == "completed"]
            republish(writer, loads)
        facts, notes = describe(steps, "loaded")
        photos = [
            sum(getattr(r, n) for r in loads if r.kind == "catalogue")
            for n in ("computed", "reused", "failed")
        ]
        facts["Photos"] = "{:,} computed, {:,} reused, {:,} failed".format(*photos) * any(photos)
        if has_sales(writer.changes):
            trends = rebuild_trends(writer, settings).facts
            facts |= {name: trends[name] for name in ("Matched", "Report")}
        for name in sources(settings).keys() - set(dated_steps(settings)):
            notes.append(
                f"The {name} source has no {{date}}, so it was not loaded: `dyelot run` loads it."
            )
    if faults:
        raise DyelotError(
            "\n".join(
                [
                    f"the other dates are published, but {len(faults):,} failed:",
                    *faults[:20],
                    *notes,
                ]
            )
        )
    return announce(
        Summary(
            "Backfill", settings.store, run.run_id, photos[0], photos[1], photos[2], facts, notes
        )
    )


def _load(writer: Writer, step: Step, confirm: bool) -> None:
    if not step.found:
        return
    if step.name == "catalogue":
        load_catalogue(writer, step.date, step.settings, confirm=confirm, publish=False)
    elif step.name == "spectra":
        load_spectra(writer, step.settings, publish=False)
    else:
        load_sales(writer, step.date, step.settings, publish=False)
