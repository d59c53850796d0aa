"""The codebook that every reduction method fits, and the decoding of spectra with it.

A codebook holds a mean curve and a few basis curves for each cluster. A spectrum is decoded as a
weighted sum of its cluster's curves.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.clustering import Floats
from dyelot.spectral.spectra.colorimetry import Float32Array

SQRT_OFFSET = 0.005
"""Added to reflectance before its square root is taken, since noise can be slightly negative."""
QUADRATIC_PAIRS = ((0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2))
"""The pairs of coefficients whose products are the quadratic terms of a curved codebook.

A codebook with fewer than three components uses only the pairs whose coefficients it has.
"""


class Codes(NamedTuple):
    """Encoded spectra: a cluster number and a few coefficients for each spectrum."""

    cluster: NDArray[np.uint8]
    """Shape (n,)."""
    coefficients: Float32Array
    """Shape (n, components). A cluster with fewer components has zeros for the rest."""


class Codebook(NamedTuple):
    """The arrays of a fitted model. The field names are the keys of a saved model's file."""

    wavelengths: Floats
    """The bands that the model uses, in nanometres and in ascending order."""
    curves: Float32Array
    """Shape (clusters, terms, bands). The terms are the mean, the components, then any quadratic
    terms."""
    sizes: NDArray[np.intp]
    """Each cluster's number of components."""
    centres: Float32Array
    """The K-means centroids, one row per cluster, by which the PCA methods assign spectra."""
    curved: bool
    """Whether the model has quadratic terms, as the `local` method's does. If so, the weighted sum
    of the curves is sqrt(reflectance + `SQRT_OFFSET`) instead of reflectance."""

    @property
    def components(self) -> int:
        """The largest number of components that any cluster has."""
        return int(self.sizes.max())


def count_quadratic_terms(components: int) -> int:
    """Return how many products of two coefficients a quadratic model of spectra uses."""
    return sum(max(pair) < components for pair in QUADRATIC_PAIRS)


def design_matrix(coefficients: Float32Array, *, curved: bool) -> Float32Array:
    """Return the weights by which a model's curves are summed into each spectrum: (n, terms).

    A model has a mean curve and a few basis curves per cluster. The columns are:

    - 1, for the mean
    - the coefficients, one for each component
    - if the model is quadratic (`curved`), the squares and products of the first three coefficients
    """
    count, components = coefficients.shape
    pairs = QUADRATIC_PAIRS[: count_quadratic_terms(components)] if curved else ()
    design = np.ones((count, 1 + components + len(pairs)), np.float32)
    design[:, 1 : 1 + components] = coefficients
    for column, (first, second) in enumerate(pairs, start=1 + components):
        design[:, column] = coefficients[:, first] * coefficients[:, second]
    return design


def rows_by_cluster(labels: NDArray[np.uint8]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Yield each cluster number that occurs in `labels`, with the indices of its rows."""
    order = np.argsort(labels, kind="stable")
    counts = np.bincount(labels)
    ends = np.cumsum(counts)
    for cluster in np.flatnonzero(counts).tolist():
        yield cluster, order[ends[cluster] - counts[cluster] : ends[cluster]]


def decode(codebook: Codebook, codes: Codes) -> Float32Array:
    """Reconstruct spectra from their clusters and coefficients, as reflectance factors (n, bands).

    `codebook` holds the fitted model's curves for each cluster.
    """
    design = design_matrix(codes.coefficients, curved=codebook.curved)
    spectra = np.empty((len(design), len(codebook.wavelengths)), np.float32)
    for cluster, rows in rows_by_cluster(codes.cluster):
        spectra[rows] = design.take(rows, axis=0) @ codebook.curves[cluster]
    # A quadratic model gives sqrt(reflectance + SQRT_OFFSET), so convert that back.
    if codebook.curved:
        spectra *= spectra
        spectra -= np.float32(SQRT_OFFSET)
    return spectra
