"""Flood the backdrop inwards from the border.

Thresholds are in Lab units. They were tuned on flat shots from H&M and Myntra.
"""

import math

import numpy as np

from dyelot.masks.backdrop import Backdrop
from dyelot.masks.regions import (
    Mask,
    Planes,
    Regions,
    area,
    grow,
    include,
    invert,
    keep_within,
    reached_from_border,
)
from dyelot.numeric.compiled import inner, kernel

_NO_HOLES = np.zeros((0, 0), np.bool_)
_NEIGHBOURS = ((1, 0), (-1, 0), (0, 1), (0, -1))

_EDGE, _EDGE_BY_GRAIN = 0.7, 2.5  # the flood stops at this steepness, plus this for each of grain
_BRIGHTER, _SHADOW, _TINTED = 2.0, 14.0, 4.0  # how far a flooded pixel may be from the fit
_SLACK = 2.0  # every such tolerance grows by this multiple of the backdrop's noise
_DULLING = 0.15  # the share of its chroma that a backdrop may lose in shadow
_SMEAR = 2.0  # JPEG smears colour this many times as far as lightness

_STARK = 15.0  # a pixel this far from the fit is plainly product
_MOSTLY_STARK = 0.5  # with a larger share of such pixels, a product is not pale
_RIPPLE, _RIPPLE_TINT = 2.5, 8.0  # how far JPEG's ringing moves the backdrop
_GENTLEST, _STEEPEST = 0.2, 4.5  # how fast a soft shadow darkens, a pixel
_DEEPEST = 28.0  # and how far

_HALO = 4  # pixels of backdrop that edges and JPEG ringing keep from the flood
_HALO_OFFSET = 2.0  # how far they may be from the fit
_FRINGE_REACH = 2  # pixels from a fringe to the product that casts it
_FRINGE_SOURCE = 12.0  # that product is further than this from the fit
_FRINGE_OFFSET, _FRINGE_SHARE = 30.0, 0.4  # its fringe is nearer than this, and than this share


@kernel
def _within(residual: Planes, darker: float, brighter: float, tinted: float) -> Mask:
    _, height, width = residual.shape
    out = np.empty((height, width), np.bool_)
    low, high = np.float32(-darker), np.float32(brighter)
    tint = np.float32(tinted**2)
    light, a, b = residual[0].ravel(), residual[1].ravel(), residual[2].ravel()
    flat = out.ravel()
    for i in range(len(flat)):  # with `&`, not `and`, many pixels are tested at once
        flat[i] = (light[i] > low) & (light[i] < high) & (a[i] * a[i] + b[i] * b[i] < tint)
    return out


def resembling(backdrop: Backdrop, tolerance: float) -> Mask:
    """Return the pixels within `tolerance`, plus the backdrop's noise, of its surface."""
    limit = tolerance + _SLACK * backdrop.noise
    return _within(backdrop.residual, limit, limit, _SMEAR * limit)


def flood(backdrop: Backdrop, steep: Planes, holes: Mask | None = None) -> Mask:
    """Return the backdrop that can be reached from the border without crossing an edge.

    Stopping at edges, not at a change of colour, finds white on white and lets soft shadows in.
    With `holes`, the ringing and shadows round those are taken too.
    """
    _, a, b = backdrop.colour.tolist()
    chroma = math.hypot(a, b)
    seeds = _NO_HOLES if holes is None else holes
    return _flood(backdrop.residual, steep, seeds, backdrop.noise, backdrop.grain, chroma)


@kernel
def _flood(
    residual: Planes, steep: Planes, holes: Mask, noise: float, grain: float, chroma: float
) -> Mask:
    slack = _SLACK * noise
    tinted = _TINTED + slack + _DULLING * chroma
    shaded = _within(residual, _SHADOW + slack, _BRIGHTER + slack, tinted)
    edges = grow(_steeper_than(steep, _EDGE + _EDGE_BY_GRAIN * grain))  # seals a faint outline
    reached = reached_from_border(keep_within(invert(edges), shaded))
    include(reached, holes)

    stark = invert(_within(residual, _STARK, _STARK, _STARK))
    if area(stark) > _MOSTLY_STARK * (reached.size - area(reached)):
        _seep(residual, reached, _beside(stark), _RIPPLE + slack, tinted + _RIPPLE_TINT - _TINTED)

    halo = _within(residual, _HALO_OFFSET + slack, _HALO_OFFSET + slack, _HALO_OFFSET + slack)
    _add_fringe(residual, reached, halo)
    for step in range(_HALO):
        include(reached, keep_within(grow(reached), shaded if step == 0 else halo))
    return reached


