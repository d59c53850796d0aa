"""Synthesise training scenes with a label for every pixel, from public photos and drawings.

People are cut out of street photos by their label maps, placed on studio backdrops, and cropped as
shops crop them. Products are pasted on backdrops, and many are recoloured white or in skin tones.
"""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from dyelot.demo.garments import OUTLINES, draw_silhouette
from dyelot.photos.masks.regions import remove_small_regions
from training.dyeing import (
    Rng,
    random_cloth,
    random_dye,
    random_skin_tone,
    random_vivid_colour,
    random_white,
    recolour,
    smooth_noise,
    to_pillow_colour,
)

PARTS = BACKDROP, BODY, TOP, BOTTOM, ACCESSORY, GOODS, CLUTTER = range(7)
"""The classes of pixel. `GOODS` is a product that nobody is wearing."""
UNKNOWN = 255
SIDE = 224  # a scene's longer side

# Class numbers in the street photos' label maps.
SKIN, HAIR = 41, 19
UPPER = (4, 5, 6, 8, 10, 11, 13, 22, 24, 26, 38, 48, 49, 51, 54, 55)
WHOLE = (14, 23, 35, 46, 50)
LOWER = (25, 27, 30, 31, 40, 42, 45, 53)

# For each framing: the ranges for the crop's top and bottom, as shares of the person's height, and
# the parts that are then on sale.
_FRAMINGS = {
    "top": ((-0.08, 0.01), (0.48, 0.68), (TOP,)),
    "headless": ((0.07, 0.15), (0.5, 0.68), (TOP,)),
    "legs": ((0.3, 0.45), (0.85, 1.08), (BOTTOM,)),
    "full": ((-0.12, 0), (0.85, 1.1), (TOP, BOTTOM)),
}
_SHAPES = {(224, 224): 0.3, (149, 224): 0.3, (168, 224): 0.2, (186, 224): 0.1, (224, 156): 0.1}


class Scene(NamedTuple):
    """A photo, the class in `PARTS` of each of its pixels, and the classes that are on sale."""

    photo: Image.Image
    parts: NDArray[np.uint8]
    on_sale: tuple[int, ...] = (GOODS,)

    @property
    def worn(self) -> bool:
        """Whether the scene shows a person."""
        return bool((self.parts == BODY).any())


def street_photos(data: Path, *, held_out: bool) -> Iterator[tuple[Image.Image, Image.Image]]:
    """Yield (photo, label map) for the training or the held-out street photos, a 3:1 split."""
    for number, path in enumerate(sorted((data / "photos/people/images").iterdir())):
        if (number % 4 == 0) == held_out:
            parse = Image.open(data / "photos/people/parse" / f"{path.stem}.png")
            yield Image.open(path).convert("RGB"), parse


def true_cutouts(data: Path, *, held_out: bool) -> list[Image.Image]:
    """Return the training or the held-out half of the garment cut-outs with ground-truth alpha."""
    paths = sorted((data / "photos/cutouts/images").iterdir())
    cutouts = [Image.open(path).convert("RGBA") for path in paths[int(held_out) :: 2]]
    return [cutout.crop(cutout.getbbox()) for cutout in cutouts]


def unmarked_cutouts(paths: list[Path]) -> list[Image.Image]:
    """Cut the products out of photos that have alpha, dropping the watermark at the bottom right.

    A photo is skipped if its product reaches into that corner.
    """
    cutouts = []
    for photo in map(Image.open, paths):
        if photo.mode == "RGBA":
            pixels = np.array(photo)
            goods = remove_small_regions(pixels[..., 3] > 20, 0.99)
            pixels[..., 3] *= goods
            if not goods[-30:, -80:].any():
                cutout = Image.fromarray(pixels)
                cutouts.append(cutout.crop(cutout.getbbox()))
    return cutouts


def to_image(pixels: NDArray[np.floating]) -> Image.Image:
    """Convert a float array of sRGB values to a Pillow image, rounding and clipping them."""
    return Image.fromarray((pixels + 0.5).clip(0, 255).astype(np.uint8))


def as_jpeg(photo: Image.Image, quality: int) -> bytes:
    """Encode a photo as the bytes of a JPEG file."""
    buffer = io.BytesIO()
    photo.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def random_size(rng: Rng) -> tuple[int, int]:
    """Return a random (width, height) for a scene."""
    return list(_SHAPES)[rng.choice(len(_SHAPES), p=list(_SHAPES.values()))]


