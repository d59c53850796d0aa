"""A photo as the report shows it."""

import io

from PIL import Image

from dyelot.photos.images.sample import Photo, sample_photo

_SIDE = 180
_QUALITY = 70
_BEHIND_ALPHA = "#f0f0f0"


def thumbnail(photo: Photo) -> bytes:
    """Return a small JPEG in sRGB. Raises `PhotoError`."""
    sample = sample_photo(photo, _SIDE)
    picture = Image.fromarray(sample.smooth)
    if sample.alpha is not None:
        backdrop = Image.new("RGB", picture.size, _BEHIND_ALPHA)
        picture = Image.composite(picture, backdrop, Image.fromarray(sample.alpha))
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=_QUALITY)
    return jpeg.getvalue()
