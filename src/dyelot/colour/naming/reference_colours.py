"""Name Lab colours by their nearest neighbour among named reference colours.

The reference colours are the shades' examples and the xkcd colour survey (CC0). Each survey name is
assigned to shades by the words in it, so that a name never contradicts its shade or family.
"""

import csv
import math
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.naming.vocabulary import DYED, FAMILIES, FAMILIES_WITHOUT_PHOTO_SHADES, SHADES
from dyelot.colour.naming.words import family_of_label, find_shade
from dyelot.colour.spaces import hex_to_lab
from dyelot.numeric.clustering import Floats, squared_distance
from dyelot.numeric.compiled import kernel

Indices = NDArray[np.intp]

_CHROMA_COMPRESSION = 0.045  # the constant of the DIN99 colour space
_LIGHTNESS_WEIGHT, _CHROMA_WEIGHT = 0.8, 1.6  # a name depends more on tint than on lightness
# A family's name serves as the shade where a photo cannot show a finer one.
_SHADE_NAMES = (*(shade.name for shade in SHADES), *FAMILIES)
_HAS_NO_PHOTO_SHADES = np.isin(FAMILIES, FAMILIES_WITHOUT_PHOTO_SHADES)
_OFFENSIVE_NAME = re.compile(
    "shit|poo|puke|vomit|barf|snot|booger|piss|diarr|bile|ugly|nasty|gross|sick|icky"
)


class ReferenceColours(NamedTuple):
    """Named colours for nearest-neighbour search, sorted into groups such as families."""

    points: Floats
    """The colours in chroma-compressed Lab, with shape (n, 3)."""
    starts: Indices
    """Group g has the rows `starts[g]:starts[g + 1]`."""
    labels: Indices
    """For each colour, the index of the shade or survey name that it stands for."""


class SurveyName(NamedTuple):
    """A colour name from the xkcd survey, with its hex code and the family that it names."""

    name: str
    hex: str
    family: str


@kernel
def compress_chroma(lab: Floats) -> Floats:
    """Return Lab colours with their chroma compressed logarithmically, as in the DIN99 space.

    Euclidean distance between the results follows the difference that people see.
    """
    compressed = np.empty((len(lab), 3))
    for i in range(len(lab)):
        chroma = max(math.hypot(lab[i, 1], lab[i, 2]), 1e-9)
        scale = (
            _CHROMA_WEIGHT
            * math.log1p(_CHROMA_COMPRESSION * chroma)
            / (_CHROMA_COMPRESSION * chroma)
        )
        compressed[i, 0] = _LIGHTNESS_WEIGHT * lab[i, 0]
        compressed[i, 1], compressed[i, 2] = scale * lab[i, 1], scale * lab[i, 2]
    return compressed


@kernel
def distances_to_groups(colours: Floats, points: Floats, starts: Indices) -> Floats:
    """Return each colour's distance to the nearest point of each group: shape (colours, groups).

    Group g is `points[starts[g]:starts[g + 1]]`.
    """
    distances = np.empty((len(colours), len(starts) - 1))
    for i in range(len(colours)):
        for group in range(len(starts) - 1):
            smallest = np.inf
            for j in range(starts[group], starts[group + 1]):
                smallest = min(smallest, squared_distance(colours, i, points, j))
            distances[i, group] = math.sqrt(smallest)
    return distances


@kernel
def _nearest_labels(
    colours: Floats, groups: Indices, points: Floats, starts: Indices, labels: Indices
) -> Indices:
    """Find each colour's nearest reference colour, and return that reference's entry in `labels`.

    The references (`points`) are sorted into groups, such as one for each colour family, and group
    g has the rows `starts[g]:starts[g + 1]`. Colour i is compared only with the group `groups[i]`.
    `labels` gives each reference's name, as an index into a list of names.
    """
    nearest_labels = np.empty(len(colours), np.intp)
    for i in range(len(colours)):
        smallest, best = np.inf, 0
        lightness, a, b = colours[i, 0], colours[i, 1], colours[i, 2]
        for j in range(starts[groups[i]], starts[groups[i] + 1]):
            distance = (
                (lightness - points[j, 0]) ** 2 + (a - points[j, 1]) ** 2 + (b - points[j, 2]) ** 2
            )
            best = j if distance < smallest else best
            smallest = min(smallest, distance)
        nearest_labels[i] = labels[best]
    return nearest_labels


def _build_references(entries: list[tuple[int, int, str]], group_count: int) -> ReferenceColours:
    """Convert named hex codes into `ReferenceColours`, for finding the nearest name to a colour.

    Each entry is (group index, name index, hex code). A group is a set of colours that are searched
    together, such as all the blues.
    """
    groups, labels, hex_codes = zip(*sorted(entries), strict=True)
    starts = np.searchsorted(groups, np.arange(group_count + 1))
    return ReferenceColours(compress_chroma(hex_to_lab(list(hex_codes))), starts, np.array(labels))


