"""Merge colour clusters that are one dye in light and in shade, and drop blends and tiny clusters.

A dye is one colour of the product's material, however it is lit. Thresholds are in Lab units, and
were tuned together with those of `palettes.dyes`.
"""

import math

import numpy as np

from dyelot.colour.spaces import LIGHTNESS_OFFSET, Triple
from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import kernel_helper

NO_DYE = -1

_MAX_MERGE_DISTANCE = 9.0  # clusters within this `_dye_distance` are the same dye
_MIN_CLUSTER_SHARE = 0.02  # a cluster with a smaller share of the area is noise
_MAX_BLEND_SHARE = 0.12  # a cluster with a larger share is never treated as a blend of two others
_MIN_BLEND_VARIANCE = 1.0  # a cluster with less variance in lightness is never treated as a blend
# A blend's squared distance from the line between two clusters, over that line's squared length.
_MAX_BLEND_OFFSET = 0.015

# The terms of `_dye_distance`.
_LIGHTNESS_WEIGHT = 0.33  # the weight of a difference in lightness
_GAP_WEIGHT = 0.5  # the weight of the range of lightness that neither cluster covers
_CLUSTER_RADIUS_STDS = 2.5  # a cluster covers this many standard deviations around its mean
_COLOUR_WEIGHT = 1.2  # the weight of a difference in chroma or in hue
# Each difference is divided by 1 + damping * chroma, so it counts less between vivid colours.
_LIGHTNESS_DAMPING, _CHROMA_DAMPING, _HUE_DAMPING = 0.01, 0.045, 0.015

# The columns of `moments`: a cluster's area in pixels, and its sums of L, a, b and L².
_N_MOMENTS = 5
_AREA, _L, _A, _B, _L_SQUARED = range(_N_MOMENTS)


@kernel_helper
def _cluster_moments(lab: Floats, counts: Floats, labels: Labels, k: int) -> Floats:
    """Return a row for each of `k` clusters: its area, and its pixels' sums of L, a, b and L²."""
    moments = np.zeros((k, _N_MOMENTS))
    for i in range(len(lab)):
        row = moments[labels[i]]
        row[_AREA] += counts[i]
        row[_L_SQUARED] += counts[i] * lab[i, 0] ** 2
        for channel in range(3):
            row[_L + channel] += counts[i] * lab[i, channel]
    return moments


@kernel_helper
def _mean_lab(moments: Floats, cluster: int) -> Triple:
    """Return a cluster's mean (L, a, b), from its pixel count and sums in `moments`."""
    area = moments[cluster, _AREA]
    return moments[cluster, _L] / area, moments[cluster, _A] / area, moments[cluster, _B] / area


@kernel_helper
def _lightness_variance(moments: Floats, cluster: int) -> float:
    """Return the variance of L within a cluster, from its pixel count and sums in `moments`."""
    area = moments[cluster, _AREA]
    return max(float(moments[cluster, _L_SQUARED] / area - (moments[cluster, _L] / area) ** 2), 0.0)


@kernel_helper
def _dye_distance(moments: Floats, first: int, second: int) -> float:
    """Return the colour difference between two clusters, discounting what shading could explain.

    Shading scales L + 16, a and b by the same factor, so it preserves hue and saturation. Shading
    is also gradual, so a gap between the clusters' ranges of lightness suggests two different dyes.
    """
    l1, a1, b1 = _mean_lab(moments, first)
    l2, a2, b2 = _mean_lab(moments, second)
    c1, c2 = math.hypot(a1, b1), math.hypot(a2, b2)
    mean_chroma = (c1 + c2) / 2
    lightness_term = _LIGHTNESS_WEIGHT * (l1 - l2) / (1 + _LIGHTNESS_DAMPING * min(c1, c2))

    summed_stds = math.sqrt(_lightness_variance(moments, first)) + math.sqrt(
        _lightness_variance(moments, second)
    )
    gap_term = _GAP_WEIGHT * max(abs(l1 - l2) - _CLUSTER_RADIUS_STDS * summed_stds, 0.0)

    saturation_difference = abs(c1 / (l1 + LIGHTNESS_OFFSET) - c2 / (l2 + LIGHTNESS_OFFSET))
    chroma_at_same_l = saturation_difference * ((l1 + l2) / 2 + LIGHTNESS_OFFSET)
    chroma_term = (
        _COLOUR_WEIGHT * min(chroma_at_same_l, abs(c1 - c2)) / (1 + _CHROMA_DAMPING * mean_chroma)
    )

    hue_difference = math.sqrt(max((a1 - a2) ** 2 + (b1 - b2) ** 2 - (c1 - c2) ** 2, 0))
    hue_term = _COLOUR_WEIGHT * hue_difference / (1 + _HUE_DAMPING * mean_chroma)
    return math.sqrt(lightness_term**2 + gap_term**2 + chroma_term**2 + hue_term**2)


