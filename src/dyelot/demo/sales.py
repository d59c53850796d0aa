"""Simulate three years of orders and stock, with known trends, markdowns and stock-outs."""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]

FIRST_DAY, LAST_DAY = dt.date(2023, 1, 1), dt.date(2025, 12, 19)
YEARLY_GROWTH = {"Olive": 1.5, "Forest Green": 1.4, "Sand": 1.35, "Navy": 0.68}
"""The factor by which demand for a colour is multiplied each year."""
_POPULARITY = {"Black": 1.6, "Blush": 0.5, "Orange": 0.6}  # demand relative to the other colours
# The fraction by which demand for a colour rises in summer and falls in winter.
_SUMMER_LIFT = {
    "White": 0.4,
    "Sky Blue": 0.4,
    "Mustard": 0.3,
    "Black": -0.2,
    "Burgundy": -0.5,
    "Chocolate": -0.4,
}
_DAILY_UNITS_PER_SKU, _RETURN_RATE = 0.1, 0.06
# Lognormal sigmas: of demand among styles, of demand among colourways, and of growth among items.
_STYLE_SIGMA, _ITEM_SIGMA, _GROWTH_SIGMA = 0.4, 0.2, 0.15
_MIDPOINT_YEARS = 1.5  # this long after `FIRST_DAY`, the growth factor is 1
_MARKDOWN_MONTHS = {"Orange": (1, 2, 6, 7, 8, 11), "Blush": (1, 7), "White": (8,)}
_MARKDOWN_PRICE_FACTOR, _MARKDOWN_DEMAND_FACTOR = 0.7, 2.0
# Every four weeks, each SKU is topped up to five weeks of its style's average demand. This ignores
# the SKU's colour, so popular colours sell out.
_DELIVERY_INTERVAL_DAYS, _COVER_DAYS = 28, 35
_STOCK_COUNT_INTERVAL_DAYS = 7
_CHANNEL_SHARES = {"Web": 0.55, "Shops": 0.35, "Marketplace": 0.1}  # shares of the order lines
_FIRST_ORDER_NUMBER = 1001
_RETURN_DELAY = dt.timedelta(days=9)
_POSTAGE_PRICE, _ORDERS_PER_POSTAGE_LINE = 4.95, 60


def write_orders_and_stock(
    orders: Path, stock: Path, catalogue: pl.DataFrame, rng: np.random.Generator
) -> None:
    """Simulate daily sales, and write CSV files of the order lines and the weekly stock counts.

    Demand is Poisson, and a SKU sells only while it is in stock.
    """
    days = pl.date_range(FIRST_DAY, LAST_DAY, eager=True)
    months = days.dt.month().to_numpy()
    is_marked_down = np.array(
        [np.isin(months, _MARKDOWN_MONTHS.get(colour, ())) for colour in catalogue["colour"]]
    ).T
    style_demand = _DAILY_UNITS_PER_SKU * _random_group_factors(
        "style", catalogue, _STYLE_SIGMA, rng
    )
    demand = rng.poisson(
        style_demand
        * _relative_demand(catalogue, len(days), rng)
        * _MARKDOWN_DEMAND_FACTOR**is_marked_down
    )
    target_stock = np.ceil(_COVER_DAYS * style_demand).astype(np.int64)
    units_sold, on_hand, received = _simulate_stock(demand, target_stock)
    # The arrays have shape (days, SKUs). Each cell with any units sold becomes one order line.
    day_index, sku_index = np.nonzero(units_sold)
    price = pl.col("price") * pl.Series(
        _MARKDOWN_PRICE_FACTOR ** is_marked_down[day_index, sku_index]
    )
    sold = catalogue[sku_index].select(
        "sku",
        price.round(2),
        date=days.gather(day_index),
        quantity=pl.Series(units_sold[day_index, sku_index]),
    )
    _order_lines(sold, rng).write_csv(orders)
    # The stock file has a row for every SKU on each day that stock is counted.
    day_index, sku_index = np.indices(units_sold.shape)[:, ::_STOCK_COUNT_INTERVAL_DAYS].reshape(
        2, -1
    )
    counts = {"on_hand": on_hand[day_index, sku_index], "received": received[day_index, sku_index]}
    pl.DataFrame(
        {"date": days.gather(day_index), "sku": catalogue["sku"][sku_index], **counts}
    ).write_csv(stock)


