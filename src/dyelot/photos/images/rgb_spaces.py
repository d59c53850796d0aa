"""RGB spaces that are given by their primaries and their curve, and the way from them to sRGB."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dyelot.colour.spaces import BRADFORD

Chromaticities = tuple[float, ...]
"""x and y of white, red, green and blue, in the order of PNG's cHRM."""

D65 = (0.3127, 0.3290)
SRGB: Chromaticities = (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_SAME_CHROMATICITY = 0.002  # files round them to three places
_BLACK, _WHITE = 16, 235  # of narrow-range video


class Space(NamedTuple):
    """What a photo's numbers mean. The default is sRGB."""

    chromaticities: Chromaticities = SRGB
    gamma: float | None = None
    """The power that makes values linear, or None for sRGB's own curve."""
    narrow: bool = False

    @property
    def has_srgb_primaries(self) -> bool:
        pairs = zip(self.chromaticities, SRGB, strict=True)
        return all(abs(own - usual) <= _SAME_CHROMATICITY for own, usual in pairs)

    @property
    def is_srgb(self) -> bool:
        return self.has_srgb_primaries and self.gamma is None and not self.narrow

    @property
    def is_possible(self) -> bool:
        """Whether the white lies inside the primaries' triangle."""
        if len(self.chromaticities) != len(SRGB) or not self.chromaticities[1] > 0:
            return False
        white, primaries = _white_and_primaries(self.chromaticities)
        is_triangle = abs(np.linalg.det(primaries)) > _SAME_CHROMATICITY
        return bool(is_triangle and (np.linalg.solve(primaries, white) > 0).all())

    def to_srgb(self, image: Image.Image) -> Image.Image:
        """Convert an image. White stays white, and colours beyond sRGB are clipped."""
        levels, matrix = _tables(self)
        linear = (levels[np.asarray(image.convert("RGB"))] @ matrix.T).clip(0, 1)
        encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
        return Image.fromarray(np.rint(255 * encoded).astype(np.uint8))


ADOBE_RGB = Space((*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), gamma=563 / 256)


def _white_and_primaries(
    chromaticities: Chromaticities,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the white's XYZ, and the primaries' xyz as columns."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.array([x, y, 1 - x - y])
    return xyz[:, 0] / y[0], xyz[:, 1:]


def _to_cones(chromaticities: Chromaticities) -> NDArray[np.float64]:
    """Return the matrix from linear RGB to Bradford's responses, relative to the white's."""
    white, primaries = _white_and_primaries(chromaticities)
    to_xyz = primaries * np.linalg.solve(primaries, white)
    return np.asarray(BRADFORD @ to_xyz / (BRADFORD @ white)[:, None])


@lru_cache(maxsize=32)
def _tables(space: Space) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the linear value of each level, and the matrix to linear sRGB."""
    black, white = (_BLACK, _WHITE) if space.narrow else (0, 255)
    values = ((np.arange(256) - black) / (white - black)).clip(0, 1)
    if space.gamma is None:
        levels = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    else:
        levels = values**space.gamma
    matrix = np.linalg.solve(_to_cones(SRGB), _to_cones(space.chromaticities))
    return levels.astype(np.float32), matrix.astype(np.float32)
