"""Morphology on boolean masks of shape (height, width). Neighbours share an edge."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import inner, kernel

Mask = NDArray[np.bool_]
Regions = NDArray[np.int32]
Planes = NDArray[np.float32]
Value = TypeVar("Value", bound=np.generic)

# A change across two pixels is halved, and one of colour halved again. These are the squares.
_LIGHT_WEIGHT, _COLOUR_WEIGHT = 0.25, 0.0625


class _Runs(NamedTuple):
    """Unbroken stretches of a mask's rows, in reading order."""

    rows: Regions
    starts: Regions
    stops: Regions
    parents: Regions
    """An earlier run of the same region. The first run of a region is its own parent."""


@kernel
def grow(mask: Mask) -> Mask:
    """Add every pixel that touches the mask."""
    height, width = mask.shape
    grown = np.empty((height, width), np.bool_)
    # Rows are short, so the inside is swept as one long line, and the edges are mended after.
    above = mask.ravel()
    left = above[width - 1 :]
    here = above[width:]
    right = above[width + 1 :]
    below = above[2 * width :]
    inside = grown.ravel()[width:]
    for i in range(len(below)):
        inside[i] = above[i] | left[i] | here[i] | right[i] | below[i]
    for y in range(height):
        is_edge_row = y == 0 or y == height - 1
        step = 1 if is_edge_row else max(width - 1, 1)  # of other rows, only the two ends
        for x in range(0, width, step):
            upright = mask[max(y - 1, 0), x] | mask[min(y + 1, height - 1), x]
            level = mask[y, max(x - 1, 0)] | mask[y, min(x + 1, width - 1)]
            grown[y, x] = mask[y, x] | upright | level
    return grown


def outermost(planes: NDArray[Value]) -> NDArray[Value]:
    """Return the pixels along a picture's four sides, in place of its last two axes."""
    sides = planes[..., 0, :], planes[..., -1, :], planes[..., 0], planes[..., -1]
    return np.concatenate(sides, axis=-1)


def shrink(mask: Mask) -> Mask:
    """Remove every pixel that touches the outside. The picture's own edge is not outside."""
    return ~grow(~mask)


@inner
def _root(parents: Regions, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@inner
def _join(parents: Regions, one: int, two: int) -> None:
    one, two = _root(parents, one), _root(parents, two)
    parents[max(one, two)] = min(one, two)


@inner
def _joined_runs(mask: Mask) -> _Runs:
    """Find the runs of each row, and join each to those that it touches in the row above."""
    height, width = mask.shape
    most = height * (width // 2 + 1)
    rows, starts, stops = (
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
    )
    parents = np.empty(most, np.int32)
    count = 0
    above = 0  # the first run of the row above that may still touch one of this row
    for y in range(height):
        first_of_row = count
        x = 0
        while x < width:
            start = x
            while x < width and mask[y, x]:
                x += 1
            if x > start:
                rows[count], starts[count], stops[count] = y, start, x
                parents[count] = count
                while above < first_of_row and stops[above] <= start:
                    above += 1
                touching = above
                while touching < first_of_row and starts[touching] < x:
                    _join(parents, touching, count)
                    touching += 1
                count += 1
            x += 1
        above = first_of_row
    return _Runs(rows[:count], starts[:count], stops[:count], parents[:count])


@kernel
def label_regions(mask: Mask) -> tuple[Regions, Regions]:
    """Number the connected regions from 1. Returns (labels, areas); the area of label 0 is 0."""
    rows, starts, stops, parents = _joined_runs(mask)
    labels = np.zeros(mask.shape, np.int32)
    numbers = np.empty(len(rows), np.int32)
    areas = np.zeros(len(rows) + 1, np.int32)
    regions = 0
    for run in range(len(rows)):
        root = _root(parents, run)
        if root == run:
            regions += 1
            numbers[run] = regions
        number = numbers[root]
        areas[number] += stops[run] - starts[run]
        pixels = labels[rows[run], starts[run] : stops[run]]
        for x in range(len(pixels)):
            pixels[x] = number
    return labels, areas[: regions + 1]


@kernel
def select(labels: Regions, chosen: Mask) -> Mask:
    """Return the pixels whose region is chosen."""
    mask = np.empty(labels.shape, np.bool_)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            mask[y, x] = chosen[np.uint32(labels[y, x])]
    return mask


def without_specks(mask: Mask, share: float) -> Mask:
    """Drop the regions under `share` of the largest."""
    labels, areas = label_regions(mask)
    if len(areas) <= 2:  # the outside, and at most one region
        return mask
    return select(labels, areas > share * areas.max())


@kernel
def steepness(lab: Planes) -> Planes:
    """Return the change in Lab a pixel. Colour counts half: JPEG stores it coarsely."""
    _, height, width = lab.shape
    out = np.zeros((height, width), np.float32)
    for y in range(height):
        row = out[y]
        for channel in range(3):
            weight = np.float32(_LIGHT_WEIGHT if channel == 0 else _COLOUR_WEIGHT)
            plane = lab[channel]
            above, here, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]
            for x in range(width):
                row[x] += weight * (below[x] - above[x]) ** 2
            for x in range(width - 2):
                row[x + 1] += weight * (here[x + 2] - here[x]) ** 2
        for x in range(width):
            row[x] = np.sqrt(row[x])
    return out
