"""Morphology and connected components on boolean masks of shape (height, width), and gradients.

Pixels are 4-connected: two pixels are neighbours only if they share an edge.
"""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import kernel, kernel_helper

Mask = NDArray[np.bool_]
Int32s = NDArray[np.int32]
Planes = NDArray[np.float32]
"""A float image, of shape (height, width) or (channels, height, width)."""
Value = TypeVar("Value", bound=np.generic)

# Weights of squared central differences. A central difference spans two pixels, so it is halved
# (0.5 squared). A difference in a or b is halved once more (0.25 squared).
_LIGHTNESS_WEIGHT, _COLOUR_WEIGHT = 0.25, 0.0625


class _Runs(NamedTuple):
    """A mask's runs (horizontal stretches of true pixels) in reading order, one entry per run."""

    rows: Int32s
    starts: Int32s
    stops: Int32s
    """The column after the run's last pixel."""
    parents: Int32s
    """The union-find parent: an earlier run of the same region, or the run itself if it is
    first."""


@kernel
def dilate(mask: Mask) -> Mask:
    """Dilate a mask by one pixel: add every pixel that shares an edge with the mask."""
    height, width = mask.shape
    dilated = np.empty((height, width), np.bool_)
    # Rows are short, so it is faster to process the flattened image in one loop. That loop is wrong
    # at the image's border, which the second loop computes separately.
    above = mask.ravel()
    left = above[width - 1 :]
    centre = above[width:]
    right = above[width + 1 :]
    below = above[2 * width :]
    inside = dilated.ravel()[width:]
    for i in range(len(below)):
        inside[i] = above[i] | left[i] | centre[i] | right[i] | below[i]
    for y in range(height):
        is_edge_row = y == 0 or y == height - 1
        step = 1 if is_edge_row else max(width - 1, 1)  # inner rows need only their two ends
        for x in range(0, width, step):
            vertical = mask[max(y - 1, 0), x] | mask[min(y + 1, height - 1), x]
            horizontal = mask[y, max(x - 1, 0)] | mask[y, min(x + 1, width - 1)]
            dilated[y, x] = mask[y, x] | vertical | horizontal
    return dilated


def border_pixels(planes: NDArray[Value]) -> NDArray[Value]:
    """Return the pixels along an image's four sides, as one axis in place of (height, width)."""
    sides = planes[..., 0, :], planes[..., -1, :], planes[..., 0], planes[..., -1]
    return np.concatenate(sides, axis=-1)


def erode(mask: Mask) -> Mask:
    """Erode a mask by one pixel. Lying on the image's border does not erode a pixel."""
    return ~dilate(~mask)


@kernel_helper
def _find_root(parents: Int32s, run: int) -> int:
    """Return the root of a run in the union-find forest `parents`, halving the path on the way.

    A run is a horizontal stretch of a mask's pixels, and its root identifies its connected region.
    """
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel_helper
def _union(parents: Int32s, first: int, second: int) -> None:
    """Join the regions of two runs (horizontal stretches of pixels), by union-find.

    The earlier of their two roots becomes the root of the joined region.
    """
    first, second = _find_root(parents, first), _find_root(parents, second)
    parents[max(first, second)] = min(first, second)


@kernel_helper
def _connected_runs(mask: Mask) -> _Runs:
    """Find a mask's runs (horizontal stretches of true pixels), and link them into regions.

    Each run is joined by union-find to the runs that it touches in the row above.
    """
    height, width = mask.shape
    max_runs = height * (width // 2 + 1)
    rows, starts, stops = (
        np.empty(max_runs, np.int32),
        np.empty(max_runs, np.int32),
        np.empty(max_runs, np.int32),
    )
    parents = np.empty(max_runs, np.int32)
    count = 0
    above = 0  # the first run of the previous row that may still touch a run of this row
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
                    _union(parents, touching, count)
                    touching += 1
                count += 1
            x += 1
        above = first_of_row
    return _Runs(rows[:count], starts[:count], stops[:count], parents[:count])


@kernel
def label_regions(mask: Mask) -> tuple[Int32s, Int32s]:
    """Label a mask's connected components from 1, and return (labels, areas).

    `labels` has the mask's shape and is 0 outside the mask. `areas` gives the number of pixels by
    label, except that `areas[0]` is 0.
    """
    rows, starts, stops, parents = _connected_runs(mask)
    labels = np.zeros(mask.shape, np.int32)
    root_labels = np.empty(len(rows), np.int32)
    areas = np.zeros(len(rows) + 1, np.int32)
    n_regions = 0
    for run in range(len(rows)):
        root = _find_root(parents, run)
        if root == run:
            n_regions += 1
            root_labels[run] = n_regions
        label = root_labels[root]
        areas[label] += stops[run] - starts[run]
        pixels = labels[rows[run], starts[run] : stops[run]]
        for x in range(len(pixels)):
            pixels[x] = label
    return labels, areas[: n_regions + 1]


@kernel
def select_regions(labels: Int32s, is_selected: Mask) -> Mask:
    """Return the mask of the pixels whose region is selected. `is_selected` is indexed by label."""
    mask = np.empty(labels.shape, np.bool_)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            mask[y, x] = is_selected[np.uint32(labels[y, x])]
    return mask


def remove_small_regions(mask: Mask, min_share: float) -> Mask:
    """Remove the connected regions whose area is at most `min_share` of the largest region's."""
    labels, areas = label_regions(mask)
    if len(areas) <= 2:  # only the background and at most one region
        return mask
    return select_regions(labels, areas > min_share * areas.max())


@kernel
def gradient_magnitude(lab: Planes) -> Planes:
    """Return the gradient magnitude of a (3, height, width) Lab image, in Lab units per pixel.

    The a and b channels count half as much as L, because JPEG stores colour at a low resolution.
    """
    _, height, width = lab.shape
    out = np.zeros((height, width), np.float32)
    for y in range(height):
        row = out[y]
        for channel in range(3):
            weight = np.float32(_LIGHTNESS_WEIGHT if channel == 0 else _COLOUR_WEIGHT)
            plane = lab[channel]
            above, centre, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]
            for x in range(width):
                row[x] += weight * (below[x] - above[x]) ** 2
            for x in range(width - 2):
                row[x + 1] += weight * (centre[x + 2] - centre[x]) ** 2
        for x in range(width):
            row[x] = np.sqrt(row[x])
    return out