@cache
def shade_references() -> ReferenceColours:
    """Return the example colours of every shade (such as navy), grouped by colour family (blue).

    In the result, `labels` gives each example's shade, as an index into `SHADES`.
    """
    return _build_references(
        [
            (FAMILIES.index(shade.family), shade_index, hex_code)
            for shade_index, shade in enumerate(SHADES)
            for hex_code in shade.examples
        ],
        len(FAMILIES),
    )


@cache
def survey_hex_codes() -> dict[str, str]:
    """Return the hex code of every name in the xkcd colour survey."""
    text = files(__package__).joinpath("xkcd.csv").read_text(encoding="utf-8")
    _header, *rows = csv.reader(text.splitlines())
    return dict(rows)


@cache
def survey_names() -> list[SurveyName]:
    """Return the xkcd survey's inoffensive colour names that belong to exactly one family."""
    return [
        SurveyName(name, hex_code, family)
        for name, hex_code in survey_hex_codes().items()
        if (family := family_of_label(name)) and not _OFFENSIVE_NAME.search(name)
    ]


@cache
def _survey_references() -> ReferenceColours:
    """Return the xkcd colour survey's colours, grouped by the shade (such as navy) they can name.

    There is a group for each of `_SHADE_NAMES`. A name that mentions a shade, such as "dark navy",
    is only in that shade's group. Any other name is in every group of its colour family, such as
    blue. In the result, `labels` holds indices into `survey_names()`.
    """
    groups = [
        *((shade.family, shade) for shade in SHADES),
        *((family, None) for family in FAMILIES),
    ]
    entries = []
    for name_index, (name, hex_code, family) in enumerate(survey_names()):
        mentioned_shade = find_shade(name)
        entries += [
            (group, name_index, hex_code)
            for group, (group_family, group_shade) in enumerate(groups)
            if group_family == family and mentioned_shade in (None, group_shade)
        ]
    return _build_references(entries, len(groups))


def family_distances(lab: Floats) -> Floats:
    """Return each Lab colour's distance to each colour family, with shape (n, families).

    The distance is to the nearest of the family's example colours.
    """
    references = shade_references()
    return distances_to_groups(compress_chroma(lab), references.points, references.starts)


def nearest_families(lab: Floats) -> Indices:
    """Return the colour family nearest to each Lab colour, as an index into `FAMILIES`.

    The nearest example colour decides. This suits exact colours, such as hex codes, which no camera
    or lighting has distorted.
    """
    families: Indices = family_distances(lab).argmin(axis=1)
    return families


@cache
def _measured_shade_references() -> ReferenceColours:
    """Return the example colours by which a spectrophotometer's reading gets a name such as navy.

    They are the usual examples of each shade (a named part of a colour family), plus examples of
    dyed cloth. They are not divided by colour family, so that one search covers them all.
    """
    dyed = [(_SHADE_NAMES.index(shade), *lch) for shade, lchs in DYED.items() for lch in lchs]
    shades, lightness, chroma, hue = np.array(dyed).T
    lab = np.c_[lightness, chroma * np.cos(np.radians(hue)), chroma * np.sin(np.radians(hue))]
    points = np.vstack([shade_references().points, compress_chroma(lab)])
    labels = np.r_[shade_references().labels, shades]
    return ReferenceColours(points, np.array([0, len(points)]), labels)


def name_measured_colours(lab: Floats) -> tuple[Indices, Indices]:
    """Return two names for each Lab colour that an instrument measured, as arrays of indices.

    - The first is the nearest shade, such as navy, as an index into `SHADES`.
    - The second is that shade's nearest name from the xkcd colour survey, as an index into
      `survey_names()`.
    """
    colours = compress_chroma(lab)
    shades = _nearest_labels(colours, np.zeros(len(lab), np.intp), *_measured_shade_references())
    return shades, _nearest_labels(colours, shades, *_survey_references())


def shades_and_names(
    lab: Floats, families: Indices, *, photographed: bool = False
) -> tuple[list[str], list[str]]:
    """Return each Lab colour's shade, such as "navy", and its finer name from the xkcd survey.

    `families` gives each colour's colour family, such as blue, as an index into `FAMILIES`. The
    nearest shade within that family is chosen, and then the nearest name within that shade.

    With `photographed`, the shade of a black or white colour is just "black" or "white", since a
    photo cannot show finer differences between such colours.
    """
    colours, names = compress_chroma(lab), survey_names()
    shades = _nearest_labels(colours, families, *shade_references())
    if photographed:
        shades = np.where(_HAS_NO_PHOTO_SHADES[families], len(SHADES) + families, shades)
    name_indices = _nearest_labels(colours, shades, *_survey_references())
    return (
        [_SHADE_NAMES[shade] for shade in shades.tolist()],
        [names[index].name for index in name_indices.tolist()],
    )
