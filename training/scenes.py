"""Make labelled pictures for the person network out of public photos and drawings.

People are cut from street photos by their label maps and posed on studio backdrops, cropped as
shops crop them. Flat shots are the counter-examples, many of them dyed to the colour of skin.
"""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from dyelot.demo.garments import OUTLINES, garment, outline
from dyelot.masks.network import ALSO_WORN, BACKDROP, BODY, ON_SALE

UNKNOWN = 255
Rng = np.random.Generator
Scene = tuple[Image.Image, Image.Image, bool]
"""A photo, each pixel's class, and whether it shows a person."""

SKIN, HAIR = 41, 19
UPPER = (4, 5, 6, 8, 10, 11, 13, 22, 24, 26, 38, 48, 49, 51, 54, 55)
WHOLE = (14, 23, 35, 46, 50)
LOWER = (25, 27, 30, 31, 40, 42, 45, 53)
_SKIN_TONES = [
    (255, 224, 196),
    (241, 194, 160),
    (224, 172, 135),
    (198, 134, 96),
    (141, 85, 50),
    (92, 58, 40),
]


def labelled(folder: Path) -> list[dict[str, str]]:
    """Read a photo set's `labels.csv`."""
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def street_photos(data: Path, *, held_out: bool) -> Iterator[tuple[Image.Image, Image.Image]]:
    """Yield photos with their label maps. Every fourth is held out of training."""
    for number, path in enumerate(sorted((data / "photos/people/images").iterdir())):
        if (number % 4 == 0) == held_out:
            parse = Image.open(data / "photos/people/parse" / f"{path.stem}.png")
            yield Image.open(path).convert("RGB"), parse


def _skin_tone(rng: Rng) -> NDArray[np.float64]:
    return (np.array(_SKIN_TONES[rng.integers(6)]) + rng.normal(0, 6, 3)).clip(0, 255)


def _dye(rng: Rng) -> NDArray[np.float64]:
    kind = rng.random()
    if kind < 0.2:
        return _skin_tone(rng)
    if kind < 0.45:
        return np.full(3, rng.choice([20, 40, 120, 180, 235, 245])) + rng.normal(0, 3, 3)
    return rng.uniform(10, 250, 3)


def _ink(colour: NDArray[np.float64]) -> tuple[int, ...]:
    return tuple(colour.clip(0, 255).astype(int).tolist())


def _recolour(
    pixels: NDArray[np.float32], where: NDArray[np.bool_], colour: NDArray[np.float64]
) -> None:
    if where.any():
        grey = pixels[where].mean(axis=1, keepdims=True) + 25
        pixels[where] = colour * (grey / np.median(grey)) ** (0.7 - colour.mean() / 450)


def backdrop(size: tuple[int, int], rng: Rng) -> Image.Image:
    """Return white, grey or tinted paper, evenly lit or graded."""
    kind = rng.random()
    if kind < 0.4:
        return Image.new("RGB", size, "white")
    paper = rng.uniform(205, 248) + rng.normal(0, 3, 3) if kind < 0.85 else rng.uniform(60, 245, 3)
    corners = (paper + rng.normal(0, 5, (2, 2, 1))).clip(0, 255).astype(np.uint8)
    return Image.fromarray(corners).resize(size, Image.Resampling.BILINEAR)


def as_jpeg(photo: Image.Image, quality: int) -> bytes:
    """Save a photo as shops do."""
    buffer = io.BytesIO()
    photo.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def posed(photo: Image.Image, parse: Image.Image, rng: Rng, *, studio: bool) -> Scene:
    """Crop a person to a top, to bottoms or at full length, where they stand or in a studio."""
    labels = np.asarray(parse)
    rows, columns = np.flatnonzero(labels.any(axis=1)), np.flatnonzero(labels.any(axis=0))
    framing = rng.choice(
        ["top", "headless", "legs", "full"],
        p=[0.35, 0.15, 0.25, 0.25] if studio else [0.2, 0.05, 0.05, 0.7],
    )
    if framing == "legs" and np.isin(labels, LOWER).sum() < 0.2 * np.count_nonzero(labels):
        framing = "full"
    start, stop, on_sale = {
        "top": (rng.uniform(-0.08, 0.01), rng.uniform(0.48, 0.68), UPPER + WHOLE),
        "headless": (rng.uniform(0.07, 0.15), rng.uniform(0.5, 0.68), UPPER + WHOLE),
        "legs": (rng.uniform(0.3, 0.45), rng.uniform(0.85, 1.08), LOWER),
        "full": (rng.uniform(-0.12, 0), rng.uniform(0.85, 1.1), UPPER + WHOLE + LOWER),
    }[str(framing)]
    top, bottom = (rows[0] + share * (rows[-1] - rows[0]) for share in (start, stop))
    half = (bottom - top) * rng.uniform(0.3, 0.5)
    middle = columns.mean() + rng.normal(0, 0.12) * half
    box = np.array([middle - half, top, middle + half, bottom])
    box = box if studio else box.clip(0, parse.size * 2)
    size = (round(200 * (box[2] - box[0]) / (box[3] - box[1])), 200)
    corners = tuple(box.astype(int).tolist())
    labels = np.asarray(parse.crop(corners).resize(size, Image.Resampling.NEAREST))
    pixels = np.array(photo.crop(corners).resize(size, Image.Resampling.BILINEAR), np.float32)
    for part in (UPPER + WHOLE, LOWER):
        if rng.random() < 0.55:
            _recolour(pixels, np.isin(labels, part), _dye(rng))
    if rng.random() < 0.5:
        _recolour(pixels, labels == SKIN, _skin_tone(rng))
    if rng.random() < 0.3:
        pixels[labels == HAIR] *= rng.uniform(0.2, 0.8)
    pixels = 255 * (pixels.clip(0) / 255) ** rng.uniform(0.75, 1.2) * rng.normal(1.03, 0.025, 3)
    scene = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    if studio:
        opacity = Image.fromarray(labels > 0).convert("L").filter(ImageFilter.GaussianBlur(0.5))
        scene = Image.composite(scene, backdrop(size, rng), opacity)
    classes = np.select(
        [labels == 0, np.isin(labels, (SKIN, HAIR)), np.isin(labels, on_sale)],
        [BACKDROP, BODY, ON_SALE],
        ALSO_WORN,
    )
    return scene, Image.fromarray(classes.astype(np.uint8)), True


