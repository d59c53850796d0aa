"""Parse Adobe swatch exchange (.ase) files.

A file is a header followed by big-endian blocks, each with a type, a length and a body.
"""

import math
import struct
from collections.abc import Iterator

from dyelot.colour.spaces import Floats, d50_to_d65, srgb_to_lab
from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary

_SIGNATURE = b"ASEF"
_FILE_HEADER = struct.Struct(">4sHHI")  # signature, major and minor version, number of blocks
_BLOCK_HEADER = struct.Struct(">HI")  # block type, length of the body in bytes
_COLOUR_BLOCK, _GROUP_START_BLOCK, _GROUP_END_BLOCK = 0x0001, 0xC001, 0xC002
_CHANNEL_COUNTS = {"RGB": 3, "LAB": 3, "GRAY": 1, "CMYK": 4}
_RANGE_TOLERANCE = 1e-3  # how far a channel may lie outside its range of 0 to 1
_MAX_ABS_AB = 200  # the limit on the size of Lab's a and b


def read_ase(content: bytes, reading: ReadSummary) -> list[tuple[str, Floats]]:
    """Parse an Adobe swatch exchange file, and return each swatch's name and Lab colour.

    CMYK swatches are skipped and counted in `reading`, because they cannot be converted without
    the colour profile of the printing press.
    """
    if not content.startswith(_SIGNATURE):
        raise InputError(f"{reading.name} is not an Adobe swatch exchange file")
    swatches = []
    try:
        for body in _colour_blocks(content):
            name, model, values = _parse_swatch(body)
            if model == "CMYK":
                reading.leave_out(
                    "in CMYK, which cannot be converted without a press profile (save those "
                    "swatches as Lab or RGB)",
                    1,
                )
            else:
                swatches.append((name, _swatch_to_lab(name, model, values)))
    except (struct.error, ValueError) as error:
        reason = "the file is cut short" if isinstance(error, struct.error) else error
        raise InputError(f"{reading.name} is damaged: {reason}") from None
    return swatches


def _colour_blocks(content: bytes) -> Iterator[bytes]:
    """Yield the body of each colour block of an .ase file. Raises `struct.error` if truncated.

    Zero padding at the end of the file is accepted, and so are groups with no closing block.
    """
    *_, declared_blocks = _FILE_HEADER.unpack_from(content)
    offset, block_types = _FILE_HEADER.size, []
    while content[offset : offset + _BLOCK_HEADER.size].strip(b"\0"):
        block_type, length = _BLOCK_HEADER.unpack_from(content, offset)
        (body,) = struct.unpack_from(f"{length}s", content, offset + _BLOCK_HEADER.size)
        offset += _BLOCK_HEADER.size + length
        block_types.append(block_type)
        if block_type == _COLOUR_BLOCK:
            yield body
    unclosed = max(block_types.count(_GROUP_START_BLOCK) - block_types.count(_GROUP_END_BLOCK), 0)
    if len(block_types) + unclosed < declared_blocks:
        raise struct.error


def _parse_swatch(body: bytes) -> tuple[str, str, tuple[float, ...]]:
    """Return the name, colour model (such as "RGB") and channels of an .ase colour block."""
    (name_length,) = struct.unpack_from(">H", body)  # in UTF-16 code units
    _, name_bytes, model_bytes = struct.unpack_from(f">H{2 * name_length}s4s", body)
    name = name_bytes.decode("utf-16-be").rstrip("\0").strip()
    model = model_bytes.decode("ascii").strip().upper()
    if model not in _CHANNEL_COUNTS:
        raise ValueError(f"the swatch {name!r} has the unknown colour model {model!r}")
    values_offset = 2 + len(name_bytes) + len(model_bytes)
    return name, model, struct.unpack_from(f">{_CHANNEL_COUNTS[model]}f", body, values_offset)


def _swatch_to_lab(name: str, model: str, values: tuple[float, ...]) -> Floats:
    """Convert a swatch's channels to Lab under D65. Raises `ValueError` if they are out of range.

    The file stores RGB, grey and Lab's lightness from 0 to 1. Adobe's Lab is assumed to be under
    D50, as ICC's is, and its RGB and greys are assumed to be sRGB.
    """
    unit_channels = values[:1] if model == "LAB" else values
    in_range = all(-_RANGE_TOLERANCE <= value <= 1 + _RANGE_TOLERANCE for value in unit_channels)
    if not (in_range and all(math.fabs(value) < _MAX_ABS_AB for value in values)):
        raise ValueError(f"the swatch {name!r} has values outside the valid range for {model}")
    if model == "LAB":
        return d50_to_d65([100 * values[0], *values[1:]])
    rgb = values if model == "RGB" else 3 * values  # a grey is repeated in all three channels
    return srgb_to_lab([255 * value for value in rgb])
