"""Estimate the demand that stock-outs hid. Appeal, the price elasticity and the plan all use this.

An item's demand in a week is its own strength, times its style's level in that week, times the lift
from any markdown. The strengths and levels are fitted to the weeks in stock, so a colourway that
has sold out is taken to have kept pace with the others of its style. The weeks in which a size sold
out are censored, and are filled in by expectation-maximisation.
"""

from typing import NamedTuple

import numpy as np

from dyelot.analysis.demand.arrays import Floats, Reals
from dyelot.analysis.demand.life import DEAD
from dyelot.analysis.demand.panel import Panel
from dyelot.numeric.compiled import kernel, kernel_helper_without_refcounts

_MAX_ROUNDS = 30
_TOLERANCE = 0.002  # of a style's demand, for the change that one round makes
_NEARBY_WEEKS = 3  # on either side; their level is the prior for a week's own
_PRIOR_UNITS = 2.0  # the weight of that prior, and of a style's average for an item's strength
_NEGLIGIBLE = 1e-6


class LostSales(NamedTuple):
    """The demand that was not met, by item and week."""

    unmet: Reals
    """The units that were wanted, at that week's price, after a size sold out during the week."""
    lost: Reals
    """All the units that were wanted at full price and could not be had. It includes `unmet`."""


@kernel
def fit_lost_sales(panel: Panel, lift: Reals, weeks_alone: int, max_weeks: int) -> LostSales:
    """Return the demand that a panel's stock-outs hid.

    `lift` is what each week's price multiplies the demand by. An item that has sold out is missed
    for `max_weeks` at most, and for only `weeks_alone` once its whole style has sold out.
    """
    unmet, lost = np.zeros(lift.shape, np.float32), np.zeros(lift.shape, np.float32)
    levels, strengths = np.zeros(lift.shape[1]), np.ones(len(lift))
    totals = np.zeros((2, lift.shape[1]))
    for group in range(len(panel.first_items) - 1):
        items = range(panel.first_items[group], panel.first_items[group + 1])
        if not _has_stock_outs(panel, items):
            continue
        for _ in range(_MAX_ROUNDS):
            _fit_levels(panel, lift, unmet, items, strengths, levels, totals)
            change = _fit_strengths(panel, lift, unmet, items, strengths, levels)
            change += _fill_sell_outs(panel, lift, unmet, items, strengths, levels)
            if change < _TOLERANCE * totals[0].sum() + _NEGLIGIBLE:
                break
        _end_with_style(panel, items, levels, weeks_alone)
        for item in items:
            _fill_weeks_out(panel, lift, lost, item, strengths[item], levels, max_weeks)
    return LostSales(unmet, lost + unmet / lift)


@kernel_helper_without_refcounts
def expected_demand(sold: int, rate: float) -> float:
    """Return the mean of a Poisson count that is known to be at least `sold`."""
    total, term, count = 1.0, 1.0, sold  # the chances of that many and more, against just that many
    while term > _NEGLIGIBLE * total and total * _NEGLIGIBLE < sold:
        count += 1
        term *= rate / count
        total += term
    return rate + sold / total


@kernel_helper_without_refcounts
def _has_stock_outs(panel: Panel, items: range) -> bool:
    """Return whether any of a style's sizes sold out, or any of its locations ran out."""
    for item in items:
        for week in range(panel.in_stock.shape[1]):
            if 0 < panel.in_stock[item, week] < 1:
                return True
    return bool(panel.sell_outs.first[items.start] < panel.sell_outs.first[items.stop])


@kernel_helper_without_refcounts
def _observed(panel: Panel, lift: Reals, unmet: Reals, item: int, week: int) -> tuple[float, float]:
    """Return the demand for the sizes that started a week in stock, and their exposure to it."""
    if panel.life[item, week] == DEAD:
        return 0.0, 0.0
    demand = panel.stocked_units[item, week] + unmet[item, week]
    return demand, float(panel.in_stock[item, week] * panel.reach[item] * lift[item, week])


