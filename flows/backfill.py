"""A job's dated exports for a range of past dates."""

import datetime as dt
from pathlib import Path

from dyelot.errors import DyelotError, InputError
from dyelot.feedback.summary import Summary
from dyelot.flows.recording import announce, flow
from dyelot.pipeline.jobs.backfill import load_steps
from dyelot.pipeline.jobs.dates import describe, is_dated, job_kinds, plan_backfill
from dyelot.pipeline.jobs.lock import job_lock
from dyelot.pipeline.jobs.trends import rebuild_trends
from dyelot.retail.sales.totals import has_sales
from dyelot.settings import Settings, load_settings
from dyelot.store.writer import open_and_mirror
from dyelot.tasks.work import Batches
from dyelot.tasks.workers import photo_workers

_SHOWN = 20  # faulty dates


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
    settings = (settings or load_settings(config)).override(catalogue={"confirm": confirm or None})
    steps = plan_backfill(settings, first, last)
    if not any(step.found for step in steps):
        _, absences = describe(steps, "")
        raise InputError(" ".join(absences))
    with job_lock(settings, last), open_and_mirror(settings) as writer:
        with photo_workers(settings):
            summary, faults = load_steps(writer, steps, Batches())
        if has_sales(writer.changes.read("sales")):
            trends = rebuild_trends(writer, settings)
            summary.facts |= {name: trends.facts[name] for name in ("Matched", "Report")}
            summary.drop_stale_note()
    summary.notes += [
        f"The {kind.name} source has no {{date}}, so it was not loaded: `dyelot run` loads it."
        for kind in job_kinds(settings)
        if not is_dated(kind, settings)
    ]
    if faults:
        heading = f"the other dates are published, but {len(faults):,} failed:"
        raise DyelotError("\n".join([heading, *map(str, faults[:_SHOWN]), *summary.notes]))
    return announce(summary)
