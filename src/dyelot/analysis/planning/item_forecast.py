"""Forecast the demand for each listed item, new ones included.

An item's demand is the part of a typical life curve that falls in the season, times an effect for
its category and colour, times its own strength as far as its sales have shown it.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.calendar.periods import day_number
from dyelot.analysis.demand.arrays import Floats
from dyelot.analysis.demand.model import Demand
from dyelot.analysis.planning.cells import Cells, divide
from dyelot.analysis.planning.mix import Evidence
from dyelot.analysis.planning.ranges import Shares

# The ages, in days, at which the life curve may change. An item that was already on sale when the
# history began, and has no launch date, is older than the last.
_AGES = np.array([0, 7, 14, 21, 28, 42, 56, 70, 84, 112, 147, 182, 273, 365, 10**6])
_DAYS_TO_BE_SEEN = 28  # an item that first sells so soon in the history was probably on sale before
_PRIOR_DAYS = 200  # of an item on sale: the weight of the curve's level at the age before
_EFFECTS = (("category",), ("family",), ("family", "shade"), ("category", "family", "shade"))
_PRIOR_ITEMS = 15.0  # the weight of having no effect, in independent purchases
_PRIOR_STRENGTH = 2.0  # the weight of being an average item, in units
_NEW_ITEM_ERROR, _KNOWN_ITEM_ERROR = 0.65, 0.35  # as a share of the forecast
_NEVER = 10**7  # days from 1970


class ItemForecast(NamedTuple):
    """Each item's forecast for a season. An item that is not listed for it has no share."""

    shares: Shares
    days_on_sale: Floats
    colour_effect: Floats
    """How an item of its colour sells against the others of its category, where 1 is average."""
    strength: Floats
    """How the item has lately sold against others of its category, colour and age."""
    recent_units: Floats


class _Lives(NamedTuple):
    """Each item's first day on sale and the day after its last, as days since 1970."""

    start: Floats
    stop: Floats

    def exposure(self, days: DateRange, curve: Floats) -> Floats:
        """Return the area under a life curve, for the part of each life that lies in some days."""
        first, stop = day_number(days.first), np.minimum(self.stop, day_number(days.last) + 1)
        area = np.append(0, (curve * np.diff(_AGES)).cumsum())
        before, after = (np.interp(day - self.start, _AGES, area) for day in (first, stop))
        return np.asarray((after - before).clip(0))


def forecast_items(demand: Demand, cells: Cells, evidence: Evidence) -> ItemForecast:
    """Forecast each listed item's share of the planned season."""
    basis, lines = evidence.basis, evidence.lines
    lives = _lives(demand, evidence)
    curve = _life_curve(demand, lives, basis.history)
    windows = (basis.year, basis.season, basis.recent)
    year, season, recent = demand.wanted_in(*windows).T
    in_year, in_season, in_recent = (lives.exposure(days, curve) for days in windows)
    lump = evidence.lump[cells.of_item]
    yearly = _effects(cells, year, in_year, lump)
    effects = yearly * _effects(cells, season, in_season * yearly, lump)
    effects *= evidence.trend[cells.of_item]
    usual = in_recent * yearly * _effects(cells, recent, in_recent * yearly, lump)
    usual *= divide(recent.sum(), usual.sum())
    strength = (recent + _PRIOR_STRENGTH) / (usual + _PRIOR_STRENGTH)
    units = lines.is_listed * lives.exposure(basis.planned, curve) * effects * strength
    if not units.any():
        units = lines.is_listed.astype(np.float64)
    is_unknown = _PRIOR_STRENGTH / (usual + _PRIOR_STRENGTH)
    error = _KNOWN_ITEM_ERROR + (_NEW_ITEM_ERROR - _KNOWN_ITEM_ERROR) * is_unknown
    category = cells.by("category").of_items(cells)
    mean_effect = divide(
        category.totals(effects * lines.is_listed), category.totals(lines.is_listed)
    )
    return ItemForecast(
        Shares(divide(units, units.sum()), error),
        lives.exposure(basis.planned, np.ones(len(curve))),
        divide(effects, mean_effect[category.numbers], 1),
        strength,
        recent,
    )


def _lives(demand: Demand, evidence: Evidence) -> _Lives:
    """Date each item's life by its listings, or else by its first sale."""
    basis, items = evidence.basis, demand.items
    first_seen = demand.weeks.edges[items["first_week"].to_numpy()].astype(np.float64)
    first_seen[first_seen < day_number(basis.history.first) + _DAYS_TO_BE_SEEN] -= _AGES[-2]
    has_sold = demand.sold_in(basis.history)[:, 0] > 0
    start = np.where(has_sold, first_seen, day_number(basis.planned.first))
    launched = items["launched"].cast(pl.Int32).to_numpy()
    last_days = demand.shop.listed_dates.group_by("item").agg(
        pl.col("last").cast(pl.Int32).fill_null(_NEVER).max()
    )
    stop = np.full(items.height, _NEVER, np.float64)
    stop[last_days["item"].to_numpy()] = last_days["last"].to_numpy() + 1
    return _Lives(np.where(np.isnan(launched), start, launched), stop)


def _life_curve(demand: Demand, lives: _Lives, history: DateRange) -> Floats:
    """Return the mean daily demand for an item at each of `_AGES`."""
    units, bins = np.zeros(len(_AGES) - 1), np.eye(len(_AGES) - 1)
    in_history = demand.week_shares(history)[:, 0]
    middles = (demand.weeks.edges[:-1] + demand.weeks.edges[1:]) / 2
    for matrix, sign in ((demand.sold, 1), (demand.lost, 1), (demand.extra, -1)):
        age = middles[matrix.indices] - np.repeat(lives.start, np.diff(matrix.indptr))
        weights = matrix.data * in_history[matrix.indices]
        units += sign * np.bincount(np.searchsorted(_AGES[1:], age, "right"), weights, len(units))
    days = np.array([lives.exposure(history, one_age).sum() for one_age in bins])
    curve, level = np.zeros(len(units)), float(divide(units.sum(), days.sum()))
    for age in range(len(curve)):
        level = curve[age] = (max(units[age], 0) + _PRIOR_DAYS * level) / (days[age] + _PRIOR_DAYS)
    return curve


def _effects(cells: Cells, units: Floats, exposure: Floats, lump: Floats) -> Floats:
    """Return for each item the product of its category's and its colour's shrunken effects."""
    expected = exposure * divide(units.sum(), exposure.sum())
    effects = np.ones(len(units))
    for keys in _EFFECTS:
        groups = cells.by(*keys).of_items(cells)
        prior = _PRIOR_ITEMS * lump
        effects *= (groups.spread_totals(units) + prior) / (
            groups.spread_totals(expected * effects) + prior
        )
    return effects
