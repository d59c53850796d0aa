"""Encode with a curved codebook: shortlist clusters, then take Gauss-Newton steps in each.

The steps run on many spectra of one cluster at once, a *lane* each. Every inner loop is over
lanes, which the compiler vectorises without reordering any sum. So lanes are the last axis
of the arrays that a step works on, and `z` holds the coefficients: shape (components, lanes).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import inner, kernel
from dyelot.spectral.spectra import loss
from dyelot.spectral.spectra.codebook import LIFT, Codebook, Codes
from dyelot.spectral.spectra.colorimetry import Singles

Indices = NDArray[np.intp]

_LANES = 256
_CANDIDATES = 6  # trying every cluster would lower the errors by 2%
_SCREENED = 2048  # spectra at a time, so that their projections stay in the cache
_TRUST = 1e-4  # the loss that a step may hide, times its length to the fourth
_FAR = 2e-6  # the loss that a squared coefficient adds in the shortlist: far out, curves bend
_LEAST_PIVOT = 1e-9  # keeps a step finite where a coefficient has no effect


class Fits(NamedTuple):
    """Each spectrum's candidates: arrays of shape (n, candidates), and for coefficients, more."""

    clusters: NDArray[np.uint8]
    coefficients: Singles
    losses: Singles


@inner
def _add_scaled(out: Singles, factor: np.float32, values: Singles, lanes: int) -> None:
    for i in range(lanes):
        out[i] += factor * values[i]


@inner
def _add_product(out: Singles, one: Singles, other: Singles, lanes: int) -> None:
    for i in range(lanes):
        out[i] += one[i] * other[i]


@inner
def _residuals(curves: Singles, target: Singles, z: Singles, rows: Singles, lanes: int) -> None:
    """Fill `rows[j]` with the slope of reflectance by coefficient j, and the last with errors."""
    components = len(z)
    for band in range(curves.shape[1]):
        root = rows[components, band]
        for i in range(lanes):
            root[i] = curves[0, band]
        # A quadratic is its value at 0, plus z times the average of its slopes at 0 and at z.
        for j in range(components):
            slope, own, first = rows[j, band], z[j], curves[1 + j, band]
            u = v = w = np.float32(0)
            if j < 3:  # only the first three coefficients bend
                u = _bend(curves, components, j, 0, band)
                v = _bend(curves, components, j, 1, band)
                w = _bend(curves, components, j, 2, band)
            # A coefficient that does not exist has a bend of 0, so any other may stand in.
            z0, z1, z2 = z[0], z[min(1, components - 1)], z[min(2, components - 1)]
            for i in range(lanes):
                slope[i] = first + u * z0[i] + v * z1[i] + w * z2[i]
            for i in range(lanes):
                root[i] += np.float32(0.5) * (first + slope[i]) * own[i]
        for j in range(components):
            slope = rows[j, band]
            for i in range(lanes):
                slope[i] *= np.float32(2) * root[i]
        wanted = target[band]
        for i in range(lanes):
            root[i] = root[i] * root[i] - np.float32(LIFT) - wanted[i]


@inner
def _bend(curves: Singles, components: int, j: int, other: int, band: int) -> np.float32:
    """Return the second derivative by coefficients `j` and `other`, both among the first three."""
    if other >= components:
        return np.float32(0)
    high, low = max(j, other), min(j, other)
    pair = high * (high + 1) // 2 + low  # its place in `PAIRS`
    value = np.float32(curves[1 + components + pair, band])
    return np.float32(2) * value if j == other else value


@inner
def _normal_equations(
    rows: Singles, matrix: Singles, slopes: Singles, colour: Singles, normal: Singles, lanes: int
) -> None:
    """Fill the lower triangle of `normal` with the products of `rows` under the loss."""
    size, bands = rows.shape[:2]
    xyz = colour[size]  # the spare last row
    for j in range(size):
        for term in range(len(matrix)):
            _weighted_sum(xyz[term], matrix[term], rows[j], lanes)
        for term in range(len(matrix)):
            first = term // 3 * 3  # of the three rows of this term's light
            x, y, z = xyz[first], xyz[first + 1], xyz[first + 2]
            by_x, by_y, by_z = slopes[term, 0], slopes[term, 1], slopes[term, 2]
            out = colour[j, term]
            for i in range(lanes):
                out[i] = by_x[i] * x[i] + by_y[i] * y[i] + by_z[i] * z[i]
        for other in range(j + 1):
            total = normal[j, other]
            for i in range(lanes):
                total[i] = 0
            for band in range(bands):
                _add_product(total, rows[j, band], rows[other, band], lanes)
            for i in range(lanes):
                total[i] *= np.float32(1 / bands)
            for term in range(len(matrix)):
                _add_product(total, colour[j, term], colour[other, term], lanes)


