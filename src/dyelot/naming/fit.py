"""Fit the family model to photos with labels, by Adam on the likelihood of the vote."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import LIGHTNESS_OFFSET, hex_to_lab
from dyelot.naming import model
from dyelot.naming.model import COLUMN, EVIDENCE, Inputs, Singles, Weights
from dyelot.naming.textbook import Indices, textbook_families
from dyelot.naming.vocabulary import FAMILIES, SHADES
from dyelot.numeric.clustering import Floats

# Chosen by cross-validation on H&M's and Myntra's labels.
_SHAPES = {
    "namer": (model.INPUTS, 192, 96, len(FAMILIES)),
    "voter": (model.INPUTS, 64, 32, 1),
}
_WRONG_LABEL = 0.03  # the chance of a label whatever the photo shows, so that errors pull little
_BATCH, _ANCHORS = 256, 28  # photos a step, and textbook colours beside them
_TRIM = 0.12  # labels say nothing of a colour with a smaller share
_NOISE = 0.18  # the standard deviation of the noise added to each input
_DECAY = 0.3  # the pull of each weight towards zero, or towards the model being adjusted

_MOST_TRIMS = 3000  # minor colours that join the anchors
_NOISE_ROWS = 1 << 14  # noise is drawn once, and each step picks rows of it
_WARM_UP = 20  # steps over which the rate rises, before it falls to zero
_MEAN_RATE, _SQUARE_RATE, _EPSILON = 0.1, 0.01, 1e-7  # Adam's 1 - β1, 1 - β2 and ε

# How anchors are drawn. A range that is clipped makes its end a common value.
_PATCHES = 6000
_JITTER_BY_CHROMA = 0.08  # a patch strays from its example by one Lab unit, plus this of its chroma
_LARGER_SHARE, _WHOLE = (0.57, 1.4), 0.999  # the first patch of a pair, clipped to nearly all
_BACKDROP_LIGHT = (88, 104)  # clipped to white
_SHADING = (-0.06, 0.14)  # clipped to none
_FOLDS = (-2.2, -1.4, -0.3, 0.6, 1.1)  # the tones of a shaded patch, from darkest to lightest
_HEIGHT_SPREAD, _CENTRAL_SPREAD = 0.3, 0.15  # about the middle, and about the patch's share
# These are drawn evenly, from zero up to the number given.
_PLAIN = {"grain": 0.8, "pattern": 1.0, "fill": 1.3, "height_squared": 0.5, "width_squared": 0.5}


class Photos(NamedTuple):
    """Photos with labels. Photo p has the rows `starts[p]:starts[p + 1]` of `inputs`."""

    inputs: Inputs
    starts: Indices
    labels: Indices

    @classmethod
    def of(cls, evidence: NDArray[np.floating], counts: Indices, labels: Indices) -> Self:
        """Gather photos that have `counts` rows of evidence each."""
        return cls(model.prepare(evidence), np.append(0, np.cumsum(counts)), labels)

    def take(self, chosen: Indices) -> "Photos":
        """Return some of the photos."""
        counts = self.starts[chosen + 1] - self.starts[chosen]
        starts = np.append(0, np.cumsum(counts))
        rows = np.arange(starts[-1]) + np.repeat(self.starts[chosen] - starts[:-1], counts)
        return Photos(self.inputs.take(rows), starts, self.labels[chosen])

    def plus(self, other: "Photos") -> "Photos":
        """Return these photos and the others."""
        pairs = zip(self.inputs, other.inputs, strict=True)
        inputs = Inputs(*(np.concatenate(pair) for pair in pairs))
        starts = np.append(self.starts, self.starts[-1] + other.starts[1:])
        return Photos(inputs, starts, np.append(self.labels, other.labels))

    def families(self, weights: Weights) -> Indices:
        """Return the family that a model gives each photo."""
        verdict = model.judge(weights, self.inputs, self.starts)
        return verdict.families[verdict.main]


def _near_examples(rng: np.random.Generator) -> Floats:
    known = hex_to_lab([code for shade in SHADES for code in shade.examples])
    lab = known[rng.integers(len(known), size=_PATCHES)]
    _, a, b = lab.T
    jitter = 1 + _JITTER_BY_CHROMA * np.hypot(a, b)
    lab += rng.normal(size=lab.shape) * jitter[:, None]
    return lab


def _patch_evidence(rng: np.random.Generator, lab: Floats) -> Floats:
    """Make up evidence for plain patches. They come in pairs, one product each, larger first."""
    count = len(lab)
    evidence = np.zeros((count, len(EVIDENCE)))

    def put(first: str, values: Floats) -> None:
        columns = values.reshape(count, -1)
        evidence[:, COLUMN[first] : COLUMN[first] + columns.shape[1]] = columns

    larger = rng.uniform(*_LARGER_SHARE, count // 2).clip(max=_WHOLE)
    share = np.column_stack([larger, 1 - larger]).ravel()
    partner = lab.reshape(-1, 2, 3)[:, ::-1].reshape(-1, 3)
    put("l", lab)
    put("share", share)
    put("mean_l", share[:, None] * lab + (1 - share[:, None]) * partner)
    put("backdrop_l", rng.uniform(*_BACKDROP_LIGHT, count // 2).clip(max=100).repeat(2))
    strength = rng.uniform(*_SHADING, (count, 1)).clip(min=0)
    shading = strength * (lab + np.array([LIGHTNESS_OFFSET, 0, 0]))
    put("darkest_l", np.hstack([depth * shading for depth in _FOLDS]))
    for name, most in _PLAIN.items():
        put(name, rng.uniform(0, most, count))
    put("height", rng.normal(0, _HEIGHT_SPREAD, count))
    put("central_share", (share + rng.normal(0, _CENTRAL_SPREAD, count)).clip(0, 1))
    return evidence


def _anchors(rng: np.random.Generator) -> Photos:
    """Draw plain patches near the textbook's examples. They hold the model where photos are few."""
    lab = _near_examples(rng)
    evidence = _patch_evidence(rng, lab)
    families = textbook_families(lab)
    singly = Photos.of(evidence, np.ones(_PATCHES, np.intp), families)
    in_pairs = Photos.of(evidence, np.full(_PATCHES // 2, 2), families[::2])
    return singly.plus(in_pairs)


def _trims(photos: Photos) -> Photos:
    """Let the textbook name minor colours, which would otherwise drift to whatever wins votes."""
    minor = photos.inputs.size < model.SHARE_POWER * np.log(_TRIM)
    rows = np.flatnonzero(minor)[:_MOST_TRIMS]
    inputs = photos.inputs.take(rows)
    return Photos(inputs, np.arange(len(rows) + 1), inputs.textbook.argmax(axis=1))


def _untrained(rng: np.random.Generator) -> dict[str, Singles]:
    """Draw hidden layers at random. Outputs start at zero, so that the textbook alone speaks."""
    weights = {}
    for network, sizes in _SHAPES.items():
        shapes = list(pairwise(sizes))
        for depth, (inputs, outputs) in enumerate(shapes):
            is_output = depth == len(shapes) - 1
            spread = 0.0 if is_output else 1 / np.sqrt(inputs)
            matrix, bias = model.layer_names(network, depth)
            weights[matrix] = rng.normal(0, spread, (inputs, outputs)).astype(np.float32)
            weights[bias] = np.zeros(outputs, np.float32)
    return weights


def _backpropagate(
    weights: Weights, network: str, values: list[Singles], output_error: Floats
) -> dict[str, Singles]:
    """Turn the gradient by a network's output into that by its weights, given its `layers`."""
    slopes = {}
    error = output_error.astype(np.float32)
    for depth in reversed(range(len(values) - 1)):
        matrix, bias = model.layer_names(network, depth)
        slopes[matrix] = values[depth].T @ error
        slopes[bias] = error.sum(axis=0)
        if depth > 0:
            error = error @ weights[matrix].T
            error *= values[depth] > 0  # the rectifier's slope; several times faster than `where`
    return slopes


def gradients(weights: Weights, photos: Photos) -> tuple[float, dict[str, Singles]]:
    """Return the mean of minus the log of each label's vote, and its gradient."""
    inputs, starts, labels = photos
    namer = model.layers(weights, "namer", inputs.features)
    voter = model.layers(weights, "voter", inputs.features)
    chances, weight, votes = model.count_votes(
        inputs.textbook + namer[-1], inputs.size + voter[-1].ravel(), starts
    )
    vote = votes[np.arange(len(labels)), labels]
    loss = float(-np.log(vote + _WRONG_LABEL).mean())

    photo = np.repeat(np.arange(len(labels)), np.diff(starts))  # of each colour
    at_label = np.arange(len(photo)), labels[photo]
    pull = weight / (vote[photo] + _WRONG_LABEL) / len(labels)
    credit = pull * chances[at_label]
    namer_error = chances * credit[:, None]
    namer_error[at_label] -= credit
    voter_error = (pull * vote[photo] - credit)[:, None]
    slopes = _backpropagate(weights, "namer", namer, namer_error)
    slopes |= _backpropagate(weights, "voter", voter, voter_error)
    return loss, slopes


class _Adam:
    """Running means of each weight's slope, and of its square."""

    def __init__(self, weights: Weights) -> None:
        self._means = {name: np.zeros_like(values) for name, values in weights.items()}
        self._squares = {name: np.zeros_like(values) for name, values in weights.items()}

    def direction(self, name: str, slope: Singles, step: int) -> NDArray[np.floating]:
        """Take in a step's slope, and return the way uphill."""
        mean, square = self._means[name], self._squares[name]
        mean += _MEAN_RATE * (slope - mean)
        square += max(_SQUARE_RATE, 1 / (step + 1)) * (slope**2 - square)
        return mean / (np.sqrt(square) + _EPSILON)


def _draw_batches(
    rng: np.random.Generator, steps: int, photos: int, anchors: int, importance: Floats | None
) -> Indices:
    """Return a row a step: the numbers of some photos, and of some anchors, which follow them."""
    chance = None if importance is None else importance / importance.sum()
    drawn_photos = rng.choice(photos, (steps, _BATCH), p=chance)
    drawn_anchors = photos + rng.integers(anchors, size=(steps, _ANCHORS))
    return np.hstack([drawn_photos, drawn_anchors])


def fit(
    photos: Photos,
    *,
    steps: int,
    rate: float,
    start: Weights | None = None,
    importance: NDArray[np.float64] | None = None,
) -> Weights:
    """Fit a model, the same one every time. With `start`, adjust that model and stay near it.

    `importance` says how often each photo is drawn, relative to the others.
    """
    rng = np.random.default_rng(0)
    weights = {name: values.copy() for name, values in (start or _untrained(rng)).items()}
    anchors = _anchors(rng).plus(_trims(photos))
    everything = photos.plus(anchors)
    batches = _draw_batches(rng, steps, len(photos.labels), len(anchors.labels), importance)
    noise = rng.normal(0, _NOISE, (_NOISE_ROWS, model.INPUTS)).astype(np.float32)
    adam = _Adam(weights)
    for step, chosen in enumerate(batches):
        batch = everything.take(chosen)
        features = batch.inputs.features
        features += noise[rng.integers(len(noise), size=len(features))]
        pace = rate * min((step + 1) / _WARM_UP, 1 - step / steps)
        _, slopes = gradients(weights, batch)
        for name, slope in slopes.items():
            drift = weights[name] - start[name] if start else weights[name]
            weights[name] -= pace * (adam.direction(name, slope, step) + _DECAY * drift)
    return weights
