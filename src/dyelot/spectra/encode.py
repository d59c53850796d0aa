"""Encode with a curved codebook: shortlist clusters, then take Gauss-Newton steps in each.

The steps run on many spectra of one cluster at once, a *lane* each. Every inner loop is over
lanes, which the compiler vectorises without reordering any sum.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import inner, kernel
from dyelot.spectra import loss
from dyelot.spectra.codebook import LIFT, Codebook, Codes
from dyelot.spectra.colorimetry import Singles

Indices = NDArray[np.intp]

_LANES = 256
_CANDIDATES = 6  # trying every cluster would lower the errors by 2%
_SCREENED = 2048  # spectra at a time, so that their projections stay in the cache
_TRUST = 1e-4  # the loss that a step may hide, times its length to the fourth
_FAR = 2e-6  # the loss that a squared coefficient adds in the shortlist: far out, curves bend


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
    components, zero = len(z), np.float32(0)
    for band in range(curves.shape[1]):
        root = rows[components, band]
        for i in range(lanes):
            root[i] = curves[0, band]
        # A quadratic is its value at 0, plus z times the average of its slopes at 0 and at z.
        for j in range(components):
            slope, own, first = rows[j, band], z[j], curves[1 + j, band]
            u = v = w = zero
            if j < 3:
                u = _bend(curves, components, j, 0, band)
                v = _bend(curves, components, j, 1, band)
                w = _bend(curves, components, j, 2, band)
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
    return np.float32(
        (1 + (j == other)) * curves[1 + components + high * (high + 1) // 2 + low, band]
    )


@inner
def _normal_equations(
    rows: Singles, matrix: Singles, slopes: Singles, colour: Singles, normal: Singles, lanes: int
) -> None:
    """Fill the lower triangle of `normal` with the products of `rows` under the loss."""
    size, bands = rows.shape[:2]
    xyz = colour[size]
    for j in range(size):
        for term in range(len(matrix)):
            _weighted_sum(xyz[term], matrix[term], rows[j], lanes)
        for term in range(len(matrix)):
            out, by, first = colour[j, term], slopes[term], term // 3 * 3
            x, y, z, by_x, by_y, by_z = (
                xyz[first],
                xyz[first + 1],
                xyz[first + 2],
                by[0],
                by[1],
                by[2],
            )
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
    for pivot in range(components):
        diagonal = normal[pivot, pivot]
        for i in range(lanes):
            diagonal[i] = 1 / (max(diagonal[i], np.float32(0)) + np.float32(1e-9))
        for j in range(pivot + 1, components + 1):
            for other in range(pivot + 1, j + 1):
                out, one, two = normal[j, other], normal[j, pivot], normal[other, pivot]
                for i in range(lanes):
                    out[i] -= one[i] * two[i] * diagonal[i]
    for j in range(components - 1, -1, -1):
        move, own, diagonal = normal[components, j], z[j], normal[j, j]
        for other in range(j + 1, components):
            _add_product(move, normal[other, j], normal[components, other], lanes)
        for i in range(lanes):
            move[i] *= -diagonal[i]
        for i in range(lanes):
            own[i] += move[i]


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
    """Improve the `coefficients` of the candidates in `order`, which is sorted by cluster."""
    candidates, components = len(clusters) // len(spectra), coefficients.shape[1]
    bands, size, single = spectra.shape[1], components + 1, np.float32
    losses = np.full(len(clusters), np.inf, single)
    target, z = np.empty((bands, _LANES), single), np.empty((components, _LANES), single)
    rows, normal = np.empty((size, bands, _LANES), single), np.empty((size, size, _LANES), single)
    own_slopes = np.empty((len(matrix), 3, _LANES), single)
    colour = np.empty((size + 1, len(matrix), _LANES), single)
    start = 0
    while start < len(order):
        k, used = clusters[order[start]], 0
        while used < _LANES and start + used < len(order) and clusters[order[start + used]] == k:
            pair = order[start + used]
            spectrum, by = spectra[pair // candidates], slopes[pair // candidates]
            for band in range(bands):
                target[band, used] = spectrum[band]
            for term in range(len(matrix)):
                for axis in range(3):
                    own_slopes[term, axis, used] = by[term, axis]
            for j in range(components):
                z[j, used] = coefficients[pair, j]
            used += 1
        for step in range(steps):
            _residuals(curves[k], target, z, rows, used)
            _normal_equations(rows, matrix, own_slopes, colour, normal, used)
            for i in range(used):
                if normal[components, components, i] < losses[order[start + i]]:
                    losses[order[start + i]] = normal[components, components, i]
                    for j in range(components):
                        coefficients[order[start + i], j] = z[j, i]
            _step(normal, z, used)
            for i in range(used if step == steps - 1 else 0):
                # The last step is taken on trust where it is short, as it then is near the truth.
                moved = np.float32(0)
                for j in range(components):
                    moved += normal[components, j, i] ** 2
                foreseen = max(normal[components, components, i], 0) + _TRUST * moved**2
                if foreseen < losses[order[start + i]]:
                    losses[order[start + i]] = foreseen
                    for j in range(components):
                        coefficients[order[start + i], j] = z[j, i]
        start += used
    return losses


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
    distance, kept = np.empty(k, np.float32), np.empty(clusters.shape[1], np.float32)
    for i in range(len(projected)):
        for c in range(k):
            distance[c] = offsets[0, c] - np.float32(2) * projected[i, 0, c]
        for j in range(1, size):
            along, offset = projected[i, j], offsets[j]
            for c in range(k):
                distance[c] -= (along[c] - offset[c]) ** 2
        chosen = clusters[i]
        for place in range(len(kept)):
            kept[place], chosen[place] = np.inf, 0
        for c in range(k):
            place = len(kept) - 1
            if distance[c] < kept[place]:
                while place and distance[c] < kept[place - 1]:
                    kept[place], chosen[place] = kept[place - 1], chosen[place - 1]
                    place -= 1
                kept[place], chosen[place] = distance[c], c
        for place, c in enumerate(chosen):
            for j in range(size - 1):
                total = np.float32(0)
                for other in range(1, size):
                    total += unwhiten[c, j, other - 1] * (
                        projected[i, other, c] - offsets[other, c]
                    )
                coefficients[i, place, j] = total


def _screen(book: Codebook, spectra: Singles, candidates: int) -> tuple[NDArray[np.uint8], Singles]:
    """Shortlist under one metric for all, in which projecting on every cluster is one product."""
    k, size = len(book.curves), 1 + book.components
    centre = book.curves[:, 0].mean(axis=0)
    scale, colour = loss.linearised(centre[None], book.wavelengths)
    flat = book.curves[:, :size].astype(np.float64)
    flat[:, 0] -= centre
    pulled = flat * scale**2 + flat @ colour[0].T @ colour[0]
    gram = pulled @ flat.transpose(0, 2, 1)
    whiten = np.linalg.inv(np.linalg.cholesky(gram[:, 1:, 1:] + _FAR * np.eye(size - 1)))
    pulled[:, 1:], gram[:, 1:, :1] = whiten @ pulled[:, 1:], whiten @ gram[:, 1:, :1]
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
        self.spectra, self._matrix = spectra, matrix
        self._slopes = loss.colour_slopes(spectra @ matrix.T, weight)

    def descend(
        self, book: Codebook, clusters: NDArray[np.uint8], coefficients: Singles, steps: int
    ) -> Fits:
        """Improve candidates, in place."""
        flat = clusters.ravel()
        arrays = flat, coefficients.reshape(len(flat), -1), np.argsort(flat, kind="stable")
        losses = _descend(book.curves, self.spectra, self._matrix, self._slopes, *arrays, steps)
        return Fits(clusters, coefficients, losses.reshape(clusters.shape))

    def fits(self, book: Codebook, candidates: int, steps: int) -> Fits:
        """Fit each spectrum in its likeliest clusters."""
        return self.descend(book, *_screen(book, self.spectra, candidates), steps)

    def encode(self, book: Codebook) -> Codes:
        """Finish each spectrum's best candidate."""
        fits = self.fits(book, _CANDIDATES, 1)
        best = np.arange(len(fits.losses)), fits.losses.argmin(axis=1)
        clusters, coefficients = fits.clusters[best], fits.coefficients[best]
        self.descend(book, clusters[:, None], coefficients[:, None], 1)
        return Codes(clusters, coefficients)
