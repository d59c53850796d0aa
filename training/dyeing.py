"""Generate random colours and patterned cloth, and recolour garments, keeping their shading."""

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


def random_skin_tone(rng: Rng) -> Colour:
    """Return a random sRGB skin tone."""
    return (rng.choice(_SKIN_TONES) + rng.normal(0, 6, 3)).clip(0, 255)


def random_vivid_colour(rng: Rng) -> Colour:
    """Return a random saturated sRGB colour."""
    hue, saturation, value = rng.random(), rng.uniform(0.4, 1), rng.uniform(0.35, 1)
    return 255 * np.array(colorsys.hsv_to_rgb(hue, saturation, value))


def random_white(rng: Rng) -> Colour:
    """Return a random sRGB white or off-white."""
    return (rng.uniform(228, 255) + rng.normal(0, 2, 3)).clip(0, 255)


def random_dye(rng: Rng) -> Colour:
    """Return a random sRGB cloth colour. Whites and skin tones are oversampled as hard cases."""
    kind = rng.random()
    if kind < 0.12:
        return random_skin_tone(rng)
    if kind < 0.35:
        return random_white(rng)
    if kind < 0.44:
        return (rng.uniform(5, 45) + rng.normal(0, 3, 3)).clip(0, 255)
    if kind < 0.54:
        return (rng.uniform(50, 225) + rng.normal(0, 4, 3)).clip(0, 255)
    return random_vivid_colour(rng) if kind < 0.8 else rng.uniform(10, 250, 3)


def to_pillow_colour(colour: Colour) -> tuple[int, ...]:
    """Convert an array of sRGB values to the tuple of integers that Pillow takes."""
    return tuple(colour.clip(0, 255).astype(int).tolist())


def random_contrasting_dye(colour: Colour, rng: Rng) -> Colour:
    """Return a random cloth colour that differs clearly from `colour`."""
    while True:
        other = random_dye(rng)
        if np.abs(other - colour).max() > 70:
            return other


def random_slogan(rng: Rng) -> str:
    """Return one or two random advertising words, such as "SALE"."""
    return " ".join(rng.choice(_WORDS.split(), rng.integers(1, 3)))


def draw_text(
    picture: Image.Image, centre: tuple[float, float], text: str, size: float, fill: object
) -> None:
    """Draw text on an image, centred on the point `centre`."""
    font = ImageFont.load_default(max(round(size), 6))
    ImageDraw.Draw(picture).text(centre, text, fill, font, anchor="mm", stroke_width=size // 22)


def smooth_noise(size: tuple[int, int], side: float, rng: Rng) -> NDArray[np.float32]:
    """Return smooth 2-D noise of about unit variance, with features `side` pixels wide."""
    width, height = size
    coarse = rng.normal(0, 1.2, (int(height / side) + 2, int(width / side) + 2))
    smooth = Image.fromarray(coarse.astype(np.float32)).resize(size, Image.Resampling.BICUBIC)
    return np.asarray(smooth)


def _stripe_coverage(
    size: tuple[int, int], angle: float, pitch: float, width: float, rng: Rng
) -> Cloth:
    """Return the fraction of each pixel that stripes cover. `width` is a share of the pitch."""
    y, x = np.ogrid[: size[1], : size[0]]
    phase = (y * np.cos(angle) + x * np.sin(angle)) / pitch + rng.random()
    from_middle = np.abs(phase % 1 - 0.5)
    return ((width / 2 - from_middle) * pitch + 0.5).clip(0, 1).astype(np.float32)[..., None]


def _stripe_colour(ground: Colour, rng: Rng) -> Colour:
    """Return a random stripe colour: often white, which is easily confused with a backdrop."""
    if ground.min() < 160 and rng.random() < 0.45:
        return random_white(rng) if rng.random() < 0.5 else np.full(3, 255.0)
    return random_contrasting_dye(ground, rng)


def _stripes(ground: Cloth, size: tuple[int, int], rng: Rng) -> Cloth:
    """Return the cloth `ground` with stripes of a random angle, pitch and colour."""
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)], p=[0.6, 0.27, 0.13])
    pitch = max(size) * np.exp(rng.uniform(np.log(0.012), np.log(0.17)))
    cover = _stripe_coverage(size, angle, pitch, rng.uniform(0.2, 0.7), rng)
    return ground + cover * (_stripe_colour(ground[0, 0], rng) - ground)