@kernel_helper_without_refcounts
def _fit_levels(
    panel: Panel,
    lift: Reals,
    unmet: Reals,
    items: range,
    strengths: Floats,
    levels: Floats,
    totals: Floats,
) -> None:
    """Set a style's level in each week. `totals` gets each week's demand and exposure."""
    weeks = len(levels)
    for week in range(weeks):
        totals[0, week], totals[1, week] = 0, 0
    for item in items:
        for week in range(weeks):
            demand, exposure = _observed(panel, lift, unmet, item, week)
            totals[0, week] += demand
            totals[1, week] += exposure * strengths[item]
    usual = 0.0
    for week in range(weeks):
        if totals[1, week]:  # or else the last level stands
            nearby_demand, nearby_exposure = 0.0, 0.0
            for near in range(max(week - _NEARBY_WEEKS, 0), min(week + _NEARBY_WEEKS + 1, weeks)):
                nearby_demand += totals[0, near]
                nearby_exposure += totals[1, near]
            usual = nearby_demand / nearby_exposure
        levels[week] = (
            usual * (totals[0, week] + _PRIOR_UNITS) / (usual * totals[1, week] + _PRIOR_UNITS)
        )


@kernel_helper_without_refcounts
def _fit_strengths(
    panel: Panel, lift: Reals, unmet: Reals, items: range, strengths: Floats, levels: Floats
) -> float:
    """Set each item's strength, and return by how many units that changes the expected demand."""
    change = 0.0
    for item in items:
        units, expected = _PRIOR_UNITS, _PRIOR_UNITS
        for week in range(len(levels)):
            demand, exposure = _observed(panel, lift, unmet, item, week)
            units, expected = units + demand, expected + exposure * levels[week]
        change += abs(units - strengths[item] * expected)
        strengths[item] = units / expected
    return change


@kernel_helper_without_refcounts
def _fill_sell_outs(
    panel: Panel, lift: Reals, unmet: Reals, items: range, strengths: Floats, levels: Floats
) -> float:
    """Set `unmet` for the weeks in which sizes sold out, and return the change in its total."""
    sell_outs, change = panel.sell_outs, 0.0
    for item in items:
        own = range(sell_outs.first[item], sell_outs.first[item + 1])
        for n in own:
            change -= unmet[item, sell_outs.week[n]]
            unmet[item, sell_outs.week[n]] = 0
        for n in own:
            week, sold = sell_outs.week[n], sell_outs.units[n]
            rate = strengths[item] * levels[week] * lift[item, week] * panel.reach[item]
            extra = expected_demand(sold, rate * sell_outs.share[n]) - sold
            unmet[item, week] += extra
            change += extra
    return abs(change)


@kernel_helper_without_refcounts
def _end_with_style(panel: Panel, items: range, levels: Floats, weeks_alone: int) -> None:
    """Set the level to zero once a style is over: withdrawn, or sold out for `weeks_alone`."""
    weeks_left = 0
    for week in range(len(levels)):
        is_stocked, was_withdrawn = False, False
        for item in items:
            is_stocked |= _is_on_sale(panel, item, week)
            was_withdrawn |= _was_withdrawn(panel, item, week)
        weeks_left = (
            weeks_alone + 1 if is_stocked else 0 if was_withdrawn else max(weeks_left - 1, 0)
        )
        if not weeks_left:
            levels[week] = 0


@kernel_helper_without_refcounts
def _is_on_sale(panel: Panel, item: int, week: int) -> bool:
    return bool(panel.life[item, week] != DEAD and panel.in_stock[item, week] > 0)


@kernel_helper_without_refcounts
def _was_withdrawn(panel: Panel, item: int, week: int) -> bool:
    """Return whether an item has gone off sale since the week before, and not by selling out."""
    if week == 0 or _is_on_sale(panel, item, week) or not _is_on_sale(panel, item, week - 1):
        return False
    sell_outs, sold_out = panel.sell_outs, 0.0
    for n in range(sell_outs.first[item], sell_outs.first[item + 1]):
        sold_out += sell_outs.share[n] * (sell_outs.week[n] == week - 1)
    return bool(sold_out < panel.in_stock[item, week - 1] / 2)


@kernel_helper_without_refcounts
def _fill_weeks_out(
    panel: Panel,
    lift: Reals,
    lost: Reals,
    item: int,
    strength: float,
    levels: Floats,
    max_weeks: int,
) -> None:
    """Set `lost` to the demand for what began each week out of stock, less what still sold."""
    weeks_left = 0
    for week in range(len(levels)):
        if _is_on_sale(panel, item, week):
            weeks_left = max_weeks + 1
        else:
            weeks_left = 0 if _was_withdrawn(panel, item, week) else max(weeks_left - 1, 0)
        if weeks_left and levels[week] and panel.life[item, week] != DEAD:
            from_deliveries = panel.units[item, week] - panel.stocked_units[item, week]
            missed = strength * levels[week] * panel.reach[item] * (1 - panel.in_stock[item, week])
            lost[item, week] = missed - from_deliveries / lift[item, week]
