"""Weeks or months, numbered from the first one with sales, and which of them are compared."""

import datetime as dt
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.analysis.calendar import retail
from dyelot.settings import TrendsSettings, Weekday

_THIN = 0.05  # a period with less than this share of the usual lines is not fully there
_MONDAY = 4  # days from 1970-01-01
_HOLIDAYS = ((1, 1), (12, 25), (12, 26))  # month and day
_DAY = dt.timedelta(1)
_WEEKS_OF_A_YEAR = dt.timedelta(weeks=52)
# Days without sales at either end of the history count as closed if the shop's habits give them
# this chance. The end is held to more, since an export usually stops short of its period's end.
_CLOSED_AT_START, _CLOSED_AT_END = 0.05, 0.25


class Comparison(NamedTuple):
    """Complete periods, paired in order."""

    kind: str
    """`last_year`, or with too little history for that, `previous`."""
    recent: list[int]
    earlier: list[int]


@dataclass(frozen=True)
class SalesCalendar:
    """The periods from the first sale to the last."""

    settings: TrendsSettings
    lines: pl.DataFrame
    """Each `date` that has sales, with its count of lines as `len`."""
    today: dt.date

    @cached_property
    def first(self) -> dt.date:
        return cast("dt.date", self.lines["date"].min())

    @cached_property
    def last(self) -> dt.date:
        return cast("dt.date", self.lines["date"].max())

    @property
    def periods_per_year(self) -> int:
        """How many periods a year has."""
        return 12 if self.settings.period == "month" else 52

    @property
    def _has_retail_months(self) -> bool:
        return self.settings.period == "month" and self.settings.calendar == "4-5-4"

    def _ordinal(self, date: pl.Expr) -> pl.Expr:
        """Number a date's period from a fixed point in the past."""
        if self._has_retail_months:
            return retail.month_ordinal(date)
        if self.settings.period == "month":
            return 12 * date.dt.year() + date.dt.month() - 1
        return (date.cast(pl.Int32) - self._shift) // 7

    @property
    def _shift(self) -> int:
        """Days from 1970-01-01 to the start of a week."""
        start = "sunday" if self.settings.calendar == "4-5-4" else self.settings.week_start
        return _MONDAY + get_args(Weekday).index(start)

    @cached_property
    def _first_ordinal(self) -> int:
        return int(pl.select(self._ordinal(pl.lit(self.first))).item())

    def number(self, date: pl.Expr) -> pl.Expr:
        """Return the period that holds a date."""
        return self._ordinal(date) - self._first_ordinal

    def start(self, number: pl.Expr) -> pl.Expr:
        """Return a period's first day."""
        ordinal = number + self._first_ordinal
        if self._has_retail_months:
            return retail.month_start(ordinal)
        if self.settings.period == "month":
            return pl.date(ordinal // 12, ordinal % 12 + 1, 1)
        return (7 * ordinal + self._shift).cast(pl.Date)

    def days(self, periods: Sequence[int]) -> tuple[dt.date, dt.date]:
        """Return the first and the last day of some periods."""
        first = pl.select(self.start(pl.lit(periods[0]))).item()
        after = pl.select(self.start(pl.lit(periods[-1] + 1))).item()
        return first, after - _DAY

    def a_year_later(self, date: pl.Expr) -> pl.Expr:
        """Return the day that a date faces a year later. Whole weeks keep its weekday."""
        if self.settings.period == "month" and not self._has_retail_months:
            return date.dt.offset_by("1y")
        return date + _WEEKS_OF_A_YEAR

    def by_day(self, rule: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
        """Apply a rule to the `date` of lines of sales, working it out once for each day."""
        days = pl.date_range(self.first, self.last, eager=True).to_frame("date")
        results = days.select(rule(pl.col("date"))).to_series()
        day = pl.col("date").cast(pl.Int32) - pl.lit(self.first).cast(pl.Int32)
        return pl.lit(results).gather(day)

    @cached_property
    def edges(self) -> NDArray[np.int32]:
        """The first day of each period and the day after the last, as days from 1970."""
        return (
            pl.select(self.start(pl.int_range(self.count + 1)).cast(pl.Int32))
            .to_series()
            .to_numpy()
        )

    @cached_property
    def count(self) -> int:
        return int(pl.select(self.number(pl.lit(self.last))).item()) + 1

    @cached_property
    def _trading(self) -> pl.DataFrame:
        """The periods of real trade: not a late return, a mistyped year or a missing export."""
        size, number = pl.col("len"), pl.col("number")
        periods = self.lines.group_by(number=self.number(pl.col("date"))).agg(
            size.sum(), first=pl.col("date").min(), last=pl.col("date").max()
        )
        periods = periods.filter(size >= _THIN * size.median()).sort("number")
        # An era is a run of periods with no gap of over a year.
        era = (number.diff() > self.periods_per_year).fill_null(False).cum_sum()
        return periods.with_columns(era=era).filter(size.sum().over("era") >= _THIN * size.sum())

    @cached_property
    def trading_periods(self) -> range:
        """The periods from the first of real trade to the last."""
        return range(self._trading["number"][0], self._trading["number"][-1] + 1)

    @cached_property
    def complete(self) -> list[int]:
        """The periods that the sales cover whole, but for days on which the shop was closed."""
        first_day, last_day = self.days(self.trading_periods)
        first_sale, last_sale = self._trading["first"][0], self._trading["last"][-1]
        closed = self._closing_habits(first_sale, last_sale)
        before = _chances(closed, _days(first_day, first_sale - _DAY))
        after = _chances(closed, _days(last_sale + _DAY, last_day))
        # The least likely day is let off, since any shop may close for one. Not so at an end that
        # is still to come, nor at the end of a week, where a missing day would look like a fall.
        before = before[1:]
        if last_day < self.today and self.settings.period == "month":
            after = after[1:]
        numbers = self._trading["number"].to_list()
        if math.prod(before) < _CLOSED_AT_START:
            numbers = numbers[1:]
        if math.prod(after) < _CLOSED_AT_END:
            numbers = numbers[:-1]
        return numbers

    def _closing_habits(self, first: dt.date, last: dt.date) -> list[float]:
        """Return the chance that a day has no sale, for each weekday from Monday."""
        with_sales = set(self.lines["date"])
        trading = set(self._trading["number"])
        days = pl.date_range(first, last, eager=True).to_frame("date")
        counted = days.filter(self.number(pl.col("date")).is_in(trading))["date"].to_list()
        seen = Counter(day.weekday() for day in counted)
        empty = Counter(day.weekday() for day in counted if day not in with_sales)
        # One open day is imagined, so that a short history proves no habit.
        return [empty[weekday] / (seen[weekday] + 1) for weekday in range(7)]

    @cached_property
    def comparison(self) -> Comparison | None:
        """Compare with the same season last year if there is one, else with the time before."""
        known = self.complete
        most = max(round(self.settings.window * self.periods_per_year / 12), 1)
        recent = [
            n for n in known[-most:] if n > known[-1] - most and n - self.periods_per_year in known
        ]
        if recent:
            return Comparison("last_year", recent, [n - self.periods_per_year for n in recent])
        length = min(most, len(known) // 2)
        if not length:
            return None
        return Comparison("previous", known[-length:], known[-2 * length : -length])

    @property
    def recent_periods(self) -> list[int]:
        """The recent periods of the comparison, or all of them if nothing is compared."""
        return self.comparison.recent if self.comparison else list(self.trading_periods)

    def is_recent(self, date: pl.Expr) -> pl.Expr:
        """Mark the dates in `recent_periods`."""
        return self.number(date).is_in(self.recent_periods)

    def is_earlier(self, date: pl.Expr) -> pl.Expr:
        """Mark the dates that the recent ones are compared with. Last year's are restated."""
        if self.comparison and self.comparison.kind == "last_year":
            return self.is_recent(self.a_year_later(date))
        return self.number(date).is_in(self.comparison.earlier if self.comparison else [])

    @property
    def earlier_days(self) -> tuple[dt.date, dt.date]:
        """The first and the last of the dates that `is_earlier` marks."""
        assert self.comparison
        if self.comparison.kind == "last_year" and self._has_retail_months:
            first, last = self.days(self.comparison.recent)
            return first - _WEEKS_OF_A_YEAR, last - _WEEKS_OF_A_YEAR
        return self.days(self.comparison.earlier)


def format_date_range(first: dt.date, last: dt.date) -> str:
    """Spell a run of days: as months, if it is whole months."""
    whole_months = first.day == 1 and (last + dt.timedelta(1)).day == 1
    if not whole_months:
        return f"{first.day} {first:%b %Y} to {last.day} {last:%b %Y}"
    if first == last.replace(day=1):
        return f"{first:%b %Y}"
    return f"{first:%b %Y} to {last:%b %Y}"


def _chances(closed: list[float], days: list[dt.date]) -> list[float]:
    """Return the chance that the shop was closed on each day but holidays, the least first."""
    return sorted(closed[day.weekday()] for day in days if (day.month, day.day) not in _HOLIDAYS)


def _days(first: dt.date, last: dt.date) -> list[dt.date]:
    return [first + n * _DAY for n in range((last - first).days + 1)]
