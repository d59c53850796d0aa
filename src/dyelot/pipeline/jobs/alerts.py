"""Whether a store's nightly work has failed, or has not come."""

import datetime as dt

from dyelot.errors import StoreBusyError
from dyelot.pipeline.jobs.dates import job_kinds, on_date
from dyelot.pipeline.jobs.lock import FAILED, failure_file, last_started
from dyelot.pipeline.jobs.schedule import last_due, next_due
from dyelot.pipeline.loads import KINDS
from dyelot.settings import Settings
from dyelot.store.layout import Layout
from dyelot.store.ledger import Run, published_runs
from dyelot.store.lock import hold_lock, layout_of

_GRACE = dt.timedelta(minutes=15)  # for a run to start, unless runs are closer together
_NIGHT = dt.timedelta(hours=26)  # between the loads of a store without a schedule
_ABANDONED = dt.timedelta(days=8)  # after which a failed job that is not named no longer alerts
Series = tuple[str, str | None]
"""A kind of run, with its feed or dataset."""


def alerts(settings: Settings, now: dt.datetime) -> list[str]:
    """Say what is wrong with the steps of a job, or if the settings name none, with any."""
    layout = layout_of(settings.store)
    runs = [run for run in published_runs(layout) if run.parent is None]
    latest = {(run.kind, run.name): run for run in runs if run.kind in (*KINDS, "trends")}
    steps = _steps(settings)
    watched = [latest[step] for step in [*(steps or latest), ("trends", None)] if step in latest]
    failed = [_failure(run) for run in watched if run.status in ("failed", "interrupted")]
    failed += _failed_jobs(settings, layout, now, is_job=bool(steps))
    unfinished = [_failure(run) for run in watched if run.status == "running"]
    unfinished += _missing(settings, steps, latest, now)
    if unfinished and _is_at_work(layout):
        unfinished = _missing_all(latest, now - _NIGHT)  # unless it hangs
    return list(dict.fromkeys(failed + unfinished))


def _steps(settings: Settings) -> list[Series]:
    if not any(kind.sources(settings) for kind in KINDS.values()):
        return []
    today = settings.today()
    return [
        (kind.name, kind.series_name(on_date(kind, settings, today)))
        for kind in job_kinds(settings)
    ]


def _failed_jobs(
    settings: Settings, layout: Layout, now: dt.datetime, *, is_job: bool
) -> list[str]:
    """A job may fail outside its steps' runs: in catching up, or at its mirror."""
    if is_job:
        files = [path for path in [failure_file(settings)] if path.exists()]
    else:
        every = (layout.private / "jobs").glob(f"*{FAILED}")
        files = [path for path in every if path.stat().st_mtime > (now - _ABANDONED).timestamp()]
    return [f"The job's last run failed. {path.read_text('utf-8')}" for path in files]


def _failure(run: Run) -> str:
    what = " ".join(filter(None, (run.kind, run.name)))
    how = f"failed: {run.message}" if run.status == "failed" else "did not finish"
    return f"The last run of {what}, {run.run_id}, {how}"


def _missing(
    settings: Settings, steps: list[Series], latest: dict[Series, Run], now: dt.datetime
) -> list[str]:
    since = now - _NIGHT
    if settings.schedule:
        due = last_due(settings, now)
        since = last_due(settings, now - min(_GRACE, (next_due(settings, now) - due) / 2))
    if not steps:
        return _missing_all(latest, since)
    if started := last_started(settings):
        return [f"The job has not run since {since:%F %R %Z}"] if started < since else []
    late = [step for step in steps if step not in latest or latest[step].started < since]
    return [f"No run of {kind} has begun since {since:%F %R %Z}" for kind, _ in late]


def _missing_all(latest: dict[Series, Run], since: dt.datetime) -> list[str]:
    if any(run.started >= since for run in latest.values() if run.kind in KINDS):
        return []
    return [f"No load has begun since {since:%F %R %Z}"]


def _is_at_work(layout: Layout) -> bool:
    """Whether a job or a single run holds its lock."""
    try:
        for name in ("job.lock", "lock"):
            if (layout.private / name).exists():  # a status makes nothing
                with hold_lock(layout, wait=0, name=name):
                    pass
    except StoreBusyError:
        return True
    return False
