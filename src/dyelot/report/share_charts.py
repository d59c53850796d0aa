"""Shares over time: the series that the page draws, and the table of their forecasts."""

from typing import Any

import polars as pl

from dyelot.analysis.trends.calendar import Calendar
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.report.columns import POINTS, SHARE, Column, Grid, Kind, grid

_MOST_PERIODS = 160
_DECIMALS = 4  # of a share
_INTO_A_MONTH = pl.duration(days=7)  # a retail month may start in the one before
_MISS = Kind(lambda miss: POINTS.spell(miss).lstrip("+"), POINTS.excel)
_MISSES = {
    "backtest_error": "This forecast",
    "last_value_error": "Repeating the last period",
    "last_year_error": "Repeating last year",
}


def share_series(
    trends: pl.DataFrame, forecasts: pl.DataFrame, calendar: Calendar
) -> dict[str, Any]:
    """Return a view's shares over the last periods, and their forecasts, by family."""
    shown = calendar.days(calendar.span[-_MOST_PERIODS:])
    rows = trends.filter(pl.col("period").is_between(*shown)).drop_nulls("unit_share")
    shares = rows.with_columns(pl.col("unit_share").round(_DECIMALS))
    wide = shares.pivot("family", index=["period", "partial"], values="unit_share")
    wide = wide.sort("period").fill_null(0)
    ahead = forecasts.select(
        "family",
        pl.col("period").cast(pl.String),
        pl.col("unit_share", "low", "high").round(_DECIMALS),
    )
    return {
        "periods": wide["period"].cast(pl.String).to_list(),
        "partial": wide["partial"].to_list(),
        "shares": [[name, wide[name].to_list()] for name in FAMILIES if name in wide.columns],
        "forecasts": {
            family: own.drop("family").to_dict(as_series=False)
            for (family,), own in ahead.partition_by("family", as_dict=True).items()
        },
    }


def forecast_grids(forecasts: pl.DataFrame, calendar: Calendar) -> list[Grid]:
    """Return the shares of every future period, and how far such forecasts have missed."""
    if forecasts.is_empty():
        return []
    spelling = "%b %Y" if calendar.settings.period == "month" else "%d %b %Y"
    day = (
        pl.col("period") + _INTO_A_MONTH
        if calendar.settings.period == "month"
        else pl.col("period")
    )
    forecasts = forecasts.sort("period").with_columns(when=day.dt.strftime(spelling))
    families = forecasts.group_by("family").agg(pl.sum("unit_share")).sort("unit_share", "family")
    figures, shown = {}, [Column("when", calendar.settings.period.title())]
    for family in families["family"].reverse():
        ends = (f"{family}_low", f"{family}_high")
        shown.append(Column(family, family.title(), SHARE, ends))
        for name, figure in zip((family, *ends), ("unit_share", "low", "high"), strict=True):
            figures[name] = pl.col(figure).filter(family=family).first()
    by_period = forecasts.group_by("when", maintain_order=True)
    misses = [shown[0], *(Column(name, heading, _MISS) for name, heading in _MISSES.items())]
    return [
        grid("forecast", by_period.agg(**figures), shown),
        grid("forecast-misses", by_period.agg(pl.mean(*_MISSES)), misses),
    ]
