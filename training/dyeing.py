"""Dye goods anew, plain or patterned, keeping their light and shade."""

import colorsys

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from dyelot.colour.naming.vocabulary import PATTERNS

Rng = np.random.Generator
Colour = NDArray[np.float64]
Cloth = NDArray[np.float32]

_SKIN_TONES = np.array(
    [(255, 224, 196), (241, 194, 160), (224, 172, 135), (198, 134, 96), (141, 85, 50), (92, 58, 40)]
)
_WORDS = "SALE NEW -30% 50% OFF FREE DELIVERY Bestseller shop.com Studio sample ONLY 24 Eco Top"


def skin_tone(rng: Rng) -> Colour:
    """Draw a colour of skin."""
    return (rng.choice(_SKIN_TONES) + rng.normal(0, 6, 3)).clip(0, 255)


def vivid(rng: Rng) -> Colour:
    """Draw a colour that a designer might pick."""
    hue, saturation, value = rng.random(), rng.uniform(0.4, 1), rng.uniform(0.35, 1)
    return 255 * np.array(colorsys.hsv_to_rgb(hue, saturation, value))


def pale(rng: Rng) -> Colour:
    """Draw a white."""
    return (rng.uniform(228, 255) + rng.normal(0, 2, 3)).clip(0, 255)


def dye(rng: Rng) -> Colour:
    """Draw a colour of cloth. Whites and the colours of skin are common, as they are hard."""
    kind = rng.random()
    if kind < 0.12:
        return skin_tone(rng)
    if kind < 0.35:
        return pale(rng)
    if kind < 0.44:
        return (rng.uniform(5, 45) + rng.normal(0, 3, 3)).clip(0, 255)
    if kind < 0.54:
        return (rng.uniform(50, 225) + rng.normal(0, 4, 3)).clip(0, 255)
    return vivid(rng) if kind < 0.8 else rng.uniform(10, 250, 3)


def ink(colour: Colour) -> tuple[int, ...]:
    """Return a colour as Pillow takes it."""
    return tuple(colour.clip(0, 255).astype(int).tolist())


def contrasting(colour: Colour, rng: Rng) -> Colour:
    """Draw a dye that is plainly unlike a colour."""
    while True:
        other = dye(rng)
        if np.abs(other - colour).max() > 70:
            return other


def slogan(rng: Rng) -> str:
    """Draw a word or two, as on a banner."""
    return " ".join(rng.choice(_WORDS.split(), rng.integers(1, 3)))


def write(
    picture: Image.Image, centre: tuple[float, float], text: str, size: float, fill: object
) -> None:
    """Write centred text."""
    font = ImageFont.load_default(max(round(size), 6))
    ImageDraw.Draw(picture).text(centre, text, fill, font, anchor="mm", stroke_width=size // 22)


def blotches(size: tuple[int, int], side: float, rng: Rng) -> NDArray[np.float32]:
    """Return smooth noise of about unit spread, whose blotches are `side` pixels wide."""
    width, height = size
    coarse = rng.normal(0, 1.2, (int(height / side) + 2, int(width / side) + 2))
    smooth = Image.fromarray(coarse.astype(np.float32)).resize(size, Image.Resampling.BICUBIC)
    return np.asarray(smooth)


def _bands(size: tuple[int, int], angle: float, pitch: float, width: float, rng: Rng) -> Cloth:
    """Return how much of each pixel is in a stripe. `width` is a share of the pitch."""
    y, x = np.ogrid[: size[1], : size[0]]
    place = (y * np.cos(angle) + x * np.sin(angle)) / pitch + rng.random()
    from_middle = np.abs(place % 1 - 0.5)
    return ((width / 2 - from_middle) * pitch + 0.5).clip(0, 1).astype(np.float32)[..., None]


def _stripe_colour(ground: Colour, rng: Rng) -> Colour:
    """Often a white, which is hard to tell from the backdrop."""
    if ground.min() < 160 and rng.random() < 0.45:
        return pale(rng) if rng.random() < 0.5 else np.full(3, 255.0)
    return contrasting(ground, rng)


def _stripes(ground: Cloth, size: tuple[int, int], rng: Rng) -> Cloth:
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)], p=[0.6, 0.27, 0.13])
    pitch = max(size) * np.exp(rng.uniform(np.log(0.012), np.log(0.17)))
    cover = _bands(size, angle, pitch, rng.uniform(0.2, 0.7), rng)
    return ground + cover * (_stripe_colour(ground[0, 0], rng) - ground)