def drawn_person(rng: Rng) -> Scene:
    """Draw a figure in flat colours, as in an illustrated catalogue."""
    size = (int(rng.uniform(130, 200)), 200)
    photo, classes = backdrop(size, rng), Image.new("L", size)
    skin, top, legs = _ink(_skin_tone(rng)), _ink(_dye(rng)), _ink(_dye(rng))

    def draw(shape: str, box: tuple[float, ...], colour: tuple[int, ...], kind: int) -> None:
        left, upper, right, lower = box
        for picture, fill in ((photo, colour), (classes, kind)):
            place = (size[0] / 2 + left, upper, size[0] / 2 + right, lower)
            getattr(ImageDraw.Draw(picture), shape)(place, fill=fill)

    crown, head = rng.uniform(2, 22), rng.uniform(24, 46)
    chest, neck = head * rng.uniform(0.65, 1.25), crown + head * rng.uniform(0.95, 1.25)
    waist, arm = neck + rng.uniform(55, 120), head * rng.uniform(0.22, 0.4)
    feet, cuff = rng.choice([200, 200, 192]), neck + rng.uniform(0, 60)
    bare, gap, hips = rng.random() < 0.25, rng.uniform(0, 5), chest * rng.uniform(0.7, 1)
    for side in (-1, 1):
        inner, outer = sorted((side * gap, side * hips))
        draw(
            "rectangle",
            (inner, waist, outer, max(feet, waist)),
            skin if bare else legs,
            BODY if bare else ALSO_WORN,
        )
    draw("rectangle", (-head / 6, crown + head / 2, head / 6, neck + 2), skin, BODY)
    if rng.random() < 0.8:
        hair = _ink(np.array([60, 40, 25]) * rng.uniform(0.2, 3))
        draw(
            "ellipse",
            (-0.45 * head, crown - 2, 0.45 * head, crown + rng.uniform(0.4, 1) * head),
            hair,
            BODY,
        )
        crown += 0.15 * head
    draw("ellipse", (-0.39 * head, crown, 0.39 * head, neck - 0.05 * head), skin, BODY)
    for side in (-1, 1) if rng.random() < 0.85 else ():
        inner, outer = sorted((side * chest, side * (chest + arm)))
        draw("rectangle", (inner, neck + 2, outer, waist), skin, BODY)
        draw("rectangle", (inner, neck, outer, cuff), top, ON_SALE)
    draw("rectangle", (-chest, neck, chest, waist), top, ON_SALE)
    return photo, classes, True


def drawn_product(rng: Rng) -> Image.Image:
    """Draw a garment, or a few overlapping shapes, with nobody in it. Returns RGBA."""
    if rng.random() < 0.4:
        stripe = _ink(_dye(rng)) if rng.random() < 0.3 else None
        return garment(outline(rng.choice(list(OUTLINES)), rng), _ink(_dye(rng)), rng, stripe)
    picture = Image.new("RGBA", (200, 200))
    draw, colour = ImageDraw.Draw(picture), _dye(rng)
    for _ in range(rng.integers(1, 5)):
        centre, half = rng.normal(100, [12, 35]).clip(30, 170), rng.uniform(12, 70, 2)
        colour = _dye(rng) if rng.random() < 0.6 else colour
        shape = draw.rectangle if rng.random() < 0.7 else draw.ellipse
        shape([*(centre - half), *(centre + half)], fill=_ink(colour))
    return picture


def laid_out(cutout: Image.Image, ground: Image.Image, rng: Rng) -> Scene:
    """Paste a cut-out on a backdrop or a street, perhaps dyed anew."""
    cutout = cutout.convert("RGBA")
    cutout.thumbnail(tuple(int(side * rng.uniform(0.65, 1.05)) for side in ground.size))
    opacity, pixels = cutout.getchannel("A"), np.array(cutout.convert("RGB"), np.float32)
    if rng.random() < 0.4:
        _recolour(pixels, np.asarray(opacity) > 0, _dye(rng))
    place = tuple(
        int((g - c) * rng.uniform(0.2, 0.8)) for g, c in zip(ground.size, cutout.size, strict=True)
    )
    ground.paste(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), place, opacity)
    classes = Image.new("L", ground.size)
    classes.paste(opacity.point(lambda value: ON_SALE * (value > 127)), place)
    return ground, classes, False
