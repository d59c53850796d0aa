"""The job flow: run every load that a config names, and then the trends."""

import datetime as dt

from prefect.runtime import deployment, flow_run

from dyelot.arguments import DateLike, PathLike, as_optional_date
from dyelot.feedback.summary import Summary
from dyelot.flows.backfill import load_exports
from dyelot.flows.decorator import flow, flow_of
from dyelot.flows.publishing import update_mirror
from dyelot.pipeline.jobs.catch_up import was_reported
from dyelot.pipeline.jobs.dated_exports import dated_kinds, is_dated, job_kinds, settings_for_date
from dyelot.pipeline.jobs.lock import job_lock, last_start_time, with_default_wait
from dyelot.pipeline.jobs.outcomes import StepOutcomes
from dyelot.pipeline.loads.open_load import as_job_step
from dyelot.retail.sales.totals import has_sales
from dyelot.settings import Settings, as_settings
from dyelot.store.snapshot import Store
from dyelot.store.writer import open_writer
from dyelot.tasks.jobs import find_missed_exports


@flow("job")
def job_flow(
    config: PathLike | None = None,
    *,
    date: DateLike | None = None,
    since: DateLike | None = None,
    confirm: bool = False,
    settings: Settings | None = None,
) -> Summary:
    """Run each load of a job and then the trends, as subflows, for `date` (by default, today).

    Give the path of the job's `config`, or its `settings`. `confirm` accepts a catalogue that would
    otherwise be refused for removing too many items.

    - If a source has `{date}` in its path, the job first loads the exports of earlier dates that it
      missed, looking back at least to `since`.
    - A step that fails does not stop the others, but it fails the job at the end.
    - A deployment's run with no `date` is skipped if another run has started since it was due.
    """
    settings = as_settings(settings, config).override(catalogue={"confirm": confirm or None})
    date = as_optional_date(date, "date", settings.timezone)
    since = as_optional_date(since, "since", settings.timezone)
    kinds = job_kinds(settings)
    if date is None and _is_superseded(settings):
        note = "This run started late and was skipped, because a newer run has taken its place."
        return Summary("Job", settings.store, notes=[note])
    date = date or settings.today()
    outcomes = StepOutcomes()
    with job_lock(settings, date):
        settings = with_default_wait(settings)
        with outcomes.step("catching up"):
            _load_missed_exports(settings, date, since, outcomes)
        for kind in kinds:
            with outcomes.step(kind.name), as_job_step(source_is_dated=is_dated(kind, settings)):
                subflow = flow_of(kind)
                outcomes.summaries.append(
                    subflow(settings=settings_for_date(kind, settings, date), date=date)
                )
        with outcomes.step("trends"):
            _run_trends(settings, outcomes)
        summary = Summary.combine(f"Job for {date}", settings.store, outcomes.summaries)
        outcomes.raise_errors(summary)
    return summary


def _load_missed_exports(
    settings: Settings, date: dt.date, since: dt.date | None, outcomes: StepOutcomes
) -> None:
    """Load, as one backfill, the job's exports for dates before `date` that are not loaded yet.

    An export that fails is an error of the job the first time, and afterwards only a note.
    """
    if not (since or dated_kinds(settings)):
        return
    with open_writer(settings.store, wait=settings.wait) as writer:
        earlier_runs = list(writer.runs)
        exports = find_missed_exports(writer, settings, date, since)
        if not exports:
            return
        summary, failed = load_exports(writer, exports, settings)
        outcomes.summaries.append(summary)
        for failure in failed:
            if was_reported(failure, earlier_runs):  # one bad export must not fail every night
                summary.notes.append(f"This export still fails, so it is not loaded: {failure}")
            else:
                outcomes.add_error(failure.step_name, failure.error)
        update_mirror(writer, settings.mirror, settings.downloads)


def _run_trends(settings: Settings, outcomes: StepOutcomes) -> None:
    """Run the trends as a subflow, if any step succeeded and the store has sales."""
    if outcomes.summaries and has_sales(Store(settings.store).sales):
        from dyelot.flows.trends import trends_flow  # loads numba and SciPy

        outcomes.summaries.append(trends_flow(settings=settings))
        for summary in outcomes.summaries:
            summary.drop_stale_note()


def _is_superseded(settings: Settings) -> bool:
    """Return whether this scheduled run is redundant, because the job has run since it was due.

    Only a run of a Prefect deployment can be superseded.
    """
    last_start = last_start_time(settings)
    return bool(deployment.id and last_start and last_start > flow_run.scheduled_start_time)
