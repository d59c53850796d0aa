"""The default palette method, `dyes`, which finds one colour for each dye of the product.

A dye is one colour of the product's material, however it is lit. K-means first splits the product
into too many clusters, and the clusters that are one dye in light and in shade are then merged.
Blended pixels at the border between two dyes go to the nearer dye, and highlights go to the dye
beneath them.

Thresholds are in Lab units. They were tuned by eye, and against retailers' labels on flat-lay
photos from H&M and Myntra.
"""

import math

import numpy as np

from dyelot.numeric.clustering import Floats, Labels, k_means, squared_distance
from dyelot.numeric.compiled import kernel, kernel_helper
from dyelot.photos.images.sample import Sample, sharp_edge_mask
from dyelot.photos.masks.find import Product
from dyelot.photos.masks.regions import Mask
from dyelot.photos.palettes.colour_counts import count_colours
from dyelot.photos.palettes.highlights import LIGHTNESS_LEVELS, merge_highlights_and_fringes
from dyelot.photos.palettes.merge import NO_DYE, merge_clusters
from dyelot.photos.palettes.segments import Segments, to_sorted_segments

_INITIAL_CLUSTERS, _MAX_ITERATIONS = 10, 6  # for the K-means that runs before merging
_IGNORED_BITS = 3  # colours that differ only in this many low bits are clustered as one
_MAX_AUTO_COLOURS = 8  # the limit when the `colours` setting is "auto"
# A colour found only on the mask's rim counts only if it is this near to its cluster's centre.
_MAX_RIM_DISTANCE = 8.0
# A dye's pixels between these two quantiles of lightness are well lit.
_SHADOW_QUANTILE, _GLARE_QUANTILE = 0.35, 0.85
# How far a dye's well-lit mean may lie from its overall mean. A larger difference suggests that the
# dark pixels are pattern and not shadow.
_MAX_SHIFT = 1.5


@kernel_helper
def _lightness_histograms(
    lab: Floats, counts: Floats, labels: Labels, k: int
) -> tuple[Floats, Floats]:
    """Return each dye's histogram of lightness, and the sums of L, a and b in each of its bins.

    A dye is one colour of the product, however it is lit. The shapes are (k, `LIGHTNESS_LEVELS`)
    and (k, `LIGHTNESS_LEVELS`, 3). `labels` gives the dye of each colour in `lab`, and `counts`
    gives the colour's number of pixels.
    """
    histograms = np.zeros((k, LIGHTNESS_LEVELS))
    lab_sums = np.zeros((k, LIGHTNESS_LEVELS, 3))
    for i in range(len(lab)):
        if labels[i] != NO_DYE:
            level = min(max(int(lab[i, 0]), 0), LIGHTNESS_LEVELS - 1)
            histograms[labels[i], level] += counts[i]
            for channel in range(3):
                lab_sums[labels[i], level, channel] += counts[i] * lab[i, channel]
    return histograms, lab_sums


@kernel_helper
def _well_lit_colours(histograms: Floats, lab_sums: Floats) -> Floats:
    """Return each dye's Lab colour as a trimmed mean, which leaves out shadow and glare.

    A dye is one colour of the product, however it is lit. The mean covers the pixels between
    `_SHADOW_QUANTILE` and `_GLARE_QUANTILE` of lightness, and is kept within `_MAX_SHIFT` of the
    untrimmed mean. The arguments come from `_lightness_histograms`.
    """
    k = len(histograms)
    colours, means = np.zeros((k, 3)), np.zeros((k, 3))
    for dye in range(k):
        total = 0.0
        for area in histograms[dye]:
            total += area
        low, high = _SHADOW_QUANTILE * total, _GLARE_QUANTILE * total
        darker_area = 0.0
        for level in range(LIGHTNESS_LEVELS):
            area = histograms[dye, level]
            if area == 0:
                continue
            lit_area = min(darker_area + area, high) - max(darker_area, low)
            darker_area += area
            for channel in range(3):
                means[dye, channel] += lab_sums[dye, level, channel] / total
                if lit_area > 0:
                    colours[dye, channel] += (
                        lab_sums[dye, level, channel] / area * lit_area / (high - low)
                    )
    _limit_shift(colours, means)
    return colours


@kernel_helper
def _limit_shift(colours: Floats, means: Floats) -> None:
    """Move each Lab colour towards its row of `means`, in place, to within `_MAX_SHIFT` of it."""
    for dye in range(len(colours)):
        shift = math.sqrt(squared_distance(colours, dye, means, dye))
        if shift > _MAX_SHIFT:
            excess = 1 - _MAX_SHIFT / shift
            for channel in range(3):
                colours[dye, channel] += (means[dye, channel] - colours[dye, channel]) * excess


