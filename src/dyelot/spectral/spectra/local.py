"""Fit `local`, the default method: many small curved patches, in the root of reflectance.

It starts from the paper's clusters. K-subspaces then lays flat patches under the loss, each
spectrum shared among its nearest. Last, the patches are bent by regression on quadratic terms.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.clustering import Floats
from dyelot.spectral.spectra import loss, pca
from dyelot.spectral.spectra.codebook import Codebook, Codes, members, pair_count, terms
from dyelot.spectral.spectra.colorimetry import Singles
from dyelot.spectral.spectra.gauss_newton import Search

# Set on two folds of the five public sets of 400 spectra or more.
_AXES = 16  # flat patches are laid within this many principal axes
_ROUNDS, _BENDS = 14, 3
_SHARED = 8  # patches that learn from one spectrum
_PRIOR = 0.1  # spectra's worth of the pooled covariance in each patch
_ANCHOR, _RIDGE = 0.02, 0.3  # the pull towards the flat patch, on linear and on quadratic terms

_BEND_STEPS = 2  # of Gauss-Newton, to place the spectra before each bend
# These only keep divisions and factorisations defined.
_LEAST_LOSS, _LEAST_SHARE, _LEAST_VARIANCE = 1e-7, 1e-6, 1e-6
_POOLED_JITTER, _METRIC_JITTER = 1e-9, 1e-5


def _shares(losses: Singles) -> Singles:
    """Share each spectrum among its candidates, in inverse proportion to their losses."""
    closeness = 1 / (losses + np.float32(_LEAST_LOSS))
    shares: Singles = closeness / closeness.sum(axis=1, keepdims=True)
    return shares


def _flat_patches(
    points: Singles, metrics: Singles, labels: NDArray[np.uint8], components: int
) -> tuple[Floats, Floats]:
    """Run K-subspaces. Returns means (k, d) and components (k, components, d) of unit variance."""
    n, d = points.shape
    k = int(labels.max()) + 1
    shares = np.eye(k, dtype=np.float32)[labels]
    outer = (points[:, :, None] * points[:, None]).reshape(n, -1)
    pooled = outer.mean(axis=0).reshape(d, d) + _POOLED_JITTER * np.eye(d)
    metrics = metrics.reshape(n, -1)
    for remaining in reversed(range(_ROUNDS)):
        shares += np.float32(_LEAST_SHARE)
        mass = shares.sum(axis=0, dtype=np.float64)[:, None, None]
        means = shares.T @ points / mass[:, 0]
        scatter = (shares.T @ outer).reshape(k, d, d) - mass * means[:, :, None] * means[:, None]
        covariance = (scatter + _PRIOR * pooled) / (mass + _PRIOR)
        # PCA of each patch, in the space in which its mean metric is plain distance.
        metric = (shares.T @ metrics).reshape(k, d, d) / mass
        factor = np.linalg.cholesky(metric + _METRIC_JITTER * np.eye(d))
        variances, vectors = np.linalg.eigh(factor.mT @ covariance @ factor)
        if remaining:
            normals = factor @ vectors[:, :, : d - components]
            shares = _nearest_shares(_patch_losses(points, outer, means, normals))
    spread = np.sqrt(pca.leading(variances, components)[:, None].clip(_LEAST_VARIANCE))
    directions = np.linalg.solve(factor.mT, pca.leading(vectors, components) * spread)
    return means, directions.mT


def _patch_losses(points: Singles, outer: Singles, means: Floats, normals: Floats) -> Singles:
    """Return |(point - mean) @ normals|² for each point and patch, multiplied out: (n, k)."""
    form = normals @ normals.mT
    pull = (form @ means[:, :, None])[:, :, 0].astype(np.float32)
    quadratic = outer @ form.reshape(len(means), -1).T.astype(np.float32)
    linear = 2 * points @ pull.T
    constant = (pull * means).sum(axis=1, dtype=np.float32)
    losses: Singles = quadratic - linear + constant
    return losses


def _nearest_shares(losses: Singles) -> Singles:
    """Share each spectrum among only its nearest patches."""
    n, k = losses.shape
    rows = np.arange(n)[:, None]
    nearest = np.argpartition(losses, min(_SHARED, k) - 1, axis=1)[:, :_SHARED]
    shares = np.zeros((n, k), np.float32)
    shares[rows, nearest] = _shares(losses[rows, nearest].clip(0))
    return shares


def _metrics(roots: Singles, wavelengths: Floats, axes: Singles) -> Singles:
    """Return the loss near each of `roots`, as a quadratic form on `axes`: (n, d, d)."""
    n, bands = roots.shape
    d = len(axes)
    scale, colour = loss.linearised(roots, wavelengths)
    colour = (colour.reshape(-1, bands) @ axes.T).reshape(n, -1, d)
    axis_products = (axes[:, None] * axes).reshape(-1, bands)
    metrics: Singles = (scale**2 @ axis_products.T).reshape(n, d, d)
    metrics += colour.mT @ colour
    return metrics


def _bend(book: Codebook, search: Search, roots: Singles, flat: Singles) -> None:
    """Refit each patch to the spectra that it serves, in place, staying near `flat`."""
    fits = search.fits(book, _SHARED, _BEND_STEPS)
    candidates = fits.losses.shape[1]
    shares = _shares(fits.losses).ravel()
    factors = terms(fits.coefficients.reshape(len(shares), -1), curved=True).astype(np.float64)
    ridge = np.full(factors.shape[1], _RIDGE)
    ridge[: 1 + book.components] = _ANCHOR
    for c, pairs in members(fits.clusters.ravel()):
        weighted = factors[pairs].T * shares[pairs]
        sides = weighted @ roots[pairs // candidates] + ridge[:, None] * flat[c]
        book.curves[c] = np.linalg.solve(weighted @ factors[pairs] + np.diag(ridge), sides)


def encode(book: Codebook, spectra: Singles) -> Codes:
    """Find the patch and the place on it with the least loss."""
    return Search(spectra, loss.tristimulus(book.wavelengths), loss.COLOUR_WEIGHT).encode(book)


def fit(spectra: Singles, wavelengths: Floats, size: float, k: int) -> Codebook:
    """Fit up to `k` patches with `size` coefficients each."""
    roots = loss.roots_of(spectra)
    centre = roots.mean(axis=0)
    axes = pca.principal_axes(roots.astype(np.float64), max(_AXES, 2 * int(size)))
    components = min(int(size), len(axes))
    single_axes = axes.astype(np.float32)
    points = (roots - centre) @ single_axes.T
    metrics = _metrics(roots, wavelengths, single_axes)
    _, labels = pca.cluster(spectra, wavelengths, "sc-pca", k)
    means, directions = _flat_patches(points, metrics, labels, components)

    patches = len(means)
    flat = np.zeros((patches, 1 + components + pair_count(components), len(centre)), np.float32)
    flat[:, 0] = centre + means @ axes
    flat[:, 1 : 1 + components] = directions @ axes
    no_centres = np.zeros((patches, 0), np.float32)
    book = Codebook(wavelengths, flat.copy(), np.full(patches, components), no_centres, curved=True)
    search = Search(spectra, loss.tristimulus(wavelengths), loss.COLOUR_WEIGHT)
    for _ in range(_BENDS):
        _bend(book, search, roots, flat)
    return book
