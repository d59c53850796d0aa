"""Shrink an array of pixels, of any number of channels, by averaging or by picking.

A row of pixels is handled as one flat line of red, green, blue, red, ..., so that the compiler
can work on many values at once.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import inner, kernel

Bytes = NDArray[np.uint8]
Singles = NDArray[np.float32]

# Irrational steps, in 256ths, that scatter picks over their blocks. Picks on a grid would fall on
# only one colour of stripes that have the grid's pitch.
_SCATTER_DOWN, _SCATTER_ACROSS, _LUCK = (193, 146), (106, 159), (59, 187)
_EDGE = 45  # a pixel that differs more in brightness from a neighbour may be a blend


@inner
def _spans(size: int, source_size: int) -> tuple[NDArray[np.uint32], Singles]:
    """Return the first source pixel under each of `size`, and the weights of it and the next."""
    step = source_size / size
    taps = min(math.ceil(step) + 1, source_size)
    firsts = np.empty(size, np.uint32)
    weights = np.empty((taps, size), np.float32)
    for place in range(size):
        start, stop = place * step, (place + 1) * step
        first = min(int(start), source_size - taps)
        firsts[place] = first
        for tap in range(taps):
            covered = min(first + tap + 1, stop) - max(first + tap, start)
            weights[tap, place] = max(covered, 0) / step
    return firsts, weights


@inner
def _average_rows(lines: Bytes | Singles, size: int) -> Singles:
    """Shrink the first axis to `size`."""
    firsts, weights = _spans(size, len(lines))
    out = np.zeros((size, lines.shape[1]), np.float32)
    for y in range(size):
        row = out[y]
        for tap in range(len(weights)):
            weight, line = weights[tap, y], lines[firsts[y] + tap]
            if weight > 0:
                for i in range(len(row)):
                    row[i] += weight * line[i]
    return out


@kernel
def average_blocks(pixels: Bytes, height: int, width: int) -> Bytes:
    """Give each new pixel the mean of the area that it covers, parts of pixels included."""
    source_height, source_width, depth = pixels.shape
    lower = _average_rows(pixels.ravel().reshape(source_height, source_width * depth), height)
    turned = np.empty((source_width, depth * height), np.float32)
    flat = turned.ravel()
    for y in range(height):
        row = lower[y]
        for i in range(len(row)):
            flat[np.uint64(i * height + y)] = row[i]
    narrower = _average_rows(turned, width).ravel()
    out = np.empty((height, width, depth), np.uint8)
    for y in range(height):
        line = out[y].ravel()
        for i in range(len(line)):
            line[i] = np.int32(narrower[np.uint64(i * height + y)] + np.float32(0.5))
    return out


@inner
def _scattered(place: int, offset: int, step: int) -> int:
    """Return a pixel within a block. `step` is a block's side in 256ths of a pixel."""
    return ((place << 8) + (offset & 255)) * step >> 16


@inner
def _purest(values: Bytes, here: int, around: tuple[int, int, int, int], luck: int) -> int:
    """Return the darkest neighbour or the lightest, each as often as it is in the pixel's blend."""
    darkest = lightest = here
    for neighbour in around:
        darkest = neighbour if _at(values, neighbour) < _at(values, darkest) else darkest
        lightest = neighbour if _at(values, neighbour) > _at(values, lightest) else lightest
    dark, light = _at(values, darkest), _at(values, lightest)
    return lightest if 256 * (_at(values, here) - dark) > (luck & 255) * (light - dark) else darkest


@inner
def _at(values: Bytes, place: int) -> np.int64:
    return np.int64(values[np.uint64(place)])  # numba tests no unsigned index for being negative


@inner
def _around(here: int, depth: int, line: int, size: int, inside: bool) -> tuple[int, int, int, int]:
    """Return the places to the left, to the right, above and below, or `here` where none is."""
    step = depth if inside else 0
    above = here - line if here >= line else here
    below = here + line if here + line < size else here
    return here - step, here + step, above, below


@kernel
def pick_blocks(pixels: Bytes, height: int, width: int) -> tuple[Bytes, Bytes]:
    """Pick a pixel from each block. On an edge, take a pure neighbour in place of the blend.

    Also returns the ripple at each pick: the most that brightness changes to a neighbour, first
    across and then down.
    """
    source_height, source_width, depth = pixels.shape
    down, across = (source_height << 8) // height, (source_width << 8) // width
    edge = _EDGE if source_height > height or source_width > width else 255  # or keep every pixel
    bright = 1 if depth > 2 else 0  # green stands for brightness, where there is colour
    values, line = pixels.ravel(), source_width * depth
    picked = np.empty((height, width, depth), np.uint8)
    ripple = np.empty((2, height, width), np.uint8)
    places = np.empty(width, np.int64)
    for row in range(height):
        for column in range(width):
            y = _scattered(row, row * _SCATTER_DOWN[0] + column * _SCATTER_DOWN[1], down)
            x = _scattered(column, row * _SCATTER_ACROSS[0] + column * _SCATTER_ACROSS[1], across)
            places[column] = y * line + x * depth + bright
        out, sideways, upright = picked[row].ravel(), ripple[0, row], ripple[1, row]
        for column in range(width):
            here = places[column]
            around = _around(here, depth, line, len(values), 0 < column < width - 1)
            own = _at(values, here)
            level = max(abs(_at(values, around[0]) - own), abs(_at(values, around[1]) - own))
            plumb = max(abs(_at(values, around[2]) - own), abs(_at(values, around[3]) - own))
            sideways[column], upright[column] = level, plumb
            if max(level, plumb) > edge:
                places[column] = _purest(values, here, around, row * _LUCK[0] + column * _LUCK[1])
        for channel in range(depth):
            for column in range(width):
                out[np.uint64(column * depth + channel)] = _at(
                    values, places[column] - bright + channel
                )
    return picked, ripple
