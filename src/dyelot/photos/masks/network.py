"""The mask network: which pixels show the goods on sale, and whether a person wears them.

For each cell of four by four pixels it predicts a linear rule over what a pixel looks like. So it
thinks at a coarse scale, yet its edges are sharp. `training/mask.py` fits it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import inner, kernel
from dyelot.numeric.networks import run_network
from dyelot.photos.masks.regions import Mask, Planes, outermost

FILE = "mask.onnx"
CELL = 4
TILE = 16  # the network's input is padded to a multiple of this

# The input's channels. Each lies within about 2 of zero, and the padding is zero.
CHANNELS = 7
_L, _A, _B, _OFF_BORDER, _LIGHTER, _STEEP, _OPAQUE = range(CHANNELS)
_MIDDLE_L, _SCALE_L, _SCALE_AB = 55.0, 30.0, 20.0
_FAINT = 5.0  # the Lab distance at which the channels of contrast are half spent


class MaskPrediction(NamedTuple):
    """What the network makes of a picture."""

    on_sale: Planes
    """Each pixel's log odds."""
    worn: bool


def border_colour(lab: Planes) -> NDArray[np.float32]:
    """Return the median Lab of a picture's outermost pixels: as a rule, the backdrop's."""
    border = outermost(lab)
    middle = border.shape[1] // 2
    border.partition(middle)
    return border[:, middle].copy()


@inner
def _eased(contrast: np.float32) -> np.float32:
    """Spend most of the range from -2 to 2 on faint contrasts, as of white on white."""
    return np.float32(2) * contrast / (abs(contrast) + np.float32(_FAINT))


@kernel
def network_input(lab: Planes, steep: Planes, visible: Mask, border: NDArray[np.float32]) -> Planes:
    """Return the channels of a picture, padded below and to the right."""
    height, width = steep.shape
    padded = TILE * math.ceil(height / TILE), TILE * math.ceil(width / TILE)
    out = np.zeros((CHANNELS, *padded), np.float32)
    border_l, border_a, border_b = border[0], border[1], border[2]
    for y in range(height):
        light, a, b = lab[0, y], lab[1, y], lab[2, y]
        for x in range(width):
            out[_L, y, x] = (light[x] - np.float32(_MIDDLE_L)) * np.float32(1 / _SCALE_L)
        for x in range(width):
            out[_A, y, x] = a[x] * np.float32(1 / _SCALE_AB)
        for x in range(width):
            out[_B, y, x] = b[x] * np.float32(1 / _SCALE_AB)
        for x in range(width):
            apart = (light[x] - border_l) ** 2 + (a[x] - border_a) ** 2 + (b[x] - border_b) ** 2
            out[_OFF_BORDER, y, x] = _eased(np.sqrt(apart))
        for x in range(width):
            out[_LIGHTER, y, x] = _eased(light[x] - border_l)
        for x in range(width):
            out[_STEEP, y, x] = _eased(np.float32(2) * steep[y, x])
        for x in range(width):
            if visible[y, x]:
                out[_OPAQUE, y, x] = 1
            else:
                out[:, y, x] = 0
                out[_OPAQUE, y, x] = -1
    return out


@kernel
def _apply_rules(rules: Planes, picture: Planes, height: int, width: int) -> Planes:
    """A cell's rule is a weight for each channel, and then a bias for each of its pixels."""
    odds = np.empty((height, picture.shape[2]), np.float32)
    weights = np.empty((CHANNELS, picture.shape[2]), np.float32)
    for y in range(height):
        row, cells = odds[y], rules[:, y // CELL]
        if y % CELL == 0:
            for channel in range(CHANNELS):
                for x in range(len(row)):
                    weights[channel, x] = cells[channel, x // CELL]
        for x in range(len(row)):
            row[x] = cells[CHANNELS + y % CELL * CELL + x % CELL, x // CELL]
        for channel in range(CHANNELS):
            for x in range(len(row)):
                row[x] += weights[channel, x] * picture[channel, y, x]
    return odds[:, :width].copy()


def predict_mask(
    lab: Planes, steep: Planes, visible: Mask, border: NDArray[np.float32]
) -> MaskPrediction:
    """Run the network."""
    picture = network_input(lab, steep, visible, border)
    rules, person = run_network(__package__, FILE, picture)
    return MaskPrediction(_apply_rules(rules, picture, *steep.shape), bool(person[0] > 0))
