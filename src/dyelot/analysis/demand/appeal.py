"""Fit each colour's appeal to the comparisons between colourways, by Newton's method.

An item's demand in a comparison is Poisson. Its mean is a free level for the comparison, times the
colour's appeal, times a lognormal random effect for the item. So a best seller counts as one item,
however much it sold, and a colourway that sold out early counts as much as one that did not.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from dyelot.analysis.demand.arrays import Floats, Numbers
from dyelot.analysis.demand.comparisons import Comparisons
from dyelot.analysis.demand.likelihood import Styles, linearise
from dyelot.analysis.demand.pairs import Design, by_colours, by_styles, residuals

_PRIOR_SPREAD = 3.0  # of an appeal's logarithm; it only keeps that of an unsold colour finite
# The variance of the items' random effects: where the fit starts, what counts as zero, the least by
# which it may grow in one step, and the most that it may be.
_FIRST_VARIANCE, _ZERO_VARIANCE, _VARIANCE_STEP, _MAX_VARIANCE = 0.05, 1e-5, 0.01, 4.0
_MAX_REVERSAL = 0.5  # if a step takes back more of the one before, later steps are halved
_MAX_FINAL_STEP = 0.1  # an appeal that still moves so far in the last step is unknown
_MAX_STEP = 1.5  # in the logarithm
_TOLERANCE = 0.03  # a step this small leaves an error of about its square
_MAX_ITERATIONS = 30
_UPPER_QUANTILE = 0.975  # of a 95% confidence interval
# The largest standard errors with which a colour counts in the average, and has an estimate at all.
_MAX_ERROR_IN_AVERAGE, _MAX_ERROR = 0.5, 1.5


class Appeals(NamedTuple):
    """Estimates with the shape (scopes, colours). A scope's average option has an appeal of 1."""

    appeal: Floats
    low: Floats
    high: Floats
    p_value: Floats
    """The chance of an estimate so far from 1, if the true appeal were 1."""
    styles: Numbers
    """The number of styles in which the colour was compared. If it is 0, the rest is NaN."""


