"""Trace the boundary of the tolerance around a standard, so that its ellipse can be drawn."""

import numpy as np

from dyelot.colour.cmc import cmc_axes, lch_differences, row_norms
from dyelot.colour.difference import ciede2000
from dyelot.colour.spaces import Floats
from dyelot.spectral.lab.tolerance import Tolerance

_POINTS = 36  # on each ellipse
_ITERATIONS = 3  # dE is nearly proportional to the offset, so each iteration gains a digit or more


def tolerance_boundary(standards: Floats, tolerance: Tolerance) -> tuple[Floats, Floats]:
    """Return the CIELAB offsets from each standard at which dE equals the tolerance's limit.

    `standards` has Lab values, with shape (standards, 3). The first result is the tolerance ellipse
    as (da, db) points, with shape (standards, points, 2). The second is the dL that reaches the
    limit by itself, with shape (standards,). Each offset is found by fixed-point iteration.
    """
    angles = np.linspace(0, 2 * np.pi, _POINTS, endpoint=False)
    # These are unit vectors around the a-b plane, followed by one along L.
    directions = np.vstack([np.c_[np.zeros(_POINTS), np.cos(angles), np.sin(angles)], [1, 0, 0]])
    centres = standards.repeat(len(directions), axis=0)
    semi_axes = cmc_axes(standards, tolerance.cmc_weights).repeat(len(directions), axis=0)
    offsets = np.tile(directions, (len(standards), 1))
    for _ in range(_ITERATIONS):
        if tolerance.formula == "cmc":
            differences = row_norms(lch_differences(centres, centres + offsets) / semi_axes)
        else:
            differences = ciede2000(centres, centres + offsets)
        offsets *= (tolerance.limit / differences)[:, None]
    offsets = offsets.reshape(len(standards), len(directions), 3)
    return offsets[:, :-1, 1:], offsets[:, -1, 0]
