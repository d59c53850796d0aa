"""Tell a second dye from the first one under a veil: of shine, or of a neighbour's colour.

Shine adds white to a dye, and ever fewer pixels have ever more of it, whereas a dye of its own has
a peak in the histogram of lightness. JPEG stores colour more coarsely than lightness, so a vivid
stripe tints the edge of the next. Thresholds were set by eye on shoes, furniture and drawings.
"""

import math

import numpy as np

from dyelot.numeric.clustering import Floats, Labels
from dyelot.numeric.compiled import inner

LEVELS = 101  # whole lightnesses, from 0 to 100

_PRINTED = 0.45  # a colour with more of its pixels at sharp edges is part of a print
_LARGEST = 0.7  # of the dye's area
_LIGHTEST = 72.0  # a paler colour is white, in a print too fine to have a peak
_TINT = 5.0  # how far its a and b may lie from those of the dye mixed with white
_BEND = 0.12  # and this of the dye's chroma, since hues bend in Lab as they pale
_BELL = 3  # levels to each side over which the histogram is summed
_RISE, _LEAST_RISE = 1.5, 0.04  # a peak is this many times its valley, plus this of all the area

_SAME_LIGHT, _OTHER_LIGHT = 5.0, 25.0  # a fringe is as light as its dye, and its source is not
_MOST_BLED = 0.35  # of the way to its source's a and b
_WIDEST = 3.0  # times the area of the dye that is left untinted


@inner
def _is_fringe(colours: Floats, totals: Floats, fringe: int, dye: int) -> bool:
    """Whether a colour is a dye, a little tinted by a much lighter or darker one."""
    if abs(colours[fringe, 0] - colours[dye, 0]) > _SAME_LIGHT:
        return False
    a, b = colours[fringe, 1] - colours[dye, 1], colours[fringe, 2] - colours[dye, 2]
    for source in range(len(colours)):
        if totals[source] > 0 and abs(colours[source, 0] - colours[dye, 0]) > _OTHER_LIGHT:
            to_a, to_b = colours[source, 1] - colours[dye, 1], colours[source, 2] - colours[dye, 2]
            bled = (a * to_a + b * to_b) / (to_a**2 + to_b**2 + 1e-9)
            if 0 < bled < _MOST_BLED and math.hypot(a - bled * to_a, b - bled * to_b) < _TINT:
                return True
    return False


@inner
def _is_whitened(colours: Floats, pale: int, dye: int) -> bool:
    """Whether a colour is lighter than a dye, of the same hue, and no more vivid."""
    if not colours[dye, 0] < colours[pale, 0] < _LIGHTEST:
        return False
    a, b = colours[dye, 1], colours[dye, 2]
    kept = (colours[pale, 1] * a + colours[pale, 2] * b) / (a * a + b * b + 1e-9)
    kept = min(max(kept, 0.0), 1.0)
    off_hue = math.hypot(colours[pale, 1] - kept * a, colours[pale, 2] - kept * b)
    return off_hue < _TINT + _BEND * math.hypot(a, b)


@inner
def _has_own_peak(areas: Floats, pale: int, dye: int, start: int, total: float) -> bool:
    valley = np.inf
    for level in range(start, LEVELS):
        height = 0.0
        for near in range(max(level - _BELL, 0), min(level + _BELL + 1, LEVELS)):
            height += areas[pale, near] + areas[dye, near]
        if height > _RISE * valley + _LEAST_RISE * total:
            return True
        valley = min(valley, height)
    return False


@inner
def _is_shine(colours: Floats, areas: Floats, totals: Floats, pale: int, dye: int) -> bool:
    if totals[pale] > _LARGEST * totals[dye] or not _is_whitened(colours, pale, dye):
        return False
    return not _has_own_peak(areas, pale, dye, int(colours[dye, 0]), totals[pale] + totals[dye])


@inner
def dyes_under_veils(colours: Floats, areas: Floats, on_edges: Floats) -> Labels:
    """Return for each colour the dye that it only veils, or else itself.

    `areas` has a row for each of `colours`, and a column for each lightness. `on_edges` is the
    part of it that lies at sharp edges.
    """
    totals, edged = np.zeros(len(areas)), np.zeros(len(areas))
    under = np.empty(len(areas), np.int32)
    for dye in range(len(areas)):
        under[dye] = dye
        for level in range(LEVELS):
            totals[dye] += areas[dye, level]
            edged[dye] += on_edges[dye, level]
    for veil in range(len(areas)):
        for dye in range(len(areas)):
            if dye == veil or totals[veil] == 0 or totals[dye] == 0 or under[dye] != dye:
                continue
            is_fringe = totals[veil] < _WIDEST * totals[dye] and _is_fringe(
                colours, totals, veil, dye
            )
            is_soft = edged[veil] < _PRINTED * totals[veil]
            if is_fringe or (is_soft and _is_shine(colours, areas, totals, veil, dye)):
                for other in range(len(areas)):
                    under[other] = dye if under[other] == veil else under[other]
                break
    return under
