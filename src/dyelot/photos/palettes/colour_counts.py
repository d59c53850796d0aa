"""Count the distinct colours of an image with a hash table, so that each is clustered only once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import mean_rgb_to_lab_pixel, pack_rgb
from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import kernel, kernel_helper
from dyelot.photos.images.sample import Pixels

_INITIAL_BITS, _GROWTH_BITS = 10, 2  # the hash table has 2**bits slots, and grows when half full
_EMPTY = -1
# 2**32 divided by the golden ratio. Multiplying by it spreads similar colours over the table.
_FIBONACCI_MULTIPLIER = 0x9E3779B1

# The columns that are summed over the pixels of each distinct colour.
_N_SUMS = 4
_RED, _GREEN, _BLUE, _PIXELS = range(_N_SUMS)


class ColourCounts(NamedTuple):
    """The distinct colours of an image and their pixel counts, in order of first appearance."""

    lab: Floats
    """Shape (n, 3)."""
    counts: Floats
    """Shape (n,): the number of pixels of each colour."""
    colour_indices: Labels
    """Shape (height, width): each pixel's index into `lab`, or -1 outside the mask."""


@kernel_helper
def _find_slot(slots: Labels, bits: int, codes: Labels, code: int) -> int:
    """Return the hash table slot that holds the colour `code`, or the empty slot where it belongs.

    The table uses Fibonacci hashing and linear probing. `slots` has 2**`bits` entries, each of
    which is `_EMPTY` or an index into `codes`.
    """
    slot = (code * _FIBONACCI_MULTIPLIER & 0xFFFFFFFF) >> (32 - bits)
    while slots[slot] != _EMPTY and codes[slots[slot]] != code:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _count_colours(
    pixels: Pixels, mask: NDArray[np.bool_], ignored_bits: int
) -> tuple[Floats, Floats, Labels]:
    """Count the distinct colours within a mask, ignoring each channel's lowest `ignored_bits`.

    Returns (each colour's mean Lab, its number of pixels, each pixel's colour index or -1).
    """
    height, width = mask.shape
    high_bits = 255 >> ignored_bits << ignored_bits
    kept_bits = pack_rgb(high_bits, high_bits, high_bits)
    levels = 256 >> ignored_bits
    max_colours = min(height * width, levels**3)
    codes = np.empty(max_colours, np.int32)
    sums = np.empty((max_colours, _N_SUMS), np.int64)
    colour_indices = np.empty((height, width), np.int32)
    n_colours = 0
    bits = _INITIAL_BITS
    slots = np.full(1 << bits, _EMPTY, np.int32)
    for y in range(height):
        # Grow and rehash until the table has room for a whole row of new colours.
        while 2 * (n_colours + width) > len(slots):
            bits += _GROWTH_BITS
            slots = np.full(1 << bits, _EMPTY, np.int32)
            for index in range(n_colours):
                slots[_find_slot(slots, bits, codes, codes[index])] = index
        previous_code = index = -1
        for x in range(width):
            if not mask[y, x]:
                colour_indices[y, x] = -1
                continue
            red, green, blue = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
            code = pack_rgb(red, green, blue) & kept_bits
            if code != previous_code:
                slot = _find_slot(slots, bits, codes, code)
                if slots[slot] == _EMPTY:
                    slots[slot] = n_colours
                    codes[n_colours] = code
                    for column in range(_N_SUMS):
                        sums[n_colours, column] = 0
                    n_colours += 1
                previous_code = code
                index = slots[slot]
            colour_indices[y, x] = index
            sums[index, _RED] += red
            sums[index, _GREEN] += green
            sums[index, _BLUE] += blue
            sums[index, _PIXELS] += 1

    # Convert each mean colour to Lab. Moving this into a function makes the kernel a sixth slower.
    lab, counts = np.empty((n_colours, 3)), np.empty(n_colours)
    for index in range(n_colours):
        n_pixels = sums[index, _PIXELS]
        counts[index] = n_pixels
        lab[index, 0], lab[index, 1], lab[index, 2] = mean_rgb_to_lab_pixel(
            sums[index, _RED] / n_pixels,
            sums[index, _GREEN] / n_pixels,
            sums[index, _BLUE] / n_pixels,
        )
    return lab, counts, colour_indices


def count_colours(
    pixels: Pixels, mask: NDArray[np.bool_], *, ignored_bits: int = 0
) -> ColourCounts:
    """Return the distinct Lab colours of the sRGB pixels within `mask`, with their pixel counts.

    Colours that differ only in the lowest `ignored_bits` bits of each channel count as one colour,
    which is their mean.
    """
    return ColourCounts(*_count_colours(pixels, mask, ignored_bits))
