"""Name every colour in the palettes of photos, once each photo's family is known."""

import math
from typing import NamedTuple

import numpy as np

from dyelot.colour.naming.reference_colours import Indices, family_distances, shades_and_names
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.numeric.clustering import Floats
from dyelot.numeric.compiled import kernel

# Being this much further from a family lowers a colour's score as much as dividing its share by e.
_DISTANCE_SCALE = 8.0


class PaletteNames(NamedTuple):
    """The family, shade and survey name of each colour in the palettes of several photos."""

    families: list[str]
    shades: list[str]
    names: list[str]
    main: Indices
    """For each photo, the row of its main colour, which is the one given the photo's family."""


@kernel
def _main_colour_rows(
    distances: Floats, shares: Floats, starts: Indices, families: Indices
) -> Indices:
    """Return the row of each photo's main colour: for a blue product, its best example of blue.

    `families` gives each photo's predicted colour family. A palette colour scores higher the more
    of the product it covers (`shares`) and the nearer it is to that family. `distances` has shape
    (colours, families). Photo p has the rows `starts[p]:starts[p + 1]`.
    """
    main_rows = np.empty(len(families), np.intp)
    for photo, family in enumerate(families):
        best_score = -np.inf
        for row in range(starts[photo], starts[photo + 1]):
            score = math.log(shares[row]) - distances[row, family] / _DISTANCE_SCALE
            if score > best_score:
                best_score, main_rows[photo] = score, row
    return main_rows


def name_palette_colours(
    lab: Floats, shares: Floats, starts: Indices, families: Indices
) -> PaletteNames:
    """Return a colour family, a shade and a name for every palette colour of several photos.

    `lab` and `shares` have a row for each colour, and photo p has the rows
    `starts[p]:starts[p + 1]`. `families` holds each photo's family, as an index into `FAMILIES`.
    The colour that best fits the photo's family is given that family. Every other colour gets the
    family of its nearest reference colour.
    """
    distances = family_distances(lab)
    main_rows = _main_colour_rows(distances, shares, starts, families)
    colour_families = distances.argmin(axis=1)
    colour_families[main_rows] = families
    shades, names = shades_and_names(lab, colour_families, photographed=True)
    return PaletteNames(
        [FAMILIES[family] for family in colour_families.tolist()], shades, names, main_rows
    )
