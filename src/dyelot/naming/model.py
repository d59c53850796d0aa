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
from dyelot.numeric.compiled import kernel
from dyelot.numeric.linear import rectify

Singles = NDArray[np.float32]
Weights = Mapping[str, Singles]

_TONES = ("darkest", "dark", "middle", "light", "lightest")
# A colour's evidence, each with the centre and the spread by which the networks scale it.
EVIDENCE = {
    **{"l": (55, 28), "a": (0, 12), "b": (0, 12)},
    **{  # its pixels from dark to light, less the colour itself
        f"{tone}_{axis}": (lighter, 5 + abs(lighter) / 2) if axis == "l" else (0, 4)
        for tone, lighter in zip(_TONES, (-14, -7, -1, 3, 8), strict=True)
        for axis in "lab"
    },
    **{"grain": (1, 0.5), "pattern": (3, 3)},
    **{"backdrop_l": (95, 8), "backdrop_a": (0, 5), "backdrop_b": (0, 5)},
    **{"share": (0.5, 0.4), "central_share": (0.5, 0.4)},
    **{"height": (0, 0.4), "height_squared": (0.3, 0.3), "width_squared": (0.2, 0.2)},
    **{"mean_l": (55, 28), "mean_a": (0, 20), "mean_b": (0, 20)},  # of the whole product
    **{"worn": (0, 1), "tallness": (0, 0.8), "fill": (0.7, 0.3)},
}
SHARE = list(EVIDENCE).index("share")
_DERIVED = 5  # inputs worked out from the colour, which come first
INPUTS = _DERIVED + len(EVIDENCE)
_DARK, _LIGHT = (list(EVIDENCE).index(name) for name in ("dark_l", "light_l"))
_CENTRES, _SPREADS = np.array(list(EVIDENCE.values()), float).T.copy()

_SOFTNESS = 8.0  # the textbook distance that costs a family one unit of log odds
# A family is admitted while its distance is under this multiple of the nearest one's, plus a
# margin. So a textbook colour has one choice, and a colour between examples has several.
_RATIO, _MARGIN, _REACH = 4.0, 3.0, 16.0
_MOTTLED = 0.55  # added reach for each unit between its light and dark: a marl may be black
_DULL = 12.0  # that is for a main colour under this chroma
_TRIM = 0.28  # a family with less than this share of the largest one's area cannot name an item
_REFUSED = -1e4
_LAYERS = {
    network: [
        (f"{network}{n}", f"{network}{n}_bias", floor)
        for n, floor in enumerate((0.0, 0.0, -np.inf))
    ]
    for network in ("namer", "voter")
}


class Inputs(NamedTuple):
    """What the networks are given, a row a colour."""

    features: Singles
    textbook: Singles
    """The log odds of each family, before the namer has spoken."""
    size: Singles
    """The log weight in the vote, before the voter has spoken."""


class Verdict(NamedTuple):
    """What the model says of some photos."""

    families: Indices
    """By colour."""
    main: Indices
    """By photo: the row of the colour that names it."""
    votes: Floats
    """By photo: the probability of each family."""


@kernel
def _prepare(
    evidence: Singles, points: Floats, starts: Indices
) -> tuple[Singles, Singles, Singles]:
    n = len(evidence)
    lab = np.empty((n, 3))
    for i in range(n):
        for channel in range(3):
            lab[i, channel] = evidence[i, channel]
    squeezed = compress(lab)
    distances = nearest_by_group(squeezed, points, starts)
    features = np.empty((n, INPUTS), np.float32)
    textbook, size = np.empty(distances.shape, np.float32), np.empty(n, np.float32)
    for i in range(n):
        chroma, row = math.hypot(lab[i, 1], lab[i, 2]), features[i]
        row[0], row[1] = squeezed[i, 1] / 10, squeezed[i, 2] / 10
        row[2], row[3] = 2 * lab[i, 1] / (chroma + 4), 2 * lab[i, 2] / (chroma + 4)
        row[4] = math.log1p(chroma) - 2
        for j in range(len(_CENTRES)):
            row[_DERIVED + j] = min(max((evidence[i, j] - _CENTRES[j]) / _SPREADS[j], -4), 4)
        nearest = np.inf
        for distance in distances[i]:
            nearest = min(nearest, distance)
        limit = min(_RATIO * nearest + _MARGIN, nearest + _REACH)
        mottle = _MOTTLED * max(evidence[i, _LIGHT] - evidence[i, _DARK], 0)
        for family, distance in enumerate(distances[i]):
            admitted = distance <= limit + mottle * (chroma < _DULL and evidence[i, SHARE] > 0.4)
            textbook[i, family] = -distance / _SOFTNESS if admitted else _REFUSED
        size[i] = 2 * math.log(max(evidence[i, SHARE], 1e-4))
    return features, textbook, size


