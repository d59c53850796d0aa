"""Invent three years of orders, with trends planted in them."""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

FIRST, LAST = dt.date(2023, 1, 1), dt.date(2025, 12, 19)
PLANTED = {"Olive": 1.5, "Forest Green": 1.4, "Sand": 1.35, "Navy": 0.68}
"""What a dye's sales are multiplied by each year."""
_LIKED = {"Black": 1.5, "Blush": 0.5}  # times the sales of other dyes
# How far a dye's sales rise in summer and fall in winter, as a share.
_SUMMERY = {
    "White": 0.4,
    "Sky Blue": 0.4,
    "Mustard": 0.3,
    "Black": -0.2,
    "Burgundy": -0.5,
    "Chocolate": -0.4,
}
_PRICES = {
    "T-shirts": 19.95,
    "Knitwear": 59.0,
    "Dresses": 69.95,
    "Trousers": 49.95,
    "Skirts": 39.95,
    "Coats": 149.0,
}
_A_DAY, _RETURNED = 0.03, 0.06  # units of an average SKU, and the share that comes back
_APPEAL_SPREAD, _DRIFT_SPREAD = 0.4, 0.2  # among items, in the logarithm: of sales, and of growth
_MIDWAY = 1.5  # years from `FIRST`, where trends have no effect
_FIRST_ORDER = 1001
_RETURNED_AFTER = dt.timedelta(days=9)
_POSTAGE, _POSTED_EVERY = 4.95, 60  # its price, and the orders of which one pays it


def write_orders(path: Path, listing: pl.DataFrame, rng: np.random.Generator) -> None:
    """Write a line a sale, with returns and a postage line that matches no item."""
    sold = _sales(listing, rng)
    returned = (
        sold.filter(rng.random(sold.height) < _RETURNED)
        .with_columns(-pl.col("quantity"), pl.col("date") + _RETURNED_AFTER)
        .filter(pl.col("date") <= LAST)
    )
    postage = sold.gather_every(_POSTED_EVERY).with_columns(
        sku=pl.lit("POSTAGE"), quantity=pl.lit(1, pl.Int64), price=_POSTAGE
    )
    lines = pl.concat([sold, postage, returned]).sort("date", maintain_order=True)
    orders = lines.select("order_id", "date", "sku", "quantity", "price", currency=pl.lit("EUR"))
    orders.write_csv(path)


def _sales(listing: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Return an order for each SKU and day on which it sold."""
    days = pl.date_range(FIRST, LAST, eager=True)
    units = rng.poisson(_demand(listing, len(days), rng))
    day, row = np.nonzero(units)
    sold = listing[row].select(
        "sku",
        date=days.gather(day),
        quantity=pl.Series(units[day, row]),
        price=pl.col("category").replace_strict(_PRICES),
    )
    return sold.with_columns(order_id=pl.format("#{}", _FIRST_ORDER + pl.int_range(pl.len())))


def _demand(listing: pl.DataFrame, days: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Return the units expected, of shape (days, SKUs)."""

    def by_dye(values: dict[str, float], default: float) -> NDArray[np.float64]:
        return np.array([values.get(label, default) for label in listing["colour"]])

    item = listing["item_id"].rank("dense").to_numpy() - 1
    items = listing["item_id"].n_unique()
    appeal = rng.lognormal(0, _APPEAL_SPREAD, items)[item]
    drift = rng.normal(0, _DRIFT_SPREAD, items)[item]
    years = np.arange(days)[:, None] / 365.25
    growth = np.exp((np.log(by_dye(PLANTED, 1)) + drift) * (years - _MIDWAY))
    season = 1 - by_dye(_SUMMERY, 0) * np.cos(2 * np.pi * years)
    demand: NDArray[np.float64] = _A_DAY * appeal * by_dye(_LIKED, 1) * growth * season
    return demand
