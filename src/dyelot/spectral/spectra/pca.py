"""The spectral paper's methods (Fu, Wan, Liu, Liu and Xing 2023): K-means, then PCA by cluster.

`sc-pca` clusters by one less Pearson's r, `cc-pca` by distance in CIELAB, and `pca` not at all.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.numeric.clustering import Floats, k_means
from dyelot.spectral.spectra.codebook import Codebook, Codes, members
from dyelot.spectral.spectra.colorimetry import Singles, spectra_to_lab
from dyelot.spectral.spectra.grids import has_colour

_ROUNDS = 30  # of K-means
_CLUSTER_AXES = 16  # K-means runs within this many principal axes
_FLAT = 1e-5  # a centred spectrum no longer than this has no shape
_AXES = 96  # finer grids are fitted within this many of their own principal axes
_BORROWED = 1e-9  # of the pooled covariance, to fill the components of a cluster with few rows


def leading(values: NDArray[Any], count: int) -> NDArray[Any]:
    """Return the `count` greatest eigenvalues or their vectors from `eigh`, the greatest first."""
    return values[..., ::-1][..., :count]


def principal_axes(rows: Floats, most: int) -> Floats:
    """Return orthonormal rows that span the data, or the `most` that matter."""
    count, bands = rows.shape
    if bands <= most:
        return np.eye(bands)
    centred = rows - rows.mean(axis=0)
    if count >= bands:
        _, vectors = np.linalg.eigh(centred.T @ centred)
        return np.ascontiguousarray(leading(vectors, most).T)
    # With few rows, their own products are the smaller problem. Unit vectors fill any shortfall.
    _, vectors = np.linalg.eigh(centred @ centred.T)
    spanning = np.c_[centred.T @ leading(vectors, most), np.eye(bands, most)][:, :most]
    orthonormal, _ = np.linalg.qr(spanning)
    return np.ascontiguousarray(orthonormal.T)


def shapes(spectra: Singles) -> Singles:
    """Standardise, so that squared distance is twice 1 - r. A flat spectrum becomes zeros."""
    bands = spectra.shape[1]
    means = spectra @ np.full(bands, 1 / bands, np.float32)
    centred = spectra - means[:, None]
    length = np.sqrt(np.einsum("ij,ij->i", centred, centred))
    centred *= np.where(length > _FLAT, 1 / np.maximum(length, _FLAT), 0)[:, None]
    return np.asarray(centred, np.float32)


def _features(spectra: Singles, wavelengths: Floats, method: str) -> Singles:
    if method == "pca":
        return np.zeros((len(spectra), 1), np.float32)
    if method != "cc-pca":
        return shapes(spectra)
    if not has_colour(wavelengths):
        raise InputError("cc-pca clusters by colour, and these spectra do not cover the visible")
    return spectra_to_lab(spectra, wavelengths).astype(np.float32)


def _nearest(features: Singles, centres: Singles) -> NDArray[np.uint8]:
    closeness = features @ centres.T
    closeness -= (centres**2).sum(axis=1) / 2
    return np.asarray(closeness.argmax(axis=1), np.uint8)


def cluster(
    spectra: Singles, wavelengths: Floats, method: str, k: int
) -> tuple[Singles, NDArray[np.uint8]]:
    """Return up to `k` centres, none of them empty, and each spectrum's."""
    features = _features(spectra, wavelengths, method)
    axes = principal_axes(features.astype(np.float64), _CLUSTER_AXES)
    mean = features.mean(axis=0)
    found, _, _ = k_means((features - mean) @ axes.T, np.ones(len(features)), k, _ROUNDS)
    centres = (found @ axes + mean).astype(np.float32)
    if method == "sc-pca":
        centres = shapes(centres)
    used, labels = np.unique(_nearest(features, centres), return_inverse=True)
    return centres[used], labels.astype(np.uint8)


def fit(spectra: Singles, wavelengths: Floats, size: float, k: int, method: str) -> Codebook:
    """Fit up to `k` clusters. `size` is a count of components or, under 1, a share of variance."""
    centres, labels = cluster(spectra, wavelengths, method, k)
    rows = spectra.astype(np.float64)
    axes = principal_axes(rows, max(_AXES, int(size)))
    points = rows @ axes.T
    pooled = _scatter(points) / len(points)
    curves = np.zeros((len(centres), 1 + len(axes), len(wavelengths)), np.float32)
    sizes = np.empty(len(centres), np.intp)
    for c, own in members(labels):
        variances, vectors = np.linalg.eigh(_scatter(points[own]) + _BORROWED * pooled)
        sizes[c] = min(_component_count(size, variances, len(own)), len(axes))
        curves[c, 0] = rows[own].mean(axis=0)
        curves[c, 1 : 1 + sizes[c]] = leading(vectors, sizes[c]).T @ axes
    return Codebook(wavelengths, curves[:, : 1 + sizes.max()].copy(), sizes, centres, curved=False)


def _component_count(size: float, variances: Floats, rows: int) -> int:
    """Return `size` if it is a count, or else how many components explain that share."""
    if size >= 1:
        return int(size)
    if rows == 1:
        return 1
    explained = np.cumsum(variances[::-1].clip(0))
    return 1 + int(np.searchsorted(explained, size * explained[-1]))


def _scatter(points: Floats) -> Floats:
    centred: Floats = points - points.mean(axis=0)
    return centred.T @ centred


def encode(book: Codebook, spectra: Singles, method: str) -> Codes:
    """Assign each spectrum as K-means would, and project it on its cluster's components."""
    labels = _nearest(_features(spectra, book.wavelengths, method), book.centres)
    coefficients = np.empty((len(spectra), book.components), np.float32)
    for c, rows in members(labels):
        # A pseudo-inverse, since components that were moved to another grid are not orthonormal.
        projection = np.linalg.pinv(book.curves[c, 1:])
        coefficients[rows] = (spectra.take(rows, axis=0) - book.curves[c, 0]) @ projection
    return Codes(labels, coefficients)
