"""The CIEDE2000 colour difference (dE00): how far apart two Lab colours look.

The numbers in the formulas, and the symbols G, T, S_L, S_C, S_H and R_T, come from CIEDE2000.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dyelot.colour.spaces import Floats, Triple, as_rows
from dyelot.numeric.compiled import kernel, kernel_helper

_MIN_ROTATION_HUE_DEGREES = 130  # at a lower hue the rotation term is under 1e-14
# The margin keeps rounding errors from sending exactly opposite hues the other way round.
_HALF_TURN_DEGREES = 180 + 1e-9
# Three bounds let the nearest-colour search rule out most candidates without the full formula.
_MAX_S_L = 1.75
_MIN_FRACTION_AFTER_ROTATION = 0.13  # of a squared distance in a and b
_MAX_CHROMA_ADDED_BY_SCALING = 10.0  # when a is multiplied by 1 + G
_GREY_OFFSET = 1e-9  # added to a, so that a pure grey has a hue to differentiate along


@kernel_helper
def _chroma_saturation(chroma: float) -> float:
    """Return sqrt(C^7 / (C^7 + 25^7)), which rises from 0 for grey to 1 for a vivid colour."""
    return math.sqrt(chroma**7 / (chroma**7 + 25.0**7))


@kernel_helper
def _a_scale_factor(chroma: float) -> float:
    """Return 1 + G, the factor by which CIEDE2000 stretches the a axis for near-grey colours."""
    return 1.5 - 0.5 * _chroma_saturation(chroma)


@kernel_helper
def _chroma(a: float, b: float) -> float:
    """Return the chroma (colourfulness) of a Lab colour: the length of the vector (a, b)."""
    return math.sqrt(a * a + b * b)


@kernel_helper
def _hue_degrees(a: float, b: float) -> float:
    """Return the hue angle of a Lab colour from its a and b, in degrees from 0 to 360."""
    return math.degrees(math.atan2(b, a)) % 360


@kernel_helper
def _weighting_functions(
    lightness: float, chroma: float, hue: float
) -> tuple[float, float, float, float]:
    """Return CIEDE2000's weights S_L, S_C and S_H, and half of its rotation term R_T.

    `hue` is in degrees. The sines and cosines of 2, 3 and 4 times the hue come from the angle-sum
    identities, which saves calls to `sin` and `cos`.
    """
    cos1, sin1 = math.cos(math.radians(hue)), math.sin(math.radians(hue))
    cos2, sin2 = cos1 * cos1 - sin1 * sin1, 2 * sin1 * cos1
    cos3, sin3 = cos2 * cos1 - sin2 * sin1, sin2 * cos1 + cos2 * sin1
    cos4, sin4 = cos2 * cos2 - sin2 * sin2, 2 * sin2 * cos2
    t = (
        1
        - 0.17 * _cosine_of_difference(cos1, sin1, 30.0)
        + 0.24 * cos2
        + 0.32 * _cosine_of_difference(cos3, sin3, -6.0)
        - 0.20 * _cosine_of_difference(cos4, sin4, 63.0)
    )
    half_rotation = 0.0
    if hue > _MIN_ROTATION_HUE_DEGREES:
        rotation_angle = math.radians(60 * math.exp(-(((hue - 275) / 25) ** 2)))  # peaks at blue
        half_rotation = -math.sin(rotation_angle) * _chroma_saturation(chroma)
    squared_offset = (lightness - 50) ** 2
    s_l = 1 + 0.015 * squared_offset / math.sqrt(20 + squared_offset)
    s_c = 1 + 0.045 * chroma
    s_h = 1 + 0.015 * chroma * t
    return s_l, s_c, s_h, half_rotation


@kernel_helper
def _cosine_of_difference(cosine: float, sine: float, degrees: float) -> float:
    """Return cos(x - degrees), given the cosine and sine of the angle x."""
    return cosine * math.cos(math.radians(degrees)) + sine * math.sin(math.radians(degrees))


@kernel_helper
def _ciede2000_terms(lab1: Triple, lab2: Triple) -> Triple:
    """Return signed lightness, chroma and hue terms whose squares sum to the squared dE00.

    The steps follow Sharma, Wu and Dalal (2005). Their rotation term is folded into the chroma
    and hue terms, so that near a colour the three terms act as Euclidean coordinates.
    """
    l1, a1, b1 = lab1
    l2, a2, b2 = lab2
    a_scale = _a_scale_factor((_chroma(a1, b1) + _chroma(a2, b2)) / 2)
    a1, a2 = a1 * a_scale, a2 * a_scale
    c1, c2 = _chroma(a1, b1), _chroma(a2, b2)
    h1, h2 = _hue_degrees(a1, b1), _hue_degrees(a2, b2)
    hue_change = h2 - h1
    mean_hue = (h1 + h2) / 2
    if abs(hue_change) > _HALF_TURN_DEGREES:
        hue_change -= math.copysign(360.0, hue_change)
        mean_hue = (mean_hue + 180) % 360
    s_l, s_c, s_h, half_rotation = _weighting_functions((l1 + l2) / 2, (c1 + c2) / 2, mean_hue)
    d_hue = 2 * math.sqrt(c1 * c2) * math.sin(math.radians(hue_change / 2)) / s_h
    d_chroma = (c2 - c1) / s_c + half_rotation * d_hue
    return (l2 - l1) / s_l, d_chroma, d_hue * math.sqrt(1 - half_rotation**2)


@kernel
def ciede2000_jacobian(lab: Triple) -> tuple[float, float, float, float, float]:
    """Return the non-zero entries of the Jacobian of CIEDE2000's three terms at a Lab colour.

    In order, the entries are the derivatives of the lightness term by L, of the chroma term by a
    and by b, and of the hue term by a and by b.
    """
    lightness, a, b = lab
    a_scale = _a_scale_factor(_chroma(a, b))
    a = a * a_scale + _GREY_OFFSET
    chroma = _chroma(a, b)
    s_l, s_c, s_h, half_rotation = _weighting_functions(lightness, chroma, _hue_degrees(a, b))
    hue_by_a = -a_scale * b / chroma / s_h
    hue_by_b = a / chroma / s_h
    chroma_by_a = a_scale * a / chroma / s_c + half_rotation * hue_by_a
    chroma_by_b = b / chroma / s_c + half_rotation * hue_by_b
    hue_scale = math.sqrt(1 - half_rotation**2)
    return 1 / s_l, chroma_by_a, chroma_by_b, hue_scale * hue_by_a, hue_scale * hue_by_b


@kernel
def _ciede2000(lab1: Floats, lab2: Floats) -> Floats:
    """Return the CIEDE2000 difference between matching rows of two arrays of shape (n, 3)."""
    differences = np.empty(len(lab1))
    for i in range(len(lab1)):
        first = (lab1[i, 0], lab1[i, 1], lab1[i, 2])
        second = (lab2[i, 0], lab2[i, 1], lab2[i, 2])
        d_lightness, d_chroma, d_hue = _ciede2000_terms(first, second)
        differences[i] = math.sqrt(d_lightness**2 + d_chroma**2 + d_hue**2)
    return differences


def ciede2000(lab1: ArrayLike, lab2: ArrayLike) -> Floats:
    """Return the CIEDE2000 difference of each pair of Lab colours, with shape (n,).

    Either argument may be a single colour, which is then compared with every row of the other.
    """
    first, second = np.broadcast_arrays(as_rows(lab1), as_rows(lab2))
    return _ciede2000(as_rows(first), as_rows(second))


def nearest_within(
    colours: ArrayLike, candidates: ArrayLike, limit: float
) -> tuple[NDArray[np.int64], Floats]:
    """Return the index of each Lab colour's nearest candidate by CIEDE2000, and the difference.

    Where no candidate is within `limit`, the index is -1 and the difference is `limit`.
    """
    order = np.argsort(as_rows(candidates)[:, 0], kind="stable")
    rows, by_lightness = as_rows(colours), as_rows(as_rows(candidates)[order])
    starts = np.searchsorted(by_lightness[:, 0], rows[:, 0])
    nearest, differences = _search_sorted_candidates(rows, by_lightness, starts, float(limit))
    return np.where(nearest < 0, -1, order[nearest]), differences


@kernel
def _search_sorted_candidates(
    colours: Floats, candidates: Floats, starts: NDArray[np.int64], limit: float
) -> tuple[NDArray[np.int64], Floats]:
    """Return each colour's nearest candidate within `limit` (or -1), and its CIEDE2000 difference.

    `candidates` are sorted by lightness, and `starts` holds each colour's insertion point among
    them. The search goes up and then down from that point, and stops where the gap in lightness
    alone rules out a nearer candidate.
    """
    nearest, differences = np.zeros(len(colours), np.int64), np.zeros(len(colours))
    for i in range(len(colours)):
        colour = (colours[i, 0], colours[i, 1], colours[i, 2])
        chroma = _chroma(colour[1], colour[2])
        best, smallest = -1, limit
        for first, step in ((starts[i], 1), (starts[i] - 1, -1)):
            j = first
            while (
                0 <= j < len(candidates)
                and abs(candidates[j, 0] - colour[0]) <= _MAX_S_L * smallest
            ):
                candidate = (candidates[j, 0], candidates[j, 1], candidates[j, 2])
                ab_distance = _chroma(candidate[1] - colour[1], candidate[2] - colour[2])
                max_s_c = 1 + 0.045 * (chroma + ab_distance / 2 + _MAX_CHROMA_ADDED_BY_SCALING)
                if _MIN_FRACTION_AFTER_ROTATION * ab_distance**2 <= (smallest * max_s_c) ** 2:
                    d_lightness, d_chroma, d_hue = _ciede2000_terms(colour, candidate)
                    difference = math.sqrt(d_lightness**2 + d_chroma**2 + d_hue**2)
                    if difference < smallest or (difference == smallest and best < 0):
                        best, smallest = j, difference
                j += step
        nearest[i], differences[i] = best, smallest
    return nearest, differences
