"""The families and shades, and the words that people use for them."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

FAMILIES = (
    *("black", "white", "grey", "beige", "brown", "red"),
    *("pink", "orange", "yellow", "green", "blue", "purple"),
)


class Shade(NamedTuple):
    """A buyer's word within a family."""

    name: str
    family: str
    examples: list[str]
    """Colours that anyone would put in this family and shade."""
    synonyms: list[str]


def _shades(family: str, **shades: str) -> list[Shade]:
    """Read a family's shades, each written as its examples and synonyms with spaces between."""
    found = []
    for name, text in shades.items():
        examples = [word for word in text.split() if word.startswith("#")]
        synonyms = [word for word in text.split() if not word.startswith("#")]
        found.append(Shade(name.replace("_", " "), family, examples, synonyms))
    return found


SHADES = (
    *_shades("black", jet="#000000 #0f0f0f #191919 onyx ebony", washed_black="#232323"),
    *_shades("white", optic_white="#ffffff #f5f5f5 #f0f0f4", ivory="#fffff0 #f7f3ea offwhite"),
    *_shades(
        "grey",
        charcoal="#464646 #555555 anthracite graphite gunmetal",
        mid_grey="#696969 #808080 #969696 pewter",
        light_grey="#a9a9a9 #c0c0c0 #cccccc",
        slate="#747c84",
    ),
    *_shades(
        "beige",
        cream="#f5f5dc #ede0c8 creme ecru oatmeal",
        sand="#e1c699 #d8c3a5 #d2b48c nude sandy",
        camel="#c19a6b",
        taupe="#a89886 #b8a99a mushroom greige",
    ),
    *_shades(
        "brown",
        chocolate="#3d2817 #4e342e #5c4033 coffee espresso cocoa",
        chestnut="#8b4513 #654321 #6f4e37 mahogany mocha umber sepia",
        tan="#9a6a3a #964b00 cognac caramel cinnamon",
    ),
    *_shades(
        "red",
        scarlet="#ff0000 #dc143c #c81e1e #e53935 crimson cherry tomato vermillion ruby",
        brick="#a8322a #b22222 #8b0000",
        burgundy="#800020 #800000 #5e1a26 maroon wine bordeaux claret merlot oxblood",
    ),
    *_shades(
        "pink",
        blush="#ffc0cb #ffb6c1 #f6d5d8",
        rose="#ff69b4 #f48fb1 bubblegum",
        dusty_pink="#d4a0a4 #c4848f",
        fuchsia="#ff1493 #e0218a magenta cerise",
        coral="#f8838a salmon",
    ),
    *_shades(
        "orange",
        tangerine="#ffa500 #ff8c00 #ff7f00 #ff6a1a pumpkin",
        rust="#b7490e #cc5500 terracotta",
        peach="#ffb27f apricot",
    ),
    *_shades(
        "yellow",
        sunflower="#ffff00 #ffd700 #fadc32 canary",
        lemon="#fff68f #fbf3a8 butter",
        mustard="#d8ab20 #c9a227 ochre",
    ),
    *_shades(
        "green",
        emerald="#008000 #00a050 #228b22 #4caf50 jade kelly",
        lime="#00ff00 #32cd32 #a4d43a chartreuse",
        forest="#006400 #14452f #26402c bottle pine",
        olive="#808000 #556b2f #5b5c3e army moss",
        sage="#9caf88 #7d9179",
        mint="#98fb98 #b5e6c8 seafoam",
        teal="#12786c",
    ),
    *_shades(
        "blue",
        navy="#000080 #1b2447 #202c48 midnight marine",
        royal="#0000ff #4169e1 #1e46b4 cobalt sapphire ultramarine",
        denim="#3f5f8a #6482a8 #4682b4",
        azure="#1e90ff #0a78c8 cerulean",
        sky="#87ceeb #add8e6 #b4c8e6",
        turquoise="#00ffff #30c8dc #0e8ca8 aqua cyan",
    ),
    *_shades(
        "purple",
        violet="#800080 #8a2be2 #663399 #a020f0 amethyst grape",
        plum="#4e2352 #5c2a50 aubergine eggplant",
        lilac="#c8a2dc #b79fdc #d3c4ea lavender",
        mauve="#96709a",
    ),
)

_FAMILY_WORDS = {
    "black": "noir schwarz negro nero zwart preto svart",
    "white": "blanc weiss blanco bianco wit branco vit",
    "grey": "gray gris grau grigio grijs cinza",
    "beige": "khaki stone",
    "brown": "brun braun marron marrone bruin",
    "red": "rouge rot rojo rosso rood vermelho",
    "pink": "rosa roze",
    "orange": "naranja arancione oranje laranja",
    "yellow": "jaune gelb amarillo giallo geel amarelo gul",
    "green": "vert grun verde groen gron",
    "blue": "bleu blau azul blu blauw indigo",
    "purple": "lila morado viola paars roxo",
}
_FAMILY_OF = {
    word: family for family, words in _FAMILY_WORDS.items() for word in (family, *words.split())
}
_SHADE_OF = {word: shade for shade in SHADES for word in (shade.name, *shade.synonyms)}
_MIXED = re.compile(r"[/&+,]|\b(and|multi\w*|silver|gold|bronze|copper|metallic)\b")
_DARK_OR_LIGHT = re.compile("^(dunkel|hell|donker|licht|dark|light)")


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode()
    return re.findall("[a-z]+", re.sub(r"off[ -]white", "offwhite", plain))


def shade_in(text: str) -> Shade | None:
    """Return the shade that a colour's name mentions, if any."""
    words = _words(text)
    whole_name = " ".join(words)
    for candidate in (whole_name, *reversed(words)):
        if candidate in _SHADE_OF:
            return _SHADE_OF[candidate]
    return None


def family_of_label(label: str, own_words: Mapping[str, str] | None = None) -> str | None:
    """Read a colour word such as "Dark Blue" or "Navy". Mixed and metallic ones have no family.

    `own_words` maps a retailer's whole labels, case-folded, to families.
    """
    whole_label = label.strip().casefold()
    if own_words and whole_label in own_words:
        return own_words[whole_label]
    if _MIXED.search(whole_label):
        return None
    words = _words(label)
    families = [_FAMILY_OF[word] for word in words if word in _FAMILY_OF]
    if "khaki" in words:  # beige or green: another family beside it says which, and is no mix
        if any(word.startswith(("green", "olive")) for word in words):
            return "green"
    elif len(set(families)) > 1:
        return None
    if families:
        return families[-1]
    for word in reversed(words):  # German and Dutch compounds: dunkelblau, lichtgrijs
        bare = _DARK_OR_LIGHT.sub("", word)
        if bare in _FAMILY_OF:
            return _FAMILY_OF[bare]
    shade = shade_in(label)
    return shade.family if shade else None
