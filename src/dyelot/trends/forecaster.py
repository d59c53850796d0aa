"""Forecast seasonal series: a smoothed seasonal profile on a level that forgets its last jump.

Histories have shape (periods, series), with no gaps. Times below are in years, so that one set of
constants serves weeks and months. They were chosen on the first four years of the HERMES series
and on H&M's monthly family shares.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_SEASON_WIDTH = 0.045  # the bell that smooths the profile
_OLDER_YEAR = 0.7  # the weight of a year in the profile, against the year after it
_FAST, _SLOW = 0.04, 0.25  # half-lives of the two levels
_FADE = 0.08  # half-life of the fast level's say in the forecast
_COVERAGE = 0.8


def _level(history: Floats, half_life: float) -> Floats:
    weights = 0.5 ** (np.arange(len(history))[::-1] / half_life)
    level: Floats = weights @ history / weights.sum()
    return level


def _season(history: Floats, year: int, steps: int) -> Floats:
    """Return the seasonal swing, past and future. It grows and shrinks with its series."""
    count = len(history)
    if count < year:
        return np.zeros((count + steps, history.shape[1]))
    past, every = np.arange(count), np.arange(count + steps)
    totals, window = (
        np.cumsum(np.vstack([0 * history[:1], history]), axis=0),
        (past - year // 2).clip(0, count - year),
    )
    trend = (totals[window + year] - totals[window]) / year
    apart = np.abs((every[:, None] - past + year / 2) % year - year / 2) / year
    weights = np.exp(-0.5 * (apart / _SEASON_WIDTH) ** 2) * _OLDER_YEAR ** ((count - past) / year)
    weights /= weights.sum(axis=1, keepdims=True)
    growth = ((trend[every.clip(max=count - 1)] + 1e-12) / (weights @ trend + 1e-12)).clip(0.2, 5)
    swing: Floats = weights @ (history - trend) * growth
    return swing


def forecast(history: Floats, year: int, steps: int) -> Floats:
    """Return the next `steps` periods of series that cannot be negative."""
    history = history[-5 * year :]
    season = _season(history, year, steps)
    fast, slow = (_level(history - season[: len(history)], life * year) for life in (_FAST, _SLOW))
    ahead = np.arange(1, steps + 1)[:, None] / year
    return np.asarray(slow + (fast - slow) * 0.5 ** (ahead / _FADE) + season[len(history) :]).clip(
        0
    )


def forecast_shares(history: Floats, year: int, steps: int) -> Floats:
    """Forecast shares that sum to 1."""
    shares = forecast(history, year, steps) + 1e-12
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class Backtest(NamedTuple):
    """Misses of shape (origins, steps, series), NaN without an outcome or a forecast."""

    ours: Floats
    last_value: Floats
    last_year: Floats
    forecasts: Floats


def backtest(history: Floats, year: int, steps: int) -> Backtest:
    """Forecast from each origin of the last two years, with only what was known then."""
    count = len(history)
    first = max(year if count >= year + year // 4 + steps else 1, count - 2 * year)
    origins, padded = (
        np.arange(first, count),
        np.vstack([history, np.full((steps + year, history.shape[1]), np.nan)]),
    )
    targets = origins[:, None] + np.arange(steps)
    made = np.array([forecast_shares(history[:origin], year, steps) for origin in origins])
    # An index before the start wraps round to the NaN at the end.
    guesses = made, history[origins - 1, None], padded[targets - year]
    ours, last_value, last_year = (np.abs(padded[targets] - guess) for guess in guesses)
    return Backtest(ours, last_value, last_year, made)


def _spread(shares: Floats) -> Floats:
    """Say how far a share is apt to miss, up to a factor: small ones by relatively more."""
    return np.asarray((shares * (1 - shares)).clip(0) ** 0.6 + 0.01)


def margins(trial: Backtest, shares: Floats) -> Floats:
    """Return the half-width of an 80% interval round `shares`, from the backtest's misses.

    Misses are few, so they are pooled over series and over neighbouring horizons.
    """
    scaled = trial.ours / _spread(trial.forecasts)
    known, steps = ~np.isnan(scaled), len(shares)
    typical = np.nansum(scaled) / known.sum() + 1e-12
    own = (np.nansum(scaled / typical, axis=(0, 1)) / steps + 6) / (
        known.sum(axis=(0, 1)) / steps + 6
    )
    reach, factors = max(steps // 6, 1), []
    for step in range(steps):
        nearest = min(step, int(np.flatnonzero(known.any(axis=(0, 2)))[-1]))
        pool = (scaled / own)[:, max(nearest - reach, 0) : nearest + reach + 1]
        factors.append(np.nanquantile(pool, _COVERAGE) * ((step + 1) / (nearest + 1)) ** 0.3)
    return np.asarray(np.maximum.accumulate(factors)[:, None] * own * _spread(shares))
