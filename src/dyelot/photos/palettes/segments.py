"""`Segments`, the result of every palette method, and the test for a multicoloured product."""

from typing import NamedTuple

import numpy as np

from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import kernel, kernel_helper

# Tuned to separate the products that H&M labels as solid from its stripes and prints.
_MIN_CONTRAST = 14.0  # the Lab distance beyond which two colours are clearly different
_LIGHTNESS_WEIGHT = 0.5  # the weight of lightness in that distance
_MIN_MULTICOLOUR_SHARE = 0.15  # a smaller share of clearly different colours is only an accent


class Segments(NamedTuple):
    """A product's colours in descending order of share, and the pixels that belong to each."""

    lab: Floats
    """Shape (k, 3)."""
    shares: Floats
    """Shape (k,): each colour's share of the product's area. The shares sum to 1."""
    labels: Labels
    """Shape (height, width): each pixel's index into `lab`, or -1 if the pixel is not counted."""


@kernel_helper
def _rank_by_area(areas: Floats, cluster: int) -> int:
    """Return a cluster's rank by area, where 0 is the largest and ties go to the lower index."""
    rank = 0
    for other in range(len(areas)):
        if areas[other] > areas[cluster] or (areas[other] == areas[cluster] and other < cluster):
            rank += 1
    return rank


@kernel
def _sort_by_area(
    lab: Floats, areas: Floats, labels: Labels, colour_indices: Labels
) -> tuple[Floats, Floats, Labels]:
    """Sort colour clusters by descending area, and drop the empty ones.

    Returns (each cluster's Lab, its share of the area, each pixel's new cluster index or -1).
    """
    ranks = np.full(len(areas) + 1, -1, np.int32)  # one extra, so that a label of -1 stays -1
    n_colours = 0
    total = 0.0
    for c in range(len(areas)):
        if areas[c] > 0:
            ranks[c] = _rank_by_area(areas, c)
            n_colours += 1
            total += areas[c]
    colours, shares = np.empty((n_colours, 3)), np.empty(n_colours)
    for c in range(len(areas)):
        if ranks[c] >= 0:
            shares[ranks[c]] = areas[c] / total
            for channel in range(3):
                colours[ranks[c], channel] = lab[c, channel]
    pixel_labels = np.empty(colour_indices.shape, np.int32)
    for y in range(colour_indices.shape[0]):
        for x in range(colour_indices.shape[1]):
            pixel_labels[y, x] = (
                ranks[labels[colour_indices[y, x]]] if colour_indices[y, x] >= 0 else -1
            )
    return colours, shares, pixel_labels


def to_sorted_segments(
    lab: Floats, areas: Floats, labels: Labels, colour_indices: Labels
) -> Segments:
    """Turn colour clusters into a palette (`Segments`): largest first, without empty clusters.

    - `lab` and `areas` give each cluster's colour and its number of pixels.
    - `colour_indices` maps each pixel to its index among the photo's distinct colours, or to -1.
    - `labels` maps each of those distinct colours to its cluster, or to -1 for none.
    """
    return Segments(*_sort_by_area(lab, areas, labels, colour_indices))


@kernel
def _contrasting_share(lab: Floats, shares: Floats) -> float:
    """Return the total share of the palette's colours that differ clearly from its first colour."""
    total = 0.0
    for i in range(1, len(lab)):
        delta_l, delta_a, delta_b = (
            lab[i, 0] - lab[0, 0],
            lab[i, 1] - lab[0, 1],
            lab[i, 2] - lab[0, 2],
        )
        if (_LIGHTNESS_WEIGHT * delta_l) ** 2 + delta_a**2 + delta_b**2 > _MIN_CONTRAST**2:
            total += shares[i]
    return total


def is_multicolour(segments: Segments) -> bool:
    """Return whether a sizeable share of a product differs clearly from its largest colour."""
    return _contrasting_share(segments.lab, segments.shares) >= _MIN_MULTICOLOUR_SHARE
