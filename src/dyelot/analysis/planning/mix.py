"""Forecast each cell's share of a season's demand: by category, by family within it, and by shade.

Last season's mix, moved by the trend, is pulled towards a prior. The prior is the category's mix
over the last twelve months, itself pulled towards the whole shop's, times the shop's seasonal
pattern.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dyelot.analysis.demand.arrays import Floats
from dyelot.analysis.demand.model import Demand
from dyelot.analysis.planning.basis import Basis
from dyelot.analysis.planning.cells import Cells, divide
from dyelot.analysis.planning.line_list import LineList, line_list
from dyelot.analysis.planning.trend import trend_factors

# These are numbers of independent purchases: see `Evidence.lump`. They were chosen on the seasons
# of the two public shops in docs/benchmarks.md.
_SHOP_PRIOR = 20.0  # the weight of the whole shop's mix, against a category's twelve months
_SEASON_PRIOR = 20.0  # the weight of having no seasonal pattern, against a colour's own
_SHADE_WEIGHT = 0.3  # what the priors count for among shades, against among families


class Weights(NamedTuple):
    """How a forecast weighs last season against the last twelve months."""

    prior: float
    """The number of independent purchases that the twelve months' mix counts for."""
    seasonality: float
    """How much of the shop's seasonal pattern is applied to that mix, from 0 to 1."""


class Evidence(NamedTuple):
    """What the history says about each cell. The units are demand at full price."""

    basis: Basis
    lines: LineList
    season: Floats
    rest_of_year: Floats
    trend: Floats
    lump: Floats
    """How many units rise or fall together. It is 1 if the same items sell year after year, and
    the size of a typical item if each season's are new."""
    renewal: float
    """The share of recent demand that is for items which did not sell a year before."""


def gather_evidence(demand: Demand, cells: Cells, basis: Basis) -> Evidence:
    """Add up the demand in a plan's windows."""
    later, earlier = basis.year_on_year or (
        basis.recent,
        basis.year._replace(last=basis.recent.first),
    )
    windows = (basis.season, basis.year, basis.season.within(basis.year), later, earlier)
    season, year, in_both, now, then = demand.wanted_in(*windows).T
    renewal = float(divide(now @ (then == 0), now.sum(), 1))
    category = cells.by("category")
    units, squares = cells.totals(season), cells.totals(season**2)
    usual_item = divide(squares.sum(), units.sum(), 1)
    item_size = (category.spread_totals(squares) + usual_item**2) / (
        category.spread_totals(units) + usual_item
    )
    return Evidence(
        basis,
        line_list(demand, basis),
        units,
        cells.totals((year - in_both).clip(0)),
        trend_factors(demand, cells, basis),
        1 + renewal * (item_size - 1).clip(0),
        renewal,
    )


def forecast_mix(cells: Cells, evidence: Evidence, weights: Mapping[Weights, float]) -> Floats:
    """Return each cell's share of the season: the mean of the forecasts under several `weights`."""
    shares = sum(part * mix_under(cells, evidence, own) for own, part in weights.items())
    return _with_new_colours(cells, evidence, np.asarray(shares))


def mix_under(cells: Cells, evidence: Evidence, weights: Weights) -> Floats:
    """Return each cell's share of the season, under one choice of weights."""
    season = evidence.season * evidence.trend
    year = season + evidence.rest_of_year
    category = divide(cells.by("category").spread_totals(season), season.sum())
    family = _shares_of_parent(cells, season, year, evidence.lump, weights, ["family"])
    shade = _shares_of_parent(
        cells, season, year, evidence.lump * _SHADE_WEIGHT, weights, ["family", "shade"]
    )
    return category * family * shade


def _shares_of_parent(
    cells: Cells, season: Floats, year: Floats, lump: Floats, weights: Weights, colour: list[str]
) -> Floats:
    """Return, for each cell, its family's share of its category, or its share of its family."""
    own, parent = cells.by("category", *colour), cells.by("category", *colour[:-1])
    everywhere = cells.by(*colour)
    part = own.shares(year)  # each cell stands for this part of its family, so that sums are right

    def normalised(values: Floats) -> Floats:
        return divide(values * (own.spread_totals(year) > 0), parent.spread_totals(values * part))

    def pulled(units: Floats, prior: Floats, weight: Floats) -> Floats:
        return normalised(own.spread_totals(units) + weight * prior)

    yearly = pulled(year, normalised(everywhere.spread_totals(year)), _SHOP_PRIOR * lump)
    expected = everywhere.spread_totals(parent.spread_totals(season) * yearly * part)
    pattern = (everywhere.spread_totals(season) + _SEASON_PRIOR * lump) / (
        expected + _SEASON_PRIOR * lump
    )
    return pulled(season, normalised(yearly * pattern**weights.seasonality), weights.prior * lump)


def _with_new_colours(cells: Cells, evidence: Evidence, shares: Floats) -> Floats:
    """Give each cell without a history the share that its new items have of the line list."""
    listed = cells.totals(evidence.lines.is_listed)
    new = cells.totals(evidence.lines.is_new) * (evidence.season + evidence.rest_of_year == 0)
    category = cells.by("category")
    category_share = category.spread_totals(shares)
    within = divide(new, category.spread_totals(listed))
    shares = shares * (1 - category.spread_totals(within)) + within * category_share
    of_new_categories = divide(new, listed.sum()) * (category_share == 0)
    return np.asarray(shares * (1 - of_new_categories.sum()) + of_new_categories)
