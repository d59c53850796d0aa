"""Drawn product photos with clutter. They share no code with what the mask was taught on."""

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from tests.pictures import SHIRT, saved

SIZE = WIDTH, HEIGHT = 600, 800
OUTLINES = {
    "shirt": [(3 * x, 3 * y + 30) for x, y in SHIRT],
    "bag": [(200, 230), (400, 230), (440, 500), (160, 500)],
    "dress": [(250, 150), (350, 150), (360, 300), (440, 600), (160, 600), (240, 300)],
}


def goods(shape, colour):
    """Return RGBA, with soft folds."""
    opacity = Image.new("L", SIZE)
    ImageDraw.Draw(opacity).polygon(OUTLINES[shape], 255)
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    folds = 0.98 + 0.02 * np.sin((x + 0.4 * y) / 25)
    picture = Image.fromarray((folds[..., None] * np.array(colour)).astype(np.uint8))
    picture.putalpha(opacity)
    return picture


def _text(picture, centre, words, size, fill):
    ImageDraw.Draw(picture).text(centre, words, fill, ImageFont.load_default(size), anchor="mm")


def _over(ground, cutout):
    ground.paste(cutout, mask=cutout)
    return ground


def banner(paper, cutout, other):
    ImageDraw.Draw(paper).rectangle((0, 0, WIDTH, 115), other)
    _text(paper, (300, 58), "Summer offers", 44, "white")
    return _over(paper, cutout)


def badge(paper, cutout, other):
    ImageDraw.Draw(_over(paper, cutout)).ellipse((430, 15, 585, 170), other)
    _text(paper, (508, 92), "-20%", 46, "white")
    return paper


def swatch_strip(paper, cutout, other):
    for n, colour in enumerate(["darkred", other, "gold", "pink", "black"]):
        ImageDraw.Draw(paper).rectangle((50 + 102 * n, 690, 140 + 102 * n, 775), colour)
    return _over(paper, cutout)


def colour_card(paper, cutout, other):
    draw = ImageDraw.Draw(paper)
    draw.rectangle((462, 570, 588, 756), (20, 20, 20))
    for n, colour in enumerate(np.random.default_rng(0).integers(30, 250, (24, 3)).tolist()):
        x, y = 467 + n % 4 * 30, 575 + n // 4 * 30
        draw.rectangle((x, y, x + 25, y + 25), tuple(colour))
    return _over(paper, cutout)


def watermark(paper, cutout, other):
    letters = Image.new("L", (1200, 1200))
    for y in range(0, 1200, 110):
        _text(letters, (600, y), "example store    " * 6, 36, 110)
    _over(paper, cutout).paste((120, 120, 120), mask=letters.rotate(30).crop((300, 200, 900, 1000)))
    return paper


def hard_shadow(paper, cutout, other):
    cast = ImageChops.offset(cutout.getchannel("A"), 50, 40).filter(ImageFilter.GaussianBlur(4))
    paper.paste((0, 0, 0), mask=cast.point(lambda value: 0.42 * value))
    return _over(paper, cutout)


def reflection(paper, cutout, other):
    own = cutout.crop(cutout.getbbox())
    own.thumbnail((400, 300))
    mirrored = own.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    fading = np.linspace(0.55, 0.05, own.height)[:, None] * np.asarray(mirrored.getchannel("A"))
    left = (WIDTH - own.width) // 2
    paper.paste(mirrored, (left, 470), Image.fromarray(fading.astype(np.uint8)))
    paper.paste(own, (left, 470 - own.height), own)
    return paper


def wall_and_floor(paper, cutout, other):
    paper.paste((236, 196, 200), (0, 0, WIDTH, 470))
    paper.paste((176, 140, 98), (0, 470, WIDTH, HEIGHT))
    return _over(paper, cutout)


def two_papers(paper, cutout, other):
    paper.paste((160, 205, 228), (0, 0, WIDTH, HEIGHT))
    ImageDraw.Draw(paper).polygon([(0, 0), (WIDTH, 0), (0, HEIGHT)], (245, 222, 130))
    return _over(paper, cutout)


KINDS = (
    *(banner, badge, swatch_strip, colour_card, watermark),
    *(hard_shadow, reflection, wall_and_floor, two_papers),
)


def cluttered(kind, shape, colour, other=(215, 30, 35)):
    """Return a JPEG. White goods stand on grey paper."""
    paper = Image.new("RGB", SIZE, (230, 230, 230) if min(colour) > 220 else "white")
    return saved(kind(paper, goods(shape, colour), other), "JPEG", quality=90)
