"""The family model: what a retailer would call each colour, and which of them names the item.

Two small networks read a colour's evidence. The *namer* shifts the textbook's opinion, but only
among the families that the textbook admits. The *voter* says how much the colour counts, beyond
its share. `naming.fit` fits both, for the shipped model and for `dyelot calibrate` alike.
"""

import math
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.naming.textbook import Indices, compress, examples, nearest_by_group
from dyelot.numeric.clustering import Floats
from dyelot.numeric.compiled import inner, kernel
from dyelot.numeric.linear import rectify

Singles = NDArray[np.float32]
Weights = Mapping[str, Singles]

# A colour's evidence, each with the centre and the spread by which the networks scale it.
EVIDENCE: dict[str, tuple[float, float]] = {
    **{"l": (55, 28), "a": (0, 12), "b": (0, 12)},
    # Its pixels from dark to light, less the colour itself.
    **{"darkest_l": (-14, 12.0), "darkest_a": (0, 4), "darkest_b": (0, 4)},
    **{"dark_l": (-7, 8.5), "dark_a": (0, 4), "dark_b": (0, 4)},
    **{"middle_l": (-1, 5.5), "middle_a": (0, 4), "middle_b": (0, 4)},
    **{"light_l": (3, 6.5), "light_a": (0, 4), "light_b": (0, 4)},
    **{"lightest_l": (8, 9.0), "lightest_a": (0, 4), "lightest_b": (0, 4)},
    **{"grain": (1, 0.5), "pattern": (3, 3)},
    **{"backdrop_l": (95, 8), "backdrop_a": (0, 5), "backdrop_b": (0, 5)},
    **{"share": (0.5, 0.4), "central_share": (0.5, 0.4)},
    **{"height": (0, 0.4), "height_squared": (0.3, 0.3), "width_squared": (0.2, 0.2)},
    **{"mean_l": (55, 28), "mean_a": (0, 20), "mean_b": (0, 20)},  # of the whole product
    **{"worn": (0, 1), "tallness": (0, 0.8), "fill": (0.7, 0.3)},
}
COLUMN = {name: column for column, name in enumerate(EVIDENCE)}
SHARE = COLUMN["share"]
_A, _B = COLUMN["a"], COLUMN["b"]  # the evidence starts with Lab, so these are Lab's too
_DARK, _LIGHT = COLUMN["dark_l"], COLUMN["light_l"]
_CENTRES = np.array([centre for centre, _ in EVIDENCE.values()], float)
_SPREADS = np.array([spread for _, spread in EVIDENCE.values()], float)
_FURTHEST = 4.0  # spreads from its centre at which evidence is clipped

# The inputs that are worked out from the colour. They come before the evidence.
_DERIVED = 5
_SQUEEZED_A, _SQUEEZED_B, _HUE_A, _HUE_B, _LOG_CHROMA = range(_DERIVED)
INPUTS = _DERIVED + len(EVIDENCE)
_SQUEEZED_SPREAD = 10.0  # of a and b as the textbook compresses them
_HUE_LENGTH = 2.0  # a hue is given as a vector, this long for a vivid colour
_HALF_HUED = 4.0  # the chroma at which it is half as long, since greys have no hue to speak of
_LOG_CHROMA_CENTRE = 2.0

_SOFTNESS = 8.0  # the textbook distance that costs a family one unit of log odds
# A family is admitted while its distance is under this multiple of the nearest one's, plus a
# margin. So a textbook colour has one choice, and a colour between examples has several.
_RATIO, _MARGIN = 4.0, 3.0
_REACH = 16.0  # but it is never admitted at more than this beyond the nearest
_MOTTLED = 0.55  # added reach for each unit between its light and dark: a marl may be black
_DULL, _MAIN = 12.0, 0.4  # that is for a colour under this chroma and over this share
_REFUSED = -1e4  # the log odds of a family that is not admitted