@inner
def _steeper_than(steep: Planes, limit: float) -> Mask:
    out = np.empty(steep.shape, np.bool_)
    flat, slopes = out.ravel(), steep.ravel()
    for i in range(len(flat)):
        flat[i] = slopes[i] > np.float32(limit)
    return out


@inner
def _beside(stark: Mask) -> Mask:
    """Return what lies outside the stark pixels, less the narrow gaps where stripes lie."""
    well_clear = invert(grow(grow(grow(stark))))
    return grow(grow(grow(well_clear)))


@inner
def _seep(residual: Planes, reached: Mask, beside: Mask, ripple: float, tinted: float) -> None:
    """Go on past edges, in place: through ringing, and down the slope of shadows."""
    _, height, width = residual.shape
    waiting = np.empty(height * width, np.int32)
    count = _list_shore(reached, waiting)
    while count > 0:
        count -= 1
        y, x = divmod(waiting[count], width)
        for dy, dx in _NEIGHBOURS:
            v, u = y + dy, x + dx
            if not (0 <= v < height and 0 <= u < width) or reached[v, u]:
                continue
            here, there = residual[0, y, x], residual[0, v, u]
            ringing = abs(here) < ripple and abs(there) < ripple and beside[v, u]
            downhill = _GENTLEST < here - there < _STEEPEST and -_DEEPEST < there < 0
            untinted = residual[1, v, u] ** 2 + residual[2, v, u] ** 2 < tinted**2
            if (ringing or downhill) and untinted:
                reached[v, u] = True
                waiting[count] = v * width + u
                count += 1


@inner
def _list_shore(reached: Mask, places: Regions) -> int:
    """Write `y * width + x` of each reached pixel next to one that is not. Returns how many."""
    height, width = reached.shape
    count = 0
    for y in range(1, height - 1):
        above, row, below = reached[y - 1], reached[y], reached[y + 1]
        for x in range(1, width - 1):
            if row[x] and not (above[x] and below[x] and row[x - 1] and row[x + 1]):
                places[count] = y * width + x
                count += 1
    return count


@inner
def _padded_offsets(residual: Planes) -> Planes:
    """Return each pixel's squared distance from the fit, with `_FRINGE_REACH` zeros all round."""
    _, height, width = residual.shape
    offsets = np.zeros((height + 2 * _FRINGE_REACH, width + 2 * _FRINGE_REACH), np.float32)
    for y in range(height):
        light, a, b = residual[0, y], residual[1, y], residual[2, y]
        row = offsets[y + _FRINGE_REACH, _FRINGE_REACH:]
        for x in range(width):
            row[x] = light[x] ** 2 + a[x] ** 2 + b[x] ** 2
    return offsets


@inner
def _add_fringe(residual: Planes, reached: Mask, halo: Mask) -> None:
    """Add to `halo` the pixels that are mostly backdrop, next to something that plainly is not.

    These are the blur, ringing and contact shadow round a product. A white product has none.
    """
    _, height, width = residual.shape
    offsets = _padded_offsets(residual)
    for y in range(height):
        for x in range(width):
            if reached[y, x] | halo[y, x]:
                continue
            own = offsets[y + _FRINGE_REACH, x + _FRINGE_REACH]
            if own < _FRINGE_OFFSET**2:
                most = np.float32(0)
                for v in range(3):
                    for u in range(3):
                        most = max(most, offsets[y + v * _FRINGE_REACH, x + u * _FRINGE_REACH])
                halo[y, x] = most > _FRINGE_SOURCE**2 and own < _FRINGE_SHARE**2 * most
