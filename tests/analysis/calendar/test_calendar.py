import datetime as dt

import polars as pl
import pytest

from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.settings import TrendsSettings

WEEKEND = (6, 7)
TODAY = dt.date(2024, 8, 31)


@pytest.mark.parametrize(
    ("period", "first", "last", "closed", "complete"),
    [
        ("month", "2024-01-02", "2024-03-31", (), [0, 1, 2]),  # New Year's Day
        ("month", "2024-01-03", "2024-03-31", (), [0, 1, 2]),  # and the day after
        ("month", "2024-02-03", "2024-04-30", (), [1, 2]),
        ("month", "2024-01-15", "2024-03-31", WEEKEND, [1, 2]),
        ("month", "2024-06-03", "2024-08-30", WEEKEND, [0, 1, 2]),  # Monday to Friday
        ("month", "2024-06-04", "2024-08-30", WEEKEND, [0, 1, 2]),  # a long weekend
        ("month", "2024-01-01", "2024-03-30", (7,), [0, 1, 2]),  # the 31st is a Sunday
        ("month", "2023-10-01", "2023-12-30", (), [0, 1, 2]),  # New Year's Eve
        ("month", "2024-06-01", "2024-08-30", (), [0, 1]),  # its last day is today
        ("month", "2024-01-01", "2024-03-29", (), [0, 1]),
        ("month", "2024-01-01", "2024-03-27", WEEKEND, [0, 1]),
        ("week", "2024-01-02", "2024-01-26", WEEKEND, [0, 1, 2, 3]),
        ("week", "2024-01-04", "2024-01-24", WEEKEND, [1, 2]),
    ],
)
def test_a_closed_day_does_not_make_a_period_partial(period, first, last, closed, complete):
    days = pl.date_range(*map(dt.date.fromisoformat, (first, last)), eager=True).to_frame("date")
    lines = days.filter(~pl.col("date").dt.weekday().is_in(closed)).with_columns(len=10)
    assert SalesCalendar(TrendsSettings(period=period), lines, TODAY).complete == complete
