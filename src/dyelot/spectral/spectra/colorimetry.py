"""From reflectance to CIELAB, on any grid of wavelengths.

A light is integrated at its own resolution, and the reflectance is interpolated to meet it, as in
ASTM E308 and E2022. Beyond the measured range the end values are held.
"""

import re
from functools import cache, lru_cache
from importlib.resources import files
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import Floats, xyz_to_lab
from dyelot.errors import InputError, suggestion

Singles = NDArray[np.float32]

_NANOMETRES = np.arange(360.0, 781.0)
_GAP = 2.01  # a step more than this many times a neighbouring one is a gap
_TRADE_NAMES = {"TL84": "FL11", "CWF": "FL2", "TL83": "FL12"}


@cache
def _tables() -> dict[str, Singles]:
    with files(__package__).joinpath("cie.npz").open("rb") as file, np.load(file) as stored:
        return dict(stored)


def standard_light(name: str) -> str:
    """Return the CIE's name for an illuminant: `f11` and `TL84` are `FL11`."""
    plain = re.sub(r"^F(?=\d)", "FL", _TRADE_NAMES.get(name.upper(), name.upper()))
    known = [light for light in _tables() if not light.startswith("observer")]
    if plain not in known:
        raise InputError(f"unknown illuminant {name!r}. {suggestion(plain, known)}")
    return plain


def interpolation(grid: Floats, targets: Floats) -> Floats:
    """Return the matrix that takes values on a rising `grid` to `targets`: (targets, grid).

    It is cubic between evenly spaced bands, and linear across gaps, where a cubic would ring.
    """
    padded = np.r_[2 * grid[0] - grid[1], grid, 2 * grid[-1] - grid[-2]]
    targets = targets.clip(grid[0], grid[-1])
    left = (np.searchsorted(grid, targets, side="right") - 1).clip(0, len(grid) - 2)
    near = left[:, None] + np.arange(4)  # in `padded`: two bands either side of each target
    knots = padded[near]
    steps = np.diff(knots)
    uneven = steps.max(axis=1) > _GAP * steps.min(axis=1)
    shares = np.where(uneven[:, None], _linear(knots, targets), _cubic(knots, targets))
    rows = np.arange(len(targets))[:, None]
    bands = (near - 1).clip(0, len(grid) - 1)  # the padding holds the end values
    matrix = np.zeros((len(targets), len(grid)))
    np.add.at(matrix, (rows, bands), shares)
    return matrix


def _cubic(knots: Floats, targets: Floats) -> Floats:
    """Return the share of each of a target's four knots, by Lagrange's formula."""
    shares = np.ones(knots.shape)
    for one, other in permutations(range(4), 2):
        shares[:, one] *= (targets - knots[:, other]) / (knots[:, one] - knots[:, other])
    return shares


def _linear(knots: Floats, targets: Floats) -> Floats:
    """Return the same for a straight line between the middle two."""
    _, below, above, _ = knots.T
    along = (targets - below) / (above - below)
    none = np.zeros(len(targets))
    return np.column_stack([none, 1 - along, along, none])


@lru_cache(maxsize=64)
def _weights(grid: bytes, illuminant: str, observer: int) -> Floats:
    wavelengths = np.frombuffer(grid)
    tables = _tables()
    response = tables[f"observer {observer}"] * tables[illuminant][:, None].astype(np.float64)
    if (np.diff(wavelengths) == 5).all() and wavelengths[0] % 5 == 0:
        response[_NANOMETRES % 5 != 0] = 0  # E308 sums such data as they stand
    weights: Floats = interpolation(wavelengths, _NANOMETRES).T @ (response / response.sum(axis=0))
    return weights


def weights(wavelengths: Floats, illuminant: str = "D65", observer: int = 2) -> Floats:
    """Return the matrix, of shape (bands, 3), from reflectance to XYZ over the white's."""
    return _weights(np.asarray(wavelengths, float).tobytes(), standard_light(illuminant), observer)


def spectra_to_lab(
    spectra: NDArray[np.floating], wavelengths: Floats, illuminant: str = "D65", observer: int = 2
) -> Floats:
    """Return the Lab of reflectance factors of shape (n, bands), on a rising grid."""
    matrix = weights(wavelengths, illuminant, observer).astype(spectra.dtype)
    return xyz_to_lab(spectra @ matrix, white=1)
