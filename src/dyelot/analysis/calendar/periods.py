"""Consecutive weeks or months as an array of their boundaries, for NumPy and the kernels."""

import datetime as dt
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.analysis.calendar.scheme import CALENDAR_MONTHS, PeriodScheme

_MIN_MONTHLY_GAP_DAYS = 28
_DAYS_PER_WEEK = 7


def day_number(day: dt.date) -> int:
    """Return one date as the number of days since 1970-01-01."""
    return (day - dt.date(1970, 1, 1)).days


def days_since_epoch(dates: pl.Series) -> NDArray[np.int32]:
    """Return dates as the number of days since 1970-01-01."""
    return dates.cast(pl.Int32).to_numpy()


@dataclass(frozen=True)
class Periods:
    """Consecutive periods, numbered from 0."""

    edges: NDArray[np.int32]
    """The first day of each period, and then the day after the last, as `days_since_epoch`."""

    @classmethod
    def covering(cls, first: dt.date, last: dt.date, scheme: PeriodScheme) -> Self:
        """Return the periods from the one that holds `first` to the one that holds `last`."""
        ordinals = pl.int_range(scheme.ordinal_of(first), scheme.ordinal_of(last) + 2)
        return cls(days_since_epoch(pl.select(scheme.first_day(ordinals)).to_series()))

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def length(self) -> float:
        """The mean number of days in a period."""
        return float(self.edges[-1] - self.edges[0]) / len(self)

    @property
    def middles(self) -> pl.Series:
        """The middle day of each period, which decides the month or season that it belongs to."""
        return pl.Series("date", (self.edges[:-1] + self.edges[1:]) // 2).cast(pl.Date)

    def index_of(self, days: NDArray[np.int32]) -> NDArray[np.int64]:
        """Return the period of each day: -1 before the first period, and `len` after the last."""
        every_day = np.arange(self.edges[0] - 1, self.edges[-1] + 1)
        period_of_day = np.searchsorted(self.edges, every_day, side="right") - 1
        return np.asarray(period_of_day.take(days - every_day[0], mode="clip"))


def demand_weeks(
    first: dt.date, last: dt.date, sales: pl.DataFrame, count_dates: pl.Series
) -> Periods:
    """Return the weeks that cover `first` to `last`, for comparing the colours' weekly sales.

    The weeks should start on the day when stock is counted or weekly sales are dated. So they start
    on the weekday with the highest score:

    - Each weekday scores the fraction of `count_dates` (the stock counts' dates) that fall on it.
    - If all sales are dated on one weekday, as weekly totals are, that weekday scores 1 more.

    If the sales are monthly totals, months are returned instead. `sales` has each `date` with its
    number of sales lines as `len`.
    """
    if is_monthly(sales["date"]):
        return Periods.covering(first, last, CALENDAR_MONTHS)
    scores = np.zeros(_DAYS_PER_WEEK)
    if len(count_dates):
        counts = np.bincount(count_dates.dt.weekday() - 1, minlength=_DAYS_PER_WEEK)
        scores += counts / len(count_dates)
    lines = np.bincount(sales["date"].dt.weekday() - 1, sales["len"], minlength=_DAYS_PER_WEEK)
    if np.count_nonzero(lines) == 1:
        scores += lines / lines.sum()
    return Periods.covering(first, last, PeriodScheme("week", int(scores.argmax())))


def is_monthly(dates: pl.Series) -> bool:
    """Return whether the distinct dates of sales are typically a month apart."""
    gaps = np.diff(days_since_epoch(dates.sort()))
    return len(gaps) > 0 and bool(np.median(gaps) >= _MIN_MONTHLY_GAP_DAYS)
