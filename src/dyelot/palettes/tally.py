"""Reduce pixels to their distinct colours, each weighted by how often it occurs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import byte_to_lab_pixel
from dyelot.images.sample import Pixels
from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import inner, kernel


class Tally(NamedTuple):
    """The distinct colours of a picture, in order of first appearance."""

    lab: Floats
    """Shape (n, 3)."""
    counts: Floats
    rows: Labels
    """Each pixel's row of `lab`, or -1 outside the mask."""


@kernel
def _tally(
    pixels: Pixels, mask: NDArray[np.bool_], ignored_bits: int
) -> tuple[Floats, Floats, Labels]:
    height, width = mask.shape
    most = min(height * width, 1 << 3 * (8 - ignored_bits))
    bits = 10
    slots = np.full(1 << bits, -1, np.int32)
    codes, sums = np.empty(most, np.int32), np.empty((most, 4), np.int64)
    index = np.empty((height, width), np.int32)
    keep = (255 >> ignored_bits << ignored_bits) * 0x010101
    n = 0
    for y in range(height):
        while 2 * (n + width) > len(slots):  # room for a row of new colours
            bits += 2
            slots = np.full(1 << bits, -1, np.int32)
            for row in range(n):
                slots[_slot(slots, bits, codes, codes[row])] = row
        previous = row = -1
        for x in range(width):
            if not mask[y, x]:
                index[y, x] = -1
                continue
            red, green, blue = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
            code = (int(red) << 16 | int(green) << 8 | int(blue)) & keep
            if code != previous:
                slot = _slot(slots, bits, codes, code)
                if slots[slot] < 0:
                    slots[slot], codes[n] = n, code
                    sums[n, 0] = sums[n, 1] = sums[n, 2] = sums[n, 3] = 0
                    n += 1
                previous, row = code, slots[slot]
            index[y, x] = row
            sums[row, 0] += red
            sums[row, 1] += green
            sums[row, 2] += blue
            sums[row, 3] += 1
    lab, counts = np.empty((n, 3)), np.empty(n)
    for row in range(n):
        counts[row] = count = sums[row, 3]
        lab[row, 0], lab[row, 1], lab[row, 2] = byte_to_lab_pixel(
            np.uint8(sums[row, 0] / count + 0.5),  # type: ignore[arg-type]
            np.uint8(sums[row, 1] / count + 0.5),  # type: ignore[arg-type]
            np.uint8(sums[row, 2] / count + 0.5),  # type: ignore[arg-type]
        )
    return lab, counts, index


@inner
def _slot(slots: Labels, bits: int, codes: Labels, code: int) -> int:
    slot = (code * 0x9E3779B1 & 0xFFFFFFFF) >> (32 - bits)
    while slots[slot] >= 0 and codes[slots[slot]] != code:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


def tally_colours(pixels: Pixels, mask: NDArray[np.bool_], *, ignored_bits: int = 0) -> Tally:
    """Hash the masked pixels. Colours that differ only in `ignored_bits` are averaged."""
    return Tally(*_tally(pixels, mask, ignored_bits))
