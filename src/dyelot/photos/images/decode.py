"""Open a photo within dyelot's limits, or say why it cannot be opened."""

import io
import os
import re
import stat
from functools import cache
from itertools import islice
from typing import IO

from PIL import Image, ImageSequence, UnidentifiedImageError

from dyelot.errors import PhotoError, Reason
from dyelot.photos.images.formats import SIGNATURE_BYTES, format_of

Size = tuple[int, int]
"""Width and height."""

MAX_PIXELS = 200_000_000
MAX_BYTES = 500_000_000
_HEADER_FIRST_BYTES = 8_000_000  # a larger file is not read until its header has passed
_RIFF_HEADER = 8  # bytes that a WebP's stated length leaves out
_TIFF_DIRECTORY = 18  # bytes in a directory of one entry
_BOX_HEADER = 8  # bytes: the length and the type of a box in AVIF or HEIF
_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF")
_MOST_BLANK_FRAMES = 12
_CUT_SHORT = re.compile(r"truncated|not enough|end of file|premature|buffer is not large", re.I)

# Pillow's own guard is lower than ours, and would refuse photos that we promise to read.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_photo(path: str | bytes | os.PathLike[str]) -> bytes:
    """Return a local photo's bytes."""
    try:
        found = os.stat(path)
        if not stat.S_ISREG(found.st_mode):
            raise PhotoError(Reason.UNREADABLE, "it is not a file")
        check_bytes(found.st_size)
        with open(path, "rb", buffering=0) as file:
            if found.st_size > _HEADER_FIRST_BYTES:
                _open(file, found.st_size)
                file.seek(0)
            return file.read()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise PhotoError(Reason.MISSING, "there is no such file") from None
    except OSError as error:
        raise PhotoError(Reason.UNREADABLE, error.strerror or str(error)) from None


def check_bytes(size: int) -> None:
    """Refuse a file by its size alone."""
    if size > MAX_BYTES:
        raise PhotoError(Reason.TOO_LARGE, f"{size / 1e6:,.0f} MB is over the limit of 500 MB")


def decode(data: bytes, long_side: int) -> tuple[Image.Image, Size]:
    """Decode a photo, and return it with its full size.

    A JPEG is shrunk meanwhile, but not to under `long_side` pixels.
    """
    check_bytes(len(data))
    image = _open(io.BytesIO(data), len(data))
    full_size = image.size
    shrink = max(image.size) // long_side
    is_jpeg = image.format in ("JPEG", "MPO")
    try:
        if shrink > 1 and is_jpeg:
            image.draft(None, (max(image.width // shrink, 1), max(image.height // shrink, 1)))
        image.load()
        if image.format in _ANIMATIONS and getattr(image, "is_animated", False):
            _pass_blank_frames(image)
    except Exception as error:  # decoders report bad data with every kind of exception
        raise _fault(error, data, len(data)) from None
    return image, full_size if is_jpeg else image.size  # loading turns a TIFF upright


def _pass_blank_frames(animation: Image.Image) -> None:
    """Go to the first frame that is not one flat colour, if that comes soon, and else stay."""
    for frame in islice(ImageSequence.Iterator(animation), _MOST_BLANK_FRAMES):
        if frame.convert("RGBA").getcolors(1) is None:
            return
    animation.seek(0)


def _open(file: IO[bytes], size: int) -> Image.Image:
    head = file.read(SIGNATURE_BYTES)
    file.seek(0)
    if not head:
        raise PhotoError(Reason.EMPTY, "the file is empty")
    kind = format_of(head)
    if kind is None:
        what = "HTML or XML" if head.lstrip().startswith(b"<") else "no picture format that we read"
        raise PhotoError(Reason.NOT_AN_IMAGE, f"it holds {what}")
    if kind == "HEIF" and not reads_heif():
        raise PhotoError(Reason.UNSUPPORTED, "HEIC needs dyelot's 'heic' extra")
    try:
        image = Image.open(file, formats=[kind])
    except Exception as error:
        file.seek(0)
        raise _fault(error, file.read(_HEADER_FIRST_BYTES), size) from None
    if image.width * image.height > MAX_PIXELS:
        raise PhotoError(Reason.TOO_LARGE, f"{image.width}x{image.height} is over 200 megapixels")
    return image


@cache
def reads_heif() -> bool:
    """Load the HEIC decoder, if the extra is installed."""
    try:
        import pillow_heif
    except ImportError:
        return False
    pillow_heif.register_heif_opener()
    return True


def _fault(error: Exception, data: bytes, size: int) -> PhotoError:
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return PhotoError(Reason.TOO_LARGE, "it is over 200 megapixels")
    if isinstance(error, MemoryError):
        return PhotoError(Reason.CRASHED, "there was not enough memory to decode it")
    if _CUT_SHORT.search(str(error)) or _promised_bytes(data) > size:
        return PhotoError(Reason.TRUNCATED, "the file is cut short")
    if isinstance(error, UnidentifiedImageError):
        return PhotoError(Reason.UNSUPPORTED, f"this kind of {format_of(data)} cannot be decoded")
    return PhotoError(Reason.CORRUPT, str(error))


def _promised_bytes(data: bytes) -> int:
    """How long the file must at least be, for decoders whose errors do not tell."""
    match format_of(data):
        case "WEBP":
            return _RIFF_HEADER + int.from_bytes(data[4:8], "little")
        case "TIFF":  # most writers put the directory last
            directory = int.from_bytes(data[4:8], "little" if data.startswith(b"II") else "big")
            return directory + _TIFF_DIRECTORY
        case "AVIF" | "HEIF":
            return _end_of_boxes(data)
        case "BMP":
            return int.from_bytes(data[2:6], "little")
    return len(data) if _has_end_marker(data) else len(data) + 1


def _end_of_boxes(data: bytes) -> int:
    end = 0
    while end + _BOX_HEADER <= len(data):
        length = int.from_bytes(data[end : end + 4])
        if length < _BOX_HEADER:
            break
        end += length
    return end


def _has_end_marker(data: bytes) -> bool:
    match format_of(data):
        case "JPEG":
            return b"\xff\xd9" in data
        case "PNG":
            return b"IEND" in data
        case "GIF":
            return data.endswith(b";")
    return True
