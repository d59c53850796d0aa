"""Learn a shop's own light, and its own lines between families, from its labelled photos.

The family network leaves `evidence` of each photo: the logarithm of each family's chance, and then
what it saw. A shop's model is a linear change to those chances, which is zero without labels.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.naming.vocabulary import FAMILIES

Floats = NDArray[np.float64]
Evidence = NDArray[np.floating]

LEAST_LABELS = 30
_WRONG_LABEL = 0.05  # the chance of a label whatever the photo shows, so that errors pull little
_STIFFNESS = 5.0  # the pull of each weight towards zero; chosen by leaving each retailer out
_FAINTEST = -9.0  # log chances count from here, so that no far-fetched one has much leverage
_UNLIKE = 0.15  # the total variation from which labelled photos are no fair sample of the shop's
_UNSEEN = 0.01  # the count of a family that no label names
_ROUNDS = 60
_DECIMALS = 3


def _softmax(odds: Floats) -> Floats:
    chances: Floats = np.exp(odds - odds.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    return chances


def _odds_and_inputs(evidence: Evidence) -> tuple[Floats, Floats]:
    inputs = np.ones((len(evidence), evidence.shape[1] + 1))
    inputs[:, :-1] = evidence
    odds = inputs[:, : len(FAMILIES)].copy()
    inputs[:, : len(FAMILIES)] = 1 - np.maximum(odds, _FAINTEST) / _FAINTEST
    return odds, inputs


def votes_of(evidence: Evidence, shop: Floats | None = None) -> Floats:
    """Return each photo's chance of each family, at any shop or by one shop's model."""
    if shop is None:
        return _softmax(evidence[:, : len(FAMILIES)].astype(float))
    odds, inputs = _odds_and_inputs(evidence)
    return _softmax(odds + inputs @ shop)


def as_confidence(chances: Floats) -> Floats:
    """Round chances as they are published. No inference is ever certain."""
    return np.minimum(chances.round(_DECIMALS), 1 - 10.0**-_DECIMALS)


def fit_shop(evidence: Evidence, labels: NDArray[np.intp], usual: Floats) -> Floats | None:
    """Fit a shop's model to labelled photos, unless they are too few.

    `usual` is the mean vote of all the shop's photos. Where only some colours get labels, that
    is allowed for, and not learnt as a leaning of the shop's.
    """
    if len(labels) < LEAST_LABELS:
        return None
    from scipy.optimize import minimize  # slow to import
    from threadpoolctl import threadpool_limits

    odds, inputs = _odds_and_inputs(evidence)
    if np.abs(votes_of(evidence).mean(axis=0) - usual).sum() / 2 > _UNLIKE:
        counts = np.bincount(labels, minlength=len(FAMILIES)) + _UNSEEN
        odds += np.log(counts / counts.sum() / usual)
    at_label = np.arange(len(labels)), labels
    shape = inputs.shape[1], len(FAMILIES)

    def loss_and_slope(weights: Floats) -> tuple[float, Floats]:
        votes = _softmax(odds + inputs @ weights.reshape(shape))
        right = (1 - _WRONG_LABEL) * votes[at_label]
        chance = right + _WRONG_LABEL / len(FAMILIES)
        votes[at_label] -= 1
        slope = inputs.T @ (votes * (right / chance)[:, None])
        loss = _STIFFNESS * weights @ weights / 2 - np.log(chance).sum()
        return loss, slope.ravel() + _STIFFNESS * weights

    start = np.zeros(shape).ravel()
    with threadpool_limits(1):  # the same sums on any number of cores
        found = minimize(
            loss_and_slope, start, jac=True, method="L-BFGS-B", options={"maxiter": _ROUNDS}
        )
    shop: Floats = found.x.reshape(shape)
    return shop
