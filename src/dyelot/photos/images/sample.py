"""Load a photo as a `Sample`: downsampled to the working size, rotated upright and in sRGB."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from dyelot.errors import InputError, PhotoError, Reason
from dyelot.photos.images.colour_metadata import declared_colour_space
from dyelot.photos.images.decode import Size, decode_image, read_photo
from dyelot.photos.images.downsample import downsample_by_averaging, downsample_by_picking
from dyelot.photos.images.icc_profiles import BadProfileError, srgb_transform
from dyelot.photos.images.jpeg import try_fast_jpeg_decode
from dyelot.photos.images.modes import array_to_image, to_eight_bit
from dyelot.photos.images.rgb_spaces import RgbSpace

Pixels = NDArray[np.uint8]
Photo = str | os.PathLike[str] | bytes | NDArray[Any] | Image.Image

WORKING_SIDE = 112  # pixels: the longer side of the images that are analysed
# Decoding a photo to fewer pixels than this on its longer side blurs stripes into a false colour.
MIN_DECODED_SIDE = 256
# A panorama keeps a shorter side of this many pixels, as long as its longer side stays within this
# factor of the requested size.
_MIN_SHORT_SIDE, _MAX_LONG_SIDE_FACTOR = 56, 3
_MIN_SIDE_TO_ENLARGE = 12  # pixels: an image whose shorter side is less than this is never enlarged
_SHARP_EDGE_CONTRAST = 28  # a larger difference in brightness (0 to 255) is a sharp edge

# The transpose that turns a photo upright, by the value of its EXIF Orientation tag.
_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SWAPS_AXES = {_TRANSPOSE_BY_ORIENTATION[orientation] for orientation in (5, 6, 7, 8)}
_PREMULTIPLIED_MODES = {"RGBA": "RGBa", "LA": "La"}


class Sample(NamedTuple):
    """A photo downsampled in two ways, to two sRGB images of shape (height, width, 3)."""

    smooth: Pixels
    """Area-averaged, which keeps every outline. Used to find the product and its colour family."""
    sharp: Pixels
    """Made of single picked pixels, which mixes no colours. Used to measure the palette."""
    contrast: Pixels
    """Shape (2, height, width): the horizontal and the vertical difference in brightness between
    each pixel of `sharp` and its neighbours before downsampling."""
    alpha: Pixels | None
    """Shape (height, width): the opacity of `sharp`, or None if the photo is fully opaque."""
    bad_profile: bool
    """Whether the photo has an unusable ICC profile, which was ignored."""
    original_long_side: int
    """The longer side of the original photo, in pixels."""


def sharp_edge_mask(sample: Sample) -> NDArray[np.bool_]:
    """Return a mask of the pixels whose brightness differs sharply from a neighbouring pixel's."""
    is_edge: NDArray[np.bool_] = (
        np.maximum(sample.contrast[0], sample.contrast[1]) > _SHARP_EDGE_CONTRAST
    )
    return is_edge


def sample_photo(
    photo: Photo, long_side: int = WORKING_SIDE, min_decoded_side: int = MIN_DECODED_SIDE
) -> Sample:
    """Decode a photo, and return small, upright sRGB copies of it for analysis (a `Sample`).

    Their longer side is usually `long_side` pixels. A large photo is first reduced cheaply, but to
    a longer side of no less than `min_decoded_side` pixels. Raises `PhotoError` if the photo cannot
    be used.
    """
    if isinstance(photo, str | os.PathLike):
        photo = read_photo(photo)
    jpeg = try_fast_jpeg_decode(photo, min_decoded_side) if isinstance(photo, bytes) else None
    if jpeg is None:
        data = bytes(photo) if isinstance(photo, bytes | bytearray | memoryview) else b""
        return _sample_image(
            *_load_image(photo, min_decoded_side), data, long_side, min_decoded_side
        )
    pixels, full_size, info = jpeg
    to_srgb, bad_profile = None, False
    if info:
        header = Image.new("RGB", (1, 1))  # stands in for the photo while its metadata is read
        header.info.update(info.items())
        if _upright_transpose(header) is not None or max(pixels.shape) >= 2 * min_decoded_side:
            image = Image.fromarray(pixels)
            image.info = header.info
            return _sample_image(image, full_size, b"", long_side, min_decoded_side)
        to_srgb, bad_profile = _srgb_conversion(header, declared_colour_space(header, b""), "RGB")
    width, height = _working_size(full_size, long_side)
    smooth = downsample_by_averaging(pixels, height, width)
    sharp, contrast = downsample_by_picking(pixels, height, width)
    if to_srgb:
        smooth, sharp = (_to_array(to_srgb(Image.fromarray(one))) for one in (smooth, sharp))
    return Sample(smooth, sharp, contrast, None, bad_profile, max(full_size))


