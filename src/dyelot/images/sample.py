"""Shrink a photo to working size, upright and in sRGB."""

import os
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

Pixels = NDArray[np.uint8]
Photo = str | os.PathLike[str] | bytes | NDArray[Any] | Image.Image

WORKING_SIDE = 128  # the longest side at which a photo is analysed
_DECODED_SIDE = 160  # a JPEG decoded smaller than this blurs stripes into a colour they are not

_UPRIGHT = {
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
    if isinstance(photo, bytes) and (pixels := decode_plain(photo, long_side)) is not None:
        return Sample(*shrink_blocks(pixels, -(-max(pixels.shape[:2]) // side)), None, False)
    image = _as_image(photo, long_side)
    profile, turn = image.info.get("icc_profile"), _orientation(image)
    image = eight_bit(image)
    step = -(-max(image.size) // side)
    views = [image]
    if step > 1:
        smooth = image.reduce(step)
        views = [smooth, image.resize(smooth.size, Image.Resampling.NEAREST)]
    if turn is not None:
        views = [view.transpose(turn) for view in views]
    alpha = None
    if image.mode in ("RGBA", "LA"):
        alpha = _pixels(views[-1].getchannel("A"))
        views = [view.convert(image.mode[:-1]) for view in views]
        if not alpha.any():
            raise PhotoError(Reason.TRANSPARENT, "it is fully transparent")
        alpha = None if alpha.min() == 255 else alpha
    try:
        transform = transform_for(profile, views[0].mode) if profile else None
        bad_profile = False
    except (BadProfileError, TypeError):
        transform, bad_profile = None, True
    shown = [_pixels(transform.apply(view) if transform else _rgb(view)) for view in views]
    return Sample(shown[0], shown[-1], alpha, bad_profile)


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
