"""Model the backdrop from a photo's border, and flood it inwards.

Thresholds are in Lab units. They were tuned on flat shots from H&M and Myntra.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.compiled import kernel
from dyelot.linear import solve_in_place
from dyelot.product.regions import Mask, Planes, grow, reached_from_border

Floats = NDArray[np.float64]

_TRIMS = (9.0, 8.0, 6.0, 4.0, 3.0)  # border pixels further than this from the fit are left out
_EDGE = 0.7  # steepness, above the backdrop's own, at which the flood stops
_BRIGHTER, _SHADOW, _TINTED = 2.0, 14.0, 4.0  # how far a flooded pixel may be from the fit
_HALO = 4  # pixels of backdrop that edges and JPEG ringing keep from the flood


class Backdrop(NamedTuple):
    """A smooth surface fitted to the border."""

    colour: Floats
    """Its Lab at the picture's centre."""
    residual: Planes
    """The picture less the surface, of shape (3, height, width)."""
    cover: Floats
    """The share of each side that it explains: top, bottom, left, right."""
    noise: float
    """The root mean square of the residual where it does."""
    grain: float
    """The mean steepness there."""

    @property
    def is_studio(self) -> bool:
        """Whether it is light and neutral, as nearly all backdrops are and few products."""
        return bool(self.colour[0] > 75 and math.hypot(self.colour[1], self.colour[2]) < 10)

    @property
    def is_plausible(self) -> bool:
        """Whether it explains enough of the border, calmly enough, to be a backdrop at all."""
        least, second, *_ = cover = sorted(self.cover.tolist())
        if self.grain > 2.5:
            return False
        if self.is_studio:
            return bool(sum(cover) > 1.5 and second > 0.1 and (self.grain < 0.6 or sum(cover) > 3))
        return bool(sum(cover) > 3.2 or (sum(cover) > 2.2 and least > 0.1 and self.grain < 0.6))


@kernel
def _border(lab: Planes, steep: Planes) -> Floats:
    """Return a row a border pixel: six quadratic terms of its place, Lab, steepness and side."""
    _, height, width = lab.shape
    rows = np.empty((2 * (height + width), 11))
    n = 0
    for side in range(4):
        for i in range(side % 2, width if side < 2 else height, 2):
            y = i if side > 1 else side * (height - 1)
            x = i if side < 2 else (side - 2) * (width - 1)
            u, v = 2 * x / (width - 1) - 1, 2 * y / (height - 1) - 1
            for column, value in enumerate((1.0, u, v, u * u, v * v, u * v)):
                rows[n, column] = value
            for channel in range(3):
                rows[n, 6 + channel] = lab[channel, y, x]
            rows[n, 9], rows[n, 10] = steep[y, x], side
            n += 1
    return rows[:n]


