"""Ask the family network what a retailer would call a product. `training/family.py` fits it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.naming.textbook import family_distances
from dyelot.colour.naming.vocabulary import PATTERNS
from dyelot.numeric.clustering import Floats, squared_distance
from dyelot.numeric.compiled import inner, kernel
from dyelot.numeric.networks import Float32s, run_network
from dyelot.photos.masks.regions import Planes
from dyelot.photos.palettes.segments import Segments

FILE = "family.onnx"

# Chosen on retailers that the network was fitted without.
_TEMPERATURE = 1.3  # divides the log odds, so that confidence holds at an unseen retailer
_MARGIN = 5.0  # a colour allows every family within this distance beyond its nearest
_STEEPNESS = 0.11  # the log odds that a family loses for each unit further
_MOST_LOST = 12.0
_LOGO, _PART = 0.08, 0.28  # shares of other colours that are always solid, and never
_TRIM = 0.15  # a colour with a smaller share allows its families less readily
# The network sees fine stripes as their blend. So as a palette's spread in Lab grows from the
# first of these to the second, it overrules the network more steeply.
_MOTTLED, _STARK, _STARK_STEEPNESS = 28.0, 45.0, 0.6
_EXACT, _TINTED = 1.0, 8.0  # so does a colour this near to a shade's example, and of this chroma
# A retailer may name an item by any colour that it shows. So that family keeps a chance of this
# times the colour's share, up to the second.
_SHOWN, _MOST_SHOWN = 0.2, 0.045


class Prediction(NamedTuple):
    """What is made of a product as a whole."""

    evidence: NDArray[np.float16]
    """The logarithm of each family's chance, and then features that a shop's model may use."""
    pattern: str


@inner
def _spread(lab: Floats, shares: Floats) -> float:
    """Return a palette's standard deviation in Lab."""
    variance = 0.0
    for i in range(len(lab)):
        for j in range(i):
            variance += shares[i] * shares[j] * squared_distance(lab, i, lab, j)
    return math.sqrt(variance)


@inner
def _steepness(lab: Floats, shares: Floats) -> float:
    starkness = (_spread(lab, shares) - _MOTTLED) / (_STARK - _MOTTLED)
    return _STEEPNESS + _STARK_STEEPNESS * min(max(starkness, 0.0), 1.0)


@inner
def _nearest_family(distances: Floats) -> int:
    nearest = 0
    for family in range(len(distances)):
        if distances[family] < distances[nearest]:
            nearest = family
    return nearest


@inner
def _lost_odds(lab: Floats, shares: Floats, distances: Floats) -> Floats:
    """Return what each family loses for being far from all the colours."""
    lost = np.full(distances.shape[1], _MOST_LOST)
    for colour, share in enumerate(shares):
        nearest = distances[colour, _nearest_family(distances[colour])]
        is_example = nearest < _EXACT and math.hypot(lab[colour, 1], lab[colour, 2]) > _TINTED
        steepness = _STARK_STEEPNESS if is_example else _steepness(lab, shares)
        as_trim = max(math.log(_TRIM / share), 0.0)
        for family, distance in enumerate(distances[colour]):
            beyond = max(distance - nearest - (0 if is_example else _MARGIN), 0.0)
            lost[family] = min(lost[family], as_trim + steepness * beyond)
    return lost


@inner
def _normalise(chances: Floats) -> None:
    total = 0.0
    for chance in chances:
        total += chance
    for family in range(len(chances)):
        chances[family] /= total


@kernel
def _checked(odds: Float32s, lab: Floats, shares: Floats, distances: Floats) -> Floats:
    lost = _lost_odds(lab, shares, distances)
    chances = np.empty(len(odds))
    for family in range(len(odds)):
        chances[family] = math.exp((odds[family] - lost[family]) / _TEMPERATURE)
    _normalise(chances)
    for colour, share in enumerate(shares):
        family = _nearest_family(distances[colour])
        chances[family] = max(chances[family], min(_SHOWN * share, _MOST_SHOWN))
    _normalise(chances)
    return chances


def checked(odds: Float32s, lab: Floats, shares: Floats) -> Floats:
    """Lower the odds of families that no colour of a palette is near. Returns log chances."""
    chances: Floats = np.log(_checked(odds, lab, shares, family_distances(lab)))
    return chances


def pattern_of(odds: Float32s, lab: Floats, shares: Floats) -> str:
    """Return the likeliest pattern that the palette allows."""
    first, second = (PATTERNS[number] for number in np.argsort(-odds)[:2].tolist())
    if first == "block" and shares[0] > 1 - _LOGO:
        return second
    if first == "solid" and shares[0] < 1 - _PART and _spread(lab, shares) > _MOTTLED:
        return second
    return first


def classify(window: Planes, segments: Segments) -> Prediction:
    """Judge a product by its `window_on`, and check that against its palette."""
    odds, features, patterns = run_network(__package__, FILE, window)
    chances = checked(odds, segments.lab, segments.shares)
    evidence = np.concatenate([chances, features]).astype(np.float16)
    return Prediction(evidence, pattern_of(patterns, segments.lab, segments.shares))
