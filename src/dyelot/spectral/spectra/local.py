"""The default reduction method, `local`: a small quadratic model of each cluster of spectra.

Each cluster's model is a *patch*: a low-dimensional surface in the square root of reflectance. The
fit starts from the clusters of `sc-pca`. K-subspaces then fits a linear patch to each cluster under
the loss in `loss.py`, with each spectrum softly assigned to its nearest patches. Last, ridge
regression adds quadratic terms, which curve the patches.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.clustering import Floats
from dyelot.spectral.spectra import loss, pca
from dyelot.spectral.spectra.codebook import (
    Codebook,
    Codes,
    count_quadratic_terms,
    design_matrix,
    rows_by_cluster,
)
from dyelot.spectral.spectra.colorimetry import Float32Array
from dyelot.spectral.spectra.gauss_newton import GaussNewtonEncoder

# These were tuned on two folds of the five public datasets that have 400 spectra or more.
_PRINCIPAL_AXES = 16  # linear patches are fitted within this many principal axes
_K_SUBSPACES_ITERATIONS, _QUADRATIC_ITERATIONS = 14, 3
_PATCHES_PER_SPECTRUM = 8  # each spectrum helps to fit this many of its nearest patches
_PRIOR_WEIGHT = 0.1  # the weight, in spectra, of the pooled covariance in each patch's covariance
_LINEAR_RIDGE, _QUADRATIC_RIDGE = 0.02, 0.3  # penalties for departing from the linear patch

_GAUSS_NEWTON_STEPS = 2  # taken to encode the spectra before each regression
# These only keep divisions and factorisations defined.
_MIN_LOSS, _MIN_WEIGHT, _MIN_VARIANCE = 1e-7, 1e-6, 1e-6
_POOLED_JITTER, _METRIC_JITTER = 1e-9, 1e-5


def _inverse_loss_weights(losses: Float32Array) -> Float32Array:
    """Return weights in inverse proportion to `losses` (n, candidates). Each row sums to 1."""
    inverse = 1 / (losses + np.float32(_MIN_LOSS))
    weights: Float32Array = inverse / inverse.sum(axis=1, keepdims=True)
    return weights


def _fit_k_subspaces(
    points: Float32Array, metrics: Float32Array, labels: NDArray[np.uint8], components: int
) -> tuple[Floats, Floats]:
    """Fit an affine subspace (a linear patch) to each cluster, by K-subspaces with soft assignment.

    `points` has shape (n, d), and `labels` gives their starting clusters. `metrics`, of shape
    (n, d, d), defines the loss to minimise: an error e at point i costs `e @ metrics[i] @ e`.

    Returns the means (k, d) and the directions (k, components, d) of the k subspaces. The
    directions are scaled so that coefficients have unit variance.
    """
    n, d = points.shape
    k = int(labels.max()) + 1
    weights = np.eye(k, dtype=np.float32)[labels]
    outer_products = (points[:, :, None] * points[:, None]).reshape(n, -1)
    pooled_covariance = outer_products.mean(axis=0).reshape(d, d) + _POOLED_JITTER * np.eye(d)
    metrics = metrics.reshape(n, -1)
    for iterations_left in reversed(range(_K_SUBSPACES_ITERATIONS)):
        weights += np.float32(_MIN_WEIGHT)
        total_weight = weights.sum(axis=0, dtype=np.float64)[:, None, None]
        means = weights.T @ points / total_weight[:, 0]
        second_moments = (weights.T @ outer_products).reshape(k, d, d)
        scatter = second_moments - total_weight * means[:, :, None] * means[:, None]
        covariance = (scatter + _PRIOR_WEIGHT * pooled_covariance) / (total_weight + _PRIOR_WEIGHT)
        # Run PCA on each patch, in the space in which its mean metric is Euclidean distance.
        mean_metric = (weights.T @ metrics).reshape(k, d, d) / total_weight
        cholesky = np.linalg.cholesky(mean_metric + _METRIC_JITTER * np.eye(d))
        variances, vectors = np.linalg.eigh(cholesky.mT @ covariance @ cholesky)
        if iterations_left:
            perpendiculars = cholesky @ vectors[:, :, : d - components]
            weights = _soft_assign(_subspace_losses(points, outer_products, means, perpendiculars))
    deviations = np.sqrt(pca.largest_first(variances, components)[:, None].clip(_MIN_VARIANCE))
    directions = np.linalg.solve(cholesky.mT, pca.largest_first(vectors, components) * deviations)
    return means, directions.mT


def _subspace_losses(
    points: Float32Array, outer_products: Float32Array, means: Floats, perpendiculars: Floats
) -> Float32Array:
    """Return the squared distance of each point from each of k subspaces, with shape (n, k).

    Each subspace is given by its mean and by `perpendiculars`, whose columns are the directions
    that lead out of it. The squared distance is |(point - mean) @ perpendiculars|². That is
    expanded into a quadratic, a linear and a constant term, so that the points' flattened
    `outer_products` can be reused.
    """
    distance_matrices = perpendiculars @ perpendiculars.mT
    matrix_times_mean = (distance_matrices @ means[:, :, None])[:, :, 0].astype(np.float32)
    quadratic = outer_products @ distance_matrices.reshape(len(means), -1).T.astype(np.float32)
    linear = 2 * points @ matrix_times_mean.T
    constant = (matrix_times_mean * means).sum(axis=1, dtype=np.float32)
    losses: Float32Array = quadratic - linear + constant
    return losses


def _soft_assign(losses: Float32Array) -> Float32Array:
    """Return the weight of each spectrum in each cluster, from `losses` of shape (n, clusters).

    A spectrum's few nearest clusters are weighted by inverse loss, and the other clusters get 0.
    """
    n, k = losses.shape
    rows = np.arange(n)[:, None]
    count = min(_PATCHES_PER_SPECTRUM, k)
    nearest = np.argpartition(losses, count - 1, axis=1)[:, :count]
    weights = np.zeros((n, k), np.float32)
    weights[rows, nearest] = _inverse_loss_weights(losses[rows, nearest].clip(0))
    return weights


def _loss_metrics(
    sqrt_spectra: Float32Array, wavelengths: Floats, axes: Float32Array
) -> Float32Array:
    """Return a (d, d) matrix for each spectrum that gives the loss of a small error in it.

    The loss is RMSE² plus a weighted dE00². For an error e in the coordinates of the d principal
    `axes`, the loss is about `e @ matrix @ e`. The result has shape (n, d, d).
    """
    n, bands = sqrt_spectra.shape
    d = len(axes)
    band_scale, colour_matrix = loss.linearise(sqrt_spectra, wavelengths)
    colour_matrix = (colour_matrix.reshape(-1, bands) @ axes.T).reshape(n, -1, d)
    axis_products = (axes[:, None] * axes).reshape(-1, bands)
    metrics: Float32Array = (band_scale**2 @ axis_products.T).reshape(n, d, d)
    metrics += colour_matrix.mT @ colour_matrix
    return metrics


def _refit_quadratic_patches(
    codebook: Codebook,
    encoder: GaussNewtonEncoder,
    sqrt_spectra: Float32Array,
    linear_curves: Float32Array,
) -> None:
    """Refit each cluster's curves in place to its nearby spectra, by weighted ridge regression.

    Each spectrum is first fitted in its few nearest clusters of the current model (`codebook`). It
    then counts towards each of them in inverse proportion to its loss there. The ridge penalty
    shrinks the new curves towards `linear_curves`, the model without quadratic terms.
    """
    fits = encoder.fit_candidates(codebook, _PATCHES_PER_SPECTRUM, _GAUSS_NEWTON_STEPS)
    candidates = fits.losses.shape[1]
    # From here on, the arrays have one row per fit of a spectrum in a cluster.
    weights = _inverse_loss_weights(fits.losses).ravel()
    coefficients = fits.coefficients.reshape(len(weights), -1)
    design = design_matrix(coefficients, curved=True).astype(np.float64)
    ridge = np.full(design.shape[1], _QUADRATIC_RIDGE)
    ridge[: 1 + codebook.components] = _LINEAR_RIDGE
    for cluster, fit_rows in rows_by_cluster(fits.clusters.ravel()):
        weighted = design[fit_rows].T * weights[fit_rows]
        right_side = (
            weighted @ sqrt_spectra[fit_rows // candidates]
            + ridge[:, None] * linear_curves[cluster]
        )
        codebook.curves[cluster] = np.linalg.solve(
            weighted @ design[fit_rows] + np.diag(ridge), right_side
        )


def _make_encoder(spectra: Float32Array, wavelengths: Floats) -> GaussNewtonEncoder:
    """Return an encoder that fits `spectra` under the default loss: RMSE plus colour error."""
    return GaussNewtonEncoder(spectra, loss.stacked_xyz_weights(wavelengths), loss.COLOUR_WEIGHT)


def encode(codebook: Codebook, spectra: Float32Array) -> Codes:
    """Encode each spectrum as the cluster and the coefficients that give the lowest loss."""
    return _make_encoder(spectra, codebook.wavelengths).encode(codebook)


def fit(spectra: Float32Array, wavelengths: Floats, size: float, max_clusters: int) -> Codebook:
    """Fit the `local` model: cluster the spectra, and fit a quadratic surface (a patch) to each.

    Each surface models the square root of reflectance. `size` is the number of components, which is
    the number of coefficients per spectrum. Flat surfaces are fitted first, then curved.
    """
    sqrt_spectra = loss.sqrt_reflectance(spectra)
    centre = sqrt_spectra.mean(axis=0)
    axes = pca.principal_axes(sqrt_spectra.astype(np.float64), max(_PRINCIPAL_AXES, 2 * int(size)))
    components = min(int(size), len(axes))
    axes_float32 = axes.astype(np.float32)
    points = (sqrt_spectra - centre) @ axes_float32.T  # each spectrum on the principal axes
    # For each point, the matrix that converts a small error to its loss.
    metrics = _loss_metrics(sqrt_spectra, wavelengths, axes_float32)
    _, labels = pca.cluster_spectra(spectra, wavelengths, "sc-pca", max_clusters)
    means, directions = _fit_k_subspaces(points, metrics, labels, components)

    patch_count = len(means)
    term_count = 1 + components + count_quadratic_terms(components)
    linear_curves = np.zeros((patch_count, term_count, len(centre)), np.float32)
    linear_curves[:, 0] = centre + means @ axes
    linear_curves[:, 1 : 1 + components] = directions @ axes
    no_centres = np.zeros((patch_count, 0), np.float32)
    codebook = Codebook(
        wavelengths, linear_curves.copy(), np.full(patch_count, components), no_centres, curved=True
    )
    encoder = _make_encoder(spectra, wavelengths)
    for _ in range(_QUADRATIC_ITERATIONS):
        _refit_quadratic_patches(codebook, encoder, sqrt_spectra, linear_curves)
    return codebook
