"""Detect palette colours that are only specular highlights on a dye, or JPEG fringes of it.

A highlight adds white to a dye, and the number of pixels falls steadily as more white is added. A
real second dye instead has its own peak in the histogram of lightness. A fringe arises because JPEG
stores colour at a lower resolution than lightness, so a vivid stripe tints the edge of the next
stripe. Thresholds were set by eye on shoes, furniture and drawings.
"""

import math

import numpy as np

from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import kernel_helper

LIGHTNESS_LEVELS = 101  # histogram bins: one for each whole value of L from 0 to 100

# A colour with more of its pixels on sharp edges is part of a print.
_MAX_HIGHLIGHT_EDGE_SHARE = 0.45
_MAX_HIGHLIGHT_AREA = 0.7  # as a multiple of the dye's area
_MAX_HIGHLIGHT_L = 72.0  # a lighter colour is real white, in a print too fine to show as a peak
_AB_TOLERANCE = 5.0  # how far a and b may lie from those of the predicted mixture
_AB_TOLERANCE_PER_CHROMA = 0.12  # added for highlights, because hues shift in Lab as they get paler
_SMOOTHING_RADIUS = 3  # bins on each side over which the histogram is summed
# A peak must exceed this ratio times the valley before it, plus this share of the total area.
_MIN_PEAK_RATIO, _MIN_PEAK_SHARE = 1.5, 0.04

# A fringe has nearly its dye's lightness, whereas the source of its tint has a very different one.
_MAX_FRINGE_DELTA_L, _MIN_SOURCE_DELTA_L = 5.0, 25.0
_MAX_BLEED = 0.35  # as a fraction of the way from the dye's a and b to the source's
_MAX_FRINGE_AREA = 3.0  # as a multiple of the dye's untinted area


@kernel_helper
def _is_fringe(colours: Floats, total_areas: Floats, candidate: int, base: int) -> bool:
    """Return whether the palette colour `candidate` is only `base` tinted by JPEG colour bleed.

    Both are rows of `colours`, which is Lab. Such a fringe has the base colour's lightness, but its
    a and b lie part of the way towards those of a third, much lighter or darker colour (`source`).
    """
    if abs(colours[candidate, 0] - colours[base, 0]) > _MAX_FRINGE_DELTA_L:
        return False
    a, b = colours[candidate, 1] - colours[base, 1], colours[candidate, 2] - colours[base, 2]
    for source in range(len(colours)):
        if (
            total_areas[source] > 0
            and abs(colours[source, 0] - colours[base, 0]) > _MIN_SOURCE_DELTA_L
        ):
            to_a, to_b = (
                colours[source, 1] - colours[base, 1],
                colours[source, 2] - colours[base, 2],
            )
            bleed = (a * to_a + b * to_b) / (to_a**2 + to_b**2 + 1e-9)
            if (
                0 < bleed < _MAX_BLEED
                and math.hypot(a - bleed * to_a, b - bleed * to_b) < _AB_TOLERANCE
            ):
                return True
    return False


@kernel_helper
def _is_whitened(colours: Floats, candidate: int, base: int) -> bool:
    """Return whether one palette colour could be another palette colour mixed with white.

    `candidate` and `base` are rows of `colours`, which is Lab. The candidate must be lighter than
    the base without being white itself, have the same hue, and be no more vivid.
    """
    if not colours[base, 0] < colours[candidate, 0] < _MAX_HIGHLIGHT_L:
        return False
    a, b = colours[base, 1], colours[base, 2]
    chroma_ratio = (colours[candidate, 1] * a + colours[candidate, 2] * b) / (a * a + b * b + 1e-9)
    chroma_ratio = min(max(chroma_ratio, 0.0), 1.0)
    residual = math.hypot(
        colours[candidate, 1] - chroma_ratio * a, colours[candidate, 2] - chroma_ratio * b
    )
    return residual < _AB_TOLERANCE + _AB_TOLERANCE_PER_CHROMA * math.hypot(a, b)


@kernel_helper
def _has_lightness_peak(
    histograms: Floats, candidate: int, base: int, base_lightness: int, total_area: float
) -> bool:
    """Return whether two colours' combined lightness histogram peaks again above `base_lightness`.

    `candidate` and `base` are rows of `histograms`, and the candidate may be only a highlight on
    the base colour. A second peak means that it is a real colour, because the histogram of a
    highlight only falls as lightness rises.
    """
    valley = np.inf
    for level in range(base_lightness, LIGHTNESS_LEVELS):
        height = 0.0
        for neighbour in range(
            max(level - _SMOOTHING_RADIUS, 0), min(level + _SMOOTHING_RADIUS + 1, LIGHTNESS_LEVELS)
        ):
            height += histograms[candidate, neighbour] + histograms[base, neighbour]
        if height > _MIN_PEAK_RATIO * valley + _MIN_PEAK_SHARE * total_area:
            return True
        valley = min(valley, height)
    return False


@kernel_helper
def _is_highlight(
    colours: Floats, histograms: Floats, total_areas: Floats, candidate: int, base: int
) -> bool:
    """Return whether the palette colour `candidate` is a specular highlight on the colour `base`.

    Both are row indices into the arrays. A highlight covers less area than its base colour, looks
    like that colour mixed with white, and has no peak of its own in the histogram of lightness.
    """
    if total_areas[candidate] > _MAX_HIGHLIGHT_AREA * total_areas[base] or not _is_whitened(
        colours, candidate, base
    ):
        return False
    return not _has_lightness_peak(
        histograms,
        candidate,
        base,
        int(colours[base, 0]),
        total_areas[candidate] + total_areas[base],
    )


@kernel_helper
def merge_highlights_and_fringes(
    colours: Floats, histograms: Floats, edge_histograms: Floats
) -> Labels:
    """Map each palette colour that is only an artefact of the photo to the real colour beneath it.

    The artefacts are specular highlights, and fringes where JPEG compression bleeds colour across
    an edge. The result has an index for each colour, and a real colour (a dye) maps to itself.

    `colours` is Lab, of shape (k, 3). `histograms` counts each colour's pixels by lightness, with
    shape (k, `LIGHTNESS_LEVELS`), and `edge_histograms` counts only the pixels on sharp edges.
    """
    total_areas, edge_areas = np.zeros(len(histograms)), np.zeros(len(histograms))
    dye_of_colour = np.empty(len(histograms), np.int32)
    for dye in range(len(histograms)):
        dye_of_colour[dye] = dye
        for level in range(LIGHTNESS_LEVELS):
            total_areas[dye] += histograms[dye, level]
            edge_areas[dye] += edge_histograms[dye, level]
    for candidate in range(len(histograms)):
        for dye in range(len(histograms)):
            if (
                dye == candidate
                or total_areas[candidate] == 0
                or total_areas[dye] == 0
                or dye_of_colour[dye] != dye
            ):
                continue
            is_fringe = total_areas[candidate] < _MAX_FRINGE_AREA * total_areas[dye] and _is_fringe(
                colours, total_areas, candidate, dye
            )
            has_few_edges = (
                edge_areas[candidate] < _MAX_HIGHLIGHT_EDGE_SHARE * total_areas[candidate]
            )
            if is_fringe or (
                has_few_edges and _is_highlight(colours, histograms, total_areas, candidate, dye)
            ):
                for other in range(len(histograms)):
                    dye_of_colour[other] = (
                        dye if dye_of_colour[other] == candidate else dye_of_colour[other]
                    )
                break
    return dye_of_colour
