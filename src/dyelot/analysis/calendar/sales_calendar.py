"""The weeks or months that a shop's sales cover, which are complete, and which are compared."""

import datetime as dt
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.calendar.periods import Periods
from dyelot.analysis.calendar.scheme import PeriodScheme
from dyelot.settings import TrendsSettings

_MIN_TRADING_SHARE = 0.05  # a period with less than this share of the usual lines is a stray
_HOLIDAYS = ((1, 1), (12, 25), (12, 26))  # month and day
_DAY = dt.timedelta(1)
# The first or last period may have days without sales. It still counts as complete if the shop was
# closed on all those days with at least this probability. The last period needs a higher one,
# because an export usually stops before the end of its period.
_MIN_CLOSED_PROBABILITY_AT_START, _MIN_CLOSED_PROBABILITY_AT_END = 0.05, 0.25


class Comparison(NamedTuple):
    """The complete periods that are compared: `recent[i]` with `earlier[i]`."""

    kind: str
    """`last_year`, or `previous` if the history is too short to compare with last year."""
    recent: list[int]
    earlier: list[int]


@dataclass(frozen=True)
class SalesCalendar:
    """The periods from a shop's first sale to its last, numbered from 0."""

    settings: TrendsSettings
    lines: pl.DataFrame
    """Each `date` that has sales, with its number of lines as `len`."""
    today: dt.date

    @cached_property
    def scheme(self) -> PeriodScheme:
        """How dates are grouped into periods."""
        return PeriodScheme.from_settings(self.settings)

    @cached_property
    def first(self) -> dt.date:
        """The date of the first sale."""
        return cast("dt.date", self.lines["date"].min())

    @cached_property
    def last(self) -> dt.date:
        """The date of the last sale."""
        return cast("dt.date", self.lines["date"].max())

    @property
    def periods_per_year(self) -> int:
        """The number of periods in a year: 52 or 12."""
        return self.scheme.periods_per_year

    @cached_property
    def edges(self) -> NDArray[np.int32]:
        """The first day of each period, and then the day after the last, as days since 1970."""
        return Periods.covering(self.first, self.last, self.scheme).edges

    @cached_property
    def count(self) -> int:
        """The number of periods from the first sale to the last."""
        return self.scheme.ordinal_of(self.last) - self._first_ordinal + 1

    @cached_property
    def _first_ordinal(self) -> int:
        """The number of the first sale's period, counted from the scheme's fixed origin."""
        return self.scheme.ordinal_of(self.first)

    def number(self, date: pl.Expr) -> pl.Expr:
        """Return the number of the period that holds each date. The first sale is in period 0."""
        return self.scheme.ordinal(date) - self._first_ordinal

    def start(self, number: pl.Expr) -> pl.Expr:
        """Return the first day of each period, given its number. The first sale is in period 0."""
        return self.scheme.first_day(number + self._first_ordinal)

    def days(self, periods: Sequence[int]) -> DateRange:
        """Return the days from the start of the first of `periods` to the end of the last."""
        first = pl.select(self.start(pl.lit(periods[0]))).item()
        day_after = pl.select(self.start(pl.lit(periods[-1] + 1))).item()
        return DateRange(first, day_after - _DAY)

    def a_year_later(self, date: pl.Expr) -> pl.Expr:
        """Return the day in the next year that each date is compared with."""
        return self.scheme.add_years(date, 1)

    def by_day(self, function: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
        """Return an expression that applies `function` to the `date` of each line of sales.

        The function is computed once for each day and looked up, which is faster for many lines.
        """
        days = pl.date_range(self.first, self.last, eager=True).to_frame("date")
        results = days.select(function(pl.col("date"))).to_series()
        day_index = pl.col("date").cast(pl.Int32) - pl.lit(self.first).cast(pl.Int32)
        return pl.lit(results).gather(day_index)

    @cached_property
    def _trading(self) -> pl.DataFrame:
        """The weeks or months of normal trade, with the dates of their `first` and `last` sales.

        The column `number` is the period's number. Two kinds of period are left out:

        - A period with very few sales lines, such as one that holds only a late return.
        - A cluster of periods that has few sales lines and is over a year from the rest, which
          suggests a mistyped year.
        """
        line_count, number = pl.col("len"), pl.col("number")
        periods = self.lines.group_by(number=self.number(pl.col("date"))).agg(
            line_count.sum(), first=pl.col("date").min(), last=pl.col("date").max()
        )
        periods = periods.filter(line_count >= _MIN_TRADING_SHARE * line_count.median())
        cluster = (number.diff() > self.periods_per_year).fill_null(False).cum_sum()
        is_large_cluster = line_count.sum().over("group") >= _MIN_TRADING_SHARE * line_count.sum()
        return periods.sort("number").with_columns(group=cluster).filter(is_large_cluster)

    @cached_property
    def trading_periods(self) -> range:
        """The period numbers from the first week or month with normal sales to the last."""
        return range(self._trading["number"][0], self._trading["number"][-1] + 1)

    @cached_property
    def complete(self) -> list[int]:
        """The numbers of the periods that the sales cover fully, apart from days of closure.

        The first period may start before the first sale, and the last may end after the last sale.
        Each counts as complete only if the shop was plausibly closed on all those days.
        """
        first_day, last_day = self.days(self.trading_periods)
        first_sale, last_sale = self._trading["first"][0], self._trading["last"][-1]
        by_weekday = self._closed_probability_by_weekday(first_sale, last_sale)
        closed_at_start = _closed_probabilities(by_weekday, DateRange(first_day, first_sale - _DAY))
        closed_at_end = _closed_probabilities(by_weekday, DateRange(last_sale + _DAY, last_day))
        # Any shop may close for one day, so the day with the lowest probability is excused. At the
        # end, that applies only to a month that is over. In a week, one missing day would look like
        # a fall in sales.
        closed_at_start = closed_at_start[1:]
        if last_day < self.today and self.settings.period == "month":
            closed_at_end = closed_at_end[1:]
        numbers = self._trading["number"].to_list()
        if math.prod(closed_at_start) < _MIN_CLOSED_PROBABILITY_AT_START:
            numbers = numbers[1:]
        if math.prod(closed_at_end) < _MIN_CLOSED_PROBABILITY_AT_END:
            numbers = numbers[:-1]
        return numbers

    def _closed_probability_by_weekday(self, first: dt.date, last: dt.date) -> list[float]:
        """Estimate the probability that a day has no sales, for each weekday from Monday."""
        dates_with_sales = set(self.lines["date"])
        trading = set(self._trading["number"])
        dates = pl.date_range(first, last, eager=True).to_frame("date")
        days = dates.filter(self.number(pl.col("date")).is_in(trading))["date"].to_list()
        total = Counter(day.weekday() for day in days)
        closed = Counter(day.weekday() for day in days if day not in dates_with_sales)
        # The prior is one extra open day, so that a short history cannot prove a closing day.
        return [closed[weekday] / (total[weekday] + 1) for weekday in range(7)]

    @cached_property
    def comparison(self) -> Comparison | None:
        """The recent complete periods, paired with the earlier periods to compare them with.

        The recent periods lie within the last `settings.window` months of complete sales.

        - Each is paired with the same period last year, and is dropped if that one is not complete.
        - If that leaves no pairs, the latest periods are paired with as many periods just before
          them.
        - If fewer than two periods are complete, the result is None.
        """
        complete, periods_per_year = self.complete, self.periods_per_year
        window = max(round(self.settings.window * periods_per_year / 12), 1)
        latest = [number for number in complete[-window:] if number > complete[-1] - window]
        recent = [number for number in latest if number - periods_per_year in complete]
        if recent:
            return Comparison("last_year", recent, [number - periods_per_year for number in recent])
        length = min(window, len(complete) // 2)
        if not length:
            return None
        return Comparison("previous", complete[-length:], complete[-2 * length : -length])

    @property
    def recent_periods(self) -> list[int]:
        """The latest periods, which trends compare with earlier ones, or else all the periods."""
        return self.comparison.recent if self.comparison else list(self.trading_periods)

    def is_recent(self, date: pl.Expr) -> pl.Expr:
        """Return whether each date is in the recent window, which trends compare with the past."""
        return self.number(date).is_in(self.recent_periods)

    def is_earlier(self, date: pl.Expr) -> pl.Expr:
        """Return whether each date is in the time that the recent periods are compared with."""
        if self.comparison and self.comparison.kind == "last_year":
            return self.is_recent(self.a_year_later(date))
        return self.number(date).is_in(self.comparison.earlier if self.comparison else [])

    @property
    def earlier_days(self) -> DateRange:
        """The first and last day of the earlier window, which recent sales are compared with.

        Last year's retail months are taken as the recent days less 52 weeks, so that the weekdays
        and the number of days match even after a 53-week year.
        """
        assert self.comparison
        if self.comparison.kind == "last_year" and self.scheme.period == "retail month":
            return self.days(self.comparison.recent).years_back(1, self.scheme)
        return self.days(self.comparison.earlier)


def _closed_probabilities(by_weekday: list[float], days: DateRange) -> list[float]:
    """Return the probability that the shop was closed on each of `days`, the lowest first.

    `by_weekday` has that probability for each weekday, from Monday. Public holidays are left out,
    since any shop may be closed on them.
    """
    ordinary = (day for day in days.dates() if (day.month, day.day) not in _HOLIDAYS)
    return sorted(by_weekday[day.weekday()] for day in ordinary)
