"""Read a JPEG's metadata, and remove the scans that decoding at an eighth of its size ignores."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

START_OF_IMAGE = b"\xff\xd8"
_PROGRESSIVE_FRAME, _HUFFMAN_TABLE, _END_OF_IMAGE, _START_OF_SCAN = 0xC2, 0xC4, 0xD9, 0xDA
_RESTART_INTERVAL, _APP1, _APP2 = 0xDD, 0xE1, 0xE2
_EXIF, _XMP, _ICC = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
# Within a scan's data, 0xFF is followed only by zero or by a restart marker.
_NEXT_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_BLOCK_SIDE = 8
_RUN_BITS = 14  # an end-of-band run of this many bits covers 2**14 blocks


class Segment(NamedTuple):
    """One marker segment of a JPEG. `start` and `end` are its offsets in the file."""

    marker: int
    start: int
    end: int
    content: bytes


def _segment_at(data: bytes, start: int) -> Segment | None:
    """Return the segment at an offset, or None if none starts there."""
    if start + 4 > len(data) or data[start] != 0xFF or data[start + 1] in (0xFF, _END_OF_IMAGE):
        return None
    end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
    return Segment(data[start + 1], start, end, data[start + 4 : end])


def header_segments(data: bytes) -> list[Segment] | None:
    """Return the segments up to and including the first scan's, or None if they are irregular."""
    segments, offset = [], len(START_OF_IMAGE)
    while segment := _segment_at(data, offset):
        segments.append(segment)
        if segment.marker == _START_OF_SCAN:
            return segments
        offset = segment.end
    return None


def metadata(header: list[Segment]) -> dict[str, bytes]:
    """Return a JPEG's `exif`, `xmp` and `icc_profile`, as in the `info` of a Pillow image."""
    info: dict[str, bytes] = {}
    profile_parts = []  # each starts with its own number, and the number of parts
    for marker, _, _, content in header:
        if marker == _APP1 and content.startswith(_EXIF):
            info["exif"] = info.get("exif", _EXIF) + content.removeprefix(_EXIF)
        elif marker == _APP1 and content.startswith(_XMP):
            info["xmp"] = content.removeprefix(_XMP)
        elif marker == _APP2 and content.startswith(_ICC):
            profile_parts.append(content.removeprefix(_ICC))
    if profile_parts and int.from_bytes(min(profile_parts)[1:2]) == len(profile_parts):
        info["icc_profile"] = b"".join(part[2:] for part in sorted(profile_parts))
    return info


def without_luma_detail(data: bytes, header: list[Segment]) -> bytes:
    """Return a JPEG that decodes to the same pixels at an eighth of its size, but faster.

    At that size, the decoder uses only the mean (DC) of each block of luma. A progressive JPEG has
    the luma's other coefficients (AC) in scans of their own, which are most of the file, so those
    scans are removed. A baseline, truncated or unusual JPEG is returned unchanged.
    """
    frame = next((one.content for one in header if one.marker == _PROGRESSIVE_FRAME), b"")
    if len(frame) < 15:
        return data
    height, width, luma = int.from_bytes(frame[1:3]), int.from_bytes(frame[3:5]), frame[6]
    if frame[10] != 0x11 or frame[13] != 0x11:  # the luma may be stored at a reduced size
        return data
    kept, offset = [data[: header[-1].start]], header[-1].start
    for segment, end in _segments_with_scan_data(data, offset):
        # A scan's header has its number of components, each one's id and tables, and its first
        # coefficient.
        is_luma_scan = segment.marker == _START_OF_SCAN and segment.content[:2] == bytes([1, luma])
        if not (is_luma_scan and segment.content[3:4] != b"\0"):
            kept.append(data[segment.start : end])
        offset = end
    end_of_image = bytes([0xFF, _END_OF_IMAGE])
    if not data.startswith(end_of_image, offset):
        return data
    blocks = math.ceil(height / _BLOCK_SIDE) * math.ceil(width / _BLOCK_SIDE)
    return b"".join([*kept, _empty_scan(luma, blocks), end_of_image])


def _segments_with_scan_data(data: bytes, offset: int) -> Iterator[tuple[Segment, int]]:
    """Yield each segment from an offset on, with the end of any scan data that follows it."""
    while segment := _segment_at(data, offset):
        offset = segment.end
        if segment.marker == _START_OF_SCAN:
            following = _NEXT_MARKER.search(data, offset)
            offset = following.start() if following else len(data)
        yield segment, offset


def _empty_scan(component: int, blocks: int) -> bytes:
    """Return a scan which says that all of a component's AC coefficients are zero.

    Without it, the decoder would smooth the blocks to make up for the missing coefficients.
    """

    def segment(marker: int, *content: int) -> bytes:
        return bytes([0xFF, marker, 0, len(content) + 2, *content])

    # The table has one code, a zero bit, for an end-of-band run. So all the data's bits are zero.
    table = segment(_HUFFMAN_TABLE, 0x10, 1, *[0] * 15, _RUN_BITS << 4)
    scan = segment(_START_OF_SCAN, 1, component, 0, 1, 63, 0)
    bits = math.ceil(blocks / 2**_RUN_BITS) * (1 + _RUN_BITS)
    return segment(_RESTART_INTERVAL, 0, 0) + table + scan + bytes(math.ceil(bits / 8))
