"""The weeks in which each item was alive: on offer, in stock or not.

Listings often keep lines that are long gone, and stock may wait for its launch. So a silence
before the first sale or after the last counts as dead if chance hardly explains it.
"""

import math

import numpy as np

from dyelot.analysis.demand.counts import Ints
from dyelot.analysis.demand.shelf import Flags, Reals, States
from dyelot.analysis.demand.shop import Numbers
from dyelot.numeric.compiled import kernel, kernel_helper_without_refcounts

UNLISTED, LISTED, UNTOLD = range(3)
"""What the listings say of an item's week. Before its first they say nothing, unless it has a
launch date."""
DEAD, ALIVE, BORDER = range(3)
"""A `BORDER` is a first or last week that only a sale marks. It is alive, but cannot be compared:
it has a sale by definition."""
_UNLIKELY = math.log(0.01)


@kernel
def listed_weeks(
    items: Numbers, starts: Numbers, stops: Numbers, has_launch: Flags, weeks: int
) -> States:
    """Paint stays, which are sorted by item and start, onto items' weeks."""
    listed = np.zeros((len(has_launch), weeks), np.int8)
    stay = 0
    for item in range(len(has_launch)):
        first = weeks
        while stay < len(items) and items[stay] == item:
            first = min(first, starts[stay])
            for week in range(starts[stay], stops[stay]):
                listed[item, week] = LISTED
            stay += 1
        if not has_launch[item]:
            for week in range(first):
                listed[item, week] = UNTOLD
    return listed


@kernel
def lives(listed: States, units: Ints, in_stock: Reals, is_known: Flags, longest: int) -> States:
    """Return the state of each item and week. Without stock, `longest` silent weeks are dead."""
    life = np.zeros(listed.shape, np.int8)
    weeks = listed.shape[1]
    for item in range(len(listed)):
        first, last, total = weeks, -1, 0
        for week in range(weeks):
            if units[item, week]:
                first, last = min(first, week), week
                total += units[item, week]
        exposure = 0.0
        for week in range(weeks):
            is_shown = is_known[item, week] or first <= week <= last
            if listed[item, week] == LISTED or (listed[item, week] == UNTOLD and is_shown):
                life[item, week] = ALIVE
                exposure += in_stock[item, week] * (first <= week <= last)
        own = (life[item], in_stock[item], is_known[item])
        if total == 0:
            _ends_silence(own, 0, weeks, 0, 1.0, longest)
            continue
        for border, start, stop in ((first, 0, first), (last, last + 1, weeks)):
            is_cut = _ends_silence(own, start, stop, total, exposure, longest)
            is_untold = listed[item, border] == UNTOLD and not is_known[item, border]
            if start < stop and (is_cut or is_untold) and life[item, border] == ALIVE:
                life[item, border] = BORDER
    return life


@kernel_helper_without_refcounts
def _ends_silence(
    item: tuple[States, Reals, Flags],
    start: int,
    stop: int,
    units: int,
    exposure: float,
    longest: int,
) -> bool:
    """Mark some weeks without a sale as dead if they are, given the `units` of the other weeks."""
    life, in_stock, is_known = item
    silence, unstocked = 0.0, 0
    for week in range(start, stop):
        if life[week] == ALIVE:
            silence += in_stock[week]
            unstocked += not is_known[week]
    chance = units * math.log(max(exposure, 1) / (max(exposure, 1) + silence))
    is_unlikely = chance < _UNLIKELY
    if not is_unlikely and unstocked < longest:
        return False
    for week in range(start, stop):
        if is_unlikely or not is_known[week]:
            life[week] = DEAD
    return True