@inner
def _weighted_sum(out: Singles, weights: Singles, rows: Singles, lanes: int) -> None:
    """Fill `out` with `weights @ rows`, four bands to a pass over it."""
    for i in range(lanes):
        out[i] = 0
    whole = len(weights) // 4 * 4
    for band in range(0, whole, 4):
        a, b, c, d = weights[band], weights[band + 1], weights[band + 2], weights[band + 3]
        if a or b or c or d:
            p, q, r, s = rows[band], rows[band + 1], rows[band + 2], rows[band + 3]
            for i in range(lanes):
                out[i] += a * p[i] + b * q[i] + c * r[i] + d * s[i]
    for band in range(whole, len(weights)):
        _add_scaled(out, weights[band], rows[band], lanes)


@inner
def _step(normal: Singles, z: Singles, lanes: int) -> None:
    """Solve for the step and take it. The last entry of `normal` becomes the loss foreseen."""
    components = len(z)
    for pivot in range(components):  # eliminate, leaving reciprocals on the diagonal
        diagonal = normal[pivot, pivot]
        for i in range(lanes):
            diagonal[i] = 1 / (max(diagonal[i], np.float32(0)) + np.float32(_LEAST_PIVOT))
        for j in range(pivot + 1, components + 1):
            for other in range(pivot + 1, j + 1):
                out, one, two = normal[j, other], normal[j, pivot], normal[other, pivot]
                for i in range(lanes):
                    out[i] -= one[i] * two[i] * diagonal[i]
    for j in range(components - 1, -1, -1):  # substitute back, leaving the step in the last row
        move, own, diagonal = normal[components, j], z[j], normal[j, j]
        for other in range(j + 1, components):
            _add_product(move, normal[other, j], normal[components, other], lanes)
        for i in range(lanes):
            move[i] *= -diagonal[i]
        for i in range(lanes):
            own[i] += move[i]


@inner
def _next_pairs(clusters: NDArray[np.uint8], waiting: Indices) -> Indices:
    """Return the first of `waiting` that share a cluster, as many as there are lanes for."""
    count = 1
    while count < min(_LANES, len(waiting)) and clusters[waiting[count]] == clusters[waiting[0]]:
        count += 1
    return waiting[:count]


@inner
def _keep_measured(
    normal: Singles, z: Singles, pairs: Indices, losses: Singles, coefficients: Singles
) -> None:
    """Before a step, keep each lane's `z` if its loss is the least yet."""
    components = len(z)
    for i, pair in enumerate(pairs):
        measured = normal[components, components, i]
        if measured < losses[pair]:
            losses[pair] = measured
            for j in range(components):
                coefficients[pair, j] = z[j, i]


@inner
def _keep_foreseen(
    normal: Singles, z: Singles, pairs: Indices, losses: Singles, coefficients: Singles
) -> None:
    """Take the last step on trust where it is short, as it then is near the truth."""
    components = len(z)
    for i, pair in enumerate(pairs):
        moved = np.float32(0)
        for j in range(components):
            moved += normal[components, j, i] ** 2
        foreseen = max(normal[components, components, i], 0) + _TRUST * moved**2
        if foreseen < losses[pair]:
            losses[pair] = foreseen
            for j in range(components):
                coefficients[pair, j] = z[j, i]


@kernel
def _descend(
    curves: Singles,
    spectra: Singles,
    matrix: Singles,
    slopes: Singles,
    clusters: NDArray[np.uint8],
    coefficients: Singles,
    order: Indices,
    steps: int,
) -> Singles:
    """Improve the `coefficients` of each *pair* of a spectrum and a candidate cluster.

    `order` sorts the pairs by cluster. Returns their losses.
    """
    candidates = len(clusters) // len(spectra)
    components = coefficients.shape[1]
    bands = spectra.shape[1]
    terms = len(matrix)
    losses = np.full(len(clusters), np.inf, np.float32)
    target = np.empty((bands, _LANES), np.float32)
    z = np.empty((components, _LANES), np.float32)
    rows = np.empty((components + 1, bands, _LANES), np.float32)
    normal = np.empty((components + 1, components + 1, _LANES), np.float32)
    own_slopes = np.empty((terms, 3, _LANES), np.float32)
    colour = np.empty((components + 2, terms, _LANES), np.float32)
    start = 0
    while start < len(order):
        pairs = _next_pairs(clusters, order[start:])
        lanes = len(pairs)
        for i, pair in enumerate(pairs):
            spectrum = pair // candidates
            for band in range(bands):
                target[band, i] = spectra[spectrum, band]
            for term in range(terms):
                for axis in range(3):
                    own_slopes[term, axis, i] = slopes[spectrum, term, axis]
            for j in range(components):
                z[j, i] = coefficients[pair, j]
        patch = curves[clusters[pairs[0]]]
        for _ in range(steps):
            _residuals(patch, target, z, rows, lanes)
            _normal_equations(rows, matrix, own_slopes, colour, normal, lanes)
            _keep_measured(normal, z, pairs, losses, coefficients)
            _step(normal, z, lanes)
        _keep_foreseen(normal, z, pairs, losses, coefficients)
        start += lanes
    return losses


