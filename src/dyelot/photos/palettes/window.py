"""The product at one size and place, as the family network is shown it.

The window follows the product's centre and spread, and pixels count by how sure the mask is. So
nothing jumps when a photo is saved again, and little depends on what surrounds the product.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import inner, kernel
from dyelot.photos.images.sample import Pixels, Sample
from dyelot.photos.masks.find import Product
from dyelot.photos.masks.regions import Planes

SIDE = 40
CHANNELS = 8
L, A, B, ON_SALE, STEEP, GRAIN, RIPPLE_ACROSS, RIPPLE_DOWN = range(CHANNELS)
"""`GRAIN` is contrast too fine for `STEEP`. All but `ON_SALE` are eased or scaled to about 1."""
MIDDLE_L, SCALE_L, SCALE_AB = 55.0, 30.0, 20.0

_REACH = 2.2  # standard deviations of the product that the window spans each way
_LEAST_SPREAD = 0.3  # pixels
_SURE = 3.0  # the log odds beyond which a pixel counts wholly, or not at all
_AROUND = 0.02  # what other pixels count for, so that a cell outside the product has a colour
_HALF_STEEP, _HALF_GRAIN = 5.0, 20.0  # the Lab slope and the sRGB step that are eased to 1


@inner
def _weight(odds: np.float32) -> np.float32:
    return min(max(np.float32(0.5) + odds * np.float32(0.5 / _SURE), np.float32(0)), np.float32(1))


@inner
def _eased(value: np.float32, half: float) -> np.float32:
    return np.float32(2) * value / (value + np.float32(half))


@inner
def _places(profile: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the centre of each cell along one axis, given the product's area along it."""
    total = first = second = 1e-6
    for place in range(len(profile)):
        total += profile[place]
        first += profile[place] * place
        second += profile[place] * place**2
    centre = first / total
    spread = math.sqrt(max(second / total - centre**2, _LEAST_SPREAD**2))
    places = np.empty(SIDE, np.float32)
    for cell in range(SIDE):
        middle = centre + _REACH * spread * (2 * (cell + 0.5) / SIDE - 1)
        places[cell] = min(max(middle, 0), len(profile) - 1)
    return places


@inner
def _cell_centres(odds: Planes) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    height, width = odds.shape
    by_row, by_column = np.zeros(height, np.float32), np.zeros(width, np.float32)
    for y in range(height):
        in_row = np.float32(0)
        for x in range(width):
            in_row += _weight(odds[y, x])
            by_column[x] += _weight(odds[y, x])
        by_row[y] = in_row
    return _places(by_row), _places(by_column)


@kernel
def _window(
    lab: Planes, steep: Planes, odds: Planes, smooth: Pixels, sharp: Pixels, ripple: Pixels
) -> Planes:
    height, width = odds.shape
    rows, columns = _cell_centres(odds)

    out = np.empty((CHANNELS, SIDE, SIDE), np.float32)
    for row in range(SIDE):
        for column in range(SIDE):
            top, left = int(rows[row]), int(columns[column])
            down, across = rows[row] - np.float32(top), columns[column] - np.float32(left)
            on_sale = total = light = a = b = np.float32(0)
            slope = grain = sideways = upright = np.float32(0)
            for corner in range(4):
                y = np.uint64(min(top + corner // 2, height - 1))
                x = np.uint64(min(left + corner % 2, width - 1))
                near = down if corner // 2 else np.float32(1) - down
                near *= across if corner % 2 else np.float32(1) - across
                sure = _weight(odds[y, x])
                on_sale += near * sure
                weight = near * (sure + np.float32(_AROUND))
                total += weight
                light += weight * lab[0, y, x]
                a += weight * lab[1, y, x]
                b += weight * lab[2, y, x]
                slope += weight * steep[y, x]
                grain += weight * abs(np.float32(sharp[y, x, 1]) - np.float32(smooth[y, x, 1]))
                sideways += weight * ripple[0, y, x]
                upright += weight * ripple[1, y, x]
            each = np.float32(1) / total
            out[L, row, column] = (light * each - np.float32(MIDDLE_L)) * np.float32(1 / SCALE_L)
            out[A, row, column] = a * each * np.float32(1 / SCALE_AB)
            out[B, row, column] = b * each * np.float32(1 / SCALE_AB)
            out[ON_SALE, row, column] = on_sale
            out[STEEP, row, column] = _eased(slope * each, _HALF_STEEP)
            out[GRAIN, row, column] = _eased(grain * each, _HALF_GRAIN)
            out[RIPPLE_ACROSS, row, column] = _eased(sideways * each, _HALF_GRAIN)
            out[RIPPLE_DOWN, row, column] = _eased(upright * each, _HALF_GRAIN)
    return out


def window_on(sample: Sample, product: Product) -> Planes:
    """Return an array of shape (`CHANNELS`, `SIDE`, `SIDE`)."""
    lab, steep, _, _ = product.features
    return _window(lab, steep, product.logits, sample.smooth, sample.sharp, sample.contrast)
