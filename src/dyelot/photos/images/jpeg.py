"""A fast path that decodes ordinary JPEGs using simplejpeg.

Pillow parses a JPEG's header in Python, which takes as long as decoding the pixels.
"""

import math
from typing import NamedTuple

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from dyelot.photos.images.decode import MAX_BYTES, MAX_PIXELS, Size
from dyelot.photos.images.jpeg_segments import (
    START_OF_IMAGE,
    header_segments,
    metadata,
    without_luma_detail,
)

_MAX_SHRINK_FACTOR = 8  # the decoder can halve a picture three times


class DecodedJpeg(NamedTuple):
    """A JPEG's pixels as they are stored: not yet turned upright, or converted to sRGB."""

    pixels: NDArray[np.uint8]
    full_size: Size
    info: dict[str, bytes]
    """Any `exif`, `xmp` and `icc_profile`."""


def _shrink_factor(side: int, min_side: int) -> int:
    """Return how many times smaller to decode a JPEG: 1, 2, 4 or 8.

    It is the largest factor for which `side / factor` is at least `min_side`, or 1 if none is.
    """
    factor = 1
    while factor < _MAX_SHRINK_FACTOR and 2 * factor * min_side <= side:
        factor *= 2
    return factor


def try_fast_jpeg_decode(data: bytes, min_long_side: int) -> DecodedJpeg | None:
    """Decode an ordinary colour JPEG quickly, as RGB.

    The pixels match those of `decode_image`: a large photo is scaled down, but its longer side
    stays at least `min_long_side`. Returns None if the caller must use `decode_image` instead: for
    other formats, and for a JPEG that is not YCbCr, is tiny, is too large or is corrupt.
    """
    header = header_segments(data) if data.startswith(START_OF_IMAGE) else None
    if header is None or len(data) > MAX_BYTES:
        return None
    try:
        height, width, colour_space, _ = simplejpeg.decode_jpeg_header(data)
        if (
            colour_space != "YCbCr"
            or height * width > MAX_PIXELS
            or min(height, width) < _MAX_SHRINK_FACTOR
        ):
            return None
        shrink_factor = _shrink_factor(max(height, width), min_long_side)
        pixels: NDArray[np.uint8] = simplejpeg.decode_jpeg(
            without_luma_detail(data, header) if shrink_factor == _MAX_SHRINK_FACTOR else data,
            min_height=math.ceil(height / shrink_factor),
            min_width=math.ceil(width / shrink_factor),
        )
    except ValueError:
        return None
    return DecodedJpeg(pixels, (width, height), metadata(header))
