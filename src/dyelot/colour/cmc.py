"""The CMC(l:c) colour difference of ISO 105-J03.

The numbers in the formulas come from ISO 105-J03. Lab arrays have shape (n, 3).
"""

import numpy as np

from dyelot.colour.spaces import Floats


def chroma_of(lab: Floats) -> Floats:
    """Return the chroma C* of each Lab colour, with shape (n,)."""
    chroma: Floats = np.sqrt(lab[:, 1] ** 2 + lab[:, 2] ** 2)
    return chroma


def hue_of(lab: Floats) -> Floats:
    """Return the hue angle of each Lab colour in degrees, from 0 to 360."""
    hue: Floats = np.degrees(np.arctan2(lab[:, 2], lab[:, 1])) % 360
    return hue


def lch_differences(standard: Floats, batch: Floats) -> Floats:
    """Return the lightness, chroma and hue differences (dL, dC, dH) of pairs of Lab colours.

    `standard` holds the target colours, and `batch` the dyed samples that are compared with them.
    Each difference is batch minus standard, so dH is positive where the batch has the larger hue
    angle. All three arrays have shape (n, 3).
    """
    (lightness, a, b), (batch_lightness, batch_a, batch_b) = standard.T, batch.T
    chroma, batch_chroma = chroma_of(standard), chroma_of(batch)
    delta_h_squared = (batch_a - a) ** 2 + (batch_b - b) ** 2 - (batch_chroma - chroma) ** 2
    delta_h = np.copysign(np.sqrt(delta_h_squared.clip(0)), a * batch_b - b * batch_a)
    return np.column_stack([batch_lightness - lightness, batch_chroma - chroma, delta_h])


def cmc_axes(standard: Floats, ratio: tuple[float, float]) -> Floats:
    """Return the semi-axes of the CMC tolerance ellipsoid around each target colour in Lab.

    The three columns are the dL, dC and dH that each make a CMC difference of 1 on their own.
    `ratio` is the pair (l, c) of CMC(l:c), such as (2, 1).
    """
    lightness, chroma, hue = standard[:, 0], chroma_of(standard), hue_of(standard)
    s_l = np.where(lightness < 16, 0.511, 0.040975 * lightness / (1 + 0.01765 * lightness))
    s_c = 0.0638 * chroma / (1 + 0.0131 * chroma) + 0.638
    f = np.sqrt(chroma**4 / (chroma**4 + 1900))
    t = np.where(
        (hue >= 164) & (hue <= 345),
        0.56 + np.abs(0.2 * np.cos(np.radians(hue + 168))),
        0.36 + np.abs(0.4 * np.cos(np.radians(hue + 35))),
    )
    return np.column_stack([ratio[0] * s_l, ratio[1] * s_c, s_c * (f * t + 1 - f)])


def row_norms(vectors: Floats) -> Floats:
    """Return the Euclidean norm of each row."""
    squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return np.sqrt(squares)
