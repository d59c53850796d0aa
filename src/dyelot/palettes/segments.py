"""What every palette method returns."""

from typing import NamedTuple

import numpy as np

from dyelot.clustering import Floats, Labels
from dyelot.palettes.tally import paint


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
