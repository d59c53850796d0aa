"""Draw synthetic product photos: a garment with folds and a shadow, on a studio backdrop."""

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

_WIDTH, _HEIGHT = 240, 320
SIZE = (_WIDTH, _HEIGHT)

# The right half of each outline, as x,y in percent of the picture. The left half mirrors it.
OUTLINES = {
    "T-shirts": "50,25 57,24 61,19 74,22 93,38 83,46 73,39 73,58 75,81 50,82",
    "Knitwear": "50,21 57,20 60,16 75,20 84,34 93,72 84,74 73,40 72,76 70,81 50,81",
    "Dresses": "50,18 56,15 59,8 66,9 67,20 70,27 64,41 74,62 85,89 68,92 50,93",
    "Trousers": "50,9 69,8 73,26 73,55 71,92 56,92 54,58 50,34",
    "Skirts": "50,27 67,26 69,31 78,50 87,73 69,76 50,77",
    "Coats": "50,15 55,7 61,8 63,13 77,17 85,36 89,66 80,67 74,38 79,91 50,92",
}
_OVERSAMPLE = 2
_STRIPE_PITCH_PIXELS, _STRIPE_WIDTH_PIXELS = 28, 8


def draw_silhouette(category: str, rng: np.random.Generator) -> Image.Image:
    """Return a garment's silhouette as an alpha mask, with a little random variation in shape."""
    half = np.array([point.split(",") for point in OUTLINES[category].split()], float)
    half[1:-1] += rng.normal(0, 0.8, (len(half) - 2, 2))  # the ends stay on the centre line
    mirrored = half[::-1] * [-1, 1] + [100, 0]
    zoom = rng.uniform(0.88, 1.02)
    points = (np.vstack([half, mirrored]) - 50) * zoom + 50
    oversampled = Image.new("L", (_WIDTH * _OVERSAMPLE, _HEIGHT * _OVERSAMPLE))
    ImageDraw.Draw(oversampled).polygon(
        (points / 100 * oversampled.size).ravel().tolist(), fill=255
    )
    rounded = oversampled.filter(ImageFilter.BoxBlur(5)).point(
        lambda value: 255 if value > 127 else 0
    )
    return rounded.reduce(_OVERSAMPLE)


def draw_garment(
    mask: Image.Image,
    colour: tuple[int, ...],
    rng: np.random.Generator,
    stripe: tuple[int, ...] | None = None,
) -> Image.Image:
    """Return an RGBA cut-out of a garment: an alpha mask filled with shaded, grainy cloth.

    `colour` is the cloth's sRGB colour. `stripe` is the sRGB colour of horizontal stripes, if any.
    """
    cloth = np.tile(np.array(colour, np.float32), (_HEIGHT, _WIDTH, 1))
    if stripe is not None:
        cloth[np.arange(_HEIGHT) % _STRIPE_PITCH_PIXELS < _STRIPE_WIDTH_PIXELS] = stripe
    folds = Image.fromarray(rng.normal(0, 1, (4, 16)).astype(np.float32))
    interior = np.asarray(mask.filter(ImageFilter.GaussianBlur(7)), np.float32) / 255
    shading = (
        0.78 + 0.22 * interior + 0.018 * np.asarray(folds.resize(SIZE, Image.Resampling.BICUBIC))
    )
    grain = rng.normal(0, 1.5, (*shading.shape, 1))
    shaded = cloth * shading[..., None] + grain
    picture = Image.fromarray(shaded.clip(0, 255).astype(np.uint8))
    picture.putalpha(mask)
    return picture


def add_studio_backdrop(cutout: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Return a studio photo of an RGBA cut-out: on a light grey backdrop, with a soft shadow."""
    falloff = np.linspace(0, rng.uniform(2, 8), cutout.height)[:, None, None]
    grey = rng.uniform(234, 242)
    warmth = np.array([1, 0, -1])
    backdrop = np.repeat(grey - falloff + warmth, cutout.width, axis=1)
    shadow = ImageChops.offset(cutout.getchannel("A"), 3, 4).filter(ImageFilter.GaussianBlur(5))
    backdrop *= 1 - 0.1 * np.asarray(shadow)[..., None] / 255
    photo = Image.fromarray(backdrop.astype(np.uint8))
    photo.paste(cutout, mask=cutout)
    return photo
