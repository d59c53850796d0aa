"""The past dates that each step of a job still owes. The ledger alone says which."""

import datetime as dt

from dyelot.jobs.backfill import Fault
from dyelot.jobs.dates import (
    DAY,
    LONGEST_BACKFILL,
    Step,
    dated_kinds,
    days,
    filled,
    on_date,
    plan_backfill,
    plan_step,
)
from dyelot.loads.kind import LoadKind
from dyelot.settings import Settings
from dyelot.store.ledger import Run
from dyelot.urls import public_location

_PATIENCE = 14 * DAY  # for an export that is late or faulty, once later ones have been loaded
_SETTLED = ("completed", "undone")  # what a user took back is not loaded again


def missed_steps(
    runs: list[Run], settings: Settings, today: dt.date, since: dt.date | None = None
) -> list[Step]:
    """List the exports before `today` that exist and were never loaded, and all `since` a date."""
    steps = plan_backfill(settings, since, today - DAY) if since and since < today else []
    planned = {(step.kind.name, step.date) for step in steps}
    for kind in dated_kinds(settings):
        attempts = [run for run in runs if run.kind == kind.name and run.date]
        for date in _open_dates(kind, settings, attempts, today):
            step = plan_step(kind, settings, date)
            if (kind.name, date) not in planned and not _is_loaded(step, attempts):
                steps.append(step)
    return sorted((step for step in steps if step.found), key=lambda step: step.date)


def _open_dates(
    kind: LoadKind, settings: Settings, attempts: list[Run], today: dt.date
) -> list[dt.date]:
    """Go back to the step's last load, or a little further, but never beyond its first attempt."""
    own = [run for run in attempts if _is_of_step(run, kind, settings)]
    if not own:
        return []
    first = min(run.day for run in own)
    last_loaded = max((run.day for run in own if run.status in _SETTLED), default=first)
    start = max(first, min(last_loaded, today - _PATIENCE), today - LONGEST_BACKFILL * DAY)
    # A name such as {date:%Y-%m} is one file for many days, which stands for the last of them.
    last_day_of = {filled(kind.sources(settings), date): date for date in days(start, today)}
    return [date for date in last_day_of.values() if date < today]


def _is_of_step(run: Run, kind: LoadKind, settings: Settings) -> bool:
    """Jobs may share a feed, so it is the source that tells."""
    if not any(_has_read(run, source) for source in filled(kind.sources(settings), run.day)):
        return False
    return run.name == kind.series(on_date(kind, settings, run.day))


def _has_read(run: Run, source: str) -> bool:
    return f", {public_location(source)}, " in f", {run.source}, "


def _is_loaded(step: Step, attempts: list[Run]) -> bool:
    series = step.kind.series(step.settings)
    loads = [
        r for r in attempts if (r.name, r.date) == (series, step.date) and r.status in _SETTLED
    ]
    if not step.kind.takes_several():  # a day has one, which the user may have loaded by hand
        return bool(loads)
    sources = step.kind.sources(step.settings)
    return all(any(_has_read(run, source) for run in loads) for source in sources)


def was_reported(fault: Fault, earlier: list[Run]) -> bool:
    """Whether an earlier run failed on that date for that very cause."""
    same = (fault.step.kind.name, fault.step.date, str(fault.error))
    return any((run.kind, run.date, run.message) == same for run in earlier)
