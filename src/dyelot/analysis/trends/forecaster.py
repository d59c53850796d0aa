"""Forecast seasonal time series, with prediction intervals that are calibrated by a backtest.

A forecast is a smoothed seasonal profile plus a level. The level starts at a fast exponentially
weighted mean and decays towards a slow one, so the effect of a recent jump fades.

A history has the shape (periods, series), with no gaps. Durations below are in years, so that one
set of constants serves both weekly and monthly data. The constants were tuned on the first four
years of the HERMES series and on the monthly shares of H&M's colour families.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_SEASON_BANDWIDTH_YEARS = 0.045  # sigma of the Gaussian kernel that smooths the seasonal profile
_YEARLY_DECAY = 0.7  # a year's weight in the seasonal profile, relative to the following year
_FAST_HALF_LIFE_YEARS = 0.04  # of the fast level
_SLOW_HALF_LIFE_YEARS = 0.25  # of the slow level
_DAMPING_HALF_LIFE_YEARS = 0.08  # of the fast level's weight, as the horizon grows
_MIN_SEASON_SCALE = 0.2  # bounds on the factor by which the seasonal component follows the trend
_MAX_SEASON_SCALE = 5
_MAX_HISTORY_YEARS = 5
_BACKTEST_YEARS = 2  # the backtest's forecast origins go back this far

_INTERVAL_COVERAGE = 0.8
_VARIANCE_EXPONENT = 0.6  # a share's error grows with this power of its binomial variance
_MIN_ERROR_SCALE = 0.01  # so that a forecast share of zero still has an interval
_PRIOR_ORIGINS = 6  # the weight of the average series' error, in origins, as a prior for each one
_POOLING_DIVISOR = 6  # a horizon pools its errors with the horizons within (steps / this) of it
_HORIZON_EXPONENT = 0.3  # beyond the backtest's longest horizon, errors grow with this power

_WEIGHTS_CACHE_SIZE = 128  # every category's backtest needs the same seasonal weights
_EPSILON = 1e-12  # prevents division by zero


def _exponentially_weighted_mean(history: Floats, half_life: float) -> Floats:
    """Return each series' level: a mean whose weights halve every `half_life` periods back."""
    weights = 0.5 ** (np.arange(len(history))[::-1] / half_life)
    level: Floats = weights @ history / weights.sum()
    return level


