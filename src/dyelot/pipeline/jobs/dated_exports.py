"""List a job's steps, fill in `{date}` in their sources, and find each date's exports."""

import datetime as dt
from typing import NamedTuple

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.io.dated import DATE_PLACEHOLDER, fill_date
from dyelot.io.remote.find_files import is_known_only_by_asking, may_exist
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.kind import LoadKind
from dyelot.settings import Settings

DAY = dt.timedelta(1)
MAX_BACKFILL_DAYS = 3660
_MIN_DATES_IN_RANGE = 3  # this many consecutive dates are written as "first to last"


def job_kinds(settings: Settings) -> list[LoadKind]:
    """Return the kinds of load that the job has a source for, in the order in which they run."""
    kinds = [kind for kind in KINDS.values() if kind.sources(settings)]
    if not kinds:
        *others, last = [f"[{kind.name}]" for kind in KINDS.values() if kind.has_source()]
        raise InputError(
            "the job has nothing to load. In its config file, set a `source` under "
            f"{', '.join(others)} or {last}."
        )
    return kinds


def is_dated(kind: LoadKind, settings: Settings) -> bool:
    """Return whether the job's sources or its query for this kind of load contain `{date}`."""
    return any(map(DATE_PLACEHOLDER.search, dated_texts(kind, settings)))


def dated_texts(kind: LoadKind, settings: Settings) -> tuple[str, ...]:
    """Return the texts that say which export a step of a job loads: its sources and its query."""
    query = kind.query(settings, dt.date.min)
    return (*kind.sources(settings), query.text if query else "")


def dated_kinds(settings: Settings) -> list[LoadKind]:
    """Return the kinds of load whose source in the job contains `{date}`."""
    return [kind for kind in job_kinds(settings) if is_dated(kind, settings)]


def settings_for_date(kind: LoadKind, settings: Settings, date: dt.date) -> Settings:
    """Return the settings for running one step of a job on `date`, with `{date}` filled in."""
    settings = kind.job_settings(settings, is_dated(kind, settings))
    section = getattr(settings, kind.name)
    changes = {name: fill_date(getattr(section, name), date) for name in kind.dated_settings}
    return settings.override(**{kind.name: changes})


class DatedExport(NamedTuple):
    """The export of one kind of load for one date, as a backfill or a catch-up loads it."""

    date: dt.date
    kind: LoadKind
    settings: Settings
    """The settings that load this export, with `{date}` filled in."""
    exists: bool
    """Whether the export exists. An export at an HTTP URL is assumed to exist until requested."""


def exports_for_date(kind: LoadKind, settings: Settings, date: dt.date) -> list[DatedExport]:
    """Return a job's exports of one kind for one date, each marked as existing or absent.

    For a kind that takes several sources, the sources that exist make one export and the absent
    sources make another. Each web address and each query is a separate export, because only
    fetching it shows whether it exists.
    """
    settings = settings_for_date(kind, settings, date)
    sources = kind.sources(settings)
    if not kind.takes_several_sources():
        exists = all(may_exist(source, settings.downloads) for source in sources)
        return [DatedExport(date, kind, settings, exists=exists)]

    def export_of(subset: list[str], exists: bool) -> DatedExport:
        return DatedExport(date, kind, settings.override(**{kind.name: {"source": subset}}), exists)

    query = kind.query(settings, date)
    present = [source for source in sources if may_exist(source, settings.downloads)]
    asked = [source for source in present if is_known_only_by_asking(source, query)]
    exports = [export_of([source], exists=True) for source in asked]
    if found := [source for source in present if source not in asked]:
        exports.append(export_of(found, exists=True))
    if absent := [source for source in sources if source not in present]:
        exports.append(export_of(absent, exists=False))
    return exports


def date_range(first: dt.date, last: dt.date) -> list[dt.date]:
    """Return every date from `first` to `last`, inclusive."""
    return [first + n * DAY for n in range((last - first).days + 1)]


def validate_backfill_range(settings: Settings, first: dt.date, last: dt.date) -> None:
    """Raise `InputError` if no source has `{date}`, or the date range is reversed or too long."""
    if not dated_kinds(settings):
        raise InputError(
            "the job cannot be backfilled, because none of its sources contains `{date}`. Put "
            "`{date}` in a source's path, as in exports/{date}/orders.csv, or in its query, so "
            "that each day has its own export."
        )
    if not 0 <= (last - first).days < MAX_BACKFILL_DAYS:
        raise InputError(
            f"cannot backfill from {first} to {last}. The first date (--from, or `first`) must "
            "not be after the last date (--to, or `last`), and the range may cover at most "
            f"{MAX_BACKFILL_DAYS:,} days."
        )


def plan_backfill(settings: Settings, first: dt.date, last: dt.date) -> list[DatedExport]:
    """Return the job's exports for each date from `first` to `last`, marked as existing or absent.

    Only the sources with `{date}` in their path have an export for each date.
    """
    validate_backfill_range(settings, first, last)
    exports = []
    for date in date_range(first, last):
        for kind in dated_kinds(settings):
            exports += exports_for_date(kind, settings, date)
    return exports


def format_dates(dates: list[dt.date]) -> str:
    """Join sorted dates with commas, shortening consecutive dates to "first to last"."""
    streaks: list[list[dt.date]] = []
    for date in dates:
        if streaks and date == streaks[-1][-1] + DAY:
            streaks[-1].append(date)
        else:
            streaks.append([date])
    parts = []
    for streak in streaks:
        if len(streak) >= _MIN_DATES_IN_RANGE:
            parts.append(f"{streak[0]} to {streak[-1]}")
        else:
            parts += map(str, streak)
    return ", ".join(parts)


def describe_exports(exports: list[DatedExport], verb: str) -> tuple[dict[str, str], list[str]]:
    """Return a summary's facts and notes about a backfill's exports, by kind of load.

    Each fact starts with `verb`, such as "loaded", and lists the dates that have an export. The
    notes list the dates on which all or some of the sources are absent.
    """
    facts = {}
    notes = []
    for kind_name in dict.fromkeys(export.kind.name for export in exports):
        kind_exports = [export for export in exports if export.kind.name == kind_name]
        present = sorted({export.date for export in kind_exports if export.exists})
        incomplete = {export.date for export in kind_exports if not export.exists}
        absent = sorted(incomplete.difference(present))
        partial = sorted(incomplete.intersection(present))
        facts[kind_name.title()] = f"{verb} {pluralise(len(present), 'date')}"
        if present:
            facts[kind_name.title()] += f": {format_dates(present)}"
        if absent:
            notes.append(f"No {kind_name} export for {format_dates(absent)}.")
        if partial:
            notes.append(f"Only some of the {kind_name} sources exist for {format_dates(partial)}.")
    return facts, notes
