"""Backdrop-coloured areas within a product's outline: holes are dropped, stripes are kept."""

import numpy as np

from dyelot.masks.backdrop import Backdrop
from dyelot.masks.flood import resembling
from dyelot.masks.regions import Mask, Planes, Regions, label_regions, select
from dyelot.numeric.compiled import inner, kernel

_STARK = 12.0  # Lab distance at which a pixel is plainly not backdrop
_REACH = 3  # pixels from a hole at which its surroundings are judged


@kernel
def _judge(labels: Regions, areas: Regions, product: Mask, residual: Planes, exact: float) -> Mask:
    """Say of each backdrop-coloured region whether it is a hole."""
    height, width = labels.shape
    tally = np.zeros((len(areas), 5))  # offset in L, a, b; neighbours in the product; stark ones
    stark = vivid = 0
    for y in range(height):
        for x in range(width):
            region = labels[y, x]
            if region:
                for channel in range(3):
                    tally[region, channel] += residual[channel, y, x]
                for dy, dx in ((-_REACH, 0), (_REACH, 0), (0, -_REACH), (0, _REACH)):
                    v, u = min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1)
                    if product[v, u] and not labels[v, u]:
                        tally[region, 3] += 1
                        tally[region, 4] += _offset(residual, v, u) > _STARK**2
            elif product[y, x]:
                stark += _offset(residual, y, x) > _STARK**2
                vivid += _offset(residual, y, x) > (4 * _STARK) ** 2
    holes = np.zeros(len(areas), np.bool_)
    for region in range(1, len(areas)):
        area = areas[region]
        light, a, b = tally[region, 0] / area, tally[region, 1] / area, tally[region, 2] / area
        framed = tally[region, 4] > 0.6 * tally[region, 3]
        if area > 2 * stark:  # a white product with an outline, unless it is a thin vivid ring
            holes[region] = framed and vivid > stark / 3 and light**2 + (a**2 + b**2) / 4 < exact**2
        else:  # a hole lies in the product's shadow, so it may be darker but never brighter
            holes[region] = framed and -3 * exact < light < exact and a**2 + b**2 < 4 * exact**2
    return holes


@inner
def _offset(residual: Planes, y: int, x: int) -> float:
    return float(residual[0, y, x] ** 2 + residual[1, y, x] ** 2 + residual[2, y, x] ** 2)


def find_holes(product: Mask, backdrop: Backdrop) -> Mask | None:
    """Return the backdrop that shows through the product, or that the flood could not reach."""
    labels, areas = label_regions(product & resembling(backdrop, 3.0))
    exact = 0.5 + 1.5 * backdrop.noise
    chosen = _judge(labels, areas, product, backdrop.residual, exact)
    return select(labels, chosen) if chosen.any() else None


@kernel
def _restore_bands(product: Mask, lab: Planes, across: float) -> None:
    """Give back, in place, level bands that cut a product in two.

    A white stripe across a shirt runs out into a white backdrop. It is known by its two straight
    edges, as long as the share `across` of the product's width, with the same colour beyond each.
    """
    height, width = product.shape
    # spans[top, bottom] counts the columns in which exactly those rows are missing.
    spans = np.zeros((height + 1, height + 1), np.int16)
    gaps = np.empty((height * width // 2, 3), np.int32)
    count = columns = 0
    for x in range(width):
        began = ended = -1
        for y in range(height):
            if not product[y, x]:
                continue
            if began < 0:
                began, columns = y, columns + 1
            elif y > ended + 1:
                apart = 0.0
                above, below = max(ended - 1, began), min(y + 1, height - 1)
                for channel in range(3):
                    apart += (lab[channel, above, x] - lab[channel, below, x]) ** 2
                if apart < 20**2 and 3 * (ended + 1 - began) >= y - ended - 1:  # not a handle
                    spans[ended + 1, y] += 1
                    gaps[count, 0], gaps[count, 1], gaps[count, 2] = ended + 1, y, x
                    count += 1
            ended = y
    for gap in range(count):
        top, bottom, x = gaps[gap, 0], gaps[gap, 1], gaps[gap, 2]
        if spans[top, bottom] > max(across * columns, 1.5 * (bottom - top), 8):
            for y in range(top, bottom):
                product[y, x] = True


def restore_stripes(product: Mask, lab: Planes, *, in_pieces: bool) -> None:
    """Give stripes back. An upright one must cut right through: trouser legs are no stripe."""
    _restore_bands(product, lab, 0.4)
    if in_pieces:
        turned = product.T.copy()
        _restore_bands(turned, lab.transpose(0, 2, 1).copy(), 0.85)
        product[:] = turned.T
