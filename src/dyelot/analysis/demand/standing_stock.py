"""Follow the stock of each SKU at each place through time: its latest count, less sales since.

A *place* is a feed's location, or the whole feed if its counts name no location. A count stands
until the SKU is counted there again, or until a later count covers most of the place's SKUs and
omits this one.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dyelot.analysis.demand.arrays import Flags, Ints, Numbers
from dyelot.numeric.compiled import kernel

UNKNOWN = -1
NOWHERE = -1
"""The place of a sale whose location has no counts."""
MAX_UNITS = 10**9


class PlaceCount(NamedTuple):
    """One place's count on one day. Each array has a value for every SKU."""

    on_hand: Ints
    """`UNKNOWN` for a SKU that the count omits."""
    received: Ints | None


class Sales(NamedTuple):
    """Lines of sales, as the stock sees them."""

    sku: Ints
    place: Ints
    quantity: Ints


class StandingStock:
    """The stock at the start of some day. Arrays of two axes have the shape (places, SKUs)."""

    def __init__(self, rivals: Sequence[Sequence[int]], sku_count: int) -> None:
        """`rivals` has, for each place, the others that count the same stock.

        A count of a whole feed and the counts of its locations are each other's rivals.
        """
        shape = (len(rivals), sku_count)
        self._rivals = rivals
        self._left = np.full(shape, UNKNOWN, np.int32)
        self._sold_elsewhere = np.zeros(sku_count, np.int32)  # from no known place's own stock
        self.is_on_sale = np.zeros(shape, np.bool_)
        """Whether the place had the SKU at its latest count, or has received or sold it since."""

    def count(self, place: int, on_hand: Ints, counted_today: Sequence[int]) -> bool:
        """Take in a place's count, and return whether it covers most of that place's SKUs."""
        is_counted = on_hand != UNKNOWN
        covered = np.count_nonzero(is_counted)
        for other in (*self._rivals[place], place):
            is_full = 2 * covered > np.count_nonzero(is_counted | (self._left[other] != UNKNOWN))
            lapses = is_full and (other == place or other not in counted_today)
            replaced = slice(None) if lapses else is_counted
            self._left[other, replaced], self.is_on_sale[other, replaced] = UNKNOWN, False
        np.copyto(self._left[place], on_hand, where=is_counted)
        self.is_on_sale[place] |= on_hand > 0
        self._sold_elsewhere *= ~is_counted
        return bool(is_full)

    def receive(self, deliveries: Mapping[int, Ints]) -> None:
        """Add the units that some places received to the SKUs whose stock they know."""
        for place, units in deliveries.items():
            left = self._left[place]
            np.copyto(left, (left + units).clip(0, MAX_UNITS), where=left != UNKNOWN)

    def sell(self, sales: Sales, lines: Numbers) -> None:
        """Take some lines of sales off the stock. A return adds to it."""
        _sell(sales, lines, self._left, self._sold_elsewhere, self.is_on_sale)

    def totals(self) -> tuple[Ints, Flags]:
        """Return each SKU's units over all places, and whether any place has a count of it.

        The units are negative if more has sold than was counted.
        """
        return _totals(self._left, self._sold_elsewhere)


@kernel
def _sell(
    sales: Sales, lines: Numbers, left: Ints, sold_elsewhere: Ints, is_on_sale: Flags
) -> None:
    for line in lines:
        sku, place, quantity = sales.sku[line], sales.place[line], sales.quantity[line]
        if place != NOWHERE:
            is_on_sale[place, sku] |= quantity > 0
            if left[place, sku] != UNKNOWN:
                from_place = min(quantity, left[place, sku])
                left[place, sku] -= from_place
                quantity -= from_place
        sold_elsewhere[sku] += quantity


@kernel
def _totals(left: Ints, sold_elsewhere: Ints) -> tuple[Ints, Flags]:
    units, is_known = -sold_elsewhere, np.zeros(len(sold_elsewhere), np.bool_)
    for place in range(len(left)):
        for sku in range(len(units)):
            is_known[sku] |= left[place, sku] != UNKNOWN
            units[sku] = min(units[sku] + max(left[place, sku], 0), MAX_UNITS)
    return units, is_known
