"""A job's steps, and their sources for one date."""

import datetime as dt
import re
from typing import Any, NamedTuple

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.io.remote.source_files import matching_files
from dyelot.io.urls import is_http
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.kind import LoadKind
from dyelot.settings import Settings

DAY = dt.timedelta(1)
LONGEST_BACKFILL = 3660  # days
_PLACEHOLDER = re.compile(r"\{date(?::([^}]*))?\}")
_SHORTEST_RANGE = 3  # dates in a row that are spelt as a range


def job_kinds(settings: Settings) -> list[LoadKind]:
    """Return the kinds of load that the job has a source for, in the order in which they run."""
    kinds = [kind for kind in KINDS.values() if kind.sources(settings)]
    if not kinds:
        *others, last = [f"[{kind.name}]" for kind in KINDS.values() if kind.has_source()]
        raise InputError(
            f"the job has nothing to do: give a `source` under {', '.join(others)} or {last}"
        )
    return kinds


def is_dated(kind: LoadKind, settings: Settings) -> bool:
    """Whether a step's source has a `{date}`."""
    return any(map(_PLACEHOLDER.search, kind.sources(settings)))


def dated_kinds(settings: Settings) -> list[LoadKind]:
    """Return the job's steps that have an export for each day."""
    return [kind for kind in job_kinds(settings) if is_dated(kind, settings)]


def fill_date(value: Any, date: dt.date) -> Any:
    """Fill in `{date}`, or a form such as `{date:%Y%m%d}`, in a text or in each of several."""
    if isinstance(value, tuple):
        return tuple(fill_date(entry, date) for entry in value)
    if isinstance(value, str):
        return _PLACEHOLDER.sub(lambda found: format(date, found[1] or ""), value)
    return value


def on_date(kind: LoadKind, settings: Settings, date: dt.date) -> Settings:
    """Return the settings of one step of a job, on one date."""
    settings = kind.job_settings(settings, is_dated(kind, settings))
    section = getattr(settings, kind.name)
    changes = {name: fill_date(getattr(section, name), date) for name in kind.dated_settings}
    return settings.override(**{kind.name: changes})


class DatedExport(NamedTuple):
    """One step of a backfill on one date."""

    date: dt.date
    kind: LoadKind
    settings: Settings
    found: bool
    """Whether its export exists. One on the web is taken to."""


def plan_steps(kind: LoadKind, settings: Settings, date: dt.date) -> list[DatedExport]:
    """Look for a past date's exports. Of several, those that exist are loaded.

    Whether one on the web exists is known only by asking for it, so each is a step of its own.
    """
    settings = on_date(kind, settings, date)
    sources = kind.sources(settings)
    if not kind.takes_several_sources():
        found = all(matching_files(source, settings.downloads) for source in sources)
        return [DatedExport(date, kind, settings, found=found)]

    def step(own: list[str], found: bool) -> DatedExport:
        return DatedExport(date, kind, settings.override(**{kind.name: {"source": own}}), found)

    steps = [step([source], True) for source in sources if is_http(source)]
    others = [source for source in sources if not is_http(source)]
    if there := [source for source in others if matching_files(source, settings.downloads)]:
        steps.append(step(there, True))
    if absent := [source for source in others if source not in there]:
        steps.append(step(absent, False))
    return steps


def days(first: dt.date, last: dt.date) -> list[dt.date]:
    """List the dates from one to another, both included."""
    return [first + n * DAY for n in range((last - first).days + 1)]


def check_range(settings: Settings, first: dt.date, last: dt.date) -> None:
    """Raise unless the job can be backfilled for those dates."""
    if not dated_kinds(settings):
        raise InputError(
            "a backfill needs `{date}` in a source, so that each day has its own export"
        )
    if not 0 <= (last - first).days < LONGEST_BACKFILL:
        raise InputError(
            "the first date (--from, or `first`) must not be after the last (--to, or `last`), "
            f"nor over {LONGEST_BACKFILL:,} days before it"
        )


def plan_backfill(settings: Settings, first: dt.date, last: dt.date) -> list[DatedExport]:
    """List the dated steps for each date, both ends included."""
    check_range(settings, first, last)
    steps = []
    for date in days(first, last):
        for kind in dated_kinds(settings):
            steps += plan_steps(kind, settings, date)
    return steps


def format_dates(dates: list[dt.date]) -> str:
    """Spell dates, with runs of them as ranges."""
    runs: list[list[dt.date]] = []
    for date in dates:
        if runs and date == runs[-1][-1] + DAY:
            runs[-1].append(date)
        else:
            runs.append([date])
    parts = []
    for run in runs:
        if len(run) >= _SHORTEST_RANGE:
            parts.append(f"{run[0]} to {run[-1]}")
        else:
            parts += map(str, run)
    return ", ".join(parts)


def describe(steps: list[DatedExport], verb: str) -> tuple[dict[str, str], list[str]]:
    """Return facts on the dates that have an export, and notes on those that have none."""
    facts = {}
    notes = []
    for name in dict.fromkeys(step.kind.name for step in steps):
        own = [step for step in steps if step.kind.name == name]
        found = sorted({step.date for step in own if step.found})
        lacking = {step.date for step in own if not step.found}
        absent, partial = sorted(lacking.difference(found)), sorted(lacking.intersection(found))
        facts[name.title()] = f"{verb} {pluralise(len(found), 'date')}"
        if found:
            facts[name.title()] += f": {format_dates(found)}"
        if absent:
            notes.append(f"No {name} export for {format_dates(absent)}.")
        if partial:
            notes.append(f"Only some of the {name} sources exist for {format_dates(partial)}.")
    return facts, notes
