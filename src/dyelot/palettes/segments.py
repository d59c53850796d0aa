"""What every palette method returns."""

from typing import NamedTuple

import numpy as np

from dyelot.clustering import Floats, Labels
from dyelot.compiled import kernel
from dyelot.palettes.tally import paint

# Set against H&M's own pattern labels: solid on one side, stripes and prints on the other.
_CONTRAST, _ACCENT = 14.0, 0.15


class Segments(NamedTuple):
    """A product's colours by falling share."""

    lab: Floats
    """Shape (k, 3)."""
    shares: Floats
    labels: Labels
    """Each pixel's row of `lab`, or -1 where it counts for none."""


def ranked(lab: Floats, areas: Floats, labels: Labels, index: Labels) -> Segments:
    """Sort clusters by area, dropping empty ones. `labels` is by tallied colour, as `index` is."""
    order = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]
    rank = np.full(len(areas) + 1, -1, np.int32)  # the extra entry maps -1 to itself
    rank[order] = np.arange(len(order))
    return Segments(lab[order], areas[order] / areas.sum(), paint(index, rank[labels]))


@kernel
def _contrasting_share(lab: Floats, shares: Floats) -> float:
    total = 0.0
    for i in range(1, len(lab)):
        light, a, b = lab[i, 0] - lab[0, 0], lab[i, 1] - lab[0, 1], lab[i, 2] - lab[0, 2]
        total += shares[i] * ((0.5 * light) ** 2 + a**2 + b**2 > _CONTRAST**2)
    return total


def is_multicolour(segments: Segments) -> bool:
    """Whether more than an accent of the product is plainly unlike its first colour."""
    return _contrasting_share(segments.lab, segments.shares) >= _ACCENT
