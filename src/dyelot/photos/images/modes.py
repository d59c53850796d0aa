"""Bring arrays, and images of any mode or depth, to eight bits a channel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from dyelot.errors import InputError, PhotoError, Reason
from dyelot.photos.images.decode import MAX_PIXELS


def from_array(array: NDArray[Any]) -> Image.Image:
    """Turn an array of grey, grey and alpha, RGB or RGBA into an image."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    is_picture = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if not is_picture or array.size == 0:
        raise InputError(f"an image has shape (height, width[, 1 to 4]), not {array.shape}")
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise PhotoError(Reason.TOO_LARGE, "it is over 200 megapixels")
    if array.dtype != np.uint8:
        white = _white_of(array.dtype)
        is_real = array.dtype.kind in "biuf"
        if not is_real or not 0 <= array.min() <= array.max() <= white:
            raise InputError(f"an image of type {array.dtype} must hold values from 0 to {white}")
        array = np.rint(array * np.float32(255 / white)).astype(np.uint8)
    return Image.fromarray(array)


def _white_of(dtype: np.dtype[Any]) -> int:
    if dtype.kind == "u" and dtype.itemsize == 2:
        return 65535
    if dtype.kind in "iu":
        return 255
    return 1


def eight_bit(image: Image.Image) -> Image.Image:
    """Bring any mode to L, LA, RGB, RGBA or CMYK, which can be averaged."""
    if image.mode.startswith(("I", "F")):
        return _from_deep_grey(image)
    mode = _plain_mode(image)
    return image if image.mode == mode else image.convert(mode)


def _plain_mode(image: Image.Image) -> str:
    if image.mode in ("1", "L", "LA", "La"):
        return "LA" if image.has_transparency_data else "L"
    if image.has_transparency_data:
        return "RGBA"
    return "CMYK" if image.mode == "CMYK" else "RGB"


def _from_deep_grey(image: Image.Image) -> Image.Image:
    """Scale integers or floats down. Pillow's own conversion would clip them to white."""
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
