"""Invent three years of orders and stock, with trends, markdowns and stock-outs planted."""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]

FIRST, LAST = dt.date(2023, 1, 1), dt.date(2025, 12, 19)
PLANTED = {"Olive": 1.5, "Forest Green": 1.4, "Sand": 1.35, "Navy": 0.68}
"""What a dye's sales are multiplied by each year."""
_LIKED = {"Black": 1.6, "Blush": 0.5, "Orange": 0.6}  # times the sales of other dyes
# How far a dye's sales rise in summer and fall in winter, as a share.
_SUMMERY = {
    "White": 0.4,
    "Sky Blue": 0.4,
    "Mustard": 0.3,
    "Black": -0.2,
    "Burgundy": -0.5,
    "Chocolate": -0.4,
}
_A_DAY, _RETURNED = 0.1, 0.06  # units of an average SKU, and the share that comes back
# In the logarithm: of sales among styles and among their colourways, and of growth among items.
_STYLE_SPREAD, _ITEM_SPREAD, _DRIFT_SPREAD = 0.4, 0.2, 0.15
_MIDWAY = 1.5  # years from `FIRST`, where trends have no effect
_MARKED_DOWN = {"Orange": (1, 2, 6, 7, 8, 11), "Blush": (1, 7), "White": (8,)}  # in these months
_SALE_PRICE, _SALE_LIFT = 0.7, 2.0  # of the full price, and of the demand at that
# Every four weeks each SKU is filled up to five weeks of its style's average, whatever its colour.
_DELIVERED_EVERY, _COVER = 28, 35
_COUNTED_EVERY = 7
_CHANNELS = {"Web": 0.55, "Shops": 0.35, "Marketplace": 0.1}  # with their shares of the lines
_FIRST_ORDER = 1001
_RETURNED_AFTER = dt.timedelta(days=9)
_POSTAGE, _POSTED_EVERY = 4.95, 60  # its price, and the orders of which one pays it


def write_trade(orders: Path, stock: Path, listing: pl.DataFrame, rng: np.random.Generator) -> None:
    """Write a line for each sale, and each week's count of every SKU."""
    days = pl.date_range(FIRST, LAST, eager=True)
    months = days.dt.month().to_numpy()
    is_on_sale = np.array(
        [np.isin(months, _MARKED_DOWN.get(dye, ())) for dye in listing["colour"]]
    ).T
    usual = _A_DAY * _drawn_for("style", listing, _STYLE_SPREAD, rng)
    wanted = rng.poisson(usual * _taste(listing, len(days), rng) * _SALE_LIFT**is_on_sale)
    units, on_hand, received = _from_stock(wanted, np.ceil(_COVER * usual).astype(np.int64))
    day, row = np.nonzero(units)
    price = pl.col("price") * pl.Series(_SALE_PRICE ** is_on_sale[day, row])
    sold = listing[row].select(
        "sku", price.round(2), date=days.gather(day), quantity=pl.Series(units[day, row])
    )
    _as_orders(sold, rng).write_csv(orders)
    day, row = np.indices(units.shape)[:, ::_COUNTED_EVERY].reshape(2, -1)
    counts = {"on_hand": on_hand[day, row], "received": received[day, row]}
    pl.DataFrame({"date": days.gather(day), "sku": listing["sku"][row], **counts}).write_csv(stock)


def _drawn_for(
    owner: str, listing: pl.DataFrame, spread: float, rng: np.random.Generator
) -> Floats:
    """Return for each SKU a lognormal factor that it shares with its item or its style."""
    number = listing[owner].rank("dense").to_numpy() - 1
    factors: Floats = rng.lognormal(0, spread, listing[owner].n_unique())[number]
    return factors


def _taste(listing: pl.DataFrame, days: int, rng: np.random.Generator) -> Floats:
    """Return demand against that of the style's average, of shape (days, SKUs)."""

    def by_dye(values: dict[str, float], default: float) -> Floats:
        return np.array([values.get(label, default) for label in listing["colour"]])

    luck = _drawn_for("item_id", listing, _ITEM_SPREAD, rng)
    drift = _drawn_for("item_id", listing, _DRIFT_SPREAD, rng)
    years = np.arange(days)[:, None] / 365.25
    growth = (by_dye(PLANTED, 1) * drift) ** (years - _MIDWAY)
    season = 1 - by_dye(_SUMMERY, 0) * np.cos(2 * np.pi * years)
    taste: Floats = luck * by_dye(_LIKED, 1) * growth * season
    return taste


def _from_stock(wanted: Counts, full: Counts) -> tuple[Counts, Counts, Counts]:
    """Return by day and SKU what sold, what was on hand at its start, and what came in."""
    sold, on_hand, received = (np.zeros_like(wanted) for _ in range(3))
    left = full.copy()
    for day in range(len(wanted)):
        on_hand[day] = left
        if day % _DELIVERED_EVERY == 0:
            received[day] = full - left
        sold[day] = np.minimum(wanted[day], left + received[day])
        left += received[day] - sold[day]
    return sold, on_hand, received


def _as_orders(sold: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Make an order of each sale, and add returns and a postage line that matches no item."""
    channel = pl.Series(list(_CHANNELS)).gather(
        rng.choice(len(_CHANNELS), sold.height, p=[*_CHANNELS.values()])
    )
    sold = sold.with_columns(
        channel=channel, order_id=pl.format("#{}", _FIRST_ORDER + pl.int_range(pl.len()))
    )
    returned = (
        sold.filter(rng.random(sold.height) < _RETURNED)
        .with_columns(-pl.col("quantity"), pl.col("date") + _RETURNED_AFTER)
        .filter(pl.col("date") <= LAST)
    )
    postage = sold.gather_every(_POSTED_EVERY).with_columns(
        sku=pl.lit("POSTAGE"), quantity=pl.lit(1, pl.Int64), price=_POSTAGE
    )
    lines = pl.concat([sold, postage, returned], how="diagonal").sort("date", maintain_order=True)
    return lines.select(
        "order_id", "date", "sku", "quantity", "price", "channel", currency=pl.lit("EUR")
    )
