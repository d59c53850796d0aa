"""Model the backdrop from a photo's border.

Thresholds are in Lab units. They were tuned on flat shots from H&M and Myntra.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.masks.regions import Planes
from dyelot.numeric.compiled import inner, kernel
from dyelot.numeric.linear import solve_in_place

Floats = NDArray[np.float64]

_TRIMS = (9.0, 8.0, 6.0, 4.0, 3.0)  # border pixels further than this from the fit are left out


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


@inner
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
    products, used = np.zeros((6, 9)), np.zeros(len(border), np.bool_)  # summed over used pixels
    normal = np.empty((6, 6))
    for trim in _TRIMS:
        limit = max(trim**2, min(9 * squares / max(kept, 1), 36))
        squares = grain = kept = 0.0
        for side in range(4):
            cover[side] = sizes[side] = 0
        for i, row in enumerate(border):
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
            if used[i] != (miss < limit):
                used[i] = not used[i]
                for term in range(6):
                    for other in range(9):
                        products[term, other] += (2 * used[i] - 1) * row[term] * row[other]
        for term in range(6):
            for other in range(6):
                normal[term, other] = products[term, other]
            normal[term, term] += 0.05 if term else 1e-6
            for channel in range(3):
                surface[term, channel] = (
                    products[term, 6 + channel] - products[term, 0] * start[channel]
                )
        solve_in_place(normal, surface)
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
