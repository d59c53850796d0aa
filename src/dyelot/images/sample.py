"""Shrink a photo to working size, upright and in sRGB."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from dyelot.errors import InputError, PhotoError, Reason
from dyelot.images.decode import MAX_PIXELS, decode, read_photo
from dyelot.images.jpeg import decode_plain
from dyelot.images.profiles import BadProfileError, transform_for
from dyelot.numeric.compiled import kernel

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
        return Sample(*_shrink(pixels, -(-max(pixels.shape[:2]) // side)), None, False)
    image = _as_image(photo, long_side)
    profile, turn = image.info.get("icc_profile"), _orientation(image)
    image = _eight_bit(image)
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


@kernel
def _shrink(pixels: Pixels, step: int) -> tuple[Pixels, Pixels]:
    """Average and pick blocks of `step` by `step`, as Pillow's `reduce` and `resize` do below."""
    height, width = pixels.shape[:2]
    high, wide = -(-height // step), -(-width // step)
    smooth, sharp = np.empty((high, wide, 3), np.uint8), np.empty((high, wide, 3), np.uint8)
    source, sums, blocks = (
        pixels.ravel(),
        np.zeros(3 * wide * step, np.int32),
        np.empty(3 * wide * step, np.int32),
    )
    firsts, picks, parts = (
        np.empty(3 * wide, np.uint32),
        np.empty(3 * wide, np.uint32),
        np.empty(3 * wide, np.float32),
    )
    for i in range(3 * wide):
        x, channel = divmod(i, 3)
        firsts[i], picks[i] = (
            3 * x * step + channel,
            3 * ((2 * x + 1) * width // (2 * wide)) + channel,
        )
        parts[i] = 1 / min(step, width - x * step)
    for y in range(high):
        rows = min(step, height - y * step)
        for row in range(rows):
            line, keep = source[3 * width * (y * step + row) :], np.int32(row > 0)
            for i in range(3 * width):
                sums[i] = sums[i] * keep + np.int32(line[i])
        for column in range(step):
            shifted, keep = sums[3 * column :], np.int32(column > 0)
            for i in range(len(shifted)):
                blocks[i] = blocks[i] * keep + shifted[i]
        line, part = (
            source[3 * width * ((2 * y + 1) * height // (2 * high)) :],
            np.float32(1 / rows),
        )
        averaged, picked = smooth[y].ravel(), sharp[y].ravel()
        for i in range(3 * wide):
            averaged[i] = np.int32(
                np.float32(blocks[firsts[i]]) * parts[i] * part + np.float32(0.5)
            )
        for i in range(3 * wide):
            picked[i] = line[picks[i]]
    return smooth, sharp


def _rgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else image.convert("RGB")


def _pixels(image: Image.Image) -> Pixels:
    shape = (image.height, image.width, 3) if image.mode == "RGB" else (image.height, image.width)
    return np.frombuffer(bytearray(image.tobytes()), np.uint8).reshape(shape)


def _as_image(photo: Photo, long_side: int) -> Image.Image:
    if isinstance(photo, Image.Image):
        return photo
    if isinstance(photo, np.ndarray):
        return _from_array(photo)
    if not isinstance(photo, bytes | bytearray | memoryview):
        raise InputError(f"a photo is a path, bytes or an array, not {type(photo).__name__}")
    return decode(bytes(photo), long_side)


def _from_array(array: NDArray[Any]) -> Image.Image:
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


def _orientation(image: Image.Image) -> Image.Transpose | None:
    if "exif" not in image.info and "xmp" not in image.info:  # Pillow turns a TIFF itself
        return None
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # viewers show a photo with broken EXIF as it is stored
        return None


def _eight_bit(image: Image.Image) -> Image.Image:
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
