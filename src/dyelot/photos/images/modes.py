"""Convert NumPy arrays, and Pillow images of any mode or bit depth, to 8 bits per channel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from dyelot.errors import InputError, PhotoError, Reason
from dyelot.photos.images.decode import MAX_PIXELS


def array_to_image(array: NDArray[Any]) -> Image.Image:
    """Convert an array of grey, grey and alpha, RGB or RGBA values to an 8-bit Pillow image.

    Raises `InputError` for a wrong shape or range of values, and `PhotoError` for too many pixels.
    """
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    has_image_shape = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if not has_image_shape or array.size == 0:
        raise InputError(
            f"the image array has shape {array.shape}, but it must be non-empty and have shape "
            "(height, width) or (height, width, channels) with 1 to 4 channels"
        )
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise PhotoError(Reason.TOO_LARGE, "it is over 200 megapixels")
    if array.dtype != np.uint8:
        white = _white_level(array.dtype)
        is_real = array.dtype.kind in "biuf"
        if not is_real or not 0 <= array.min() <= array.max() <= white:
            raise InputError(
                f"an image array of type {array.dtype} must hold values from 0 to {white}. "
                "Rescale the values, or convert the array to uint8."
            )
        array = np.rint(array * np.float32(255 / white)).astype(np.uint8)
    return Image.fromarray(array)


def _white_level(dtype: np.dtype[Any]) -> int:
    """Return the value that means white: 65535 for uint16, 255 for other integers, else 1."""
    if dtype.kind == "u" and dtype.itemsize == 2:
        return 65535
    if dtype.kind in "iu":
        return 255
    return 1


def to_eight_bit(image: Image.Image) -> Image.Image:
    """Convert an image to the 8-bit mode L, LA, RGB, RGBA or CMYK, whose pixels can be averaged."""
    if image.mode.startswith(("I", "F")):
        return _deep_grey_to_eight_bit(image)
    mode = _eight_bit_mode(image)
    return image if image.mode == mode else image.convert(mode)


def _eight_bit_mode(image: Image.Image) -> str:
    """Return the 8-bit Pillow mode to convert an image to, keeping grey as grey and any alpha."""
    if image.mode in ("1", "L", "LA", "La"):
        return "LA" if image.has_transparency_data else "L"
    if image.has_transparency_data:
        return "RGBA"
    return "CMYK" if image.mode == "CMYK" else "RGB"


def _deep_grey_to_eight_bit(image: Image.Image) -> Image.Image:
    """Scale a greyscale image of 16- or 32-bit integers, or of floats, down to 8 bits.

    Pillow's own conversion does not scale, so it would clip such values to white.
    """
    values = np.asarray(image)
    if image.mode == "F" and np.nanmax(values) <= 1:
        white = 1
    else:
        tiff_tags = getattr(image, "tag_v2", {})
        bits = tiff_tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
        white = 2 ** min(bits, 16) - 1
    scaled = np.nan_to_num(values * np.float32(255 / white)).clip(0, 255)
    grey = Image.fromarray(np.rint(scaled).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey
