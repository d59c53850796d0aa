"""Shrink a photo to working size, upright and in sRGB."""

import math
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from dyelot.errors import InputError, PhotoError, Reason
from dyelot.images.blocks import shrink_blocks
from dyelot.images.decode import decode, read_photo
from dyelot.images.jpeg import decode_plain
from dyelot.images.modes import eight_bit, from_array
from dyelot.images.profiles import BadProfileError, transform_for
from dyelot.images.signals import signalled_space

Pixels = NDArray[np.uint8]
Photo = str | os.PathLike[str] | bytes | NDArray[Any] | Image.Image

WORKING_SIDE = 128  # the longest side at which a photo is analysed
_DECODED_SIDE = 160  # a JPEG decoded smaller than this blurs stripes into a colour they are not

_UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Sample(NamedTuple):
    """Two views of a photo, each of shape (height, width, 3)."""

    smooth: Pixels
    """Averaged, so that no outline is lost: for finding the product."""
    sharp: Pixels
    """Picked pixel by pixel, so that no colours are mixed: for measuring them."""
    alpha: Pixels | None
    """The opacity of `sharp`, or None if all of it is opaque."""
    bad_profile: bool


def sample_photo(photo: Photo, side: int = WORKING_SIDE) -> Sample:
    """Read, decode and shrink a photo, so that its longer side is at most `side`."""
    if isinstance(photo, str | os.PathLike):
        photo = read_photo(photo)
    long_side = side * _DECODED_SIDE // WORKING_SIDE
    pixels = decode_plain(photo, long_side) if isinstance(photo, bytes) else None
    if pixels is None:
        data = bytes(photo) if isinstance(photo, bytes | bytearray | memoryview) else b""
        return _sample_image(_as_image(photo, long_side), data, side)
    height, width, _ = pixels.shape
    smooth, sharp = shrink_blocks(pixels, math.ceil(max(height, width) / side))
    return Sample(smooth, sharp, alpha=None, bad_profile=False)


def _sample_image(image: Image.Image, data: bytes, side: int) -> Sample:
    space = signalled_space(image, data)
    profile = None if space else image.info.get("icc_profile")
    turn = _orientation(image)
    smooth, sharp = _shrink_image(eight_bit(image), side)
    if turn is not None:
        smooth, sharp = smooth.transpose(turn), sharp.transpose(turn)

    alpha = None
    if sharp.mode in ("RGBA", "LA"):
        alpha = _opacity(sharp)
        opaque_mode = sharp.mode.removesuffix("A")
        smooth, sharp = smooth.convert(opaque_mode), sharp.convert(opaque_mode)

    transform = None
    bad_profile = False
    if profile:
        try:
            transform = transform_for(profile, sharp.mode)
        except (BadProfileError, TypeError):
            bad_profile = True
    to_srgb: Callable[[Image.Image], Image.Image] = transform.apply if transform else _rgb
    if space and not space.is_srgb:
        to_srgb = space.to_srgb
    smooth_pixels = _pixels(to_srgb(smooth))
    sharp_pixels = smooth_pixels if sharp is smooth else _pixels(to_srgb(sharp))
    return Sample(smooth_pixels, sharp_pixels, alpha, bad_profile)


def _shrink_image(image: Image.Image, side: int) -> tuple[Image.Image, Image.Image]:
    """Return the smooth view and the sharp one."""
    step = math.ceil(max(image.size) / side)
    if step <= 1:
        return image, image
    smooth = image.reduce(step)
    return smooth, image.resize(smooth.size, Image.Resampling.NEAREST)


def _opacity(image: Image.Image) -> Pixels | None:
    alpha = _pixels(image.getchannel("A"))
    if not alpha.any():
        raise PhotoError(Reason.TRANSPARENT, "it is fully transparent")
    return None if alpha.min() == 255 else alpha


def _rgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else image.convert("RGB")


def _pixels(image: Image.Image) -> Pixels:
    shape = (image.height, image.width, 3) if image.mode == "RGB" else (image.height, image.width)
    return np.frombuffer(bytearray(image.tobytes()), np.uint8).reshape(shape)


def _as_image(photo: Photo, long_side: int) -> Image.Image:
    if isinstance(photo, Image.Image):
        return photo
    if isinstance(photo, np.ndarray):
        return from_array(photo)
    if not isinstance(photo, bytes | bytearray | memoryview):
        raise InputError(f"a photo is a path, bytes or an array, not {type(photo).__name__}")
    return decode(bytes(photo), long_side)


def _orientation(image: Image.Image) -> Image.Transpose | None:
    if "exif" not in image.info and "xmp" not in image.info:  # Pillow turns a TIFF itself
        return None
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # viewers show a photo with broken EXIF as it is stored
        return None
