"""Parse a colour as a user writes it: a hex code, a shade, a family or an xkcd survey name."""

import re
from typing import NamedTuple

import numpy as np

from dyelot.colour.naming.reference_colours import (
    nearest_families,
    shades_and_names,
    survey_hex_codes,
)
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.colour.naming.words import family_of_label, find_shade
from dyelot.colour.spaces import hex_to_lab

_HEX_CODE = re.compile(r"#?(?P<long>[0-9a-f]{6})|#(?P<short>[0-9a-f]{3})")


class ParsedColour(NamedTuple):
    """The colour that a user's text stands for."""

    hex: str
    family: str | None
    """The family that the text names. It is None for a hex code, or a name of no single family."""


class NamedColour(NamedTuple):
    """One colour with its hex code, Lab coordinates, family, shade and xkcd survey name."""

    hex: str
    lab_l: float
    lab_a: float
    lab_b: float
    family: str
    shade: str
    name: str


def parse_colour(text: str) -> ParsedColour | None:
    """Parse a hex code or a colour's name. Returns None if the text is not a known colour.

    A shade, such as "navy", becomes the middle one of its example hex codes. Any other name becomes
    its colour in the xkcd colour survey.
    """
    text = _normalise(text)
    if match := _HEX_CODE.fullmatch(text):
        digits = match["long"] or "".join(2 * digit for digit in match["short"])
        return ParsedColour(f"#{digits}", None)
    family = family_of_label(text)
    shade = find_shade(text)
    if shade and shade.family == family:
        return ParsedColour(shade.examples[len(shade.examples) // 2], family)
    hex_code = survey_hex_codes().get(text) or survey_hex_codes().get(family or "")
    return ParsedColour(hex_code, family) if hex_code else None


def is_only_a_family(text: str) -> bool:
    """Return whether text names a broad colour family ("blue"), but no exact colour ("navy").

    This is true of a family's own name. It is also true of other text that implies a family, unless
    the text mentions one of that family's shades or is a name in the xkcd colour survey.
    """
    text = _normalise(text)
    family, shade = family_of_label(text), find_shade(text)
    if text in FAMILIES or not family:
        return text in FAMILIES
    return not (shade and shade.family == family) and text not in survey_hex_codes()


def _normalise(text: str) -> str:
    """Fold case, collapse white space, and spell "gray" as "grey"."""
    return " ".join(text.casefold().split()).replace("gray", "grey")


def name_parsed_colour(colour: ParsedColour) -> NamedColour:
    """Return a parsed colour with its Lab coordinates, family, shade and xkcd survey name.

    If the user's text named a family, the shade and the name are chosen within that family.
    """
    lab = hex_to_lab([colour.hex])
    if colour.family:
        families = np.array([FAMILIES.index(colour.family)])
    else:
        families = nearest_families(lab)
    (shade,), (name,) = shades_and_names(lab, families)
    lightness, a, b = (lab[0].round(2) + 0.0).tolist()  # adding zero turns -0.0 into 0.0
    return NamedColour(colour.hex, lightness, a, b, FAMILIES[families[0]], shade, name)


def parse_and_name_colour(text: str) -> NamedColour | None:
    """Parse a user's colour and return it with all its names, or None if it is not a colour.

    A colour word keeps the family and the shade that it names.
    """
    colour = parse_colour(text)
    return name_parsed_colour(colour) if colour else None
