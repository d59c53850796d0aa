"""Predict the colour family and the pattern that a retailer would give a product.

The family network, which `training/family.py` trains, predicts both. Its predictions are then
adjusted to agree with the measured palette.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.naming.reference_colours import family_distances
from dyelot.colour.naming.vocabulary import PATTERNS
from dyelot.numeric.clustering import Floats, squared_distance
from dyelot.numeric.compiled import kernel, kernel_helper
from dyelot.numeric.networks import Float32s, run_network
from dyelot.photos.masks.regions import Planes
from dyelot.photos.palettes.segments import Segments

MODEL_FILE = "family.onnx"

# These values were tuned on retailers that were held out of the network's training.
_TEMPERATURE = 1.3  # divides the logits, to calibrate probabilities for an unseen retailer
# A family gets no penalty if it is at most this much further from a palette colour than that
# colour's nearest family is.
_MARGIN = 5.0
_BASE_PENALTY_SLOPE = 0.11  # the logit penalty for each unit of distance beyond the margin
_MAX_PENALTY = 12.0
_MAX_LOGO_SHARE = 0.08  # with a smaller share of other colours, a product is not colour-blocked
_MAX_SOLID_OTHER_SHARE = 0.28  # with a larger share of contrasting colours, a product is not solid
_TRIM_SHARE = 0.15  # a colour with a smaller share is trim, and supports its families less
# The network sees fine stripes as their blended colour, so a contrasting palette overrules it more.
# As the palette's standard deviation in Lab rises through this range, the penalty's slope rises by
# `_STEEP_PENALTY_SLOPE`.
_LOW_CONTRAST_STD, _HIGH_CONTRAST_STD = 28.0, 45.0
_STEEP_PENALTY_SLOPE = 0.6
# A colour this near to a shade's example, and with more than this chroma, also gets the steep
# slope, and no margin.
_EXACT_MATCH_DISTANCE, _EXACT_MATCH_MIN_CHROMA = 1.0, 8.0
# A retailer may name an item after any colour that it shows. So each colour's nearest family keeps
# a minimum probability, which is proportional to the colour's share up to a cap.
_FLOOR_PER_SHARE, _MAX_FLOOR = 0.2, 0.045


class Prediction(NamedTuple):
    """The family network's prediction for a whole product, adjusted to agree with its palette."""

    evidence: NDArray[np.float16]
    """Each colour family's log probability, followed by features for a shop's own model."""
    pattern: str


@kernel_helper
def _palette_std(lab: Floats, shares: Floats) -> float:
    """Return the share-weighted standard deviation of a palette's colours, in Lab units."""
    variance = 0.0
    for i in range(len(lab)):
        for j in range(i):
            variance += shares[i] * shares[j] * squared_distance(lab, i, lab, j)
    return math.sqrt(variance)


@kernel_helper
def _penalty_slope(lab: Floats, shares: Floats) -> float:
    """Return how much a colour family's logit falls per unit of its distance from the palette.

    The more the palette's colours contrast with each other, the steeper this penalty is.
    """
    contrast = (_palette_std(lab, shares) - _LOW_CONTRAST_STD) / (
        _HIGH_CONTRAST_STD - _LOW_CONTRAST_STD
    )
    return _BASE_PENALTY_SLOPE + _STEEP_PENALTY_SLOPE * min(max(contrast, 0.0), 1.0)


@kernel_helper
def _nearest_family(distances: Floats) -> int:
    """Return the index of the smallest of a colour's distances to the colour families."""
    nearest = 0
    for family in range(len(distances)):
        if distances[family] < distances[nearest]:
            nearest = family
    return nearest


