"""A palette leaves out clutter, and keeps the colours of a pattern."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from dyelot import extract_palette
from dyelot.colour.difference import ciede2000
from dyelot.colour.spaces import srgb_to_lab
from tests.cluttered import HEIGHT, KINDS, SIZE, WIDTH, cluttered, goods
from tests.pictures import GREEN, NAVY, RED, saved

WHITE, YELLOW, BLACK = (243, 243, 241), (235, 201, 49), (23, 23, 25)
DYES = {"red": RED, "blue": NAVY, "green": GREEN, "yellow": YELLOW, "white": WHITE}


def is_near(colour, dye, within=3):
    """Return whether a palette colour is near the sRGB colour `dye`, by CIEDE2000."""
    return ciede2000(colour.lab, srgb_to_lab(dye))[0] < within


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", ["shirt", "bag"])
def test_clutter_is_no_part_of_a_palette(kind, shape):
    for family, dye in DYES.items():
        palette = extract_palette(cluttered(kind, shape, dye))
        assert (palette.family, palette.multicolour) == (family, False)
        assert is_near(palette.colours[0], dye)
        assert palette.colours[0].share > 0.95


def patterned_shirt(second, ground=YELLOW, other=BLACK, scale=1):
    """Return a JPEG of a shirt that has the colour `other` where `second(y, x)` is true."""
    size = (WIDTH * scale, HEIGHT * scale)
    y, x = np.mgrid[: size[1], : size[0]]
    cloth = Image.fromarray(np.where(second(y, x)[..., None], other, ground).astype(np.uint8))
    opacity = goods("shirt", ground).getchannel("A").resize(size)
    return saved(
        Image.composite(cloth, Image.new("RGB", size, "white"), opacity), "JPEG", quality=90
    )


@pytest.mark.parametrize(("pitch", "scale"), [(6, 1), (8, 1), (16, 1), (40, 1), (12, 2), (16, 3)])
@pytest.mark.parametrize("upright", [False, True])
def test_fine_stripes_keep_their_colours(pitch, scale, upright):
    photo = patterned_shirt(
        lambda y, x: ((x if upright else y) + 3) % pitch < pitch / 2, scale=scale
    )
    palette = extract_palette(photo)
    assert palette.family in ("yellow", "black")
    assert (palette.pattern, palette.multicolour) == ("stripes", True)
    dark, light = sorted(palette.colours, key=lambda colour: colour.lab)
    assert (dark.family, light.family) == ("black", "yellow")
    assert is_near(light, YELLOW)
    assert light.share == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("pattern", "second"),
    {
        "solid": lambda y, x: (abs(y - 320) < 20) & (abs(x - 360) < 20),
        "stripes": lambda y, x: y % 40 < 14,
        "checks": lambda y, x: (y // 30 + x // 30) % 2 == 0,
        "print": lambda y, x: np.sin(x / 9 + 2 * np.sin(y / 17)) * np.sin(y / 11 + x / 31) > 0.45,
        "block": lambda y, x: y > 400,
    }.items(),
)
def test_patterns(pattern, second):
    for ground, other in ((NAVY, YELLOW), (RED, (225, 225, 220))):
        assert extract_palette(patterned_shirt(second, ground, other)).pattern == pattern


@pytest.mark.parametrize("dye", [BLACK, (90, 48, 30), (130, 16, 28)])
def test_a_highlight_is_not_a_second_colour_but_a_grey_panel_is(dye):
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    gleam = 0.5 * np.exp(-(((x - 270) / 28) ** 2) - ((y - 350) / 130) ** 2)[..., None]
    bag = goods("bag", dye)
    shiny = Image.fromarray((np.array(dye) * (1 - gleam) + 255 * gleam).astype(np.uint8))
    photo = Image.composite(shiny, Image.new("RGB", SIZE, "white"), bag.getchannel("A"))
    (only,) = extract_palette(photo).colours
    assert is_near(only, dye, within=5)
    ImageDraw.Draw(photo).rectangle((240, 300, 360, 430), (125, 125, 125))
    assert [colour.family for colour in extract_palette(photo).colours][1:] == ["grey"]
