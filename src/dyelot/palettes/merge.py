"""Merge clusters into dyes."""

import math

import numpy as np

from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import inner

_SAME_DYE = 9.0  # the largest `_dye_distance` between the light and shade of one dye
_MINOR = 0.02  # a smaller share is noise
_BLEND = 0.12  # a cluster with a larger share is never taken for a blend of two others


@inner
def moments(lab: Floats, counts: Floats, labels: Labels, k: int) -> Floats:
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
def merge(sums: Floats, most: int) -> Labels:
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
