"""The loss that the `local` method minimises: RMSE² + (weight × dE00)².

The squared colour difference (CIEDE2000, or dE00) is averaged over three illuminants. Close to a
given spectrum, the three terms of CIEDE2000 are linear in the reflectance error.
`stacked_xyz_weights` maps that error to XYZ under each illuminant, and `colour_jacobian` maps XYZ
to the three terms.
"""

import numpy as np

from dyelot.colour.difference import ciede2000_jacobian
from dyelot.colour.spaces import lab_with_derivatives
from dyelot.numeric.clustering import Floats
from dyelot.numeric.compiled import kernel
from dyelot.spectral.spectra.codebook import SQRT_OFFSET
from dyelot.spectral.spectra.colorimetry import Float32Array, tristimulus_weights
from dyelot.spectral.spectra.grids import covers_visible_range

ILLUMINANTS = ("D65", "A", "FL11")
COLOUR_WEIGHT = 0.0215  # the RMSE that costs as much as a colour difference of 1 dE00
# Darker bands are weighted as if their square root were this. Otherwise their errors would be free.
_MIN_SQRT_REFLECTANCE = 0.05


def stacked_xyz_weights(wavelengths: Floats) -> Float32Array:
    """Return the matrix from reflectance to XYZ under each of the three `ILLUMINANTS`: (9, bands).

    The matrix is all zeros if the wavelengths do not cover the visible range.
    """
    if not covers_visible_range(wavelengths):
        return np.zeros((3 * len(ILLUMINANTS), len(wavelengths)), np.float32)
    by_illuminant = [tristimulus_weights(wavelengths, illuminant) for illuminant in ILLUMINANTS]
    return np.ascontiguousarray(np.hstack(by_illuminant).T, np.float32)


@kernel
def colour_jacobian(xyz: Float32Array, colour_weight: float) -> Float32Array:
    """Return the derivatives of CIEDE2000's lightness, chroma and hue terms by X, Y and Z.

    `xyz` has shape (n, 3 × illuminants), and the result (n, 3 × illuminants, 3). The derivatives
    are scaled so that the squared terms sum to the mean of (colour_weight × dE00)² over the
    illuminants.
    """
    jacobian = np.zeros((len(xyz), xyz.shape[1], 3), np.float32)
    scale = colour_weight / np.sqrt(xyz.shape[1] / 3)
    for i in range(len(xyz)):
        for j in range(0, xyz.shape[1], 3):
            x, y, z = np.float64(xyz[i, j]), np.float64(xyz[i, j + 1]), np.float64(xyz[i, j + 2])
            lab, (dfx_dx, dfy_dy, dfz_dz) = lab_with_derivatives(x, y, z)
            lightness, chroma_a, chroma_b, hue_a, hue_b = ciede2000_jacobian(lab)
            # By the chain rule, with L = 116 fy - 16, a = 500 (fx - fy) and b = 200 (fy - fz).
            jacobian[i, j, 1] = scale * lightness * 116 * dfy_dy
            for term, by_a, by_b in ((j + 1, chroma_a, chroma_b), (j + 2, hue_a, hue_b)):
                jacobian[i, term, 0] = scale * 500 * by_a * dfx_dx
                jacobian[i, term, 1] = scale * (200 * by_b - 500 * by_a) * dfy_dy
                jacobian[i, term, 2] = scale * -200 * by_b * dfz_dz
    return jacobian


def sqrt_reflectance(spectra: Float32Array) -> Float32Array:
    """Return sqrt(reflectance + `SQRT_OFFSET`), with 0 where that sum is negative.

    The `local` method works on these square roots, in which its model is nearly linear.
    """
    shifted = spectra + np.float32(SQRT_OFFSET)
    np.sqrt(np.maximum(shifted, 0, out=shifted), out=shifted)
    return shifted


def linearise(sqrt_spectra: Float32Array, wavelengths: Floats) -> tuple[Float32Array, Float32Array]:
    """Return `(band_scale, colour_matrix)`, which approximate the loss close to each spectrum.

    The loss is RMSE² plus a weighted dE00². A small error e in a spectrum's square root has a loss
    of |band_scale × e|² + |colour_matrix @ e|². `band_scale` has shape (n, bands). `colour_matrix`
    has shape (n, 9, bands), for CIEDE2000's three terms under three illuminants.
    """
    xyz_weights = stacked_xyz_weights(wavelengths)
    xyz = (sqrt_spectra**2 - np.float32(SQRT_OFFSET)) @ xyz_weights.T
    jacobian = colour_jacobian(xyz, COLOUR_WEIGHT)
    n = len(sqrt_spectra)
    colour_matrix = jacobian.reshape(n, -1, 3, 3) @ xyz_weights.reshape(-1, 3, len(wavelengths))
    colour_matrix = colour_matrix.reshape(n, len(xyz_weights), -1)
    # The derivative of reflectance with respect to its square root.
    derivative = 2 * np.maximum(sqrt_spectra, np.float32(_MIN_SQRT_REFLECTANCE))
    band_scale = derivative / np.float32(np.sqrt(len(wavelengths)))
    return band_scale, colour_matrix * derivative[:, None]
