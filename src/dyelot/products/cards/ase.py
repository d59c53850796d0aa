"""Adobe's swatch exchange files: big-endian blocks of a type, a length and a body."""

import math
import struct
from collections.abc import Iterator

from dyelot.colour.spaces import Floats, d50_to_d65, srgb_to_lab
from dyelot.errors import InputError
from dyelot.feedback.reading import Reading

_SIGNATURE = b"ASEF"
_HEADER, _BLOCK = struct.Struct(">4sHHI"), struct.Struct(">HI")
_COLOUR, _OPENS_GROUP, _CLOSES_GROUP = 0x0001, 0xC001, 0xC002  # types of block
_CHANNELS = {"RGB": 3, "LAB": 3, "GRAY": 1, "CMYK": 4}
_SLACK = 1e-3  # of a channel, beyond its range
_MOST_CHROMA = 200


def read_ase(content: bytes, reading: Reading) -> list[tuple[str, Floats]]:
    """Return each swatch's name and Lab. One in CMYK is no colour without its press's profile."""
    if not content.startswith(_SIGNATURE):
        raise InputError(f"{reading.name} is not an Adobe swatch exchange file")
    swatches = []
    try:
        for body in _colour_blocks(content):
            name, model, values = _swatch(body)
            if model == "CMYK":
                reading.leave_out("in CMYK, which needs a profile: save them as Lab or RGB", 1)
            else:
                swatches.append((name, _as_lab(name, model, values)))
    except (struct.error, ValueError) as error:
        why = "it is cut short" if isinstance(error, struct.error) else error
        raise InputError(f"{reading.name} is damaged: {why}") from None
    return swatches


def _colour_blocks(content: bytes) -> Iterator[bytes]:
    *_, promised = _HEADER.unpack_from(content)
    at, kinds = _HEADER.size, []
    while content[at : at + _BLOCK.size].strip(b"\0"):
        kind, length = _BLOCK.unpack_from(content, at)
        (body,) = struct.unpack_from(f"{length}s", content, at + _BLOCK.size)
        at += _BLOCK.size + length
        kinds.append(kind)
        if kind == _COLOUR:
            yield body
    never_closed = max(kinds.count(_OPENS_GROUP) - kinds.count(_CLOSES_GROUP), 0)
    if len(kinds) + never_closed < promised:
        raise struct.error


def _swatch(body: bytes) -> tuple[str, str, tuple[float, ...]]:
    (letters,) = struct.unpack_from(">H", body)
    _, spelt, code = struct.unpack_from(f">H{2 * letters}s4s", body)
    name = spelt.decode("utf-16-be").rstrip("\0").strip()
    model = code.decode("ascii").strip().upper()
    if model not in _CHANNELS:
        raise ValueError(f"{name!r} has the unknown colour model {model!r}")
    return (
        name,
        model,
        struct.unpack_from(f">{_CHANNELS[model]}f", body, 2 + len(spelt) + len(code)),
    )


def _as_lab(name: str, model: str, values: tuple[float, ...]) -> Floats:
    """Adobe's Lab is taken to be under D50, as ICC's is, and its RGB and greys to be sRGB."""
    shares = values[:1] if model == "LAB" else values
    is_likely = all(-_SLACK <= value <= 1 + _SLACK for value in shares)
    if not (is_likely and all(math.fabs(value) < _MOST_CHROMA for value in values)):
        raise ValueError(f"{name!r} has values outside those of {model}")
    if model == "LAB":
        return d50_to_d65([100 * values[0], *values[1:]])
    return srgb_to_lab([255 * value for value in (values if model == "RGB" else 3 * values)])
