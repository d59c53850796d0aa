"""The `forecasts` table: family shares for the six months after the last sale."""

import warnings

import numpy as np
import polars as pl

from dyelot.store.schemas import SCHEMAS
from dyelot.trends.facts import HAS_FAMILY, Facts
from dyelot.trends.forecaster import backtest, forecast_shares, margins

_FEWEST = 3  # complete periods with sales


def forecast_table(facts: Facts) -> pl.DataFrame:
    """Forecast from complete periods only. One without sales is bridged, as a missing export."""
    calendar, complete = facts.calendar, facts.calendar.complete
    sold = facts.sold.filter(HAS_FAMILY, pl.col("number").is_in(complete))
    sold = sold.group_by("number", "family").agg(pl.col("units").sum()).filter(pl.col("units") > 0)
    if sold["number"].n_unique() < _FEWEST:
        return pl.DataFrame(schema=SCHEMAS["forecasts"])
    wide = sold.pivot("family", index="number", sort_columns=True).sort("number").fill_null(0)
    numbers, units = wide["number"].to_numpy(), wide.drop("number").to_numpy()
    shares, every = units / units.sum(axis=1, keepdims=True), np.arange(numbers[0], numbers[-1] + 1)
    history = np.column_stack([np.interp(every, numbers, column) for column in shares.T])
    future = calendar.span.stop + np.arange(calendar.year // 2)
    steps = future - numbers[-1] - 1
    trial = backtest(history, calendar.year, steps[-1] + 1)
    expected = forecast_shares(history, calendar.year, steps[-1] + 1)
    margin = margins(trial, expected)
    with warnings.catch_warnings(action="ignore"):  # a horizon may have no outcomes yet
        errors = [np.nanmean(misses, axis=0) for misses in trial[:3]]
    names = ("unit_share", "low", "high", "backtest_error", "last_value_error", "last_year_error")
    values = expected, (expected - margin).clip(0), (expected + margin).clip(max=1), *errors
    families = wide.columns[1:]
    rows = pl.DataFrame(
        {name: column[steps].ravel() for name, column in zip(names, values, strict=True)}
    )
    return rows.fill_nan(None).with_columns(
        period=calendar.start(pl.lit(pl.Series(future.repeat(len(families))))),
        family=pl.Series(families * len(future)),
    )