SHARE_POWER = 2  # before the voter has spoken, a colour weighs its share to this power
_LEAST_SHARE = 1e-4  # a smaller share counts as this, so that it has a logarithm
_LARGEST_SIZE = 60.0  # a log weight is clipped to plus or minus this, so that no sum overflows
_TRIM = 0.28  # a family with less than this share of the largest one's area cannot name an item

_FLOORS = (0.0, 0.0, -np.inf)  # by layer: the hidden ones are rectified, and the output is not


class Inputs(NamedTuple):
    """What the networks are given, a row a colour."""

    features: Singles
    textbook: Singles
    """The log odds of each family, before the namer has spoken."""
    size: Singles
    """The log weight in the vote, before the voter has spoken."""

    def take(self, rows: Indices) -> "Inputs":
        """Return some of the colours."""
        return Inputs(self.features[rows], self.textbook[rows], self.size[rows])


class Verdict(NamedTuple):
    """What the model says of some photos."""

    families: Indices
    """By colour."""
    main: Indices
    """By photo: the row of the colour that names it."""
    votes: Floats
    """By photo: the probability of each family."""


@inner
def _features(evidence: Singles, squeezed: Floats, chromas: Floats) -> Singles:
    features = np.empty((len(evidence), INPUTS), np.float32)
    for i, chroma in enumerate(chromas):
        row = features[i]
        row[_SQUEEZED_A] = squeezed[i, _A] / _SQUEEZED_SPREAD
        row[_SQUEEZED_B] = squeezed[i, _B] / _SQUEEZED_SPREAD
        row[_HUE_A] = _HUE_LENGTH * evidence[i, _A] / (chroma + _HALF_HUED)
        row[_HUE_B] = _HUE_LENGTH * evidence[i, _B] / (chroma + _HALF_HUED)
        row[_LOG_CHROMA] = math.log1p(chroma) - _LOG_CHROMA_CENTRE
        for column in range(len(_CENTRES)):
            scaled = (evidence[i, column] - _CENTRES[column]) / _SPREADS[column]
            row[_DERIVED + column] = min(max(scaled, -_FURTHEST), _FURTHEST)
    return features


@inner
def _textbook_odds(evidence: Singles, distances: Floats, chromas: Floats) -> Singles:
    """Turn each colour's distance from each family into log odds, refusing those too far."""
    odds = np.empty(distances.shape, np.float32)
    for i, chroma in enumerate(chromas):
        nearest = np.inf
        for distance in distances[i]:
            nearest = min(nearest, distance)
        limit = min(_RATIO * nearest + _MARGIN, nearest + _REACH)
        if chroma < _DULL and evidence[i, SHARE] > _MAIN:
            limit += _MOTTLED * max(evidence[i, _LIGHT] - evidence[i, _DARK], 0)
        for family, distance in enumerate(distances[i]):
            odds[i, family] = -distance / _SOFTNESS if distance <= limit else _REFUSED
    return odds


@kernel
def _prepare(
    evidence: Singles, points: Floats, starts: Indices
) -> tuple[Singles, Singles, Singles]:
    n = len(evidence)
    lab = np.empty((n, 3))
    chromas = np.empty(n)
    size = np.empty(n, np.float32)
    for i in range(n):
        for channel in range(3):
            lab[i, channel] = evidence[i, channel]
        chromas[i] = math.hypot(lab[i, _A], lab[i, _B])
        size[i] = SHARE_POWER * math.log(max(evidence[i, SHARE], _LEAST_SHARE))
    squeezed = compress(lab)
    distances = nearest_by_group(squeezed, points, starts)
    features = _features(evidence, squeezed, chromas)
    return features, _textbook_odds(evidence, distances, chromas), size


def prepare(evidence: NDArray[np.floating]) -> Inputs:
    """Turn evidence, of shape (n, len(EVIDENCE)), into the networks' inputs."""
    atlas = examples()
    return Inputs(*_prepare(evidence.astype(np.float32), atlas.points, atlas.starts))


