"""The weeks within which colours are compared. Sales that come by the month make them months."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

_MONTHLY = 28  # days between dates with sales, as a rule
_WEEK = 7


def days_since_epoch(dates: pl.Series) -> NDArray[np.int32]:
    """Return dates as days from 1970."""
    return dates.cast(pl.Int32).to_numpy()


@dataclass(frozen=True)
class Periods:
    """A run of weeks."""

    edges: NDArray[np.int32]
    """The first day of each, and then the day after the last."""

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def length(self) -> float:
        """The days of one."""
        return float(self.edges[-1] - self.edges[0]) / len(self)

    @property
    def middles(self) -> pl.Series:
        """The date by which each belongs to a period or a season."""
        return pl.Series("date", (self.edges[:-1] + self.edges[1:]) // 2).cast(pl.Date)

    def index_of(self, days: NDArray[np.int32]) -> NDArray[np.int64]:
        """Return the week of each day: -1 before the first, and their count after the last."""
        every_day = np.arange(self.edges[0] - 1, self.edges[-1] + 1)
        weeks = np.searchsorted(self.edges, every_day, side="right") - 1
        return np.asarray(weeks.take(days - every_day[0], mode="clip"))


def demand_weeks(first: dt.date, last: dt.date, sales: pl.DataFrame, counted: pl.Series) -> Periods:
    """Cover some days with weeks that start when stock is counted, or when weekly sales are dated.

    `sales` has each `date` with its count of lines as `len`, and `counted` the dates of stock.
    """
    if is_monthly(sales["date"]):
        months = pl.date_range(first.replace(day=1), last, "1mo", eager=True)
        return Periods(days_since_epoch(months.append(months[-1:].dt.offset_by("1mo"))))
    weekdays = np.zeros(_WEEK)
    if len(counted):
        weekdays += np.bincount(counted.dt.weekday() - 1, minlength=_WEEK) / len(counted)
    on_weekdays = np.bincount(sales["date"].dt.weekday() - 1, sales["len"], minlength=_WEEK)
    if np.count_nonzero(on_weekdays) == 1:
        weekdays += on_weekdays / on_weekdays.sum()
    start = first - dt.timedelta((first.weekday() - int(weekdays.argmax())) % _WEEK)
    return Periods(
        days_since_epoch(pl.date_range(start, last + dt.timedelta(_WEEK), "1w", eager=True))
    )


def is_monthly(dates: pl.Series) -> bool:
    """Whether the days that have sales lie a month apart."""
    gaps = np.diff(days_since_epoch(dates.sort()))
    return len(gaps) > 0 and bool(np.median(gaps) >= _MONTHLY)
