"""The report's section on unit shares over time: the data of its charts, and its forecasts."""

from typing import Any

import polars as pl

from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.report.columns import POINTS, SHARE, Column, PageTable, page_table

_MAX_PERIODS = 160
_SHARE_DECIMALS = 4
# A retail month may start at the end of the calendar month before, so it is named for a later day.
_OFFSET_INTO_MONTH = pl.duration(days=7)
_UNSIGNED_POINTS = POINTS._replace(to_text=lambda error: POINTS.to_text(error).lstrip("+"))
_ERROR_HEADINGS = {
    "backtest_error": "This forecast",
    "last_value_error": "Same as last period",
    "last_year_error": "Same as last year",
}


def share_series(
    trends: pl.DataFrame, forecasts: pl.DataFrame, calendar: SalesCalendar
) -> dict[str, Any]:
    """Return the JSON data for the charts of each family's share of units, past and forecast.

    `periods` holds the first day of each recent period, and `partial` marks the incomplete periods.
    `shares` pairs each family with its share in each period. `forecasts` is keyed by family.
    """
    date_range = calendar.days(calendar.trading_periods[-_MAX_PERIODS:])
    rows = trends.filter(pl.col("period").is_between(*date_range)).drop_nulls("unit_share")
    shares = rows.with_columns(pl.col("unit_share").round(_SHARE_DECIMALS))
    wide = shares.pivot("family", index=["period", "partial"], values="unit_share")
    wide = wide.sort("period").fill_null(0)
    future = forecasts.select(
        "family",
        pl.col("period").cast(pl.String),
        pl.col("unit_share", "low", "high").round(_SHARE_DECIMALS),
    )
    return {
        "periods": wide["period"].cast(pl.String).to_list(),
        "partial": wide["partial"].to_list(),
        "shares": [[name, wide[name].to_list()] for name in FAMILIES if name in wide.columns],
        "forecasts": {
            family: forecast.drop("family").to_dict(as_series=False)
            for (family,), forecast in future.partition_by("family", as_dict=True).items()
        },
    }


def forecast_tables(forecasts: pl.DataFrame, calendar: SalesCalendar) -> list[PageTable]:
    """Return the page's two forecast tables, or an empty list if there are no forecasts.

    Both have a row for each future week or month. The first gives each colour family's forecast
    share of units. The second gives the mean backtest error of this forecast and of two naive ones,
    in percentage points.
    """
    if forecasts.is_empty():
        return []
    is_monthly = calendar.settings.period == "month"
    date_format = "%b %Y" if is_monthly else "%d %b %Y"
    day = pl.col("period") + _OFFSET_INTO_MONTH if is_monthly else pl.col("period")
    # `when` is the period's label, such as "Mar 2026".
    forecasts = forecasts.sort("period").with_columns(when=day.dt.strftime(date_format))
    families = forecasts.group_by("family").agg(pl.sum("unit_share")).sort("unit_share", "family")
    period_column = Column("when", calendar.settings.period.title())
    aggregations, share_columns = {}, [period_column]
    for family in families["family"].reverse():
        bounds = (f"{family}_low", f"{family}_high")
        share_columns.append(Column(family, family.title(), SHARE, bounds))
        for name, value in zip((family, *bounds), ("unit_share", "low", "high"), strict=True):
            aggregations[name] = pl.col(value).filter(family=family).first()
    by_period = forecasts.group_by("when", maintain_order=True)
    error_columns = [
        period_column,
        *(Column(name, heading, _UNSIGNED_POINTS) for name, heading in _ERROR_HEADINGS.items()),
    ]
    return [
        page_table("forecast", by_period.agg(**aggregations), share_columns),
        page_table("forecast-misses", by_period.agg(pl.mean(*_ERROR_HEADINGS)), error_columns),
    ]
