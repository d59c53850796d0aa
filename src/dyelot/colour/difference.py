"""How far apart two Lab colours look. The numbers in the formulas are those of CIEDE2000."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dyelot.colour.spaces import Floats, Triple, as_rows
from dyelot.numeric.compiled import inner, kernel

_NO_ROTATION = 130  # degrees; at a lower hue the rotation term is under 1e-14
_HALF_TURN = 180 + 1e-9  # the margin keeps exactly opposite hues on the standard's side
# Bounds that spare most differences: S_L is at most the first; the rotation term leaves at least
# the second of a squared distance in a and b; and stretching adds at most the third to a chroma.
_MOST_S_L, _LEAST_LEFT, _MOST_STRETCH = 1.75, 0.13, 10.0
_OFF_GREY = 1e-9  # added to a, so that a grey has a hue to differentiate along


@inner
def _vividness(chroma: float) -> float:
    return math.sqrt(chroma**7 / (chroma**7 + 25.0**7))


@inner
def _stretch(chroma: float) -> float:
    """Return 1 + G, the factor on a."""
    return 1.5 - 0.5 * _vividness(chroma)


@inner
def _chroma(a: float, b: float) -> float:
    return math.sqrt(a * a + b * b)


@inner
def _hue(a: float, b: float) -> float:
    return math.degrees(math.atan2(b, a)) % 360


@inner
def _tolerances(light: float, chroma: float, hue: float) -> tuple[float, float, float, float]:
    """Return S_L, S_C, S_H and half of R_T."""
    cos1, sin1 = math.cos(math.radians(hue)), math.sin(math.radians(hue))
    cos2, sin2 = cos1 * cos1 - sin1 * sin1, 2 * sin1 * cos1  # multiples, without more cosines
    cos3, sin3 = cos2 * cos1 - sin2 * sin1, sin2 * cos1 + cos2 * sin1
    cos4, sin4 = cos2 * cos2 - sin2 * sin2, 2 * sin2 * cos2
    t = (
        1
        - 0.17 * _cosine_less(cos1, sin1, 30.0)
        + 0.24 * cos2
        + 0.32 * _cosine_less(cos3, sin3, -6.0)
        - 0.20 * _cosine_less(cos4, sin4, 63.0)
    )
    half_rotation = 0.0
    if hue > _NO_ROTATION:
        blue = math.radians(60 * math.exp(-(((hue - 275) / 25) ** 2)))
        half_rotation = -math.sin(blue) * _vividness(chroma)
    off_mid = (light - 50) ** 2
    s_l = 1 + 0.015 * off_mid / math.sqrt(20 + off_mid)
    s_c = 1 + 0.045 * chroma
    s_h = 1 + 0.015 * chroma * t
    return s_l, s_c, s_h, half_rotation


@inner
def _cosine_less(cosine: float, sine: float, degrees: float) -> float:
    """Return the cosine of an angle less `degrees`, from the angle's cosine and sine."""
    return cosine * math.cos(math.radians(degrees)) + sine * math.sin(math.radians(degrees))


@inner
def _terms(one: Triple, two: Triple) -> Triple:
    """Return three signed terms whose squares sum to the squared CIEDE2000 difference.

    The steps follow Sharma, Wu and Dalal (2005). Their rotation term is folded into the chroma
    and hue terms, so that near a colour the three act as Euclidean coordinates.
    """
    l1, a1, b1 = one
    l2, a2, b2 = two
    stretch = _stretch((_chroma(a1, b1) + _chroma(a2, b2)) / 2)
    a1, a2 = a1 * stretch, a2 * stretch
    c1, c2 = _chroma(a1, b1), _chroma(a2, b2)
    h1, h2 = _hue(a1, b1), _hue(a2, b2)
    turn = h2 - h1
    hue = (h1 + h2) / 2
    if abs(turn) > _HALF_TURN:
        turn -= math.copysign(360.0, turn)
        hue = (hue + 180) % 360
    s_l, s_c, s_h, half_rotation = _tolerances((l1 + l2) / 2, (c1 + c2) / 2, hue)
    d_hue = 2 * math.sqrt(c1 * c2) * math.sin(math.radians(turn / 2)) / s_h
    d_chroma = (c2 - c1) / s_c + half_rotation * d_hue
    return (l2 - l1) / s_l, d_chroma, d_hue * math.sqrt(1 - half_rotation**2)


