"""Read and decode a photo within dyelot's size limits, or raise a `PhotoError` with the reason."""

import io
import os
import re
import stat
from functools import cache
from itertools import islice
from typing import IO

from PIL import Image, ImageSequence, UnidentifiedImageError

from dyelot.errors import PhotoError, Reason
from dyelot.photos.images.formats import SIGNATURE_BYTES, detect_format

Size = tuple[int, int]
"""(width, height) in pixels."""

MAX_PIXELS = 200_000_000
MAX_BYTES = 500_000_000
_MAX_UNCHECKED_BYTES = 8_000_000  # a larger file's header is validated before the rest is read
_RIFF_HEADER_BYTES = 8  # not counted in the length that a WebP file declares
_MIN_TIFF_DIRECTORY_BYTES = 18  # a directory with one entry
_BOX_HEADER_BYTES = 8  # the length and the type of a box in AVIF or HEIF
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
_MAX_BLANK_FRAMES = 12
_TRUNCATION_MESSAGE = re.compile(
    r"truncated|not enough|end of file|premature|buffer is not large", re.I
)

# Pillow's decompression-bomb limit is below MAX_PIXELS, and would refuse photos that dyelot
# supports.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_photo(path: str | bytes | os.PathLike[str]) -> bytes:
    """Return a photo file's bytes. Raises `PhotoError` if it is missing, unreadable or too big."""
    try:
        file_stat = os.stat(path)
        if not stat.S_ISREG(file_stat.st_mode):
            raise PhotoError(Reason.UNREADABLE, "it is not a file")
        check_file_size(file_stat.st_size)
        with open(path, "rb", buffering=0) as file:
            if file_stat.st_size > _MAX_UNCHECKED_BYTES:
                _open_image(file, file_stat.st_size)
                file.seek(0)
            return file.read()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise PhotoError(Reason.MISSING, "there is no such file") from None
    except OSError as error:
        raise PhotoError(Reason.UNREADABLE, error.strerror or str(error)) from None


def check_file_size(n_bytes: int) -> None:
    """Raise `PhotoError` if a photo's file is larger than `MAX_BYTES`."""
    if n_bytes > MAX_BYTES:
        raise PhotoError(Reason.TOO_LARGE, f"{n_bytes / 1e6:,.0f} MB is over the limit of 500 MB")


def decode_image(data: bytes, min_long_side: int) -> tuple[Image.Image, Size]:
    """Decode a photo's bytes with Pillow, and return (the image, its original size).

    For speed, a large JPEG is scaled down while it is decoded, but its longer side stays at least
    `min_long_side` pixels. Raises `PhotoError` if the photo cannot be decoded.
    """
    check_file_size(len(data))
    image = _open_image(io.BytesIO(data), len(data))
    full_size = image.size
    shrink_factor = max(image.size) // min_long_side
    is_jpeg = image.format in ("JPEG", "MPO")
    try:
        if shrink_factor > 1 and is_jpeg:
            image.draft(
                None, (max(image.width // shrink_factor, 1), max(image.height // shrink_factor, 1))
            )
        image.load()
        if image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False):
            _skip_blank_frames(image)
    except Exception as error:  # decoders report bad data with every kind of exception
        raise _to_photo_error(error, data, len(data)) from None
    return image, full_size if is_jpeg else image.size  # loading turns a TIFF upright


def _skip_blank_frames(animation: Image.Image) -> None:
    """Seek to the first frame of an animation that has more than one colour.

    If none of the first `_MAX_BLANK_FRAMES` frames has, return to the first frame.
    """
    for frame in islice(ImageSequence.Iterator(animation), _MAX_BLANK_FRAMES):
        if frame.convert("RGBA").getcolors(1) is None:
            return
    animation.seek(0)


def _open_image(file: IO[bytes], n_bytes: int) -> Image.Image:
    """Open an image without decoding its pixels, and validate its format and its pixel count.

    `n_bytes` is the file's size. Raises `PhotoError` if the image cannot be used.
    """
    header = file.read(SIGNATURE_BYTES)
    file.seek(0)
    if not header:
        raise PhotoError(Reason.EMPTY, "the file is empty")
    image_format = detect_format(header)
    if image_format is None:
        content = (
            "HTML or XML" if header.lstrip().startswith(b"<") else "no picture format that we read"
        )
        raise PhotoError(Reason.NOT_AN_IMAGE, f"it holds {content}")
    if image_format == "HEIF" and not load_heif_decoder():
        raise PhotoError(Reason.UNSUPPORTED, "HEIC needs dyelot's 'heic' extra")
    try:
        image = Image.open(file, formats=[image_format])
    except Exception as error:
        file.seek(0)
        raise _to_photo_error(error, file.read(_MAX_UNCHECKED_BYTES), n_bytes) from None
    if image.width * image.height > MAX_PIXELS:
        raise PhotoError(Reason.TOO_LARGE, f"{image.width}x{image.height} is over 200 megapixels")
    return image


@cache
def load_heif_decoder() -> bool:
    """Register the HEIC decoder with Pillow. Returns False if the `heic` extra is not installed."""
    try:
        import pillow_heif
    except ImportError:
        return False
    pillow_heif.register_heif_opener()
    return True


def _to_photo_error(error: Exception, data: bytes, n_bytes: int) -> PhotoError:
    """Convert an exception from a decoder into a `PhotoError` with the matching reason.

    `data` is the file's content, or at least its start, and `n_bytes` is the whole file's size.
    """
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return PhotoError(Reason.TOO_LARGE, "it is over 200 megapixels")
    if isinstance(error, MemoryError):
        return PhotoError(Reason.CRASHED, "there was not enough memory to decode it")
    if _TRUNCATION_MESSAGE.search(str(error)) or _min_expected_bytes(data) > n_bytes:
        return PhotoError(Reason.TRUNCATED, "the file is cut short")
    if isinstance(error, UnidentifiedImageError):
        return PhotoError(
            Reason.UNSUPPORTED, f"this kind of {detect_format(data)} cannot be decoded"
        )
    return PhotoError(Reason.CORRUPT, str(error))


def _min_expected_bytes(data: bytes) -> int:
    """Return the minimum size in bytes that an image file must have if it is complete.

    This detects truncation where the decoder's error does not mention it. JPEG, PNG and GIF declare
    no length, so they count as one byte short if their end marker is missing.
    """
    match detect_format(data):
        case "WEBP":
            return _RIFF_HEADER_BYTES + int.from_bytes(data[4:8], "little")
        case "TIFF":  # most writers put the directory last
            directory_offset = int.from_bytes(
                data[4:8], "little" if data.startswith(b"II") else "big"
            )
            return directory_offset + _MIN_TIFF_DIRECTORY_BYTES
        case "AVIF" | "HEIF":
            return _end_of_boxes(data)
        case "BMP":
            return int.from_bytes(data[2:6], "little")
    return len(data) if _has_end_marker(data) else len(data) + 1


def _end_of_boxes(data: bytes) -> int:
    """Return the byte offset at which an AVIF or HEIF file's top-level boxes claim to end."""
    end = 0
    while end + _BOX_HEADER_BYTES <= len(data):
        length = int.from_bytes(data[end : end + 4])
        if length < _BOX_HEADER_BYTES:
            break
        end += length
    return end


def _has_end_marker(data: bytes) -> bool:
    """Return whether a JPEG, PNG or GIF has its end-of-file marker. Other formats give True."""
    match detect_format(data):
        case "JPEG":
            return b"\xff\xd9" in data
        case "PNG":
            return b"IEND" in data
        case "GIF":
            return data.endswith(b";")
    return True
