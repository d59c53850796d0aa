"""`dyes`, the default method: one colour for each dye, however it is lit.

The product is over-clustered, the light and shade of each dye are merged, and blends at the
borders between dyes are given to the nearer one. Thresholds are in Lab units, and were tuned by
eye and against retailers' labels on flat shots from H&M and Myntra.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dyelot.images.sample import Sample
from dyelot.masks.find import Product
from dyelot.numeric.clustering import Floats, Labels, k_means, squared_distance
from dyelot.numeric.compiled import inner, kernel
from dyelot.palettes.segments import Segments, ranked
from dyelot.palettes.tally import tally_colours

_CLUSTERS, _ROUNDS = 10, 6
_MOST = 8  # colours that `auto` may report
_SAME_DYE = 9.0  # the largest `_dye_distance` between the light and shade of one dye
_MINOR = 0.02  # a smaller share is noise
_BLEND = 0.12  # a cluster with a larger share is never taken for a blend of two others
_RIM = 8.0  # a pixel on the outline counts only if it is this near to a colour of the core
_LIT = (0.35, 0.85)  # the lightness quantiles between which a dye is neither shadow nor glare
_LIFT = 1.5  # how far that may move it from its mean: beyond, the dark part is pattern, not shadow


@inner
def _moments(lab: Floats, counts: Floats, labels: Labels, k: int) -> Floats:
    """Return a row a cluster: area, then the sums of L, a, b and L²."""
    sums = np.zeros((k, 5))
    for i in range(len(lab)):
        row = sums[labels[i]]
        row[0] += counts[i]
        row[4] += counts[i] * lab[i, 0] ** 2
        for channel in range(3):
            row[1 + channel] += counts[i] * lab[i, channel]
    return sums


@inner
def _dye_distance(one: Floats, two: Floats) -> float:
    """Measure how unlike two clusters are, discounting what shading could explain.

    Shading scales L + 16, a and b alike, and it fills the lightnesses in between.
    """
    l1, a1, b1 = one[1] / one[0], one[2] / one[0], one[3] / one[0]
    l2, a2, b2 = two[1] / two[0], two[2] / two[0], two[3] / two[0]
    spread = math.sqrt(max(one[4] / one[0] - l1**2, 0)) + math.sqrt(max(two[4] / two[0] - l2**2, 0))
    unfilled = max(abs(l1 - l2) - 2.5 * spread, 0.0)
    c1, c2 = math.hypot(a1, b1), math.hypot(a2, b2)
    chroma = (c1 + c2) / 2
    hue = math.sqrt(max((a1 - a2) ** 2 + (b1 - b2) ** 2 - (c1 - c2) ** 2, 0))
    relit = abs(c1 / (l1 + 16) - c2 / (l2 + 16)) * ((l1 + l2) / 2 + 16)
    return math.sqrt(
        (0.33 * (l1 - l2) / (1 + 0.01 * min(c1, c2))) ** 2
        + (0.5 * unfilled) ** 2
        + (1.2 * min(relit, abs(c1 - c2)) / (1 + 0.045 * chroma)) ** 2
        + (1.2 * hue / (1 + 0.015 * chroma)) ** 2
    )


@inner
def _is_blend(sums: Floats, c: int) -> bool:
    """Whether cluster `c` is diffuse and lies on the line between two larger ones."""
    if sums[c, 4] / sums[c, 0] - (sums[c, 1] / sums[c, 0]) ** 2 < 1:
        return False
    for i in range(len(sums)):
        for j in range(i):
            if min(sums[i, 0], sums[j, 0]) > sums[c, 0]:
                along = length = off = 0.0
                for axis in range(1, 4):
                    line = sums[j, axis] / sums[j, 0] - sums[i, axis] / sums[i, 0]
                    step = sums[c, axis] / sums[c, 0] - sums[i, axis] / sums[i, 0]
                    along, length, off = along + line * step, length + line**2, off + step**2
                if 0 < along < length and off - along**2 / length < 0.015 * length:
                    return True
    return False


@inner
def _merge(sums: Floats, most: int) -> Labels:
    """Return each cluster's dye, or -1 for a minor or blended one. `sums` ends up by dye."""
    k = len(sums)
    dyes = np.empty(k, np.int32)
    left, total = 0, 0.0
    for c in range(k):
        dyes[c] = c
        left += sums[c, 0] > 0
        total += sums[c, 0]
    while left > 1:
        nearest, keep, lose, smallest, trace = np.inf, 0, 0, total, -1
        for i in range(k):
            for j in range(i):
                if sums[i, 0] > 0 and sums[j, 0] > 0:
                    distance = _dye_distance(sums[i], sums[j])
                    if distance < nearest:
                        nearest, keep, lose = distance, j, i
        if nearest > _SAME_DYE:
            for c in range(k):
                area = sums[c, 0]
                if 0 < area < min(smallest, _BLEND * total) and (
                    area < _MINOR * total or _is_blend(sums, c)
                ):
                    smallest, trace = area, c
            if trace >= 0:
                keep, lose = -1, trace
            elif left <= most:
                break
        for column in range(5):
            sums[keep, column] += sums[lose, column] * (keep >= 0)
            sums[lose, column] = 0
        for c in range(k):
            if dyes[c] == lose:
                dyes[c] = keep
        left -= 1
    return dyes


