"""The registry of reduction methods, and the choice of a model's size on held-out spectra."""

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
from dyelot.spectral.spectra.colorimetry import Float32Array
from dyelot.spectral.spectra.grids import covers_visible_range
from dyelot.spectral.spectra.loss import COLOUR_WEIGHT
from dyelot.spectral.spectra.scores import Scores, score_reconstruction


class Method(NamedTuple):
    """A method of reducing spectra, as its two functions."""

    fit: Callable[[Float32Array, Floats, float, int], Codebook]
    """`fit(spectra, wavelengths, size, max_clusters)`. The size is a number of components or, if
    below 1, a fraction of variance."""
    encode: Callable[[Codebook, Float32Array], Codes]
    """`encode(codebook, spectra)`."""


def _pca_method(name: str) -> Method:
    """Return the fit and encode functions of `pca`, `sc-pca` or `cc-pca`."""
    return Method(partial(pca.fit, method=name), partial(pca.encode, method=name))


METHODS = {
    "local": Method(local.fit, local.encode),
    "sc-pca": _pca_method("sc-pca"),
    "cc-pca": _pca_method("cc-pca"),
    "pca": _pca_method("pca"),
}

_MAX_CLUSTERS = 64  # unless the user asks for more
_MIN_MEAN_ROWS_PER_CLUSTER = 3
# Held-out losses are noisy, so the clusters are halved only if the loss falls to this fraction.
_MAX_LOSS_RATIO_TO_HALVE = 0.95
_DEFAULT_COMPONENTS = 3
_COMPONENT_COUNTS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20)  # tried in turn for `max_delta_e`
_HELD_OUT_FRACTION, _MIN_ROWS_TO_HOLD_OUT = 0.2, 5
_MAX_SAMPLE_ROWS, _MAX_SAMPLE_VALUES = 5000, 4_000_000  # limits of the sample that a fit uses
_MIN_SAMPLE_ROWS = 400  # the sample may have this many rows, however many bands there are


class FitResult(NamedTuple):
    """A fitted codebook, with the scores of a trial fit on held-out spectra."""

    codebook: Codebook
    held_out: Scores | None
    """None if there were too few spectra to hold any out."""


class _Trial(NamedTuple):
    """A codebook fitted to the training spectra, with its scores on the held-out spectra."""

    codebook: Codebook
    held_out: Scores


_RunTrial = Callable[[float, int], _Trial]
"""Fits and scores a codebook, given a size and a number of clusters. Its results are cached."""


def max_sample_rows(bands: int) -> int:
    """Return the largest number of spectra that a model is fitted to, given their number of bands.

    More spectra would lower the model's errors by only about 1%.
    """
    return max(min(_MAX_SAMPLE_ROWS, _MAX_SAMPLE_VALUES // bands), _MIN_SAMPLE_ROWS)


def max_clusters_for(row_count: int) -> int:
    """Return the largest number of clusters to try when fitting `row_count` spectra."""
    return min(_MAX_CLUSTERS, row_count // _MIN_MEAN_ROWS_PER_CLUSTER)


def _mean_loss(scores: Scores) -> float:
    """Return the mean of sqrt(RMSE² + (weight × dE00)²). A missing dE00 counts as 0."""
    return float(np.hypot(scores.rmse, COLOUR_WEIGHT * np.nan_to_num(scores.delta_e)).mean())


def fit_codebook(
    spectra: Float32Array, wavelengths: Floats, settings: ReductionSettings
) -> FitResult:
    """Fit a model that compresses spectra, and return its curves (the codebook) and its scores.

    If the settings do not fix the number of clusters, it is chosen on held-out spectra. So is the
    number of components, if `max_delta_e` is set. The same spectra always give the same codebook.
    """
    with threadpool_limits(1):  # threads would slow such small products, and vary their rounding
        return _select_and_fit(spectra, wavelengths, settings)


def _select_and_fit(
    spectra: Float32Array, wavelengths: Floats, settings: ReductionSettings
) -> FitResult:
    """Fit a model of spectra, and return its curves with its scores on held-out spectra.

    The held-out spectra also decide the number of clusters, unless the settings fix it, and the
    number of components, if `max_delta_e` is set. With too few spectra to hold any out, nothing is
    chosen and the scores are None.
    """
    method = METHODS[settings.method]
    max_delta_e = settings.max_delta_e
    if max_delta_e and not covers_visible_range(wavelengths):
        raise InputError(
            "`max_delta_e` limits the colour error, but these spectra do not cover enough of the "
            "visible range (450-650 nm) to have a colour. Leave out `max_delta_e`, and set the "
            "model's size with `components` instead."
        )
    max_rows = max_sample_rows(len(wavelengths))
    sample = np.random.default_rng(0).permutation(len(spectra))[:max_rows]
    # The number of components or, if below 1, the fraction of variance to explain.
    size = settings.variance or settings.components or _DEFAULT_COMPONENTS
    if len(sample) < _MIN_ROWS_TO_HOLD_OUT:
        return FitResult(method.fit(spectra, wavelengths, size, settings.clusters or 1), None)
    held_out, training = np.split(spectra[sample], [round(_HELD_OUT_FRACTION * len(sample))])

    @cache
    def run_trial(size: float, clusters: int) -> _Trial:
        """Fit a codebook to the training spectra, and score it on the held-out spectra."""
        codebook = method.fit(training, wavelengths, size, clusters)
        reconstructed = decode(codebook, method.encode(codebook, held_out))
        scores = score_reconstruction(
            held_out, reconstructed, wavelengths, settings.illuminant, settings.observer
        )
        return _Trial(codebook, scores)

    clusters = settings.clusters or (
        1 if settings.method == "pca" else max_clusters_for(len(training))
    )
    if max_delta_e:
        size = _choose_component_count(run_trial, clusters, max_delta_e)
    if not settings.clusters and clusters > 1:
        clusters = _choose_cluster_count(run_trial, size, clusters, max_delta_e)
    best = run_trial(size, clusters)
    if len(sample) == max_rows:  # the training spectra are enough, so there is no need to refit
        return FitResult(best.codebook, best.held_out)
    return FitResult(method.fit(spectra, wavelengths, size, clusters), best.held_out)


def _choose_component_count(run_trial: _RunTrial, clusters: int, max_delta_e: float) -> int:
    """Return the fewest components that keep every held-out spectrum within `max_delta_e`.

    If none of the counts that are tried is enough, the largest is returned.
    """
    for components in _COMPONENT_COUNTS:
        if run_trial(components, clusters).held_out.delta_e.max() <= max_delta_e:
            return components
    return _COMPONENT_COUNTS[-1]


def _choose_cluster_count(
    run_trial: _RunTrial, size: float, clusters: int, max_delta_e: float | None
) -> int:
    """Halve the number of clusters while that clearly lowers the held-out loss, and return it.

    `run_trial(size, clusters)` fits a model and scores it on held-out spectra. `size` is the number
    of components or, if below 1, the fraction of variance to explain. Halving also stops if it
    would leave a held-out spectrum with a colour error above `max_delta_e`.
    """
    # The first two trials are nearly always enough, so they are run in parallel to fill the cache.
    with ThreadPoolExecutor() as pool:
        list(pool.map(partial(run_trial, size), [clusters, clusters // 2]))
    while clusters > 1:
        current = run_trial(size, clusters).held_out
        halved = run_trial(size, clusters // 2).held_out
        if _mean_loss(halved) > _MAX_LOSS_RATIO_TO_HALVE * _mean_loss(current):
            break
        if max_delta_e and halved.delta_e.max() > max_delta_e:
            break
        clusters //= 2
    return clusters
