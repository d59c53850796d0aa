"""The short way for plain JPEGs: parsing their headers in Python costs as much as decoding."""

import math

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from dyelot.photos.images.decode import MAX_BYTES, MAX_PIXELS, Size

_START = b"\xff\xd8"
_EXIF, _PROFILE, _SCAN = 0xE1, 0xE2, 0xDA  # the markers APP1, APP2 and SOS
_MOST_SHRINK = 8  # the decoder can halve a picture three times


def _is_plain(data: bytes) -> bool:
    """Whether it has neither a profile nor anything that could turn it."""
    at = len(_START)
    while at + 4 < len(data) and data[at] == 0xFF:  # a segment is 0xFF, a marker and a length
        marker = data[at + 1]
        if marker in (_EXIF, _PROFILE):
            return False
        if marker == _SCAN:
            return True
        at += 2 + int.from_bytes(data[at + 2 : at + 4])
    return False


def _shrink_factor(side: int, least: int) -> int:
    """Return the largest factor that the decoder has and that leaves `side` at least `least`."""
    factor = 1
    while factor < _MOST_SHRINK and 2 * factor * least <= side:
        factor *= 2
    return factor


def decode_plain(data: bytes, long_side: int) -> tuple[NDArray[np.uint8], Size] | None:
    """Give what `decode` would, or None for anything else, faults included."""
    if not data.startswith(_START) or len(data) > MAX_BYTES or not _is_plain(data):
        return None
    try:
        height, width, space, _ = simplejpeg.decode_jpeg_header(data)
        if space != "YCbCr" or height * width > MAX_PIXELS or min(height, width) < _MOST_SHRINK:
            return None
        shrink = _shrink_factor(max(height, width), long_side)
        pixels: NDArray[np.uint8] = simplejpeg.decode_jpeg(
            data, min_height=math.ceil(height / shrink), min_width=math.ceil(width / shrink)
        )
    except ValueError:
        return None
    return pixels, (width, height)
