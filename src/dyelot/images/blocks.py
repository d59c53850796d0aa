"""Shrink an array of RGB pixels block by block."""

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import kernel


@kernel
def shrink_blocks(
    pixels: NDArray[np.uint8], step: int
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Average and pick blocks of `step` by `step`, as Pillow's `reduce` and `resize` do."""
    height, width = pixels.shape[:2]
    high, wide = -(-height // step), -(-width // step)
    smooth, sharp = np.empty((high, wide, 3), np.uint8), np.empty((high, wide, 3), np.uint8)
    source, sums, blocks = (
        pixels.ravel(),
        np.zeros(3 * wide * step, np.int32),
        np.empty(3 * wide * step, np.int32),
    )
    firsts, picks, parts = (
        np.empty(3 * wide, np.uint32),
        np.empty(3 * wide, np.uint32),
        np.empty(3 * wide, np.float32),
    )
    for i in range(3 * wide):
        x, channel = divmod(i, 3)
        firsts[i], picks[i] = (
            3 * x * step + channel,
            3 * ((2 * x + 1) * width // (2 * wide)) + channel,
        )
        parts[i] = 1 / min(step, width - x * step)
    for y in range(high):
        rows = min(step, height - y * step)
        for row in range(rows):
            line, keep = source[3 * width * (y * step + row) :], np.int32(row > 0)
            for i in range(3 * width):
                sums[i] = sums[i] * keep + np.int32(line[i])
        for column in range(step):
            shifted, keep = sums[3 * column :], np.int32(column > 0)
            for i in range(len(shifted)):
                blocks[i] = blocks[i] * keep + shifted[i]
        line, part = (
            source[3 * width * ((2 * y + 1) * height // (2 * high)) :],
            np.float32(1 / rows),
        )
        averaged, picked = smooth[y].ravel(), sharp[y].ravel()
        for i in range(3 * wide):
            averaged[i] = np.int32(
                np.float32(blocks[firsts[i]]) * parts[i] * part + np.float32(0.5)
            )
        for i in range(3 * wide):
            picked[i] = line[picks[i]]
    return smooth, sharp