@inner
def _nearest(distance: Singles, kept: Singles, chosen: NDArray[np.uint8]) -> None:
    """Fill `chosen` with the nearest clusters, and `kept` with their distances, by insertion."""
    for place in range(len(kept)):
        kept[place], chosen[place] = np.inf, 0
    for c in range(len(distance)):
        place = len(kept) - 1
        if distance[c] < kept[place]:
            while place and distance[c] < kept[place - 1]:
                kept[place], chosen[place] = kept[place - 1], chosen[place - 1]
                place -= 1
            kept[place], chosen[place] = distance[c], c


@kernel
def _shortlist(
    projected: Singles,
    offsets: Singles,
    unwhiten: Singles,
    clusters: NDArray[np.uint8],
    coefficients: Singles,
) -> None:
    """Keep the clusters whose flat part passes nearest. `projected` is (n, 1 + components, k)."""
    _, size, k = projected.shape
    distance = np.empty(k, np.float32)
    kept = np.empty(clusters.shape[1], np.float32)
    for i in range(len(projected)):
        for c in range(k):
            distance[c] = offsets[0, c] - np.float32(2) * projected[i, 0, c]
        for j in range(1, size):
            along, offset = projected[i, j], offsets[j]
            for c in range(k):
                distance[c] -= (along[c] - offset[c]) ** 2
        _nearest(distance, kept, clusters[i])
        for place, c in enumerate(clusters[i]):
            for j in range(size - 1):
                total = np.float32(0)
                for other in range(1, size):
                    whitened = projected[i, other, c] - offsets[other, c]
                    total += unwhiten[c, j, other - 1] * whitened
                coefficients[i, place, j] = total


def _screen(book: Codebook, spectra: Singles, candidates: int) -> tuple[NDArray[np.uint8], Singles]:
    """Shortlist under one metric for all, in which projecting on every cluster is one product."""
    k = len(book.curves)
    size = 1 + book.components  # the curves of a flat part: its mean, then its components
    centre = book.curves[:, 0].mean(axis=0)
    scale, colour = loss.linearised(centre[None], book.wavelengths)
    flat = book.curves[:, :size].astype(np.float64)
    flat[:, 0] -= centre
    pulled = flat * scale**2 + flat @ colour[0].T @ colour[0]  # `flat` times the metric
    gram = pulled @ flat.transpose(0, 2, 1)
    whiten = np.linalg.inv(np.linalg.cholesky(gram[:, 1:, 1:] + _FAR * np.eye(size - 1)))
    pulled[:, 1:] = whiten @ pulled[:, 1:]
    gram[:, 1:, :1] = whiten @ gram[:, 1:, :1]
    matrix = np.ascontiguousarray(pulled.transpose(2, 1, 0).reshape(len(centre), -1), np.float32)
    offsets = np.ascontiguousarray(gram[:, :, 0].T, np.float32)
    unwhiten = np.ascontiguousarray(whiten.transpose(0, 2, 1), np.float32)
    clusters = np.empty((len(spectra), min(candidates, k)), np.uint8)
    coefficients = np.empty((*clusters.shape, size - 1), np.float32)
    for start in range(0, len(spectra), _SCREENED):
        part = slice(start, start + _SCREENED)
        projected = ((loss.roots_of(spectra[part]) - centre) @ matrix).reshape(-1, size, k)
        _shortlist(projected, offsets, unwhiten, clusters[part], coefficients[part])
    return clusters, coefficients


class Search:
    """Some spectra, with the loss near each."""

    def __init__(self, spectra: Singles, matrix: Singles, weight: float) -> None:
        self.spectra = spectra
        self._matrix = matrix
        self._slopes = loss.colour_slopes(spectra @ matrix.T, weight)

    def descend(
        self, book: Codebook, clusters: NDArray[np.uint8], coefficients: Singles, steps: int
    ) -> Fits:
        """Improve candidates, in place."""
        by_pair = clusters.ravel()
        losses = _descend(
            book.curves,
            self.spectra,
            self._matrix,
            self._slopes,
            by_pair,
            coefficients.reshape(len(by_pair), -1),
            np.argsort(by_pair, kind="stable"),
            steps,
        )
        return Fits(clusters, coefficients, losses.reshape(clusters.shape))

    def fits(self, book: Codebook, candidates: int, steps: int) -> Fits:
        """Fit each spectrum in its likeliest clusters."""
        clusters, coefficients = _screen(book, self.spectra, candidates)
        return self.descend(book, clusters, coefficients, steps)

    def encode(self, book: Codebook) -> Codes:
        """Finish each spectrum's best candidate."""
        fits = self.fits(book, _CANDIDATES, steps=1)
        best = np.arange(len(fits.losses)), fits.losses.argmin(axis=1)
        clusters, coefficients = fits.clusters[best], fits.coefficients[best]
        self.descend(book, clusters[:, None], coefficients[:, None], steps=1)
        return Codes(clusters, coefficients)
