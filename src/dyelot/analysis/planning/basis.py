"""Which past days a plan rests on."""

import datetime as dt
from typing import NamedTuple

from dyelot.analysis.calendar.date_range import DateRange

_YEARS_BACK = range(1, 11)
_WELL_COVERED, _COVERED = 0.75, 1 / 3  # of the planned days, in some past year
_HALF_A_YEAR = dt.timedelta(181)
_SHORTEST_TREND = 56  # days that have a year before them


class Basis(NamedTuple):
    """The windows of a plan."""

    season: DateRange
    """The same days in an earlier year, as far as the sales cover them, or else the latest."""
    years_back: int | None
    """None if the sales do not reach the same season."""
    coverage: float
    """The share of the planned days that `season` stands for."""
    year: DateRange
    """The last year of sales."""
    trend: tuple[DateRange, DateRange] | None
    """The latest days and the same a year before, if the sales reach so far."""

    @property
    def first(self) -> dt.date:
        return min(days.first for days in (self.season, self.year, *(self.trend or ())))


def choose_basis(planned: DateRange, history: DateRange) -> Basis:
    """Take the latest year that covers the season well, or else the one that covers it best."""
    seasons = {years: planned.years_back(years).within(history) for years in _YEARS_BACK}
    coverage = {years: days.length / planned.length for years, days in seasons.items()}
    best = max(_YEARS_BACK, key=lambda years: min(coverage[years], _WELL_COVERED))
    latest = DateRange(history.last - _HALF_A_YEAR, history.last)
    year = DateRange(history.last - dt.timedelta(364), history.last).within(history)
    then = latest.years_back(1).within(history)
    trend = (then.years_back(-1), then) if then.length >= _SHORTEST_TREND else None
    if coverage[best] < _COVERED:
        return Basis(latest.within(history), None, 0, year, trend)
    return Basis(seasons[best], best, coverage[best], year, trend)
