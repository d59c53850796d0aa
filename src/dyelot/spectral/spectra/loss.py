"""What `local` minimises: RMSE² + (weight × dE00)², the latter averaged over three lights.

Near a spectrum, a colour difference is linear in the error of its reflectance. `tristimulus` takes
that error to XYZ under each light, and `colour_slopes` from there to CIEDE2000's three terms.
"""

import numpy as np

from dyelot.colour.difference import ciede2000_slopes
from dyelot.colour.spaces import lab_with_slopes
from dyelot.numeric.clustering import Floats
from dyelot.numeric.compiled import kernel
from dyelot.spectral.spectra.codebook import LIFT
from dyelot.spectral.spectra.colorimetry import Singles, weights
from dyelot.spectral.spectra.grids import has_colour

LIGHTS = ("D65", "A", "FL11")
COLOUR_WEIGHT = 0.0215  # the RMSE that is as bad as one dE00
_DARKEST_ROOT = 0.05  # darker bands are weighed as this, or their errors would count for nothing


def tristimulus(wavelengths: Floats) -> Singles:
    """Return the XYZ weights of all `LIGHTS`: shape (9, bands), and zeros outside the visible."""
    if not has_colour(wavelengths):
        return np.zeros((3 * len(LIGHTS), len(wavelengths)), np.float32)
    by_light = [weights(wavelengths, light) for light in LIGHTS]
    return np.ascontiguousarray(np.hstack(by_light).T, np.float32)


@kernel
def colour_slopes(xyz: Singles, weight: float) -> Singles:
    """For XYZ of shape (n, 3 × lights), return each term's slopes by X, Y and Z: (n, terms, 3)."""
    out = np.zeros((len(xyz), xyz.shape[1], 3), np.float32)
    scale = weight / np.sqrt(xyz.shape[1] / 3)
    for i in range(len(xyz)):
        for j in range(0, xyz.shape[1], 3):
            x, y, z = np.float64(xyz[i, j]), np.float64(xyz[i, j + 1]), np.float64(xyz[i, j + 2])
            lab, (by_x, by_y, by_z) = lab_with_slopes(x, y, z)
            light, chroma_a, chroma_b, hue_a, hue_b = ciede2000_slopes(lab)
            # By the chain rule, with L = 116 fy - 16, a = 500 (fx - fy) and b = 200 (fy - fz).
            out[i, j, 1] = scale * light * 116 * by_y
            for term, a, b in ((j + 1, chroma_a, chroma_b), (j + 2, hue_a, hue_b)):
                out[i, term, 0] = scale * 500 * a * by_x
                out[i, term, 1] = scale * (200 * b - 500 * a) * by_y
                out[i, term, 2] = scale * -200 * b * by_z
    return out


def roots_of(spectra: Singles) -> Singles:
    """Return the space in which `local` is nearly linear."""
    lifted = spectra + np.float32(LIFT)
    np.sqrt(np.maximum(lifted, 0, out=lifted), out=lifted)
    return lifted


def linearised(roots: Singles, wavelengths: Floats) -> tuple[Singles, Singles]:
    """Return the loss near each of `roots` as |scale × e|² + |colour @ e|², for a change e in it.

    `scale` has shape (n, bands), and `colour` (n, 9, bands).
    """
    matrix = tristimulus(wavelengths)
    slopes = colour_slopes((roots**2 - np.float32(LIFT)) @ matrix.T, COLOUR_WEIGHT)
    colour = slopes.reshape(len(roots), -1, 3, 3) @ matrix.reshape(-1, 3, len(wavelengths))
    colour = colour.reshape(len(roots), len(matrix), -1)
    gain = 2 * np.maximum(roots, np.float32(_DARKEST_ROOT))  # the slope of reflectance by its root
    scale = gain / np.float32(np.sqrt(len(wavelengths)))
    return scale, colour * gain[:, None]
