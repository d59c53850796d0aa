"""Morphology on boolean masks of shape (height, width). Neighbours share an edge."""

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import inner, kernel

Mask = NDArray[np.bool_]
Regions = NDArray[np.int32]
Planes = NDArray[np.float32]
Box = tuple[slice, slice]


@kernel
def grow(mask: Mask) -> Mask:
    """Add every pixel that touches the mask."""
    height, width = mask.shape
    grown = np.empty((height, width), np.bool_)
    # Rows are short, so the inside is swept as one long line, and the edges are mended after.
    flat, out = mask.ravel(), grown.ravel()
    above, left, here, right, below, middle = (
        flat,
        flat[width - 1 :],
        flat[width:],
        flat[width + 1 :],
        flat[2 * width :],
        out[width:],
    )
    for i in range(len(below)):
        middle[i] = above[i] | left[i] | here[i] | right[i] | below[i]
    for y in range(height):
        for x in range(0, width, 1 if y == 0 or y == height - 1 else max(width - 1, 1)):
            upright = mask[max(y - 1, 0), x] | mask[min(y + 1, height - 1), x]
            grown[y, x] = (
                upright | mask[y, max(x - 1, 0)] | mask[y, x] | mask[y, min(x + 1, width - 1)]
            )
    return grown


# Within kernels these three are several times faster than NumPy's operators, and compile sooner.
@inner
def invert(mask: Mask) -> Mask:
    """Invert a mask in place."""
    flat = mask.ravel()
    for i in range(len(flat)):
        flat[i] = not flat[i]
    return mask


@inner
def keep_within(mask: Mask, other: Mask) -> Mask:
    """Clear, in place, what lies outside the other mask."""
    flat, allowed = mask.ravel(), other.ravel()
    for i in range(len(flat)):
        flat[i] &= allowed[i]
    return mask


@inner
def area(mask: Mask) -> int:
    """Count a mask's pixels."""
    flat, count = mask.ravel(), 0
    for i in range(len(flat)):
        count += flat[i]
    return count


def shrink(mask: Mask) -> Mask:
    """Remove every pixel that touches the outside. The picture's own edge is not outside."""
    return ~grow(~mask)


@inner
def _root(parents: Regions, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def label_regions(mask: Mask) -> tuple[Regions, Regions]:
    """Number the connected regions from 1. Returns (labels, areas); the area of label 0 is 0."""
    height, width = mask.shape
    most = height * (width // 2 + 1)
    parents, runs = np.empty(most, np.int32), np.empty((most, 3), np.int32)  # row, start, stop
    count = above = 0
    for y in range(height):
        first, x = count, 0
        while x < width:
            start = x
            while x < width and mask[y, x]:
                x += 1
            if x > start:
                parents[count] = count
                runs[count, 0], runs[count, 1], runs[count, 2] = y, start, x
                while above < first and runs[above, 2] <= start:
                    above += 1
                other = above
                while other < first and runs[other, 1] < x:
                    one, two = _root(parents, other), _root(parents, count)
                    parents[max(one, two)] = min(one, two)
                    other += 1
                count += 1
            x += 1
        above = first
    labels = np.zeros((height, width), np.int32)
    numbers, areas = np.empty(count, np.int32), np.zeros(count + 1, np.int32)
    regions = 0
    for run in range(count):
        root = _root(parents, run)
        regions += root == run
        numbers[run] = regions if root == run else numbers[root]
        areas[numbers[run]] += runs[run, 2] - runs[run, 1]
        row = labels[runs[run, 0], runs[run, 1] : runs[run, 2]]
        for x in range(len(row)):
            row[x] = numbers[run]
    return labels, areas[: regions + 1]


@kernel
def select(labels: Regions, chosen: Mask) -> Mask:
    """Return the pixels whose region is chosen."""
    mask = np.empty(labels.shape, np.bool_)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            mask[y, x] = chosen[np.uint32(labels[y, x])]
    return mask


@inner
def reached_from_border(mask: Mask) -> Mask:
    """Return the regions that touch the picture's edge."""
    labels, areas = label_regions(mask)
    chosen = np.zeros(len(areas), np.bool_)
    for y in range(labels.shape[0]):
        chosen[labels[y, 0]] = chosen[labels[y, -1]] = True
    for x in range(labels.shape[1]):
        chosen[labels[0, x]] = chosen[labels[-1, x]] = True
    chosen[0] = False
    return select(labels, chosen)


def without_specks(mask: Mask, share: float) -> tuple[Mask, int]:
    """Drop the regions under `share` of the largest. Returns the rest, and how many they are."""
    labels, areas = label_regions(mask)
    if len(areas) <= 2:
        return mask, len(areas) - 1
    kept = areas > share * areas.max()
    return select(labels, kept), int(np.count_nonzero(kept))


@kernel
def _extent(mask: Mask) -> tuple[int, int, int, int]:
    top, left = mask.shape
    bottom = right = 0
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if mask[y, x]:
                top, bottom, left, right = min(top, y), y + 1, min(left, x), max(right, x + 1)
    return top, bottom, left, right


def bounds(mask: Mask, margin: int = 0) -> Box:
    """Return the box round a mask that is not empty, with a margin where the picture has room."""
    top, bottom, left, right = _extent(mask)
    height, width = mask.shape
    return (
        slice(max(top - margin, 0), min(bottom + margin, height)),
        slice(max(left - margin, 0), min(right + margin, width)),
    )


@kernel
def steepness(lab: Planes) -> Planes:
    """Return the change in Lab a pixel. Colour counts half: JPEG stores it coarsely."""
    _, height, width = lab.shape
    out = np.zeros((height, width), np.float32)
    for y in range(height):
        row = out[y]
        for channel in range(3):
            weight = np.float32(0.25 if channel == 0 else 0.0625)
            plane = lab[channel]
            above, here, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]
            for x in range(width):
                row[x] += weight * (below[x] - above[x]) ** 2
            for x in range(width - 2):
                row[x + 1] += weight * (here[x + 2] - here[x]) ** 2
        for x in range(width):
            row[x] = np.sqrt(row[x])
    return out
