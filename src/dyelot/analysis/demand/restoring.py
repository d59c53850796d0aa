"""Estimate what stock-outs hid.

An item's demand in a week is its own strength times its style's level in that week. Both are fitted
to the weeks in stock, so a colourway that is gone is taken to have kept pace with its siblings.
"""

import numpy as np

from dyelot.analysis.demand.evidence import Floats
from dyelot.analysis.demand.life import DEAD
from dyelot.analysis.demand.panel import Panel
from dyelot.analysis.demand.sellouts import wanted
from dyelot.analysis.demand.shelf import Reals
from dyelot.numeric.compiled import kernel, kernel_helper, kernel_helper_without_refcounts

_ROUNDS = 10
_NEARBY = 3  # weeks on either side, whose level steadies a week's own
_PRIOR_UNITS = 2.0  # what that counts for, and a style's average against an item's own sales


@kernel
def hidden_demand(panel: Panel, lift: Reals, alone: int, longest: int) -> Reals:
    """Return by item and week the units that were wanted at full price, and could not be had.

    `lift` is what each week's price multiplies demand by. An item that sold out is missed for
    `longest` weeks at most, and for only `alone` weeks after its whole style has.
    """
    hidden = np.zeros(lift.shape, np.float32)
    levels, strengths = np.zeros(lift.shape[1]), np.ones(len(lift))
    for group in range(len(panel.first_items) - 1):
        items = range(panel.first_items[group], panel.first_items[group + 1])
        if panel.sell_outs.first[items.start] == panel.sell_outs.first[items.stop]:
            continue
        for week in range(len(levels)):
            levels[week] = 0
        for _ in range(_ROUNDS):
            _fit_levels(panel, lift, hidden, items, strengths, levels)
            _fit_strengths(panel, lift, hidden, items, strengths, levels)
            _fill_sell_outs(panel, lift, hidden, items, strengths, levels)
        _end_with_style(panel, items, levels, alone)
        for item in items:
            _fill_gaps(panel, lift, hidden, item, strengths[item], levels, longest)
    return hidden


@kernel_helper_without_refcounts
def _seen(panel: Panel, lift: Reals, hidden: Reals, item: int, week: int) -> tuple[float, float]:
    """Return the demand for the sizes that started a week in stock, and their exposure to it."""
    if panel.life[item, week] == DEAD:
        return 0.0, 0.0
    units = panel.stocked_units[item, week] + hidden[item, week] * lift[item, week]
    return units, float(panel.in_stock[item, week] * lift[item, week])


@kernel_helper
def _fit_levels(
    panel: Panel, lift: Reals, hidden: Reals, items: range, strengths: Floats, levels: Floats
) -> None:
    weeks = len(levels)
    units, exposures = np.zeros(weeks), np.zeros(weeks)
    for item in items:
        for week in range(weeks):
            demand, exposure = _seen(panel, lift, hidden, item, week)
            units[week] += demand
            exposures[week] += exposure * strengths[item]
    usual = 0.0
    for week in range(weeks):
        if exposures[week]:  # else the last level stands
            near_units, near_exposure = 0.0, 0.0
            for near in range(max(week - _NEARBY, 0), min(week + _NEARBY + 1, weeks)):
                near_units, near_exposure = (
                    near_units + units[near],
                    near_exposure + exposures[near],
                )
            usual = near_units / near_exposure
        levels[week] = (
            usual * (units[week] + _PRIOR_UNITS) / (usual * exposures[week] + _PRIOR_UNITS)
        )


@kernel_helper_without_refcounts
def _fit_strengths(
    panel: Panel, lift: Reals, hidden: Reals, items: range, strengths: Floats, levels: Floats
) -> None:
    for item in items:
        units, expected = _PRIOR_UNITS, _PRIOR_UNITS
        for week in range(len(levels)):
            demand, exposure = _seen(panel, lift, hidden, item, week)
            units, expected = units + demand, expected + exposure * levels[week]
        strengths[item] = units / expected


@kernel_helper_without_refcounts
def _fill_sell_outs(
    panel: Panel, lift: Reals, hidden: Reals, items: range, strengths: Floats, levels: Floats
) -> None:
    """Put into `hidden` what was wanted in the weeks in which sizes ran out, beyond what sold."""
    known = panel.sell_outs
    for item in items:
        own = range(known.first[item], known.first[item + 1])
        for n in own:
            hidden[item, known.week[n]] = 0
        for n in own:
            week = known.week[n]
            rate = strengths[item] * levels[week] * lift[item, week] * known.share[n]
            hidden[item, week] += (wanted(known.units[n], rate)[0] - known.units[n]) / lift[
                item, week
            ]


@kernel_helper_without_refcounts
def _end_with_style(panel: Panel, items: range, levels: Floats, alone: int) -> None:
    """Set the level to zero once the style is over: when its last stock was taken off sale."""
    left = 0
    for week in range(len(levels)):
        is_stocked, was_withdrawn = False, False
        for item in items:
            is_stocked |= _is_there(panel, item, week)
            was_withdrawn |= _was_withdrawn(panel, item, week)
        left = alone + 1 if is_stocked else 0 if was_withdrawn else max(left - 1, 0)
        if not left:
            levels[week] = 0


@kernel_helper_without_refcounts
def _is_there(panel: Panel, item: int, week: int) -> bool:
    return bool(panel.life[item, week] != DEAD and panel.in_stock[item, week] > 0)


@kernel_helper_without_refcounts
def _was_withdrawn(panel: Panel, item: int, week: int) -> bool:
    """Whether an item has gone since the week before, and not by selling out."""
    if week == 0 or _is_there(panel, item, week) or not _is_there(panel, item, week - 1):
        return False
    known = panel.sell_outs
    sold_out = 0.0
    for n in range(known.first[item], known.first[item + 1]):
        sold_out += known.share[n] * (known.week[n] == week - 1)
    return bool(sold_out < panel.in_stock[item, week - 1] / 2)


@kernel_helper_without_refcounts
def _fill_gaps(
    panel: Panel,
    lift: Reals,
    hidden: Reals,
    item: int,
    strength: float,
    levels: Floats,
    longest: int,
) -> None:
    """Add to `hidden` the demand for sizes that began a week out of stock, less their sales."""
    left = 0
    for week in range(len(levels)):
        if _is_there(panel, item, week):
            left = longest + 1
        else:
            left = 0 if _was_withdrawn(panel, item, week) else max(left - 1, 0)
        if left and levels[week] and panel.life[item, week] != DEAD:
            from_deliveries = panel.units[item, week] - panel.stocked_units[item, week]
            missed = strength * levels[week] * (1 - panel.in_stock[item, week])
            hidden[item, week] += missed - from_deliveries / lift[item, week]
