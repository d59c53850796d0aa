"""What every palette method returns."""

from typing import NamedTuple

import numpy as np

from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import kernel

# Set against H&M's own pattern labels: solid on one side, stripes and prints on the other.
_CONTRAST, _ACCENT = 14.0, 0.15


class Segments(NamedTuple):
    """A product's colours by falling share."""

    lab: Floats
    """Shape (k, 3)."""
    shares: Floats
    labels: Labels
    """Each pixel's row of `lab`, or -1 where it counts for none."""


@kernel
def _rank(
    lab: Floats, areas: Floats, labels: Labels, rows: Labels
) -> tuple[Floats, Floats, Labels]:
    ranks, count, total = np.empty(len(areas) + 1, np.int32), 0, 0.0
    ranks[-1] = -1  # so that -1 maps to itself
    for c in range(len(areas)):
        count, total, ranks[c] = count + (areas[c] > 0), total + areas[c], -(areas[c] <= 0)
        for other in range(len(areas) * (areas[c] > 0)):
            ranks[c] += areas[other] > areas[c] or (areas[other] == areas[c] and other < c)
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
        total += shares[i] * ((0.5 * light) ** 2 + a**2 + b**2 > _CONTRAST**2)
    return total


def is_multicolour(segments: Segments) -> bool:
    """Whether more than an accent of the product is plainly unlike its first colour."""
    return _contrasting_share(segments.lab, segments.shares) >= _ACCENT
