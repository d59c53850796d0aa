"""A fast path that decodes JPEGs without metadata using simplejpeg.

Pillow parses a JPEG's header in Python, which takes as long as decoding the pixels.
"""

import math

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from dyelot.photos.images.decode import MAX_BYTES, MAX_PIXELS, Size

_START_OF_IMAGE = b"\xff\xd8"
_EXIF_MARKER, _ICC_MARKER, _START_OF_SCAN = 0xE1, 0xE2, 0xDA  # the markers APP1, APP2 and SOS
_MAX_SHRINK_FACTOR = 8  # the decoder can halve a picture three times


def _has_no_metadata(data: bytes) -> bool:
    """Return whether a JPEG's pixel data starts without any EXIF, XMP or ICC segment before it.

    Such a JPEG needs neither rotation nor colour conversion.
    """
    offset = len(_START_OF_IMAGE)
    # Each segment starts with 0xFF, a marker byte and a two-byte length.
    while offset + 4 < len(data) and data[offset] == 0xFF:
        marker = data[offset + 1]
        if marker in (_EXIF_MARKER, _ICC_MARKER):
            return False
        if marker == _START_OF_SCAN:
            return True
        offset += 2 + int.from_bytes(data[offset + 2 : offset + 4])
    return False


def _shrink_factor(side: int, min_side: int) -> int:
    """Return how many times smaller to decode a JPEG: 1, 2, 4 or 8.

    It is the largest factor for which `side / factor` is at least `min_side`, or 1 if none is.
    """
    factor = 1
    while factor < _MAX_SHRINK_FACTOR and 2 * factor * min_side <= side:
        factor *= 2
    return factor


def try_fast_jpeg_decode(data: bytes, min_long_side: int) -> tuple[NDArray[np.uint8], Size] | None:
    """Decode an ordinary colour JPEG quickly, and return (RGB pixels, original size).

    The pixels match those of `decode_image`: a large photo is scaled down, but its longer side
    stays at least `min_long_side`. Returns None if the caller must use `decode_image` instead: for
    other formats, and for a JPEG that has metadata, is not YCbCr, is tiny, is too large or is
    corrupt.
    """
    if not data.startswith(_START_OF_IMAGE) or len(data) > MAX_BYTES or not _has_no_metadata(data):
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
            data,
            min_height=math.ceil(height / shrink_factor),
            min_width=math.ceil(width / shrink_factor),
        )
    except ValueError:
        return None
    return pixels, (width, height)
