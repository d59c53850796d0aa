"""Approximate the likelihood of the comparisons near a guess at each item's strength.

A strength is the logarithm of an item's rate of sale. The log likelihood is expanded to second
order, and each item's random effect is integrated out. That leaves, for each style, a matrix of
weights and a vector of scores, as in a weighted least-squares regression.
"""

import math
from typing import NamedTuple

import numpy as np

from dyelot.analysis.demand.arrays import Floats, Numbers
from dyelot.analysis.demand.comparisons import Comparisons
from dyelot.numeric.compiled import kernel, kernel_helper_without_refcounts


class Styles(NamedTuple):
    """The styles that have comparisons. Their items are numbered from 0, style by style."""

    first_items: Numbers
    first_comparisons: Numbers
    """Each style's first comparison, followed by the number of comparisons."""


@kernel
def linearise(
    styles: Styles, comparisons: Comparisons, strengths: Floats, variance: float
) -> tuple[Floats, Floats]:
    """Return the weights of all pairs of each style's items, row by row, and each item's score.

    `variance` is that of an item's strength about its colour's.
    """
    first_items, first_comparisons = styles
    largest, pairs = 0, 0
    for style in range(len(first_items) - 1):
        size = first_items[style + 1] - first_items[style]
        largest, pairs = max(largest, size), pairs + size * size
    weights, scores = np.zeros(pairs), np.zeros(len(strengths))
    information, work = np.zeros((largest, largest + 1)), np.zeros((largest, largest))
    rates, expected = np.zeros(largest), np.zeros(largest)
    entry, pair = 0, 0
    for style in range(len(first_items) - 1):
        start, size = first_items[style], first_items[style + 1] - first_items[style]
        for row in range(size):
            rates[row] = math.exp(strengths[start + row])
            for column in range(size + 1):
                information[row, column] = 0
        for comparison in range(first_comparisons[style], first_comparisons[style + 1]):
            entries = range(entry, entry + comparisons.sizes[comparison])
            _add_comparison(comparisons, entries, start, size, rates, expected, information)
            entry += comparisons.sizes[comparison]
        for row in range(size):
            for column in range(size):
                information[row, size] += information[row, column] * strengths[start + column]
        _integrate_random_effects(information, work, size, variance)
        for row in range(size):
            scores[start + row] = information[row, size]
            for column in range(size):
                weights[pair] = information[row, column]
                pair += 1
    return weights, scores


@kernel_helper_without_refcounts
def _add_comparison(
    comparisons: Comparisons,
    entries: range,
    start: int,
    size: int,
    rates: Floats,
    expected: Floats,
    information: Floats,
) -> None:
    """Add a multinomial's information to a style's, and its score to the column after that.

    The style has `size` items from the item `start`. `expected` is working space.
    """
    total_rate, total_demand, total_expected = 0.0, 0.0, 0.0
    for entry in entries:
        total_rate += rates[comparisons.item[entry] - start] * comparisons.exposure[entry]
        total_demand += comparisons.demand[entry]
    for entry in entries:
        row = comparisons.item[entry] - start
        expected[row] = total_demand * rates[row] * comparisons.exposure[entry] / total_rate
        information[row, size] += comparisons.demand[entry] - expected[row]
        total_expected += expected[row]
    for entry in entries:
        row = comparisons.item[entry] - start
        information[row, row] += expected[row]
        for other in entries:
            column = comparisons.item[other] - start
            information[row, column] -= expected[row] * expected[column] / total_expected


@kernel_helper_without_refcounts
def _integrate_random_effects(
    information: Floats, work: Floats, size: int, variance: float
) -> None:
    """Multiply the information I, and the column after it, by the inverse of 1 + variance * I."""
    for row in range(size):
        for column in range(size):
            work[row, column] = variance * information[row, column] + (row == column)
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
