"""The 4-5-4 retail calendar. Its year ends on the Saturday nearest 31 January."""

import polars as pl

_WEEKS_PER_QUARTER = 13
_SECOND_MONTH, _THIRD_MONTH = 4, 9  # the week of its quarter in which each month starts


def year_start(year: pl.Expr) -> pl.Expr:
    """Return the first day of each retail year: the Sunday from 29 January to 4 February."""
    latest = pl.date(year, 2, 4)
    return latest - pl.duration(days=latest.dt.weekday() % 7)


def month_ordinal(date: pl.Expr) -> pl.Expr:
    """Return the retail month of each date as `12 * year + month`. Week 53 is in the last month."""
    year = date.dt.year() - (date < year_start(date.dt.year()))
    week = (date - year_start(year)).dt.total_days() // 7
    quarter = (week // _WEEKS_PER_QUARTER).clip(upper_bound=3)
    within = week - _WEEKS_PER_QUARTER * quarter
    return 12 * year + 3 * quarter + (within >= _SECOND_MONTH) + (within >= _THIRD_MONTH)


def month_start(ordinal: pl.Expr) -> pl.Expr:
    """Return the first day of each 4-5-4 retail month, given its number from `month_ordinal`."""
    quarter, month = ordinal % 12 // 3, ordinal % 3
    week = _WEEKS_PER_QUARTER * quarter + _SECOND_MONTH * (month == 1) + _THIRD_MONTH * (month == 2)
    return year_start(ordinal // 12) + pl.duration(weeks=week)
