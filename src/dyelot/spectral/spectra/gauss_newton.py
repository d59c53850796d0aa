"""Encode spectra for the `local` method: shortlist clusters, then take Gauss-Newton steps in each.

The steps run on many spectra of one cluster at once, each spectrum in its own SIMD *lane*. Every
inner loop is over lanes, which the compiler vectorises without reordering any sum. So lanes are the
last axis of the work arrays, and only the first `lanes` entries of that axis are in use:

- `trial_coefficients`, of shape (components, lanes), holds the coefficients at the current step.
- `jacobian`, of shape (components + 1, bands, lanes), holds the derivative of reflectance by each
  coefficient. Its extra last row holds the residuals.
- `equations`, of shape (components + 1, components + 1, lanes), holds the lower triangle of the
  normal equations. Its last row holds the gradient, and its last entry holds the loss.

A spectrum's *candidate* clusters are the few on its shortlist. A *fit* is one spectrum in one of
its candidate clusters.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import kernel, kernel_helper
from dyelot.spectral.spectra import loss
from dyelot.spectral.spectra.codebook import SQRT_OFFSET, Codebook, Codes
from dyelot.spectral.spectra.colorimetry import Float32Array

Indices = NDArray[np.intp]

_MAX_LANES = 256
_CANDIDATE_CLUSTERS = 6  # trying every cluster would lower the errors by 2%
_SHORTLIST_CHUNK_ROWS = 2048  # few enough spectra for their projections to stay in the CPU cache
# A step's predicted loss may be too low by this much, times the step's length to the fourth power.
_STEP_PENALTY = 1e-4
# The shortlist adds this loss per squared coefficient, because its linear approximation of a
# cluster is poor far from the cluster's mean.
_SHORTLIST_RIDGE = 2e-6
_MIN_PIVOT = 1e-9  # keeps a step finite where a coefficient has no effect


class CandidateFits(NamedTuple):
    """The fit of each spectrum in each of its candidate clusters."""

    clusters: NDArray[np.uint8]
    """Shape (n, candidates)."""
    coefficients: Float32Array
    """Shape (n, candidates, components)."""
    losses: Float32Array
    """Shape (n, candidates)."""


@kernel_helper
def _add_scaled(out: Float32Array, factor: np.float32, values: Float32Array, lanes: int) -> None:
    """Add `factor * values` to `out`, in the first `lanes` entries."""
    for i in range(lanes):
        out[i] += factor * values[i]


@kernel_helper
def _add_product(out: Float32Array, left: Float32Array, right: Float32Array, lanes: int) -> None:
    """Add the elementwise product `left * right` to `out`, in the first `lanes` entries."""
    for i in range(lanes):
        out[i] += left[i] * right[i]


@kernel_helper
def _fill_jacobian_and_residuals(
    curves: Float32Array,
    measured_spectra: Float32Array,
    trial_coefficients: Float32Array,
    jacobian: Float32Array,
    lanes: int,
) -> None:
    """Fill `jacobian` with one cluster's derivatives and residuals at the `trial_coefficients`.

    `jacobian[j]` receives the derivative of reflectance by coefficient j. The last row receives the
    residuals: the model's reflectance minus `measured_spectra`. The cluster's `curves` model the
    square root of reflectance. `lanes` is the number of spectra, which lie along the last axis.
    """
    components = len(trial_coefficients)
    for band in range(curves.shape[1]):
        root = jacobian[components, band]  # holds the square root, until it becomes the residual
        for i in range(lanes):
            root[i] = curves[0, band]
        # A quadratic at z is its value at 0, plus z times the average of its slopes at 0 and at z.
        for j in range(components):
            slope, coefficient, slope_at_zero = (
                jacobian[j, band],
                trial_coefficients[j],
                curves[1 + j, band],
            )
            h0 = h1 = h2 = np.float32(0)  # row j of the Hessian
            if j < 3:  # only the first three coefficients have quadratic terms
                h0 = _second_derivative(curves, components, j, 0, band)
                h1 = _second_derivative(curves, components, j, 1, band)
                h2 = _second_derivative(curves, components, j, 2, band)
            # A missing coefficient has a second derivative of 0, so any other can replace it.
            z0, z1, z2 = (
                trial_coefficients[0],
                trial_coefficients[min(1, components - 1)],
                trial_coefficients[min(2, components - 1)],
            )
            for i in range(lanes):
                slope[i] = slope_at_zero + h0 * z0[i] + h1 * z1[i] + h2 * z2[i]
            for i in range(lanes):
                root[i] += np.float32(0.5) * (slope_at_zero + slope[i]) * coefficient[i]
        for j in range(components):
            slope = jacobian[j, band]
            for i in range(lanes):
                slope[i] *= np.float32(2) * root[i]
        measured = measured_spectra[band]
        for i in range(lanes):
            root[i] = root[i] * root[i] - np.float32(SQRT_OFFSET) - measured[i]


@kernel_helper
def _second_derivative(
    curves: Float32Array, components: int, j: int, k: int, band: int
) -> np.float32:
    """Return the second derivative of a cluster's model by coefficients `j` and `k`, at one band.

    `curves` holds the cluster's mean, its `components` linear terms, then its quadratic terms. `j`
    and `k` must be below 3, as only those coefficients have quadratic terms. The result is 0 if the
    model has too few components to have a coefficient `k`.
    """
    if k >= components:
        return np.float32(0)
    high, low = max(j, k), min(j, k)
    pair_index = high * (high + 1) // 2 + low  # the index of (low, high) in `QUADRATIC_PAIRS`
    value = np.float32(curves[1 + components + pair_index, band])
    return np.float32(2) * value if j == k else value


@kernel_helper
def _fill_normal_equations(
    jacobian: Float32Array,
    xyz_weights: Float32Array,
    colour_jacobian: Float32Array,
    colour_terms: Float32Array,
    equations: Float32Array,
    lanes: int,
) -> None:
    """Fill the lower triangle of `equations` with each spectrum's Gauss-Newton normal equations.

    `lanes` is the number of spectra, which lie along the last axis. The loss adds a spectral error
    to a colour error, so entry (j, k) is a sum of two parts:

    - the mean product of rows j and k of `jacobian`, over the bands
    - the dot product of those rows' effects on CIEDE2000's lightness, chroma and hue terms

    `colour_terms` is scratch space for those effects.
    """
    row_count, bands = jacobian.shape[:2]
    xyz = colour_terms[row_count]  # the spare last row
    for j in range(row_count):
        for term in range(len(xyz_weights)):
            _weighted_sum(xyz[term], xyz_weights[term], jacobian[j], lanes)
        for term in range(len(xyz_weights)):
            x_row = term // 3 * 3  # the first of the three rows of this term's illuminant
            x, y, z = xyz[x_row], xyz[x_row + 1], xyz[x_row + 2]
            by_x, by_y, by_z = (
                colour_jacobian[term, 0],
                colour_jacobian[term, 1],
                colour_jacobian[term, 2],
            )
            out = colour_terms[j, term]
            for i in range(lanes):
                out[i] = by_x[i] * x[i] + by_y[i] * y[i] + by_z[i] * z[i]
        for k in range(j + 1):
            total = equations[j, k]
            for i in range(lanes):
                total[i] = 0
            for band in range(bands):
                _add_product(total, jacobian[j, band], jacobian[k, band], lanes)
            for i in range(lanes):
                total[i] *= np.float32(1 / bands)
            for term in range(len(xyz_weights)):
                _add_product(total, colour_terms[j, term], colour_terms[k, term], lanes)


@kernel_helper
def _weighted_sum(out: Float32Array, weights: Float32Array, rows: Float32Array, lanes: int) -> None:
    """Fill `out` with `weights @ rows`, where `rows` has shape (bands, lanes).

    `lanes` is the number of spectra. The loop is unrolled to add four bands in each pass over
    `out`. A pass is skipped if all four of its weights are zero.
    """
    for i in range(lanes):
        out[i] = 0
    unrolled_end = len(weights) // 4 * 4
    for band in range(0, unrolled_end, 4):
        w0, w1, w2, w3 = weights[band], weights[band + 1], weights[band + 2], weights[band + 3]
        if w0 or w1 or w2 or w3:
            row0, row1, row2, row3 = rows[band], rows[band + 1], rows[band + 2], rows[band + 3]
            for i in range(lanes):
                out[i] += w0 * row0[i] + w1 * row1[i] + w2 * row2[i] + w3 * row3[i]
    for band in range(unrolled_end, len(weights)):
        _add_scaled(out, weights[band], rows[band], lanes)


@kernel_helper
def _solve_and_step(equations: Float32Array, trial_coefficients: Float32Array, lanes: int) -> None:
    """Take one Gauss-Newton step for each of `lanes` spectra, updating `trial_coefficients`.

    The normal `equations` are solved by Gaussian elimination, which overwrites them. Their last row
    becomes the step, and their last entry becomes the loss that is predicted after the step.
    """
    components = len(trial_coefficients)
    for pivot in range(components):  # eliminate, leaving reciprocals on the diagonal
        diagonal = equations[pivot, pivot]
        for i in range(lanes):
            diagonal[i] = 1 / (max(diagonal[i], np.float32(0)) + np.float32(_MIN_PIVOT))
        for j in range(pivot + 1, components + 1):
            for k in range(pivot + 1, j + 1):
                out, left, right = equations[j, k], equations[j, pivot], equations[k, pivot]
                for i in range(lanes):
                    out[i] -= left[i] * right[i] * diagonal[i]
    for j in range(components - 1, -1, -1):  # substitute back, leaving the step in the last row
        step, coefficient, diagonal = (
            equations[components, j],
            trial_coefficients[j],
            equations[j, j],
        )
        for k in range(j + 1, components):
            _add_product(step, equations[k, j], equations[components, k], lanes)
        for i in range(lanes):
            step[i] *= -diagonal[i]
        for i in range(lanes):
            coefficient[i] += step[i]


@kernel_helper
def _next_fits_of_one_cluster(clusters: NDArray[np.uint8], remaining: Indices) -> Indices:
    """Return the leading indices of `remaining` that share one cluster, at most `_MAX_LANES`.

    Each index stands for one fit: a spectrum in one of the clusters that are being tried for it.
    `clusters` gives each fit's cluster. Fits in the same cluster can be solved as a batch.
    """
    count = 1
    while (
        count < min(_MAX_LANES, len(remaining))
        and clusters[remaining[count]] == clusters[remaining[0]]
    ):
        count += 1
    return remaining[:count]


@kernel_helper
def _keep_if_loss_is_lower(
    equations: Float32Array,
    trial_coefficients: Float32Array,
    fit_rows: Indices,
    best_losses: Float32Array,
    best_coefficients: Float32Array,
) -> None:
    """Save each spectrum's `trial_coefficients` if they give its lowest loss so far.

    Call this before the normal `equations` are solved, while their last entry holds the loss. The
    batch's spectrum i is saved in row `fit_rows[i]` of `best_losses` and `best_coefficients`.
    """
    components = len(trial_coefficients)
    for i, fit_row in enumerate(fit_rows):
        current_loss = equations[components, components, i]
        if current_loss < best_losses[fit_row]:
            best_losses[fit_row] = current_loss
            for j in range(components):
                best_coefficients[fit_row, j] = trial_coefficients[j, i]


@kernel_helper
def _keep_if_predicted_loss_is_lower(
    equations: Float32Array,
    trial_coefficients: Float32Array,
    fit_rows: Indices,
    best_losses: Float32Array,
    best_coefficients: Float32Array,
) -> None:
    """After the last step, save each spectrum's `trial_coefficients` if their loss looks lowest.

    The loss is not evaluated again, but predicted. The prediction is accurate only for a short
    step, so a penalty for the step's length is added. The last row of the solved normal `equations`
    holds the step and then the prediction.

    The batch's spectrum i is saved in row `fit_rows[i]` of `best_losses` and `best_coefficients`.
    """
    components = len(trial_coefficients)
    for i, fit_row in enumerate(fit_rows):
        squared_step = np.float32(0)
        for j in range(components):
            squared_step += equations[components, j, i] ** 2
        predicted_loss = (
            max(equations[components, components, i], 0) + _STEP_PENALTY * squared_step**2
        )
        if predicted_loss < best_losses[fit_row]:
            best_losses[fit_row] = predicted_loss
            for j in range(components):
                best_coefficients[fit_row, j] = trial_coefficients[j, i]


@kernel
def _gauss_newton(
    curves: Float32Array,
    spectra: Float32Array,
    xyz_weights: Float32Array,
    colour_jacobian: Float32Array,
    clusters: NDArray[np.uint8],
    coefficients: Float32Array,
    order: Indices,
    steps: int,
) -> Float32Array:
    """Fit each spectrum's `coefficients` in place by Gauss-Newton steps, and return their losses.

    Each spectrum is fitted in several candidate clusters. `clusters`, `coefficients` and the result
    have one row per fit, with each spectrum's fits together. `order` sorts the fits by cluster, so
    that the fits in one cluster can be solved as a batch. The last axis of each work array has one
    entry (a SIMD lane) for each fit in the batch.
    """
    candidates = len(clusters) // len(spectra)
    components = coefficients.shape[1]
    bands = spectra.shape[1]
    colour_term_count = len(xyz_weights)  # three for each illuminant
    losses = np.full(len(clusters), np.inf, np.float32)
    measured_spectra = np.empty((bands, _MAX_LANES), np.float32)
    trial_coefficients = np.empty((components, _MAX_LANES), np.float32)
    jacobian = np.empty((components + 1, bands, _MAX_LANES), np.float32)
    # The normal equations, with the gradient and then the loss in an extra last row.
    equations = np.empty((components + 1, components + 1, _MAX_LANES), np.float32)
    batch_colour_jacobian = np.empty((colour_term_count, 3, _MAX_LANES), np.float32)
    colour_terms = np.empty((components + 2, colour_term_count, _MAX_LANES), np.float32)
    start = 0
    while start < len(order):
        fit_rows = _next_fits_of_one_cluster(clusters, order[start:])
        lanes = len(fit_rows)
        for i, fit_row in enumerate(fit_rows):
            spectrum = fit_row // candidates
            for band in range(bands):
                measured_spectra[band, i] = spectra[spectrum, band]
            for term in range(colour_term_count):
                for axis in range(3):
                    batch_colour_jacobian[term, axis, i] = colour_jacobian[spectrum, term, axis]
            for j in range(components):
                trial_coefficients[j, i] = coefficients[fit_row, j]
        cluster_curves = curves[clusters[fit_rows[0]]]
        for _ in range(steps):
            _fill_jacobian_and_residuals(
                cluster_curves, measured_spectra, trial_coefficients, jacobian, lanes
            )
            _fill_normal_equations(
                jacobian, xyz_weights, batch_colour_jacobian, colour_terms, equations, lanes
            )
            _keep_if_loss_is_lower(equations, trial_coefficients, fit_rows, losses, coefficients)
            _solve_and_step(equations, trial_coefficients, lanes)
        _keep_if_predicted_loss_is_lower(
            equations, trial_coefficients, fit_rows, losses, coefficients
        )
        start += lanes
    return losses


@kernel_helper
def _select_nearest(
    distances: Float32Array, top_distances: Float32Array, top_clusters: NDArray[np.uint8]
) -> None:
    """Fill the `top_` arrays with the nearest clusters and their distances, by insertion sort."""
    for rank in range(len(top_distances)):
        top_distances[rank], top_clusters[rank] = np.inf, 0
    for c in range(len(distances)):
        rank = len(top_distances) - 1
        if distances[c] < top_distances[rank]:
            while rank and distances[c] < top_distances[rank - 1]:
                top_distances[rank], top_clusters[rank] = (
                    top_distances[rank - 1],
                    top_clusters[rank - 1],
                )
                rank -= 1
            top_distances[rank], top_clusters[rank] = distances[c], c


@kernel
def _fill_shortlist(
    spectrum_products: Float32Array,
    mean_products: Float32Array,
    unwhiten: Float32Array,
    clusters: NDArray[np.uint8],
    coefficients: Float32Array,
) -> None:
    """Fill `clusters` with the clusters whose linear subspaces pass nearest to each spectrum.

    `coefficients` receives each spectrum's projection on those subspaces. Each of the k clusters
    has a basis: its mean, then its components made orthonormal (whitened).

    - `spectrum_products`, of shape (n, 1 + components, k), holds the inner products of each
      spectrum with every basis.
    - `mean_products` holds the inner products of each cluster's mean with its own basis.
    - `unwhiten` converts each cluster's whitened coordinates back to coefficients.
    """
    _, linear_terms, k = spectrum_products.shape
    distances = np.empty(k, np.float32)  # squared, less a constant that all clusters share
    top_distances = np.empty(clusters.shape[1], np.float32)
    for i in range(len(spectrum_products)):
        for c in range(k):
            distances[c] = mean_products[0, c] - np.float32(2) * spectrum_products[i, 0, c]
        for j in range(1, linear_terms):
            projection, offset = spectrum_products[i, j], mean_products[j]
            for c in range(k):
                distances[c] -= (projection[c] - offset[c]) ** 2
        _select_nearest(distances, top_distances, clusters[i])
        for rank, c in enumerate(clusters[i]):
            for j in range(linear_terms - 1):
                total = np.float32(0)
                for term in range(1, linear_terms):
                    whitened = spectrum_products[i, term, c] - mean_products[term, c]
                    total += unwhiten[c, j, term - 1] * whitened
                coefficients[i, rank, j] = total


def _shortlist_clusters(
    codebook: Codebook, spectra: Float32Array, candidates: int
) -> tuple[NDArray[np.uint8], Float32Array]:
    """Return each spectrum's nearest clusters, and its starting coefficients in each of them.

    The shapes are (n, candidates) and (n, candidates, components). Two approximations let a single
    matrix product project the spectra on every cluster:

    - The model's quadratic terms are ignored.
    - Distance is the loss (RMSE² plus a weighted dE00²) as approximated at one point, the average
      of the cluster means, instead of at each spectrum.
    """
    k = len(codebook.curves)
    linear_terms = 1 + codebook.components  # the mean, then the components
    centre = codebook.curves[:, 0].mean(axis=0)
    band_scale, colour_matrix = loss.linearise(centre[None], codebook.wavelengths)
    basis = codebook.curves[:, :linear_terms].astype(np.float64)
    basis[:, 0] -= centre
    # A dot product with the weighted basis is an inner product under the approximated loss.
    weighted_basis = basis * band_scale**2 + basis @ colour_matrix[0].T @ colour_matrix[0]
    gram = weighted_basis @ basis.transpose(0, 2, 1)
    # Whitening makes each cluster's components orthonormal under that inner product.
    whiten = np.linalg.inv(
        np.linalg.cholesky(gram[:, 1:, 1:] + _SHORTLIST_RIDGE * np.eye(linear_terms - 1))
    )
    weighted_basis[:, 1:] = whiten @ weighted_basis[:, 1:]
    gram[:, 1:, :1] = whiten @ gram[:, 1:, :1]
    projector = np.ascontiguousarray(
        weighted_basis.transpose(2, 1, 0).reshape(len(centre), -1), np.float32
    )
    mean_products = np.ascontiguousarray(gram[:, :, 0].T, np.float32)
    unwhiten = np.ascontiguousarray(whiten.transpose(0, 2, 1), np.float32)
    clusters = np.empty((len(spectra), min(candidates, k)), np.uint8)
    coefficients = np.empty((*clusters.shape, linear_terms - 1), np.float32)
    for start in range(0, len(spectra), _SHORTLIST_CHUNK_ROWS):
        chunk = slice(start, start + _SHORTLIST_CHUNK_ROWS)
        centred = loss.sqrt_reflectance(spectra[chunk]) - centre
        spectrum_products = (centred @ projector).reshape(-1, linear_terms, k)
        _fill_shortlist(
            spectrum_products, mean_products, unwhiten, clusters[chunk], coefficients[chunk]
        )
    return clusters, coefficients


class GaussNewtonEncoder:
    """Finds the cluster and the coefficients with the lowest loss for each of a set of spectra."""

    def __init__(
        self, spectra: Float32Array, xyz_weights: Float32Array, colour_weight: float
    ) -> None:
        """Prepare to encode `spectra`, of shape (n, bands), with any number of models.

        The derivatives of each spectrum's colour difference (dE00) are computed once, here.
        `xyz_weights`, of shape (3 × illuminants, bands), converts reflectance to XYZ.
        `colour_weight` is the RMSE that costs as much as a colour difference of 1 dE00.
        """
        self.spectra = spectra
        self._xyz_weights = xyz_weights
        self._colour_jacobian = loss.colour_jacobian(spectra @ xyz_weights.T, colour_weight)

    def refine(
        self,
        codebook: Codebook,
        clusters: NDArray[np.uint8],
        coefficients: Float32Array,
        steps: int,
    ) -> CandidateFits:
        """Improve `coefficients` in place by Gauss-Newton steps, and return them with their losses.

        `clusters`, of shape (n, candidates), gives the clusters to try for each spectrum.
        `coefficients`, of shape (n, candidates, components), gives the starting point in each.
        """
        fit_clusters = clusters.ravel()
        losses = _gauss_newton(
            codebook.curves,
            self.spectra,
            self._xyz_weights,
            self._colour_jacobian,
            fit_clusters,
            coefficients.reshape(len(fit_clusters), -1),
            np.argsort(fit_clusters, kind="stable"),
            steps,
        )
        return CandidateFits(clusters, coefficients, losses.reshape(clusters.shape))

    def fit_candidates(self, codebook: Codebook, candidates: int, steps: int) -> CandidateFits:
        """Shortlist `candidates` clusters for each spectrum, and fit its coefficients in each."""
        clusters, coefficients = _shortlist_clusters(codebook, self.spectra, candidates)
        return self.refine(codebook, clusters, coefficients, steps)

    def encode(self, codebook: Codebook) -> Codes:
        """Return each spectrum's best cluster, and its coefficients in that cluster.

        Each spectrum takes one Gauss-Newton step in each of its few nearest clusters, then a second
        step in the cluster that gave the lowest loss.
        """
        fits = self.fit_candidates(codebook, _CANDIDATE_CLUSTERS, steps=1)
        best = np.arange(len(fits.losses)), fits.losses.argmin(axis=1)
        clusters, coefficients = fits.clusters[best], fits.coefficients[best]
        self.refine(codebook, clusters[:, None], coefficients[:, None], steps=1)
        return Codes(clusters, coefficients)
