"""What each style's contests say of its colourways' strengths, near a guess at those.

A strength is the logarithm of an item's rate of sale. The contests' likelihood is taken to second
order, and each item's own luck is integrated out of it. That leaves, for each style, a matrix of
weights and a vector of pulls, as in a weighted least-squares problem.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.analysis.demand.contests import Contests
from dyelot.analysis.demand.sellouts import wanted
from dyelot.analysis.demand.shop import Numbers
from dyelot.numeric.compiled import kernel, kernel_helper_without_refcounts

Floats = NDArray[np.float64]
_MOST_STEPS, _CLOSE_ENOUGH = 10, 0.002  # towards a contest's level, and of it
_LEAST_SLOPE = 0.05  # of a contest's level, which nothing bounds if every size sold out


class Styles(NamedTuple):
    """The styles that have contests. Entries' items are numbered among theirs."""

    first_items: Numbers
    first_contests: Numbers
    """For each style its first, and then their count."""


@kernel
def weigh(
    styles: Styles, contests: Contests, strengths: Floats, luck: float, levels: Floats
) -> tuple[Floats, Floats]:
    """Return the weights of all pairs of a style's items, row by row, and each item's pull.

    `luck` is the variance of an item's strength about its colour's. `levels` holds what each
    contest with a sell-out would have sold at a rate of 1, for the next call to start from.
    """
    first_items, first_contests = styles
    largest, pairs = 0, 0
    for style in range(len(first_items) - 1):
        size = first_items[style + 1] - first_items[style]
        largest, pairs = max(largest, size), pairs + size * size
    weights, pulls = np.zeros(pairs), np.zeros(len(strengths))
    information, work = np.zeros((largest, largest + 1)), np.zeros((largest, largest))
    rates, entrants = np.zeros(largest), np.zeros((3, largest))
    entry, sell_out, pair = 0, 0, 0
    for style in range(len(first_items) - 1):
        start, size = first_items[style], first_items[style + 1] - first_items[style]
        for row in range(size):
            rates[row] = math.exp(strengths[start + row])
            for column in range(size + 1):
                information[row, column] = 0
        for contest in range(first_contests[style], first_contests[style + 1]):
            entries = range(entry, entry + contests.sizes[contest])
            sell_out = _demand(contests, entries, sell_out, rates, start, levels, contest, entrants)
            _add_contest(contests, entries, start, size, entrants, information)
            entry += contests.sizes[contest]
        for row in range(size):
            for column in range(size):
                information[row, size] += information[row, column] * strengths[start + column]
        _allow_for_luck(information, work, size, luck)
        for row in range(size):
            pulls[start + row] = information[row, size]
            for column in range(size):
                weights[pair] = information[row, column]
                pair += 1
    return weights, pulls


@kernel_helper_without_refcounts
def _demand(
    contests: Contests,
    entries: range,
    sell_out: int,
    rates: Floats,
    start: int,
    levels: Floats,
    contest: int,
    entrants: Floats,
) -> int:
    """Fill in each entrant's rate, its demand, and the variance of what sell-outs hid of that.

    Returns the number of the next sell-out.
    """
    after = sell_out
    for _ in range(_MOST_STEPS):
        all_rates, all_demand, all_hidden = 0.0, 0.0, 0.0
        after = sell_out
        for entry in entries:
            rate = rates[contests.item[entry] - start]
            demand, hidden = float(contests.units[entry]), 0.0
            for _ in range(contests.sell_outs[entry]):
                sold = contests.sold_units[after]
                mean, variance = wanted(sold, levels[contest] * rate * contests.sold_share[after])
                demand, hidden, after = demand + mean - sold, hidden + variance, after + 1
            place = entry - entries.start
            entrants[0, place] = rate * contests.exposure[entry]
            entrants[1, place] = demand
            entrants[2, place] = hidden
            all_rates += entrants[0, place]
            all_demand, all_hidden = all_demand + demand, all_hidden + hidden
        if after == sell_out:
            break
        # One unit is let off, since only a week with a sale is a contest at all.
        expected, due = levels[contest] * all_rates, all_demand - 1
        step = due - expected
        if expected:
            step /= max(1 - all_hidden / expected, _LEAST_SLOPE)
            step = min(max(step, -expected / 2), expected)
        levels[contest] = (expected + step) / all_rates
        if abs(step) <= _CLOSE_ENOUGH * expected:
            break
    return after


@kernel_helper_without_refcounts
def _add_contest(
    contests: Contests, entries: range, start: int, size: int, entrants: Floats, information: Floats
) -> None:
    """Add a multinomial's information to a style's, and its score to the column after that."""
    rates, demand, hidden = entrants[0], entrants[1], entrants[2]
    count = len(entries)
    all_rates, all_demand, all_seen = 0.0, 0.0, 0.0
    for n in range(count):
        all_rates, all_demand = all_rates + rates[n], all_demand + demand[n]
    seen = rates  # what of each entrant's expected units was really seen
    for n in range(count):
        expected = all_demand * rates[n] / all_rates
        information[contests.item[entries.start + n] - start, size] += demand[n] - expected
        seen[n] = max(expected - hidden[n], _LEAST_SLOPE * expected)
        all_seen += seen[n]
    for n in range(count):
        row = contests.item[entries.start + n] - start
        information[row, row] += seen[n]
        for other in range(count):
            column = contests.item[entries.start + other] - start
            information[row, column] -= seen[n] * seen[other] / all_seen


@kernel_helper_without_refcounts
def _allow_for_luck(information: Floats, work: Floats, size: int, luck: float) -> None:
    """Multiply the information I, and the column after it, by the inverse of 1 + luck I."""
    for row in range(size):
        for column in range(size):
            work[row, column] = luck * information[row, column] + (row == column)
    # Gauss and Jordan's elimination. The matrix is positive definite, so it needs no pivoting.
    for pivot in range(size):
        for row in range(size):
            factor = work[row, pivot] / work[pivot, pivot]
            if row == pivot or factor == 0:
                continue
            for column in range(pivot, size):
                work[row, column] -= factor * work[pivot, column]
            for column in range(size + 1):
                information[row, column] -= factor * information[pivot, column]
    for row in range(size):
        for column in range(size + 1):
            information[row, column] /= work[row, row]
