"""Plan a store's own past seasons, to see which weights suit it and how far its plans miss."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.demand.arrays import Floats
from dyelot.analysis.demand.model import Demand
from dyelot.analysis.planning.basis import choose_basis, last_days
from dyelot.analysis.planning.cells import Cells, divide
from dyelot.analysis.planning.mix import Evidence, Weights, forecast_mix, gather_evidence, mix_under

_CANDIDATES = [
    Weights(prior, seasonality) for prior in (10, 100, 1000) for seasonality in (0, 0.5, 1)
]
# Weights that miss by this much more than the best, as a share of its miss, count e times less.
_TOLERANCE = 0.01
_MAX_SEASONS = 4
_MIN_DAYS, _SHORTEST_SEASON, _LONGEST_SEASON = 56, 91, 182
_MIN_UNITS = 30


class PastSeason(NamedTuple):
    """A past season, planned from only the sales before it."""

    evidence: Evidence
    shares: Floats
    """Each cell's planned share."""
    wanted: Floats
    """Each item's true demand."""
    last_years_miss: float


class Backtest(NamedTuple):
    """The past seasons, the earliest first, and the weights that they favour."""

    seasons: list[PastSeason]
    weights: dict[Weights, float]


def run_backtest(demand: Demand, cells: Cells, season_length: int) -> Backtest:
    """Plan each past season with the weights that the seasons before it favoured."""
    seasons: list[PastSeason] = []
    misses: list[list[float]] = []
    for days in _past_seasons(demand.days, season_length):
        history = demand.days._replace(last=days.first - dt.timedelta(1))
        evidence = gather_evidence(demand, cells, choose_basis(days, history))
        wanted = demand.wanted_in(days)[:, 0]
        truth = cells.totals(wanted)
        if min(truth.sum(), evidence.season.sum()) < _MIN_UNITS:
            continue
        last_year = cells.totals(demand.sold_in(evidence.basis.season)[:, 0])
        shares = forecast_mix(cells, evidence, _favoured_weights(misses))
        seasons.append(PastSeason(evidence, shares, wanted, family_miss(cells, last_year, truth)))
        misses.append(
            [family_miss(cells, mix_under(cells, evidence, own), truth) for own in _CANDIDATES]
        )
    return Backtest(seasons, _favoured_weights(misses))


def family_miss(cells: Cells, planned: Floats, truth: Floats) -> float:
    """Return the share of units that were planned for the wrong family of their category.

    This is the total variation between the two mixes, averaged over the categories by their units.
    """
    category = cells.by("category")
    excess = category.shares(planned) * category.spread_totals(truth) - truth
    return float(np.abs(cells.by("category", "family").totals(excess)).sum() / 2 / truth.sum())


def _past_seasons(history: DateRange, length: int) -> list[DateRange]:
    """Return the latest consecutive seasons that have a year of sales before them."""
    length = min(max(length, _SHORTEST_SEASON), _LONGEST_SEASON)
    left = history._replace(first=history.years_back(-1).first)
    seasons: list[DateRange] = []
    while left.length >= _MIN_DAYS and len(seasons) < _MAX_SEASONS:
        seasons.append(last_days(left, length))
        left = left._replace(last=seasons[-1].first - dt.timedelta(1))
    return seasons[::-1]


def _favoured_weights(misses: Sequence[Sequence[float]]) -> dict[Weights, float]:
    """Return each candidate's part in the forecast, from its misses. Without any, all are equal."""
    mean = np.mean(misses, axis=0) if misses else np.ones(len(_CANDIDATES))
    parts = np.exp(-divide(mean - mean.min(), _TOLERANCE * mean.min() + 1e-9))
    return dict(zip(_CANDIDATES, parts / parts.sum(), strict=True))
