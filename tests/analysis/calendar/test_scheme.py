"""Weeks and months against pandas, which has its own arithmetic for them."""

import datetime as dt

import pandas as pd
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.calendar.periods import Periods
from dyelot.analysis.calendar.scheme import CALENDAR_MONTHS, PeriodScheme

LAST_DAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
SCHEMES = {"M": CALENDAR_MONTHS} | {
    f"W-{last_day}": PeriodScheme("week", weekday) for weekday, last_day in enumerate(LAST_DAYS)
}


@given(
    st.sampled_from(sorted(SCHEMES)),
    st.dates(dt.date(1960, 1, 1), dt.date(2060, 1, 1)),
    st.integers(0, 400),
)
def test_the_periods_that_cover_some_days(frequency, first, days):
    last = first + dt.timedelta(days)
    expected = pd.period_range(first, last, freq=frequency)
    edges = pl.Series(Periods.covering(first, last, SCHEMES[frequency]).edges).cast(pl.Date)
    assert edges.to_list() == [*expected.start_time.date, (expected[-1] + 1).start_time.date()]


def test_a_year_back_keeps_the_date_for_months_and_the_weekday_for_weeks():
    days = DateRange(dt.date(2024, 2, 29), dt.date(2024, 3, 31))
    assert days.years_back(1) == (dt.date(2023, 2, 28), dt.date(2023, 3, 31))
    assert days.years_back(1, PeriodScheme("week")) == (dt.date(2023, 3, 2), dt.date(2023, 4, 2))
