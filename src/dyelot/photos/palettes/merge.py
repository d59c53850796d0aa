"""Merge the clusters that are light and shade of one dye, and drop blends and traces.

Thresholds are in Lab units, and were tuned with those of `palettes.dyes`.
"""

import math

import numpy as np

from dyelot.colour.spaces import LIGHTNESS_OFFSET, Triple
from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import inner

NO_DYE = -1

_SAME_DYE = 9.0  # the largest `_dye_distance` between the light and shade of one dye
_MINOR = 0.02  # a smaller share is noise
_BLEND = 0.12  # a cluster with a larger share is never taken for a blend of two others
_DIFFUSE = 1.0  # nor is one with less variance in lightness
_OFF_LINE = 0.015  # a blend's squared distance from the line between them, over that line's square

# The terms of `_dye_distance`.
_LIGHT_WEIGHT = 0.33  # of a difference in lightness
_GAP_WEIGHT = 0.5  # of the part of it that neither cluster fills
_FILLS = 2.5  # the standard deviations of lightness that a cluster fills
_COLOUR_WEIGHT = 1.2  # of a difference in chroma or in hue
_LIGHT_EASE, _CHROMA_EASE, _HUE_EASE = 0.01, 0.045, 0.015  # how each counts less as chroma grows

# A cluster's moments are a row: its area, then the sums of L, a, b and L² over it.
_MOMENTS = 5
_AREA, _L, _A, _B, _L_SQUARED = range(_MOMENTS)


@inner
def _moments(lab: Floats, counts: Floats, labels: Labels, k: int) -> Floats:
    sums = np.zeros((k, _MOMENTS))
    for i in range(len(lab)):
        row = sums[labels[i]]
        row[_AREA] += counts[i]
        row[_L_SQUARED] += counts[i] * lab[i, 0] ** 2
        for channel in range(3):
            row[_L + channel] += counts[i] * lab[i, channel]
    return sums


@inner
def _mean(sums: Floats, c: int) -> Triple:
    area = sums[c, _AREA]
    return sums[c, _L] / area, sums[c, _A] / area, sums[c, _B] / area


@inner
def _light_variance(sums: Floats, c: int) -> float:
    area = sums[c, _AREA]
    return max(float(sums[c, _L_SQUARED] / area - (sums[c, _L] / area) ** 2), 0.0)


@inner
def _dye_distance(sums: Floats, one: int, two: int) -> float:
    """Measure how unlike two clusters are, discounting what shading could explain.

    Shading scales L + 16, a and b alike, and it fills the lightnesses in between.
    """
    l1, a1, b1 = _mean(sums, one)
    l2, a2, b2 = _mean(sums, two)
    c1, c2 = math.hypot(a1, b1), math.hypot(a2, b2)
    chroma = (c1 + c2) / 2
    light_term = _LIGHT_WEIGHT * (l1 - l2) / (1 + _LIGHT_EASE * min(c1, c2))

    spread = math.sqrt(_light_variance(sums, one)) + math.sqrt(_light_variance(sums, two))
    gap_term = _GAP_WEIGHT * max(abs(l1 - l2) - _FILLS * spread, 0.0)

    saturations_apart = abs(c1 / (l1 + LIGHTNESS_OFFSET) - c2 / (l2 + LIGHTNESS_OFFSET))
    lit_alike = saturations_apart * ((l1 + l2) / 2 + LIGHTNESS_OFFSET)
    chroma_term = _COLOUR_WEIGHT * min(lit_alike, abs(c1 - c2)) / (1 + _CHROMA_EASE * chroma)

    hue = math.sqrt(max((a1 - a2) ** 2 + (b1 - b2) ** 2 - (c1 - c2) ** 2, 0))
    hue_term = _COLOUR_WEIGHT * hue / (1 + _HUE_EASE * chroma)
    return math.sqrt(light_term**2 + gap_term**2 + chroma_term**2 + hue_term**2)


@inner
def _lies_between(colour: Triple, start: Triple, end: Triple) -> bool:
    along = line_squared = step_squared = 0.0
    for channel in range(3):
        line = end[channel] - start[channel]
        step = colour[channel] - start[channel]
        along += line * step
        line_squared += line**2
        step_squared += step**2
    if not 0 < along < line_squared:
        return False
    return step_squared - along**2 / line_squared < _OFF_LINE * line_squared


@inner
def _is_blend(sums: Floats, c: int) -> bool:
    """Whether cluster `c` is diffuse and lies on the line between two larger ones."""
    if _light_variance(sums, c) < _DIFFUSE:
        return False
    for i in range(len(sums)):
        for j in range(i):
            both_larger = min(sums[i, _AREA], sums[j, _AREA]) > sums[c, _AREA]
            if both_larger and _lies_between(_mean(sums, c), _mean(sums, i), _mean(sums, j)):
                return True
    return False


@inner
def _nearest_pair(sums: Floats) -> tuple[float, int, int]:
    """Return the least `_dye_distance`, and the earlier and the later cluster that have it."""
    nearest = np.inf
    earlier = later = 0
    for i in range(len(sums)):
        for j in range(i):
            if sums[i, _AREA] > 0 and sums[j, _AREA] > 0:
                distance = _dye_distance(sums, i, j)
                if distance < nearest:
                    nearest = distance
                    earlier, later = j, i
    return nearest, earlier, later


@inner
def _smallest_trace(sums: Floats, total: float) -> int:
    """Return the smallest cluster that is minor or a blend, or -1 if there is none."""
    trace = -1
    smallest = _BLEND * total
    for c in range(len(sums)):
        area = sums[c, _AREA]
        if 0 < area < smallest and (area < _MINOR * total or _is_blend(sums, c)):
            trace, smallest = c, area
    return trace


@inner
def _hand_over(sums: Floats, dyes: Labels, giver: int, taker: int) -> None:
    """Empty one dye into another, or into `NO_DYE`."""
    for moment in range(_MOMENTS):
        if taker != NO_DYE:
            sums[taker, moment] += sums[giver, moment]
        sums[giver, moment] = 0
    for c in range(len(dyes)):
        if dyes[c] == giver:
            dyes[c] = taker


@inner
def merge_clusters(lab: Floats, counts: Floats, labels: Labels, k: int, most: int) -> Labels:
    """Return the dye of each of `k` clusters, or `NO_DYE` for a minor or blended one.

    A dye has the number of its first cluster. There are at most `most`.
    """
    sums = _moments(lab, counts, labels, k)
    dyes = np.empty(k, np.int32)
    left = 0
    total = 0.0
    for c in range(k):
        dyes[c] = c if sums[c, _AREA] > 0 else NO_DYE
        total += sums[c, _AREA]
        if sums[c, _AREA] > 0:
            left += 1
    while left > 1:
        distance, taker, giver = _nearest_pair(sums)
        if distance > _SAME_DYE:
            trace = _smallest_trace(sums, total)
            if trace >= 0:
                giver, taker = trace, NO_DYE
            elif left <= most:
                break
        _hand_over(sums, dyes, giver, taker)
        left -= 1
    return dyes
