"""All the steps of a config, once."""

import datetime as dt
from pathlib import Path

from prefect.runtime import deployment, flow_run

from dyelot.feedback.summary import Summary
from dyelot.flows.backfill import backfill_flow
from dyelot.flows.loading import load
from dyelot.flows.recording import announce, flow
from dyelot.flows.trends import trends_flow
from dyelot.jobs.dates import DAY, is_dated, job_kinds, on_date, plan_backfill
from dyelot.jobs.schedule import job_turn, last_started
from dyelot.settings import Settings, load_settings
from dyelot.store.snapshot import Store


@flow("job")
def job_flow(
    config: str | Path | None = None,
    *,
    date: dt.date | None = None,
    since: dt.date | None = None,
    confirm: bool = False,
    settings: Settings | None = None,
) -> Summary:
    """Run catalogue, spectra, sales and trends as subflows, for `date` (default: today).

    Give the path of a `config`, or `settings`. With `since`, the dated exports of the days from
    then are backfilled first. The first step that fails ends the job.
    """
    settings = (settings or load_settings(config)).override(catalogue={"confirm": confirm or None})
    kinds, parts, catch_up = job_kinds(settings), [], None
    if date is None and _overtaken(settings):
        return announce(
            Summary("Job", settings.store, notes=["Skipped: a later run has caught up."])
        )
    date = date or settings.today()
    if since and since < date and any(s.found for s in plan_backfill(settings, since, date - DAY)):
        catch_up = backfill_flow(first=since, last=date - DAY, settings=settings, return_state=True)
    with job_turn(settings, date):
        for kind in kinds:
            parts.append(
                flow(kind.name)(load)(
                    kind.name, on_date(kind, settings, date), date, dated=is_dated(kind, settings)
                )
            )
        if Store(settings.store).sales.head(1).collect().height:
            parts.append(trends_flow(settings=settings))
            for part in parts:
                part.trends_followed()
    if catch_up:  # a fault in an older export fails the job, but only after today's is in
        parts.insert(0, catch_up.result())
    return announce(Summary.of(f"Job for {date}", settings.store, parts))


def _overtaken(settings: Settings) -> bool:
    """Whether this is a deployment's late run, and another has begun since it was due."""
    last = last_started(settings)
    return bool(deployment.id and last and last > flow_run.scheduled_start_time)
