"""Data augmentation with the clutter that shops put around and over their products.

Each kind of clutter is a function that returns a changed `Scene`, in which the pixels that the
clutter covers are labelled `CLUTTER`.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from training.dyeing import (
    Rng,
    draw_text,
    random_contrasting_dye,
    random_dye,
    random_slogan,
    random_vivid_colour,
    random_white,
    to_pillow_colour,
)
from training.scenes import BACKDROP, CLUTTER, Scene, to_image

_OPAQUE = 110  # an overlay with more alpha than this hides the product's colour
_MIN_VISIBLE_CHANGE = 20  # in sRGB levels
_MAX_HIDDEN_SHARE = 0.3  # of the product; no shop would publish a photo that hides more


def _random_advert_colour(rng: Rng) -> NDArray[np.float64]:
    """Return a random colour for advertising: sale red, near-black or any vivid colour."""
    kind = rng.random()
    if kind < 0.25:
        return np.array([225, 25, 35]) + rng.normal(0, 15, 3)
    return np.full(3, rng.uniform(0, 40)) if kind < 0.45 else random_vivid_colour(rng)


def _with_overlay(scene: Scene, layer: Image.Image) -> Scene:
    """Composite an RGBA layer over a scene, unless it would hide too much of the product."""
    hidden = np.asarray(layer.getchannel("A")) > _OPAQUE
    goods = np.isin(scene.parts, scene.on_sale)
    if np.count_nonzero(hidden & goods) > _MAX_HIDDEN_SHARE * np.count_nonzero(goods):
        return scene
    photo = Image.alpha_composite(scene.photo.convert("RGBA"), layer).convert(scene.photo.mode)
    return scene._replace(photo=photo, parts=np.where(hidden, np.uint8(CLUTTER), scene.parts))


def _with_margin(scene: Scene, side: str, share: float) -> Scene:
    """Shrink a scene to leave an empty margin at its `top`, `bottom`, `left` or `right`."""
    width, height = scene.photo.size
    size = round(width * (1 - share)), round(height * (1 - share))
    spare = np.array([width, height]) - size
    centring = {"top": (0.5, 1), "bottom": (0.5, 0), "left": (1, 0.5), "right": (0, 0.5)}[side]
    place = tuple((spare * centring).astype(int).tolist())
    corner = scene.photo.getpixel((0, 0))
    photo, parts = (
        Image.new(scene.photo.mode, (width, height), corner),
        Image.new("L", (width, height)),
    )
    photo.paste(scene.photo.resize(size, Image.Resampling.BILINEAR), place)
    parts.paste(Image.fromarray(scene.parts).resize(size, Image.Resampling.NEAREST), place)
    return scene._replace(photo=photo, parts=np.asarray(parts))


def banner(scene: Scene, rng: Rng) -> Scene:
    """Add a coloured band along one side of a scene, usually with words on it."""
    side = str(rng.choice(["top", "bottom", "left", "right"], p=[0.44, 0.44, 0.06, 0.06]))
    share = rng.uniform(0.06, 0.24)
    if rng.random() < 0.3:
        scene = _with_margin(scene, side, share)
    upright = side in ("left", "right")
    width, height = scene.photo.size[::-1] if upright else scene.photo.size
    depth, colour = (
        share * height,
        _random_advert_colour(rng) if rng.random() < 0.85 else random_dye(rng),
    )
    gap = rng.uniform(0, 0.08) * height * (rng.random() < 0.2)
    top = gap if side in ("top", "left") else height - depth - gap
    length = width * (1 if rng.random() < 0.8 else rng.uniform(0.35, 0.9))
    left = rng.choice([0, 0.5, 1]) * (width - length)
    layer = Image.new("RGBA", (width, height))
    fill = (*to_pillow_colour(colour), 255 if rng.random() < 0.85 else int(rng.uniform(150, 230)))
    ImageDraw.Draw(layer).rectangle((left, top, left + length, top + depth), fill)
    if rng.random() < 0.85:
        letters = random_white(rng) if colour.mean() < 150 else random_contrasting_dye(colour, rng)
        centre, size = (left + length / 2, top + depth / 2), depth * rng.uniform(0.25, 0.65)
        draw_text(layer, centre, random_slogan(rng), size, to_pillow_colour(letters))
    return _with_overlay(scene, layer.transpose(Image.Transpose.TRANSPOSE) if upright else layer)


def _point_on_outline(
    scene: Scene, rng: Rng, otherwise: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return a random (x, y) on the product's left or right outline, or else `otherwise`."""
    goods = np.isin(scene.parts, scene.on_sale)
    rows = np.flatnonzero(goods.any(axis=1))
    if len(rows) == 0:
        return otherwise
    y = rng.choice(rows)
    return np.array([np.flatnonzero(goods[y])[rng.choice([0, -1])], y], float)


