"""Make the thumbnails of photos that the report shows."""

import io

from PIL import Image

from dyelot.photos.images.sample import Photo, sample_photo

_LONG_SIDE = 180
_JPEG_QUALITY = 70
_BACKGROUND_COLOUR = "#f0f0f0"


def make_thumbnail(photo: Photo) -> bytes:
    """Return a photo's thumbnail as the bytes of an sRGB JPEG, with transparent areas light grey.

    Raises `PhotoError` if the photo cannot be used.
    """
    sample = sample_photo(photo, _LONG_SIDE)
    image = Image.fromarray(sample.smooth)
    if sample.alpha is not None:
        backdrop = Image.new("RGB", image.size, _BACKGROUND_COLOUR)
        image = Image.composite(image, backdrop, Image.fromarray(sample.alpha))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=_JPEG_QUALITY)
    return jpeg.getvalue()
