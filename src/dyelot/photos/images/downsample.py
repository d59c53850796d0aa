"""Downsample an image with any number of channels, by area averaging or by picking single pixels.

Each row of pixels is processed as one flat array (red, green, blue, red, ...), so that the compiler
can vectorise the loops.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import kernel, kernel_helper

Uint8s = NDArray[np.uint8]
Float32s = NDArray[np.float32]

# Each pair is the step (per row, per column), in 256ths, of a quasi-random sequence. The steps
# approximate irrational numbers, so picks are jittered within their blocks. Picks on a regular grid
# would hit only one colour of stripes that have the same pitch as the grid.
_JITTER_Y, _JITTER_X, _DITHER = (193, 146), (106, 159), (59, 187)
# A pixel whose brightness (0 to 255) differs from a neighbour's by more than this may be a blend of
# two colours.
_EDGE_THRESHOLD = 45


@kernel_helper
def _box_filter_weights(size: int, source_size: int) -> tuple[NDArray[np.uint32], Float32s]:
    """Return the box filter that resamples one axis from `source_size` pixels to `size` pixels.

    The result is (first_pixels, weights), of shapes (size,) and (taps, size). Output pixel `i` is
    the sum over `tap` of `weights[tap, i]` times source pixel `first_pixels[i] + tap`.
    """
    step = source_size / size
    taps = min(math.ceil(step) + 1, source_size)
    first_pixels = np.empty(size, np.uint32)
    weights = np.empty((taps, size), np.float32)
    for position in range(size):
        start, stop = position * step, (position + 1) * step
        first = min(int(start), source_size - taps)
        first_pixels[position] = first
        for tap in range(taps):
            covered = min(first + tap + 1, stop) - max(first + tap, start)
            weights[tap, position] = max(covered, 0) / step
    return first_pixels, weights


@kernel_helper
def _average_rows(source: Uint8s | Float32s, size: int) -> Float32s:
    """Downsample a 2-D array to `size` rows with a box filter, keeping its columns."""
    first_rows, weights = _box_filter_weights(size, len(source))
    out = np.zeros((size, source.shape[1]), np.float32)
    for y in range(size):
        row = out[y]
        for tap in range(len(weights)):
            weight, source_row = weights[tap, y], source[first_rows[y] + tap]
            if weight > 0:
                for i in range(len(row)):
                    row[i] += weight * source_row[i]
    return out


@kernel
def downsample_by_averaging(pixels: Uint8s, height: int, width: int) -> Uint8s:
    """Resize an image of shape (rows, columns, channels) to `height` by `width` with a box filter.

    Each output pixel is the mean of the source area that it covers. A source pixel that is only
    partly covered counts in proportion.
    """
    source_height, source_width, channels = pixels.shape
    shorter = _average_rows(pixels.ravel().reshape(source_height, source_width * channels), height)
    by_column = shorter.T.copy().reshape(source_width, channels * height)
    means = _average_rows(by_column, width).ravel()
    rounded = np.empty(len(means), np.uint8)
    for i in range(len(means)):
        rounded[i] = np.int32(means[i] + np.float32(0.5))
    return rounded.reshape(width * channels, height).T.copy().reshape(height, width, channels)


@kernel_helper
def _jittered_position(block: int, jitter: int, block_size: int) -> int:
    """Return the coordinate of the pixel to pick from one block of an image that is being shrunk.

    `block` is the block's number along one axis. The low 8 bits of `jitter` give the position
    within the block, in 256ths of the block. `block_size` is in 256ths of a source pixel.
    """
    return ((block << 8) + (jitter & 255)) * block_size >> 16


@kernel_helper
def _unblended_neighbour(
    values: Uint8s, index: int, neighbours: tuple[int, int, int, int], dither: int
) -> int:
    """Return the index of a pure-coloured pixel to use in place of a blended pixel on an edge.

    The candidates are the darkest and the lightest of the pixel at `index` and its four neighbours,
    and the edge pixel is treated as a blend of those two. The low 8 bits of `dither` act as a
    random threshold, so that each of the two is chosen as often as its share of the blend.
    """
    darkest = lightest = index
    for neighbour in neighbours:
        darkest = (
            neighbour if _value_at(values, neighbour) < _value_at(values, darkest) else darkest
        )
        lightest = (
            neighbour if _value_at(values, neighbour) > _value_at(values, lightest) else lightest
        )
    dark, light = _value_at(values, darkest), _value_at(values, lightest)
    return (
        lightest
        if 256 * (_value_at(values, index) - dark) > (dither & 255) * (light - dark)
        else darkest
    )


@kernel_helper
def _value_at(values: Uint8s, index: int) -> np.int64:
    """Return `values[index]` as an int64, so that subtracting two bytes cannot wrap round."""
    # An unsigned index saves numba from checking for a negative index.
    return np.int64(values[np.uint64(index)])


@kernel_helper
def _neighbour_indices(
    index: int, channels: int, row_length: int, size: int, is_inner_column: bool
) -> tuple[int, int, int, int]:
    """Return the indices of a pixel's (left, right, upper, lower) neighbours in a flattened image.

    `index` itself stands in for a neighbour that is outside the image, and for both horizontal
    neighbours unless `is_inner_column` is true.
    """
    step = channels if is_inner_column else 0
    above = index - row_length if index >= row_length else index
    below = index + row_length if index + row_length < size else index
    left = index - step if index >= step else index
    right = index + step if index + step < size else index
    return left, right, above, below


@kernel
def downsample_by_picking(pixels: Uint8s, height: int, width: int) -> tuple[Uint8s, Uint8s]:
    """Downsample an image by picking one pixel from each block, so that no colours are mixed.

    A picked pixel on a sharp edge may be a blend of two colours, so it is replaced by an unblended
    neighbour.

    Returns (the image of shape (height, width, channels), the local contrast of shape (2, height,
    width)). The contrast is the largest difference in brightness between the picked pixel and a
    horizontal neighbour (plane 0) or a vertical neighbour (plane 1).
    """
    source_height, source_width, channels = pixels.shape
    block_height, block_width = (source_height << 8) // height, (source_width << 8) // width
    # If the image is not being shrunk, no pixel is replaced: no difference exceeds 255.
    edge_threshold = _EDGE_THRESHOLD if source_height > height or source_width > width else 255
    # In a colour image, green stands in for brightness.
    brightness_channel = 1 if channels > 2 else 0
    values, row_length = pixels.ravel(), source_width * channels
    picked = np.empty((height, width, channels), np.uint8)
    contrast = np.empty((2, height, width), np.uint8)
    indices = np.empty(width, np.int64)
    for row in range(height):
        for column in range(width):
            y = _jittered_position(row, row * _JITTER_Y[0] + column * _JITTER_Y[1], block_height)
            x = _jittered_position(column, row * _JITTER_X[0] + column * _JITTER_X[1], block_width)
            indices[column] = y * row_length + x * channels + brightness_channel
        out, contrast_x, contrast_y = picked[row].ravel(), contrast[0, row], contrast[1, row]
        for column in range(width):
            index = indices[column]
            neighbours = _neighbour_indices(
                index, channels, row_length, len(values), 0 < column < width - 1
            )
            brightness = _value_at(values, index)
            step_x = max(
                abs(_value_at(values, neighbours[0]) - brightness),
                abs(_value_at(values, neighbours[1]) - brightness),
            )
            step_y = max(
                abs(_value_at(values, neighbours[2]) - brightness),
                abs(_value_at(values, neighbours[3]) - brightness),
            )
            contrast_x[column], contrast_y[column] = step_x, step_y
            if max(step_x, step_y) > edge_threshold:
                indices[column] = _unblended_neighbour(
                    values, index, neighbours, row * _DITHER[0] + column * _DITHER[1]
                )
        for channel in range(channels):
            for column in range(width):
                out[np.uint64(column * channels + channel)] = _value_at(
                    values, indices[column] - brightness_channel + channel
                )
    return picked, contrast
