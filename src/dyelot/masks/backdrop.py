"""Model the backdrop from a photo's border.

Thresholds are in Lab units. They were tuned on flat shots from H&M and Myntra.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.masks.regions import BOTTOM, RIGHT, SIDES, TOP, Planes, place_by_side
from dyelot.numeric.compiled import inner, kernel
from dyelot.numeric.linear import solve_in_place

Floats = NDArray[np.float64]

_TRIMS = (9.0, 8.0, 6.0, 4.0, 3.0)  # border pixels further than this from the fit are left out
_NOISE_TRIM, _WIDEST_TRIM = 3.0, 6.0  # noise widens a trim to this multiple of itself, up to this
_STUDIO_LIGHT, _STUDIO_CHROMA = 75.0, 10.0  # a studio's backdrop is lighter and duller than these
_STUDIO_FAVOUR = 2.0  # how much more such a colour counts as the start of the fit
_CANDIDATES = 24  # about this many border pixels are tried as that start
_ALIKE = 8.0  # the distance at which two border pixels stop resembling each other
_RIDGE, _LEVEL_RIDGE = 0.05, 1e-6  # the pull towards a flat surface, and towards the start's colour
_STEEPEST_GRAIN = 4.0  # a steeper pixel is an edge, and adds no more than this to the grain

_CALM, _ROUGH = 0.6, 2.5  # the grain under which a backdrop is calm, and over which it is none
SEEN = 0.1  # the least cover of a side on which the backdrop shows
# The sides' worth of cover that a backdrop needs if it is calm, and if it is not.
_CALM_STUDIO_COVER, _STUDIO_COVER = 1.5, 3.0
_CALM_OTHER_COVER, _OTHER_COVER = 2.2, 3.2

# A border has a row a pixel. It starts with the terms of its place: 1, u, v, u², v² and uv.
_TERMS = 6
_LAB = _TERMS  # the first of three columns
_STEEPNESS = _LAB + 3
_SIDE = _STEEPNESS + 1
_COLUMNS = _SIDE + 1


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
        return _is_studio(*self.colour.tolist())

    @property
    def is_plausible(self) -> bool:
        """Whether it explains enough of the border, calmly enough, to be a backdrop at all."""
        if self.grain > _ROUGH:
            return False
        calm = self.grain < _CALM
        covers: list[float] = sorted(self.cover.tolist())
        cover = sum(covers)
        sides_seen = len([side for side in covers if side > SEEN])
        if self.is_studio:
            return sides_seen >= 3 and cover > (_CALM_STUDIO_COVER if calm else _STUDIO_COVER)
        if calm and sides_seen == 4:
            return cover > _CALM_OTHER_COVER
        return cover > _OTHER_COVER


@inner
def _is_studio(light: float, a: float, b: float) -> bool:
    return light > _STUDIO_LIGHT and math.hypot(a, b) < _STUDIO_CHROMA


@kernel
def _border(lab: Planes, steep: Planes) -> Floats:
    """Return a row for every other pixel of the border. Opposite sides take turns."""
    _, height, width = lab.shape
    rows = np.empty((2 * (height + width), _COLUMNS))
    n = 0
    for side in SIDES:
        first = 1 if side in (BOTTOM, RIGHT) else 0
        length = width if side in (TOP, BOTTOM) else height
        for along in range(first, length, 2):
            y, x = place_by_side(side, along, 0, height, width)
            u, v = 2 * x / (width - 1) - 1, 2 * y / (height - 1) - 1
            for term, value in enumerate((1.0, u, v, u * u, v * v, u * v)):
                rows[n, term] = value
            for channel in range(3):
                rows[n, _LAB + channel] = lab[channel, y, x]
            rows[n, _STEEPNESS] = steep[y, x]
            rows[n, _SIDE] = side
            n += 1
    return rows[:n]


@inner
def _commonest(border: Floats) -> int:
    """Pick the border pixel that most others resemble, preferring light neutral ones."""
    best = 0
    most = 0.0
    for i in range(0, len(border), max(len(border) // _CANDIDATES, 1)):
        alike = 0.0
        for j in range(len(border)):
            apart = 0.0
            for column in range(_LAB, _LAB + 3):
                apart += (border[i, column] - border[j, column]) ** 2
            alike += max(1 - apart / _ALIKE**2, 0.0)
        if _is_studio(border[i, _LAB], border[i, _LAB + 1], border[i, _LAB + 2]):
            alike *= _STUDIO_FAVOUR
        if alike > most:
            best, most = i, alike
    return best


@inner
def _squared_miss(border: Floats, i: int, start: Floats, surface: Floats) -> float:
    miss = 0.0
    for channel in range(3):
        off = border[i, _LAB + channel] - start[channel]
        for term in range(_TERMS):
            off -= border[i, term] * surface[term, channel]
        miss += off**2
    return miss


@inner
def _add_products(products: Floats, border: Floats, i: int, sign: float) -> None:
    for term in range(_TERMS):
        for column in range(_LAB + 3):
            products[term, column] += sign * border[i, term] * border[i, column]


@inner
def _solve_surface(products: Floats, start: Floats, surface: Floats) -> None:
    """Write the least-squares surface, as an offset from `start`, into `surface`."""
    normal = np.empty((_TERMS, _TERMS))
    for term in range(_TERMS):
        for other in range(_TERMS):
            normal[term, other] = products[term, other]
        normal[term, term] += _LEVEL_RIDGE if term == 0 else _RIDGE
        for channel in range(3):
            of_start = products[term, 0] * start[channel]
            surface[term, channel] = products[term, _LAB + channel] - of_start
    solve_in_place(normal, surface)


@inner
def _cover_and_grain(border: Floats, kept: NDArray[np.bool_]) -> tuple[Floats, float]:
    cover, sizes = np.zeros(len(SIDES)), np.zeros(len(SIDES))
    steepness = 0.0
    count = 0
    for i in range(len(border)):
        side = int(border[i, _SIDE])
        sizes[side] += 1
        if kept[i]:
            cover[side] += 1
            steepness += min(border[i, _STEEPNESS], _STEEPEST_GRAIN)
            count += 1
    for side in SIDES:
        cover[side] /= max(sizes[side], 1)
    return cover, steepness / max(count, 1)


@kernel
def _fit(border: Floats) -> tuple[Floats, Floats, float, float]:
    """Return the surface, a row a term and a column a channel, with its cover, noise and grain."""
    start = border[_commonest(border), _LAB : _LAB + 3]
    surface = np.zeros((_TERMS, 3))  # an offset from `start`, so that the ridge pulls towards flat
    kept = np.zeros(len(border), np.bool_)
    products = np.zeros((_TERMS, _LAB + 3))  # each term by each term and channel, over those kept
    squares = 0.0
    count = 0
    for trim in _TRIMS:
        limit = max(trim**2, min(_NOISE_TRIM**2 * squares / max(count, 1), _WIDEST_TRIM**2))
        squares = 0.0
        count = 0
        for i in range(len(border)):
            miss = _squared_miss(border, i, start, surface)
            fits = miss < limit
            if fits:
                squares += miss
                count += 1
            if fits != kept[i]:
                kept[i] = fits
                _add_products(products, border, i, 1.0 if fits else -1.0)
        _solve_surface(products, start, surface)
    for channel in range(3):
        surface[0, channel] += start[channel]
    cover, grain = _cover_and_grain(border, kept)
    return surface, cover, math.sqrt(squares / max(count, 1)), grain


@kernel
def _residual(lab: Planes, surface: Floats) -> Planes:
    _, height, width = lab.shape
    out = np.empty((3, height, width), np.float32)
    step = np.float32(2 / (width - 1))
    for channel in range(3):
        constant, by_u, by_v, by_uu, by_vv, by_uv = surface[:, channel]
        for y in range(height):
            v = 2 * y / (height - 1) - 1
            level = np.float32(constant + by_v * v + by_vv * v * v)
            slope = np.float32(by_u + by_uv * v)
            bend = np.float32(by_uu)
            source, row = lab[channel, y], out[channel, y]
            for x in range(width):
                u = np.float32(x) * step - np.float32(1)
                row[x] = source[x] - (level + u * (slope + u * bend))
    return out


def fit_backdrop(lab: Planes, steep: Planes) -> Backdrop:
    """Fit a quadratic Lab surface to the border, trimming what does not belong to it."""
    surface, cover, noise, grain = _fit(_border(lab, steep))
    return Backdrop(surface[0], _residual(lab, surface), cover, noise, grain)
