"""Build transforms from a photo's embedded ICC profile to sRGB."""

import io
from functools import lru_cache

from PIL import Image, ImageCms

_SRGB = ImageCms.createProfile("sRGB")
_LEVELS = range(0, 256, 51)
_TEST_COLOURS = b"".join(bytes([red, green, 255 - red]) for red in _LEVELS for green in _LEVELS)


class BadProfileError(Exception):
    """An ICC profile is corrupt, or does not match the pixels, such as CMYK for an RGB image."""


@lru_cache(maxsize=32)
def srgb_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Return the transform to sRGB for pixels in Pillow mode `mode` with the given ICC profile.

    Returns None if the profile is equivalent to sRGB. Raises `BadProfileError` if it is unusable.
    """
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, _SRGB, mode, "RGB")
    except (OSError, TypeError, ImageCms.PyCMSError) as error:
        raise BadProfileError from error
    if mode == "RGB" and _is_near_identity(transform):
        return None
    return transform


def _is_near_identity(transform: ImageCms.ImageCmsTransform) -> bool:
    """Return whether a transform changes each channel of the test colours by at most 1 in 255."""
    test_image = Image.frombytes("RGB", (len(_TEST_COLOURS) // 3, 1), _TEST_COLOURS)
    converted = transform.apply(test_image).tobytes()
    return all(
        abs(after - before) <= 1 for after, before in zip(converted, _TEST_COLOURS, strict=True)
    )
