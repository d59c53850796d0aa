"""Weeks or months, numbered from the first one with sales, and which of them are compared."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast, get_args

import polars as pl

from dyelot.settings import TrendsSettings, Weekday

_THIN = 0.05  # a period with less than this share of the usual lines is not fully there
_MONDAY = 4  # days from 1970-01-01


class Comparison(NamedTuple):
    """Complete periods, paired in order."""

    kind: str
    """`last_year`, or with too little history for that, `previous`."""
    recent: list[int]
    earlier: list[int]


@dataclass(frozen=True)
class Calendar:
    """The periods from the first sale to the last."""

    settings: TrendsSettings
    lines: pl.DataFrame
    """Each `date` that has sales, with its count of lines as `len`."""

    @cached_property
    def first(self) -> dt.date:
        return cast("dt.date", self.lines["date"].min())

    @cached_property
    def last(self) -> dt.date:
        return cast("dt.date", self.lines["date"].max())

    @property
    def year(self) -> int:
        return 12 if self.settings.period == "month" else 52

    def _ordinal(self, date: pl.Expr) -> pl.Expr:
        if self.settings.period == "month":
            return 12 * date.dt.year() + date.dt.month() - 1
        return (date.cast(pl.Int32) - self._shift) // 7

    @property
    def _shift(self) -> int:
        return _MONDAY + get_args(Weekday).index(self.settings.week_start)

    def number(self, date: pl.Expr) -> pl.Expr:
        """Return the period that holds a date."""
        return self._ordinal(date) - self._ordinal(pl.lit(self.first))

    def start(self, number: pl.Expr) -> pl.Expr:
        """Return a period's first day."""
        ordinal = number + self._ordinal(pl.lit(self.first))
        if self.settings.period == "month":
            return pl.date(ordinal // 12, ordinal % 12 + 1, 1)
        return (7 * ordinal + self._shift).cast(pl.Date)

    def days(self, periods: Sequence[int]) -> tuple[dt.date, dt.date]:
        """Return the first and the last day of some periods."""
        first, after = (
            pl.select(self.start(pl.lit(n))).item() for n in (periods[0], periods[-1] + 1)
        )
        return first, after - dt.timedelta(1)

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
        era = (number.diff() > self.year).fill_null(False).cum_sum()
        return periods.with_columns(era=era).filter(size.sum().over("era") >= _THIN * size.sum())

    @cached_property
    def span(self) -> range:
        """The periods from the first of real trade to the last."""
        return range(self._trading["number"][0], self._trading["number"][-1] + 1)

    @cached_property
    def complete(self) -> list[int]:
        """The periods that the sales cover from their first day to their last."""
        first, last = self.days(self.span)
        numbers = self._trading["number"].to_list()
        return numbers[
            int(first < self._trading["first"][0]) : len(numbers)
            - (last > self._trading["last"][-1])
        ]

    @cached_property
    def comparison(self) -> Comparison | None:
        """Compare with the same season last year if there is one, else with the time before."""
        known, most = self.complete, max(round(self.settings.window * self.year / 12), 1)
        if recent := [n for n in known[-most:] if n > known[-1] - most and n - self.year in known]:
            return Comparison("last_year", recent, [n - self.year for n in recent])
        length = min(most, len(known) // 2)
        return (
            Comparison("previous", known[-length:], known[-2 * length : -length])
            if length
            else None
        )
