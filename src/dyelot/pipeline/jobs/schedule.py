"""When a job is due, for `serve` and for Prefect alike."""

import datetime as dt
import re
from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

import tzlocal
from cronsim import CronSim

from dyelot.errors import InputError
from dyelot.settings import Settings

_NEAR = dt.timedelta(hours=3)


class Missed(NamedTuple):
    """The dates of the first and the last of some scheduled times."""

    first: dt.date
    last: dt.date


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
