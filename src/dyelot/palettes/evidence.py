"""Measure what the family model knows of each colour: `naming.model.EVIDENCE`."""

import math

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import byte_to_lab_pixel
from dyelot.images.sample import Pixels, Sample
from dyelot.masks.find import Product
from dyelot.masks.regions import Mask, Planes, bounds
from dyelot.naming.model import EVIDENCE
from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import inner, kernel
from dyelot.palettes.segments import Segments

_WIDTH = len(EVIDENCE)
_BANDS = (0.0, 0.06, 0.3, 0.7, 0.94, 1.0)  # a colour's pixels, parted by quantiles of lightness
_PAPER = np.array([100.0, 0.0, 0.0])  # the backdrop assumed where none is seen
_TONES, _BACKDROP, _SHARE, _MEAN = (
    list(EVIDENCE).index(name) for name in ("darkest_l", "backdrop_l", "share", "mean_l")
)


@kernel
def _sweep(
    labels: Labels,
    pixels: Pixels,
    steep: Planes,
    core: Mask,
    box: tuple[int, int, int, int],
    k: int,
) -> tuple[Floats, NDArray[np.int32]]:
    """Sum over every other pixel of each colour: its places, and its sRGB by brightness."""
    top, bottom, left, right = box
    sums, levels = np.zeros((k, 7)), np.zeros((k, 128, 4), np.int32)
    for y in range(top, bottom):
        v = 2 * (y + 0.5 - top) / (bottom - top) - 1
        for x in range(left + y % 2, right, 2):
            c = labels[y, x]
            if c >= 0 and core[y, x]:
                u, slope = (x + 0.5 - left) * (2 / (right - left)) - 1, steep[y, x]
                red, green, blue = int(pixels[y, x, 0]), int(pixels[y, x, 1]), int(pixels[y, x, 2])
                level = (2 * red + 5 * green + blue) >> 4
                levels[c, level, 0] += 1
                levels[c, level, 1] += red
                levels[c, level, 2] += green
                levels[c, level, 3] += blue
                sums[c, 0] += 1
                sums[c, 1] += min(slope, 1.5)
                sums[c, 2] += min(slope, 10.0)
                sums[c, 3] += max(1 - 0.8 * (u * u + v * v), 0.0) ** 2
                sums[c, 4] += v
                sums[c, 5] += v * v
                sums[c, 6] += u * u
    return sums, levels


@inner
def _tones(
    levels: NDArray[np.int32], count: float, colour: Floats, out: NDArray[np.float32]
) -> None:
    """Write the Lab of each of `_BANDS`, less the colour's own."""
    for band in range(len(_BANDS) - 1):
        low, high = _BANDS[band] * count, _BANDS[band + 1] * count
        below = red = green = blue = 0.0
        for level in range(len(levels)):
            pixels = levels[level, 0]
            taken = min(below + pixels, high) - max(below, low)
            below += pixels
            if pixels and taken > 0:
                part = taken / (pixels * (high - low))
                red, green = red + part * levels[level, 1], green + part * levels[level, 2]
                blue += part * levels[level, 3]
        lab = byte_to_lab_pixel(np.uint8(red + 0.5), np.uint8(green + 0.5), np.uint8(blue + 0.5))  # type: ignore[arg-type]
        for channel in range(3):
            out[3 * band + channel] = lab[channel] - colour[channel]


@kernel
def _evidence(
    colours: Floats,
    shares: Floats,
    sums: Floats,
    levels: NDArray[np.int32],
    backdrop: Floats,
    whole: tuple[float, float, float],
) -> NDArray[np.float32]:
    out = np.zeros((len(colours), _WIDTH), np.float32)
    central, mean = 1e-9, np.zeros(3)
    for c in range(len(colours)):
        central += sums[c, 3]
        for channel in range(3):
            mean[channel] += shares[c] * colours[c, channel]
    for c in range(len(colours)):
        row, count = out[c], sums[c, 0]
        for channel in range(3):
            row[channel], row[_BACKDROP + channel] = colours[c, channel], backdrop[channel]
            row[_MEAN + channel], row[_MEAN + 3 + channel] = mean[channel], whole[channel]
        row[_SHARE], row[_SHARE + 1] = shares[c], sums[c, 3] / central
        if count:
            _tones(levels[c], count, colours[c], row[_TONES:])
            row[_BACKDROP - 2], row[_BACKDROP - 1] = sums[c, 1] / count, sums[c, 2] / count
            for moment in range(3):
                row[_SHARE + 2 + moment] = sums[c, 4 + moment] / count
    return out


def gather_evidence(sample: Sample, product: Product, segments: Segments) -> NDArray[np.float16]:
    """Return a row a colour, in the precision at which the store keeps it."""
    rows, columns = bounds(product.mask)
    box = rows.start, rows.stop, columns.start, columns.stop
    swept = _sweep(
        segments.labels, sample.sharp, product.steep, product.core, box, len(segments.lab)
    )
    height, width = rows.stop - rows.start, columns.stop - columns.start
    fill = np.count_nonzero(product.mask) / (height * width)
    whole = float("person" in product.flags), math.log(height / width), float(fill)
    backdrop = _PAPER if product.backdrop is None else product.backdrop
    return _evidence(segments.lab, segments.shares, *swept, backdrop, whole).astype(np.float16)
