"""Run the mask network, which predicts the product's pixels and whether a person wears it.

For each cell of 4x4 pixels, the network outputs the weights of a linear classifier over a pixel's
input channels. The network can therefore run at a low resolution and still give sharp edges.
`training/mask.py` trains it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import kernel, kernel_helper
from dyelot.numeric.networks import run_network
from dyelot.photos.masks.regions import Mask, Planes, border_pixels

MODEL_FILE = "mask.onnx"
CELL_SIDE = 4  # pixels
_PAD_MULTIPLE = 16  # the height and width of the network's input are padded to a multiple of this

# The network's input channels. Their values lie between about -2 and 2, and the padding is zero.
CHANNELS = 7
_L, _A, _B, _BORDER_DISTANCE, _L_ABOVE_BORDER, _GRADIENT, _OPAQUE = range(CHANNELS)
_CENTRE_L, _SCALE_L, _SCALE_AB = 55.0, 30.0, 20.0
_HALF_SATURATION = 5.0  # the contrast in Lab units that `_squash` maps to 1, half of its maximum


class MaskPrediction(NamedTuple):
    """The mask network's prediction for one photo."""

    logits: Planes
    """Shape (height, width): the log odds that each pixel shows the product."""
    is_worn: bool
    """Whether a person wears the product."""


def border_colour(lab: Planes) -> NDArray[np.float32]:
    """Return the median Lab colour of an image's border pixels, which is usually the backdrop's."""
    pixels = border_pixels(lab)
    middle = pixels.shape[1] // 2
    pixels.partition(middle)
    return pixels[:, middle].copy()


@kernel_helper
def _squash(contrast: np.float32) -> np.float32:
    """Map a contrast in Lab units to the range -2 to 2 with a softsign curve.

    Most of the range goes to faint contrasts, such as a white garment on a white backdrop.
    """
    return np.float32(2) * contrast / (abs(contrast) + np.float32(_HALF_SATURATION))


@kernel
def network_input(
    lab: Planes, gradient: Planes, visible: Mask, border_lab: NDArray[np.float32]
) -> Planes:
    """Return the mask network's input, of shape (`CHANNELS`, padded height, padded width).

    The channels are scaled L, a and b, the distance from the border's colour, the lightness
    relative to the border's, the gradient magnitude, and 1 for a visible pixel or -1 for a
    transparent one. Zeros pad the image at the bottom and on the right.
    """
    height, width = gradient.shape
    padded_shape = (
        _PAD_MULTIPLE * math.ceil(height / _PAD_MULTIPLE),
        _PAD_MULTIPLE * math.ceil(width / _PAD_MULTIPLE),
    )
    out = np.zeros((CHANNELS, *padded_shape), np.float32)
    border_l, border_a, border_b = border_lab[0], border_lab[1], border_lab[2]
    for y in range(height):
        lightness, a, b = lab[0, y], lab[1, y], lab[2, y]
        for x in range(width):
            out[_L, y, x] = (lightness[x] - np.float32(_CENTRE_L)) * np.float32(1 / _SCALE_L)
        for x in range(width):
            out[_A, y, x] = a[x] * np.float32(1 / _SCALE_AB)
        for x in range(width):
            out[_B, y, x] = b[x] * np.float32(1 / _SCALE_AB)
        for x in range(width):
            squared_distance = (
                (lightness[x] - border_l) ** 2 + (a[x] - border_a) ** 2 + (b[x] - border_b) ** 2
            )
            out[_BORDER_DISTANCE, y, x] = _squash(np.sqrt(squared_distance))
        for x in range(width):
            out[_L_ABOVE_BORDER, y, x] = _squash(lightness[x] - border_l)
        for x in range(width):
            out[_GRADIENT, y, x] = _squash(np.float32(2) * gradient[y, x])
        for x in range(width):
            if visible[y, x]:
                out[_OPAQUE, y, x] = 1
            else:
                out[:, y, x] = 0
                out[_OPAQUE, y, x] = -1
    return out


@kernel
def _pixel_logits(cell_weights: Planes, inputs: Planes, height: int, width: int) -> Planes:
    """Return the log odds that each pixel shows the product, with shape (height, width).

    The mask network gives each cell (a square of 4x4 pixels) its own linear classifier, which is
    applied here to the cell's pixels. Along its first axis, `cell_weights` holds one weight for
    each channel of `inputs`, followed by one bias for each of the cell's pixels in reading order.
    """
    logits = np.empty((height, inputs.shape[2]), np.float32)
    weights = np.empty((CHANNELS, inputs.shape[2]), np.float32)
    for y in range(height):
        row, cells = logits[y], cell_weights[:, y // CELL_SIDE]
        if y % CELL_SIDE == 0:
            for channel in range(CHANNELS):
                for x in range(len(row)):
                    weights[channel, x] = cells[channel, x // CELL_SIDE]
        for x in range(len(row)):
            row[x] = cells[CHANNELS + y % CELL_SIDE * CELL_SIDE + x % CELL_SIDE, x // CELL_SIDE]
        for channel in range(CHANNELS):
            for x in range(len(row)):
                row[x] += weights[channel, x] * inputs[channel, y, x]
    return logits[:, :width].copy()


def predict_mask(
    lab: Planes, gradient: Planes, visible: Mask, border_lab: NDArray[np.float32]
) -> MaskPrediction:
    """Predict by neural network which pixels show the product, and whether a person wears it.

    The arguments are the photo in Lab, its gradient magnitude, the mask of its pixels that are not
    transparent, and the Lab colour of its border.
    """
    inputs = network_input(lab, gradient, visible, border_lab)
    # `cell_weights` holds a linear classifier of pixels for each small square of the photo.
    cell_weights, person_logit = run_network(__package__, MODEL_FILE, inputs)
    return MaskPrediction(
        _pixel_logits(cell_weights, inputs, *gradient.shape), bool(person_logit[0] > 0)
    )
