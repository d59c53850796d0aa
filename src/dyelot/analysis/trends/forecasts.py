"""Build the forecast tables: each colour family's share of units for the next six months."""

import warnings

import numpy as np
import polars as pl

from dyelot.analysis.trends.facts import HAS_FAMILY, Facts
from dyelot.analysis.trends.forecaster import (
    Floats,
    backtest,
    forecast_shares,
    interval_half_widths,
)
from dyelot.store.schemas import SCHEMAS

MAX_CATEGORIES = 30
"""How many of the largest categories get their own forecasts and their own view in the report."""
_MIN_PERIODS = 3  # a forecast needs this many complete periods with sales


def category_forecasts(facts: Facts) -> pl.DataFrame:
    """Return the table `category_forecasts`: the families' shares within each large category."""
    largest = facts.largest_categories().head(MAX_CATEGORIES)
    sold = facts.sold.filter(pl.col("category").is_in(largest.implode()))
    tables = [
        forecast_table(facts._replace(sold=sales)).with_columns(category=pl.lit(category))
        for (category,), sales in sorted(sold.partition_by("category", as_dict=True).items())
    ]
    empty = pl.DataFrame(schema=SCHEMAS["category_forecasts"])
    return pl.concat([empty, *tables], how="diagonal_relaxed")


def forecast_table(facts: Facts) -> pl.DataFrame:
    """Return the table `forecasts`: each colour family's share of units for the next six months.

    The forecast starts after the last period of normal trade, and only complete periods are used as
    history. A period without any sales is taken for a missing export, and its shares are
    interpolated. The table is empty if the history is too short.
    """
    calendar = facts.calendar
    # The column `number` is the period's number.
    sold = facts.sold.filter(HAS_FAMILY, pl.col("number").is_in(calendar.complete))
    sold = (
        sold.group_by("number", "family")
        .agg(units=pl.sum("capped_units"))
        .filter(pl.col("units") > 0)
    )
    if sold["number"].n_unique() < _MIN_PERIODS:
        return pl.DataFrame(schema=SCHEMAS["forecasts"])
    units = sold.pivot("family", index="number", sort_columns=True).sort("number").fill_null(0)
    families = units.drop("number").columns
    future_periods = calendar.trading_periods.stop + np.arange(calendar.periods_per_year // 2)
    # A partial period may lie between the history and the future. It is forecast but not published.
    future_indices = future_periods - units["number"][-1] - 1
    columns = _forecast_columns(
        _share_history(units), calendar.periods_per_year, future_indices[-1] + 1
    )
    rows = pl.DataFrame({name: values[future_indices].ravel() for name, values in columns.items()})
    return rows.fill_nan(None).with_columns(
        period=calendar.start(pl.lit(pl.Series(future_periods.repeat(len(families))))),
        family=pl.Series(families * len(future_periods)),
    )


def _share_history(units_by_family: pl.DataFrame) -> Floats:
    """Convert units to shares of shape (periods, families), interpolating any missing periods.

    `units_by_family` has a row for each period `number` and a column of units for each family.
    """
    periods = units_by_family["number"].to_numpy()
    units = units_by_family.drop("number").to_numpy()
    shares = units / units.sum(axis=1, keepdims=True)
    all_periods = np.arange(periods[0], periods[-1] + 1)
    return np.column_stack([np.interp(all_periods, periods, column) for column in shares.T])


def _forecast_columns(history: Floats, periods_per_year: int, steps: int) -> dict[str, Floats]:
    """Return the forecast shares, their prediction intervals and the backtest's mean errors.

    The keys are columns of the table `forecasts`, and each array has the shape (steps, families).
    """
    past = backtest(history, periods_per_year, steps)
    shares = forecast_shares(history, periods_per_year, steps)
    half_widths = interval_half_widths(past, shares)
    with warnings.catch_warnings(action="ignore"):  # a horizon's errors may all be NaN
        return {
            "unit_share": shares,
            "low": (shares - half_widths).clip(0),
            "high": (shares + half_widths).clip(max=1),
            "backtest_error": np.nanmean(past.model_errors, axis=0),
            "last_value_error": np.nanmean(past.last_value_errors, axis=0),
            "last_year_error": np.nanmean(past.last_year_errors, axis=0),
        }
