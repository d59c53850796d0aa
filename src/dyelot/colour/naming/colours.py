"""Name photos' colours, given each photo's family."""

import math
from typing import NamedTuple

import numpy as np

from dyelot.colour.naming.textbook import Indices, family_distances, shades_and_names
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.numeric.clustering import Floats
from dyelot.numeric.compiled import kernel

_SOFTNESS = 8.0  # the distance from a family that weighs as much as a share e times smaller


class Names(NamedTuple):
    """What some photos' colours are called."""

    families: list[str]
    shades: list[str]
    names: list[str]
    main: Indices
    """By photo: the row of the colour that has its family."""


@kernel
def _best_fitting(distances: Floats, shares: Floats, starts: Indices, families: Indices) -> Indices:
    main = np.empty(len(families), np.intp)
    for photo, family in enumerate(families):
        best = -np.inf
        for row in range(starts[photo], starts[photo + 1]):
            fit = math.log(shares[row]) - distances[row, family] / _SOFTNESS
            if fit > best:
                best, main[photo] = fit, row
    return main


def name_colours(lab: Floats, shares: Floats, starts: Indices, families: Indices) -> Names:
    """Give each photo's family to its colour that fits best. The textbook names the others.

    Photo p has the rows `starts[p]:starts[p + 1]`.
    """
    distances = family_distances(lab)
    main = _best_fitting(distances, shares, starts, families)
    own = distances.argmin(axis=1)
    own[main] = families
    shades, names = shades_and_names(lab, own, photographed=True)
    return Names([FAMILIES[family] for family in own.tolist()], shades, names, main)
