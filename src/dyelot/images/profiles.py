"""ICC profiles: from a file's own numbers to the sRGB that a viewer shows."""

import io
from functools import lru_cache

from PIL import Image, ImageCms

_SRGB = ImageCms.createProfile("sRGB")
_PROBE = bytes(v for r in range(0, 256, 51) for g in range(0, 256, 51) for v in (r, g, 255 - r))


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
    if mode == "RGB":
        shown = transform.apply(Image.frombytes("RGB", (len(_PROBE) // 3, 1), _PROBE)).tobytes()
        if max(abs(after - before) for after, before in zip(shown, _PROBE, strict=True)) <= 1:
            return None
    return transform
