"""Put an 80% range around planned units, and fit its width to the misses of past seasons.

A share's error is taken to be normal after the arcsine square root transform. So a range reaches
further up than down, and that of a small, uncertain row starts at zero.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dyelot.analysis.demand.arrays import Floats, Numbers

_COVERAGE, _STANDARD_ERRORS = 0.8, 1.2816  # of a range, and on either side of its middle
_WIDTHS = 2.0 ** np.linspace(-2, 2, 17)  # the multiples of the modelled error that are tried
_MIN_UNITS = 5  # a smaller row's range is mostly rounding, and says little about the width
_MAX_ROWS = 3000  # of past seasons, with which to fit the width
_PRIOR_ROWS = 20  # the weight of the modelled error, against those rows


class Shares(NamedTuple):
    """Some rows' forecast shares of a season's demand."""

    mean: Floats
    error: Floats
    """The standard error of each share's log odds, apart from the chance in counting units."""


def likely_range(shares: Shares, total: Floats | int) -> tuple[Numbers, Numbers]:
    """Return the 10th and 90th percentiles of each row's units, if `total` are wanted in all."""
    angle = np.arcsin(np.sqrt(shares.mean.clip(0, 1)))
    variance = (shares.error**2 * shares.mean * (1 - shares.mean) + 1 / total) / 4
    margin = _STANDARD_ERRORS * np.sqrt(variance.clip(0))
    margin *= (shares.mean > 0) & (shares.mean < 1)
    low, high = (np.sin(own.clip(0, np.pi / 2)) ** 2 for own in (angle - margin, angle + margin))
    return np.rint(total * low).astype(np.int64), np.rint(total * high).astype(np.int64)


def fit_width(seasons: Sequence[tuple[Shares, Floats]]) -> float:
    """Return the multiple of the errors with which the ranges would have held 80% of the time.

    Each past season has its forecast, and the units that were wanted.
    """
    columns = [[*shares, units, np.full(len(units), units.sum())] for shares, units in seasons]
    rows = np.hstack([np.zeros((4, 0)), *map(np.array, columns)])
    rows = rows[:, (rows[0] * rows[3] >= _MIN_UNITS) & (rows[0] < 1)]
    mean, error, units, total = rows[:, :: rows.shape[1] // _MAX_ROWS + 1]
    if not len(mean):
        return 1.0
    low, high = likely_range(Shares(mean, _WIDTHS[:, None] * error), total)
    held = ((low <= units.round()) & (units.round() <= high)).mean(axis=1)
    width = np.interp(_COVERAGE, held, np.log(_WIDTHS))
    return float(np.exp(width * len(mean) / (len(mean) + _PRIOR_ROWS)))
