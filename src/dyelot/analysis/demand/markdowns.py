"""Estimate the price elasticity of demand, from the weeks on either side of each change of price.

An item's two weeks are compared with the same two weeks of the items whose price stayed the same.
So neither the season nor an item's ageing is mistaken for the effect of its price.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dyelot.analysis.demand.arrays import Floats, Reals
from dyelot.analysis.demand.life import ALIVE
from dyelot.analysis.demand.panel import Panel
from dyelot.analysis.demand.prices import FULL_PRICE_SHARE

_PRIOR_ELASTICITY, _PRIOR_SPREAD = 1.5, 0.75
_BOUNDS = (0.0, 5.0)
_MIN_CHANGE, _MAX_DRIFT = 0.15, 0.03  # of a price, in the logarithm
_MIN_UNITS_A_WEEK = 2  # the price of a slower item is not seen every week
_MIN_IN_STOCK = 0.75
_MIN_CONTROL_UNITS = 30
_DISPERSION = 3  # weekly sales have this many times the variance of Poisson counts
_ITERATIONS = 10
_LOWEST_PRICE_SHARE = 0.2  # of the full price; a lower price sells no more


class PriceChanges(NamedTuple):
    """Some items' changes of price. An array of two rows has the week before and the week after."""

    week: np.ndarray
    """The last week at the old price."""
    cut: Floats
    """The logarithm of the old price over the new."""
    demand: Floats
    in_stock: Floats
    controls: Floats
    """For every week, and not for each change: the demand for the items whose price stayed."""


class Elasticity(NamedTuple):
    """At p times its full price, an item sells p to the power of minus `value` times as much."""

    value: float = _PRIOR_ELASTICITY
    is_measured: bool = False
    """Whether the value rests more on the shop's own markdowns than on the prior."""

    def lift(self, price_shares: Reals) -> Reals:
        """Return what each price, as a share of the full price, multiplies the demand by."""
        lift = np.ones(price_shares.shape, np.float32)
        is_marked_down = price_shares < FULL_PRICE_SHARE
        lift[is_marked_down] = price_shares[is_marked_down].clip(_LOWEST_PRICE_SHARE) ** -self.value
        return lift


def find_price_changes(panel: Panel, unmet: Reals) -> PriceChanges:
    """Find the pairs of weeks in which an item could have sold equally well, but for its price."""
    is_fair = (panel.life == ALIVE) & (panel.in_stock >= _MIN_IN_STOCK) & (panel.price > 0)
    is_brisk = (panel.units * is_fair).sum(axis=1) >= _MIN_UNITS_A_WEEK * is_fair.sum(axis=1)
    is_pair = is_fair[:, :-1] & is_fair[:, 1:] & is_brisk[:, None]
    cut = -np.diff(np.log(np.where(is_fair, panel.price, 1)), axis=1)
    stayed = is_pair & (np.abs(cut) < _MAX_DRIFT)
    demand = panel.stocked_units + unmet
    rate = demand / panel.in_stock.clip(_MIN_IN_STOCK)
    controls = np.array([(rate[:, :-1] * stayed).sum(axis=0), (rate[:, 1:] * stayed).sum(axis=0)])
    item, week = np.nonzero(is_pair & (np.abs(cut) > _MIN_CHANGE))

    def around(values: np.ndarray) -> Floats:
        return np.array([values[item, week], values[item, week + 1]], np.float64)

    return PriceChanges(week, cut[item, week], around(demand), around(panel.in_stock), controls)


def fit_elasticity(parts: Sequence[PriceChanges]) -> Elasticity:
    """Fit how each pair's demand splits between its two weeks, by logistic regression."""
    changes = _with_controls(parts)
    drift = changes.controls[1] / changes.controls[0]
    cut, both_weeks = changes.cut, changes.demand.sum(axis=0)
    value, prior_weight = _PRIOR_ELASTICITY, _PRIOR_SPREAD**-2
    for _ in range(_ITERATIONS):
        odds = drift * np.exp(value * cut) * changes.in_stock[1] / changes.in_stock[0]
        later_share = odds / (1 + odds)
        score = (cut * (changes.demand[1] - both_weeks * later_share)).sum() / _DISPERSION
        information = (cut**2 * both_weeks * later_share * (1 - later_share)).sum() / _DISPERSION
        step = (score - prior_weight * (value - _PRIOR_ELASTICITY)) / (information + prior_weight)
        value = float(np.clip(value + np.clip(step, -1, 1), *_BOUNDS))
    return Elasticity(value, is_measured=bool(information > prior_weight))


def _with_controls(parts: Sequence[PriceChanges]) -> PriceChanges:
    """Join the changes, give each the controls of its own weeks, and drop those with too few."""
    joined = PriceChanges._make(np.concatenate(own, axis=-1) for own in zip(*parts, strict=True))
    controls = np.sum([part.controls for part in parts], axis=0)[:, joined.week]
    has_enough = controls.min(axis=0) >= _MIN_CONTROL_UNITS
    return PriceChanges._make(
        own.compress(has_enough, axis=-1) for own in joined._replace(controls=controls)
    )