@kernel_helper
def _lies_between(colour: Triple, start: Triple, end: Triple) -> bool:
    """Return whether a Lab colour lies close to the line segment from `start` to `end`."""
    dot_product = line_squared = offset_squared = 0.0
    for channel in range(3):
        line = end[channel] - start[channel]
        offset = colour[channel] - start[channel]
        dot_product += line * offset
        line_squared += line**2
        offset_squared += offset**2
    if not 0 < dot_product < line_squared:
        return False
    return offset_squared - dot_product**2 / line_squared < _MAX_BLEND_OFFSET * line_squared


@kernel_helper
def _is_blend(moments: Floats, cluster: int) -> bool:
    """Return whether a cluster looks like a blend of two larger clusters.

    A blend varies in lightness, and its mean lies on the line between the other two clusters'
    means.
    """
    if _lightness_variance(moments, cluster) < _MIN_BLEND_VARIANCE:
        return False
    for i in range(len(moments)):
        for j in range(i):
            both_larger = min(moments[i, _AREA], moments[j, _AREA]) > moments[cluster, _AREA]
            if both_larger and _lies_between(
                _mean_lab(moments, cluster), _mean_lab(moments, i), _mean_lab(moments, j)
            ):
                return True
    return False


@kernel_helper
def _nearest_pair(moments: Floats) -> tuple[float, int, int]:
    """Return (distance, lower index, higher index) for the nearest two non-empty clusters."""
    min_distance = np.inf
    earlier = later = 0
    for i in range(len(moments)):
        for j in range(i):
            if moments[i, _AREA] > 0 and moments[j, _AREA] > 0:
                distance = _dye_distance(moments, i, j)
                if distance < min_distance:
                    min_distance = distance
                    earlier, later = j, i
    return min_distance, earlier, later


@kernel_helper
def _cluster_to_drop(moments: Floats, total_area: float) -> int:
    """Return the smallest cluster that is tiny or is a blend of two others, or -1 if none is."""
    chosen = -1
    smallest_area = _MAX_BLEND_SHARE * total_area
    for cluster in range(len(moments)):
        area = moments[cluster, _AREA]
        if 0 < area < smallest_area and (
            area < _MIN_CLUSTER_SHARE * total_area or _is_blend(moments, cluster)
        ):
            chosen, smallest_area = cluster, area
    return chosen


@kernel_helper
def _merge_into(moments: Floats, dye_of_cluster: Labels, source: int, target: int) -> None:
    """Merge dye `source` into dye `target` in place, or discard `source` if `target` is `NO_DYE`.

    A dye is a set of pixel clusters that show one colour of the material. `moments` has a row for
    each dye, with its pixel count and Lab sums. `dye_of_cluster` gives each cluster's dye.
    """
    for moment in range(_N_MOMENTS):
        if target != NO_DYE:
            moments[target, moment] += moments[source, moment]
        moments[source, moment] = 0
    for cluster in range(len(dye_of_cluster)):
        if dye_of_cluster[cluster] == source:
            dye_of_cluster[cluster] = target


@kernel_helper
def merge_clusters(lab: Floats, counts: Floats, labels: Labels, k: int, max_dyes: int) -> Labels:
    """Merge `k` colour clusters into at most `max_dyes` dyes, and return each cluster's dye.

    A dye is one colour of the material, however it is lit. This is agglomerative clustering by
    `_dye_distance`. When no two dyes are close enough to merge, a tiny or blended one is dropped
    instead, and its clusters get `NO_DYE`. A dye is identified by the lowest index among its
    clusters.
    """
    moments = _cluster_moments(lab, counts, labels, k)
    dye_of_cluster = np.empty(k, np.int32)
    n_dyes = 0
    total_area = 0.0
    for cluster in range(k):
        dye_of_cluster[cluster] = cluster if moments[cluster, _AREA] > 0 else NO_DYE
        total_area += moments[cluster, _AREA]
        if moments[cluster, _AREA] > 0:
            n_dyes += 1
    while n_dyes > 1:
        distance, target, source = _nearest_pair(moments)
        if distance > _MAX_MERGE_DISTANCE:
            dropped = _cluster_to_drop(moments, total_area)
            if dropped >= 0:
                source, target = dropped, NO_DYE
            elif n_dyes <= max_dyes:
                break
        _merge_into(moments, dye_of_cluster, source, target)
        n_dyes -= 1
    return dye_of_cluster
