"""Invent three years of orders, with trends planted in them."""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl

FIRST, LAST = dt.date(2023, 1, 1), dt.date(2025, 12, 19)
PLANTED = {"Olive": 1.5, "Forest Green": 1.4, "Sand": 1.35, "Navy": 0.68}
"""What a dye's sales are multiplied by each year."""
_LIKED = {"Black": 1.5, "Blush": 0.5}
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


def write_orders(path: Path, listing: pl.DataFrame, rng: np.random.Generator) -> None:
    """Write a line a sale, with returns and a postage line that matches no item."""
    days = pl.date_range(FIRST, LAST, eager=True)
    years = np.arange(len(days))[:, None] / 365.25

    def by_dye(values: dict[str, float], default: float) -> np.ndarray:
        return np.array([values.get(label, default) for label in listing["colour"]])

    item = listing["item_id"].rank("dense").to_numpy() - 1
    appeal, drift = (
        rng.lognormal(0, 0.4, item.max() + 1)[item],
        rng.normal(0, 0.2, item.max() + 1)[item],
    )
    growth = np.exp((np.log(by_dye(PLANTED, 1)) + drift) * (years - 1.5))
    season = 1 - by_dye(_SUMMERY, 0) * np.cos(2 * np.pi * years)
    units = rng.poisson(_A_DAY * appeal * by_dye(_LIKED, 1) * growth * season)
    day, row = np.nonzero(units)
    sold = listing[row].select(
        "sku",
        date=days.gather(day),
        quantity=pl.Series(units[day, row]),
        price=pl.col("category").replace_strict(_PRICES),
    )
    sold = sold.with_columns(order_id=pl.format("#{}", 1001 + pl.int_range(pl.len())))
    back = sold.filter(rng.random(sold.height) < _RETURNED).with_columns(
        -pl.col("quantity"), pl.col("date") + dt.timedelta(9)
    )
    postage = sold.gather_every(60).with_columns(
        sku=pl.lit("POSTAGE"), quantity=pl.lit(1, pl.Int64), price=4.95
    )
    lines = pl.concat([sold, postage, back.filter(pl.col("date") <= LAST)]).sort(
        "date", maintain_order=True
    )
    lines.select("order_id", "date", "sku", "quantity", "price", currency=pl.lit("EUR")).write_csv(
        path
    )
