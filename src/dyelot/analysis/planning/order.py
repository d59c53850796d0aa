"""Turn a season's forecast into an order: whole units, their ranges, and what is left to buy."""

import numpy as np
import polars as pl

from dyelot.analysis.demand.arrays import Floats, Numbers
from dyelot.analysis.planning.actions import BUY_LESS, BUY_MORE, HOLD, STEPS, advise_colours
from dyelot.analysis.planning.cells import divide
from dyelot.analysis.planning.forecast import SeasonForecast
from dyelot.analysis.planning.ranges import Shares, likely_range
from dyelot.analysis.planning.reasons import with_reasons

ORDER_COLUMNS = ["stock", "to_buy", "cost", "retail_value"]
_PRICES = {"cost": "cost", "retail_value": "full_price"}  # each value, and the price that it is at


def order_by_colour(
    forecast: SeasonForecast,
    colour: list[str],
    units: int,
    category: str | None = None,
    *,
    overall: bool = False,
) -> pl.DataFrame:
    """Spread `units` over the families or shades of each category, of one, or of the shop."""
    keys = colour if overall else ["category", *colour]
    rows = advise_colours(forecast, colour, overall=overall)
    if category:
        rows = rows.filter(category=category)
    rows = with_reasons(rows, forecast.basis)
    cell, planned = rows["cell"].to_numpy(), rows["planned"].to_numpy()
    rows = with_units(
        rows, Shares(divide(planned, planned.sum()), forecast.errors(keys)[cell]), units
    )
    prices = {name: _mean_price(forecast, keys, name)[cell] for name in _PRICES.values()}
    stock = pl.when(pl.col("items_in_stock_counts") > 0).then("stock")
    return with_purchases(_with_options(_with_steps_in_units(rows)).with_columns(stock, **prices))


def with_units(rows: pl.DataFrame, shares: Shares, total: int) -> pl.DataFrame:
    """Add whole `units` that sum to `total`, and their range from `low` to `high`."""
    units = _round_to_total(shares.mean, total)
    low, high = likely_range(shares, max(total, 1))
    return rows.with_columns(units=units, low=np.minimum(low, units), high=np.maximum(high, units))


def with_purchases(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `ORDER_COLUMNS` to rows with `units`, `stock`, and a unit's `cost` and `full_price`."""
    stock = pl.col("stock").fill_nan(None).cast(pl.Int64)
    to_buy = (pl.col("units") - stock.fill_null(0)).clip(0)
    values = {
        name: (to_buy * pl.col(price).fill_nan(None)).round(2) for name, price in _PRICES.items()
    }
    return rows.with_columns(stock, to_buy=to_buy, **values)


def _round_to_total(shares: Floats, total: int) -> Numbers:
    """Round down, and give what is left to the largest remainders."""
    exact = shares * total
    units: Numbers = np.floor(exact).astype(np.int64)
    units[np.argsort(units - exact, kind="stable")[: total - units.sum()]] += 1
    return units


def _with_steps_in_units(rows: pl.DataFrame) -> pl.DataFrame:
    """Turn last year's share and the steps into whole units that add up to each row's `units`."""
    scope_units = pl.sum("units").over("category")
    rows = rows.with_columns(
        (pl.col(STEPS[:-1]) * scope_units).round().cast(pl.Int64),
        last_year=(pl.col("last_year_share") * scope_units).round().cast(pl.Int64),
    )
    return rows.with_columns(shop_mix=pl.col("units") - pl.sum_horizontal("last_year", *STEPS[:-1]))


def _with_options(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the number of `options`, which is last year's, moved with the colour's share."""
    before, action = pl.col("offered"), pl.col("action")
    moved = (before * pl.col("share") / pl.col("last_year_share")).round()
    options = (
        pl.when(pl.col("sold") == 0)
        .then(pl.when(pl.col("rest_of_year") == 0).then("listed").otherwise(1))
        .when(action == HOLD)
        .then(before)
        .otherwise(moved)
    )
    options = (
        pl.when(action == BUY_MORE)
        .then(pl.max_horizontal(options, before))
        .when(action == BUY_LESS)
        .then(pl.min_horizontal(options, before))
        .otherwise(options.clip(1))
    )
    least = (before > 0).cast(pl.Int64)
    return rows.with_columns(
        options=pl.min_horizontal(options.clip(least), "units").cast(pl.Int64),
        last_year_options=before.cast(pl.Int64),
    )


def _mean_price(forecast: SeasonForecast, keys: list[str], column: str) -> Floats:
    """Return the mean cost or full price in each cell's group, weighted by a year's demand."""
    demand, cells = forecast.demand, forecast.cells
    price = demand.items[column].to_numpy()
    weights = (
        demand.wanted_in(forecast.basis.year)[:, 0] + forecast.evidence.lines.is_listed
    ) * ~np.isnan(price)
    value, weight = (
        cells.by(*keys).spread_totals(cells.totals(own))
        for own in (weights * np.nan_to_num(price), weights)
    )
    return divide(value, weight, np.nan)
