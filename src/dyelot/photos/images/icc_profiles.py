"""ICC profiles: from a file's own numbers to the sRGB that a viewer shows."""

import io
from functools import lru_cache

from PIL import Image, ImageCms

_SRGB = ImageCms.createProfile("sRGB")
_LEVELS = range(0, 256, 51)
_PROBE = b"".join(bytes([red, green, 255 - red]) for red in _LEVELS for green in _LEVELS)


class BadProfileError(Exception):
    """The profile is broken, or describes another colour space than the pixels'."""


@lru_cache(maxsize=32)
def transform_for(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Return the transform from `mode` to sRGB, or None if the profile is sRGB already."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, _SRGB, mode, "RGB")
    except (OSError, TypeError, ImageCms.PyCMSError) as error:
        raise BadProfileError from error
    if mode == "RGB" and _changes_nothing(transform):
        return None
    return transform


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    """Whether a spread of colours all come out within one level of how they went in."""
    probe = Image.frombytes("RGB", (len(_PROBE) // 3, 1), _PROBE)
    shown = transform.apply(probe).tobytes()
    return all(abs(after - before) <= 1 for after, before in zip(shown, _PROBE, strict=True))
