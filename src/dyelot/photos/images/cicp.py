"""Colour codes that Pillow does not pass on: PNG's cICP chunk, and AVIF's `nclx` box."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

_PNG_SIGNATURE = 8  # bytes
_FRAME = 8  # bytes: the length and the type of a chunk or a box
_CHECKSUM = 4  # bytes after a chunk
_VERSION_AND_FLAGS = 4  # bytes with which some boxes start


class Codes(NamedTuple):
    """A colour space by the numbers of ITU-T H.273."""

    primaries: int
    transfer: int
    narrow: bool = False


def png_codes(data: bytes) -> Codes | None:
    """Read cICP, which must stand before the pixels."""
    at = _PNG_SIGNATURE
    while at + _FRAME + _CHECKSUM <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind == b"IDAT":
            break
        if kind == b"cICP" and length == 4:
            primaries, transfer, _, full_range = struct.unpack_from("4B", data, at + _FRAME)
            return Codes(primaries, transfer, narrow=not full_range)
        at += _FRAME + length + _CHECKSUM
    return None


def avif_codes(data: bytes) -> Codes | None:
    """Read the `nclx` of the primary picture. A gain map or a thumbnail may have another."""
    try:
        meta = dict(_boxes(dict(_boxes(memoryview(data)))[b"meta"][_VERSION_AND_FLAGS:]))
        primary = int.from_bytes(meta[b"pitm"][_VERSION_AND_FLAGS:])
        parts = dict(_boxes(meta[b"iprp"]))
        properties = dict(enumerate(_boxes(parts[b"ipco"]), start=1))
        for number in _properties_of(primary, parts[b"ipma"]):
            kind, content = properties.get(number, (b"", memoryview(b"")))
            if kind == b"colr" and bytes(content[:4]) == b"nclx":
                return Codes(*struct.unpack_from(">HH", content, 4))  # the decoder applies the rest
    except (KeyError, IndexError, struct.error):  # a bare sequence of frames has no such boxes
        pass
    return None


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    at = 0
    while at + _FRAME <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if length == 1:  # the true length follows, in 64 bits
            (length,) = struct.unpack_from(">Q", data, at + _FRAME)
        if length < _FRAME:
            return
        yield kind, data[at + _FRAME : at + length]
        at += length


def _properties_of(item: int, ipma: memoryview) -> list[int]:
    """Return the numbers of an item's properties. Each one's top bit marks it as essential."""
    id_bytes = 4 if ipma[0] else 2
    code, mask = ("H", 0x7FFF) if ipma[3] & 1 else ("B", 0x7F)
    at = _VERSION_AND_FLAGS + 4  # past the count of items
    while at < len(ipma):
        layout = f">{ipma[at + id_bytes]}{code}"
        if int.from_bytes(ipma[at : at + id_bytes]) == item:
            return [number & mask for number in struct.unpack_from(layout, ipma, at + id_bytes + 1)]
        at += id_bytes + 1 + struct.calcsize(layout)
    return []
