"""Read a colour as a user writes it: a hex code, a shade, a family or a survey name."""

import re
from typing import NamedTuple

import numpy as np

from dyelot.colour.naming.textbook import shades_and_names, survey_codes, textbook_families
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.colour.naming.words import family_of_label, shade_in
from dyelot.colour.spaces import hex_to_lab

_HEX = re.compile(r"#?(?P<long>[0-9a-f]{6})|#(?P<short>[0-9a-f]{3})")


class Meaning(NamedTuple):
    """What a user's text says of a colour."""

    hex: str
    family: str | None
    """The family that a word names. A hex code names none."""


class Described(NamedTuple):
    """One colour with all its names."""

    hex: str
    lab_l: float
    lab_a: float
    lab_b: float
    family: str
    shade: str
    name: str


def meaning_of(text: str) -> Meaning | None:
    """Return the colour that `text` stands for, if any."""
    text = _plain(text)
    if found := _HEX.fullmatch(text):
        digits = found["long"] or "".join(2 * digit for digit in found["short"])
        return Meaning(f"#{digits}", None)
    family = family_of_label(text)
    shade = shade_in(text)
    if shade and shade.family == family:
        return Meaning(shade.examples[len(shade.examples) // 2], family)
    code = survey_codes().get(text) or survey_codes().get(family or "")
    return Meaning(code, family) if code else None


def is_only_a_family(text: str) -> bool:
    """Whether a colour's name tells its family, and neither a shade nor a colour within that."""
    text = _plain(text)
    family, shade = family_of_label(text), shade_in(text)
    if text in FAMILIES or not family:
        return text in FAMILIES
    return not (shade and shade.family == family) and text not in survey_codes()


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).replace("gray", "grey")


def described(meaning: Meaning) -> Described:
    """Name a colour, within its own family if it has one."""
    lab = hex_to_lab([meaning.hex])
    if meaning.family:
        families = np.array([FAMILIES.index(meaning.family)])
    else:
        families = textbook_families(lab)
    (shade,), (name,) = shades_and_names(lab, families)
    light, a, b = (lab[0].round(2) + 0.0).tolist()  # adding zero turns -0.0 into 0.0
    return Described(meaning.hex, light, a, b, FAMILIES[families[0]], shade, name)


def describe(text: str) -> Described | None:
    """Return the colour that `text` stands for, if any. A word keeps its own family and shade."""
    meaning = meaning_of(text)
    return described(meaning) if meaning else None
