"""Choose the past days on which the plan for a season rests."""

import datetime as dt
from typing import NamedTuple

from dyelot.analysis.calendar.date_range import DateRange

_YEARS_BACK = range(1, 11)
_GOOD_COVERAGE, _MIN_COVERAGE = 0.75, 1 / 3  # of the planned days, by the sales of some past year
_RECENT_DAYS, _YEAR_DAYS = 182, 365
_MIN_TREND_DAYS = 56  # of recent days that have sales a year before them


class Basis(NamedTuple):
    """The windows of history behind a plan."""

    planned: DateRange
    history: DateRange
    """All the days whose sales may be used."""
    season: DateRange
    """The planned days in an earlier year, as far as the sales cover them, or else the latest."""
    years_back: int | None
    """None if the sales do not reach the same season of any year."""
    recent: DateRange
    """The last six months of sales."""
    year: DateRange
    """The last twelve months of sales."""
    year_on_year: tuple[DateRange, DateRange] | None
    """The latest days, and the same days a year before, if the sales reach that far."""

    @property
    def coverage(self) -> float:
        """The length of `season`, as a share of the planned days."""
        return self.season.length / self.planned.length


def choose_basis(planned: DateRange, history: DateRange) -> Basis:
    """Take the latest year that covers the planned days well, or else the one that covers most."""
    seasons = {years: planned.years_back(years).within(history) for years in _YEARS_BACK}
    coverage = {years: days.length / planned.length for years, days in seasons.items()}
    best = max(_YEARS_BACK, key=lambda years: min(coverage[years], _GOOD_COVERAGE))
    recent, year = (last_days(history, days) for days in (_RECENT_DAYS, _YEAR_DAYS))
    before = recent.years_back(1).within(history)
    year_on_year = (before.years_back(-1), before) if before.length >= _MIN_TREND_DAYS else None
    if coverage[best] < _MIN_COVERAGE:
        return Basis(planned, history, recent, None, recent, year, year_on_year)
    return Basis(planned, history, seasons[best], best, recent, year, year_on_year)


def last_days(days: DateRange, count: int) -> DateRange:
    """Return the last `count` days of a range, or all of them if it has fewer."""
    return DateRange(days.last - dt.timedelta(count - 1), days.last).within(days)