@kernel
def ciede2000_slopes(lab: Triple) -> tuple[float, float, float, float, float]:
    """Differentiate the three terms: lightness by L, chroma by a and b, and hue by a and b."""
    light, a, b = lab
    stretch = _stretch(_chroma(a, b))
    a = a * stretch + _OFF_GREY
    chroma = _chroma(a, b)
    s_l, s_c, s_h, half_rotation = _tolerances(light, chroma, _hue(a, b))
    hue_a = -stretch * b / chroma / s_h
    hue_b = a / chroma / s_h
    chroma_a = stretch * a / chroma / s_c + half_rotation * hue_a
    chroma_b = b / chroma / s_c + half_rotation * hue_b
    rest = math.sqrt(1 - half_rotation**2)
    return 1 / s_l, chroma_a, chroma_b, rest * hue_a, rest * hue_b


@kernel
def _ciede2000(one: Floats, two: Floats) -> Floats:
    out = np.empty(len(one))
    for i in range(len(one)):
        first = (one[i, 0], one[i, 1], one[i, 2])
        second = (two[i, 0], two[i, 1], two[i, 2])
        light, chroma, hue = _terms(first, second)
        out[i] = math.sqrt(light**2 + chroma**2 + hue**2)
    return out


def ciede2000(one: ArrayLike, two: ArrayLike) -> Floats:
    """Return the CIEDE2000 difference of each pair. Either side may be a single colour."""
    first, second = np.broadcast_arrays(as_rows(one), as_rows(two))
    return _ciede2000(as_rows(first), as_rows(second))


def nearest_within(
    colours: ArrayLike, choices: ArrayLike, limit: float
) -> tuple[NDArray[np.int64], Floats]:
    """Return each colour's nearest choice by CIEDE2000, and the difference. Beyond `limit`, -1."""
    order = np.argsort(as_rows(choices)[:, 0], kind="stable")
    rows, by_lightness = as_rows(colours), as_rows(as_rows(choices)[order])
    starts = np.searchsorted(by_lightness[:, 0], rows[:, 0])
    nearest, difference = _nearest_within(rows, by_lightness, starts, float(limit))
    return np.where(nearest < 0, -1, order[nearest]), difference


@kernel
def _nearest_within(
    colours: Floats, choices: Floats, starts: NDArray[np.int64], limit: float
) -> tuple[NDArray[np.int64], Floats]:
    """Search outwards in lightness from each start, as far as a nearer choice could lie."""
    nearest, differences = np.zeros(len(colours), np.int64), np.zeros(len(colours))
    for i in range(len(colours)):
        colour = (colours[i, 0], colours[i, 1], colours[i, 2])
        chroma = _chroma(colour[1], colour[2])
        best, least = -1, limit
        for first, step in ((starts[i], 1), (starts[i] - 1, -1)):
            j = first
            while 0 <= j < len(choices) and abs(choices[j, 0] - colour[0]) <= _MOST_S_L * least:
                choice = (choices[j, 0], choices[j, 1], choices[j, 2])
                apart = _chroma(choice[1] - colour[1], choice[2] - colour[2])
                most_s_c = 1 + 0.045 * (chroma + apart / 2 + _MOST_STRETCH)
                if _LEAST_LEFT * apart**2 <= (least * most_s_c) ** 2:
                    light, vivid, hue = _terms(colour, choice)
                    difference = math.sqrt(light**2 + vivid**2 + hue**2)
                    if difference < least or (difference == least and best < 0):
                        best, least = j, difference
                j += step
        nearest[i], differences[i] = best, least
    return nearest, differences
