"""Weeks or months, numbered from the first one with sales, and which of them are compared."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, get_args

import polars as pl

from dyelot.settings import TrendsSettings, Weekday

_MONDAY = 4  # days from 1970-01-01


class Comparison(NamedTuple):
    """Two equally long runs of complete periods."""

    kind: str
    """`last_year`, or with too little history for that, `previous`."""
    recent: range
    earlier: range


@dataclass(frozen=True)
class Calendar:
    """The periods from the first sale to the last."""

    settings: TrendsSettings
    first: dt.date
    last: dt.date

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

    def days(self, periods: range) -> tuple[dt.date, dt.date]:
        """Return the first and the last day of some periods."""
        first, after = (
            pl.select(self.start(pl.lit(n))).item() for n in (periods.start, periods.stop)
        )
        return first, after - dt.timedelta(1)

    @cached_property
    def count(self) -> int:
        return int(pl.select(self.number(pl.lit(self.last))).item()) + 1

    @cached_property
    def complete(self) -> range:
        """The periods that the sales cover from their first day to their last."""
        first, last = self.days(range(self.count))
        return range(int(first < self.first), self.count - (last > self.last))

    @cached_property
    def comparison(self) -> Comparison | None:
        """Compare with the same season last year if there is one, else with the time before."""
        known, most = len(self.complete), max(round(self.settings.window * self.year / 12), 1)
        if known > self.year:
            kind, length, gap = "last_year", min(most, known - self.year), self.year
        else:
            kind, length, gap = "previous", min(most, known // 2), min(most, known // 2)
        end = self.complete.stop
        return (
            Comparison(kind, range(end - length, end), range(end - length - gap, end - gap))
            if length
            else None
        )
