"""Build the table `advice`: the plan by family for the 26 weeks after the last sale."""

import datetime as dt

import polars as pl

from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.planning.actions import advise_colours
from dyelot.analysis.planning.forecast import SeasonForecast
from dyelot.analysis.planning.order import order_by_colour

_SEASON = dt.timedelta(weeks=26)


def coming_season(last_sale: dt.date) -> DateRange:
    """Return the days that the advice is for."""
    return DateRange(last_sale + dt.timedelta(1), last_sale + _SEASON)


def advice_table(forecast: SeasonForecast) -> pl.DataFrame:
    """Return a row for each family, overall and by category, for a buy of the expected demand."""
    units = round(forecast.expected_units)
    overall, by_category = (
        order_by_colour(forecast, ["family"], units, overall=own) for own in (True, False)
    )
    rows = pl.concat([overall, by_category.drop_nulls("category")]).sort("category", "family")
    first, last = forecast.basis.planned
    return rows.with_columns(season_from=first, season_to=last)


def shade_actions(forecast: SeasonForecast) -> pl.DataFrame:
    """Return the plan's `action` for each shade, overall and by category."""
    overall, by_category = (
        advise_colours(forecast, ["family", "shade"], overall=own) for own in (True, False)
    )
    rows = pl.concat([overall, by_category.drop_nulls("category")])
    return rows.select("category", "family", "shade", "action")