def _checks(ground: Cloth, size: tuple[int, int], rng: Rng) -> Cloth:
    """Return the cloth `ground` with random checks, made of two sets of perpendicular stripes."""
    angle = rng.choice([0, np.pi / 4], p=[0.85, 0.15])
    pitch = max(size) * np.exp(rng.uniform(np.log(0.025), np.log(0.2)))
    width, other = rng.uniform(0.2, 0.5), random_contrasting_dye(ground[0, 0], rng)
    one, two = (_stripe_coverage(size, angle + turn, pitch, width, rng) for turn in (0, np.pi / 2))
    kind = rng.random()
    if kind < 0.5:
        cover = (one + two) / 2  # gingham
    elif kind < 0.75:
        cover = np.maximum(one, two)
    else:
        cover = np.abs(one - two)
    return ground + cover * (other - ground)


def _print(ground: Cloth, size: tuple[int, int], rng: Rng) -> Cloth:
    """Return the cloth `ground` with a random all-over print of dots or blotches."""
    side = max(size) * rng.uniform(0.015, 0.07)
    if rng.random() < 0.25:  # dots
        angle = rng.choice([0, np.pi / 4])
        one, two = (
            _stripe_coverage(size, angle + turn, 2 * side, 0.35, rng) for turn in (0, np.pi / 2)
        )
        return ground + one * two * (random_contrasting_dye(ground[0, 0], rng) - ground)
    cloth = ground.copy()
    for _ in range(rng.integers(1, 4)):
        cloth[smooth_noise(size, side, rng) > rng.uniform(0.2, 1)] = random_contrasting_dye(
            ground[0, 0], rng
        )
    return cloth


def _block(ground: Cloth, size: tuple[int, int], rng: Rng) -> Cloth:
    """Return the cloth `ground` with random colour blocks: a band, patchwork or wide panels."""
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
                patch[:] = random_dye(rng)
    else:
        for share in np.sort(rng.uniform(0.25, 0.8, rng.choice([1, 1, 2]))):
            lines[int(share * length) :] = random_contrasting_dye(lines[-1, 0], rng)
    return cloth


def _solid(ground: Cloth, size: tuple[int, int], rng: Rng) -> Cloth:
    """Return the cloth `ground`, sometimes with a small logo, which still counts as solid."""
    if rng.random() > 0.15:
        return ground
    picture = Image.fromarray(ground.astype(np.uint8))
    centre = np.array(size) * rng.normal([0.5, 0.4], 0.05)
    half, colour = (
        min(size) * rng.uniform(0.03, 0.09),
        to_pillow_colour(random_contrasting_dye(ground[0, 0], rng)),
    )
    if rng.random() < 0.5:
        draw_text(picture, tuple(centre), random_slogan(rng)[:5], 1.5 * half, colour)
    else:
        draw = ImageDraw.Draw(picture)
        shape = draw.rectangle if rng.random() < 0.5 else draw.ellipse
        shape([*(centre - half), *(centre + half)], colour)
    return np.asarray(picture, np.float32)


_PATTERN_GENERATORS = dict(zip(PATTERNS, (_solid, _stripes, _checks, _print, _block), strict=True))


def make_cloth(pattern: str, colour: Colour, size: tuple[int, int], rng: Rng) -> Cloth:
    """Return unshaded cloth of shape (height, width, 3), in a pattern on a `colour` ground."""
    ground = np.full((size[1], size[0], 3), colour, np.float32)
    return _PATTERN_GENERATORS[pattern](ground, size, rng).astype(np.float32)


def random_cloth(size: tuple[int, int], rng: Rng) -> Cloth:
    """Return unshaded cloth in a random colour and pattern."""
    return make_cloth(
        rng.choice(PATTERNS, p=[0.54, 0.17, 0.04, 0.06, 0.19]), random_dye(rng), size, rng
    )


def recolour(pixels: Cloth, where: NDArray[np.bool_], cloth: Cloth | Colour) -> None:
    """Replace the pixels in the mask `where` with `cloth`, in place, keeping their shading."""
    if not where.any():
        return
    colours = cloth[where] if cloth.ndim == 3 else cloth
    grey = pixels[where].mean(axis=1, keepdims=True) + 25
    shading_exponent = 0.7 - colours.mean() / 450  # folds show less on pale cloth
    pixels[where] = colours * (grey / np.median(grey)) ** shading_exponent
