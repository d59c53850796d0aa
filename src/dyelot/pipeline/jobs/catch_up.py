"""Find the daily exports that a job has missed, by comparing its sources with its past runs."""

import datetime as dt

from dyelot.io.dated import fill_date
from dyelot.io.remote.find_files import matching_files
from dyelot.io.urls import is_http
from dyelot.pipeline.jobs.backfill import FailedExport
from dyelot.pipeline.jobs.dated_exports import (
    DAY,
    MAX_BACKFILL_DAYS,
    DatedExport,
    date_range,
    dated_kinds,
    dated_texts,
    exports_for_date,
    settings_for_date,
    validate_backfill_range,
)
from dyelot.pipeline.loads.kind import LoadKind
from dyelot.pipeline.loads.source_ids import run_had_file, run_had_source
from dyelot.settings import Settings
from dyelot.store.ledger import Run

_LATE_EXPORT_WINDOW = 14 * DAY
"""How long a job keeps looking for a late or faulty export after later ones have been loaded."""
_LOADED_STATUSES = ("completed", "undone")  # an export whose load was undone is not loaded again


def missed_exports(
    runs: list[Run], settings: Settings, today: dt.date, since: dt.date | None = None
) -> list[DatedExport]:
    """Return the job's exports from before `today` that exist but are not loaded, oldest first.

    `runs` is every past run of the store. If `since` is given, the search goes back at least to
    that date.

    A step may have several sources, such as two shops' sales, of which only some exist for a missed
    date. The others are returned too, with `exists=False`, so that the summary can mention them.
    """
    if since and since < today:
        validate_backfill_range(settings, since, today - DAY)
    runs_by_kind = {
        kind.name: [run for run in runs if _is_run_of_step(run, kind, settings)]
        for kind in dated_kinds(settings)
    }
    job_first_date = min(
        (run.day for step_runs in runs_by_kind.values() for run in step_runs), default=today
    )
    missed = []
    for kind in dated_kinds(settings):
        start = _catch_up_start(runs_by_kind[kind.name], job_first_date, today)
        start = min(start, since or today)
        # A source such as {date:%Y-%m} is one file for many days. It is loaded for the last day.
        last_date_by_sources = {
            fill_date(dated_texts(kind, settings), date): date for date in date_range(start, today)
        }
        for date in set(last_date_by_sources.values()) - {today}:
            exports = exports_for_date(kind, settings, date)
            unloaded = [
                export for export in exports if export.exists and not _is_loaded(export, runs)
            ]
            if unloaded:
                missed += unloaded + [export for export in exports if not export.exists]
    return sorted(missed, key=lambda export: export.date)


def _catch_up_start(step_runs: list[Run], job_first_date: dt.date, today: dt.date) -> dt.date:
    """Return the earliest date on which to look for the missed exports of one step of a job.

    The search goes back to the date of the step's last loaded export. It also covers at least the
    last `_LATE_EXPORT_WINDOW`, because an export may arrive late. It never starts before
    `job_first_date`, the earliest date that the job has run for, or more than `MAX_BACKFILL_DAYS`
    ago.
    """
    window_start = today - _LATE_EXPORT_WINDOW
    if not step_runs:  # the step is new, or the job was killed before the step first ran
        return max(job_first_date, window_start)
    first_attempt = min(run.day for run in step_runs)
    last_loaded = max(
        (run.day for run in step_runs if run.status in _LOADED_STATUSES), default=first_attempt
    )
    earliest_allowed = max(job_first_date, today - MAX_BACKFILL_DAYS * DAY)
    return max(earliest_allowed, min(last_loaded, window_start))


def _is_run_of_step(run: Run, kind: LoadKind, settings: Settings) -> bool:
    """Return whether a past run loaded, or tried to load, this job's source of the given kind.

    A run is recorded under the name in its `feed` or `dataset` setting. Several jobs may use the
    same name, so the run's source must match too.
    """
    if run.kind != kind.name or run.date is None:
        return False
    sources = fill_date(kind.sources(settings), run.date)
    query = kind.query(settings, run.date)
    if not any(run_had_source(run, source, settings, query) for source in sources):
        return False
    return run.name == kind.series_name(settings_for_date(kind, settings, run.date))


def _is_loaded(export: DatedExport, runs: list[Run]) -> bool:
    """Return whether the latest runs for the export's date loaded its files as they now are.

    A query counts as loaded once it has found rows. It is not run again to look for changes.
    """
    kind, settings = export.kind, export.settings
    key = (kind.name, kind.series_name(settings), export.date)
    loads = [
        run
        for run in runs
        if (run.kind, run.name, run.date) == key and run.status in _LOADED_STATUSES
    ]
    query, has_one_export = kind.query(settings, export.date), not kind.takes_several_sources()
    for source in kind.sources(settings):
        own = [run for run in loads if run_had_source(run, source, settings, query)]
        if has_one_export and loads and loads[-1:] != own[-1:]:
            return True  # the user has loaded another listing for that date by hand
        if not own:
            return False
        if query:
            is_current = has_one_export or own[-1].computed + own[-1].reused > 0
        else:
            files = () if is_http(source) else matching_files(source, settings.downloads)
            is_current = all(run_had_file(own[-1], file, settings.downloads) for file in files)
        if not is_current:
            return False
    return True


def was_reported(failure: FailedExport, earlier_runs: list[Run]) -> bool:
    """Return whether an export's failure is a repeat, which the user has already been told of.

    It is a repeat if an earlier run of the same kind and date failed with the same message.
    """
    key = (failure.export.kind.name, failure.export.date, str(failure.error))
    return any((run.kind, run.date, run.message) == key for run in earlier_runs)
