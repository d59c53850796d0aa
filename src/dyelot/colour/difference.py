"""How far apart two Lab colours look."""

import math

import numpy as np
from numpy.typing import ArrayLike

from dyelot.colour.spaces import Floats, Triple, as_rows
from dyelot.compiled import kernel


@kernel
def _vividness(chroma: float) -> float:
    return math.sqrt(chroma**7 / (chroma**7 + 25.0**7))


@kernel
def ciede2000_terms(one: Triple, two: Triple) -> Triple:
    """Return three signed terms whose squares sum to the squared CIEDE2000 difference.

    The steps follow Sharma, Wu and Dalal (2005). Their rotation term is folded into the chroma
    and hue terms, so that near a colour the three act as Euclidean coordinates.
    """
    (l1, a1, b1), (l2, a2, b2) = one, two
    stretch = 1.5 - 0.5 * _vividness((math.hypot(a1, b1) + math.hypot(a2, b2)) / 2)  # 1 + G
    a1, a2 = a1 * stretch, a2 * stretch
    c1, c2 = math.hypot(a1, b1), math.hypot(a2, b2)
    h1, h2 = math.degrees(math.atan2(b1, a1)) % 360, math.degrees(math.atan2(b2, a2)) % 360
    turn, hue = h2 - h1, (h1 + h2) / 2
    if abs(turn) > 180 + 1e-9:  # the margin keeps exactly opposite hues on the standard's side
        turn -= math.copysign(360.0, turn)
        hue = (hue + 180) % 360
    chroma, off_mid = (c1 + c2) / 2, ((l1 + l2) / 2 - 50) ** 2
    t = (
        1
        - 0.17 * math.cos(math.radians(hue - 30))
        + 0.24 * math.cos(math.radians(2 * hue))
        + 0.32 * math.cos(math.radians(3 * hue + 6))
        - 0.20 * math.cos(math.radians(4 * hue - 63))
    )
    d_light = (l2 - l1) / (1 + 0.015 * off_mid / math.sqrt(20 + off_mid))
    d_chroma = (c2 - c1) / (1 + 0.045 * chroma)
    d_hue = 2 * math.sqrt(c1 * c2) * math.sin(math.radians(turn / 2)) / (1 + 0.015 * chroma * t)
    blue = math.radians(60 * math.exp(-(((hue - 275) / 25) ** 2)))
    half_rotation = -math.sin(blue) * _vividness(chroma)  # R_T / 2
    return d_light, d_chroma + half_rotation * d_hue, d_hue * math.sqrt(1 - half_rotation**2)


@kernel
def _ciede2000(one: Floats, two: Floats) -> Floats:
    out = np.empty(len(one))
    for i in range(len(one)):
        first, second = (one[i, 0], one[i, 1], one[i, 2]), (two[i, 0], two[i, 1], two[i, 2])
        light, chroma, hue = ciede2000_terms(first, second)
        out[i] = math.sqrt(light**2 + chroma**2 + hue**2)
    return out


def ciede2000(one: ArrayLike, two: ArrayLike) -> Floats:
    """Return the CIEDE2000 difference of each pair. Either side may be a single colour."""
    first, second = np.broadcast_arrays(as_rows(one), as_rows(two))
    return _ciede2000(as_rows(first), as_rows(second))