class AppealModel:
    """The comparisons of one window. Each fit starts from the last, so fit the coarsest first."""

    def __init__(self, comparisons: Comparisons, groups: NDArray[np.integer]) -> None:
        """`groups` has the number of each item's style."""
        takes_part = np.zeros(len(groups), np.bool_)
        takes_part[comparisons.item] = True
        self.items = np.flatnonzero(takes_part)
        """The items that are in a comparison."""
        renumbered = (takes_part.cumsum(dtype=np.int32) - 1)[comparisons.item]
        self._comparisons = comparisons._replace(item=renumbered)
        is_first = np.diff(groups[self.items].astype(np.int64), prepend=-1) != 0
        first_items = np.append(np.flatnonzero(is_first), len(self.items))
        first_entrants = renumbered[comparisons.sizes.cumsum() - comparisons.sizes]
        comparisons_of = np.bincount(first_entrants + 1, minlength=len(self.items) + 1)
        self._styles = Styles(first_items, comparisons_of.cumsum()[first_items])
        self._strengths = np.zeros(len(self.items))
        self.variance: float | None = None
        """The variance of the items' random effects, which the first fit estimates."""
        self.units = np.bincount(renumbered, comparisons.sold, len(self.items))
        """What each of `items` sold in its comparisons."""

    def fit(self, scope: Numbers, colour: Numbers, options: Floats) -> Appeals:
        """Fit an appeal for each scope and colour. Both are given for each of `items`.

        `options` counts the range by scope and colour, and its average is what has an appeal of 1.
        """
        scopes, colours = options.shape
        design = Design(self._styles.first_items, scope, colour, scopes, colours)
        cell = scope * colours + colour
        members = np.bincount(cell, minlength=options.size)
        parameters = np.count_nonzero(members) - scopes
        contrasts = len(self.items) - (len(design.first_items) - 1)
        freedom = max(contrasts - parameters, 1)
        prior = np.eye(colours) / _PRIOR_SPREAD**2
        variance = _FIRST_VARIANCE if self.variance is None else self.variance
        stride, last_step = 1.0, np.zeros(len(cell))
        for _ in range(_MAX_ITERATIONS):
            weights, scores = linearise(self._styles, self._comparisons, self._strengths, variance)
            covariance = np.linalg.inv(by_colours(design, weights) + prior).astype(np.float64)
            score = np.bincount(cell, scores, options.size).reshape(scopes, colours)
            effects = np.einsum("sij,sj->si", covariance, score)
            own = effects.ravel()[cell]
            residual, expected = residuals(design.first_items, weights, scores, own)
            step = own + variance * residual - self._strengths
            if step @ last_step < -_MAX_REVERSAL * (last_step @ last_step):
                stride /= 2
            last_step = step
            self._strengths += stride * step.clip(-_MAX_STEP, _MAX_STEP)
            colours_step = np.bincount(cell, step, options.size) / members.clip(1)
            is_settled = max(step.std(), np.abs(colours_step).max()) < _TOLERANCE
            if self.variance is None:
                # Fisher scoring, with the residual scaled up by what the colours have absorbed.
                excess = (residual**2).sum() * contrasts / freedom - expected
                proposed = np.clip(
                    variance + excess / (weights**2).sum(),
                    variance / 10,
                    2 * variance + _VARIANCE_STEP,
                )
                is_settled &= abs(proposed - variance) < _TOLERANCE * variance + _ZERO_VARIANCE
                variance = float(min(variance + stride * (proposed - variance), _MAX_VARIANCE))
            if is_settled:
                break
        effects[np.abs(colours_step).reshape(effects.shape) > _MAX_FINAL_STEP] = np.nan
        self.variance = variance
        by_style, styles = by_styles(design, weights, residual)
        sizes = options.clip(1) * (styles > 0) * np.isfinite(effects)
        return _summary(effects, covariance, by_style, sizes, styles, freedom)


def _contrast(weights: Floats) -> Floats:
    """Return for each scope the matrix that takes the weighted mean off its colours."""
    return np.asarray(
        np.eye(weights.shape[1]) - (weights / weights.sum(axis=1, keepdims=True))[:, None]
    )


def _summary(
    effects: Floats,
    covariance: Floats,
    by_style: Floats,
    sizes: Floats,
    styles: Numbers,
    freedom: int,
) -> Appeals:
    """Return each colour's appeal against the average item, with the wider of two intervals.

    One interval is the model's. The other clusters the residual `by_style`, and holds if the model
    does not.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        # A colour that is hardly known would pass its error on to all others through the average.
        rough = _contrast(sizes)
        error = np.sqrt((rough @ covariance * rough).sum(axis=2))
        is_firm = (error < _MAX_ERROR_IN_AVERAGE) & (styles > 0)
        sizes = np.where(is_firm.sum(axis=1, keepdims=True) > 1, sizes * is_firm, sizes)
        mass = sizes * np.exp(np.nan_to_num(effects))
        average = mass.sum(axis=1, keepdims=True) / sizes.sum(axis=1, keepdims=True)
        estimate = np.where((styles > 0) & (error < _MAX_ERROR), effects - np.log(average), np.nan)
        contrast = _contrast(mass)
        reach = contrast @ covariance
        clusters = np.maximum(styles - 1, 1)
        errors = np.sqrt(
            [
                (reach * contrast).sum(axis=2),
                (reach @ by_style * reach).sum(axis=2).clip(0) * styles / clusters,
            ]
        )
        freedoms = np.array([np.full(styles.shape, freedom), clusters])
        margin = (stdtrit(freedoms, _UPPER_QUANTILE) * errors).max(axis=0)
        p_value = (2 * stdtr(freedoms, -np.abs(estimate) / errors)).max(axis=0)
    appeal, low, high = np.exp([estimate, estimate - margin, estimate + margin])
    return Appeals(appeal, low, high, p_value, styles)
