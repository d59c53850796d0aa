"""All that decoding needs, for every method: a mean and some curves for each cluster."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.clustering import Floats
from dyelot.spectral.spectra.colorimetry import Singles

LIFT = 0.005  # added before a square root, so that noise below zero has one
PAIRS = ((0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2))
"""The products of coefficients that a curved codebook has terms for, as far as they exist."""


class Codes(NamedTuple):
    """Reduced spectra."""

    cluster: NDArray[np.uint8]
    coefficients: Singles
    """Shape (n, components). A cluster with fewer components has zeros for the rest."""


class Codebook(NamedTuple):
    """A fitted model, on the bands that it uses."""

    wavelengths: Floats
    curves: Singles
    """Shape (clusters, terms, bands): the mean, a curve a component, then one for each pair."""
    sizes: NDArray[np.intp]
    """Each cluster's number of components."""
    centres: Singles
    """What the paper's methods assign spectra by: a row a cluster."""
    curved: bool
    """Whether there are terms for `PAIRS`, and their sum is the root of reflectance plus `LIFT`."""

    @property
    def components(self) -> int:
        return int(self.sizes.max())


def pair_count(components: int) -> int:
    """Return how many of `PAIRS` exist."""
    return sum(max(pair) < components for pair in PAIRS)


def terms(coefficients: Singles, *, curved: bool) -> Singles:
    """Return what each curve is multiplied by: shape (n, terms)."""
    count, components = coefficients.shape
    pairs = PAIRS[: pair_count(components)] if curved else ()
    out = np.ones((count, 1 + components + len(pairs)), np.float32)
    out[:, 1 : 1 + components] = coefficients
    for column, (one, other) in enumerate(pairs, start=1 + components):
        out[:, column] = coefficients[:, one] * coefficients[:, other]
    return out


def members(cluster: NDArray[np.uint8]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Yield each cluster that has rows, with those rows."""
    order = np.argsort(cluster, kind="stable")
    counts = np.bincount(cluster)
    ends = np.cumsum(counts)
    for k in np.flatnonzero(counts).tolist():
        yield k, order[ends[k] - counts[k] : ends[k]]


def decode(book: Codebook, codes: Codes) -> Singles:
    """Return reflectance factors of shape (n, bands)."""
    factors = terms(codes.coefficients, curved=book.curved)
    out = np.empty((len(factors), len(book.wavelengths)), np.float32)
    for k, rows in members(codes.cluster):
        out[rows] = factors.take(rows, axis=0) @ book.curves[k]
    if book.curved:
        out *= out
        out -= np.float32(LIFT)
    return out
