"""Reduce pixels to their distinct colours, each weighted by how often it occurs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import colour_code, mean_to_lab_pixel
from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import inner, kernel
from dyelot.photos.images.sample import Pixels

_FIRST_BITS, _MORE_BITS = 10, 2  # the hash table has 2**bits slots, and grows when half full
_EMPTY = -1
_GOLDEN = 0x9E3779B1  # 2**32 over the golden ratio: multiplying by it scatters near colours

# What is summed over the pixels of each distinct colour.
_SUMS = 4
_RED, _GREEN, _BLUE, _PIXELS = range(_SUMS)


class Tally(NamedTuple):
    """The distinct colours of a picture, in order of first appearance."""

    lab: Floats
    """Shape (n, 3)."""
    counts: Floats
    rows: Labels
    """Each pixel's row of `lab`, or -1 outside the mask."""


@inner
def _slot(slots: Labels, bits: int, codes: Labels, code: int) -> int:
    """Return the slot that holds a colour's row, or the empty one where it belongs."""
    slot = (code * _GOLDEN & 0xFFFFFFFF) >> (32 - bits)
    while slots[slot] != _EMPTY and codes[slots[slot]] != code:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _tally(
    pixels: Pixels, mask: NDArray[np.bool_], ignored_bits: int
) -> tuple[Floats, Floats, Labels]:
    height, width = mask.shape
    high_bits = 255 >> ignored_bits << ignored_bits
    kept_bits = colour_code(high_bits, high_bits, high_bits)
    levels = 256 >> ignored_bits
    most = min(height * width, levels**3)
    codes = np.empty(most, np.int32)
    sums = np.empty((most, _SUMS), np.int64)
    rows = np.empty((height, width), np.int32)
    count = 0
    bits = _FIRST_BITS
    slots = np.full(1 << bits, _EMPTY, np.int32)
    for y in range(height):
        while 2 * (count + width) > len(slots):  # room for a row of new colours
            bits += _MORE_BITS
            slots = np.full(1 << bits, _EMPTY, np.int32)
            for row in range(count):
                slots[_slot(slots, bits, codes, codes[row])] = row
        previous = row = -1
        for x in range(width):
            if not mask[y, x]:
                rows[y, x] = -1
                continue
            red, green, blue = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
            code = colour_code(red, green, blue) & kept_bits
            if code != previous:
                slot = _slot(slots, bits, codes, code)
                if slots[slot] == _EMPTY:
                    slots[slot] = count
                    codes[count] = code
                    for column in range(_SUMS):
                        sums[count, column] = 0
                    count += 1
                previous = code
                row = slots[slot]
            rows[y, x] = row
            sums[row, _RED] += red
            sums[row, _GREEN] += green
            sums[row, _BLUE] += blue
            sums[row, _PIXELS] += 1

    # As a function of its own, this last step makes the kernel a sixth slower.
    lab, counts = np.empty((count, 3)), np.empty(count)
    for row in range(count):
        area = sums[row, _PIXELS]
        counts[row] = area
        lab[row, 0], lab[row, 1], lab[row, 2] = mean_to_lab_pixel(
            sums[row, _RED] / area, sums[row, _GREEN] / area, sums[row, _BLUE] / area
        )
    return lab, counts, rows


def tally_colours(pixels: Pixels, mask: NDArray[np.bool_], *, ignored_bits: int = 0) -> Tally:
    """Hash the masked pixels. Colours that differ only in `ignored_bits` are averaged."""
    return Tally(*_tally(pixels, mask, ignored_bits))
