"""The short way for plain JPEGs: parsing their headers in Python costs as much as decoding."""

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from dyelot.images.decode import MAX_BYTES, MAX_PIXELS

_APP1, _APP2, _SCAN = 0xE1, 0xE2, 0xDA


def _is_plain(data: bytes) -> bool:
    """Whether it has neither a profile nor anything that could turn it."""
    at = 2
    while at + 4 < len(data) and data[at] == 0xFF and data[at + 1] not in (_APP1, _APP2):
        if data[at + 1] == _SCAN:
            return True
        at += 2 + (data[at + 2] << 8 | data[at + 3])
    return False


def decode_plain(data: bytes, long_side: int) -> NDArray[np.uint8] | None:
    """Give the pixels that `decode` would, or None for anything else, faults included."""
    if data[:2] != b"\xff\xd8" or len(data) > MAX_BYTES or not _is_plain(data):
        return None
    try:
        height, width, space, _ = simplejpeg.decode_jpeg_header(data)
        if space != "YCbCr" or height * width > MAX_PIXELS or min(height, width) < 8:
            return None
        shrink = min(1 << max((max(height, width) // long_side).bit_length() - 1, 0), 8)
        pixels: NDArray[np.uint8] = simplejpeg.decode_jpeg(
            data, min_height=-(-height // shrink), min_width=-(-width // shrink)
        )
    except ValueError:
        return None
    return pixels
