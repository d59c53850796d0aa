"""The `forecasts` table: family shares for the six months after the last sale."""

import warnings

import numpy as np
import polars as pl

from dyelot.analysis.trends.facts import HAS_FAMILY, Facts
from dyelot.analysis.trends.forecaster import Floats, backtest, forecast_shares, margins
from dyelot.store.schemas import SCHEMAS

LARGEST_CATEGORIES = 30
"""How many get forecasts, and a view in the report."""
_FEWEST = 3  # complete periods with sales


def category_forecasts(facts: Facts) -> pl.DataFrame:
    """Forecast the shares within each of the largest categories."""
    largest = facts.largest_categories().head(LARGEST_CATEGORIES)
    sold = facts.sold.filter(pl.col("category").is_in(largest.implode()))
    tables = [
        forecast_table(facts._replace(sold=own)).with_columns(category=pl.lit(category))
        for (category,), own in sorted(sold.partition_by("category", as_dict=True).items())
    ]
    none = pl.DataFrame(schema=SCHEMAS["category_forecasts"])
    return pl.concat([none, *tables], how="diagonal_relaxed")


def forecast_table(facts: Facts) -> pl.DataFrame:
    """Forecast from complete periods only. One without sales is bridged, as a missing export."""
    calendar = facts.calendar
    sold = facts.sold.filter(HAS_FAMILY, pl.col("number").is_in(calendar.complete))
    sold = sold.group_by("number", "family").agg(pl.col("units").sum()).filter(pl.col("units") > 0)
    if sold["number"].n_unique() < _FEWEST:
        return pl.DataFrame(schema=SCHEMAS["forecasts"])
    wide = sold.pivot("family", index="number", sort_columns=True).sort("number").fill_null(0)
    families = wide.drop("number").columns
    future = calendar.span.stop + np.arange(calendar.year // 2)
    # A partial period may lie between the history and the future. Its step is not published.
    steps = future - wide["number"][-1] - 1
    columns = _forecast_columns(_share_history(wide), calendar.year, steps[-1] + 1)
    rows = pl.DataFrame({name: values[steps].ravel() for name, values in columns.items()})
    return rows.fill_nan(None).with_columns(
        period=calendar.start(pl.lit(pl.Series(future.repeat(len(families))))),
        family=pl.Series(families * len(future)),
    )


def _share_history(wide: pl.DataFrame) -> Floats:
    """Turn each family's units by `number` into shares, interpolated over missing periods."""
    numbers = wide["number"].to_numpy()
    units = wide.drop("number").to_numpy()
    shares = units / units.sum(axis=1, keepdims=True)
    every = np.arange(numbers[0], numbers[-1] + 1)
    return np.column_stack([np.interp(every, numbers, column) for column in shares.T])


def _forecast_columns(history: Floats, year: int, steps: int) -> dict[str, Floats]:
    """Return the table's figures, each of shape (steps, families)."""
    trial = backtest(history, year, steps)
    expected = forecast_shares(history, year, steps)
    margin = margins(trial, expected)
    with warnings.catch_warnings(action="ignore"):  # a horizon may have no outcomes yet
        return {
            "unit_share": expected,
            "low": (expected - margin).clip(0),
            "high": (expected + margin).clip(max=1),
            "backtest_error": np.nanmean(trial.ours, axis=0),
            "last_value_error": np.nanmean(trial.last_value, axis=0),
            "last_year_error": np.nanmean(trial.last_year, axis=0),
        }
