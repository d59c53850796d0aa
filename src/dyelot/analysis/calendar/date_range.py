"""A range of consecutive days, such as a season."""

import datetime as dt
from typing import NamedTuple

import polars as pl

from dyelot.analysis.calendar.scheme import CALENDAR_MONTHS, PeriodScheme


class DateRange(NamedTuple):
    """The days from `first` to `last`, both included. It is empty if `last` is before `first`."""

    first: dt.date
    last: dt.date

    @property
    def length(self) -> int:
        """The number of days."""
        return max((self.last - self.first).days + 1, 0)

    def dates(self) -> list[dt.date]:
        """Return every day of the range, in order."""
        return [self.first + dt.timedelta(offset) for offset in range(self.length)]

    def years_back(self, years: int, scheme: PeriodScheme = CALENDAR_MONTHS) -> "DateRange":
        """Return the comparable days some years earlier, or later if `years` is negative."""
        shifted = pl.select(scheme.add_years(pl.lit(pl.Series(self)), -years))
        return DateRange(*shifted.to_series())

    def within(self, other: "DateRange") -> "DateRange":
        """Return the overlap of this range of days with another."""
        return DateRange(max(self.first, other.first), min(self.last, other.last))


def format_date_range(first: dt.date, last: dt.date) -> str:
    """Format a range as "3 Mar 2026 to 9 Mar 2026", or as "Mar 2026" if it is whole months."""
    is_whole_months = first.day == 1 and (last + dt.timedelta(1)).day == 1
    if not is_whole_months:
        return f"{first.day} {first:%b %Y} to {last.day} {last:%b %Y}"
    if first == last.replace(day=1):
        return f"{first:%b %Y}"
    return f"{first:%b %Y} to {last:%b %Y}"
