"""How dates are grouped into periods. All arithmetic on weeks, months and years is done here."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal, Self, get_args

import polars as pl

from dyelot.analysis.calendar import retail
from dyelot.settings import TrendsSettings, Weekday

_FIRST_MONDAY = 4  # days after 1970-01-01
_SUNDAY = 6


@dataclass(frozen=True)
class PeriodScheme:
    """Weeks, calendar months, or the months of the 4-5-4 retail calendar."""

    period: Literal["week", "month", "retail month"]
    first_weekday: int = 0
    """The day on which a week starts, from 0 for Monday to 6 for Sunday."""

    @classmethod
    def from_settings(cls, settings: TrendsSettings) -> Self:
        """Return the kind of week or month that the settings choose for the trends.

        Weeks of the 4-5-4 retail calendar always start on Sunday.
        """
        if settings.calendar == "4-5-4":
            return cls("retail month" if settings.period == "month" else "week", _SUNDAY)
        return cls(settings.period, get_args(Weekday).index(settings.week_start))

    @property
    def periods_per_year(self) -> int:
        """The number of periods in a year: 52 or 12."""
        return 52 if self.period == "week" else 12

    def ordinal(self, date: pl.Expr) -> pl.Expr:
        """Return the number of the period that holds each date, counted from a fixed origin."""
        if self.period == "retail month":
            return retail.month_ordinal(date)
        if self.period == "month":
            return 12 * date.dt.year() + date.dt.month() - 1
        return (date.cast(pl.Int32) - _FIRST_MONDAY - self.first_weekday) // 7

    def ordinal_of(self, date: dt.date) -> int:
        """Return the number of the period that holds one date, counted from a fixed origin."""
        return int(pl.select(self.ordinal(pl.lit(date))).item())

    def first_day(self, ordinal: pl.Expr) -> pl.Expr:
        """Return the first day of each period, given its number from `ordinal`."""
        if self.period == "retail month":
            return retail.month_start(ordinal)
        if self.period == "month":
            return pl.date(ordinal // 12, ordinal % 12 + 1, 1)
        return (7 * ordinal + _FIRST_MONDAY + self.first_weekday).cast(pl.Date)

    def add_years(self, date: pl.Expr, years: int) -> pl.Expr:
        """Return the comparable day some years later, or earlier if `years` is negative.

        Weeks and retail months move by 52 weeks a year, which keeps the day of the week.
        """
        if self.period == "month":
            return date.dt.offset_by(f"{years}y")
        return date + dt.timedelta(weeks=52 * years)


CALENDAR_MONTHS = PeriodScheme("month")
