"""Whether a store's nightly work has failed, or has not come."""

import datetime as dt

from dyelot.errors import StoreBusyError
from dyelot.jobs.dates import job_kinds
from dyelot.jobs.schedule import last_due, next_due
from dyelot.loads import KINDS
from dyelot.settings import Settings
from dyelot.store.layout import Layout
from dyelot.store.ledger import Run, published_runs
from dyelot.store.lock import holding, layout_of

_GRACE = dt.timedelta(minutes=15)  # for a run to start, unless runs are closer together
_NIGHT = dt.timedelta(hours=26)  # between the loads of a store without a schedule
Step = tuple[str, str | None]
"""A kind of run, with its feed or dataset."""


def alerts(settings: Settings, now: dt.datetime) -> list[str]:
    """Say what is wrong with the steps of a job, or if the settings name none, with any."""
    layout = layout_of(settings.store)
    runs = [run for run in published_runs(layout) if run.parent is None]
    latest = {(run.kind, run.name): run for run in runs if run.kind in (*KINDS, "trends")}
    steps = _steps(settings)
    watched = [latest[step] for step in [*(steps or latest), ("trends", None)] if step in latest]
    failed = [_failure(run) for run in watched if run.status in ("failed", "interrupted")]
    unfinished = [_failure(run) for run in watched if run.status == "running"]
    unfinished += _missing(settings, steps, latest, now)
    if unfinished and _is_at_work(layout):
        unfinished = _missing_all(latest, now - _NIGHT)  # unless it hangs
    return list(dict.fromkeys(failed + unfinished))


def _steps(settings: Settings) -> list[Step]:
    if not any(kind.sources(settings) for kind in KINDS.values()):
        return []
    return [(kind.name, kind.series(kind.for_job(settings, False))) for kind in job_kinds(settings)]


def _failure(run: Run) -> str:
    what = " ".join(filter(None, (run.kind, run.name)))
    how = f"failed: {run.message}" if run.status == "failed" else "did not finish"
    return f"The last run of {what}, {run.run_id}, {how}"


def _missing(
    settings: Settings, steps: list[Step], latest: dict[Step, Run], now: dt.datetime
) -> list[str]:
    since = now - _NIGHT
    if settings.schedule:
        due = last_due(settings, now)
        since = last_due(settings, now - min(_GRACE, (next_due(settings, now) - due) / 2))
    if not steps:
        return _missing_all(latest, since)
    late = [step for step in steps if step not in latest or latest[step].started < since]
    return [f"No run of {kind} has begun since {since:%F %R %Z}" for kind, _ in late]


def _missing_all(latest: dict[Step, Run], since: dt.datetime) -> list[str]:
    if any(run.started >= since for run in latest.values() if run.kind in KINDS):
        return []
    return [f"No load has begun since {since:%F %R %Z}"]


def _is_at_work(layout: Layout) -> bool:
    """Whether a job or a single run holds its lock."""
    try:
        for name in ("job.lock", "lock"):
            with holding(layout, wait=0, name=name):
                pass
    except StoreBusyError:
        return True
    return False
