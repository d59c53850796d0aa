"""How much more a markdown sells: the elasticity of demand, from the weeks around price changes.

An item's two weeks on either side of a change are set against the same two weeks of the items whose
price stayed. So neither the season nor an item's ageing is taken for the price's doing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dyelot.analysis.demand.evidence import Floats
from dyelot.analysis.demand.life import ALIVE
from dyelot.analysis.demand.panel import Panel
from dyelot.analysis.demand.sellouts import wanted
from dyelot.numeric.compiled import kernel

_USUAL, _USUAL_SPREAD = 1.5, 0.75  # what is assumed of the elasticity, and how firmly
_BOUNDS = (0.0, 5.0)
_CHANGE, _NO_CHANGE = 0.15, 0.03  # of a price, in the logarithm
_BRISK = 2  # units a week: the price of a slower item is not seen every week
_MOSTLY_THERE = 0.75  # of an item's sizes, by demand
_FEWEST_UNITS = 30  # of the items whose price stayed
_DISPERSION = 3  # weeks vary so much more than Poisson counts
_STEPS = 20


class Changes(NamedTuple):
    """Some items' changes of price. Arrays of two rows have the week before and the week after."""

    week: np.ndarray
    """The last at the old price."""
    cut: Floats
    """The logarithm of the old price over the new."""
    units: Floats
    in_stock: Floats
    sold_out: Floats
    """The share of the item that sold out in the week."""
    sold_out_units: Floats
    steady: Floats
    """For every week, not for each change: the units of the items whose price stayed."""


class Elasticity(NamedTuple):
    """A price of p times the full one sells p to the minus `value` times as much."""

    value: float
    is_measured: bool
    """Whether it rests more on the shop's markdowns than on what is usual."""


def price_changes(panel: Panel) -> Changes:
    """Find the pairs of weeks in which an item could sell alike but for its price."""
    is_fair = (panel.life == ALIVE) & (panel.in_stock >= _MOSTLY_THERE) & (panel.price > 0)
    is_brisk = (panel.units * is_fair).sum(axis=1) >= _BRISK * is_fair.sum(axis=1)
    is_pair = is_fair[:, :-1] & is_fair[:, 1:] & is_brisk[:, None]
    cut = -np.diff(np.log(np.where(is_fair, panel.price, 1)), axis=1)
    stayed = is_pair & (np.abs(cut) < _NO_CHANGE)
    pace = panel.stocked_units / panel.in_stock.clip(_MOSTLY_THERE)
    steady = np.array([(pace[:, :-1] * stayed).sum(axis=0), (pace[:, 1:] * stayed).sum(axis=0)])
    known = panel.sell_outs
    when = np.repeat(np.arange(len(cut)), np.diff(known.first)), known.week
    sold_out, sold_out_units = np.zeros((2, *panel.units.shape), np.float32)
    np.add.at(sold_out, when, known.share)
    np.add.at(sold_out_units, when, known.units.astype(np.float32))
    item, week = np.nonzero(is_pair & (np.abs(cut) > _CHANGE))

    def around(values: np.ndarray) -> Floats:
        return np.array([values[item, week], values[item, week + 1]], np.float64)

    both_weeks = map(around, (panel.stocked_units, panel.in_stock, sold_out, sold_out_units))
    return Changes._make([week, cut[item, week], *both_weeks, steady])


def fit_elasticity(parts: Sequence[Changes]) -> Elasticity:
    """Fit how each pair's demand splits between its two weeks.

    A markdown often sells out, so each step first fills in what that hid, by the last step's fit.
    """
    changes = _with_controls(parts)
    drift = changes.steady[1] / changes.steady[0]
    cut, demand = changes.cut, changes.units
    value, firmness = _USUAL, _USUAL_SPREAD**-2
    for _ in range(_STEPS):
        rates = np.array([np.ones(len(cut)), drift * np.exp(value * cut)])
        level = demand.sum(axis=0) / (rates * changes.in_stock).sum(axis=0)
        hidden = _hidden(changes.sold_out_units.ravel(), (level * rates * changes.sold_out).ravel())
        demand = changes.units + hidden.reshape(2, -1)
        both = demand.sum(axis=0)
        later = (rates * changes.in_stock)[1] / (rates * changes.in_stock).sum(axis=0)
        score = (cut * (demand[1] - both * later)).sum() / _DISPERSION
        information = (cut**2 * both * later * (1 - later)).sum() / _DISPERSION
        step = (score - firmness * (value - _USUAL)) / (information + firmness)
        value = float(np.clip(value + np.clip(step, -1, 1), *_BOUNDS))
    return Elasticity(value, is_measured=bool(information > firmness))


def _with_controls(parts: Sequence[Changes]) -> Changes:
    """Join the changes, each with its own weeks of `steady`. Those with too little of it go."""
    joined = Changes._make(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
    steady = np.sum([part.steady for part in parts], axis=0)[:, joined.week]
    is_known = steady.min(axis=0) >= _FEWEST_UNITS
    return Changes._make(
        array.compress(is_known, axis=-1) for array in joined._replace(steady=steady)
    )


@kernel
def _hidden(sold: Floats, rates: Floats) -> Floats:
    hidden = np.zeros(len(sold))
    for n in range(len(sold)):
        if sold[n]:
            hidden[n] = wanted(int(sold[n]), rates[n])[0] - sold[n]
    return hidden
