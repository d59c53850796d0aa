"""Parse the colour space codes (CICP) in PNG's `cICP` chunk and AVIF's `nclx` box.

Pillow does not expose either of them.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

_PNG_SIGNATURE_BYTES = 8
_HEADER_BYTES = 8  # the length and the type of a PNG chunk or an AVIF box
_CHECKSUM_BYTES = 4  # after each PNG chunk
_VERSION_AND_FLAGS_BYTES = 4  # at the start of some AVIF boxes


class ColourCodes(NamedTuple):
    """A colour space, as the ITU-T H.273 code numbers of its primaries and transfer curve."""

    primaries: int
    transfer: int
    narrow_range: bool = False
    """Whether values run from 16 to 235, as in video, instead of from 0 to 255."""


def parse_png_codes(data: bytes) -> ColourCodes | None:
    """Return the colour codes in a PNG's `cICP` chunk, or None if none precedes the pixel data."""
    offset = _PNG_SIGNATURE_BYTES
    while offset + _HEADER_BYTES + _CHECKSUM_BYTES <= len(data):
        length, chunk_type = struct.unpack_from(">I4s", data, offset)
        if chunk_type == b"IDAT":
            break
        if chunk_type == b"cICP" and length == 4:
            primaries, transfer, _, full_range = struct.unpack_from(
                "4B", data, offset + _HEADER_BYTES
            )
            return ColourCodes(primaries, transfer, narrow_range=not full_range)
        offset += _HEADER_BYTES + length + _CHECKSUM_BYTES
    return None


def parse_avif_codes(data: bytes) -> ColourCodes | None:
    """Return the colour codes in the `nclx` box of an AVIF's primary image, or None if it has none.

    The file's other images, such as a gain map or a thumbnail, may have different codes.
    """
    try:
        meta = dict(
            _iter_boxes(dict(_iter_boxes(memoryview(data)))[b"meta"][_VERSION_AND_FLAGS_BYTES:])
        )
        primary_item = int.from_bytes(meta[b"pitm"][_VERSION_AND_FLAGS_BYTES:])
        property_boxes = dict(_iter_boxes(meta[b"iprp"]))
        properties = dict(enumerate(_iter_boxes(property_boxes[b"ipco"]), start=1))
        for index in _property_indices(primary_item, property_boxes[b"ipma"]):
            box_type, content = properties.get(index, (b"", memoryview(b"")))
            if box_type == b"colr" and bytes(content[:4]) == b"nclx":
                # The decoder has already applied the box's other fields, the matrix and the range.
                return ColourCodes(*struct.unpack_from(">HH", content, 4))
    except (KeyError, IndexError, struct.error):  # a bare sequence of frames has no such boxes
        pass
    return None


def _iter_boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Yield (type, content) for each consecutive box in AVIF (ISO base media format) data."""
    offset = 0
    while offset + _HEADER_BYTES <= len(data):
        length, box_type = struct.unpack_from(">I4s", data, offset)
        if length == 1:  # the true length follows, in 64 bits
            (length,) = struct.unpack_from(">Q", data, offset + _HEADER_BYTES)
        if length < _HEADER_BYTES:
            return
        yield box_type, data[offset + _HEADER_BYTES : offset + length]
        offset += length


def _property_indices(item: int, ipma: memoryview) -> list[int]:
    """Return the 1-based indices of one AVIF image's properties, such as its colour box.

    `item` is the image's id, and `ipma` is the box that links each image to its properties. The top
    bit of each entry marks the property as essential, and is masked off.
    """
    id_bytes = 4 if ipma[0] else 2
    index_format, index_mask = ("H", 0x7FFF) if ipma[3] & 1 else ("B", 0x7F)
    offset = _VERSION_AND_FLAGS_BYTES + 4  # past the count of items
    while offset < len(ipma):
        layout = f">{ipma[offset + id_bytes]}{index_format}"
        if int.from_bytes(ipma[offset : offset + id_bytes]) == item:
            return [
                index & index_mask
                for index in struct.unpack_from(layout, ipma, offset + id_bytes + 1)
            ]
        offset += id_bytes + 1 + struct.calcsize(layout)
    return []