def _random_group_factors(
    group_column: str, catalogue: pl.DataFrame, sigma: float, rng: np.random.Generator
) -> Floats:
    """Return a random lognormal factor for each SKU, shared by all the SKUs of its group."""
    group_index = catalogue[group_column].rank("dense").to_numpy() - 1
    factors: Floats = rng.lognormal(0, sigma, catalogue[group_column].n_unique())[group_index]
    return factors


def _relative_demand(catalogue: pl.DataFrame, days: int, rng: np.random.Generator) -> Floats:
    """Return each SKU's daily demand as a multiple of its style's average: shape (days, SKUs).

    The multiple combines a random factor for the item with its colour's popularity, growth and
    season.
    """

    def look_up_by_colour(values: dict[str, float], default: float) -> Floats:
        """Return the value for each SKU's colour, or `default` for a colour not in `values`."""
        return np.array([values.get(label, default) for label in catalogue["colour"]])

    item_factor = _random_group_factors("item_id", catalogue, _ITEM_SIGMA, rng)
    item_growth = _random_group_factors("item_id", catalogue, _GROWTH_SIGMA, rng)
    years = np.arange(days)[:, None] / 365.25
    growth = (look_up_by_colour(YEARLY_GROWTH, 1) * item_growth) ** (years - _MIDPOINT_YEARS)
    season = 1 - look_up_by_colour(_SUMMER_LIFT, 0) * np.cos(2 * np.pi * years)
    demand: Floats = item_factor * look_up_by_colour(_POPULARITY, 1) * growth * season
    return demand


def _simulate_stock(demand: Counts, target_stock: Counts) -> tuple[Counts, Counts, Counts]:
    """Return the units sold, the opening stock and the units received, each of shape (days, SKUs).

    Each delivery tops a SKU up to its `target_stock`. Demand beyond the stock is lost.
    """
    sold, on_hand, received = (np.zeros_like(demand) for _ in range(3))
    stock = target_stock.copy()
    for day in range(len(demand)):
        on_hand[day] = stock
        if day % _DELIVERY_INTERVAL_DAYS == 0:
            received[day] = target_stock - stock
        sold[day] = np.minimum(demand[day], stock + received[day])
        stock += received[day] - sold[day]
    return sold, on_hand, received


def _order_lines(sold: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Return the lines of the demo's orders file, with one order for each sale.

    Some returns are added, and so are postage lines, whose SKU matches no item.
    """
    channel = pl.Series(list(_CHANNEL_SHARES)).gather(
        rng.choice(len(_CHANNEL_SHARES), sold.height, p=[*_CHANNEL_SHARES.values()])
    )
    sold = sold.with_columns(
        channel=channel, order_id=pl.format("#{}", _FIRST_ORDER_NUMBER + pl.int_range(pl.len()))
    )
    returned = (
        sold.filter(rng.random(sold.height) < _RETURN_RATE)
        .with_columns(-pl.col("quantity"), pl.col("date") + _RETURN_DELAY)
        .filter(pl.col("date") <= LAST_DAY)
    )
    postage = sold.gather_every(_ORDERS_PER_POSTAGE_LINE).with_columns(
        sku=pl.lit("POSTAGE"), quantity=pl.lit(1, pl.Int64), price=_POSTAGE_PRICE
    )
    lines = pl.concat([sold, postage, returned], how="diagonal").sort("date", maintain_order=True)
    return lines.select(
        "order_id", "date", "sku", "quantity", "price", "channel", currency=pl.lit("EUR")
    )
