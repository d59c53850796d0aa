"""Contests: the colourways of one style that were in stock in one week, at one price.

Only how a contest's units split among its entrants says anything of their colours. Contests with
the same entrants say the same, and are merged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dyelot.analysis.demand.counts import Ints
from dyelot.analysis.demand.life import ALIVE
from dyelot.analysis.demand.panel import Panel
from dyelot.analysis.demand.prices import SAME_PRICE
from dyelot.analysis.demand.shelf import Flags, Reals
from dyelot.numeric.compiled import kernel, kernel_helper_without_refcounts

_LOOKED_BACK = 4  # contests, for one to merge with


class Contests(NamedTuple):
    """Each has several entries, and each entry any number of sizes that sold out."""

    sizes: Ints
    """How many entries each contest has."""
    item: Ints
    exposure: Reals
    """The share of the entry's item that was in stock."""
    units: Reals
    sell_outs: Ints
    """How many each entry has."""
    sold_share: Reals
    sold_units: Ints
    """Of each size that sold out: its share of its item's demand, and its units."""

    @classmethod
    def joined(cls, parts: Sequence["Contests"]) -> "Contests":
        return cls(*map(np.concatenate, zip(cls.empty(0, 0), *parts, strict=True)))

    @classmethod
    def empty(cls, entries: int, sell_outs: int) -> "Contests":
        """Make room."""
        return cls(
            sizes=np.empty(entries, np.int32),
            item=np.empty(entries, np.int32),
            exposure=np.empty(entries, np.float32),
            units=np.empty(entries, np.float32),
            sell_outs=np.empty(entries, np.int32),
            sold_share=np.empty(sell_outs, np.float32),
            sold_units=np.empty(sell_outs, np.int32),
        )


def find_contests(panel: Panel, price: Reals, weeks: Flags) -> Contests:
    """Return the contests of some of a panel's weeks."""
    found = Contests.empty(int(np.count_nonzero(weeks)) * len(price), len(panel.sell_outs.week))
    contests, entries, sell_outs = _find(panel, price, weeks, found)
    lengths = (contests, entries, entries, entries, entries, sell_outs, sell_outs)
    arrays: Sequence[np.ndarray] = found
    return Contests._make(array[:n].copy() for array, n in zip(arrays, lengths, strict=True))


@kernel
def _find(panel: Panel, price: Reals, weeks: Flags, found: Contests) -> tuple[int, int, int]:
    """Fill `found`, and return how many contests, entries and sell-outs it has."""
    life, in_stock, units, first_items = (
        panel.life,
        panel.in_stock,
        panel.stocked_units,
        panel.first_items,
    )
    waiting = np.zeros(len(price), np.bool_)
    contests, entries, sell_outs = 0, 0, 0
    for group in range(len(first_items) - 1):
        start, stop = first_items[group], first_items[group + 1]
        for week in range(len(weeks)):
            if not weeks[week]:
                continue
            unplaced = 0
            for item in range(start, stop):
                unplaced += units[item, week]
            if unplaced == 0:
                continue
            for item in range(start, stop):
                waiting[item] = life[item, week] == ALIVE and in_stock[item, week] > 0
            while True:
                size, sold = _enter(panel, price, week, waiting, start, stop, found, entries)
                if size == 0:
                    break
                if size == 1 or sold == 0:
                    continue
                gone = _note_sell_outs(panel, week, found, entries, size, sell_outs)
                if gone or not _merge(found, contests, entries, size):
                    found.sizes[contests] = size
                    contests, entries, sell_outs = contests + 1, entries + size, sell_outs + gone
    return contests, entries, sell_outs


@kernel_helper_without_refcounts
def _enter(
    panel: Panel,
    price: Reals,
    week: int,
    waiting: Flags,
    start: int,
    stop: int,
    found: Contests,
    at: int,
) -> tuple[int, int]:
    """Write down the dearest of the waiting items as entries. Returns their count and units."""
    highest = 0.0
    for item in range(start, stop):
        if waiting[item]:
            highest = max(highest, price[item, week])
    size, sold = 0, 0
    for item in range(start, stop):
        is_unpriced = price[item, week] == 0
        if waiting[item] and (is_unpriced or price[item, week] >= SAME_PRICE * highest):
            waiting[item] = False
            found.item[at + size] = panel.offset + item
            found.exposure[at + size] = panel.in_stock[item, week]
            found.units[at + size] = panel.stocked_units[item, week]
            size, sold = size + 1, sold + panel.stocked_units[item, week]
    return size, sold


@kernel_helper_without_refcounts
def _note_sell_outs(
    panel: Panel, week: int, found: Contests, at: int, size: int, noted: int
) -> int:
    """Write down the sizes of some entries that sold out, and return their count."""
    known = panel.sell_outs
    count = 0
    for entry in range(at, at + size):
        item = found.item[entry] - panel.offset
        found.sell_outs[entry] = 0
        for n in range(known.first[item], known.first[item + 1]):
            if known.week[n] == week:
                found.sold_share[noted + count] = known.share[n]
                found.sold_units[noted + count] = known.units[n]
                found.sell_outs[entry] += 1
                count += 1
    return count


@kernel_helper_without_refcounts
def _merge(found: Contests, contests: int, at: int, size: int) -> bool:
    """Add the entries at `at` to a recent contest that has the same, if one has."""
    other = at
    for contest in range(contests - 1, max(contests - _LOOKED_BACK, 0) - 1, -1):
        other -= found.sizes[contest]
        is_same = found.sizes[contest] == size
        for n in range(size):
            is_same = (
                is_same
                and found.item[other + n] == found.item[at + n]
                and found.exposure[other + n] == found.exposure[at + n]
                and found.sell_outs[other + n] == 0
            )
        if is_same:
            for n in range(size):
                found.units[other + n] += found.units[at + n]
            return True
    return False
