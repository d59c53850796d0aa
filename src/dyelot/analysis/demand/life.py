"""Work out the weeks in which each item was alive: on offer, whether it was in stock or not.

Listings often keep items that are long gone, and stock may wait for its launch. So a run of weeks
without a sale, before the first sale or after the last, is dead if chance hardly explains it.
"""

import math

import numpy as np

from dyelot.analysis.demand.arrays import Flags, Ints, Numbers, Reals, States
from dyelot.numeric.compiled import kernel, kernel_helper_without_refcounts

UNLISTED, LISTED, UNTOLD = range(3)
"""What the listings say about an item in a week. They say nothing (`UNTOLD`) about the weeks before
its first listing, unless it has a launch date."""
DEAD, ALIVE, BORDER = range(3)
"""A `BORDER` is an item's first or last week, known only from a sale. The item is alive in it, but
cannot be compared fairly, because such a week has a sale by definition."""
_MIN_LOG_CHANCE = math.log(0.01)


@kernel
def listed_weeks(
    items: Numbers, starts: Numbers, stops: Numbers, has_launch: Flags, weeks: int
) -> States:
    """Return what the listings say by item and week, given their spans sorted by item and start."""
    listed = np.zeros((len(has_launch), weeks), np.int8)
    span = 0
    for item in range(len(has_launch)):
        first = weeks
        while span < len(items) and items[span] == item:
            first = min(first, starts[span])
            for week in range(starts[span], stops[span]):
                listed[item, week] = LISTED
            span += 1
        if not has_launch[item]:
            for week in range(first):
                listed[item, week] = UNTOLD
    return listed


@kernel
def lives(listed: States, units: Ints, in_stock: Reals, is_known: Flags, longest: int) -> States:
    """Return `DEAD`, `ALIVE` or `BORDER` for each item and week.

    Where the stock is not known, a run of `longest` weeks without a sale is always dead.
    """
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
            _mark_dead(own, 0, weeks, 0, 1.0, longest)
            continue
        for border, start, stop in ((first, 0, first), (last, last + 1, weeks)):
            is_cut = _mark_dead(own, start, stop, total, exposure, longest)
            is_untold = listed[item, border] == UNTOLD and not is_known[item, border]
            if start < stop and (is_cut or is_untold) and life[item, border] == ALIVE:
                life[item, border] = BORDER
    return life


@kernel_helper_without_refcounts
def _mark_dead(
    item: tuple[States, Reals, Flags],
    start: int,
    stop: int,
    units: int,
    exposure: float,
    longest: int,
) -> bool:
    """Mark the weeks from `start` to `stop`, which have no sale, as dead if that is likely.

    The item sold `units` in `exposure` other weeks. Returns whether it marked them.
    """
    life, in_stock, is_known = item
    silence, unstocked = 0.0, 0
    for week in range(start, stop):
        if life[week] == ALIVE:
            silence += in_stock[week]
            unstocked += not is_known[week]
    chance = units * math.log(max(exposure, 1) / (max(exposure, 1) + silence))
    is_unlikely = chance < _MIN_LOG_CHANCE
    if not is_unlikely and unstocked < longest:
        return False
    for week in range(start, stop):
        if is_unlikely or not is_known[week]:
            life[week] = DEAD
    return True
