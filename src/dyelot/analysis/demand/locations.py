"""Work out each item's reach: the share of a retailer's customers who could buy it.

An item that only some locations carry has a smaller reach, and is expected to sell less for that
reason alone. Each location is weighted by what it sells of the items that it carries.
"""

import numpy as np
import polars as pl

from dyelot.analysis.demand.arrays import Floats, Reals
from dyelot.analysis.demand.shop import Shop

_MAX_LOCATIONS = 2000  # a column with more holds customers' addresses, and not shops
_MIN_LINES = 10  # of an item, to tell where it is not on sale
_MAX_SHARE_OF_EXPECTED = 0.75  # of the reach that chance would show if every location had it
_MIN_SHORTFALL = 3  # standard deviations
_FITTING_ROUNDS = 12
_LINE_COUNTS_TABULATED = 2000


def has_sales_locations(shop: Shop) -> bool:
    """Return whether the sales come from several locations."""
    return 1 < len(shop.locations) <= _MAX_LOCATIONS


def location_weights(units_at: Floats, units_of: Reals, exposure: Reals) -> Floats:
    """Return each location's share of the trade, by iterative proportional fitting.

    `units_at` has each location's units, and `units_of` has each SKU's. `exposure` has the weeks
    for which each location had each SKU on sale, with the shape (locations, SKUs).
    """
    weights = (units_at / max(units_at.sum(), 1)).astype(np.float32)
    for _ in range(_FITTING_ROUNDS):
        rates = units_of / (weights @ exposure).clip(1e-6)
        weights = (units_at / (exposure @ rates).clip(1e-6)).astype(np.float32)
        weights /= max(weights.sum(), 1e-6)
    return weights.astype(np.float64)


def reach_from_sales(shop: Shop) -> Reals:
    """Return each item's reach, judging only by where it sold.

    It is 1 unless the item's lines fall in clearly fewer locations than chance would explain.
    """
    reach = np.ones(shop.items.height, np.float32)
    if not has_sales_locations(shop):
        return reach
    item, location, lines, units = _sales_by_item_and_location(shop)
    count, places = len(reach), len(shop.locations)
    units_at, units_of = np.bincount(location, units, places), np.bincount(item, units, count)
    lines_of = np.bincount(item, lines, count).astype(np.int64)
    line_shares = np.bincount(location, lines, places) / max(lines.sum(), 1)
    is_narrow = _is_narrow(lines_of, np.bincount(item, line_shares[location], count), line_shares)
    # By Good and Turing's estimate, the locations that carry an item and have not yet sold it would
    # take as large a share of its lines as those that have sold it once.
    coverage = 1 - np.bincount(item, lines == 1, count) / lines_of.clip(1)
    item, location = item[is_narrow[item]], location[is_narrow[item]]
    weights = units_at / max(units_at.sum(), 1)
    for _ in range(_FITTING_ROUNDS if is_narrow.any() else 0):
        seen = np.bincount(item, weights[location], count)
        reach = np.where(is_narrow, seen / coverage.clip(0.5), 1).clip(1e-6, 1).astype(np.float32)
        rates = units_of / reach
        offered = rates[~is_narrow].sum() + np.bincount(
            location, (rates / coverage.clip(0.5))[item], places
        )
        weights = units_at / offered.clip(1e-6)
        weights /= weights.sum()
    return reach


def _sales_by_item_and_location(shop: Shop) -> tuple[np.ndarray, ...]:
    """Return the item, the location, the lines and the units of each pair that has sales."""
    sold = shop.lines.lazy().filter(pl.col("units") > 0).drop_nulls(["item", "location"])
    pairs = sold.group_by("item", "location").agg(pl.len(), pl.sum("units"))
    return tuple(
        column.to_numpy() for column in pairs.collect(engine="streaming").sort("item", "location")
    )


def _is_narrow(lines: np.ndarray, seen: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return whether each item's `lines` were `seen` in too small a share of the locations."""
    missed = (1 - shares) ** np.arange(_LINE_COUNTS_TABULATED)[:, None]
    row = lines.clip(max=_LINE_COUNTS_TABULATED - 1)
    expected = ((1 - missed) @ shares)[row]
    deviation = np.sqrt((missed * (1 - missed)) @ shares**2)[row]
    is_clear = (expected - seen > _MIN_SHORTFALL * deviation) & (lines >= _MIN_LINES)
    return np.asarray(is_clear & ((seen < _MAX_SHARE_OF_EXPECTED * expected) | (deviation < 0.01)))
