"""Find the failed and overdue runs that `dyelot status --alert` reports."""

import datetime as dt
from contextlib import suppress
from functools import partial

from dyelot.pipeline.jobs.dated_exports import job_kinds, settings_for_date
from dyelot.pipeline.jobs.lock import (
    FAILURE_SUFFIX,
    JOB_LOCK,
    UNFINISHED_SUFFIX,
    job_file,
    last_start_time,
)
from dyelot.pipeline.jobs.schedule import last_scheduled_time, next_scheduled_time
from dyelot.pipeline.loads import KINDS
from dyelot.settings import Settings
from dyelot.store.layout import WRITER_LOCK, Layout
from dyelot.store.ledger import Run, read_published_runs
from dyelot.store.lock import open_layout

_START_GRACE_PERIOD = dt.timedelta(minutes=15)
"""How late a scheduled run may start. At most half the time between two runs is allowed."""
_MAX_TIME_BETWEEN_LOADS = dt.timedelta(hours=26)
"""The longest gap between loads, for a store that has no schedule or has a run in progress."""
_MAX_FAILURE_AGE = dt.timedelta(days=8)
"""When the settings name no job, a job that failed longer ago than this counts as abandoned."""
Series = tuple[str, str | None]
"""A kind of run, and the name of its feed or dataset."""


def find_alerts(settings: Settings, now: dt.datetime) -> list[str]:
    """Return a message for each run that failed, did not finish or is overdue.

    Only the latest run of each series is checked. A series is the runs of one kind under one name,
    such as the sales loads named "web".
    - If the settings describe a job, the series are that job's steps and the trends. Otherwise they
      are all of the store's series.
    - While a run is in progress, unfinished and overdue runs are not reported. There is an alert
      instead if no load has started for `_MAX_TIME_BETWEEN_LOADS`.
    """
    job_series = _job_series(settings)
    with open_layout(settings.store) as layout:
        was_locked = _is_store_locked(layout)  # a run that ends now must not seem to be killed
        runs = [run for run in read_published_runs(layout) if run.parent is None]
        latest_runs = {(run.kind, run.name): run for run in runs if run.kind in (*KINDS, "trends")}
        watched_series = [*(job_series or latest_runs), ("trends", None)]
        watched = [latest_runs[series] for series in watched_series if series in latest_runs]
        records = partial(_job_records, layout, settings if job_series else None, now)
        failed = [
            _describe_failure(run) for run in watched if run.status in ("failed", "interrupted")
        ]
        failed += [f"The job's last run failed. {text}" for text in records(FAILURE_SUFFIX)]
        unfinished = [_describe_failure(run) for run in watched if run.status == "running"]
        unfinished += [
            f"The job's run of {dt.datetime.fromisoformat(text):%F %R %Z} did not finish"
            for text in records(UNFINISHED_SUFFIX)
        ]
        unfinished += _overdue_alerts(settings, job_series, latest_runs, now)
        if unfinished and (was_locked or _is_store_locked(layout)):
            # A run is in progress, which is a problem only if it seems to hang.
            unfinished = _idle_store_alerts(latest_runs, now - _MAX_TIME_BETWEEN_LOADS)
    return list(dict.fromkeys(failed + unfinished))


def _job_series(settings: Settings) -> list[Series]:
    """Return a (kind, name) pair for each step of the job, such as ("sales", "web").

    The name is the step's `feed` or `dataset` setting, under which its runs are recorded. The list
    is empty if the settings have no source, and so describe no job.
    """
    if not any(kind.sources(settings) for kind in KINDS.values()):
        return []
    today = settings.today()
    return [
        (kind.name, kind.series_name(settings_for_date(kind, settings, today)))
        for kind in job_kinds(settings)
    ]


def _job_records(layout: Layout, job: Settings | None, now: dt.datetime, suffix: str) -> list[str]:
    """Return the text of a job's file with this suffix, or without a `job`, of every recent job's.

    The store's list of runs is not enough for alerts, because a job can also fail or be killed
    between its steps, while it loads missed exports, or while it updates its mirror.
    """
    if job:
        paths = [job_file(layout, job).with_suffix(suffix)]
    else:
        paths = [path for path in layout.files_in(layout.private / "jobs") if path.suffix == suffix]
    texts = []
    for path in filter(layout.available, paths):
        with suppress(FileNotFoundError):  # the job has just ended
            if job or layout.modified(path) > now - _MAX_FAILURE_AGE:
                texts.append(path.read_text("utf-8"))
    return texts


def _describe_failure(run: Run) -> str:
    """Return the alert for a run that failed or did not finish."""
    series = " ".join(filter(None, (run.kind, run.name)))
    outcome = f"failed: {run.message}" if run.status == "failed" else "did not finish"
    return f"The last run of {series} (run {run.run_id}) {outcome}"


def _overdue_alerts(
    settings: Settings, job_series: list[Series], latest_runs: dict[Series, Run], now: dt.datetime
) -> list[str]:
    """Return alerts if the job has not started since it was last due.

    A job with a schedule was due at its last scheduled time, allowing for a short grace period. Any
    other job was due `_MAX_TIME_BETWEEN_LOADS` ago. That time is compared with:
    - the job's recorded start time, if there is one;
    - otherwise, the latest run of each step, given as a (kind, name) pair in `job_series`;
    - the store's latest load of any kind, if `job_series` is empty because there is no job.
    """
    due_time = now - _MAX_TIME_BETWEEN_LOADS
    if settings.schedule:
        last_due = last_scheduled_time(settings, now)
        interval = next_scheduled_time(settings, now) - last_due
        due_time = last_scheduled_time(settings, now - min(_START_GRACE_PERIOD, interval / 2))
    if not job_series:
        return _idle_store_alerts(latest_runs, due_time)
    if started := last_start_time(settings):
        alert = f"The job is overdue: it has not run since {due_time:%F %R %Z}"
        return [alert] if started < due_time else []
    overdue = [
        series
        for series in job_series
        if series not in latest_runs or latest_runs[series].started < due_time
    ]
    return [
        f"The job's {kind} step is overdue: it has not run since {due_time:%F %R %Z}"
        for kind, _ in overdue
    ]


def _idle_store_alerts(latest_runs: dict[Series, Run], since: dt.datetime) -> list[str]:
    """Return an alert if no load of any kind has started since the time `since`."""
    if any(run.started >= since for run in latest_runs.values() if run.kind in KINDS):
        return []
    return [f"A load is overdue: no load into the store has started since {since:%F %R %Z}"]


def _is_store_locked(layout: Layout) -> bool:
    """Return whether a job or a single run is in progress, and so holds a lock on the store."""
    return layout.is_locked(JOB_LOCK) or layout.is_locked(WRITER_LOCK)
