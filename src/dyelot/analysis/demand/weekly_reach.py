"""Record which locations had each SKU on sale in each week, as far as the counts of stock show."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dyelot.analysis.demand.arrays import Flags, Floats, Numbers, Reals
from dyelot.analysis.demand.count_table import CountTable
from dyelot.analysis.demand.locations import has_sales_locations, location_weights
from dyelot.analysis.demand.shop import Shop
from dyelot.analysis.demand.standing_stock import NOWHERE, Sales

UNKNOWN_REACH = -1.0


class WeeklyReach(NamedTuple):
    """The share of a retailer's customers who could buy each SKU at the start of each week."""

    by_week: dict[int, NDArray[np.float16]]
    """Each SKU's reach, or `UNKNOWN_REACH` if it had no count."""
    is_from_delivery: Flags
    """For each line of sales, whether its location began the week without the SKU."""

    def of(self, skus: slice, week_count: int) -> Reals:
        """Return some SKUs' reach, with the shape (SKUs, weeks)."""
        reach = np.full((week_count, skus.stop - skus.start), UNKNOWN_REACH, np.float32)
        for week, values in self.by_week.items():
            if week < week_count:
                reach[week] = values[skus]
        return np.ascontiguousarray(reach.T)


class ReachRecorder:
    """Keeps a bit for each place, SKU and week, until the places' weights can be fitted."""

    def __init__(self, shop: Shop, sales: Sales, place_count: int, shops: list[int] | None) -> None:
        """With `shops`, the sales have no usable locations, and those places count equally."""
        self._sales, self._shops = sales, shops
        self._units = shop.lines["units"].to_numpy()
        self._weeks: dict[int, tuple[NDArray[np.uint8], Flags]] = {}
        self._is_from_delivery = np.zeros(len(sales.sku), np.bool_)
        # The last row stands for all the locations that have no counts, such as a website.
        self._was_on_sale = np.zeros((place_count + 1, shop.skus.height), np.bool_)
        self._exposure = np.zeros(self._was_on_sale.shape, np.uint8)  # in weeks, of at most 255
        self._units_at = np.zeros(place_count + 1)
        self._units_of = np.zeros(shop.skus.height, np.float32)

    @classmethod
    def if_needed(cls, shop: Shop, table: CountTable, sales: Sales, edge_count: int) -> Self | None:
        """Return a recorder if the counts have several shops, or several locations of the sales."""
        matched = set(table.place_of_each_location()) - {NOWHERE}
        is_located = has_sales_locations(shop) and len(matched) > 1
        if not edge_count or not (
            is_located or (len(table.shops()) > 1 and not has_sales_locations(shop))
        ):
            return None
        return cls(
            shop, sales, table.places["place"].n_unique(), None if is_located else table.shops()
        )

    def start_week(self, week: int, is_on_sale: Flags, is_known: Flags) -> None:
        """Record which places have each SKU on sale at the start of a week."""
        np.logical_and(is_on_sale, is_known, out=self._was_on_sale[:-1])
        self._was_on_sale[-1] = is_known
        self._weeks[week] = np.packbits(self._was_on_sale, axis=1), is_known
        self._exposure += self._was_on_sale

    def add_sales(self, lines: Numbers) -> None:
        """Count some lines of the current week towards the weights of their places."""
        if self._shops is not None:
            return
        sku, place = self._sales.sku[lines], self._sales.place[lines]
        is_from_stock = self._was_on_sale[place, sku]
        self._is_from_delivery[lines] = ~is_from_stock & self._was_on_sale[-1, sku]
        units = self._units[lines].clip(0) * is_from_stock
        self._units_at += np.bincount(place % len(self._units_at), units, len(self._units_at))
        self._units_of += np.bincount(sku, units, len(self._units_of))

    def finish(self) -> WeeklyReach:
        """Weigh the places, and return each SKU's reach in each week."""
        weights = self._weights().astype(np.float32)
        # Without locations in the sales, a SKU that only a warehouse has may still sell online.
        least = 1 / len(self._shops) if self._shops else 0
        by_week = {}
        for week, (bits, is_known) in self._weeks.items():
            reach = np.zeros(len(is_known), np.float32)
            for weight, row in zip(weights, bits, strict=True):
                reach += weight * np.unpackbits(row, count=len(is_known))
            by_week[week] = np.where(is_known, reach.clip(least, 1), UNKNOWN_REACH).astype(
                np.float16
            )
        return WeeklyReach(by_week, self._is_from_delivery)

    def _weights(self) -> Floats:
        if self._shops is None:
            return location_weights(
                self._units_at, self._units_of, self._exposure.astype(np.float32)
            )
        weights = np.zeros(len(self._units_at))
        weights[self._shops] = 1 / len(self._shops)
        return weights
