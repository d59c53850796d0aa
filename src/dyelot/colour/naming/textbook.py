"""Name colours by their nearest named neighbour.

The neighbours are the shades' examples and the xkcd colour survey (CC0). Each survey name is
filed under one shade by its words, so that a name never contradicts its shade or family.
"""

import csv
import math
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.naming.vocabulary import DYED, FAMILIES, PLAIN_SHADED, SHADES
from dyelot.colour.naming.words import family_of_label, shade_in
from dyelot.colour.spaces import hex_to_lab
from dyelot.numeric.clustering import Floats, squared_distance
from dyelot.numeric.compiled import kernel

Indices = NDArray[np.intp]

_SQUEEZE = 0.045  # DIN99's
_LIGHTNESS_WEIGHT, _CHROMA_WEIGHT = 0.8, 1.6  # a name hangs more on a tint than on the light
_SHADE_NAMES = (*(shade.name for shade in SHADES), *FAMILIES)
_IS_PLAIN_SHADED = np.isin(FAMILIES, PLAIN_SHADED)
_UNFIT = re.compile(
    "shit|poo|puke|vomit|barf|snot|booger|piss|diarr|bile|ugly|nasty|gross|sick|icky"
)


class Atlas(NamedTuple):
    """Named colours in `compress`ed Lab, sorted by group: group g is `starts[g]:starts[g + 1]`."""

    points: Floats
    starts: Indices
    values: Indices


class SurveyName(NamedTuple):
    """A name from the xkcd survey."""

    name: str
    hex: str
    family: str


@kernel
def compress(lab: Floats) -> Floats:
    """Squeeze high chroma, as DIN99 does, so that plain distance follows what people see."""
    out = np.empty((len(lab), 3))
    for i in range(len(lab)):
        chroma = max(math.hypot(lab[i, 1], lab[i, 2]), 1e-9)
        scale = _CHROMA_WEIGHT * math.log1p(_SQUEEZE * chroma) / (_SQUEEZE * chroma)
        out[i, 0] = _LIGHTNESS_WEIGHT * lab[i, 0]
        out[i, 1], out[i, 2] = scale * lab[i, 1], scale * lab[i, 2]
    return out


@kernel
def nearest_by_group(colours: Floats, points: Floats, starts: Indices) -> Floats:
    """Return each colour's distance to the nearest point of each group of an `Atlas`."""
    out = np.empty((len(colours), len(starts) - 1))
    for i in range(len(colours)):
        for group in range(len(starts) - 1):
            nearest = np.inf
            for j in range(starts[group], starts[group + 1]):
                nearest = min(nearest, squared_distance(colours, i, points, j))
            out[i, group] = math.sqrt(nearest)
    return out


@kernel
def _nearest(
    colours: Floats, groups: Indices, points: Floats, starts: Indices, values: Indices
) -> Indices:
    out = np.empty(len(colours), np.intp)
    for i in range(len(colours)):
        nearest, best = np.inf, 0
        light, a, b = colours[i, 0], colours[i, 1], colours[i, 2]
        for j in range(starts[groups[i]], starts[groups[i] + 1]):
            distance = (
                (light - points[j, 0]) ** 2 + (a - points[j, 1]) ** 2 + (b - points[j, 2]) ** 2
            )
            best = j if distance < nearest else best
            nearest = min(nearest, distance)
        out[i] = values[best]
    return out


def _atlas(entries: list[tuple[int, int, str]], groups: int) -> Atlas:
    """Each entry is a group, a value and a hex code."""
    group, value, code = zip(*sorted(entries), strict=True)
    starts = np.searchsorted(group, np.arange(groups + 1))
    return Atlas(compress(hex_to_lab(list(code))), starts, np.array(value))


@cache
def examples() -> Atlas:
    """Return the shades' examples by family. Values are indices into `SHADES`."""
    return _atlas(
        [
            (FAMILIES.index(shade.family), number, code)
            for number, shade in enumerate(SHADES)
            for code in shade.examples
        ],
        len(FAMILIES),
    )


@cache
def survey_codes() -> dict[str, str]:
    """Return the hex code of every name in the survey."""
    text = files(__package__).joinpath("xkcd.csv").read_text(encoding="utf-8")
    _header, *rows = csv.reader(text.splitlines())
    return dict(rows)


@cache
def survey() -> list[SurveyName]:
    """Return each survey name that is fit to print and has one family."""
    return [
        SurveyName(name, code, family)
        for name, code in survey_codes().items()
        if (family := family_of_label(name)) and not _UNFIT.search(name)
    ]


@cache
def _names() -> Atlas:
    """Return the survey by `_SHADE_NAMES`. A name that mentions no shade serves its family."""
    groups = [
        *((shade.family, shade) for shade in SHADES),
        *((family, None) for family in FAMILIES),
    ]
    entries = []
    for number, (name, code, family) in enumerate(survey()):
        mentioned = shade_in(name)
        entries += [
            (group, number, code)
            for group, (its_family, shade) in enumerate(groups)
            if its_family == family and mentioned in (None, shade)
        ]
    return _atlas(entries, len(groups))


def family_distances(lab: Floats) -> Floats:
    """Return each colour's distance from the nearest example of each family."""
    atlas = examples()
    return nearest_by_group(compress(lab), atlas.points, atlas.starts)


def textbook_families(lab: Floats) -> Indices:
    """Return the family of each colour's nearest example: for colours that no camera has bent."""
    families: Indices = family_distances(lab).argmin(axis=1)
    return families


@cache
def _dyed_examples() -> Atlas:
    """Return the shades' examples and `DYED` as one group."""
    dyed = [(_SHADE_NAMES.index(shade), *lch) for shade, own in DYED.items() for lch in own]
    shades, light, chroma, hue = np.array(dyed).T
    lab = np.c_[light, chroma * np.cos(np.radians(hue)), chroma * np.sin(np.radians(hue))]
    points = np.vstack([examples().points, compress(lab)])
    return Atlas(points, np.array([0, len(points)]), np.r_[examples().values, shades])


def textbook_shades(lab: Floats) -> tuple[Indices, Indices]:
    """Return each measured colour's shade and name, as places in `SHADES` and `survey`."""
    colours = compress(lab)
    shades = _nearest(colours, np.zeros(len(lab), np.intp), *_dyed_examples())
    return shades, _nearest(colours, shades, *_names())


def shades_and_names(
    lab: Floats, families: Indices, *, photographed: bool = False
) -> tuple[list[str], list[str]]:
    """Choose each colour's shade within its family, and its name within that shade.

    Where a photo cannot tell a family's shades apart, the shade is the family's own name.
    """
    colours, names = compress(lab), survey()
    shades = _nearest(colours, families, *examples())
    if photographed:
        shades = np.where(_IS_PLAIN_SHADED[families], len(SHADES) + families, shades)
    return (
        [_SHADE_NAMES[shade] for shade in shades.tolist()],
        [names[name].name for name in _nearest(colours, shades, *_names()).tolist()],
    )
