"""All the steps of a config, once."""

import datetime as dt
from pathlib import Path

from prefect.runtime import deployment, flow_run

from dyelot.feedback.summary import Summary
from dyelot.flows.loading import load
from dyelot.flows.recording import announce, flow
from dyelot.flows.trends import trends_flow
from dyelot.pipeline.jobs.backfill import load_steps
from dyelot.pipeline.jobs.catch_up import missed_steps, was_reported
from dyelot.pipeline.jobs.dates import dated_kinds, is_dated, job_kinds, on_date
from dyelot.pipeline.jobs.lock import job_lock, last_started
from dyelot.pipeline.jobs.outcomes import StepOutcomes
from dyelot.retail.sales.totals import has_sales
from dyelot.settings import Settings, load_settings
from dyelot.store.snapshot import Store
from dyelot.store.writer import open_writer
from dyelot.tasks.work import Batches
from dyelot.tasks.workers import photo_workers


@flow("job")
def job_flow(
    config: str | Path | None = None,
    *,
    date: dt.date | None = None,
    since: dt.date | None = None,
    confirm: bool = False,
    settings: Settings | None = None,
) -> Summary:
    """Run each load of a job and then the trends, as subflows, for `date` (default: today).

    Give the path of a `config`, or `settings`. Each step first loads the dated exports that it has
    missed, at least `since` a date. A step that fails stops no other, but fails the job.
    """
    settings = (settings or load_settings(config)).override(catalogue={"confirm": confirm or None})
    kinds = job_kinds(settings)
    if date is None and _overtaken(settings):
        skipped = Summary("Job", settings.store, notes=["Skipped: a later run has caught up."])
        return announce(skipped)
    date = date or settings.today()
    attempts = StepOutcomes()
    with job_lock(settings, date):
        with attempts.step("catching up"):
            _catch_up(settings, date, since, attempts)
        for kind in kinds:
            with attempts.step(kind.name):
                subflow = flow(kind.name)(load)
                today = on_date(kind, settings, date)
                attempts.done.append(
                    subflow(kind.name, today, date, dated=is_dated(kind, settings))
                )
        with attempts.step("trends"):
            _trends(settings, attempts)
        summary = Summary.of(f"Job for {date}", settings.store, attempts.done)
        attempts.raise_faults(summary)
    return announce(summary)


def _catch_up(
    settings: Settings, date: dt.date, since: dt.date | None, attempts: StepOutcomes
) -> None:
    if not (since or dated_kinds(settings)):
        return
    with open_writer(settings.store, wait=settings.wait) as writer:
        earlier = list(writer.runs)
        steps = missed_steps(earlier, settings, date, since)
        if not steps:
            return
        with photo_workers(settings):
            summary, faults = load_steps(writer, steps, Batches())
        attempts.done.append(summary)
        for fault in faults:
            if was_reported(fault, earlier):  # one bad export must not fail every night after it
                summary.notes.append(f"Still left out: {fault}")
            else:
                attempts.fail(f"{fault.step.kind.name} for {fault.step.date}", fault.error)
        writer.mirror(settings)


def _trends(settings: Settings, attempts: StepOutcomes) -> None:
    if attempts.done and has_sales(Store(settings.store).sales):
        attempts.done.append(trends_flow(settings=settings))
        for step in attempts.done:
            step.drop_stale_note()


def _overtaken(settings: Settings) -> bool:
    """Whether this is a deployment's late run, and another has begun since it was due."""
    last = last_started(settings)
    return bool(deployment.id and last and last > flow_run.scheduled_start_time)
