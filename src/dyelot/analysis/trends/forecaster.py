"""Forecast seasonal series: a smoothed seasonal profile on a level that forgets its last jump.

Histories have shape (periods, series), with no gaps. Times below are in years, so that one set of
constants serves weeks and months. They were chosen on the first four years of the HERMES series
and on H&M's monthly family shares.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_SEASON_WIDTH = 0.045  # the bell that smooths the profile
_OLDER_YEAR = 0.7  # the weight of a year in the profile, against the year after it
_FAST = 0.04  # half-life of the fast level
_SLOW = 0.25  # half-life of the slow level
_FADE = 0.08  # half-life of the fast level's say in the forecast
_LEAST_GROWTH = 0.2  # bounds on how far the swing follows its series
_MOST_GROWTH = 5
_YEARS_USED = 5  # of history
_YEARS_TRIED = 2  # of origins in the backtest

_COVERAGE = 0.8
_SPREAD_POWER = 0.6  # how a miss grows with a share's binomial variance
_SPREAD_FLOOR = 0.01  # so that a share of nothing may still miss
_PRIOR_ORIGINS = 6  # of typical misses, added to a series' own
_POOLED_PARTS = 6  # a horizon pools misses with those within one such part of all the steps
_HORIZON_POWER = 0.3  # how misses grow beyond the last horizon that has outcomes

_KEPT_WEIGHTS = 128  # every category's backtest asks for the same
_TINY = 1e-12  # keeps a divisor from zero


def _level(history: Floats, half_life: float) -> Floats:
    weights = 0.5 ** (np.arange(len(history))[::-1] / half_life)
    level: Floats = weights @ history / weights.sum()
    return level


def _trend(history: Floats, year: int) -> Floats:
    """Return the mean of the year around each period, or of the nearest whole year."""
    count = len(history)
    totals = np.cumsum(np.vstack([np.zeros_like(history[:1]), history]), axis=0)
    starts = (np.arange(count) - year // 2).clip(0, count - year)
    trend: Floats = (totals[starts + year] - totals[starts]) / year
    return trend


@lru_cache(maxsize=_KEPT_WEIGHTS)
def _season_weights(count: int, year: int, steps: int) -> Floats:
    """Weigh, for each period past and future, the past ones near its time of year."""
    past = np.arange(count)
    every = np.arange(count + steps)
    apart = np.abs((every[:, None] - past + year / 2) % year - year / 2) / year
    nearness = np.exp(-0.5 * (apart / _SEASON_WIDTH) ** 2)
    recency = _OLDER_YEAR ** ((count - past) / year)
    weights: Floats = nearness * recency
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def _season(history: Floats, year: int, steps: int) -> Floats:
    """Return the seasonal swing, past and future. It grows and shrinks with its series."""
    count, series = history.shape
    if count < year:
        return np.zeros((count + steps, series))
    trend = _trend(history, year)
    weights = _season_weights(count, year, steps)
    held_trend = trend[np.arange(count + steps).clip(max=count - 1)]
    growth = (held_trend + _TINY) / (weights @ trend + _TINY)
    swing: Floats = weights @ (history - trend) * growth.clip(_LEAST_GROWTH, _MOST_GROWTH)
    return swing


def forecast(history: Floats, year: int, steps: int) -> Floats:
    """Return the next `steps` periods of series that cannot be negative."""
    history = history[-_YEARS_USED * year :]
    season = _season(history, year, steps)
    adjusted = history - season[: len(history)]
    fast = _level(adjusted, _FAST * year)
    slow = _level(adjusted, _SLOW * year)
    ahead = np.arange(1, steps + 1)[:, None] / year
    level = slow + (fast - slow) * 0.5 ** (ahead / _FADE)
    return np.asarray(level + season[len(history) :]).clip(0)


def forecast_shares(history: Floats, year: int, steps: int) -> Floats:
    """Forecast shares that sum to 1."""
    shares = forecast(history, year, steps) + _TINY
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class Backtest(NamedTuple):
    """Misses of shape (origins, steps, series), NaN without an outcome or a forecast."""

    ours: Floats
    last_value: Floats
    last_year: Floats
    forecasts: Floats


def backtest(history: Floats, year: int, steps: int) -> Backtest:
    """Forecast from each origin of the last two years, with only what was known then."""
    count, series = history.shape
    # Origins wait for a year of history, if that leaves a quarter of them with every outcome.
    earliest = year if count >= year + year // 4 + steps else 1
    origins = np.arange(max(earliest, count - _YEARS_TRIED * year), count)
    targets = origins[:, None] + np.arange(steps)
    # An index before the start wraps round to the NaN at the end.
    padded = np.vstack([history, np.full((steps + year, series), np.nan)])
    outcomes = padded[targets]
    made = np.array([forecast_shares(history[:origin], year, steps) for origin in origins])
    return Backtest(
        ours=np.abs(outcomes - made),
        last_value=np.abs(outcomes - history[origins - 1, None]),
        last_year=np.abs(outcomes - padded[targets - year]),
        forecasts=made,
    )


def _spread(shares: Floats) -> Floats:
    """Say how far a share is apt to miss, up to a factor: small ones by relatively more."""
    return np.asarray((shares * (1 - shares)).clip(0) ** _SPREAD_POWER + _SPREAD_FLOOR)


def margins(trial: Backtest, shares: Floats) -> Floats:
    """Return the half-width of an 80% interval round `shares`, from the backtest's misses.

    Misses are few, so they are pooled over series and over neighbouring horizons.
    """
    scaled = trial.ours / _spread(trial.forecasts)
    by_series = _series_factors(scaled)
    by_horizon = _horizon_factors(scaled / by_series)
    return np.asarray(by_horizon[:, None] * by_series * _spread(shares))


def _series_factors(misses: Floats) -> Floats:
    """Say how far each series misses against the typical one, drawn towards 1."""
    _, steps, _ = misses.shape
    known = ~np.isnan(misses)
    typical = np.nansum(misses) / known.sum() + _TINY
    missed = np.nansum(misses / typical, axis=(0, 1)) / steps
    origins = known.sum(axis=(0, 1)) / steps
    return np.asarray((missed + _PRIOR_ORIGINS) / (origins + _PRIOR_ORIGINS))


def _horizon_factors(misses: Floats) -> Floats:
    """Return for each step the miss that covers `_COVERAGE` of them. It never falls."""
    _, steps, _ = misses.shape
    has_outcomes = ~np.isnan(misses).all(axis=(0, 2))
    last_known = int(np.flatnonzero(has_outcomes)[-1])
    reach = max(steps // _POOLED_PARTS, 1)
    factors = []
    for step in range(steps):
        nearest = min(step, last_known)
        pool = misses[:, max(nearest - reach, 0) : nearest + reach + 1]
        beyond = ((step + 1) / (nearest + 1)) ** _HORIZON_POWER
        factors.append(np.nanquantile(pool, _COVERAGE) * beyond)
    return np.maximum.accumulate(factors)
