"""Convert reflectance spectra to CIE XYZ and CIELAB, on any grid of wavelengths.

An illuminant is integrated at its own resolution, and the reflectance is interpolated to that
resolution, as in ASTM E308 and E2022. Beyond the measured range, the first and last values repeat.
"""

import re
from functools import cache, lru_cache
from importlib.resources import files
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import Floats, xyz_to_lab
from dyelot.errors import InputError, suggest_choice

Float32Array = NDArray[np.float32]

_CIE_WAVELENGTHS_NM = np.arange(360.0, 781.0)
_GAP_STEP_RATIO = 2.01  # a step more than this many times a neighbouring step is a gap
_TRADE_NAMES = {"TL84": "FL11", "CWF": "FL2", "TL83": "FL12", "U30": "FL12"}


@cache
def _load_cie_tables() -> dict[str, Float32Array]:
    """Return the CIE illuminants and colour-matching functions by name, at steps of 1 nm."""
    with files(__package__).joinpath("cie.npz").open("rb") as file, np.load(file) as stored:
        return dict(stored)


def canonical_illuminant(name: str) -> str:
    """Return the CIE's name for an illuminant, or raise `InputError` if it is unknown.

    For example, `f11` and the trade name `TL84` both give `FL11`.
    """
    cie_name = re.sub(r"^F(?=\d)", "FL", _TRADE_NAMES.get(name.upper(), name.upper()))
    illuminants = [key for key in _load_cie_tables() if not key.startswith("observer")]
    if cie_name not in illuminants:
        raise InputError(f"unknown illuminant {name!r}. {suggest_choice(cie_name, illuminants)}")
    return cie_name


def interpolation_matrix(grid: Floats, targets: Floats) -> Floats:
    """Return the matrix that interpolates values on an ascending `grid` at the `targets`.

    The matrix has shape (targets, grid). Interpolation is cubic between evenly spaced bands, and
    linear near a gap, where a cubic would overshoot. Targets outside the grid take its end values.
    """
    padded = np.r_[2 * grid[0] - grid[1], grid, 2 * grid[-1] - grid[-2]]
    targets = targets.clip(grid[0], grid[-1])
    left = (np.searchsorted(grid, targets, side="right") - 1).clip(0, len(grid) - 2)
    neighbours = left[:, None] + np.arange(4)  # indices in `padded`: two either side of a target
    knots = padded[neighbours]
    steps = np.diff(knots)
    near_gap = steps.max(axis=1) > _GAP_STEP_RATIO * steps.min(axis=1)
    knot_weights = np.where(
        near_gap[:, None], _linear_weights(knots, targets), _cubic_weights(knots, targets)
    )
    rows = np.arange(len(targets))[:, None]
    bands = (neighbours - 1).clip(0, len(grid) - 1)  # the padding repeats the end values
    matrix = np.zeros((len(targets), len(grid)))
    np.add.at(matrix, (rows, bands), knot_weights)
    return matrix


def _cubic_weights(knots: Floats, targets: Floats) -> Floats:
    """Return the cubic Lagrange interpolation weights of each target's four knots: (targets, 4)."""
    knot_weights = np.ones(knots.shape)
    for i, j in permutations(range(4), 2):
        knot_weights[:, i] *= (targets - knots[:, j]) / (knots[:, i] - knots[:, j])
    return knot_weights


def _linear_weights(knots: Floats, targets: Floats) -> Floats:
    """Return the linear interpolation weights of each target's four knots: (targets, 4).

    The target lies between the middle two knots, so the outer two have weight 0.
    """
    _, below, above, _ = knots.T
    fraction = (targets - below) / (above - below)
    zeros = np.zeros(len(targets))
    return np.column_stack([zeros, 1 - fraction, fraction, zeros])


@lru_cache(maxsize=64)
def _cached_tristimulus_weights(grid_bytes: bytes, illuminant: str, observer: int) -> Floats:
    """Return the (bands, 3) matrix from reflectance to XYZ relative to the white point.

    The wavelengths come as the bytes of a float64 array, because a cache key must be hashable.
    """
    wavelengths = np.frombuffer(grid_bytes)
    tables = _load_cie_tables()
    response = tables[f"observer {observer}"] * tables[illuminant][:, None].astype(np.float64)
    if (np.diff(wavelengths) == 5).all() and wavelengths[0] % 5 == 0:
        response[_CIE_WAVELENGTHS_NM % 5 != 0] = 0  # ASTM E308 sums 5 nm data uninterpolated
    matrix: Floats = interpolation_matrix(wavelengths, _CIE_WAVELENGTHS_NM).T @ (
        response / response.sum(axis=0)
    )
    return matrix


def tristimulus_weights(wavelengths: Floats, illuminant: str = "D65", observer: int = 2) -> Floats:
    """Return the tristimulus weights: the (bands, 3) matrix that converts reflectance to XYZ.

    X, Y and Z are each divided by the white point's, so a perfect white gives (1, 1, 1).
    """
    return _cached_tristimulus_weights(
        np.asarray(wavelengths, float).tobytes(), canonical_illuminant(illuminant), observer
    )


def spectra_to_lab(
    spectra: NDArray[np.floating], wavelengths: Floats, illuminant: str = "D65", observer: int = 2
) -> Floats:
    """Convert reflectance factors of shape (n, bands) to CIELAB colours of shape (n, 3).

    The wavelengths are in nanometres and in ascending order.
    """
    matrix = tristimulus_weights(wavelengths, illuminant, observer).astype(spectra.dtype)
    return xyz_to_lab(spectra @ matrix, white=1)
