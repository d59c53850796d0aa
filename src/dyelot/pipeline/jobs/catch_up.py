"""The past dates that each step of a job still owes. The ledger alone says which."""

import datetime as dt

from dyelot.io.remote.source_files import matching_files
from dyelot.pipeline.jobs.backfill import FailedExport
from dyelot.pipeline.jobs.dates import (
    DAY,
    LONGEST_BACKFILL,
    DatedExport,
    check_range,
    dated_kinds,
    days,
    fill_date,
    on_date,
    plan_steps,
)
from dyelot.pipeline.loads.kind import LoadKind
from dyelot.pipeline.loads.source_ids import file_ids, run_had_source
from dyelot.settings import Settings
from dyelot.store.ledger import Run

_PATIENCE = 14 * DAY  # for an export that is late or faulty, once later ones have been loaded
_SETTLED = ("completed", "undone")  # what a user took back is not loaded again


def missed_steps(
    runs: list[Run], settings: Settings, today: dt.date, since: dt.date | None = None
) -> list[DatedExport]:
    """List the exports before `today` that exist and were not loaded, at least `since` a date."""
    if since and since < today:
        check_range(settings, since, today - DAY)
    attempts = {
        kind.name: [run for run in runs if _is_of_step(run, kind, settings)]
        for kind in dated_kinds(settings)
    }
    job_began = min((run.day for own in attempts.values() for run in own), default=today)
    steps = []
    for kind in dated_kinds(settings):
        start = min(_first_open_date(attempts[kind.name], job_began, today), since or today)
        # A name such as {date:%Y-%m} is one file for many days, which stands for the last of them.
        last_day_of = {fill_date(kind.sources(settings), date): date for date in days(start, today)}
        for date in set(last_day_of.values()) - {today}:
            planned = plan_steps(kind, settings, date)
            if owed := [step for step in planned if step.found and not _is_loaded(step, runs)]:
                steps += owed + [step for step in planned if not step.found]  # for the summary
    return sorted(steps, key=lambda step: step.date)


def _first_open_date(attempts: list[Run], job_began: dt.date, today: dt.date) -> dt.date:
    recent = today - _PATIENCE
    if not attempts:  # the job was killed before this step's first turn, or the step is new
        return max(job_began, recent)
    first = min(run.day for run in attempts)
    last_loaded = max((run.day for run in attempts if run.status in _SETTLED), default=first)
    earliest = max(job_began, today - LONGEST_BACKFILL * DAY)
    return max(earliest, min(last_loaded, recent))


def _is_of_step(run: Run, kind: LoadKind, settings: Settings) -> bool:
    """Jobs may share a feed, so it is the source that tells."""
    if run.kind != kind.name or run.date is None:
        return False
    sources = fill_date(kind.sources(settings), run.date)
    if not any(run_had_source(run, source, settings) for source in sources):
        return False
    return run.name == kind.series_name(on_date(kind, settings, run.date))


def _is_loaded(step: DatedExport, runs: list[Run]) -> bool:
    same_day = (step.kind.name, step.kind.series_name(step.settings), step.date)
    loads = [r for r in runs if (r.kind, r.name, r.date) == same_day and r.status in _SETTLED]
    if (
        not step.kind.takes_several_sources()
    ):  # a day has one, which the user may have loaded by hand
        return bool(loads)
    for source in step.kind.sources(step.settings):
        own = [run for run in loads if run_had_source(run, source, step.settings)]
        if any(not run.file_ids for run in own):  # an older ledger knows only the source
            continue
        current_ids = file_ids(matching_files(source, step.settings.downloads))
        if current_ids.difference(*(run.file_ids for run in own)):
            return False
    return True


def was_reported(fault: FailedExport, earlier: list[Run]) -> bool:
    """Whether an earlier run failed on that date for that very cause."""
    same = (fault.export.kind.name, fault.export.date, str(fault.error))
    return any((run.kind, run.date, run.message) == same for run in earlier)
