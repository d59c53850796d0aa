"""Adapt the family classifier to one shop's lighting and family boundaries, using its labels.

The classifier stores a row of `evidence` for each photo: the log probability of each family,
followed by the photo's features. A shop's model is a multinomial logistic regression on that row,
whose output is added to the log probabilities. Without labels, nothing is added.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.naming.vocabulary import FAMILIES

Floats = NDArray[np.float64]
Evidence = NDArray[np.floating]

MIN_LABELS = 30
"""The number of labelled photos that a shop's model needs."""
_LABEL_NOISE = 0.05  # the probability that a label is random, which limits the pull of wrong labels
_L2_PENALTY = 5.0  # tuned by leave-one-retailer-out cross-validation
_MIN_LOG_PROBABILITY = -9.0  # inputs are clipped here, so that extreme ones have little leverage
# Beyond this total variation distance between the families of the labelled photos and of all
# photos, the labelled photos are treated as a biased sample.
_MAX_TOTAL_VARIATION = 0.15
_PSEUDOCOUNT = 0.01  # added to each family's count of labels, so that no count is zero
_MAX_ITERATIONS = 60
_CONFIDENCE_DECIMALS = 3


def _softmax(logits: Floats) -> Floats:
    """Turn each row of logits into probabilities that sum to 1."""
    probabilities: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


def _logits_and_inputs(evidence: Evidence) -> tuple[Floats, Floats]:
    """Return the classifier's logits for each photo, and the design matrix of a shop's model.

    `evidence` is the colour family classifier's output, with a row for each photo. The design
    matrix holds the log probabilities rescaled to run from 0 to 1, then the photo's features, then
    a column of ones for the intercept.
    """
    inputs = np.ones((len(evidence), evidence.shape[1] + 1))
    inputs[:, :-1] = evidence
    logits = inputs[:, : len(FAMILIES)].copy()
    inputs[:, : len(FAMILIES)] = 1 - np.maximum(logits, _MIN_LOG_PROBABILITY) / _MIN_LOG_PROBABILITY
    return logits, inputs


def family_probabilities(evidence: Evidence, shop_weights: Floats | None = None) -> Floats:
    """Return each photo's probability of each colour family, with shape (photos, families).

    `evidence` is the family classifier's output for each photo: log probabilities, then features.
    With `shop_weights` from `fit_shop_model`, the probabilities are adapted to that shop.
    """
    if shop_weights is None:
        return _softmax(evidence[:, : len(FAMILIES)].astype(float))
    logits, inputs = _logits_and_inputs(evidence)
    return _softmax(logits + inputs @ shop_weights)


def as_confidence(probabilities: Floats) -> Floats:
    """Round probabilities for publishing, and cap them below 1, since no inference is certain."""
    return np.minimum(probabilities.round(_CONFIDENCE_DECIMALS), 1 - 10.0**-_CONFIDENCE_DECIMALS)


def fit_shop_model(
    evidence: Evidence, labels: NDArray[np.intp], base_rates: Floats
) -> Floats | None:
    """Fit the model that adapts the colour family classifier to one shop's labelled photos.

    The model is an L2-regularised logistic regression that allows for wrong labels, fitted by
    L-BFGS. Returns its weights, or None if there are fewer than `MIN_LABELS` labels.

    - `evidence` is the classifier's output for each labelled photo.
    - `labels` gives each of those photos' colour family, as an index into `FAMILIES`.
    - `base_rates` is each family's mean probability over all of the shop's photos.

    The labelled photos may be a biased sample, as when a shop labels only its black items. The
    logits are then corrected, so that the model does not learn to favour the labelled colours.
    """
    if len(labels) < MIN_LABELS:
        return None
    from scipy.optimize import minimize  # slow to import
    from threadpoolctl import threadpool_limits

    logits, inputs = _logits_and_inputs(evidence)
    total_variation = np.abs(family_probabilities(evidence).mean(axis=0) - base_rates).sum() / 2
    if total_variation > _MAX_TOTAL_VARIATION:
        counts = np.bincount(labels, minlength=len(FAMILIES)) + _PSEUDOCOUNT
        logits += np.log(counts / counts.sum() / base_rates)
    at_label = np.arange(len(labels)), labels
    shape = inputs.shape[1], len(FAMILIES)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        """Return the penalised negative log likelihood of the labels, and its gradient."""
        probabilities = _softmax(logits + inputs @ weights.reshape(shape))
        clean_likelihood = (1 - _LABEL_NOISE) * probabilities[at_label]
        likelihood = clean_likelihood + _LABEL_NOISE / len(FAMILIES)
        probabilities[at_label] -= 1  # gives the gradient of the cross-entropy by the logits
        gradient = inputs.T @ (probabilities * (clean_likelihood / likelihood)[:, None])
        loss = _L2_PENALTY * weights @ weights / 2 - np.log(likelihood).sum()
        return loss, gradient.ravel() + _L2_PENALTY * weights

    initial_weights = np.zeros(shape).ravel()
    with threadpool_limits(1):  # one thread, so that sums are the same on any number of cores
        result = minimize(
            loss_and_gradient,
            initial_weights,
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _MAX_ITERATIONS},
        )
    shop_weights: Floats = result.x.reshape(shape)
    return shop_weights
