"""Bring arrays, and images of any mode or depth, to eight bits a channel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from dyelot.errors import InputError, PhotoError, Reason
from dyelot.images.decode import MAX_PIXELS


def from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)):
        raise InputError(f"an image has shape (height, width[, 1 to 4]), not {array.shape}")
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise PhotoError(Reason.TOO_LARGE, "it is over 200 megapixels")
    if array.dtype != np.uint8:
        top = 65535 if array.dtype.str[1:] == "u2" else 255 if array.dtype.kind in "iu" else 1
        if array.dtype.kind not in "biuf" or not 0 <= array.min() <= array.max() <= top:
            raise InputError(f"an image of type {array.dtype} must hold values from 0 to {top}")
        array = np.rint(array * np.float32(255 / top)).astype(np.uint8)
    return Image.fromarray(array)


def eight_bit(image: Image.Image) -> Image.Image:
    """Bring any mode to L, LA, RGB, RGBA or CMYK, which can be averaged."""
    if image.mode[0] in "IF":  # Pillow's own conversion would clip these to white
        values = np.asarray(image)
        bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0]
        top = 1 if image.mode == "F" and np.nanmax(values) <= 1 else 2 ** min(bits, 16) - 1
        scaled = np.nan_to_num(values * np.float32(255 / top)).clip(0, 255)
        grey = Image.fromarray(np.rint(scaled).astype(np.uint8))
        if "transparency" in image.info:
            grey.putalpha(Image.fromarray(values != image.info["transparency"]))
        return grey
    grey_scale = image.mode in ("1", "L", "LA", "La")
    if image.has_transparency_data:
        mode = "LA" if grey_scale else "RGBA"
    else:
        mode = "L" if grey_scale else "CMYK" if image.mode == "CMYK" else "RGB"
    return image if image.mode == mode else image.convert(mode)