@cache
def layer_names(network: str, depth: int) -> tuple[str, str]:
    """Return the names, in `Weights`, of a layer's matrix and its bias."""
    return f"{network}{depth}", f"{network}{depth}_bias"


def layers(weights: Weights, network: str, features: Singles) -> list[Singles]:
    """Run the `namer` or the `voter`. Returns its input, its hidden layers and its output."""
    values = [features]
    for depth, floor in enumerate(_FLOORS):
        matrix, bias = layer_names(network, depth)
        layer = np.dot(values[-1], weights[matrix])
        rectify(layer, weights[bias], floor)
        values.append(layer)
    return values


@inner
def _softmax(odds: Singles, chances: Floats) -> None:
    most = -np.inf
    for value in odds:
        most = max(most, value)
    total = 0.0
    for family in range(len(odds)):
        chances[family] = math.exp(odds[family] - most)
        total += chances[family]
    for family in range(len(odds)):
        chances[family] /= total


@kernel
def count_votes(odds: Singles, size: Singles, starts: Indices) -> tuple[Floats, Floats, Floats]:
    """Turn log odds into probabilities. Photo p has the rows `starts[p]:starts[p + 1]`.

    Returns each colour's chance of each family, its weight in its photo, and each photo's votes.
    """
    chances = np.empty(odds.shape)
    weight = np.empty(len(odds))
    votes = np.zeros((len(starts) - 1, odds.shape[1]))
    for photo in range(len(votes)):
        total = 0.0
        for i in range(starts[photo], starts[photo + 1]):
            weight[i] = math.exp(min(max(size[i], -_LARGEST_SIZE), _LARGEST_SIZE))
            total += weight[i]
        for i in range(starts[photo], starts[photo + 1]):
            weight[i] /= total
            _softmax(odds[i], chances[i])
            for family in range(odds.shape[1]):
                votes[photo, family] += weight[i] * chances[i, family]
    return chances, weight, votes


@inner
def _likeliest(chances: Floats) -> int:
    best = 0
    for family in range(len(chances)):
        if chances[family] > chances[best]:
            best = family
    return best


@kernel
def _elect(
    chances: Floats, votes: Floats, size: Singles, starts: Indices
) -> tuple[Indices, Indices]:
    """An item's family is one of its colours', and no mere trim's. Its largest colour names it."""
    families = np.zeros(len(chances), np.intp)
    main = np.empty(len(votes), np.intp)
    for photo in range(len(votes)):
        areas = np.zeros(chances.shape[1])
        largest = 0.0
        for i in range(starts[photo], starts[photo + 1]):
            families[i] = _likeliest(chances[i])
            areas[families[i]] += math.exp(size[i] / SHARE_POWER)
            largest = max(largest, areas[families[i]])
        best_vote = -1.0
        for i in range(starts[photo], starts[photo + 1]):
            vote = votes[photo, families[i]]
            if vote > best_vote and areas[families[i]] >= _TRIM * largest:
                best_vote = vote
                main[photo] = i
    return families, main


def judge(weights: Weights, inputs: Inputs, starts: Indices) -> Verdict:
    """Name the colours of some photos, each of which has its rows by falling share."""
    odds = inputs.textbook + layers(weights, "namer", inputs.features)[-1]
    size = inputs.size
    photos = len(starts) - 1
    if len(size) > photos:  # else every photo has one colour, and nothing to vote on
        size = size + layers(weights, "voter", inputs.features)[-1].ravel()
    chances, _, votes = count_votes(odds, size, starts)
    families, main = _elect(chances, votes, inputs.size, starts)
    return Verdict(families, main, votes)


def load_weights(file: IO[bytes]) -> Weights:
    """Read a model: plain numbers, never a pickle."""
    with np.load(file, allow_pickle=False) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


@cache
def shipped() -> Weights:
    """Return the model that `training/families.py` fitted."""
    with files(__package__).joinpath("families.npz").open("rb") as file:
        return load_weights(file)