def _working_size(size: Size, long_side: int) -> Size:
    """Return the (width, height) at which to analyse a photo whose original size is `size`.

    A large photo is shrunk to `long_side`, though a panorama is shrunk less. An icon is enlarged by
    a whole factor. The result depends only on the original size, so a photo gets the same palette
    whichever format it was saved in.
    """
    width, height = size
    scale_for_short_side = min(
        _MIN_SHORT_SIDE / min(size), _MAX_LONG_SIDE_FACTOR * long_side / max(size)
    )
    scale = min(max(long_side / max(size), scale_for_short_side), 1)
    if min(size) >= _MIN_SIDE_TO_ENLARGE and max(size) <= long_side // 2:
        scale = long_side // max(size)  # the mask network works poorly on an icon at its own size
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _sample_image(
    image: Image.Image, full_size: Size, data: bytes, long_side: int, min_decoded_side: int
) -> Sample:
    """Shrink a decoded Pillow image to small, upright sRGB copies for analysis (a `Sample`).

    `full_size` is the size before any shrinking by the decoder. `data` is the file's bytes, which
    are searched for colour metadata, and is empty if the photo did not come from a file.
    """
    space = declared_colour_space(image, data)
    original, transpose = image, _upright_transpose(image)
    image = to_eight_bit(image)
    if (step := max(image.size) // min_decoded_side) > 1:
        image = image.reduce(step)
    width, height = _working_size(full_size, long_side)
    if transpose is not None:
        image = image.transpose(transpose)
        if transpose in _SWAPS_AXES:
            width, height = height, width
    smooth, sharp, contrast = _downsample_image(image, (width, height))

    alpha = None
    if sharp.mode in _PREMULTIPLIED_MODES:
        alpha = _alpha_channel(sharp)
        opaque_mode = sharp.mode.removesuffix("A")
        smooth, sharp = smooth.convert(opaque_mode), sharp.convert(opaque_mode)

    to_srgb, bad_profile = _srgb_conversion(original, space, sharp.mode)
    smooth, sharp = map(to_srgb or _to_rgb, (smooth, sharp))
    return Sample(_to_array(smooth), _to_array(sharp), contrast, alpha, bad_profile, max(full_size))


def _srgb_conversion(
    image: Image.Image, space: RgbSpace | None, mode: str
) -> tuple[Callable[[Image.Image], Image.Image] | None, bool]:
    """Return a photo's conversion to sRGB, if it needs one, and whether its profile is unusable.

    `space` is the colour space that the photo declares, which overrides its ICC profile. `mode` is
    the Pillow mode of the pixels that will be converted.
    """
    if space:
        return None if space.is_srgb else space.to_srgb, False
    profile = image.info.get("icc_profile")
    try:
        transform = srgb_transform(profile, mode) if profile else None
    except (BadProfileError, TypeError):
        return None, True
    return transform.apply if transform else None, False


def _downsample_image(image: Image.Image, size: Size) -> tuple[Image.Image, Image.Image, Pixels]:
    """Shrink an image to `size` in two ways, and return (smooth, sharp, contrast).

    `smooth` averages the pixels, and `sharp` picks single pixels. `contrast` is each picked pixel's
    difference in brightness from its neighbours.
    """
    width, height = size
    pixels = _to_array(image)
    picked, contrast = downsample_by_picking(pixels, height, width)
    sharp = Image.frombytes(image.mode, size, picked.tobytes())
    # Premultiplying by alpha keeps the colour of transparent pixels out of the average.
    mode = _PREMULTIPLIED_MODES.get(image.mode, image.mode)
    if mode != image.mode:
        pixels = _to_array(image.convert(mode))
    smooth = Image.frombytes(mode, size, downsample_by_averaging(pixels, height, width).tobytes())
    return smooth.convert(image.mode), sharp, contrast


def _alpha_channel(image: Image.Image) -> Pixels | None:
    """Return an image's alpha channel, or None if the image is fully opaque.

    Raises `PhotoError` if the image is fully transparent.
    """
    alpha = _to_array(image.getchannel("A"))[..., 0]
    if not alpha.any():
        raise PhotoError(Reason.TRANSPARENT, "it is fully transparent")
    return None if alpha.min() == 255 else alpha


def _to_rgb(image: Image.Image) -> Image.Image:
    """Return the image in Pillow's RGB mode, without applying any colour profile."""
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_array(image: Image.Image) -> Pixels:
    """Return a writable copy of an 8-bit image's pixels, of shape (height, width, channels)."""
    values = np.frombuffer(bytearray(image.tobytes()), np.uint8)
    return values.reshape(image.height, image.width, -1)


def _load_image(photo: Photo, min_long_side: int) -> tuple[Image.Image, Size]:
    """Convert bytes, an array or an image to (a Pillow image, its size before any shrinking)."""
    if isinstance(photo, np.ndarray):
        photo = array_to_image(photo)
    if isinstance(photo, Image.Image):
        return photo, photo.size
    if not isinstance(photo, bytes | bytearray | memoryview):
        raise InputError(
            "a photo must be a file path, bytes, a NumPy array or a Pillow image, "
            f"not {type(photo).__name__}"
        )
    return decode_image(bytes(photo), min_long_side)


def _upright_transpose(image: Image.Image) -> Image.Transpose | None:
    """Return the transpose that turns a photo upright by its EXIF, or None if none is needed."""
    if "exif" not in image.info and "xmp" not in image.info:  # Pillow rotates a TIFF on loading
        return None
    try:
        return _TRANSPOSE_BY_ORIENTATION.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # viewers show a photo with broken EXIF as it is stored
        return None
