"""Name photos' colours from what was measured. Every name of a photo's colour comes from here."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.naming.model import Weights, judge, prepare
from dyelot.naming.textbook import Indices, shades_and_names
from dyelot.naming.vocabulary import FAMILIES
from dyelot.numeric.clustering import Floats


class Names(NamedTuple):
    """What some photos' colours are called."""

    families: list[str]
    shades: list[str]
    names: list[str]
    main: Indices
    """By photo: the row of the colour that names it."""
    votes: Floats
    """By photo: the probability of each of `FAMILIES`."""


def name_colours(
    weights: Weights, lab: Floats, evidence: NDArray[np.float16], starts: Indices
) -> Names:
    """Photo p has the rows `starts[p]:starts[p + 1]`, by falling share."""
    verdict = judge(weights, prepare(evidence), starts)
    shades, names = shades_and_names(lab, verdict.families)
    families = [FAMILIES[family] for family in verdict.families.tolist()]
    return Names(families, shades, names, verdict.main, verdict.votes)
