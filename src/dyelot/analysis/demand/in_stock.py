"""Work out whether each SKU was in stock in each week, and so how much of each item was."""

import numpy as np
from numpy.typing import NDArray

from dyelot.analysis.demand.arrays import Flags, Ints, Numbers, Reals, States
from dyelot.analysis.demand.standing_stock import UNKNOWN
from dyelot.numeric.compiled import kernel, kernel_helper_without_refcounts

NOT_KNOWN, IN_STOCK, SELLS_OUT, OUT = range(4)
"""The states of a SKU in a week. `SELLS_OUT` starts the week in stock, and `OUT` does not."""
_MIN_SOLD_SHARE = 0.5  # stock that is gone with less of it sold was withdrawn, and did not sell out
_MAX_WEEKS_TO_COUNT = 5  # stock that has run out is taken as zero only if a count follows so soon
_PRIOR_UNITS = 8.0  # the weight of a size's share of the stock, against that of its own sales


@kernel
def stock_states(counts: Ints, delivered: Flags, sold: Ints, last_count: int) -> States:
    """Return the state of each SKU in each week, from its `counts` by edge and its sales by week.

    Between counts, the stock is what the sales have left. Any sales beyond that came from a
    delivery of unknown day and size, so they are removed from `sold`, and the SKU is `OUT`.
    `last_count` is the last edge that has a full count.
    """
    states = np.zeros(sold.shape, np.int8)
    for sku in range(len(sold)):
        left, next_count = UNKNOWN, 0
        for week in range(sold.shape[1]):
            if next_count <= week:
                next_count = _next_count(counts, sku, week)
            is_followed = next_count < counts.shape[1]
            if counts[sku, week] != UNKNOWN:
                left = counts[sku, week]
            elif left > 0 and not is_followed and last_count >= week:
                left = UNKNOWN  # the counts went on without this SKU
            units, closing = sold[sku, week], counts[sku, week + 1]
            is_soon_counted = is_followed and next_count - week <= _MAX_WEEKS_TO_COUNT
            if left == 0 and delivered[sku, week] and (units or closing):
                states[sku, week] = SELLS_OUT if closing == 0 else IN_STOCK
            elif left == 0:
                states[sku, week] = OUT
            elif left > 0:
                is_emptied = closing == 0 and units >= _MIN_SOLD_SHARE * left
                has_overrun = units > left and closing == UNKNOWN and is_soon_counted
                is_gone = is_emptied or has_overrun or units == left
                states[sku, week] = SELLS_OUT if is_gone else IN_STOCK
                if has_overrun:
                    sold[sku, week] = left
            if left != UNKNOWN:
                left = max(left - units, 0 if is_soon_counted else UNKNOWN)
    return states


@kernel_helper_without_refcounts
def _next_count(counts: Ints, sku: int, after: int) -> int:
    """Return a SKU's first edge with a count after some edge, or else the number of edges."""
    edge = after + 1
    while edge < counts.shape[1] and counts[sku, edge] == UNKNOWN:
        edge += 1
    return edge


@kernel
def size_shares(states: States, sold: Ints, peaks: Ints, first_skus: Numbers) -> Reals:
    """Return each SKU's share of its item's demand, from its rate of sale while in stock.

    The prior is its share of the `peaks`, which are each SKU's highest stock. A SKU that was
    neither counted nor sold has no share.
    """
    shares = np.zeros(len(sold), np.float32)
    units, weeks = np.zeros(len(sold)), np.zeros(len(sold))
    for item in range(len(first_skus) - 1):
        start, stop = first_skus[item], first_skus[item + 1]
        if stop - start == 1:
            shares[start] = 1
            continue
        for week in range(sold.shape[1]):
            is_stocked = False
            for sku in range(start, stop):
                is_stocked |= states[sku, week] == IN_STOCK or states[sku, week] == SELLS_OUT
            for sku in range(start, stop):
                if is_stocked and states[sku, week] != OUT:
                    units[sku] += sold[sku, week]
                    weeks[sku] += 0.5 if states[sku, week] == SELLS_OUT else 1
                if peaks[sku] != UNKNOWN or sold[sku, week]:
                    shares[sku] = max(peaks[sku], 1)
        _share_out(shares[start:stop], units[start:stop], weeks[start:stop])
    return shares


