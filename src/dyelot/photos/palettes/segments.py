"""What every palette method returns."""

from typing import NamedTuple

import numpy as np

from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import inner, kernel

# Set against H&M's own pattern labels: solid on one side, stripes and prints on the other.
_CONTRAST = 14.0  # the Lab distance at which a colour is plainly unlike another
_LIGHT_WEIGHT = 0.5  # what lightness counts for in that distance
_ACCENT = 0.15  # a smaller share of such colours is a mere accent


class Segments(NamedTuple):
    """A product's colours by falling share."""

    lab: Floats
    """Shape (k, 3)."""
    shares: Floats
    labels: Labels
    """Each pixel's row of `lab`, or -1 where it counts for none."""


@inner
def _place(areas: Floats, c: int) -> int:
    """Count the clusters that come before `c`: larger ones, and earlier ones of the same area."""
    before = 0
    for other in range(len(areas)):
        if areas[other] > areas[c] or (areas[other] == areas[c] and other < c):
            before += 1
    return before


@kernel
def _rank(
    lab: Floats, areas: Floats, labels: Labels, rows: Labels
) -> tuple[Floats, Floats, Labels]:
    ranks = np.full(len(areas) + 1, -1, np.int32)  # one extra, so that a label of -1 stays -1
    count = 0
    total = 0.0
    for c in range(len(areas)):
        if areas[c] > 0:
            ranks[c] = _place(areas, c)
            count += 1
            total += areas[c]
    colours, shares = np.empty((count, 3)), np.empty(count)
    for c in range(len(areas)):
        if ranks[c] >= 0:
            shares[ranks[c]] = areas[c] / total
            for channel in range(3):
                colours[ranks[c], channel] = lab[c, channel]
    painted = np.empty(rows.shape, np.int32)
    for y in range(rows.shape[0]):
        for x in range(rows.shape[1]):
            painted[y, x] = ranks[labels[rows[y, x]]] if rows[y, x] >= 0 else -1
    return colours, shares, painted


def ranked(lab: Floats, areas: Floats, labels: Labels, rows: Labels) -> Segments:
    """Sort clusters by area, dropping empty ones. `labels` is by tallied colour, as `rows` is."""
    return Segments(*_rank(lab, areas, labels, rows))


@kernel
def _contrasting_share(lab: Floats, shares: Floats) -> float:
    total = 0.0
    for i in range(1, len(lab)):
        light, a, b = lab[i, 0] - lab[0, 0], lab[i, 1] - lab[0, 1], lab[i, 2] - lab[0, 2]
        if (_LIGHT_WEIGHT * light) ** 2 + a**2 + b**2 > _CONTRAST**2:
            total += shares[i]
    return total


def is_multicolour(segments: Segments) -> bool:
    """Whether more than an accent of the product is plainly unlike its first colour."""
    return _contrasting_share(segments.lab, segments.shares) >= _ACCENT
