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
from dyelot.palettes.merge import merge, moments
from dyelot.palettes.segments import Segments, ranked
from dyelot.palettes.tally import tally_colours

_CLUSTERS, _ROUNDS = 10, 6
_MOST = 8  # colours that `auto` may report
_RIM = 8.0  # a pixel on the outline counts only if it is this near to a colour of the core
_LIT = (0.35, 0.85)  # the lightness quantiles between which a dye is neither shadow nor glare
_LIFT = 1.5  # how far that may move it from its mean: beyond, the dark part is pattern, not shadow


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
    dyes = merge(moments(lab, within, labels, k), most)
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
