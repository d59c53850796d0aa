"""Find the comparisons: the colourways of one style that were in stock in one week, at one price.

Only the way in which a comparison's demand splits among its items says anything about their
colours. Comparisons between the same items, equally in stock, say the same thing, and are merged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dyelot.analysis.demand.arrays import Flags, Ints, Reals
from dyelot.analysis.demand.life import ALIVE
from dyelot.analysis.demand.panel import Panel
from dyelot.analysis.demand.prices import SAME_PRICE
from dyelot.numeric.compiled import kernel, kernel_helper_without_refcounts

_MERGE_CANDIDATES = 4  # a new comparison is checked against this many before it


class Comparisons(NamedTuple):
    """Some comparisons. Each has several entries, and every array but `sizes` is by entry."""

    sizes: Ints
    """The number of entries in each comparison."""
    item: Ints
    exposure: Reals
    """The share of customers who could buy the item, allowing for its sizes and locations."""
    demand: Reals
    """The units that sold, and those that were wanted after a size had sold out."""
    sold: Reals

    @classmethod
    def joined(cls, parts: Sequence["Comparisons"]) -> "Comparisons":
        """Return several sets of comparisons as one."""
        return cls(*map(np.concatenate, zip(cls.empty(0), *parts, strict=True)))

    @classmethod
    def empty(cls, entries: int) -> "Comparisons":
        """Return arrays with room for a number of entries."""
        sizes, item = np.empty((2, entries), np.int32)
        return cls(sizes, item, *np.empty((3, entries), np.float32))


def find_comparisons(panel: Panel, unmet: Reals, price: Reals, weeks: Flags) -> Comparisons:
    """Return the comparisons in some of a panel's weeks. `unmet` is from `fit_lost_sales`."""
    found = Comparisons.empty(int(np.count_nonzero(weeks)) * len(price))
    comparisons, entries = _find(panel, unmet, price, weeks, found)
    lengths = (comparisons, *[entries] * (len(found) - 1))
    return Comparisons._make(
        own[:length].copy() for own, length in zip(found, lengths, strict=True)
    )


@kernel
def _find(
    panel: Panel, unmet: Reals, price: Reals, weeks: Flags, found: Comparisons
) -> tuple[int, int]:
    """Fill `found`, and return its numbers of comparisons and of entries."""
    life, in_stock, first_items = panel.life, panel.in_stock, panel.first_items
    is_waiting = np.zeros(len(price), np.bool_)
    comparisons, entries = 0, 0
    for group in range(len(first_items) - 1):
        items = range(first_items[group], first_items[group + 1])
        for week in range(len(weeks)):
            units = 0
            for item in items:
                units += panel.stocked_units[item, week]
            if not weeks[week] or units == 0:
                continue
            for item in items:
                is_waiting[item] = life[item, week] == ALIVE and in_stock[item, week] > 0
            while True:
                size, sold = _enter_dearest(
                    panel, unmet, price, week, is_waiting, items, found, entries
                )
                if size == 0:
                    break
                if size > 1 and sold > 0 and not _merge(found, comparisons, entries, size):
                    found.sizes[comparisons] = size
                    comparisons, entries = comparisons + 1, entries + size
    return comparisons, entries


@kernel_helper_without_refcounts
def _enter_dearest(
    panel: Panel,
    unmet: Reals,
    price: Reals,
    week: int,
    is_waiting: Flags,
    items: range,
    found: Comparisons,
    first_entry: int,
) -> tuple[int, int]:
    """Write the waiting items that have the highest price as entries. Returns their count and
    units.
    """
    highest = 0.0
    for item in items:
        if is_waiting[item]:
            highest = max(highest, price[item, week])
    entry, sold = first_entry, 0
    for item in items:
        is_unpriced = price[item, week] == 0
        if is_waiting[item] and (is_unpriced or price[item, week] >= SAME_PRICE * highest):
            is_waiting[item] = False
            found.item[entry] = panel.offset + item
            found.exposure[entry] = panel.in_stock[item, week] * panel.reach[item]
            found.sold[entry] = panel.stocked_units[item, week]
            found.demand[entry] = panel.stocked_units[item, week] + unmet[item, week]
            entry, sold = entry + 1, sold + panel.stocked_units[item, week]
    return entry - first_entry, sold


@kernel_helper_without_refcounts
def _merge(found: Comparisons, comparisons: int, first_entry: int, size: int) -> bool:
    """Add new entries to a recent comparison of the same items, and return whether one exists."""
    other = first_entry
    for comparison in range(comparisons - 1, max(comparisons - _MERGE_CANDIDATES, 0) - 1, -1):
        other -= found.sizes[comparison]
        is_same = found.sizes[comparison] == size
        for n in range(size):
            is_same = (
                is_same
                and found.item[other + n] == found.item[first_entry + n]
                and found.exposure[other + n] == found.exposure[first_entry + n]
            )
        if is_same:
            for n in range(size):
                found.sold[other + n] += found.sold[first_entry + n]
                found.demand[other + n] += found.demand[first_entry + n]
            return True
    return False
