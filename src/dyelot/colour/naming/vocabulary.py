"""The colour families, shades and patterns that dyelot can name."""

from typing import NamedTuple

FAMILIES = (
    *("black", "white", "grey", "beige", "brown", "red"),
    *("pink", "orange", "yellow", "green", "blue", "purple"),
)
PATTERNS = ("solid", "stripes", "checks", "print", "block")
FAMILIES_WITHOUT_PHOTO_SHADES = ("black", "white")
"""Families whose shades a photo cannot tell apart, since studio lighting varies by more."""


class Shade(NamedTuple):
    """A buyer's word for a colour within a family, such as navy within blue."""

    name: str
    family: str
    examples: list[str]
    """Hex codes of colours that anyone would put in this family and shade."""


def _family_shades(family: str, **shades: str) -> list[Shade]:
    """Build a family's shades. Each keyword is a shade's name, set to its example hex codes."""
    return [Shade(name.replace("_", " "), family, codes.split()) for name, codes in shades.items()]


SHADES = (
    *_family_shades("black", jet="#000000 #0f0f0f #191919", washed_black="#232323"),
    *_family_shades("white", optic_white="#ffffff #f5f5f5 #f0f0f4", ivory="#fffff0 #f7f3ea"),
    *_family_shades(
        "grey",
        charcoal="#464646 #555555",
        mid_grey="#696969 #808080 #969696",
        light_grey="#a9a9a9 #c0c0c0 #cccccc",
        slate="#747c84",
    ),
    *_family_shades(
        "beige",
        cream="#f5f5dc #ede0c8",
        sand="#e1c699 #d8c3a5 #d2b48c",
        camel="#c19a6b",
        taupe="#a89886 #b8a99a",
    ),
    *_family_shades(
        "brown",
        chocolate="#3d2817 #4e342e #5c4033",
        chestnut="#8b4513 #654321 #6f4e37",
        tan="#9a6a3a #964b00",
    ),
    *_family_shades(
        "red",
        scarlet="#ff0000 #dc143c #c81e1e #e53935",
        brick="#a8322a #b22222 #8b0000",
        burgundy="#800020 #800000 #5e1a26",
    ),
    *_family_shades(
        "pink",
        blush="#ffc0cb #ffb6c1 #f6d5d8",
        rose="#ff69b4 #f48fb1",
        dusty_pink="#d4a0a4 #c4848f",
        fuchsia="#ff1493 #e0218a",
        coral="#f8838a",
    ),
    *_family_shades(
        "orange",
        tangerine="#ffa500 #ff8c00 #ff7f00 #ff6a1a",
        rust="#b7490e #cc5500",
        peach="#ffb27f",
    ),
    *_family_shades(
        "yellow",
        sunflower="#ffff00 #ffd700 #fadc32",
        lemon="#fff68f #fbf3a8",
        mustard="#d8ab20 #c9a227",
    ),
    *_family_shades(
        "green",
        emerald="#008000 #00a050 #228b22 #4caf50",
        lime="#00ff00 #32cd32 #a4d43a",
        forest="#006400 #14452f #26402c",
        olive="#808000 #556b2f #5b5c3e",
        sage="#9caf88 #7d9179",
        mint="#98fb98 #b5e6c8",
        teal="#12786c",
    ),
    *_family_shades(
        "blue",
        navy="#000080 #1b2447 #202c48",
        royal="#0000ff #4169e1 #1e46b4",
        denim="#3f5f8a #6482a8 #4682b4",
        azure="#1e90ff #0a78c8",
        sky="#87ceeb #add8e6 #b4c8e6",
        turquoise="#00ffff #30c8dc #0e8ca8",
    ),
    *_family_shades(
        "purple",
        violet="#800080 #8a2be2 #663399 #a020f0",
        plum="#4e2352 #5c2a50",
        lilac="#c8a2dc #b79fdc #d3c4ea",
        mauve="#96709a",
    ),
)

DYED = {
    "washed black": [(21, 0, 0), (26, 0, 0)],
    "navy": [(19, 7, 275), (26, 9, 275), (33, 11, 278)],
    "forest": [(22, 9, 165)],
    "olive": [(28, 10, 110)],
    "chocolate": [(21, 8, 55)],
    "burgundy": [(21, 14, 15)],
    "plum": [(21, 10, 325), (32, 16, 340)],
    "optic white": [(95, 7, 285), (96, 13, 288)],  # brighteners make a white bluish
    "sky": [(83, 8, 260), (90, 8, 245), (94, 13, 210)],
    "blush": [(85, 8, 0), (91, 7, 5)],
    "lilac": [(86, 9, 305)],
    "mint": [(89, 9, 160)],
    "lemon": [(88, 21, 97), (84, 42, 88)],
    "lime": [(86, 44, 122)],
}
"""Extra examples of each shade for naming instrument measurements, as (lightness, chroma, hue).

The hex examples are not enough for two reasons. No dyed cloth is as dark as a screen's black, since
fibres reflect light at their surface. And a faint tint, which in a photo could be the camera's
colour cast, is real when an instrument measures it.
"""
