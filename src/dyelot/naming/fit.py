"""Fit the family model to photos with labels, by Adam on the likelihood of the vote."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import hex_to_lab
from dyelot.naming import model
from dyelot.naming.model import EVIDENCE, Inputs, Singles, Weights
from dyelot.naming.textbook import Indices, textbook_families
from dyelot.naming.vocabulary import FAMILIES, SHADES

# Chosen by cross-validation on H&M's and Myntra's labels.
_SHAPES = {
    "namer": (model.INPUTS, 192, 96, len(FAMILIES)),
    "voter": (model.INPUTS, 64, 32, 1),
}
_WRONG_LABEL = 0.03  # the chance of a label whatever the photo shows, so that errors pull little
_BATCH, _ANCHORS = 256, 28  # photos a step, and textbook colours beside them
_PLAIN = {"grain": 0.8, "pattern": 1.0, "fill": 1.3, "height_squared": 0.5, "width_squared": 0.5}
_FOLDS = (-2.2, -1.4, -0.3, 0.6, 1.1)  # the tones of a shaded patch, from darkest to lightest
_TRIM = 0.12  # labels say nothing of a colour with a smaller share
_NOISE, _DECAY = 0.18, 0.3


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
        return Photos(Inputs(*(part[rows] for part in self.inputs)), starts, self.labels[chosen])

    def plus(self, other: "Photos") -> "Photos":
        """Return these photos and the others."""
        inputs = Inputs(*map(np.concatenate, zip(self.inputs, other.inputs, strict=True)))
        starts = np.append(self.starts, self.starts[-1] + other.starts[1:])
        return Photos(inputs, starts, np.append(self.labels, other.labels))

    def families(self, weights: Weights) -> Indices:
        """Return the family that a model gives each photo."""
        verdict = model.judge(weights, self.inputs, self.starts)
        return verdict.families[verdict.main]


def _anchors(rng: np.random.Generator, count: int = 6000) -> Photos:
    """Draw plain patches near the textbook's examples. They hold the model where photos are few."""
    known = hex_to_lab([code for shade in SHADES for code in shade.examples])
    lab = known[rng.integers(len(known), size=count)]
    lab += rng.normal(size=lab.shape) * (1 + 0.08 * np.hypot(lab[:, 1:2], lab[:, 2:]))
    column = list(EVIDENCE).index
    evidence = np.zeros((count, len(EVIDENCE)))
    first = rng.uniform(0.57, 1.4, count // 2).clip(max=0.999)  # they come in pairs, larger first
    share, other = np.c_[first, 1 - first].reshape(-1, 1), np.arange(count) ^ 1
    evidence[:, :3], evidence[:, column("share") : column("share") + 2] = lab, share
    mean = share * lab + (1 - share) * lab[other]
    evidence[:, column("mean_l") : column("mean_l") + 3] = mean
    evidence[:, column("backdrop_l")] = rng.uniform(88, 104, count // 2).clip(max=100).repeat(2)
    shading = rng.uniform(-0.06, 0.14, (count, 1)).clip(0) * (lab + np.array([16, 0, 0]))
    evidence[:, 3 : 3 + 3 * len(_FOLDS)] = np.hstack([depth * shading for depth in _FOLDS])
    for name, most in _PLAIN.items():
        evidence[:, column(name)] = rng.uniform(0, most, count)
    evidence[:, column("height")] = rng.normal(0, 0.3, count)
    evidence[:, column("central_share")] = (share[:, 0] + rng.normal(0, 0.15, count)).clip(0, 1)
    families = textbook_families(lab)
    singly = Photos.of(evidence, np.ones(count, np.intp), families)
    return singly.plus(Photos.of(evidence, np.full(count // 2, 2), families[::2]))


def _trims(photos: Photos) -> Photos:
    """Let the textbook name minor colours, which would otherwise drift to whatever wins votes."""
    rows = np.flatnonzero(photos.inputs.size < 2 * np.log(_TRIM))[:3000]
    inputs = Inputs(*(part[rows] for part in photos.inputs))
    return Photos(inputs, np.arange(len(rows) + 1), inputs.textbook.argmax(axis=1))


def _untrained(rng: np.random.Generator) -> dict[str, Singles]:
    weights = {}
    for network, sizes in _SHAPES.items():
        for depth, shape in enumerate(pairwise(sizes)):
            spread = (depth < 2) / np.sqrt(shape[0])  # no output yet: the textbook alone speaks
            weights[f"{network}{depth}"] = rng.normal(0, spread, shape).astype(np.float32)
            weights[f"{network}{depth}_bias"] = np.zeros(shape[1], np.float32)
    return weights


def gradients(weights: Weights, photos: Photos) -> tuple[float, dict[str, Singles]]:
    """Return the mean of minus the log of each label's vote, and its gradient."""
    inputs, starts, labels = photos
    passes = {network: model.layers(weights, network, inputs.features) for network in _SHAPES}
    chances, weight, votes = model.count_votes(
        inputs.textbook + passes["namer"][-1], inputs.size + passes["voter"][-1][:, 0], starts
    )
    vote = votes[np.arange(len(labels)), labels]
    owner = np.repeat(np.arange(len(labels)), np.diff(starts))
    at_label = np.arange(len(owner)), labels[owner]
    pull = weight / (vote[owner] + _WRONG_LABEL) / len(labels)
    credit = pull * chances[at_label]
    errors = {"namer": chances * credit[:, None], "voter": (pull * vote[owner] - credit)[:, None]}
    errors["namer"][at_label] -= credit
    slopes = {}
    for network, values in passes.items():
        error = errors[network].astype(np.float32)
        for depth in (2, 1, 0):
            slopes[f"{network}{depth}"] = values[depth].T @ error
            slopes[f"{network}{depth}_bias"] = error.sum(axis=0)
            if depth:
                error = (error @ weights[f"{network}{depth}"].T) * (values[depth] > 0)
    return float(-np.log(vote + _WRONG_LABEL).mean()), slopes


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
    count, anchors = len(photos.labels), _anchors(rng).plus(_trims(photos))
    chance = None if importance is None else importance / importance.sum()
    drawn = np.hstack(
        [
            rng.choice(count, (steps, _BATCH), p=chance),
            count + rng.integers(len(anchors.labels), size=(steps, _ANCHORS)),
        ]
    )
    everything = photos.plus(anchors)
    noise = rng.normal(0, _NOISE, (1 << 14, model.INPUTS)).astype(np.float32)
    means = {name: np.zeros_like(values) for name, values in weights.items()}
    squares = {name: np.zeros_like(values) for name, values in weights.items()}
    for step, chosen in enumerate(drawn):
        batch = everything.take(chosen)
        features = batch.inputs.features
        features += noise[rng.integers(len(noise), size=len(features))]
        pace = rate * min((step + 1) / 20, 1 - step / steps)
        for name, slope in gradients(weights, batch)[1].items():
            means[name] += 0.1 * (slope - means[name])
            squares[name] += max(0.01, 1 / (step + 1)) * (slope**2 - squares[name])
            drift = weights[name] - start[name] if start else weights[name]
            weights[name] -= pace * (means[name] / (np.sqrt(squares[name]) + 1e-7) + _DECAY * drift)
    return weights