def _moving_average_trend(history: Floats, periods_per_year: int) -> Floats:
    """Return each series' trend as a centred moving average over one year.

    Near either end of the history, the window is the first or the last whole year.
    """
    count = len(history)
    totals = np.cumsum(np.vstack([np.zeros_like(history[:1]), history]), axis=0)
    starts = (np.arange(count) - periods_per_year // 2).clip(0, count - periods_per_year)
    trend: Floats = (totals[starts + periods_per_year] - totals[starts]) / periods_per_year
    return trend


@lru_cache(maxsize=_WEIGHTS_CACHE_SIZE)
def _seasonal_weights(history_length: int, periods_per_year: int, steps: int) -> Floats:
    """Return the kernel smoother that estimates each past and future period's seasonal component.

    The shape is (history_length + steps, history_length), and each row sums to 1. A past period
    weighs more the nearer it is in time of year (by a Gaussian kernel), and the more recent it is.
    """
    past = np.arange(history_length)
    past_and_future = np.arange(history_length + steps)
    half_year = periods_per_year / 2
    circular_lag = (past_and_future[:, None] - past + half_year) % periods_per_year - half_year
    years_apart = np.abs(circular_lag) / periods_per_year
    nearness = np.exp(-0.5 * (years_apart / _SEASON_BANDWIDTH_YEARS) ** 2)
    recency = _YEARLY_DECAY ** ((history_length - past) / periods_per_year)
    weights: Floats = nearness * recency
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def _seasonal_component(history: Floats, periods_per_year: int, steps: int) -> Floats:
    """Return each series' seasonal deviation from its trend, over the history and `steps` beyond.

    The shape is (periods + steps, series). The deviation grows and shrinks in proportion to the
    trend. It is zero if the history is shorter than a year.
    """
    count, series = history.shape
    if count < periods_per_year:
        return np.zeros((count + steps, series))
    trend = _moving_average_trend(history, periods_per_year)
    weights = _seasonal_weights(count, periods_per_year, steps)
    extended_trend = trend[np.arange(count + steps).clip(max=count - 1)]
    scale = (extended_trend + _EPSILON) / (weights @ trend + _EPSILON)
    seasonal: Floats = (
        weights @ (history - trend) * scale.clip(_MIN_SEASON_SCALE, _MAX_SEASON_SCALE)
    )
    return seasonal


def forecast(history: Floats, periods_per_year: int, steps: int) -> Floats:
    """Forecast the next `steps` periods of non-negative series, as a level plus a seasonal profile.

    `history` has the shape (periods, series), and the result (steps, series). The level starts at a
    fast-moving mean of the seasonally adjusted history, and decays towards a slow-moving mean.
    """
    history = history[-_MAX_HISTORY_YEARS * periods_per_year :]
    seasonal = _seasonal_component(history, periods_per_year, steps)
    adjusted = history - seasonal[: len(history)]
    fast_level = _exponentially_weighted_mean(adjusted, _FAST_HALF_LIFE_YEARS * periods_per_year)
    slow_level = _exponentially_weighted_mean(adjusted, _SLOW_HALF_LIFE_YEARS * periods_per_year)
    years_ahead = np.arange(1, steps + 1)[:, None] / periods_per_year
    level = slow_level + (fast_level - slow_level) * 0.5 ** (years_ahead / _DAMPING_HALF_LIFE_YEARS)
    return np.asarray(level + seasonal[len(history) :]).clip(0)


def forecast_shares(history: Floats, periods_per_year: int, steps: int) -> Floats:
    """Forecast each series as `forecast` does, and normalise each period's shares to sum to 1."""
    shares = forecast(history, periods_per_year, steps) + _EPSILON
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class Backtest(NamedTuple):
    """The absolute errors of past forecasts, for the model and for two naive baselines.

    Every array has the shape (origins, steps, series), where an origin is the period from which a
    forecast was made. An error is NaN where the actual value or the forecast does not exist.
    """

    model_errors: Floats
    last_value_errors: Floats
    """Of the naive forecast, which repeats the last known value."""
    last_year_errors: Floats
    """Of the seasonal naive forecast, which repeats the value of a year before."""
    forecasts: Floats
    """The model's forecasts themselves."""


def backtest(history: Floats, periods_per_year: int, steps: int) -> Backtest:
    """Run a rolling-origin backtest of `forecast_shares` over the last two years of a history.

    Each forecast uses only the periods before its origin.
    """
    period_count, series_count = history.shape
    # Seasonal forecasts need a year of history, so origins in the first year are skipped if enough
    # remain: a quarter of a year of origins that can be checked at every horizon.
    can_skip_first_year = period_count >= periods_per_year + periods_per_year // 4 + steps
    first_origin = periods_per_year if can_skip_first_year else 1
    origins = np.arange(
        max(first_origin, period_count - _BACKTEST_YEARS * periods_per_year), period_count
    )
    targets = origins[:, None] + np.arange(steps)
    # Periods outside the history must read as NaN. Those after it index the NaN rows directly, and
    # those before it have negative indices, which wrap round to the same rows.
    padded = np.vstack([history, np.full((steps + periods_per_year, series_count), np.nan)])
    actuals = padded[targets]
    forecasts = np.array(
        [forecast_shares(history[:origin], periods_per_year, steps) for origin in origins]
    )
    return Backtest(
        model_errors=np.abs(actuals - forecasts),
        last_value_errors=np.abs(actuals - history[origins - 1, None]),
        last_year_errors=np.abs(actuals - padded[targets - periods_per_year]),
        forecasts=forecasts,
    )


def _error_scale(shares: Floats) -> Floats:
    """Return the typical size of the forecast error for each share, up to a constant factor.

    It is a power of the binomial variance, so a small share has a larger relative error.
    """
    return np.asarray((shares * (1 - shares)).clip(0) ** _VARIANCE_EXPONENT + _MIN_ERROR_SCALE)


def interval_half_widths(past: Backtest, shares: Floats) -> Floats:
    """Return the half-width of an 80% prediction interval around each forecast share.

    `shares` and the result have the shape (steps, series). The widths come from the errors of the
    backtest `past`. Those errors are few, so they are pooled over series and over nearby horizons.
    """
    scaled_errors = past.model_errors / _error_scale(past.forecasts)
    by_series = _relative_error_by_series(scaled_errors)
    by_horizon = _error_quantile_by_horizon(scaled_errors / by_series)
    return np.asarray(by_horizon[:, None] * by_series * _error_scale(shares))


def _relative_error_by_series(errors: Floats) -> Floats:
    """Return each series' mean error relative to the mean of all series, shrunk towards 1.

    `errors` has the shape (origins, steps, series), with NaN where an error is unknown. The
    shrinkage acts as if each series had `_PRIOR_ORIGINS` more forecasts, all with average error.
    """
    _, steps, _ = errors.shape
    is_known = ~np.isnan(errors)
    mean_error = np.nansum(errors) / is_known.sum() + _EPSILON
    relative_error_sum = np.nansum(errors / mean_error, axis=(0, 1)) / steps
    origin_count = is_known.sum(axis=(0, 1)) / steps
    return np.asarray((relative_error_sum + _PRIOR_ORIGINS) / (origin_count + _PRIOR_ORIGINS))


def _error_quantile_by_horizon(errors: Floats) -> Floats:
    """Return the `_INTERVAL_COVERAGE` quantile of the forecast errors at each horizon.

    `errors` has the shape (origins, steps, series). Each horizon is pooled with its neighbours, and
    horizons without any known error are extrapolated. The result never decreases with the horizon.
    """
    _, steps, _ = errors.shape
    has_errors = ~np.isnan(errors).all(axis=(0, 2))
    last_known_step = int(np.flatnonzero(has_errors)[-1])
    radius = max(steps // _POOLING_DIVISOR, 1)
    quantiles = []
    for step in range(steps):
        known_step = min(step, last_known_step)
        pooled = errors[:, max(known_step - radius, 0) : known_step + radius + 1]
        extrapolation = ((step + 1) / (known_step + 1)) ** _HORIZON_EXPONENT
        quantiles.append(np.nanquantile(pooled, _INTERVAL_COVERAGE) * extrapolation)
    return np.maximum.accumulate(quantiles)