@inner
def _lit_colours(lab: Floats, counts: Floats, labels: Labels, k: int) -> Floats:
    """Return each dye's mean over the well-lit part of its pixels."""
    steps = np.zeros((k, 101, 4))  # by whole lightness: area, then the sums of L, a and b
    areas = np.zeros(k)
    for i in range(len(lab)):
        if labels[i] >= 0:
            level = min(max(int(lab[i, 0]), 0), 100)
            steps[labels[i], level, 0] += counts[i]
            areas[labels[i]] += counts[i]
            for channel in range(3):
                steps[labels[i], level, 1 + channel] += counts[i] * lab[i, channel]
    colours, means = np.zeros((k, 3)), np.zeros((k, 3))
    for dye in range(k):
        low, high, below = _LIT[0] * areas[dye], _LIT[1] * areas[dye], 0.0
        for level in range(101 * (areas[dye] > 0)):
            step = steps[dye, level]
            taken = min(below + step[0], high) - max(below, low)
            below += step[0]
            for channel in range(3 * (step[0] > 0)):
                means[dye, channel] += step[1 + channel] / areas[dye]
            if taken > 0 and step[0] > 0:
                for channel in range(3):
                    colours[dye, channel] += step[1 + channel] / step[0] * taken / (high - low)
        lift = math.sqrt(squared_distance(colours, dye, means, dye))
        for channel in range(3 * (lift > _LIFT)):
            colours[dye, channel] += (means[dye, channel] - colours[dye, channel]) * (
                1 - _LIFT / lift
            )
    return colours


@kernel
def _find_dyes(
    lab: Floats, index: Labels, core: NDArray[np.bool_], counts: Floats, most: int
) -> tuple[Floats, Floats, Labels]:
    within = np.zeros(len(lab))
    for y in range(core.shape[0]):
        for x in range(core.shape[1]):
            if core[y, x]:
                within[index[y, x]] += 1
    centres, labels, _ = k_means(lab, within, max(_CLUSTERS, most), _ROUNDS)
    k = len(centres)
    dyes = _merge(_moments(lab, within, labels, k), most)
    chosen = np.empty(len(lab), np.int32)
    for i in range(len(lab)):
        chosen[i] = dyes[labels[i]]
    colours = _lit_colours(lab, within, chosen, k)
    areas = np.zeros(k)
    for i in range(len(lab)):
        if not within[i] and squared_distance(lab, i, centres, labels[i]) > _RIM**2:
            chosen[i] = -1
            continue
        if chosen[i] < 0:
            nearest = np.inf
            for dye in range(k):
                if dyes[dye] == dye and squared_distance(lab, i, colours, dye) < nearest:
                    nearest, chosen[i] = squared_distance(lab, i, colours, dye), dye
        areas[chosen[i]] += counts[i]
    return colours, areas, chosen


def dyes(sample: Sample, product: Product, colours: int | None) -> Segments:
    """Find the product's dyes: as many as it has, or at most `colours`."""
    tally = tally_colours(sample.sharp, product.mask, ignored_bits=3)
    found = _find_dyes(tally.lab, tally.rows, product.core, tally.counts, colours or _MOST)
    return ranked(*found, tally.rows)
