"""The 4-5-4 retail calendar. Its year ends on the Saturday nearest 31 January."""

import polars as pl

_QUARTER = 13  # weeks
_SECOND_MONTH, _THIRD_MONTH = 4, 9  # the weeks of a quarter that they start in


def year_start(year: pl.Expr) -> pl.Expr:
    """Return the Sunday from 29 January to 4 February."""
    latest = pl.date(year, 2, 4)
    return latest - pl.duration(days=latest.dt.weekday() % 7)


def month_ordinal(date: pl.Expr) -> pl.Expr:
    """Number a date's retail month from a fixed point. A 53rd week joins the last month."""
    year = date.dt.year() - (date < year_start(date.dt.year()))
    week = (date - year_start(year)).dt.total_days() // 7
    quarter = (week // _QUARTER).clip(upper_bound=3)
    within = week - _QUARTER * quarter
    return 12 * year + 3 * quarter + (within >= _SECOND_MONTH) + (within >= _THIRD_MONTH)


def month_start(ordinal: pl.Expr) -> pl.Expr:
    """Return the first day of the month that has that `month_ordinal`."""
    quarter, month = ordinal % 12 // 3, ordinal % 3
    week = _QUARTER * quarter + _SECOND_MONTH * (month == 1) + _THIRD_MONTH * (month == 2)
    return year_start(ordinal // 12) + pl.duration(weeks=week)
