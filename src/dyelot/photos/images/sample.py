"""Shrink a photo to working size, upright and in sRGB."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from dyelot.errors import InputError, PhotoError, Reason
from dyelot.photos.images.colour_metadata import signalled_space
from dyelot.photos.images.decode import Size, decode, read_photo
from dyelot.photos.images.downsample import average_blocks, pick_blocks
from dyelot.photos.images.icc_profiles import BadProfileError, transform_for
from dyelot.photos.images.jpeg import decode_plain
from dyelot.photos.images.modes import eight_bit, from_array

Pixels = NDArray[np.uint8]
Photo = str | os.PathLike[str] | bytes | NDArray[Any] | Image.Image

WORKING_SIDE = 112  # the longest side at which a photo is analysed
DECODED_SIDE = 256  # a photo decoded smaller than this blurs stripes into a colour they are not
_LEAST_SHORT_SIDE, _LONGEST = 56, 3  # a panorama keeps this side, at up to this times the length
_TINY = 12  # a picture with a shorter side is never enlarged
_JUMP = 28  # of 255

_UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = {_UPRIGHT[orientation] for orientation in (5, 6, 7, 8)}
_PREMULTIPLIED = {"RGBA": "RGBa", "LA": "La"}


class Sample(NamedTuple):
    """Two views of a photo, each of shape (height, width, 3)."""

    smooth: Pixels
    """Averaged, so that no outline is lost: for finding the product and its family."""
    sharp: Pixels
    """Picked pixel by pixel, so that no colours are mixed: for measuring them."""
    ripple: Pixels
    """Shape (2, height, width): how brightness changes at each pick, across and down."""
    alpha: Pixels | None
    """The opacity of `sharp`, or None if all of it is opaque."""
    bad_profile: bool
    full_side: int
    """The longer side of the photo as it is stored."""


def rippled(sample: Sample) -> NDArray[np.bool_]:
    """Return where brightness jumps from one decoded pixel to the next."""
    jumps: NDArray[np.bool_] = np.maximum(sample.ripple[0], sample.ripple[1]) > _JUMP
    return jumps


def sample_photo(photo: Photo, side: int = WORKING_SIDE, decoded: int = DECODED_SIDE) -> Sample:
    """Read, decode and shrink a photo, as a rule to a longer side of `side`.

    The views are taken from a picture whose longer side is `decoded` or more, if it has that.
    """
    if isinstance(photo, str | os.PathLike):
        photo = read_photo(photo)
    plain = decode_plain(photo, decoded) if isinstance(photo, bytes) else None
    if plain is None:
        data = bytes(photo) if isinstance(photo, bytes | bytearray | memoryview) else b""
        return _sample_image(*_as_image(photo, decoded), data, side, decoded)
    pixels, full_size = plain
    width, height = _working_size(full_size, side)
    sharp, ripple = pick_blocks(pixels, height, width)
    return Sample(average_blocks(pixels, height, width), sharp, ripple, None, False, max(full_size))


def _working_size(size: Size, side: int) -> Size:
    """One size for a photo however it was saved, so that its answer is the same too."""
    width, height = size
    for_short_side = min(_LEAST_SHORT_SIDE / min(size), _LONGEST * side / max(size))
    scale = min(max(side / max(size), for_short_side), 1)
    if min(size) >= _TINY and max(size) <= side // 2:
        scale = side // max(size)  # the mask network sees little in an icon as it is
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _sample_image(
    image: Image.Image, full_size: Size, data: bytes, side: int, decoded: int
) -> Sample:
    space = signalled_space(image, data)
    profile = None if space else image.info.get("icc_profile")
    turn = _orientation(image)
    image = eight_bit(image)
    if (step := max(image.size) // decoded) > 1:
        image = image.reduce(step)
    width, height = _working_size(full_size, side)
    if turn is not None:
        image = image.transpose(turn)
        if turn in _SIDEWAYS:
            width, height = height, width
    smooth, sharp, ripple = _shrink_image(image, (width, height))

    alpha = None
    if sharp.mode in _PREMULTIPLIED:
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
    views = _pixels(to_srgb(smooth)), _pixels(to_srgb(sharp))
    return Sample(*views, ripple, alpha, bad_profile, max(full_size))


def _shrink_image(image: Image.Image, size: Size) -> tuple[Image.Image, Image.Image, Pixels]:
    """Return the smooth view, the sharp one and the ripple."""
    width, height = size
    pixels = _pixels(image)
    picked, ripple = pick_blocks(pixels, height, width)
    sharp = Image.frombytes(image.mode, size, picked.tobytes())
    mode = _PREMULTIPLIED.get(image.mode, image.mode)  # a clear pixel's colour must not count
    if mode != image.mode:
        pixels = _pixels(image.convert(mode))
    smooth = Image.frombytes(mode, size, average_blocks(pixels, height, width).tobytes())
    return smooth.convert(image.mode), sharp, ripple


def _opacity(image: Image.Image) -> Pixels | None:
    alpha = _pixels(image.getchannel("A"))[..., 0]
    if not alpha.any():
        raise PhotoError(Reason.TRANSPARENT, "it is fully transparent")
    return None if alpha.min() == 255 else alpha


def _rgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else image.convert("RGB")


def _pixels(image: Image.Image) -> Pixels:
    values = np.frombuffer(bytearray(image.tobytes()), np.uint8)
    return values.reshape(image.height, image.width, -1)


def _as_image(photo: Photo, long_side: int) -> tuple[Image.Image, Size]:
    """Return the picture, and its size before any shrinking by the decoder."""
    if isinstance(photo, np.ndarray):
        photo = from_array(photo)
    if isinstance(photo, Image.Image):
        return photo, photo.size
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
