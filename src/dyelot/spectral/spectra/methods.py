"""The reduction methods, and the choice of their sizes on held-out rows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from dyelot.errors import InputError
from dyelot.numeric.clustering import Floats
from dyelot.settings import ReductionSettings
from dyelot.spectral.spectra import local, pca
from dyelot.spectral.spectra.codebook import Codebook, Codes, decode
from dyelot.spectral.spectra.colorimetry import Singles
from dyelot.spectral.spectra.grids import has_colour
from dyelot.spectral.spectra.loss import COLOUR_WEIGHT
from dyelot.spectral.spectra.scores import Scores, score


class Method(NamedTuple):
    """`fit(spectra, wavelengths, size, clusters)` and `encode(codebook, spectra)`."""

    fit: Callable[[Singles, Floats, float, int], Codebook]
    encode: Callable[[Codebook, Singles], Codes]


def _paper_method(name: str) -> Method:
    return Method(partial(pca.fit, method=name), partial(pca.encode, method=name))


METHODS = {
    "local": Method(local.fit, local.encode),
    "sc-pca": _paper_method("sc-pca"),
    "cc-pca": _paper_method("cc-pca"),
    "pca": _paper_method("pca"),
}

_MOST_CLUSTERS = 64  # unless the user asks for more
_ROWS_A_CLUSTER = 3  # on average, at least
_CLEARLY = 0.95  # held-out losses are noisy, so half the clusters must do this much better
_USUAL_COMPONENTS = 3
_COMPONENTS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20)  # tried in turn for `max_delta_e`
_HELD_OUT, _FEWEST = 0.2, 5  # the share of rows held out, if there are at least this many
_MOST_ROWS, _MOST_VALUES = 5000, 4_000_000  # in the sample that a fit uses
_ENOUGH_ROWS = 400  # but it may have this many rows, however fine the grid


class Fitted(NamedTuple):
    """A codebook, with its scores on rows that it had not seen, if there were any to spare."""

    book: Codebook
    held_out: Scores | None


class _Trial(NamedTuple):
    book: Codebook
    held_out: Scores


_Try = Callable[[float, int], _Trial]
"""Fits with a size and a count of clusters. It remembers its results."""


def sample_size(bands: int) -> int:
    """Return the most rows that a fit uses. More would lower its errors by a percent or so."""
    return max(min(_MOST_ROWS, _MOST_VALUES // bands), _ENOUGH_ROWS)


def most_clusters(rows: int) -> int:
    """Return the most clusters that are tried on so many rows."""
    return min(_MOST_CLUSTERS, rows // _ROWS_A_CLUSTER)


def _loss(scores: Scores) -> float:
    return float(np.hypot(scores.rmse, COLOUR_WEIGHT * np.nan_to_num(scores.delta_e)).mean())


def fit_codebook(spectra: Singles, wavelengths: Floats, settings: ReductionSettings) -> Fitted:
    """Choose what the settings leave open, and fit. The same rows always give the same model."""
    with threadpool_limits(1):  # threads would slow such small products, and vary their rounding
        return _fit(spectra, wavelengths, settings)


def _fit(spectra: Singles, wavelengths: Floats, settings: ReductionSettings) -> Fitted:
    method = METHODS[settings.method]
    limit = settings.max_delta_e
    if limit and not has_colour(wavelengths):
        raise InputError("max_delta_e needs spectra that cover the visible. Give components.")
    most_rows = sample_size(len(wavelengths))
    order = np.random.default_rng(0).permutation(len(spectra))[:most_rows]
    size = settings.variance or settings.components or _USUAL_COMPONENTS
    if len(order) < _FEWEST:
        return Fitted(method.fit(spectra, wavelengths, size, settings.clusters or 1), None)
    held, seen = np.split(spectra[order], [round(_HELD_OUT * len(order))])

    @cache
    def trial(size: float, k: int) -> _Trial:
        book = method.fit(seen, wavelengths, size, k)
        restored = decode(book, method.encode(book, held))
        scores = score(held, restored, wavelengths, settings.illuminant, settings.observer)
        return _Trial(book, scores)

    k = settings.clusters or (1 if settings.method == "pca" else most_clusters(len(seen)))
    if limit:
        size = _fewest_components(trial, k, limit)
    if not settings.clusters and k > 1:
        k = _halve_clusters(trial, size, k, limit)
    best = trial(size, k)
    if len(order) == most_rows:  # there are rows enough without the held-out
        return Fitted(best.book, best.held_out)
    return Fitted(method.fit(spectra, wavelengths, size, k), best.held_out)


def _fewest_components(trial: _Try, k: int, limit: float) -> int:
    """Return the first size that holds every held-out row within `limit`, or else the largest."""
    for components in _COMPONENTS:
        if trial(components, k).held_out.delta_e.max() <= limit:
            return components
    return _COMPONENTS[-1]


def _halve_clusters(trial: _Try, size: float, k: int, limit: float | None) -> int:
    """Halve `k` for as long as that is clearly better, and keeps within any `limit`."""
    with ThreadPoolExecutor() as pool:  # the first two are nearly always all that is needed
        list(pool.map(partial(trial, size), [k, k // 2]))
    while k > 1:
        now, fewer = trial(size, k).held_out, trial(size, k // 2).held_out
        if _loss(fewer) > _CLEARLY * _loss(now):
            break
        if limit and fewer.delta_e.max() > limit:
            break
        k //= 2
    return k