def badge(scene: Scene, rng: Rng) -> Scene:
    """Add a disc, tag, star or ribbon to a scene, in a corner or half over the product."""
    size = np.array(scene.photo.size)
    radius = size.min() * rng.uniform(0.06, 0.2)
    corner = rng.random(2) < [0.5, 0.3]
    inset = radius + size.min() * rng.uniform(0, 0.08, 2)
    centre = np.where(corner, size - inset, inset)
    kind = rng.random()
    if kind < 0.9 and rng.random() < 0.5:
        centre = _point_on_outline(scene, rng, centre) + rng.normal(0, radius / 3, 2)
    layer, colour = Image.new("RGBA", scene.photo.size), _random_advert_colour(rng)
    draw = ImageDraw.Draw(layer)
    if kind < 0.5:
        draw.ellipse([*(centre - radius), *(centre + radius)], to_pillow_colour(colour))
    elif kind < 0.8:
        half = radius * np.array([rng.uniform(1, 1.5), rng.uniform(0.35, 1)])
        rounding = int(rng.integers(2) * radius / 4)
        draw.rounded_rectangle(
            [*(centre - half), *(centre + half)], rounding, to_pillow_colour(colour)
        )
    elif kind < 0.9:
        angles = np.linspace(0, 2 * np.pi, 2 * rng.integers(5, 14), endpoint=False)
        reach = radius * np.resize([1.1, 0.75], len(angles))
        points = centre + reach[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        draw.polygon(points.ravel().tolist(), to_pillow_colour(colour))
    else:
        tip, (across, down) = corner * size, np.where(corner, -1, 1) * 2.4 * radius
        draw.polygon(
            [*tip, tip[0] + across, tip[1], tip[0], tip[1] + down], to_pillow_colour(colour)
        )
        centre = tip + np.array([across, down]) / 3
    if rng.random() < 0.85:
        letters = random_white(rng) if colour.mean() < 170 else np.zeros(3)
        draw_text(
            layer,
            tuple(centre),
            random_slogan(rng)[:4],
            radius * rng.uniform(0.35, 0.7),
            to_pillow_colour(letters),
        )
    return _with_overlay(scene, layer)


def swatches(scene: Scene, rng: Rng) -> Scene:
    """Add a row of squares or dots to a scene, like those that show the other colourways."""
    side = str(rng.choice(["bottom", "top", "left", "right"], p=[0.6, 0.08, 0.12, 0.2]))
    upright = side in ("left", "right")
    width, height = scene.photo.size[::-1] if upright else scene.photo.size
    count = rng.integers(3, 8)
    pitch = min(width * rng.uniform(0.45, 1) / count, 0.2 * height)
    if rng.random() < 0.5:
        scene = _with_margin(scene, side, pitch / height + 0.03)
    half, margin = pitch * rng.uniform(0.35, 0.5), height * rng.uniform(0, 0.04)
    y = half + margin if side in ("top", "left") else height - half - margin
    start = (width - count * pitch) * rng.choice([0.5, 0.5, rng.random()]) + pitch / 2
    layer = Image.new("RGBA", (width, height))
    draw = ImageDraw.Draw(layer)
    shape = draw.rectangle if rng.random() < 0.6 else draw.ellipse
    for x in start + pitch * np.arange(count):
        shape(
            (x - half, y - half, x + half, y + half),
            to_pillow_colour(rng.choice([random_dye, random_vivid_colour])(rng)),
        )
    return _with_overlay(scene, layer.transpose(Image.Transpose.TRANSPOSE) if upright else layer)


def colour_card(scene: Scene, rng: Rng) -> Scene:
    """Add a photographer's colour calibration chart to a scene."""
    side = str(rng.choice(["left", "right"]))
    if rng.random() < 0.5:
        scene = _with_margin(scene, side, rng.uniform(0.1, 0.3))
    width, height = scene.photo.size
    columns, rows = (4, 6) if rng.random() < 0.5 else (6, 4)
    pitch = max(min(width, height) * rng.uniform(0.2, 0.4) / 6, 4)
    gap, margin = pitch * rng.uniform(0.04, 0.15), width * rng.uniform(0.01, 0.06)
    left = margin if side == "left" else width - margin - columns * pitch
    top = (height - rows * pitch) * rng.choice([0.97, rng.random()])
    layer = Image.new("RGBA", (width, height))
    draw = ImageDraw.Draw(layer)
    frame = (left - gap, top - gap, left + columns * pitch + gap, top + rows * pitch + gap)
    draw.rectangle(frame, to_pillow_colour(np.full(3, rng.uniform(10, 45))))
    for row, column in np.ndindex(rows, columns):
        x, y = left + column * pitch, top + row * pitch
        patch = (x + gap, y + gap, x + pitch - gap - 1, y + pitch - gap - 1)
        draw.rectangle(patch, to_pillow_colour(rng.choice([random_dye, random_vivid_colour])(rng)))
    return _with_overlay(scene, layer)


def watermark(scene: Scene, rng: Rng) -> Scene:
    """Add text to a scene: tiled all over, once across the middle, or as a logo near an edge."""
    width, height = scene.photo.size
    reach = 2 * max(width, height)
    letters, text, kind = Image.new("L", (reach, reach)), random_slogan(rng), rng.random()
    angle, opacity = rng.choice([0, rng.uniform(-45, 45)]), rng.uniform(0.2, 0.7)
    colour = (
        np.full(3, rng.choice([0, 128, 128, 255]))
        if rng.random() < 0.8
        else _random_advert_colour(rng)
    )
    if kind < 0.45:
        size = height * rng.uniform(0.04, 0.1)
        row = Image.new("L", (reach, int(1.5 * size)))
        draw_text(row, (reach / 2, 0.75 * size), f"{text}   " * 12, size, 255)
        for y in np.arange(0, reach, size * rng.uniform(1.6, 4)):
            letters.paste(row, (int(rng.uniform(-20, 20)), int(y)))
    elif kind < 0.78:
        if rng.random() < 0.5:
            opacity, colour = rng.uniform(0.7, 1), _random_advert_colour(rng)
        draw_text(
            letters, (reach / 2, reach / 2), text, width * rng.uniform(1.2, 2) / len(text), 255
        )
    else:
        place = np.array([rng.uniform(-0.3, 0.3) * width, rng.choice([-0.44, 0.44]) * height])
        draw_text(letters, tuple(reach / 2 + place), text, height * rng.uniform(0.05, 0.13), 255)
        angle, opacity, colour = 0, rng.uniform(0.6, 1), _random_advert_colour(rng)
    left, top = (reach - width) // 2, (reach - height) // 2
    turned = letters.rotate(angle, Image.Resampling.BILINEAR)
    layer = Image.new("RGBA", (width, height), to_pillow_colour(colour))
    shown = turned.crop((left, top, left + width, top + height))
    layer.putalpha(shown.point(lambda value: opacity * value))
    return _with_overlay(scene, layer)


def frame(scene: Scene, rng: Rng) -> Scene:
    """Add a border line around a scene, or letterbox it with bars on two sides."""
    size = scene.photo.size
    colour = to_pillow_colour(
        np.full(3, rng.choice([0, 150, 255])) if rng.random() < 0.7 else _random_advert_colour(rng)
    )
    if rng.random() < 0.5:
        layer, inset = Image.new("RGBA", size), rng.integers(2) * rng.integers(2, 9)
        box = (inset, inset, size[0] - 1 - inset, size[1] - 1 - inset)
        ImageDraw.Draw(layer).rectangle(box, outline=colour, width=int(rng.choice([1, 1, 3, 8])))
        return _with_overlay(scene, layer)
    squeezed = np.array(size)
    squeezed[rng.integers(2)] *= rng.uniform(0.5, 0.9)
    inner = tuple(squeezed.tolist())
    photo = scene.photo.resize(inner)
    if rng.random() < 0.15:
        photo, colour = photo.convert("RGBA"), (0, 0, 0, 0)
    parts = Image.fromarray(scene.parts).resize(inner, Image.Resampling.NEAREST)
    photo, parts = (
        ImageOps.pad(photo, size, color=colour),
        ImageOps.pad(parts, size, color=BACKDROP),
    )
    return scene._replace(photo=photo, parts=np.asarray(parts))


def _replace_backdrop(scene: Scene, pixels: NDArray[np.floating]) -> Scene:
    """Replace a scene's backdrop with the corresponding part of `pixels`."""
    shows = Image.fromarray(scene.parts == BACKDROP).convert("L")
    soft = shows.filter(ImageFilter.GaussianBlur(0.5))
    return scene._replace(photo=Image.composite(to_image(pixels), scene.photo, soft))


def _cast_on_backdrop(scene: Scene, pixels: NDArray[np.floating]) -> Scene:
    """Replace a scene's backdrop with `pixels`, and label the visibly changed pixels as clutter."""
    changed = np.abs(pixels - np.asarray(scene.photo)).max(axis=2) > _MIN_VISIBLE_CHANGE
    parts = np.where(changed & (scene.parts == BACKDROP), np.uint8(CLUTTER), scene.parts)
    return _replace_backdrop(scene, pixels)._replace(parts=parts)


def shadow(scene: Scene, rng: Rng) -> Scene:
    """Add the product's soft or hard shadow to a scene, on the wall behind or the floor beneath."""
    shape = Image.fromarray(~np.isin(scene.parts, (BACKDROP, CLUTTER))).convert("L")
    hard, box = rng.random() < 0.62, shape.getbbox()
    if box is None:
        return scene
    if rng.random() < 0.7:
        reach = 26 if hard else 7
        offset = rng.uniform([-reach, -reach / 4], reach).tolist()
        cast = shape.rotate(0, translate=offset)
    else:
        left, top, right, bottom = box
        lean, squash = rng.uniform(-2, 2), rng.uniform(2.5, 9)
        floor = bottom - rng.uniform(-0.02, 0.08) * (bottom - top)
        matrix = (1, lean, -lean * floor, 0, squash, bottom - squash * floor)
        cast = shape.transform(shape.size, Image.Transform.AFFINE, matrix)
        pool = (left, bottom - rng.uniform(4, 16), right, bottom + rng.uniform(2, 12))
        ImageDraw.Draw(cast).ellipse(pool, 255)
    blurred = cast.filter(
        ImageFilter.GaussianBlur(rng.uniform(0, 2) if hard else rng.uniform(2, 7))
    )
    depth = rng.uniform(0.15, 0.62) if hard else rng.uniform(0.06, 0.35)
    light = 1 - depth * np.asarray(blurred, np.float32)[..., None] / 255
    return _cast_on_backdrop(scene, np.asarray(scene.photo) * light)


def reflection(scene: Scene, rng: Rng) -> Scene:
    """Add a fading reflection below the product, as on a glossy floor."""
    if rng.random() < 0.8:
        scene = _with_margin(scene, "bottom", rng.uniform(0.15, 0.42))
    shown = scene.parts != BACKDROP
    rows = np.flatnonzero(shown.any(axis=1))
    pixels = np.array(scene.photo, np.float32)
    if len(rows) == 0:
        return scene
    floor = rows[-1] + 1
    depth = min(len(pixels) - floor, floor)
    length = (floor - rows[0]) * rng.uniform(0.3, 1.5)
    fading = rng.uniform(0.25, 0.7) * (1 - np.arange(depth) / length).clip(0)
    opacity = (fading[:, None] * shown[floor - depth : floor][::-1])[..., None]
    beneath = pixels[floor : floor + depth]
    beneath += opacity * (pixels[floor - depth : floor][::-1] - beneath)
    return _cast_on_backdrop(scene, pixels)


def two_colour_backdrop(scene: Scene, rng: Rng) -> Scene:
    """Give a scene a backdrop of two colours, split horizontally, vertically or diagonally."""
    width, height = scene.photo.size
    y, x = np.ogrid[:height, :width]
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)], p=[0.45, 0.2, 0.35])
    place = (y - height / 2) * np.cos(angle) + (x - width / 2) * np.sin(angle)
    second = (place - rng.uniform(-0.15, 0.35) * min(width, height)).clip(0, 1)[..., None]
    one, two = (
        (rng.choice([random_dye, random_vivid_colour])(rng) + random_white(rng)) / 2
        for _ in range(2)
    )
    if rng.random() < 0.6:
        two = random_dye(rng)
    if rng.random() < 0.25:
        one = random_dye(rng)
    return _replace_backdrop(scene, one + second * (two - one))


Kind = Callable[[Scene, Rng], Scene]
BEHIND: dict[Kind, float] = {two_colour_backdrop: 0.11, reflection: 0.1, shadow: 0.36}
OVER: dict[Kind, float] = {
    **{swatches: 0.08, colour_card: 0.05, banner: 0.14},
    **{badge: 0.22, watermark: 0.18, frame: 0.06},
}


def add_clutter(scene: Scene, rng: Rng, kinds: dict[Kind, float]) -> Scene:
    """Add clutter to a scene at random. `kinds` maps each kind of clutter to its probability."""
    for kind, probability in kinds.items():
        if rng.random() < probability:
            scene = kind(scene, rng)
    return scene
