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
from dyelot.spectra import local, pca
from dyelot.spectra.codebook import Codebook, Codes, decode
from dyelot.spectra.colorimetry import Singles, has_colour
from dyelot.spectra.loss import COLOUR_WEIGHT
from dyelot.spectra.scores import Scores, score


class Method(NamedTuple):
    """`fit(spectra, wavelengths, size, clusters)` and `encode(codebook, spectra)`."""

    fit: Callable[[Singles, Floats, float, int], Codebook]
    encode: Callable[[Codebook, Singles], Codes]


METHODS = {
    "local": Method(local.fit, local.encode),
    **{
        name: Method(partial(pca.fit, method=name), partial(pca.encode, method=name))
        for name in ("sc-pca", "cc-pca", "pca")
    },
}

_MOST_CLUSTERS = 64  # unless the user asks for more
_CLEARLY = 0.95  # held-out losses are noisy, so half the clusters must do this much better
_COMPONENTS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20)  # tried in turn for `max_delta_e`
_HELD_OUT, _FEWEST = 0.2, 5  # the share of rows held out, if there are at least this many


class Fitted(NamedTuple):
    """A codebook, with its scores on rows that it had not seen, if there were any to spare."""

    book: Codebook
    held_out: Scores | None


def sample_size(bands: int) -> int:
    """Return the most rows that a fit uses. More would lower its errors by a percent or so."""
    return max(min(5000, 4_000_000 // bands), 400)


def _loss(scores: Scores) -> float:
    return float(np.hypot(scores.rmse, COLOUR_WEIGHT * np.nan_to_num(scores.delta_e)).mean())


def fit_codebook(spectra: Singles, wavelengths: Floats, settings: ReductionSettings) -> Fitted:
    """Choose what the settings leave open, and fit. The same rows always give the same model."""
    with threadpool_limits(1):  # threads would slow such small products, and vary their rounding
        return _fit(spectra, wavelengths, settings)


def _fit(spectra: Singles, wavelengths: Floats, settings: ReductionSettings) -> Fitted:
    method, limit = METHODS[settings.method], settings.max_delta_e
    if limit and not has_colour(wavelengths):
        raise InputError("max_delta_e needs spectra that cover the visible. Give components.")
    order = np.random.default_rng(0).permutation(len(spectra))[: sample_size(len(wavelengths))]
    size = settings.variance or settings.components or 3
    if len(order) < _FEWEST:
        return Fitted(method.fit(spectra, wavelengths, size, settings.clusters or 1), None)
    held, seen = np.split(spectra[order], [round(_HELD_OUT * len(order))])

    @cache
    def trial(size: float, k: int) -> tuple[Codebook, Scores]:
        book = method.fit(seen, wavelengths, size, k)
        restored = decode(book, method.encode(book, held))
        return book, score(held, restored, wavelengths, settings.illuminant, settings.observer)

    k = settings.clusters or (
        1 if settings.method == "pca" else min(_MOST_CLUSTERS, len(seen) // 3)
    )
    for tried in _COMPONENTS if limit else ():
        size = tried
        if trial(size, k)[1].delta_e.max() <= (limit or 0):
            break
    with ThreadPoolExecutor() as pool:  # the first two are nearly always all that is needed
        best, *_ = pool.map(
            partial(trial, size), [k, k // 2][: 1 + (not settings.clusters and k > 1)]
        )
    while not settings.clusters and k > 1:
        fewer = trial(size, k // 2)
        if _loss(fewer[1]) > _CLEARLY * _loss(best[1]) or (
            limit and fewer[1].delta_e.max() > limit
        ):
            break
        k, best = k // 2, fewer
    if len(order) == sample_size(len(wavelengths)):  # there are rows enough without the held-out
        return Fitted(*best)
    return Fitted(method.fit(spectra, wavelengths, size, k), best[1])
