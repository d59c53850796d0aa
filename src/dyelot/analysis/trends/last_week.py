"""The `last_week` table: the last complete week, beside the one before and last year's."""

import datetime as dt
from dataclasses import replace

import polars as pl

from dyelot.analysis.demand.weeks import come_by_the_month
from dyelot.analysis.trends.calendar import Calendar
from dyelot.store.schemas import SCHEMAS

_WEEKS_BACK = {"": 0, "week_before_": 1, "last_year_": 52}  # by the start of their columns' names
_DECIMALS = 6  # of revenue


def last_week_sums(lines: pl.LazyFrame, calendar: Calendar, cells: pl.DataFrame) -> pl.DataFrame:
    """Return its rows, from lines with their `cell`. Revenue needs all sales in one currency."""
    weekly = replace(calendar, settings=calendar.settings.override(period="week"))
    if not weekly.complete or come_by_the_month(calendar.lines["date"]):
        return pl.DataFrame(schema=SCHEMAS["last_week"])
    last = weekly.complete[-1]
    known = {
        name: last - back for name, back in _WEEKS_BACK.items() if last - back in weekly.complete
    }
    within = {name: pl.col("date").is_between(*weekly.days([week])) for name, week in known.items()}
    own = lines.filter(pl.any_horizontal(within.values())).collect().join(cells, on="cell")
    money = own.drop_nulls("revenue")["currency"].unique().cast(pl.String)
    sums = {}
    for name in _WEEKS_BACK:
        sums[f"{name}units"] = sums[f"{name}revenue"] = pl.lit(None)
        if name in known:
            sums[f"{name}units"] = (pl.col("quantity") * within[name]).sum()
        if name in known and len(money) == 1:
            sums[f"{name}revenue"] = (pl.col("revenue") * within[name]).sum().round(_DECIMALS)
    keys = ["channel", "category", "family"]
    rows = own.cast({"channel": pl.String}).group_by(keys).agg(**sums).sort(keys)
    first_day: dt.date = weekly.days([last])[0]
    return rows.with_columns(week=first_day, currency=pl.lit(money[0] if len(money) == 1 else None))
