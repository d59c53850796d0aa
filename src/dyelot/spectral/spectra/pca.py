"""The PCA reduction methods of Fu, Wan, Liu, Liu and Xing (2023): K-means, then PCA per cluster.

`sc-pca` clusters by correlation distance (1 minus Pearson's r), and `cc-pca` by distance in CIELAB.
`pca` is plain PCA, with all spectra in one cluster.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.numeric.clustering import Floats, k_means
from dyelot.spectral.spectra.codebook import Codebook, Codes, rows_by_cluster
from dyelot.spectral.spectra.colorimetry import Float32Array, spectra_to_lab
from dyelot.spectral.spectra.grids import covers_visible_range

_K_MEANS_ITERATIONS = 30
_K_MEANS_AXES = 16  # K-means runs within this many principal axes
_MAX_FLAT_NORM = 1e-5  # a centred spectrum whose norm is no more than this counts as flat
_PRINCIPAL_AXES = 96  # spectra with more bands are fitted within this many principal axes
# This much of the pooled covariance is added to each cluster's scatter matrix, so that a cluster
# with few spectra still gets all of its components.
_POOLED_COVARIANCE_WEIGHT = 1e-9


def largest_first(eigh_output: NDArray[Any], count: int) -> NDArray[Any]:
    """Return the `count` largest eigenvalues, or their eigenvectors, from the output of `eigh`."""
    return eigh_output[..., ::-1][..., :count]


def principal_axes(rows: Floats, max_axes: int) -> Floats:
    """Return the first `max_axes` principal axes of `rows` (n, bands), as orthonormal rows.

    If there are no more bands than that, nothing needs reducing and the identity is returned.
    """
    count, bands = rows.shape
    if bands <= max_axes:
        return np.eye(bands)
    centred = rows - rows.mean(axis=0)
    if count >= bands:
        _, vectors = np.linalg.eigh(centred.T @ centred)
        return np.ascontiguousarray(largest_first(vectors, max_axes).T)
    # With fewer rows than bands, the rows' Gram matrix is the smaller eigenproblem. Unit vectors
    # make up the number if there are fewer rows than axes.
    _, vectors = np.linalg.eigh(centred @ centred.T)
    padded = np.c_[centred.T @ largest_first(vectors, max_axes), np.eye(bands, max_axes)]
    orthonormal, _ = np.linalg.qr(padded[:, :max_axes])
    return np.ascontiguousarray(orthonormal.T)


def _standardise(spectra: Float32Array) -> Float32Array:
    """Centre each spectrum and scale it to unit length. A flat spectrum becomes zeros.

    The squared distance between two standardised spectra is 2 × (1 - Pearson's r).
    """
    bands = spectra.shape[1]
    means = spectra @ np.full(bands, 1 / bands, np.float32)
    centred = spectra - means[:, None]
    norms = np.sqrt(np.einsum("ij,ij->i", centred, centred))
    centred *= np.where(norms > _MAX_FLAT_NORM, 1 / np.maximum(norms, _MAX_FLAT_NORM), 0)[:, None]
    return np.asarray(centred, np.float32)


def _clustering_features(spectra: Float32Array, wavelengths: Floats, method: str) -> Float32Array:
    """Return the features that K-means clusters by, one row per spectrum.

    They are standardised spectra for `sc-pca`, CIELAB colours for `cc-pca`, and zeros for `pca`.
    """
    if method == "pca":
        return np.zeros((len(spectra), 1), np.float32)
    if method != "cc-pca":
        return _standardise(spectra)
    if not covers_visible_range(wavelengths):
        raise InputError(
            "the cc-pca method clusters by colour, but these spectra do not cover enough of the "
            "visible range (450-650 nm) to have a colour. Choose another method, such as sc-pca."
        )
    return spectra_to_lab(spectra, wavelengths).astype(np.float32)


def _nearest_centroid(features: Float32Array, centroids: Float32Array) -> NDArray[np.uint8]:
    """Return the index of the nearest centroid to each row of `features`, by Euclidean distance."""
    closeness = features @ centroids.T
    closeness -= (centroids**2).sum(axis=1) / 2
    return np.asarray(closeness.argmax(axis=1), np.uint8)


def cluster_spectra(
    spectra: Float32Array, wavelengths: Floats, method: str, max_clusters: int
) -> tuple[Float32Array, NDArray[np.uint8]]:
    """Cluster spectra by K-means, and return the centroids and each spectrum's cluster label.

    Empty clusters are dropped, so there may be fewer centroids than `max_clusters`.
    """
    features = _clustering_features(spectra, wavelengths, method)
    axes = principal_axes(features.astype(np.float64), _K_MEANS_AXES)
    mean = features.mean(axis=0)
    projected_centroids, _, _ = k_means(
        (features - mean) @ axes.T, np.ones(len(features)), max_clusters, _K_MEANS_ITERATIONS
    )
    centroids = (projected_centroids @ axes + mean).astype(np.float32)
    if method == "sc-pca":
        centroids = _standardise(centroids)
    non_empty, labels = np.unique(_nearest_centroid(features, centroids), return_inverse=True)
    return centroids[non_empty], labels.astype(np.uint8)


def fit(
    spectra: Float32Array, wavelengths: Floats, size: float, max_clusters: int, method: str
) -> Codebook:
    """Fit a model of spectra by clustering them and then running PCA on each cluster.

    `size` is the number of components or, if below 1, the fraction of variance to explain.
    """
    centroids, labels = cluster_spectra(spectra, wavelengths, method, max_clusters)
    rows = spectra.astype(np.float64)
    axes = principal_axes(rows, max(_PRINCIPAL_AXES, int(size)))
    points = rows @ axes.T
    pooled_covariance = _scatter_matrix(points) / len(points)
    curves = np.zeros((len(centroids), 1 + len(axes), len(wavelengths)), np.float32)
    sizes = np.empty(len(centroids), np.intp)
    for cluster, members in rows_by_cluster(labels):
        variances, vectors = np.linalg.eigh(
            _scatter_matrix(points[members]) + _POOLED_COVARIANCE_WEIGHT * pooled_covariance
        )
        sizes[cluster] = min(_component_count(size, variances, len(members)), len(axes))
        curves[cluster, 0] = rows[members].mean(axis=0)
        curves[cluster, 1 : 1 + sizes[cluster]] = largest_first(vectors, sizes[cluster]).T @ axes
    return Codebook(
        wavelengths, curves[:, : 1 + sizes.max()].copy(), sizes, centroids, curved=False
    )


def _component_count(count_or_fraction: float, variances: Floats, row_count: int) -> int:
    """Return how many principal components a cluster keeps, given its ascending `variances`.

    `count_or_fraction` is the number of components if it is 1 or more. Below 1, it is the fraction
    of variance to explain, and a cluster of only one spectrum keeps one component.
    """
    if count_or_fraction >= 1:
        return int(count_or_fraction)
    if row_count == 1:
        return 1
    explained = np.cumsum(variances[::-1].clip(0))
    return 1 + int(np.searchsorted(explained, count_or_fraction * explained[-1]))


def _scatter_matrix(points: Floats) -> Floats:
    """Return the scatter matrix of `points` (n, d): their covariance matrix times n."""
    centred: Floats = points - points.mean(axis=0)
    return centred.T @ centred


def encode(codebook: Codebook, spectra: Float32Array, method: str) -> Codes:
    """Assign each spectrum to its nearest centroid, and project it on that cluster's components."""
    labels = _nearest_centroid(
        _clustering_features(spectra, codebook.wavelengths, method), codebook.centres
    )
    coefficients = np.empty((len(spectra), codebook.components), np.float32)
    members = dict(rows_by_cluster(labels))
    # Components that were interpolated to another grid are not orthonormal, so the projection needs
    # a pseudo-inverse.
    projections = np.linalg.pinv(codebook.curves[list(members), 1:])
    for (cluster, rows), projection in zip(members.items(), projections, strict=True):
        coefficients[rows] = (spectra.take(rows, axis=0) - codebook.curves[cluster, 0]) @ projection
    return Codes(labels, coefficients)
