"""Fit each colour's appeal to the contests, by Newton's method.

An item's units in a contest are Poisson: a free level for the contest, times its colour's appeal,
times its own luck, which is lognormal. So a hit counts as one item, however much it sold, and the
colourways that sold out early count as much as those that stayed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from dyelot.analysis.demand.contests import Contests
from dyelot.analysis.demand.evidence import Floats, Styles, weigh
from dyelot.analysis.demand.pairs import Design, by_colours, by_styles, misfits
from dyelot.analysis.demand.shop import Numbers

_PRIOR_SPREAD = 3.0  # of the logarithm of an appeal: only so that one without a sale is finite
_FIRST_LUCK = 0.05  # the variance from which the fit starts
_NO_LUCK, _SOME_LUCK, _MOST_LUCK = 1e-5, 0.01, 4.0
_SWING = 0.5  # of a step: if the next takes back more, later ones are halved
_ADRIFT = 0.1  # an appeal that still moves so far after the last step is unknown
_LONGEST_STEP = 1.5  # in the logarithm
_CLOSE_ENOUGH = 0.03  # a step this small leaves an error of about its square
_MOST_STEPS = 30
_UPPER_QUANTILE = 0.975  # of a 95% interval
_FIRM, _UNKNOWN = 0.5, 1.5  # standard errors: for a colour to count in the average, and at all


class Appeals(NamedTuple):
    """Of shape (scopes, colours). Each is 1 for the average option of its scope."""

    appeal: Floats
    low: Floats
    high: Floats
    chance: Floats
    """Of an estimate so far from 1, if the appeal were 1."""
    styles: Numbers
    """In how many the colour met another. With none, or next to no evidence, the rest is NaN."""


class AppealModel:
    """The contests of one window. Each fit starts from the last, so ask for the coarsest first."""

    def __init__(self, contests: Contests, groups: NDArray[np.integer], luck: float | None = None):
        """`groups` has each item's style. `luck` is estimated by the first fit, unless given."""
        takes_part = np.zeros(len(groups), np.bool_)
        takes_part[contests.item] = True
        self.items = np.flatnonzero(takes_part)
        """Those that are in a contest."""
        renumbered = (takes_part.cumsum(dtype=np.int32) - 1)[contests.item]
        self._contests = contests._replace(item=renumbered)
        is_first = np.diff(groups[self.items].astype(np.int64), prepend=-1) != 0
        first_items = np.append(np.flatnonzero(is_first), len(self.items))
        first_entrants = renumbered[contests.sizes.cumsum() - contests.sizes]
        contests_of = np.bincount(first_entrants + 1, minlength=len(self.items) + 1)
        self._styles = Styles(first_items, contests_of.cumsum()[first_items])
        self._strengths = np.zeros(len(self.items))
        self._levels = np.zeros(len(contests.sizes))
        self.luck = luck
        self.units = np.bincount(renumbered, contests.units, len(self.items))
        """What each of `items` sold in its contests."""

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
        luck = _FIRST_LUCK if self.luck is None else self.luck
        stride, last_step = 1.0, np.zeros(len(cell))
        for _ in range(_MOST_STEPS):
            weights, pulls = weigh(
                self._styles, self._contests, self._strengths, luck, self._levels
            )
            covariance = np.linalg.inv(by_colours(design, weights) + prior).astype(np.float64)
            pull = np.bincount(cell, pulls, options.size).reshape(scopes, colours)
            effects = np.einsum("sij,sj->si", covariance, pull)
            own = effects.ravel()[cell]
            misfit, expected = misfits(design.first_items, weights, pulls, own)
            step = own + luck * misfit - self._strengths
            if step @ last_step < -_SWING * (last_step @ last_step):
                stride /= 2
            last_step = step
            self._strengths += stride * step.clip(-_LONGEST_STEP, _LONGEST_STEP)
            colours_step = np.bincount(cell, step, options.size) / members.clip(1)
            is_settled = max(step.std(), np.abs(colours_step).max()) < _CLOSE_ENOUGH
            if self.luck is None:
                # Fisher scoring, with the misfit scaled up by what the colours have absorbed.
                excess = (misfit**2).sum() * contrasts / freedom - expected
                wish = np.clip(luck + excess / (weights**2).sum(), luck / 10, 2 * luck + _SOME_LUCK)
                is_settled &= abs(wish - luck) < _CLOSE_ENOUGH * luck + _NO_LUCK
                luck = float(min(luck + stride * (wish - luck), _MOST_LUCK))
            if is_settled:
                break
        effects[np.abs(colours_step).reshape(effects.shape) > _ADRIFT] = np.nan
        self.luck = luck
        by_style, styles = by_styles(design, weights, misfit)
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
    """Set each colour against the average item, with the wider of two intervals.

    One is the model's. The other clusters the misfit `by_style`, and holds if the model does not.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        # A colour that is hardly known would pass its doubt on to all others through the average.
        rough = _contrast(sizes)
        doubt = np.sqrt((rough @ covariance * rough).sum(axis=2))
        is_firm = (doubt < _FIRM) & (styles > 0)
        sizes = np.where(is_firm.sum(axis=1, keepdims=True) > 1, sizes * is_firm, sizes)
        mass = sizes * np.exp(np.nan_to_num(effects))
        average = mass.sum(axis=1, keepdims=True) / sizes.sum(axis=1, keepdims=True)
        estimate = np.where((styles > 0) & (doubt < _UNKNOWN), effects - np.log(average), np.nan)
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
        chance = (2 * stdtr(freedoms, -np.abs(estimate) / errors)).max(axis=0)
    appeal, low, high = np.exp([estimate, estimate - margin, estimate + margin])
    return Appeals(appeal, low, high, chance, styles)
