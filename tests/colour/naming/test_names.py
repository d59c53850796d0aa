"""Well-known colours get the expected family and shade."""

import numpy as np
import pytest
from PIL import ImageColor

from dyelot import extract_palette
from dyelot.colour.naming.user_colours import parse_and_name_colour
from dyelot.colour.naming.vocabulary import SHADES
from dyelot.colour.naming.words import find_shade
from tests.pictures import shirt

CSS_NAMES_BY_FAMILY = {
    "black": "black",
    "white": "white snow whitesmoke ivory",
    "grey": "gray darkgray dimgray silver",
    "beige": "beige wheat tan",
    "brown": "saddlebrown sienna",
    "red": "red darkred firebrick crimson maroon",
    "pink": "pink hotpink lightpink deeppink",
    "orange": "orange darkorange",
    "yellow": "yellow gold",
    "green": "green darkgreen lime forestgreen olive seagreen lightgreen darkolivegreen",
    "blue": "blue navy royalblue skyblue lightblue steelblue midnightblue dodgerblue",
    "purple": "purple rebeccapurple darkviolet mediumpurple blueviolet darkorchid",
}


@pytest.mark.parametrize(("family", "names"), CSS_NAMES_BY_FAMILY.items())
def test_css_colours_get_the_expected_family(family, names):
    for name in names.split():
        backdrop = (90, 110, 130) if family == "white" else "white"
        for picture in (np.uint8([[ImageColor.getrgb(name)]]), shirt(name, backdrop)):
            assert (name, extract_palette(picture).family) == (name, family)


def test_each_shade_example_gets_its_shade_as_a_hex_code_and_its_family_in_a_photo():
    for shade in SHADES:
        for code in shade.examples:
            assert parse_and_name_colour(code).shade == shade.name
            swatch = np.uint8([[ImageColor.getrgb(code)]])
            assert (code, extract_palette(swatch).family) == (code, shade.family)


@pytest.mark.parametrize(
    ("colour", "family"),
    [("#050505", "black"), ("#232323", "black"), ("#ffffff", "white"), ("#f7f3ea", "white")],
)
def test_a_photo_gives_black_and_white_no_finer_shade(colour, family):
    palette = extract_palette(shirt(colour, (90, 110, 130)))
    assert (palette.family, palette.shade) == (family, family)
    assert find_shade(palette.colours[0].name) is None
