"""Evaluate a job's cron schedule, so that `dyelot serve` and Prefect agree on when it runs."""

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

_CLOCK_CHANGE_WINDOW = dt.timedelta(hours=3)  # how far each way to look for a clock change


class MissedDates(NamedTuple):
    """The dates of the first and the last scheduled run that are due but have not been run."""

    first: dt.date
    last: dt.date


def next_scheduled_time(settings: Settings, after: dt.datetime) -> dt.datetime:
    """Return the first scheduled time after a moment, in the job's time zone."""
    return _nearest_scheduled_time(settings, after, reverse=False)


def last_scheduled_time(settings: Settings, moment: dt.datetime) -> dt.datetime:
    """Return the last scheduled time at or before a moment, in the job's time zone."""
    return _nearest_scheduled_time(
        settings, moment.replace(microsecond=0) + dt.timedelta(seconds=1), reverse=True
    )


def _nearest_scheduled_time(
    settings: Settings, start: dt.datetime, *, reverse: bool
) -> dt.datetime:
    """Return the nearest scheduled time after `start`, or before `start` if `reverse` is set.

    The cron expression is evaluated in local time. Daylight saving is handled as in Prefect:
    - A local time that occurs twice counts only the first time.
    - A local time that is skipped moves forward by the clock change, so 02:30 becomes 03:30.

    A time that has moved can overtake the next ones. So near a clock change, the first candidate is
    compared with those that follow it closely.
    """
    if settings.schedule is None:
        raise InputError(
            "the job has no schedule. Add a cron expression to its config file, such as "
            'schedule = "0 2 * * *" for 02:00 every day.'
        )
    zone = ZoneInfo(settings.timezone) if settings.timezone else None  # None is the local zone
    direction = -1 if reverse else 1
    local_start = start.astimezone(zone).replace(tzinfo=None)
    search_from = local_start - direction * _clock_change_near(start, zone)
    local_times = CronSim(settings.schedule, search_from, reverse=reverse)
    timestamps = (time.replace(tzinfo=zone, fold=0).timestamp() for time in local_times)
    candidates = (time for time in timestamps if direction * (time - start.timestamp()) > 0)
    first_candidate = next(candidates)
    change_seconds = _clock_change_near(
        dt.datetime.fromtimestamp(first_candidate, dt.UTC), zone
    ).total_seconds()
    close_candidates = (
        takewhile(lambda time: abs(time - first_candidate) <= change_seconds, candidates)
        if change_seconds
        else ()
    )
    nearest = min((first_candidate, *close_candidates), key=lambda time: direction * time)
    return dt.datetime.fromtimestamp(nearest, dt.UTC).astimezone(zone)


def _clock_change_near(moment: dt.datetime, zone: ZoneInfo | None) -> dt.timedelta:
    """Return the size of any daylight-saving change near a moment, or zero if there is none."""
    around = (moment.astimezone(dt.UTC) + side * _CLOCK_CHANGE_WINDOW for side in (-1, 1))
    before, after = (time.astimezone(zone).utcoffset() or dt.timedelta() for time in around)
    return abs(after - before)


class PrefectCron(NamedTuple):
    """The arguments of a Prefect cron schedule that runs at the same times as `dyelot serve`."""

    cron: str
    timezone: str
    day_or: bool
    """True if either the day of the month or the weekday must match, and False if both must."""


def to_prefect_cron(expression: str, timezone: str | None) -> PrefectCron:
    """Convert a job's cron expression and time zone to the equivalent Prefect schedule.

    Prefect expects the seconds field last, assumes UTC if it is given no time zone, and interprets
    some ranges differently. So the seconds are moved, the local time zone is named, and each range
    is written out as a list.
    """
    *seconds, minute, hour, day, month, weekday = expression.split()
    if "W" in day.upper() or re.search(r"\dL|#", weekday.upper()):
        raise InputError(
            f"the schedule {expression!r} cannot be deployed, because Prefect and `dyelot serve` "
            "disagree on the cron symbols W (nearest working day), # (as in 5#2, the second "
            "Friday) and L after a weekday (as in 5L, the last Friday). Rewrite the schedule with "
            "plain days of the month or weekdays."
        )
    parsed = CronSim(expression, dt.datetime.now())
    fields = [
        (minute, parsed.minutes),
        (hour, parsed.hours),
        (day, parsed.days),
        (month, parsed.months),
    ]
    fields += [(weekday, {n % 7 for n in parsed.weekdays if isinstance(n, int)})]
    fields += [(text, parsed.seconds) for text in seconds]
    cron = " ".join(_expand_cron_field(text, numbers) for text, numbers in fields)
    return PrefectCron(cron, timezone or tzlocal.get_localzone_name(), day_or=not parsed.day_and)


def _expand_cron_field(text: str, numbers: Collection[int]) -> str:
    """Write out one field of a cron expression as a list of values: "1-3" becomes "1,2,3".

    `text` is the field as written, and `numbers` holds the values that CronSim parsed from it. `*`
    is kept, and so is `L`, which means the last day of the month.
    """
    if text == "*":
        return text
    return ",".join("L" if number == CronSim.LAST else str(number) for number in sorted(numbers))


def missed_dates(settings: Settings, since: dt.datetime, now: dt.datetime) -> MissedDates | None:
    """Return the first and last dates with a scheduled time between `since` and `now`, or None."""
    first = next_scheduled_time(settings, since)
    if first.timestamp() > now.timestamp():
        return None
    return MissedDates(first.date(), max(first.date(), last_scheduled_time(settings, now).date()))
