"""When a job is due, and the lock that keeps its runs apart."""

import datetime as dt
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import tzlocal
import xxhash
from cronsim import CronSim

from dyelot.errors import InputError
from dyelot.jobs.dates import job_kinds
from dyelot.loads.inputs import source_id
from dyelot.settings import Settings
from dyelot.store.layout import put_in_place
from dyelot.store.lock import layout_of, store_lock

_NEAR = dt.timedelta(hours=3)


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
        counts = settings.schedule is None or date >= last_due(settings, began).date()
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
    return _nearest(settings, after, reverse=False)


def last_due(settings: Settings, moment: dt.datetime) -> dt.datetime:
    """Return the last scheduled time up to a moment, that very second included."""
    return _nearest(settings, moment.replace(microsecond=0) + dt.timedelta(seconds=1), reverse=True)


def _nearest(settings: Settings, start: dt.datetime, *, reverse: bool) -> dt.datetime:
    """Read the cron line on the wall clock, and place each time as Prefect's scheduler does.

    A time that the clocks repeat counts once, the first. One that they skip moves on by the jump,
    so around a change of the clocks the times are not in order.
    """
    if settings.schedule is None:
        raise InputError('the job has no schedule. Give one, such as: schedule = "0 2 * * *"')
    zone = ZoneInfo(settings.timezone) if settings.timezone else None  # None is this machine's
    way = -1 if reverse else 1
    wall = start.astimezone(zone).replace(tzinfo=None) - way * _jump_near(start, zone)
    walls = CronSim(settings.schedule, wall, reverse=reverse)
    times = (time.replace(tzinfo=zone, fold=0).timestamp() for time in walls)
    beyond = (time for time in times if way * (time - start.timestamp()) > 0)
    first = next(beyond)
    jump = _jump_near(dt.datetime.fromtimestamp(first, dt.UTC), zone).total_seconds()
    rivals = takewhile(lambda time: abs(time - first) <= jump, beyond) if jump else ()
    nearest = min((first, *rivals), key=lambda time: way * time)
    return dt.datetime.fromtimestamp(nearest, dt.UTC).astimezone(zone)


def _jump_near(moment: dt.datetime, zone: ZoneInfo | None) -> dt.timedelta:
    """Return by how much the clocks change around a moment: on most days, nothing."""
    around = (moment.astimezone(dt.UTC) + side * _NEAR for side in (-1, 1))
    before, after = (time.astimezone(zone).utcoffset() or dt.timedelta() for time in around)
    return abs(after - before)


class PortableCron(NamedTuple):
    """A schedule in terms that Prefect reads as `serve` does."""

    cron: str
    timezone: str
    day_or: bool
    """Whether a day counts if either its number or its weekday matches."""


def portable_cron(line: str, timezone: str | None) -> PortableCron:
    """Prefect has seconds last, takes no zone for UTC, and reads some ranges in its own way."""
    *seconds, minute, hour, day, month, weekday = line.split()
    if "W" in day.upper() or re.search(r"\dL|#", weekday.upper()):
        raise InputError(
            f"Prefect does not read W, # or a weekday's L in {line!r} as `dyelot serve` does. "
            "Name the days plainly."
        )
    read = CronSim(line, dt.datetime.now())
    fields = [(minute, read.minutes), (hour, read.hours), (day, read.days), (month, read.months)]
    fields += [(weekday, {n % 7 for n in read.weekdays if isinstance(n, int)})]
    fields += [(text, read.seconds) for text in seconds]
    cron = " ".join(_plainly(text, numbers) for text, numbers in fields)
    return PortableCron(cron, timezone or tzlocal.get_localzone_name(), day_or=not read.day_and)


def _plainly(text: str, numbers: Collection[int]) -> str:
    if text == "*":
        return text
    return ",".join("L" if number == CronSim.LAST else str(number) for number in sorted(numbers))


def missed(settings: Settings, since: dt.datetime, now: dt.datetime) -> Missed | None:
    """Return the scheduled dates in between, if there were any."""
    first = next_due(settings, since)
    if first.timestamp() > now.timestamp():
        return None
    return Missed(first.date(), max(first.date(), last_due(settings, now).date()))
