"""Flood the backdrop inwards from the border.

Thresholds are in Lab units. They were tuned on flat shots from H&M and Myntra.
"""

import math

import numpy as np

from dyelot.masks.backdrop import Backdrop
from dyelot.masks.regions import (
    Mask,
    Planes,
    area,
    grow,
    invert,
    keep_within,
    reached_from_border,
)
from dyelot.numeric.compiled import inner, kernel

_EDGE = 0.7  # steepness, above the backdrop's own, at which the flood stops
_BRIGHTER, _SHADOW, _TINTED = 2.0, 14.0, 4.0  # how far a flooded pixel may be from the fit
_HALO = 4  # pixels of backdrop that edges and JPEG ringing keep from the flood
_NO_HOLES = np.zeros((0, 0), np.bool_)
_STARK = 15.0  # a pixel this far from the fit is plainly product
_RIPPLE, _RIPPLE_TINT = 2.5, 8.0  # how far JPEG's ringing moves the backdrop
_STEEPEST, _DEEPEST = 4.5, 28.0  # how fast a soft shadow darkens, a pixel, and how far


@kernel
def _within(residual: Planes, darker: float, brighter: float, tinted: float) -> Mask:
    _, height, width = residual.shape
    out = np.empty((height, width), np.bool_)
    low, high, tint = np.float32(-darker), np.float32(brighter), np.float32(tinted**2)
    light, a, b, flat = residual[0].ravel(), residual[1].ravel(), residual[2].ravel(), out.ravel()
    for i in range(len(flat)):
        flat[i] = (light[i] > low) & (light[i] < high) & (a[i] * a[i] + b[i] * b[i] < tint)
    return out


def resembling(backdrop: Backdrop, tolerance: float) -> Mask:
    """Return the pixels within `tolerance`, plus the backdrop's noise, of its surface."""
    limit = tolerance + 2 * backdrop.noise
    return _within(backdrop.residual, limit, limit, 2 * limit)  # JPEG smears colour most


def flood(backdrop: Backdrop, steep: Planes, holes: Mask | None = None) -> Mask:
    """Return the backdrop that can be reached from the border without crossing an edge.

    Stopping at edges, not at a change of colour, finds white on white and lets soft shadows in.
    With `holes`, the ringing and shadows round those are taken too.
    """
    chroma = math.hypot(*backdrop.colour[1:].tolist())
    seeds = _NO_HOLES if holes is None else holes
    return _flood(backdrop.residual, steep, seeds, backdrop.noise, backdrop.grain, chroma)


@kernel
def _flood(
    residual: Planes, steep: Planes, holes: Mask, noise: float, grain: float, chroma: float
) -> Mask:
    slack = 2 * noise
    tinted = _TINTED + slack + 0.15 * chroma  # shadows dull a colour
    shaded = _within(residual, _SHADOW + slack, _BRIGHTER + slack, tinted)
    edges, limit = np.empty(steep.shape, np.bool_), np.float32(_EDGE + 2.5 * grain)
    flat, slopes = edges.ravel(), steep.ravel()
    for i in range(len(flat)):
        flat[i] = slopes[i] > limit
    open_ = invert(grow(edges))  # grown, to seal gaps in a faint outline
    reached = reached_from_border(keep_within(open_, shaded))
    flat, seeds = reached.ravel(), holes.ravel()
    for i in range(len(seeds)):
        flat[i] |= seeds[i]
    stark = invert(_within(residual, _STARK, _STARK, _STARK))
    if 2 * area(stark) > reached.size - area(reached):  # no pale product is at risk
        beside = grow(grow(grow(invert(grow(grow(grow(stark)))))))  # not between, where stripes lie
        _seep(residual, reached, beside, _RIPPLE + slack, tinted + _RIPPLE_TINT - _TINTED)
    halo = _within(residual, 2 + slack, 2 + slack, 2 + slack)
    _add_fringe(residual, reached, halo)
    for step in range(_HALO):
        more = keep_within(grow(reached), halo if step else shaded).ravel()
        for i in range(len(flat)):
            flat[i] |= more[i]
    return reached


@inner
def _seep(residual: Planes, reached: Mask, beside: Mask, ripple: float, tinted: float) -> None:
    """Go on past edges, in place: through ringing, and down the slope of shadows."""
    _, height, width = residual.shape
    queue, count = np.empty(height * width, np.int32), 0
    for y in range(1, height - 1):
        above, row, below = reached[y - 1], reached[y], reached[y + 1]
        for x in range(1, width - 1):
            queue[count] = y * width + x
            count += row[x] & ~(above[x] & below[x] & row[x - 1] & row[x + 1])
    while count:
        count -= 1
        y, x = divmod(queue[count], width)
        for side in range(4):
            v, u = y + (side == 0) - (side == 1), x + (side == 2) - (side == 3)
            if 0 <= v < height and 0 <= u < width and not reached[v, u]:
                here, there = residual[0, y, x], residual[0, v, u]
                level = abs(here) < ripple and abs(there) < ripple and beside[v, u]
                downhill = 0.2 < here - there < _STEEPEST and -_DEEPEST < there < 0
                if (level or downhill) and residual[1, v, u] ** 2 + residual[
                    2, v, u
                ] ** 2 < tinted**2:
                    reached[v, u], queue[count] = True, v * width + u
                    count += 1


@inner
def _add_fringe(residual: Planes, reached: Mask, halo: Mask) -> None:
    """Add to `halo` the pixels that are mostly backdrop, next to something that plainly is not.

    These are the blur, ringing and contact shadow round a product. A white product has none.
    """
    _, height, width = residual.shape
    offset = np.zeros((height + 4, width + 4), np.float32)
    for y in range(height):
        light, a, b, row = residual[0, y], residual[1, y], residual[2, y], offset[y + 2, 2:]
        for x in range(width):
            row[x] = light[x] ** 2 + a[x] ** 2 + b[x] ** 2
    for y in range(height):
        for x in range(width):
            if not (reached[y, x] | halo[y, x]) and offset[y + 2, x + 2] < 30**2:
                most = np.float32(0)
                for v in range(0, 5, 2):
                    for u in range(0, 5, 2):
                        most = max(most, offset[y + v, x + u])
                halo[y, x] = most > 12**2 and offset[y + 2, x + 2] < 0.4**2 * most
