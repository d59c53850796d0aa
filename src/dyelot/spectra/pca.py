"""The spectral paper's methods (Fu, Wan, Liu, Liu and Xing 2023): K-means, then PCA by cluster.

`sc-pca` clusters by one less Pearson's r, `cc-pca` by distance in CIELAB, and `pca` not at all.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.numeric.clustering import Floats, k_means
from dyelot.spectra.codebook import Codebook, Codes, members
from dyelot.spectra.colorimetry import Singles, has_colour, spectra_to_lab

_ROUNDS = 30
_AXES = 96  # finer grids are fitted within this many of their own principal axes
_BORROWED = 1e-9  # of the pooled covariance, to fill the components of a cluster with few rows


def principal_axes(rows: Floats, most: int) -> Floats:
    """Return orthonormal rows that span the data, or the `most` that matter."""
    count, bands = rows.shape
    if bands <= most:
        return np.eye(bands)
    centred = rows - rows.mean(axis=0)
    if count >= bands:
        return np.ascontiguousarray(np.linalg.eigh(centred.T @ centred)[1][:, : -most - 1 : -1].T)
    leading = np.linalg.eigh(centred @ centred.T)[1][:, : -most - 1 : -1]
    spanning = np.c_[centred.T @ leading, np.eye(bands, most)][:, :most]
    return np.ascontiguousarray(np.linalg.qr(spanning)[0].T)


def shapes(spectra: Singles) -> Singles:
    """Standardise, so that squared distance is twice 1 - r. A flat spectrum becomes zeros."""
    centred = (
        spectra - (spectra @ np.full(spectra.shape[1], 1 / spectra.shape[1], np.float32))[:, None]
    )
    length = np.sqrt(np.einsum("ij,ij->i", centred, centred))
    centred *= np.where(length > 1e-5, 1 / np.maximum(length, 1e-5), 0)[:, None]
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
    axes = principal_axes(features.astype(np.float64), 16)
    mean = features.mean(axis=0)
    found = k_means((features - mean) @ axes.T, np.ones(len(features)), k, _ROUNDS)[0]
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
        explained = np.cumsum(variances[::-1].clip(0))
        by_share = 1 + np.searchsorted(explained, size * explained[-1]) if len(own) > 1 else 1
        sizes[c] = min(size if size >= 1 else by_share, len(axes))
        curves[c, 0] = rows[own].mean(axis=0)
        curves[c, 1 : 1 + sizes[c]] = vectors[:, ::-1][:, : sizes[c]].T @ axes
    return Codebook(wavelengths, curves[:, : 1 + sizes.max()].copy(), sizes, centres, curved=False)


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
