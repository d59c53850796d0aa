"""The CMC colour difference of ISO 105-J03. The numbers in the formulas are the standard's."""

import numpy as np

from dyelot.colour.spaces import Floats


def chroma_of(lab: Floats) -> Floats:
    chroma: Floats = np.sqrt(lab[:, 1] ** 2 + lab[:, 2] ** 2)
    return chroma


def hue_of(lab: Floats) -> Floats:
    """Return hue angles in degrees, from 0 to 360."""
    hue: Floats = np.degrees(np.arctan2(lab[:, 2], lab[:, 1])) % 360
    return hue


def lch_differences(standard: Floats, batch: Floats) -> Floats:
    """Return dL, dC and dH, batch minus standard. dH is positive where the hue angle rises."""
    (light, a, b), (own_light, own_a, own_b) = standard.T, batch.T
    chroma, own_chroma = chroma_of(standard), chroma_of(batch)
    hue_squared = (own_a - a) ** 2 + (own_b - b) ** 2 - (own_chroma - chroma) ** 2
    hue = np.copysign(np.sqrt(hue_squared.clip(0)), a * own_b - b * own_a)
    return np.column_stack([own_light - light, own_chroma - chroma, hue])


def cmc_axes(standard: Floats, ratio: tuple[float, float]) -> Floats:
    """Return the dL, dC and dH that each make a difference of 1, at a `ratio` of l to c."""
    light, chroma, hue = standard[:, 0], chroma_of(standard), hue_of(standard)
    s_l = np.where(light < 16, 0.511, 0.040975 * light / (1 + 0.01765 * light))
    s_c = 0.0638 * chroma / (1 + 0.0131 * chroma) + 0.638
    f = np.sqrt(chroma**4 / (chroma**4 + 1900))
    t = np.where(
        (hue >= 164) & (hue <= 345),
        0.56 + np.abs(0.2 * np.cos(np.radians(hue + 168))),
        0.36 + np.abs(0.4 * np.cos(np.radians(hue + 35))),
    )
    return np.column_stack([ratio[0] * s_l, ratio[1] * s_c, s_c * (f * t + 1 - f)])


def lengths(vectors: Floats) -> Floats:
    """Return the length of each row."""
    squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return np.sqrt(squares)