@kernel_helper
def _count_in_mask(mask: Mask, colour_indices: Labels, n_colours: int) -> Floats:
    """Count the pixels of each distinct colour within a mask, given each pixel's colour index."""
    counts = np.zeros(n_colours)
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if mask[y, x]:
                counts[colour_indices[y, x]] += 1
    return counts


@kernel_helper
def _nearest_dye(lab: Floats, i: int, colours: Floats, dye_of_cluster: Labels) -> int:
    """Return the index of the dye (a colour of the product) that is nearest to `lab[i]`."""
    best = NO_DYE
    best_distance = np.inf
    for dye in range(len(colours)):
        if dye_of_cluster[dye] == dye:  # this cluster was neither merged into another nor dropped
            distance = squared_distance(lab, i, colours, dye)
            if distance < best_distance:
                best, best_distance = dye, distance
    return best


@kernel
def _find_dyes(
    lab: Floats, colour_indices: Labels, core: Mask, edges: Mask, counts: Floats, max_dyes: int
) -> tuple[Floats, Floats, Labels]:
    """Group the colours of a product's pixels into at most `max_dyes` dyes.

    A dye is one colour of the material, however it is lit. `lab`, `colour_indices` and `counts`
    come from a `ColourCounts`. The dyes are fitted to the pixels in `core`, the mask without its
    rim. `edges` marks the core's pixels on sharp edges.

    Returns (each dye's Lab, each dye's area in pixels, each distinct colour's dye or `NO_DYE`). A
    cluster that was merged or dropped keeps its row, with an area of 0.
    """
    core_counts = _count_in_mask(core, colour_indices, len(lab))
    centres, clusters, _ = k_means(
        lab, core_counts, max(_INITIAL_CLUSTERS, max_dyes), _MAX_ITERATIONS
    )
    k = len(centres)
    dye_of_cluster = merge_clusters(lab, core_counts, clusters, k, max_dyes)
    labels = np.empty(len(lab), np.int32)
    for i in range(len(lab)):
        labels[i] = dye_of_cluster[clusters[i]]
    histograms, lab_sums = _lightness_histograms(lab, core_counts, labels, k)
    colours = _well_lit_colours(histograms, lab_sums)
    edge_histograms, _ = _lightness_histograms(
        lab, _count_in_mask(edges, colour_indices, len(lab)), labels, k
    )
    underlying_dye = merge_highlights_and_fringes(colours, histograms, edge_histograms)

    areas = np.zeros(k)
    for i in range(len(lab)):
        if (
            core_counts[i] == 0
            and squared_distance(lab, i, centres, clusters[i]) > _MAX_RIM_DISTANCE**2
        ):
            labels[i] = NO_DYE
            continue
        if labels[i] == NO_DYE:
            labels[i] = _nearest_dye(lab, i, colours, dye_of_cluster)
        labels[i] = underlying_dye[labels[i]]
        areas[labels[i]] += counts[i]
    return colours, areas, labels


def cluster_by_dye(sample: Sample, product: Product, max_colours: int | None) -> Segments:
    """Return the product's palette with one colour for each dye, ignoring shadows and highlights.

    A dye is one colour of the material, however it is lit. There are at most `max_colours` colours,
    or `_MAX_AUTO_COLOURS` if that is None.
    """
    distinct = count_colours(sample.sharp, product.mask, ignored_bits=_IGNORED_BITS)
    max_dyes = max_colours or _MAX_AUTO_COLOURS
    edges = sharp_edge_mask(sample) & product.core
    lab, areas, labels = _find_dyes(
        distinct.lab, distinct.colour_indices, product.core, edges, distinct.counts, max_dyes
    )
    return to_sorted_segments(lab, areas, labels, distinct.colour_indices)


def warm_up() -> None:
    """Compile `_find_dyes` into numba's cache, by calling it on a tiny input.

    It is the largest of the photo kernels, so a separate process compiles it in parallel with the
    others.
    """
    lab, colour_indices, everywhere = (
        np.full((1, 3), 50.0),
        np.zeros((2, 2), np.int32),
        np.ones((2, 2), bool),
    )
    _find_dyes(lab, colour_indices, everywhere, ~everywhere, np.full(1, 4.0), _MAX_AUTO_COLOURS)
