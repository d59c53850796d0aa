"""`dyes`, the default method: one colour for each dye, however it is lit.

The product is over-clustered, the light and shade of each dye are merged, and blends at the
borders between dyes are given to the nearer one, as shine is to the dye under it.
Thresholds are in Lab units, and were tuned by eye and against retailers' labels on flat shots from
H&M and Myntra.
"""

import math

import numpy as np

from dyelot.numeric.clustering import Floats, Labels, k_means, squared_distance
from dyelot.numeric.compiled import inner, kernel
from dyelot.photos.images.sample import Sample, sharp_edge_mask
from dyelot.photos.masks.find import Product
from dyelot.photos.masks.regions import Mask
from dyelot.photos.palettes.highlights import LEVELS, dyes_under_veils
from dyelot.photos.palettes.merge import NO_DYE, merge_clusters
from dyelot.photos.palettes.segments import Segments, ranked
from dyelot.photos.palettes.tally import tally_colours

_CLUSTERS, _ROUNDS = 10, 6  # of the K-means that comes before merging
_IGNORED_BITS = 3  # colours that differ only in this many low bits are clustered as one
_MOST = 8  # colours that `auto` may report
_RIM = 8.0  # a pixel on the outline counts only if it is this near to a colour of the core
_SHADOW, _GLARE = 0.35, 0.85  # the quantiles of lightness between which a dye is well lit
_LIFT = 1.5  # how far that may move it from its mean: beyond, the dark part is pattern, not shadow


@inner
def _by_lightness(lab: Floats, counts: Floats, labels: Labels, k: int) -> tuple[Floats, Floats]:
    """Return the area, and the sums of L, a and b, at each whole lightness of each dye."""
    areas = np.zeros((k, LEVELS))
    sums = np.zeros((k, LEVELS, 3))
    for i in range(len(lab)):
        if labels[i] != NO_DYE:
            level = min(max(int(lab[i, 0]), 0), LEVELS - 1)
            areas[labels[i], level] += counts[i]
            for channel in range(3):
                sums[labels[i], level, channel] += counts[i] * lab[i, channel]
    return areas, sums


@inner
def _lit_colours(areas: Floats, sums: Floats) -> Floats:
    """Return each dye's mean over the well-lit part of its pixels, kept near its whole mean."""
    k = len(areas)
    colours, means = np.zeros((k, 3)), np.zeros((k, 3))
    for dye in range(k):
        total = 0.0
        for area in areas[dye]:
            total += area
        low, high = _SHADOW * total, _GLARE * total
        darker = 0.0
        for level in range(LEVELS):
            area = areas[dye, level]
            if area == 0:
                continue
            lit = min(darker + area, high) - max(darker, low)
            darker += area
            for channel in range(3):
                means[dye, channel] += sums[dye, level, channel] / total
                if lit > 0:
                    colours[dye, channel] += sums[dye, level, channel] / area * lit / (high - low)
    _limit_lift(colours, means)
    return colours


@inner
def _limit_lift(colours: Floats, means: Floats) -> None:
    """Pull each colour back, in place, to within `_LIFT` of its mean."""
    for dye in range(len(colours)):
        lift = math.sqrt(squared_distance(colours, dye, means, dye))
        if lift > _LIFT:
            excess = 1 - _LIFT / lift
            for channel in range(3):
                colours[dye, channel] += (means[dye, channel] - colours[dye, channel]) * excess


@inner
def _count_within(mask: Mask, rows: Labels, colours: int) -> Floats:
    counts = np.zeros(colours)
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if mask[y, x]:
                counts[rows[y, x]] += 1
    return counts


@inner
def _nearest_dye(lab: Floats, i: int, colours: Floats, dye_of_cluster: Labels) -> int:
    best = NO_DYE
    nearest = np.inf
    for dye in range(len(colours)):
        if dye_of_cluster[dye] == dye:  # it was neither merged nor dropped
            distance = squared_distance(lab, i, colours, dye)
            if distance < nearest:
                best, nearest = dye, distance
    return best


@kernel
def _find_dyes(
    lab: Floats, rows: Labels, core: Mask, edges: Mask, counts: Floats, most: int
) -> tuple[Floats, Floats, Labels]:
    """Return the dyes' colours and areas, and the dye of each tallied colour."""
    in_core = _count_within(core, rows, len(lab))
    centres, clusters, _ = k_means(lab, in_core, max(_CLUSTERS, most), _ROUNDS)
    k = len(centres)
    dye_of_cluster = merge_clusters(lab, in_core, clusters, k, most)
    labels = np.empty(len(lab), np.int32)
    for i in range(len(lab)):
        labels[i] = dye_of_cluster[clusters[i]]
    by_lightness, sums = _by_lightness(lab, in_core, labels, k)
    colours = _lit_colours(by_lightness, sums)
    on_edges, _ = _by_lightness(lab, _count_within(edges, rows, len(lab)), labels, k)
    under = dyes_under_veils(colours, by_lightness, on_edges)

    areas = np.zeros(k)
    for i in range(len(lab)):
        if in_core[i] == 0 and squared_distance(lab, i, centres, clusters[i]) > _RIM**2:
            labels[i] = NO_DYE
            continue
        if labels[i] == NO_DYE:
            labels[i] = _nearest_dye(lab, i, colours, dye_of_cluster)
        labels[i] = under[labels[i]]
        areas[labels[i]] += counts[i]
    return colours, areas, labels


def dyes(sample: Sample, product: Product, colours: int | None) -> Segments:
    """Find the product's dyes: as many as it has, or at most `colours`."""
    tally = tally_colours(sample.sharp, product.mask, ignored_bits=_IGNORED_BITS)
    most = colours or _MOST
    edges = sharp_edge_mask(sample) & product.core
    lab, areas, labels = _find_dyes(tally.lab, tally.rows, product.core, edges, tally.counts, most)
    return ranked(lab, areas, labels, tally.rows)


def warm_up() -> None:
    """Compile the largest of the photos' kernels by itself, so that another process can do it."""
    lab, rows, everywhere = np.full((1, 3), 50.0), np.zeros((2, 2), np.int32), np.ones((2, 2), bool)
    _find_dyes(lab, rows, everywhere, ~everywhere, np.full(1, 4.0), _MOST)