def random_backdrop(size: tuple[int, int], rng: Rng) -> Image.Image:
    """Return a random studio backdrop: white, grey or coloured, and evenly or unevenly lit."""
    kind = rng.random()
    if kind < 0.36:
        return Image.new("RGB", size, "white")
    if kind < 0.75:
        paper = rng.uniform(205, 252) + rng.normal(0, 3, 3) * rng.integers(2)
    else:
        paper = (
            random_dye(rng) if kind < 0.87 else (random_vivid_colour(rng) + random_white(rng)) / 2
        )
    unevenness = rng.choice([0, 0, 3, 8, 18])
    corners = paper + rng.normal(0, unevenness, (rng.integers(2, 4), rng.integers(1, 4), 1))
    return to_image(corners).resize(size, Image.Resampling.BILINEAR)


def street_background(street: Image.Image, size: tuple[int, int], rng: Rng) -> Image.Image:
    """Return a background cropped from one side of a street photo, away from the person."""
    left = int(rng.choice([0, street.width * 3 // 4]))
    top = int(rng.uniform(0, 0.5) * street.height)
    return street.resize(size, box=(left, top, left + street.width // 4, top + street.height // 2))


def _labels_to_parts(labels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Convert a street photo's label map to the classes in `PARTS`."""
    parts = np.full(256, ACCESSORY, np.uint8)
    for kinds, part in (([0], BACKDROP), ((SKIN, HAIR), BODY), (UPPER + WHOLE, TOP)):
        parts[list(kinds)] = part
    parts[list(LOWER)] = BOTTOM
    return parts[labels]


def _random_crop_box(
    labels: NDArray[np.uint8], framing: str, aspect_ratio: float, rng: Rng
) -> NDArray[np.float64]:
    """Return a random (left, top, right, bottom) that crops a person in the given framing."""
    rows, columns = np.flatnonzero(labels.any(axis=1)), np.flatnonzero(labels.any(axis=0))
    ends = _FRAMINGS[framing][:2]
    top, bottom = (rows[0] + rng.uniform(*end) * (rows[-1] - rows[0]) for end in ends)
    half = (bottom - top) * aspect_ratio / 2
    middle = columns.mean() + rng.normal(0, 0.12) * half
    return np.array([middle - half, top, middle + half, bottom])


def person_scene(photo: Image.Image, parse: Image.Image, rng: Rng, *, studio: bool) -> Scene:
    """Make a scene from a street photo, cropped to the top, the bottoms or the full figure.

    Clothes, skin and hair are recoloured at random. With `studio`, a backdrop replaces the street.
    """
    labels = np.asarray(parse)
    chances = [0.35, 0.15, 0.25, 0.25] if studio else [0.2, 0.05, 0.05, 0.7]
    framing = str(rng.choice(list(_FRAMINGS), p=chances))
    if framing == "legs" and np.isin(labels, LOWER).sum() < 0.2 * np.count_nonzero(labels):
        framing = "full"
    size = random_size(rng) if studio else (149, SIDE)
    box = _random_crop_box(labels, framing, size[0] / size[1], rng)
    if not studio:
        box = box.clip(0, parse.size * 2)
    corners = tuple(box.astype(int).tolist())
    labels = np.asarray(parse.crop(corners).resize(size, Image.Resampling.NEAREST))
    pixels = np.array(photo.crop(corners).resize(size, Image.Resampling.BILINEAR), np.float32)
    parts = _labels_to_parts(labels)
    for part in (TOP, BOTTOM):
        if rng.random() < 0.55:
            recolour(pixels, parts == part, random_cloth(size, rng))
    if rng.random() < 0.5:
        recolour(pixels, labels == SKIN, random_skin_tone(rng))
    if rng.random() < 0.3:
        pixels[labels == HAIR] *= rng.uniform(0.2, 0.8)
    lit = 255 * (pixels.clip(0) / 255) ** rng.uniform(0.75, 1.2) * rng.normal(1.03, 0.025, 3)
    scene = to_image(lit)
    if studio:
        opacity = Image.fromarray(labels > 0).convert("L").filter(ImageFilter.GaussianBlur(0.5))
        scene = Image.composite(scene, random_backdrop(size, rng), opacity)
    return Scene(scene, parts, _FRAMINGS[framing][2])


def drawn_person(rng: Rng) -> Scene:
    """Make a scene of a figure drawn in flat colours, as in an illustrated catalogue."""
    size = random_size(rng)
    photo, parts = random_backdrop(size, rng), Image.new("L", size)
    skin, top, legs = (
        to_pillow_colour(random_skin_tone(rng)),
        to_pillow_colour(random_dye(rng)),
        to_pillow_colour(random_dye(rng)),
    )

    def draw(shape: str, box: tuple[float, ...], colour: tuple[int, ...], part: int) -> None:
        place = np.array(box) * size[1] / 200 + [size[0] / 2, 0, size[0] / 2, 0]
        for picture, fill in ((photo, colour), (parts, part)):
            getattr(ImageDraw.Draw(picture), shape)(place.tolist(), fill=fill)

    crown, head = rng.uniform(2, 22), rng.uniform(24, 46)
    chest, neck = head * rng.uniform(0.65, 1.25), crown + head * rng.uniform(0.95, 1.25)
    waist, arm = neck + rng.uniform(55, 120), head * rng.uniform(0.22, 0.4)
    feet, cuff = rng.choice([200, 200, 192]), neck + rng.uniform(0, 60)
    gap, hips = rng.uniform(0, 5) * rng.integers(2), chest * rng.uniform(0.7, 1)
    below = (skin, BODY) if rng.random() < 0.25 else (legs, BOTTOM)
    for side in (-1, 1):
        inner, outer = sorted((side * gap, side * hips))
        draw("rectangle", (inner, waist, outer, max(feet, waist)), *below)
    draw("rectangle", (-head / 6, crown + head / 2, head / 6, neck + 2), skin, BODY)
    if rng.random() < 0.8:
        hair = to_pillow_colour(np.array([60, 40, 25]) * rng.uniform(0.2, 3))
        nape = crown + rng.uniform(0.4, 1) * head
        draw("ellipse", (-0.45 * head, crown - 2, 0.45 * head, nape), hair, BODY)
        crown += 0.15 * head
    draw("ellipse", (-0.39 * head, crown, 0.39 * head, neck - 0.05 * head), skin, BODY)
    for side in (-1, 1) if rng.random() < 0.85 else ():
        inner, outer = sorted((side * chest, side * (chest + arm)))
        draw("rectangle", (inner, neck + 2, outer, waist), skin, BODY)
        draw("rectangle", (inner, neck, outer, cuff), top, TOP)
    draw("rectangle", (-chest, neck, chest, waist), top, TOP)
    return Scene(photo, np.asarray(parts), (TOP,))


def _drawn_outline(rng: Rng) -> Image.Image:
    """Return the alpha mask of a random garment, box, bag, ring or group of overlapping shapes."""
    kind = rng.random()
    if kind < 0.25:
        return draw_silhouette(rng.choice(list(OUTLINES)), rng)
    opacity = Image.new("L", (200, 200))
    draw = ImageDraw.Draw(opacity)
    if kind < 0.5:  # a T-shirt, cut with straight lines
        tee = np.array([(12, 5), (40, 0), (90, 38), (70, 68), (48, 52), (48, 190)], float)
        half = tee * rng.uniform(0.85, 1.1, (1, 2)) + rng.normal(0, 3, tee.shape)
        collar = [(0, half[0, 1] + rng.uniform(-3, 18))]
        points = np.vstack([collar, half, half[::-1] * [-1, 1]]) + np.array([100, 5])
        draw.polygon(points.ravel().tolist(), 255)
    elif kind < 0.75:
        top, height = rng.choice([100, rng.uniform(60, 100)]), rng.uniform(100, 200)
        draw.polygon([100 - top, 0, 100 + top, 0, 200, height, 0, height], 255)
    elif kind < 0.85:
        shape = draw.ellipse if rng.random() < 0.75 else draw.rectangle
        shape((0, 0, 199, 199), outline=255, width=int(rng.choice([8, 14, 25, 45, 100])))
    else:
        for _ in range(rng.integers(1, 5)):
            centre, half = rng.normal(100, [12, 30]).clip(30, 170), rng.uniform(20, 70, 2)
            shape = draw.rectangle if rng.random() < 0.7 else draw.ellipse
            shape([*(centre - half), *(centre + half)], 255)
    return opacity


def drawn_goods(rng: Rng, cloth: NDArray[np.float32] | None = None) -> Image.Image:
    """Return an RGBA cut-out of a drawn product, flat or with folds, and sometimes outlined."""
    opacity = _drawn_outline(rng)
    opacity = opacity.crop(opacity.getbbox())
    if cloth is None:
        cloth = random_cloth(opacity.size, rng)
    pixels = np.array(to_image(cloth).resize(opacity.size), np.float32)
    if rng.random() < 0.6:
        folds = smooth_noise(opacity.size, rng.uniform(15, 90), rng)[..., None]
        pixels *= 0.98 + rng.uniform(0.005, 0.04) * folds
        pixels += rng.normal(0, rng.uniform(0, 2), folds.shape)
    if rng.random() < (0.6 if pixels.mean() > 225 else 0.1):
        padded = np.pad(np.asarray(opacity) > 127, 1)
        inside = padded[2:, 1:-1] & padded[:-2, 1:-1] & padded[1:-1, 2:] & padded[1:-1, :-2]
        pixels[~inside] *= rng.uniform(0.4, 0.88)
    goods = to_image(pixels)
    goods.putalpha(opacity)
    return goods


def recolour_cutout(cutout: Image.Image, cloth: NDArray[np.float32]) -> Image.Image:
    """Return a cut-out recoloured with `cloth`, which must have the cut-out's size."""
    opacity, pixels = cutout.getchannel("A"), np.array(cutout.convert("RGB"), np.float32)
    recolour(pixels, np.asarray(opacity) > 0, cloth)
    dyed = to_image(pixels)
    dyed.putalpha(opacity)
    return dyed


def side_by_side(one: Image.Image, two: Image.Image, rng: Rng) -> Image.Image:
    """Return one cut-out of two products side by side, as in a multipack."""
    two = two.resize(one.size)
    shift = int(one.width * rng.uniform(0.4, 1.2))
    pair = Image.new("RGBA", (one.width + shift, one.height))
    pair.paste(one)
    pair.alpha_composite(two, (shift, 0))
    return pair


def paste_on_background(cutout: Image.Image, ground: Image.Image, rng: Rng) -> Scene:
    """Make a scene by pasting a cut-out on a background.

    The cut-out is usually whole and near the middle, but sometimes small or cut off.
    """
    unusual = rng.random() < 0.15
    fill = rng.uniform(0.1, 1.2) if unusual else rng.uniform(0.45, 1)
    scale = fill * min(np.divide(ground.size, cutout.size))
    size = np.maximum(scale * np.array(cutout.size), 4).astype(int)
    cutout = cutout.resize(tuple(size.tolist()), Image.Resampling.BILINEAR)
    shift = rng.uniform(-0.1, 1.1, 2) if unusual else rng.normal(0.5, 0.15, 2).clip(0, 1)
    place = tuple(((np.array(ground.size) - size) * shift).astype(int).tolist())
    photo, parts = ground.copy(), Image.new("L", ground.size)
    if ground.mode == "RGBA":
        photo.paste(cutout, place)
    else:
        photo.paste(cutout, place, cutout)
    parts.paste(cutout.getchannel("A").point(lambda value: GOODS * (value > 127)), place)
    return Scene(photo, np.asarray(parts))


def add_backdrop_stripes(scene: Scene, ground: Image.Image, rng: Rng) -> Scene:
    """Give the product one or two stripes in exactly the colour of its background, `ground`."""
    pixels, goods, behind = np.array(scene.photo), scene.parts == GOODS, np.asarray(ground)
    lines = goods if rng.random() < 0.7 else goods.T
    shown, band = np.flatnonzero(lines.any(axis=1)), np.zeros_like(lines)
    for _ in range(rng.choice([1, 1, 1, 2]) if len(shown) else 0):
        width = rng.uniform(0.04, 0.25)
        start = shown[0] + int(rng.uniform(0.2, 0.88 - width) * len(shown))
        band[start : start + int(width * len(shown))] = True
    where = goods & (band if lines is goods else band.T)
    pixels[where] = behind[where]
    return scene._replace(photo=Image.fromarray(pixels))


def close_up(cutout: Image.Image, rng: Rng) -> Scene:
    """Make a scene that is filled with cloth, either generated or from the middle of a cut-out."""
    size = random_size(rng)
    width, height = cutout.size
    middle = cutout.crop((0.35 * width, 0.3 * height, 0.65 * width, 0.6 * height))
    if rng.random() < 0.4 and middle.getchannel("A").getextrema()[0] > 127:
        photo = middle.convert("RGB").resize(size)
    else:
        folds = 1 + rng.choice([0, 0.02, 0.08]) * smooth_noise(size, rng.uniform(10, 90), rng)
        photo = to_image(random_cloth(size, rng) * folds[..., None])
    return Scene(photo, np.full(size[::-1], GOODS, np.uint8))
