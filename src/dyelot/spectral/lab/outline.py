"""The edge of a tolerance about a standard, for drawing."""

import numpy as np

from dyelot.colour.cmc import cmc_axes, lch_differences, lengths
from dyelot.colour.difference import ciede2000
from dyelot.colour.spaces import Floats
from dyelot.spectral.lab.tolerance import Tolerance

_POINTS = 36
_ROUNDS = 3  # a difference is nearly proportional to its step, so each gains a digit or more


def outline(standards: Floats, tolerance: Tolerance) -> tuple[Floats, Floats]:
    """Return the (da, db) at which each standard's limit is reached, and the dL that reaches it."""
    angles = np.linspace(0, 2 * np.pi, _POINTS, endpoint=False)
    directions = np.vstack([np.c_[np.zeros(_POINTS), np.cos(angles), np.sin(angles)], [1, 0, 0]])
    centres = standards.repeat(len(directions), axis=0)
    axes = cmc_axes(standards, tolerance.l_to_c).repeat(len(directions), axis=0)
    steps = np.tile(directions, (len(standards), 1))
    for _ in range(_ROUNDS):
        if tolerance.formula == "cmc":
            reached = lengths(lch_differences(centres, centres + steps) / axes)
        else:
            reached = ciede2000(centres, centres + steps)
        steps *= (tolerance.limit / reached)[:, None]
    steps = steps.reshape(len(standards), len(directions), 3)
    return steps[:, :-1, 1:], steps[:, -1, 0]
