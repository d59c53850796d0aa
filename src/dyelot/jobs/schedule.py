"""When a job is due, and the lock that keeps its runs apart."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import xxhash
from cronsim import CronSim

from dyelot.errors import InputError
from dyelot.jobs.dates import job_kinds
from dyelot.loads.inputs import source_id
from dyelot.settings import Settings
from dyelot.store.layout import put_in_place
from dyelot.store.lock import layout_of, store_lock


class Missed(NamedTuple):
    """The dates of the first and the last of some scheduled times."""

    first: dt.date
    last: dt.date


def _record(settings: Settings) -> Path:
    """Name a job by all its sources, since jobs may share a feed."""
    sources = [
        (kind.name, kind.series(settings), [source_id(s, settings) for s in kind.sources(settings)])
        for kind in job_kinds(settings)
    ]
    name = xxhash.xxh3_64_hexdigest(repr(sources).encode())
    return layout_of(settings.store).private / "jobs" / name


def _format_1_record(settings: Settings) -> Path:
    """No migration can rename it: only the job itself knows its sources."""
    return layout_of(settings.store).private / f"job-{settings.catalogue.feed.encode().hex()[:40]}"


def last_started(settings: Settings) -> dt.datetime | None:
    """Return when the last run of the job began that was not cut short."""
    for path in (_record(settings), _format_1_record(settings)):
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            return dt.datetime.fromisoformat(path.read_text())
    return None


@contextmanager
def job_turn(settings: Settings, date: dt.date) -> Iterator[None]:
    """Keep other jobs off the store between this one's steps.

    A run for the date that was last due is recorded once it has ended, well or not.
    """
    with store_lock(settings.store, wait=settings.wait, name="job.lock") as layout:
        began = dt.datetime.now(dt.UTC)
        counts = settings.schedule is None or date >= _last_due(settings, began).date()
        try:
            yield
        except KeyboardInterrupt:
            counts = False
            raise
        finally:
            if counts:
                scratch = layout.private / "job.new"
                scratch.write_text(began.isoformat())
                put_in_place(scratch, _record(settings))


def next_due(settings: Settings, after: dt.datetime) -> dt.datetime:
    """Return the first scheduled time after a moment, in the job's time zone."""
    return next(_scheduled(settings, after, reverse=False))


def _last_due(settings: Settings, moment: dt.datetime) -> dt.datetime:
    """Return the last scheduled time up to a moment, that very second included."""
    return next(_scheduled(settings, moment + dt.timedelta(seconds=1), reverse=True))


def _scheduled(settings: Settings, start: dt.datetime, *, reverse: bool) -> Iterator[dt.datetime]:
    if settings.schedule is None:
        raise InputError('the job has no schedule. Give one, such as: schedule = "0 2 * * *"')
    if settings.timezone:
        local = start.astimezone(ZoneInfo(settings.timezone))
        yield from CronSim(settings.schedule, local, reverse=reverse)
    else:  # cron reads this machine's wall clock
        local = start.astimezone().replace(tzinfo=None)
        yield from (
            time.astimezone() for time in CronSim(settings.schedule, local, reverse=reverse)
        )


def missed(settings: Settings, since: dt.datetime, now: dt.datetime) -> Missed | None:
    """Return the scheduled dates in between, if there were any."""
    first = next_due(settings, since)
    if first.timestamp() > now.timestamp():
        return None
    return Missed(first.date(), max(first.date(), _last_due(settings, now).date()))
