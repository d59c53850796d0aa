"""Measure what the family model knows of each colour: `naming.model.EVIDENCE`."""

import math

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import Triple, mean_to_lab_pixel
from dyelot.images.sample import Pixels, Sample
from dyelot.masks.find import Product
from dyelot.masks.regions import Mask, Planes, bounds, corner_and_size
from dyelot.naming.model import COLUMN, EVIDENCE
from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import inner, kernel
from dyelot.palettes.segments import Segments

_WIDTH = len(EVIDENCE)
_BANDS = (0.0, 0.06, 0.3, 0.7, 0.94, 1.0)  # a colour's pixels, parted by quantiles of lightness
_PAPER = np.array([100.0, 0.0, 0.0])  # the backdrop assumed where none is seen
_GRAIN_CAP, _PATTERN_CAP = 1.5, 10.0  # the most that one pixel's steepness adds to each
_FALL_OFF = 0.8  # how fast a pixel's weight in `central_share` falls away from the centre
_TINY = 1e-9  # keeps a sum of such weights from being zero

# Columns of the evidence. The first four each start a run of L, a and b.
_COLOUR = COLUMN["l"]
_TONES = COLUMN["darkest_l"]
_BACKDROP = COLUMN["backdrop_l"]
_MEAN = COLUMN["mean_l"]
_GRAIN, _PATTERN = COLUMN["grain"], COLUMN["pattern"]
_SHARE, _CENTRAL_SHARE = COLUMN["share"], COLUMN["central_share"]
_HEIGHT = COLUMN["height"]
_HEIGHT_SQUARED, _WIDTH_SQUARED = COLUMN["height_squared"], COLUMN["width_squared"]
_WORN, _TALLNESS, _FILL = COLUMN["worn"], COLUMN["tallness"], COLUMN["fill"]
_AVERAGED = (_GRAIN, _PATTERN, _HEIGHT, _HEIGHT_SQUARED, _WIDTH_SQUARED)  # over a colour's pixels

# Each colour has a histogram by brightness. A level holds its pixels, and their sums of sRGB.
_LEVELS = 128
_PER_LEVEL = 4
_PIXELS, _RED, _GREEN, _BLUE = range(_PER_LEVEL)


@inner
def _brightness(red: int, green: int, blue: int) -> int:
    """Return a rough luma, under `_LEVELS`."""
    return (2 * red + 5 * green + blue) >> 4


@kernel
def _sweep(
    labels: Labels,
    pixels: Pixels,
    steep: Planes,
    core: Mask,
    box: tuple[int, int, int, int],
    k: int,
) -> tuple[Floats, Floats, NDArray[np.int32]]:
    """Go over every other pixel of each colour.

    Returns the colours' counts of pixels, their sums in the evidence's columns, and histograms.
    """
    top, left, height, width = box
    counts = np.zeros(k)
    sums = np.zeros((k, _WIDTH))
    histograms = np.zeros((k, _LEVELS, _PER_LEVEL), np.int32)
    for y in range(top, top + height):
        v = 2 * (y + 0.5 - top) / height - 1  # u and v run from -1 to 1 across the box
        for x in range(left + y % 2, left + width, 2):
            c = labels[y, x]
            if c < 0 or not core[y, x]:
                continue
            u = (x + 0.5 - left) * (2 / width) - 1
            slope = steep[y, x]
            red, green, blue = int(pixels[y, x, 0]), int(pixels[y, x, 1]), int(pixels[y, x, 2])
            level = _brightness(red, green, blue)
            histograms[c, level, _PIXELS] += 1
            histograms[c, level, _RED] += red
            histograms[c, level, _GREEN] += green
            histograms[c, level, _BLUE] += blue
            counts[c] += 1
            sums[c, _GRAIN] += min(slope, _GRAIN_CAP)
            sums[c, _PATTERN] += min(slope, _PATTERN_CAP)
            sums[c, _CENTRAL_SHARE] += max(1 - _FALL_OFF * (u * u + v * v), 0.0) ** 2
            sums[c, _HEIGHT] += v
            sums[c, _HEIGHT_SQUARED] += v * v
            sums[c, _WIDTH_SQUARED] += u * u
    return counts, sums, histograms


@inner
def _band_colour(histogram: NDArray[np.int32], low: float, high: float) -> Triple:
    """Return the Lab of the pixels that rank from `low` to `high` in brightness."""
    darker = 0.0
    red = green = blue = 0.0
    for level in range(_LEVELS):
        pixels = histogram[level, _PIXELS]
        taken = min(darker + pixels, high) - max(darker, low)
        darker += pixels
        if pixels > 0 and taken > 0:
            part = taken / (pixels * (high - low))
            red += part * histogram[level, _RED]
            green += part * histogram[level, _GREEN]
            blue += part * histogram[level, _BLUE]
    return mean_to_lab_pixel(red, green, blue)


@inner
def _write_tones(
    row: NDArray[np.float32], histogram: NDArray[np.int32], count: float, colour: Floats
) -> None:
    """Write the Lab of each of `_BANDS`, less the colour's own."""
    for band in range(len(_BANDS) - 1):
        lab = _band_colour(histogram, _BANDS[band] * count, _BANDS[band + 1] * count)
        for channel in range(3):
            row[_TONES + 3 * band + channel] = lab[channel] - colour[channel]


@kernel
def _evidence(
    colours: Floats,
    shares: Floats,
    counts: Floats,
    sums: Floats,
    histograms: NDArray[np.int32],
    backdrop: Floats,
    worn: float,
    tallness: float,
    fill: float,
) -> NDArray[np.float32]:
    central = _TINY
    mean = np.zeros(3)
    for c in range(len(colours)):
        central += sums[c, _CENTRAL_SHARE]
        for channel in range(3):
            mean[channel] += shares[c] * colours[c, channel]

    out = np.zeros((len(colours), _WIDTH), np.float32)
    for c in range(len(colours)):
        row = out[c]
        for channel in range(3):
            row[_COLOUR + channel] = colours[c, channel]
            row[_BACKDROP + channel] = backdrop[channel]
            row[_MEAN + channel] = mean[channel]
        row[_WORN] = worn
        row[_TALLNESS] = tallness
        row[_FILL] = fill
        row[_SHARE] = shares[c]
        row[_CENTRAL_SHARE] = sums[c, _CENTRAL_SHARE] / central
        if counts[c] > 0:
            _write_tones(row, histograms[c], counts[c], colours[c])
            for column in _AVERAGED:
                row[column] = sums[c, column] / counts[c]
    return out


def gather_evidence(sample: Sample, product: Product, segments: Segments) -> NDArray[np.float16]:
    """Return a row a colour, in the precision at which the store keeps it."""
    box = corner_and_size(bounds(product.mask))
    counts, sums, histograms = _sweep(
        segments.labels, sample.sharp, product.steep, product.core, box, len(segments.lab)
    )
    _, _, height, width = box
    backdrop = _PAPER if product.backdrop is None else product.backdrop
    worn = 1.0 if "person" in product.flags else 0.0
    tallness = math.log(height / width)
    fill = float(np.count_nonzero(product.mask) / (height * width))
    evidence = _evidence(
        segments.lab, segments.shares, counts, sums, histograms, backdrop, worn, tallness, fill
    )
    return evidence.astype(np.float16)
