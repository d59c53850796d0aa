"""RGB colour spaces defined by their primaries and transfer curve, and conversion to sRGB."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dyelot.colour.spaces import BRADFORD

Chromaticities = tuple[float, ...]
"""The CIE x and y of white, red, green and blue: eight numbers, as in PNG's `cHRM` chunk."""

D65 = (0.3127, 0.3290)
SRGB: Chromaticities = (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_CHROMATICITY_TOLERANCE = 0.002  # files round chromaticities to three decimal places
_NARROW_BLACK, _NARROW_WHITE = 16, 235  # the 8-bit levels of black and white in narrow-range video


class RgbSpace(NamedTuple):
    """An RGB colour space, which defines what colour each pixel value is. The default is sRGB."""

    chromaticities: Chromaticities = SRGB
    gamma: float | None = None
    """The exponent that converts values to linear light, or None for the sRGB curve."""
    narrow_range: bool = False
    """Whether values run from 16 to 235, as in video, instead of from 0 to 255."""

    @property
    def has_srgb_primaries(self) -> bool:
        """Whether the white point and the primaries match those of sRGB, allowing for rounding."""
        pairs = zip(self.chromaticities, SRGB, strict=True)
        return all(abs(actual - expected) <= _CHROMATICITY_TOLERANCE for actual, expected in pairs)

    @property
    def is_srgb(self) -> bool:
        """Whether the space is full-range sRGB, so that its pixels need no conversion."""
        return self.has_srgb_primaries and self.gamma is None and not self.narrow_range

    @property
    def is_valid(self) -> bool:
        """Whether the primaries form a triangle in the xy plane that contains the white point."""
        if len(self.chromaticities) != len(SRGB) or not self.chromaticities[1] > 0:
            return False
        white, primaries = _white_and_primaries(self.chromaticities)
        is_triangle = abs(np.linalg.det(primaries)) > _CHROMATICITY_TOLERANCE
        return bool(is_triangle and (np.linalg.solve(primaries, white) > 0).all())

    def to_srgb(self, image: Image.Image) -> Image.Image:
        """Convert an image from this space to sRGB, clipping colours outside the sRGB gamut.

        Bradford chromatic adaptation keeps white as white.
        """
        linear_levels, matrix = _conversion_tables(self)
        linear = (linear_levels[np.asarray(image.convert("RGB"))] @ matrix.T).clip(0, 1)
        encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
        return Image.fromarray(np.rint(255 * encoded).astype(np.uint8))


ADOBE_RGB = RgbSpace((*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), gamma=563 / 256)


def _white_and_primaries(
    chromaticities: Chromaticities,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return (the white point's XYZ at Y = 1, a 3x3 matrix of the primaries' xyz as columns)."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.array([x, y, 1 - x - y])
    return xyz[:, 0] / y[0], xyz[:, 1:]


def _rgb_to_cone_matrix(chromaticities: Chromaticities) -> NDArray[np.float64]:
    """Return the 3x3 matrix from linear RGB to Bradford cone responses, relative to white's."""
    white, primaries = _white_and_primaries(chromaticities)
    to_xyz = primaries * np.linalg.solve(primaries, white)
    return np.asarray(BRADFORD @ to_xyz / (BRADFORD @ white)[:, None])


@lru_cache(maxsize=32)
def _conversion_tables(space: RgbSpace) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return (the linear value of each 8-bit level, the 3x3 matrix from `space` to linear sRGB)."""
    black, white = (_NARROW_BLACK, _NARROW_WHITE) if space.narrow_range else (0, 255)
    values = ((np.arange(256) - black) / (white - black)).clip(0, 1)
    if space.gamma is None:
        linear_levels = np.where(
            values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4
        )
    else:
        linear_levels = values**space.gamma
    matrix = np.linalg.solve(_rgb_to_cone_matrix(SRGB), _rgb_to_cone_matrix(space.chromaticities))
    return linear_levels.astype(np.float32), matrix.astype(np.float32)
