"""Build the table `last_week`: the last complete week, the week before, and that week last year."""

import datetime as dt
from dataclasses import replace

import polars as pl

from dyelot.analysis.calendar.periods import is_monthly
from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.store.schemas import SCHEMAS

_WEEKS_BACK_BY_PREFIX = {"": 0, "week_before_": 1, "last_year_": 52}  # prefixes of column names
_REVENUE_DECIMALS = 6


def last_week_table(
    lines: pl.LazyFrame, calendar: SalesCalendar, colour_groups: pl.DataFrame, currency: str | None
) -> pl.DataFrame:
    """Return the last complete week's units and revenue by channel, category and colour family.

    The week before and the same week last year are in columns beside them, which are null if the
    sales do not cover that week. Revenue is converted to the main `currency` by each line's `rate`.
    The table is empty if the sales are monthly totals. `lines` are sales lines with a
    `colour_group` number, and `colour_groups` gives the category and family that each number stands
    for.
    """
    weeks = replace(calendar, settings=calendar.settings.override(period="week"))
    if not weeks.complete or is_monthly(calendar.lines["date"]):
        return pl.DataFrame(schema=SCHEMAS["last_week"])
    last_week = weeks.complete[-1]
    complete_weeks = {
        prefix: last_week - weeks_back
        for prefix, weeks_back in _WEEKS_BACK_BY_PREFIX.items()
        if last_week - weeks_back in weeks.complete
    }
    is_in_week = {
        prefix: pl.col("date").is_between(*weeks.days([week]))
        for prefix, week in complete_weeks.items()
    }
    sales = (
        lines.filter(pl.any_horizontal(is_in_week.values()))
        .collect()
        .join(colour_groups, on="colour_group")
    )
    has_revenue = sales["revenue"].count() > 0
    revenue = pl.col("revenue") * pl.col("rate")
    sums = {}
    for prefix in _WEEKS_BACK_BY_PREFIX:
        sums[f"{prefix}units"] = sums[f"{prefix}revenue"] = pl.lit(None)
        if prefix in complete_weeks:
            sums[f"{prefix}units"] = (pl.col("quantity") * is_in_week[prefix]).sum()
        if prefix in complete_weeks and has_revenue:
            sums[f"{prefix}revenue"] = (revenue * is_in_week[prefix]).sum().round(_REVENUE_DECIMALS)
    keys = ["channel", "category", "family"]
    rows = sales.cast({"channel": pl.String}).group_by(keys).agg(**sums).sort(keys)
    first_day: dt.date = weeks.days([last_week])[0]
    return rows.with_columns(week=first_day, currency=pl.lit(currency if has_revenue else None))
