"""Read a colour as a user writes it: a hex code, a shade, a family or a survey name."""

import re
from typing import NamedTuple

import numpy as np

from dyelot.colour.spaces import hex_to_lab
from dyelot.naming.textbook import shades_and_names, survey_codes, textbook_families
from dyelot.naming.vocabulary import FAMILIES, family_of_label, shade_in

_HEX = re.compile(r"#?([0-9a-f]{6})|#([0-9a-f]{3})")


class Described(NamedTuple):
    """One colour with all its names."""

    hex: str
    lab_l: float
    lab_a: float
    lab_b: float
    family: str
    shade: str
    name: str


def describe(text: str) -> Described | None:
    """Return the colour that `text` stands for, if any. A word keeps its own family and shade."""
    text = " ".join(text.casefold().split()).replace("gray", "grey")
    family, named = family_of_label(text), survey_codes()
    if found := _HEX.fullmatch(text):
        code, family = "#" + (found[1] or "".join(2 * digit for digit in found[2])), None
    elif (shade := shade_in(text)) and shade.family == family:
        code = shade.examples[len(shade.examples) // 2]
    elif not (code := named.get(text) or named.get(family or "", "")):
        return None
    lab = hex_to_lab([code])
    families = np.array([FAMILIES.index(family)]) if family else textbook_families(lab)
    (nearest,), (name,) = shades_and_names(lab, families)
    light, a, b = (lab[0].round(2) + 0.0).tolist()
    return Described(code, light, a, b, FAMILIES[families[0]], nearest, name)