@kernel_helper
def _logit_penalties(lab: Floats, shares: Floats, distances: Floats) -> Floats:
    """Return the penalty on each colour family's logit for being far from the palette's colours.

    `distances` has shape (colours, families). Each palette colour sets a penalty for each family,
    and the family takes the smallest, so one matching colour is enough.

    - The penalty grows with how much further the family is than the colour's nearest family.
    - It grows faster if the colour is not greyish and almost equals one of a family's examples.
    - A colour with a small share of the product, such as a trim, adds to all of its penalties.
    """
    penalties = np.full(distances.shape[1], _MAX_PENALTY)
    for colour, share in enumerate(shares):
        min_distance = distances[colour, _nearest_family(distances[colour])]
        is_exact_match = (
            min_distance < _EXACT_MATCH_DISTANCE
            and math.hypot(lab[colour, 1], lab[colour, 2]) > _EXACT_MATCH_MIN_CHROMA
        )
        slope = _STEEP_PENALTY_SLOPE if is_exact_match else _penalty_slope(lab, shares)
        trim_penalty = max(math.log(_TRIM_SHARE / share), 0.0)
        for family, distance in enumerate(distances[colour]):
            excess = max(distance - min_distance - (0 if is_exact_match else _MARGIN), 0.0)
            penalties[family] = min(penalties[family], trim_penalty + slope * excess)
    return penalties


@kernel_helper
def _normalise(probabilities: Floats) -> None:
    """Scale probabilities in place so that they sum to 1."""
    total = 0.0
    for probability in probabilities:
        total += probability
    for family in range(len(probabilities)):
        probabilities[family] /= total


@kernel
def _adjusted_probabilities(
    logits: Float32s, lab: Floats, shares: Floats, distances: Floats
) -> Floats:
    """Return each colour family's probability, from the network's logits and the palette.

    - A family's logit is lowered if the family is far from every colour of the palette.
    - A softmax with a temperature turns the logits into probabilities.
    - The family nearest to each palette colour is then raised to a minimum probability.

    `lab` and `shares` describe the palette. `distances` has shape (palette colours, families).
    """
    penalties = _logit_penalties(lab, shares, distances)
    probabilities = np.empty(len(logits))
    for family in range(len(logits)):
        probabilities[family] = math.exp((logits[family] - penalties[family]) / _TEMPERATURE)
    _normalise(probabilities)
    for colour, share in enumerate(shares):
        family = _nearest_family(distances[colour])
        probabilities[family] = max(
            probabilities[family], min(_FLOOR_PER_SHARE * share, _MAX_FLOOR)
        )
    _normalise(probabilities)
    return probabilities


def family_log_probabilities(logits: Float32s, lab: Floats, shares: Floats) -> Floats:
    """Return each colour family's log probability, from the network's logits and the palette.

    Families that are far from every palette colour are penalised. `lab` and `shares` describe the
    palette.
    """
    log_probabilities: Floats = np.log(
        _adjusted_probabilities(logits, lab, shares, family_distances(lab))
    )
    return log_probabilities


def choose_pattern(logits: Float32s, lab: Floats, shares: Floats) -> str:
    """Return the pattern with the highest logit, or the runner-up if the palette contradicts it.

    A product of almost one colour cannot be "block" (colour-blocked), and a product with a large
    share of contrasting colours cannot be "solid".
    """
    first, second = (PATTERNS[index] for index in np.argsort(-logits)[:2].tolist())
    if first == "block" and shares[0] > 1 - _MAX_LOGO_SHARE:
        return second
    if (
        first == "solid"
        and shares[0] < 1 - _MAX_SOLID_OTHER_SHARE
        and _palette_std(lab, shares) > _LOW_CONTRAST_STD
    ):
        return second
    return first


def classify_product(window: Planes, segments: Segments) -> Prediction:
    """Predict a product's colour family (such as blue) and pattern with a neural network.

    `window` is the photo cropped to the product, and `segments` is the product's palette. The
    result's `evidence` is each family's log probability, followed by the network's feature vector.
    """
    family_logits, features, pattern_logits = run_network(__package__, MODEL_FILE, window)
    log_probabilities = family_log_probabilities(family_logits, segments.lab, segments.shares)
    stored_outputs = np.concatenate([log_probabilities, features]).astype(np.float16)
    return Prediction(stored_outputs, choose_pattern(pattern_logits, segments.lab, segments.shares))
