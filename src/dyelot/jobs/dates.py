"""A job's steps, and its sources for one date."""

import datetime as dt
import re
from typing import NamedTuple

from dyelot.errors import InputError
from dyelot.feedback.summary import counted
from dyelot.remote.copies import matching
from dyelot.settings import Settings

_PLACEHOLDER = re.compile(r"\{date(?::([^}]*))?\}")
_LONGEST = 3660  # days in one backfill


def sources(settings: Settings) -> dict[str, tuple[str, ...]]:
    """Return the sources of each step that the job has, in the order in which they run."""
    listing = settings.catalogue.source
    steps = {
        "catalogue": (listing,) if listing else (),
        "spectra": settings.spectra.source,
        "sales": settings.sales.source,
    }
    if not any(steps.values()):
        raise InputError(
            "the job has nothing to do: give a `source` under [catalogue], [spectra] or [sales]"
        )
    return {step: found for step, found in steps.items() if found}


def dated_steps(settings: Settings) -> list[str]:
    """Return the steps whose sources have a `{date}`."""
    return [
        step for step, found in sources(settings).items() if any(map(_PLACEHOLDER.search, found))
    ]


def on_date(settings: Settings, date: dt.date) -> Settings:
    """Fill in `{date}`, or a form such as `{date:%Y%m%d}`."""

    def filled(text: str | None) -> str | None:
        return text and _PLACEHOLDER.sub(lambda found: format(date, found[1] or ""), text)

    return settings.override(
        catalogue={
            name: filled(getattr(settings.catalogue, name))
            for name in ("source", "corrections", "image_base")
        },
        spectra={
            "source": [*map(filled, settings.spectra.source)],
            "dataset": filled(settings.spectra.dataset or "main"),
        },
        sales={"source": [*map(filled, settings.sales.source)]},
    )


class Step(NamedTuple):
    """One step of a backfill on one date."""

    date: dt.date
    name: str
    settings: Settings
    found: bool
    """Whether its export exists. One on the web is taken to."""


def plan_backfill(settings: Settings, first: dt.date, last: dt.date) -> list[Step]:
    """List the dated steps for each date, both ends included."""
    names = dated_steps(settings)
    if not names:
        raise InputError(
            "a backfill needs `{date}` in a source, so that each day has its own export"
        )
    if not 0 <= (last - first).days < _LONGEST:
        raise InputError(f"--from must not be after --to, nor over {_LONGEST:,} days before it")
    steps = []
    for date in (first + dt.timedelta(n) for n in range((last - first).days + 1)):
        dated = on_date(settings, date)
        for name in names:
            there = [
                source for source in sources(dated)[name] if matching(source, settings.downloads)
            ]
            own = (
                dated
                if name == "catalogue" or not there
                else dated.override(**{name: {"source": there}})
            )
            steps.append(Step(date, name, own, bool(there)))
    return steps


def spelt(dates: list[dt.date]) -> str:
    """Spell dates, with runs of three or more as ranges."""
    runs: list[list[dt.date]] = []
    for date in dates:
        if runs and (date - runs[-1][-1]).days == 1:
            runs[-1].append(date)
        else:
            runs.append([date])
    return ", ".join(
        f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs
    )


def describe(steps: list[Step], verb: str) -> tuple[dict[str, str], list[str]]:
    """Return facts on the dates that have an export, and notes on those that have none."""
    facts, notes = {}, []
    for name in dict.fromkeys(step.name for step in steps):
        found, absent = (
            [s.date for s in steps if s.name == name and s.found == f] for f in (True, False)
        )
        facts[name.title()] = f"{verb} {counted(len(found), 'date')}" + f": {spelt(found)}" * bool(
            found
        )
        if absent:
            notes.append(f"No {name} export for {spelt(absent)}.")
    return facts, notes
