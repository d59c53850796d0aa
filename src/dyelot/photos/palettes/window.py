"""Crop and resample the product to a fixed-size window, the input of the colour family network.

The window is placed by the centroid and the standard deviation of the product's pixels, and each
pixel is weighted by the mask network's confidence in it. The window therefore changes smoothly when
a photo is saved again, and depends little on the background.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import kernel, kernel_helper
from dyelot.photos.images.sample import Pixels, Sample
from dyelot.photos.masks.find import Product
from dyelot.photos.masks.regions import Planes

SIDE = 40  # the window's height and width in cells
CHANNELS = 8
L, A, B, COVERAGE, GRADIENT, GRAIN, CONTRAST_X, CONTRAST_Y = range(CHANNELS)
"""The window's channels, each scaled to a magnitude of about 1. `COVERAGE` is the product's share
of a cell, and `GRAIN` is texture too fine for `GRADIENT`."""
CENTRE_L, SCALE_L, SCALE_AB = 55.0, 30.0, 20.0

# The window spans this many standard deviations on each side of the centroid.
_HALF_WIDTH_STDS = 2.2
_MIN_STD = 0.3  # pixels
_SATURATED_LOGIT = 3.0  # a pixel has full weight above this logit, and no weight below its negative
# Added to every pixel's weight, so that a cell outside the product still has a colour.
_BACKGROUND_WEIGHT = 0.02
# The gradient in Lab units, and the difference in sRGB levels, that `_squash` maps to 1.
_GRADIENT_MIDPOINT, _GRAIN_MIDPOINT = 5.0, 20.0


@kernel_helper
def _product_weight(logit: np.float32) -> np.float32:
    """Convert a pixel's mask logit to a weight from 0 to 1, with a hard sigmoid."""
    return min(
        max(np.float32(0.5) + logit * np.float32(0.5 / _SATURATED_LOGIT), np.float32(0)),
        np.float32(1),
    )


@kernel_helper
def _squash(value: np.float32, midpoint: float) -> np.float32:
    """Map a non-negative value to the range 0 to 2, so that `midpoint` maps to 1."""
    return np.float32(2) * value / (value + np.float32(midpoint))


@kernel_helper
def _axis_cell_centres(area_by_position: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return evenly spaced coordinates along one axis of a photo, at which to sample the product.

    `area_by_position` is the product's area in each row or column of the photo. The coordinates are
    centred on its centroid, and span a fixed multiple of its standard deviation. There is one for
    each of the `SIDE` pixels across the resampled image.
    """
    total = first_moment = second_moment = 1e-6
    for position in range(len(area_by_position)):
        total += area_by_position[position]
        first_moment += area_by_position[position] * position
        second_moment += area_by_position[position] * position**2
    centroid = first_moment / total
    std = math.sqrt(max(second_moment / total - centroid**2, _MIN_STD**2))
    centres = np.empty(SIDE, np.float32)
    for cell in range(SIDE):
        middle = centroid + _HALF_WIDTH_STDS * std * (2 * (cell + 0.5) / SIDE - 1)
        centres[cell] = min(max(middle, 0), len(area_by_position) - 1)
    return centres


@kernel_helper
def _cell_centres(logits: Planes) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the (y, x) coordinates of a square grid of sampling points that covers the product.

    `logits` has the log odds that each pixel of the photo shows the product.
    """
    height, width = logits.shape
    by_row, by_column = np.zeros(height, np.float32), np.zeros(width, np.float32)
    for y in range(height):
        in_row = np.float32(0)
        for x in range(width):
            in_row += _product_weight(logits[y, x])
            by_column[x] += _product_weight(logits[y, x])
        by_row[y] = in_row
    return _axis_cell_centres(by_row), _axis_cell_centres(by_column)


@kernel
def _resample_window(
    lab: Planes, gradient: Planes, logits: Planes, smooth: Pixels, sharp: Pixels, contrast: Pixels
) -> Planes:
    """Crop a photo to the product, and resample it to the shape (`CHANNELS`, `SIDE`, `SIDE`).

    Each output pixel interpolates bilinearly between four pixels, which are also weighted by their
    log odds of showing the product (`logits`). The output channels are:

    - L, a and b.
    - Coverage: the product's share of the pixel.
    - The gradient magnitude.
    - Grain: fine texture, measured as the difference between the photo shrunk by picking pixels
      (`sharp`) and by averaging them (`smooth`).
    - The horizontal and the vertical `contrast` between neighbouring pixels.
    """
    height, width = logits.shape
    rows, columns = _cell_centres(logits)

    out = np.empty((CHANNELS, SIDE, SIDE), np.float32)
    for row in range(SIDE):
        for column in range(SIDE):
            top, left = int(rows[row]), int(columns[column])
            down, across = rows[row] - np.float32(top), columns[column] - np.float32(left)
            coverage = total = lightness = a = b = np.float32(0)
            gradient_sum = grain = contrast_x = contrast_y = np.float32(0)
            for corner in range(4):
                y = np.uint64(min(top + corner // 2, height - 1))
                x = np.uint64(min(left + corner % 2, width - 1))
                bilinear = down if corner // 2 else np.float32(1) - down
                bilinear *= across if corner % 2 else np.float32(1) - across
                product_weight = _product_weight(logits[y, x])
                coverage += bilinear * product_weight
                weight = bilinear * (product_weight + np.float32(_BACKGROUND_WEIGHT))
                total += weight
                lightness += weight * lab[0, y, x]
                a += weight * lab[1, y, x]
                b += weight * lab[2, y, x]
                gradient_sum += weight * gradient[y, x]
                grain += weight * abs(np.float32(sharp[y, x, 1]) - np.float32(smooth[y, x, 1]))
                contrast_x += weight * contrast[0, y, x]
                contrast_y += weight * contrast[1, y, x]
            inverse_total = np.float32(1) / total
            out[L, row, column] = (lightness * inverse_total - np.float32(CENTRE_L)) * np.float32(
                1 / SCALE_L
            )
            out[A, row, column] = a * inverse_total * np.float32(1 / SCALE_AB)
            out[B, row, column] = b * inverse_total * np.float32(1 / SCALE_AB)
            out[COVERAGE, row, column] = coverage
            out[GRADIENT, row, column] = _squash(gradient_sum * inverse_total, _GRADIENT_MIDPOINT)
            out[GRAIN, row, column] = _squash(grain * inverse_total, _GRAIN_MIDPOINT)
            out[CONTRAST_X, row, column] = _squash(contrast_x * inverse_total, _GRAIN_MIDPOINT)
            out[CONTRAST_Y, row, column] = _squash(contrast_y * inverse_total, _GRAIN_MIDPOINT)
    return out


def product_window(sample: Sample, product: Product) -> Planes:
    """Crop a photo to the product, as input for the network that predicts its colour family.

    The crop is resampled to the fixed shape (`CHANNELS`, `SIDE`, `SIDE`). Its channels describe
    colour, texture and how much of each pixel the product covers.
    """
    lab, gradient, _, _ = product.features
    return _resample_window(
        lab, gradient, product.logits, sample.smooth, sample.sharp, sample.contrast
    )
