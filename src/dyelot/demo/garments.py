"""Draw product photos: a garment with folds and a shadow, on a studio backdrop."""

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

_WIDTH, _HEIGHT = 240, 320
SIZE = (_WIDTH, _HEIGHT)

# The right half of each outline, as x,y in hundredths of the picture. The left half mirrors it.
OUTLINES = {
    "T-shirts": "50,25 57,24 61,19 74,22 93,38 83,46 73,39 73,58 75,81 50,82",
    "Knitwear": "50,21 57,20 60,16 75,20 84,34 93,72 84,74 73,40 72,76 70,81 50,81",
    "Dresses": "50,18 56,15 59,8 66,9 67,20 70,27 64,41 74,62 85,89 68,92 50,93",
    "Trousers": "50,9 69,8 73,26 73,55 71,92 56,92 54,58 50,34",
    "Skirts": "50,27 67,26 69,31 78,50 87,73 69,76 50,77",
    "Coats": "50,15 55,7 61,8 63,13 77,17 85,36 89,66 80,67 74,38 79,91 50,92",
}
_OVERSAMPLE = 2
_STRIPE_PITCH, _STRIPE_WIDTH = 28, 8  # pixels


def outline(category: str, rng: np.random.Generator) -> Image.Image:
    """Return a garment's opacity, cut a little differently each time."""
    half = np.array([point.split(",") for point in OUTLINES[category].split()], float)
    half[1:-1] += rng.normal(0, 0.8, (len(half) - 2, 2))  # the ends stay on the centre line
    mirrored = half[::-1] * [-1, 1] + [100, 0]
    zoom = rng.uniform(0.88, 1.02)
    points = (np.vstack([half, mirrored]) - 50) * zoom + 50
    large = Image.new("L", (_WIDTH * _OVERSAMPLE, _HEIGHT * _OVERSAMPLE))
    ImageDraw.Draw(large).polygon((points / 100 * large.size).ravel().tolist(), fill=255)
    rounded = large.filter(ImageFilter.BoxBlur(5)).point(lambda value: 255 if value > 127 else 0)
    return rounded.reduce(_OVERSAMPLE)


def garment(
    opacity: Image.Image,
    colour: tuple[int, ...],
    rng: np.random.Generator,
    stripe: tuple[int, ...] | None = None,
) -> Image.Image:
    """Fill an outline with lit cloth. Returns RGBA."""
    cloth = np.tile(np.array(colour, np.float32), (_HEIGHT, _WIDTH, 1))
    if stripe is not None:
        cloth[np.arange(_HEIGHT) % _STRIPE_PITCH < _STRIPE_WIDTH] = stripe
    folds = Image.fromarray(rng.normal(0, 1, (4, 16)).astype(np.float32))
    body = np.asarray(opacity.filter(ImageFilter.GaussianBlur(7)), np.float32) / 255
    light = 0.78 + 0.22 * body + 0.018 * np.asarray(folds.resize(SIZE, Image.Resampling.BICUBIC))
    grain = rng.normal(0, 1.5, (*light.shape, 1))
    lit = cloth * light[..., None] + grain
    picture = Image.fromarray(lit.clip(0, 255).astype(np.uint8))
    picture.putalpha(opacity)
    return picture


def photograph(cutout: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Lay a cut-out on light grey paper, with a soft shadow."""
    falloff = np.linspace(0, rng.uniform(2, 8), cutout.height)[:, None, None]
    grey = rng.uniform(234, 242)
    warmth = np.array([1, 0, -1])
    paper = np.repeat(grey - falloff + warmth, cutout.width, axis=1)
    shadow = ImageChops.offset(cutout.getchannel("A"), 3, 4).filter(ImageFilter.GaussianBlur(5))
    paper *= 1 - 0.1 * np.asarray(shadow)[..., None] / 255
    photo = Image.fromarray(paper.astype(np.uint8))
    photo.paste(cutout, mask=cutout)
    return photo