@kernel
def _commonest(border: Floats) -> int:
    """Pick the border pixel that most others resemble, preferring light neutral ones."""
    best, most = 0, 0.0
    for i in range(0, len(border), max(len(border) // 24, 1)):
        alike = 0.0
        for j in range(len(border)):
            apart = 0.0
            for channel in range(6, 9):
                apart += (border[i, channel] - border[j, channel]) ** 2
            alike += max(1 - apart / 64, 0.0)
        if border[i, 6] > 75 and math.hypot(border[i, 7], border[i, 8]) < 10:
            alike *= 2
        if alike > most:
            best, most = i, alike
    return best


@kernel
def _fit(border: Floats) -> tuple[Floats, Floats, float, float]:
    start = border[_commonest(border), 6:9]
    surface = np.zeros((6, 3))  # as an offset from `start`, so that the ridge pulls towards flat
    cover, sizes = np.zeros(4), np.zeros(4)
    squares = grain = kept = 0.0
    for trim in _TRIMS:
        normal, sides = np.zeros((6, 6)), np.zeros((6, 3))
        limit = max(trim**2, min(9 * squares / max(kept, 1), 36))
        squares = grain = kept = 0.0
        for side in range(4):
            cover[side] = sizes[side] = 0
        for row in border:
            miss = 0.0
            for channel in range(3):
                off = row[6 + channel] - start[channel]
                for term in range(6):
                    off -= row[term] * surface[term, channel]
                miss += off**2
            sizes[int(row[10])] += 1
            if miss < limit:
                cover[int(row[10])] += 1
                squares, grain, kept = squares + miss, grain + min(row[9], 4.0), kept + 1
                for term in range(6):
                    for other in range(6):
                        normal[term, other] += row[term] * row[other]
                    for channel in range(3):
                        sides[term, channel] += row[term] * (row[6 + channel] - start[channel])
        for term in range(6):
            normal[term, term] += 0.05 if term else 1e-9
        solve_in_place(normal, sides)
        surface = sides
    for channel in range(3):
        surface[0, channel] += start[channel]
    for side in range(4):
        cover[side] /= max(sizes[side], 1)
    return surface, cover, math.sqrt(squares / max(kept, 1)), grain / max(kept, 1)


@kernel
def _residual(lab: Planes, surface: Floats) -> Planes:
    _, height, width = lab.shape
    out = np.empty((3, height, width), np.float32)
    step = np.float32(2 / (width - 1))
    for channel in range(3):
        c = surface[:, channel]
        for y in range(height):
            v = 2 * y / (height - 1) - 1
            level = np.float32(c[0] + c[2] * v + c[4] * v * v)
            slope, bend = np.float32(c[1] + c[5] * v), np.float32(c[3])
            source, row = lab[channel, y], out[channel, y]
            for x in range(width):
                u = np.float32(x) * step - np.float32(1)
                row[x] = source[x] - (level + u * (slope + u * bend))
    return out


def fit_backdrop(lab: Planes, steep: Planes) -> Backdrop:
    """Fit a quadratic Lab surface to the border, trimming what does not belong to it."""
    surface, cover, noise, grain = _fit(_border(lab, steep))
    return Backdrop(surface[0], _residual(lab, surface), cover, noise, grain)


@kernel
def _within(residual: Planes, darker: float, brighter: float, tinted: float) -> Mask:
    _, height, width = residual.shape
    out = np.empty((height, width), np.bool_)
    low, high, tint = np.float32(-darker), np.float32(brighter), np.float32(tinted**2)
    for y in range(height):
        light, a, b, row = residual[0, y], residual[1, y], residual[2, y], out[y]
        for x in range(width):
            row[x] = (light[x] > low) & (light[x] < high) & (a[x] ** 2 + b[x] ** 2 < tint)
    return out


def resembling(backdrop: Backdrop, tolerance: float) -> Mask:
    """Return the pixels within `tolerance`, plus the backdrop's noise, of its surface."""
    limit = tolerance + 2 * backdrop.noise
    return _within(backdrop.residual, limit, limit, limit)


def flood(backdrop: Backdrop, steep: Planes) -> Mask:
    """Return the backdrop that can be reached from the border without crossing an edge.

    Stopping at edges, not at a change of colour, finds white on white and lets soft shadows in.
    """
    slack = 2 * backdrop.noise
    tinted = _TINTED + slack + 0.15 * math.hypot(*backdrop.colour[1:])  # shadows dull a colour
    shaded = _within(backdrop.residual, _SHADOW + slack, _BRIGHTER + slack, tinted)
    walls = grow(steep > _EDGE + 2.5 * backdrop.grain)  # grown, to seal gaps in a faint outline
    reached = reached_from_border(shaded & ~walls)
    halo = resembling(backdrop, 2.0) | _fringe(backdrop.residual, reached)
    reached = grow(reached) & shaded
    for _ in range(_HALO - 1):
        reached |= grow(reached) & halo
    return reached


@kernel
def _fringe(residual: Planes, reached: Mask) -> Mask:
    """Return the pixels that are mostly backdrop, next to something that plainly is not.

    These are the blur, ringing and contact shadow round a product. A white product has none.
    """
    _, height, width = residual.shape
    offset = np.zeros((height + 4, width + 4), np.float32)
    for y in range(height):
        light, a, b, row = residual[0, y], residual[1, y], residual[2, y], offset[y + 2, 2:]
        for x in range(width):
            row[x] = light[x] ** 2 + a[x] ** 2 + b[x] ** 2
    fringe = np.zeros((height, width), np.bool_)
    for y in range(height):
        for x in range(width):
            if not reached[y, x] and offset[y + 2, x + 2] < 30**2:
                most = np.float32(0)
                for v in range(0, 5, 2):
                    for u in range(0, 5, 2):
                        most = max(most, offset[y + v, x + u])
                fringe[y, x] = most > 12**2 and offset[y + 2, x + 2] < 0.4**2 * most
    return fringe
