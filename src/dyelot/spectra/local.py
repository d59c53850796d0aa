"""Fit `local`, the default method: many small curved patches, in the root of reflectance.

It starts from the paper's clusters. K-subspaces then lays flat patches under the loss, each
spectrum shared among its nearest. Last, the patches are bent by regression on quadratic terms.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.clustering import Floats
from dyelot.spectra import loss, pca
from dyelot.spectra.codebook import Codebook, Codes, members, pair_count, terms
from dyelot.spectra.colorimetry import Singles
from dyelot.spectra.encode import Search

# Set on two folds of the five public sets of 400 spectra or more.
_AXES = 16  # flat patches are laid within this many principal axes
_ROUNDS, _BENDS = 14, 3
_SHARED = 8  # patches that learn from one spectrum
_PRIOR = 0.1  # spectra's worth of the pooled covariance in each patch
_ANCHOR, _RIDGE = 0.02, 0.3  # the pull towards the flat patch, on linear and on quadratic terms


def _shares(losses: Singles) -> Singles:
    """Share each spectrum among its candidates, in inverse proportion to their losses."""
    closeness = 1 / (losses + np.float32(1e-7))
    shares: Singles = closeness / closeness.sum(axis=1, keepdims=True)
    return shares


def _flat_patches(
    points: Singles, metrics: Singles, labels: NDArray[np.uint8], components: int
) -> tuple[Floats, Floats]:
    """Run K-subspaces. Returns means (k, d) and components (k, components, d) of unit variance."""
    n, d = points.shape
    k, everyone = int(labels.max()) + 1, np.arange(n)[:, None]
    shares = np.eye(k, dtype=np.float32)[labels]
    outer = (points[:, :, None] * points[:, None]).reshape(n, -1)
    pooled = outer.mean(axis=0).reshape(d, d) + 1e-9 * np.eye(d)
    metrics = metrics.reshape(n, -1)
    for remaining in reversed(range(_ROUNDS)):
        shares += np.float32(1e-6)
        mass = shares.sum(axis=0, dtype=np.float64)[:, None, None]
        means = shares.T @ points / mass[:, 0]
        scatter = (shares.T @ outer).reshape(k, d, d) - mass * means[:, :, None] * means[:, None]
        metric = (shares.T @ metrics).reshape(k, d, d) / mass
        factor = np.linalg.cholesky(metric + 1e-5 * np.eye(d))
        covariance = (scatter + _PRIOR * pooled) / (mass + _PRIOR)
        variances, vectors = np.linalg.eigh(factor.transpose(0, 2, 1) @ covariance @ factor)
        if remaining:
            off = factor @ vectors[:, :, : d - components]
            form = off @ off.transpose(0, 2, 1)
            pull = (form @ means[:, :, None])[:, :, 0].astype(np.float32)
            losses = (
                outer @ form.reshape(k, -1).T.astype(np.float32)
                - 2 * points @ pull.T
                + (pull * means).sum(axis=1, dtype=np.float32)
            )
            nearest = np.argpartition(losses, min(_SHARED, k) - 1, axis=1)[:, :_SHARED]
            shares = np.zeros((n, k), np.float32)
            shares[everyone, nearest] = _shares(losses[everyone, nearest].clip(0))
    spread = np.sqrt(variances[:, None, : -components - 1 : -1].clip(1e-6))
    directions = np.linalg.solve(
        factor.transpose(0, 2, 1), vectors[:, :, : -components - 1 : -1] * spread
    )
    return means, directions.transpose(0, 2, 1)


def _bend(book: Codebook, search: Search, roots: Singles, flat: Singles) -> None:
    """Refit each patch to the spectra that it serves, in place, staying near `flat`."""
    fits = search.fits(book, _SHARED, 2)
    shares = _shares(fits.losses).ravel()
    factors = terms(fits.coefficients.reshape(len(shares), -1), curved=True).astype(np.float64)
    ridge = np.full(factors.shape[1], _RIDGE)
    ridge[: 1 + book.components] = _ANCHOR
    for c, pairs in members(fits.clusters.ravel()):
        weighted = factors[pairs].T * shares[pairs]
        sides = weighted @ roots[pairs // fits.losses.shape[1]] + ridge[:, None] * flat[c]
        book.curves[c] = np.linalg.solve(weighted @ factors[pairs] + np.diag(ridge), sides)


def encode(book: Codebook, spectra: Singles) -> Codes:
    """Find the patch and the place on it with the least loss."""
    return Search(spectra, loss.tristimulus(book.wavelengths), loss.COLOUR_WEIGHT).encode(book)


def fit(spectra: Singles, wavelengths: Floats, size: float, k: int) -> Codebook:
    """Fit up to `k` patches with `size` coefficients each."""
    roots, components = loss.roots_of(spectra), int(size)
    axes = pca.principal_axes(roots.astype(np.float64), max(_AXES, 2 * components))
    components, centre, single = (
        min(components, len(axes)),
        roots.mean(axis=0),
        axes.astype(np.float32),
    )
    scale, colour = loss.linearised(roots, wavelengths)
    colour = (colour.reshape(-1, len(centre)) @ single.T).reshape(len(roots), -1, len(axes))
    metrics = (scale**2 @ (single[:, None] * single).reshape(-1, len(centre)).T).reshape(
        -1, len(axes), len(axes)
    )
    metrics += colour.transpose(0, 2, 1) @ colour
    labels = pca.cluster(spectra, wavelengths, "sc-pca", k)[1]
    means, directions = _flat_patches((roots - centre) @ single.T, metrics, labels, components)
    flat = np.zeros((len(means), 1 + components + pair_count(components), len(centre)), np.float32)
    flat[:, 0], flat[:, 1 : 1 + components] = centre + means @ axes, directions @ axes
    sizes, none = np.full(len(flat), components), np.zeros((len(flat), 0), np.float32)
    book = Codebook(wavelengths, flat.copy(), sizes, none, curved=True)
    search = Search(spectra, loss.tristimulus(wavelengths), loss.COLOUR_WEIGHT)
    for _ in range(_BENDS):
        _bend(book, search, roots, flat)
    return book