def prepare(evidence: NDArray[np.floating]) -> Inputs:
    """Turn evidence, of shape (n, len(EVIDENCE)), into the networks' inputs."""
    return Inputs(*_prepare(evidence.astype(np.float32), *examples()[:2]))


def layers(weights: Weights, network: str, features: Singles) -> list[Singles]:
    """Run the `namer` or the `voter`. Returns its input, its hidden layers and its output."""
    values = [features]
    for matrix, bias, floor in _LAYERS[network]:
        values.append(np.dot(values[-1], weights[matrix]))
        rectify(values[-1], weights[bias], floor)
    return values


@kernel
def count_votes(odds: Singles, size: Singles, starts: Indices) -> tuple[Floats, Floats, Floats]:
    """Turn log odds into probabilities. Photo p has the rows `starts[p]:starts[p + 1]`.

    Returns each colour's chance of each family, its weight in its photo, and each photo's votes.
    """
    chances, weight = np.empty(odds.shape), np.empty(len(odds))
    votes = np.zeros((len(starts) - 1, odds.shape[1]))
    for photo in range(len(votes)):
        total = 0.0
        for i in range(starts[photo], starts[photo + 1]):
            weight[i] = math.exp(float(min(max(size[i], -60), 60)))
            total += weight[i]
        for i in range(starts[photo], starts[photo + 1]):
            weight[i] /= total
            most, every = -np.inf, 0.0
            for value in odds[i]:
                most = max(most, value)
            for family in range(odds.shape[1]):
                chances[i, family] = math.exp(odds[i, family] - most)
                every += chances[i, family]
            for family in range(odds.shape[1]):
                chances[i, family] /= every
                votes[photo, family] += weight[i] * chances[i, family]
    return chances, weight, votes


@kernel
def _elect(
    chances: Floats, votes: Floats, size: Singles, starts: Indices
) -> tuple[Indices, Indices]:
    """An item's family is one of its colours', and no mere trim's. Its largest colour names it."""
    families, main = np.zeros(len(chances), np.intp), np.empty(len(votes), np.intp)
    for photo in range(len(votes)):
        areas, most, best = np.zeros(chances.shape[1]), 0.0, -1.0
        for i in range(starts[photo], starts[photo + 1]):
            for family in range(chances.shape[1]):
                if chances[i, family] > chances[i, families[i]]:
                    families[i] = family
            areas[families[i]] += math.exp(size[i] / 2)
            most = max(most, areas[families[i]])
        for i in range(starts[photo], starts[photo + 1]):
            if votes[photo, families[i]] > best and areas[families[i]] >= _TRIM * most:
                best, main[photo] = votes[photo, families[i]], i
    return families, main


def judge(weights: Weights, inputs: Inputs, starts: Indices) -> Verdict:
    """Name the colours of some photos, each of which has its rows by falling share."""
    odds = inputs.textbook + layers(weights, "namer", inputs.features)[-1]
    size = inputs.size
    if len(size) >= len(starts):  # else every photo has one colour, and nothing to vote on
        size = size + layers(weights, "voter", inputs.features)[-1][:, 0]
    chances, _, votes = count_votes(odds, size, starts)
    return Verdict(*_elect(chances, votes, inputs.size, starts), votes)


def load_weights(file: IO[bytes]) -> Weights:
    """Read a model: plain numbers, never a pickle."""
    with np.load(file, allow_pickle=False) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


@cache
def shipped() -> Weights:
    """Return the model that `training/families.py` fitted."""
    with files(__package__).joinpath("families.npz").open("rb") as file:
        return load_weights(file)