@kernel_helper_without_refcounts
def _share_out(shares: Reals, units: NDArray[np.float64], weeks: NDArray[np.float64]) -> None:
    """Update the prior shares of an item's sizes with their sales, and scale them to sum to 1."""
    all_units, all_guessed, total = 1.0, 1.0, 0.0
    for sku in range(len(shares)):
        all_units += units[sku]
        all_guessed += weeks[sku] * shares[sku]
    for sku in range(len(shares)):
        expected = weeks[sku] * shares[sku] * all_units / all_guessed
        shares[sku] *= (units[sku] + _PRIOR_UNITS) / (expected + _PRIOR_UNITS)
        total += shares[sku]
    for sku in range(len(shares)):
        if shares[sku]:
            shares[sku] /= total


@kernel
def pool_sizes(counts: Ints, sold: Ints, reach: Reals, first_skus: Numbers) -> None:
    """Move an item's counts and sales to its first SKU, if none of the counted SKUs ever sold.

    That happens when the stock is counted by size, and the sales name only the item.
    """
    for item in range(len(first_skus) - 1):
        start, stop = first_skus[item], first_skus[item + 1]
        counted, uncounted = 0, 0
        for sku in range(start, stop):
            units, most = 0, UNKNOWN
            for week in range(sold.shape[1]):
                units += sold[sku, week]
                most = max(most, counts[sku, week])
            if most == UNKNOWN:
                uncounted += units
            else:
                counted += units
        if counted or not uncounted:
            continue
        for sku in range(start + 1, stop):
            for edge in range(counts.shape[1]):
                if counts[sku, edge] != UNKNOWN:
                    counts[start, edge] = max(counts[start, edge], 0) + counts[sku, edge]
                    counts[sku, edge] = UNKNOWN
            for week in range(sold.shape[1]):
                sold[start, week] += sold[sku, week]
                sold[sku, week] = 0
                reach[start, week] = max(reach[start, week], reach[sku, week])


@kernel
def relative_reach(reach: Reals, first_skus: Numbers, item_reach: Reals) -> None:
    """Turn each SKU's weekly reach into a share of its item's highest, which goes to `item_reach`.

    So a location that runs out counts as a stock-out, and one that never had the item does not. An
    unknown reach is negative, and becomes 1.
    """
    for item in range(len(first_skus) - 1):
        highest = 0.0
        for sku in range(first_skus[item], first_skus[item + 1]):
            for week in range(reach.shape[1]):
                highest = max(highest, reach[sku, week])
        if highest > 0:
            item_reach[item] = highest
        for sku in range(first_skus[item], first_skus[item + 1]):
            for week in range(reach.shape[1]):
                is_known = highest > 0 and reach[sku, week] >= 0
                reach[sku, week] = reach[sku, week] / highest if is_known else 1


@kernel
def items_in_stock(
    states: States, sold: Ints, shares: Reals, reach: Reals, first_skus: Numbers
) -> tuple[Reals, Ints, Flags]:
    """Return by item and week: the share in stock, the units sold from it, and if it is known."""
    shape = (len(first_skus) - 1, sold.shape[1])
    in_stock, units = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
    is_known = np.zeros(shape, np.bool_)
    for item in range(shape[0]):
        for week in range(shape[1]):
            present, missing = 0.0, 0.0
            for sku in range(first_skus[item], first_skus[item + 1]):
                is_known[item, week] |= states[sku, week] != NOT_KNOWN
                available = 0.0 if states[sku, week] == OUT else reach[sku, week]
                present += shares[sku] * available
                missing += shares[sku] * (1 - available)
                units[item, week] += sold[sku, week] * (available > 0)
            in_stock[item, week] = present if missing else 1
    return in_stock, units, is_known
