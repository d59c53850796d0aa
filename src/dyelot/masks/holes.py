"""Backdrop-coloured areas within a product's outline: holes are dropped, stripes are kept."""

from typing import NamedTuple

import numpy as np

from dyelot.masks.backdrop import Backdrop, Floats
from dyelot.masks.flood import resembling
from dyelot.masks.regions import Mask, Planes, Regions, label_regions, select, squared_difference
from dyelot.numeric.compiled import inner, kernel

_RESEMBLES = 3.0  # Lab distance from the backdrop within which a pixel may be part of a hole
_EXACT, _EXACT_BY_NOISE = 0.5, 1.5  # how near a hole's mean is: this, plus this for each of noise
_SHADED, _TINTED = 3.0, 2.0  # it may be this many times as far if darker, or in a and b
_STARK, _VIVID = 12.0, 48.0  # Lab distances at which a pixel is plainly not backdrop, and far off
_REACH = 3  # pixels from a hole at which its surroundings are judged
_AROUND = ((-_REACH, 0), (_REACH, 0), (0, -_REACH), (0, _REACH))
_FRAMED = 0.6  # more than this share of a hole's surroundings is stark
_OUTLINED = 2  # a region over this many times the stark area may be a product with an outline
_RING = 3  # but with more than one stark pixel in this many vivid, the outline is the product

_SAME_BEYOND = 20.0  # Lab distance within which the colours on both sides of a stripe lie
_HANDLE = 3  # a gap over this many times as high as all above it is the inside of a handle
_LEVEL_SPAN, _UPRIGHT_SPAN = 0.4, 0.85  # a stripe is longer than this share of the product
_SLENDER = 1.5  # and than this many times its own width
_SHORTEST = 8  # and than this many pixels


class _Survey(NamedTuple):
    """The backdrop-coloured regions of a product, and the rest of it."""

    offsets: Floats
    """By region: the sum of its pixels' Lab, less the backdrop's."""
    around: Regions
    """By region: how often the rest of the product is met at `_REACH` from it."""
    stark_around: Regions
    """By region: how often that pixel is stark."""
    stark: int
    """The stark pixels in the rest of the product."""
    vivid: int


@inner
def _squared_offset(residual: Planes, y: int, x: int) -> float:
    return float(residual[0, y, x] ** 2 + residual[1, y, x] ** 2 + residual[2, y, x] ** 2)


@inner
def _one_if_beyond(squared_offset: float, distance: float) -> int:
    """Adding this is faster than branching, since a print makes the outcome erratic."""
    return 1 if squared_offset > distance**2 else 0


@inner
def _survey(labels: Regions, count: int, product: Mask, residual: Planes) -> _Survey:
    height, width = labels.shape
    offsets = np.zeros((count, 3))
    around, stark_around = np.zeros(count, np.int32), np.zeros(count, np.int32)
    stark = vivid = 0
    for y in range(height):
        for x in range(width):
            region = labels[y, x]
            if region:
                for channel in range(3):
                    offsets[region, channel] += residual[channel, y, x]
                for dy, dx in _AROUND:
                    v, u = min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1)
                    if product[v, u] and not labels[v, u]:
                        around[region] += 1
                        offset = _squared_offset(residual, v, u)
                        stark_around[region] += _one_if_beyond(offset, _STARK)
            elif product[y, x]:
                offset = _squared_offset(residual, y, x)
                stark += _one_if_beyond(offset, _STARK)
                vivid += _one_if_beyond(offset, _VIVID)
    return _Survey(offsets, around, stark_around, stark, vivid)


@kernel
def _judge(labels: Regions, areas: Regions, product: Mask, residual: Planes, exact: float) -> Mask:
    """Say of each backdrop-coloured region whether it is a hole."""
    survey = _survey(labels, len(areas), product, residual)
    holes = np.zeros(len(areas), np.bool_)
    for region in range(1, len(areas)):
        if survey.stark_around[region] <= _FRAMED * survey.around[region]:
            continue
        area = areas[region]
        sums = survey.offsets[region]
        light, a, b = sums[0] / area, sums[1] / area, sums[2] / area
        tint = (a**2 + b**2) / _TINTED**2
        if area > _OUTLINED * survey.stark:
            is_ring = _RING * survey.vivid > survey.stark
            holes[region] = is_ring and light**2 + tint < exact**2
        else:  # a hole lies in the product's shadow, so it may be darker but never brighter
            holes[region] = -_SHADED * exact < light < exact and tint < exact**2
    return holes


def find_holes(product: Mask, backdrop: Backdrop) -> Mask | None:
    """Return the backdrop that shows through the product, or that the flood could not reach."""
    labels, areas = label_regions(product & resembling(backdrop, _RESEMBLES))
    exact = _EXACT + _EXACT_BY_NOISE * backdrop.noise
    chosen = _judge(labels, areas, product, backdrop.residual, exact)
    return select(labels, chosen) if chosen.any() else None


@inner
def _gaps(product: Mask, lab: Planes) -> tuple[Regions, int]:
    """Find the gaps in each column of a product that have the same colour above and below.

    Returns a row of (top, bottom, x) for each, and the number of columns that the product is in.
    """
    height, width = product.shape
    gaps = np.empty((height * width // 2, 3), np.int32)
    count = columns = 0
    for x in range(width):
        first = last = -1  # the rows in which the product has been met so far
        for y in range(height):
            if not product[y, x]:
                continue
            if first < 0:
                first = y
                columns += 1
            elif y > last + 1:
                top = last + 1
                above, below = max(last - 1, first), min(y + 1, height - 1)
                same = squared_difference(lab, above, x, below, x) < _SAME_BEYOND**2
                in_handle = y - top > _HANDLE * (top - first)
                if same and not in_handle:
                    gaps[count, 0], gaps[count, 1], gaps[count, 2] = top, y, x
                    count += 1
            last = y
    return gaps[:count], columns


@kernel
def _restore_bands(product: Mask, lab: Planes, across: float) -> None:
    """Give back, in place, level bands that cut a product in two.

    A white stripe across a shirt runs out into a white backdrop. It is known by its two straight
    edges, as long as the share `across` of the product's width, with the same colour beyond each.
    """
    gaps, columns = _gaps(product, lab)
    # lengths[top, bottom] counts the columns in which exactly those rows are missing.
    lengths = np.zeros((len(product) + 1, len(product) + 1), np.int16)
    for top, bottom, _ in gaps:
        lengths[top, bottom] += 1
    for top, bottom, x in gaps:
        if lengths[top, bottom] > max(across * columns, _SLENDER * (bottom - top), _SHORTEST):
            for y in range(top, bottom):
                product[y, x] = True


def restore_stripes(product: Mask, lab: Planes, *, in_pieces: bool) -> None:
    """Give stripes back. An upright one must cut right through: trouser legs are no stripe."""
    _restore_bands(product, lab, _LEVEL_SPAN)
    if in_pieces:
        turned = product.T.copy()
        _restore_bands(turned, lab.transpose(0, 2, 1).copy(), _UPRIGHT_SPAN)
        product[:] = turned.T
