"""Measure what the family model knows of each colour: `naming.model.EVIDENCE`."""

import math

import numpy as np
from numpy.typing import NDArray

from dyelot.clustering import Floats, Labels
from dyelot.compiled import kernel
from dyelot.naming.model import EVIDENCE
from dyelot.palettes.segments import Segments
from dyelot.product.find import Product
from dyelot.product.regions import Mask, Planes, bounds

_WIDTH = len(EVIDENCE)
_QUANTILES = (0.05, 0.3, 0.7, 0.95)
_PAPER = np.array([100.0, 0.0, 0.0])  # the backdrop assumed where none is seen


@kernel
def _sweep(
    labels: Labels, lab: Planes, steep: Planes, core: Mask, box: tuple[int, int, int, int], k: int
) -> tuple[Floats, NDArray[np.int32]]:
    """Sum over every other pixel of each colour, and count its lightnesses."""
    top, bottom, left, right = box
    sums, levels = np.zeros((k, 10)), np.zeros((k, 101), np.int32)
    for y in range(top, bottom):
        v = 2 * (y + 0.5 - top) / (bottom - top) - 1
        for x in range(left + y % 2, right, 2):
            c = labels[y, x]
            if c >= 0 and core[y, x]:
                u = 2 * (x + 0.5 - left) / (right - left) - 1
                levels[c, min(max(int(lab[0, y, x] + 0.5), 0), 100)] += 1
                a, b, slope = lab[1, y, x], lab[2, y, x], steep[y, x]
                central = max(1 - 0.8 * (u * u + v * v), 0.0) ** 2
                sums[c, 0] += 1
                sums[c, 1] += a
                sums[c, 2] += b
                sums[c, 3] += a * a + b * b
                sums[c, 4] += min(slope, 1.5)
                sums[c, 5] += min(slope, 10.0)
                sums[c, 6] += central
                sums[c, 7] += v
                sums[c, 8] += v * v
                sums[c, 9] += u * u
    return sums, levels


@kernel
def _evidence(
    colours: Floats,
    shares: Floats,
    sums: Floats,
    levels: NDArray[np.int32],
    backdrop: Floats,
    worn: bool,
) -> NDArray[np.float32]:
    out = np.zeros((len(colours), _WIDTH), np.float32)
    central = 1e-9
    mean = np.zeros(3)
    for c in range(len(colours)):
        central += sums[c, 6]
        for channel in range(3):
            mean[channel] += shares[c] * colours[c, channel]
    for c in range(len(colours)):
        row, count = out[c], sums[c, 0]
        for channel in range(3):
            row[channel], row[12 + channel] = colours[c, channel], backdrop[channel]
            row[20 + channel] = mean[channel]
        row[15], row[16], row[23] = shares[c], sums[c, 6] / central, worn
        if count:
            below = done = 0
            for level in range(101):
                below += levels[c, level]
                while done < 4 and below >= _QUANTILES[done] * count:
                    row[3 + done] = level - colours[c, 0]
                    done += 1
            a, b = sums[c, 1] / count, sums[c, 2] / count
            row[7], row[8] = a - colours[c, 1], b - colours[c, 2]
            row[9] = math.sqrt(max(sums[c, 3] / count - a * a - b * b, 0))
            row[10], row[11] = sums[c, 4] / count, sums[c, 5] / count
            for moment in range(3):
                row[17 + moment] = sums[c, 7 + moment] / count
    return out


def gather_evidence(product: Product, segments: Segments) -> NDArray[np.float16]:
    """Return a row a colour, in the precision at which the store keeps it."""
    rows, columns = bounds(product.mask)
    box = rows.start, rows.stop, columns.start, columns.stop
    swept = _sweep(
        segments.labels, product.lab, product.steep, product.core, box, len(segments.lab)
    )
    backdrop = _PAPER if product.backdrop is None else product.backdrop
    worn = "person" in product.flags
    return _evidence(segments.lab, segments.shares, *swept, backdrop, worn).astype(np.float16)