def _checks(ground: Cloth, size: tuple[int, int], rng: Rng) -> Cloth:
    angle = rng.choice([0, np.pi / 4], p=[0.85, 0.15])
    pitch = max(size) * np.exp(rng.uniform(np.log(0.025), np.log(0.2)))
    width, other = rng.uniform(0.2, 0.5), contrasting(ground[0, 0], rng)
    one, two = (_bands(size, angle + turn, pitch, width, rng) for turn in (0, np.pi / 2))
    kind = rng.random()
    if kind < 0.5:
        cover = (one + two) / 2  # gingham
    elif kind < 0.75:
        cover = np.maximum(one, two)
    else:
        cover = np.abs(one - two)
    return ground + cover * (other - ground)


def _print(ground: Cloth, size: tuple[int, int], rng: Rng) -> Cloth:
    side = max(size) * rng.uniform(0.015, 0.07)
    if rng.random() < 0.25:  # dots
        angle = rng.choice([0, np.pi / 4])
        one, two = (_bands(size, angle + turn, 2 * side, 0.35, rng) for turn in (0, np.pi / 2))
        return ground + one * two * (contrasting(ground[0, 0], rng) - ground)
    cloth = ground.copy()
    for _ in range(rng.integers(1, 4)):
        cloth[blotches(size, side, rng) > rng.uniform(0.2, 1)] = contrasting(ground[0, 0], rng)
    return cloth


def _block(ground: Cloth, size: tuple[int, int], rng: Rng) -> Cloth:
    cloth = ground.copy()
    lines = cloth if rng.random() < 0.6 else cloth.transpose(1, 0, 2)
    kind, length = rng.random(), len(lines)
    if kind < 0.4:  # one band across
        start = int(rng.uniform(0.3, 0.6) * length)
        lines[start : start + int(rng.uniform(0.05, 0.25) * length)] = _stripe_colour(
            cloth[0, 0], rng
        )
    elif kind < 0.5:  # patchwork
        for strip in np.array_split(cloth, rng.integers(2, 4)):
            for patch in np.array_split(strip, 3 if kind < 0.45 else 4, axis=1):
                patch[:] = dye(rng)
    else:
        for share in np.sort(rng.uniform(0.25, 0.8, rng.choice([1, 1, 2]))):
            lines[int(share * length) :] = contrasting(lines[-1, 0], rng)
    return cloth


def _solid(ground: Cloth, size: tuple[int, int], rng: Rng) -> Cloth:
    """Now and then with a small logo, which leaves it solid."""
    if rng.random() > 0.15:
        return ground
    picture = Image.fromarray(ground.astype(np.uint8))
    centre = np.array(size) * rng.normal([0.5, 0.4], 0.05)
    half, colour = min(size) * rng.uniform(0.03, 0.09), ink(contrasting(ground[0, 0], rng))
    if rng.random() < 0.5:
        write(picture, tuple(centre), slogan(rng)[:5], 1.5 * half, colour)
    else:
        draw = ImageDraw.Draw(picture)
        shape = draw.rectangle if rng.random() < 0.5 else draw.ellipse
        shape([*(centre - half), *(centre + half)], colour)
    return np.asarray(picture, np.float32)


_WEAVES = dict(zip(PATTERNS, (_solid, _stripes, _checks, _print, _block), strict=True))


def weave(pattern: str, colour: Colour, size: tuple[int, int], rng: Rng) -> Cloth:
    """Return flat cloth of shape (height, width, 3), with `colour` as its ground."""
    ground = np.full((size[1], size[0], 3), colour, np.float32)
    return _WEAVES[pattern](ground, size, rng).astype(np.float32)


def any_cloth(size: tuple[int, int], rng: Rng) -> Cloth:
    """Weave cloth of any colour and pattern."""
    return weave(rng.choice(PATTERNS, p=[0.54, 0.17, 0.04, 0.06, 0.19]), dye(rng), size, rng)


def redye(pixels: Cloth, where: NDArray[np.bool_], cloth: Cloth | Colour) -> None:
    """Put cloth in place of some pixels, under their light and shade."""
    if not where.any():
        return
    colours = cloth[where] if cloth.ndim == 3 else cloth
    grey = pixels[where].mean(axis=1, keepdims=True) + 25
    depth = 0.7 - colours.mean() / 450  # folds show less on pale cloth
    pixels[where] = colours * (grey / np.median(grey)) ** depth
