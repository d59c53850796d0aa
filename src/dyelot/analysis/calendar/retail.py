"""The 4-5-4 retail calendar. Its year ends on the Saturday nearest 31 January."""

import polars as pl

_WEEKS_PER_QUARTER = 13
_WEEKS_BEFORE_SECOND_MONTH, _WEEKS_BEFORE_THIRD_MONTH = 4, 9  # from the start of the quarter


def year_start(year: pl.Expr) -> pl.Expr:
    """Return the first day of each retail year: the Sunday from 29 January to 4 February."""
    latest = pl.date(year, 2, 4)
    return latest - pl.duration(days=latest.dt.weekday() % 7)


def month_ordinal(date: pl.Expr) -> pl.Expr:
    """Return the number of the 4-5-4 retail month that holds each date.

    The number is `12 * year + month`, with months counted from 0. A 53rd week belongs to the year's
    last month.
    """
    year = date.dt.year() - (date < year_start(date.dt.year()))
    week = (date - year_start(year)).dt.total_days() // 7
    quarter = (week // _WEEKS_PER_QUARTER).clip(upper_bound=3)
    week_in_quarter = week - _WEEKS_PER_QUARTER * quarter
    return (
        12 * year
        + 3 * quarter
        + (week_in_quarter >= _WEEKS_BEFORE_SECOND_MONTH)
        + (week_in_quarter >= _WEEKS_BEFORE_THIRD_MONTH)
    )


def month_start(ordinal: pl.Expr) -> pl.Expr:
    """Return the first day of each 4-5-4 retail month, given its number from `month_ordinal`."""
    quarter, month_in_quarter = ordinal % 12 // 3, ordinal % 3
    week = (
        _WEEKS_PER_QUARTER * quarter
        + _WEEKS_BEFORE_SECOND_MONTH * (month_in_quarter == 1)
        + _WEEKS_BEFORE_THIRD_MONTH * (month_in_quarter == 2)
    )
    return year_start(ordinal // 12) + pl.duration(weeks=week)
