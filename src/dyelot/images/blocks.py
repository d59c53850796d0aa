"""Shrink an array of RGB pixels block by block.

A row of pixels is handled as one flat line of red, green, blue, red, ..., so that the compiler
can work on many values at once.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import inner, kernel

Bytes = NDArray[np.uint8]


class _Columns(NamedTuple):
    """Where each value of a shrunk line comes from in a full one."""

    firsts: NDArray[np.uint32]
    """The first value of its block."""
    picks: NDArray[np.uint32]
    """The value that stands for its block."""
    weights: NDArray[np.float32]
    """One over its block's width. The last block may be narrower."""


@inner
def nearest_source(place: int, size: int, source_size: int) -> int:
    """Return the pixel of a line of `source_size` under the centre of one of a line of `size`."""
    return (2 * place + 1) * source_size // (2 * size)


@inner
def _columns(width: int, small_width: int, step: int) -> _Columns:
    firsts = np.empty(3 * small_width, np.uint32)
    picks = np.empty(3 * small_width, np.uint32)
    weights = np.empty(3 * small_width, np.float32)
    for x in range(small_width):
        for channel in range(3):
            firsts[3 * x + channel] = 3 * x * step + channel
            picks[3 * x + channel] = 3 * nearest_source(x, small_width, width) + channel
            weights[3 * x + channel] = 1 / min(step, width - x * step)
    return _Columns(firsts, picks, weights)


@inner
def _accumulate(sums: NDArray[np.int32], values: Bytes | NDArray[np.int32], afresh: bool) -> None:
    if afresh:
        for i in range(len(values)):
            sums[i] = values[i]
    else:
        for i in range(len(values)):
            sums[i] += values[i]


@kernel
def shrink_blocks(pixels: Bytes, step: int) -> tuple[Bytes, Bytes]:
    """Average and pick blocks of `step` by `step`, as Pillow's `reduce` and `resize` do."""
    height, width, _ = pixels.shape
    small_height, small_width = math.ceil(height / step), math.ceil(width / step)
    smooth = np.empty((small_height, small_width, 3), np.uint8)
    sharp = np.empty((small_height, small_width, 3), np.uint8)
    firsts, picks, weights = _columns(width, small_width, step)
    lines = pixels.ravel().reshape(height, 3 * width)
    column_sums = np.zeros(3 * small_width * step, np.int32)  # zero beyond the picture's edge
    block_sums = np.empty(3 * small_width * step, np.int32)
    for y in range(small_height):
        rows = min(step, height - y * step)
        for row in range(rows):
            _accumulate(column_sums, lines[y * step + row], row == 0)
        for column in range(step):
            _accumulate(block_sums, column_sums[3 * column :], column == 0)

        averaged = smooth[y].ravel()
        row_weight = np.float32(1 / rows)
        for i in range(len(averaged)):
            mean = np.float32(block_sums[firsts[i]]) * weights[i] * row_weight
            averaged[i] = np.int32(mean + np.float32(0.5))

        picked = sharp[y].ravel()
        line = lines[nearest_source(y, small_height, height)]
        for i in range(len(picked)):
            picked[i] = line[picks[i]]
    return smooth, sharp
