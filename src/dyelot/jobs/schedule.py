"""When a job is due, and the lock that keeps its runs apart."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zoneinfo import ZoneInfo

from cronsim import CronSim

from dyelot.errors import InputError
from dyelot.settings import Settings
from dyelot.store.layout import Layout, put_in_place
from dyelot.store.lock import store_lock


def _record(settings: Settings) -> Path:
    return (
        Layout(Path(settings.store)).private / f"job-{settings.catalogue.feed.encode().hex()[:40]}"
    )


def last_started(settings: Settings) -> dt.datetime | None:
    """Return when the last run of the job began that was not cut short."""
    path = _record(settings)
    return dt.datetime.fromisoformat(path.read_text()) if path.exists() else None


@contextmanager
def job_turn(settings: Settings, date: dt.date) -> Iterator[None]:
    """Keep other jobs off the store between this one's steps.

    A run for the date that was last due is recorded once it has ended, well or not.
    """
    with store_lock(settings.store, wait=settings.wait, name="job.lock"):
        began, scratch = dt.datetime.now(dt.UTC), _record(settings).with_suffix(".new")
        counts = settings.schedule is None or date >= _times(settings, began, reverse=True).date()
        try:
            yield
        except KeyboardInterrupt:
            counts = False
            raise
        finally:
            if counts:
                scratch.write_text(began.isoformat())
                put_in_place(scratch, _record(settings))


def _times(settings: Settings, start: dt.datetime, *, reverse: bool = False) -> dt.datetime:
    if settings.schedule is None:
        raise InputError('the job has no schedule. Give one, such as: schedule = "0 2 * * *"')
    # Without a zone, cron reads this machine's wall clock.
    local = (
        start.astimezone(ZoneInfo(settings.timezone))
        if settings.timezone
        else start.astimezone().replace(tzinfo=None)
    )
    found: dt.datetime = next(CronSim(settings.schedule, local, reverse=reverse))
    return found if found.tzinfo else found.astimezone()


def next_due(settings: Settings, after: dt.datetime) -> dt.datetime:
    """Return the first scheduled time after a moment, in the job's time zone."""
    return _times(settings, after)


def missed(
    settings: Settings, since: dt.datetime, now: dt.datetime
) -> tuple[dt.date, dt.date] | None:
    """Return the dates of the first and the last scheduled time in between, if there was any."""
    first = next_due(settings, since)
    if first.timestamp() > now.timestamp():
        return None
    return first.date(), max(
        first.date(), _times(settings, now + dt.timedelta(seconds=1), reverse=True).date()
    )
