"""Sums over every pair of items of one style, whose weights come from `linearise`."""

from typing import NamedTuple

import numpy as np

from dyelot.analysis.demand.arrays import Floats, Numbers
from dyelot.numeric.compiled import kernel

_MET = 1e-9  # a weight between two items that shows that they were compared


class Design(NamedTuple):
    """Which appeal each item has: that of its `colour` in its `scope`, such as its category."""

    first_items: Numbers
    scope: Numbers
    colour: Numbers
    scopes: int
    colours: int


@kernel
def by_colours(design: Design, weights: Floats) -> Floats:
    """Add up the weights for each scope and pair of colours."""
    first_items, scope, colour, scopes, colours = design
    sums = np.zeros((scopes, colours, colours))
    pair = 0
    for style in range(len(first_items) - 1):
        for one in range(first_items[style], first_items[style + 1]):
            for other in range(first_items[style], first_items[style + 1]):
                sums[scope[one], colour[one], colour[other]] += weights[pair]
                pair += 1
    return sums


@kernel
def residuals(
    first_items: Numbers, weights: Floats, scores: Floats, own: Floats
) -> tuple[Floats, float]:
    """Return each item's residual from its colour's effect, and their expected sum of squares."""
    residual = np.zeros(len(scores))
    pair, expected = 0, 0.0
    for style in range(len(first_items) - 1):
        for one in range(first_items[style], first_items[style + 1]):
            residual[one] = scores[one]
            for other in range(first_items[style], first_items[style + 1]):
                residual[one] -= weights[pair] * own[other]
                expected += weights[pair] * (one == other)
                pair += 1
    return residual, expected


@kernel
def by_styles(design: Design, weights: Floats, residual: Floats) -> tuple[Floats, Numbers]:
    """Return the residuals' products within styles, by pair of colours, for clustered errors.

    Also return the number of styles in which each colour was compared with another.
    """
    first_items, scope, colour, scopes, colours = design
    products = np.zeros((scopes, colours, colours))
    styles = np.zeros((scopes, colours), np.int64)
    counted_for = np.zeros(colours, np.int64)  # the last style, from 1
    pair = 0
    for style in range(len(first_items) - 1):
        for one in range(first_items[style], first_items[style + 1]):
            for other in range(first_items[style], first_items[style + 1]):
                products[scope[one], colour[one], colour[other]] += residual[one] * residual[other]
                has_met = weights[pair] < -_MET and colour[one] != colour[other]
                if has_met and counted_for[colour[one]] <= style:
                    counted_for[colour[one]] = style + 1
                    styles[scope[one], colour[one]] += 1
                pair += 1
    return products, styles
