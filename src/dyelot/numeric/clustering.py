"""Weighted K-means by sort-means (Zeng, Zhou and Chen), for colours and spectra alike.

`points` is a float64 array of shape (n, d), and `weights` has shape (n,). Nothing is random.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import inner, kernel

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]

_ROUNDING = 1e-9  # a spread under this share of a cluster's sums is rounding error


class _Moments(NamedTuple):
    """Weighted sums over each cluster's points."""

    mass: Floats
    sums: Floats
    squares: Floats


@inner
def squared_distance(a: Floats, i: int, b: Floats, j: int) -> float:
    """Return the squared distance from row `i` of `a` to row `j` of `b`."""
    if a.shape[1] == 3:  # spelt out, colours are twice as fast
        return float((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2)
    total = 0.0
    for axis in range(a.shape[1]):
        total += (a[i, axis] - b[j, axis]) ** 2
    return total


@kernel
def update_centres(points: Floats, weights: Floats, labels: Labels, centres: Floats) -> Floats:
    """Move each centre to its points' mean, and return their weights. An empty one stays put."""
    sums = np.zeros(centres.shape)
    mass = np.zeros(len(centres))
    for i in range(len(points)):
        mass[labels[i]] += weights[i]
        for axis in range(points.shape[1]):
            sums[labels[i], axis] += weights[i] * points[i, axis]
    for c in range(len(centres)):
        if mass[c] > 0:
            for axis in range(points.shape[1]):
                centres[c, axis] = sums[c, axis] / mass[c]
    return mass


@inner
def _add_point(moments: _Moments, cluster: int, points: Floats, i: int, weight: float) -> None:
    """Add point `i` to a cluster's moments. A negative weight takes it out again."""
    moments.mass[cluster] += weight
    for axis in range(points.shape[1]):
        moments.sums[cluster, axis] += weight * points[i, axis]
        moments.squares[cluster, axis] += weight * points[i, axis] ** 2


@inner
def _widest(moments: _Moments, count: int) -> tuple[int, int]:
    """Return the cluster and the axis with the most spread. The cluster is -1 if none has any."""
    mass, sums, squares = moments
    most = 0.0
    widest = (-1, 0)
    for c in range(count):
        for axis in range(sums.shape[1]):
            spread = squares[c, axis] - sums[c, axis] ** 2 / mass[c]
            if spread > max(most, _ROUNDING * (squares[c, axis] + mass[c])):
                most = spread
                widest = (c, axis)
    return widest


@kernel
def split_seeds(points: Floats, weights: Floats, k: int) -> tuple[Floats, Labels]:
    """Seed up to `k` clusters by halving the widest one, along its widest axis, again and again.

    There are fewer than `k` only if the points have fewer distinct values.
    """
    n, d = points.shape
    labels = np.zeros(n, np.int32)
    moments = _Moments(np.zeros(k), np.zeros((k, d)), np.zeros((k, d)))
    for i in range(n):
        _add_point(moments, 0, points, i, weights[i])
    count = 1
    while count < k:
        parent, axis = _widest(moments, count)
        if parent < 0:
            break
        cut = moments.sums[parent, axis] / moments.mass[parent]
        for i in range(n):
            if labels[i] == parent and points[i, axis] > cut:
                labels[i] = count
                _add_point(moments, count, points, i, weights[i])
                _add_point(moments, parent, points, i, -weights[i])
        count += 1
    centres = np.zeros((count, d))
    update_centres(points, weights, labels, centres)
    return centres, labels


@inner
def sort_neighbours(centres: Floats, order: Labels, gaps: Floats) -> None:
    """Sort each centre's row of `order` by squared distance, which goes in `gaps`.

    Insertion sort: centres move little between rounds, so the last order is nearly right.
    """
    for c in range(len(centres)):
        for j in range(len(centres)):
            other = order[c, j]
            gap = squared_distance(centres, c, centres, other)
            while j > 0 and gaps[c, j - 1] > gap:
                gaps[c, j], order[c, j] = gaps[c, j - 1], order[c, j - 1]
                j -= 1
            gaps[c, j], order[c, j] = gap, other


@inner
def neighbour_tables(k: int) -> tuple[Labels, Floats]:
    """Return unsorted `order` and `gaps` for `sort_neighbours`."""
    order = np.empty((k, k), np.int32)
    for c in range(k):
        for j in range(k):
            order[c, j] = j
    return order, np.empty((k, k))


@inner
def assign(
    points: Floats, centres: Floats, order: Labels, gaps: Floats, labels: Labels
) -> tuple[int, int]:
    """Give each point its nearest centre, searching outwards from the one it has.

    A centre more than twice as far from that one as the point is cannot be nearer, nor can any
    after it. Ties go to the lower index. A point labelled -1 starts from the last point's centre.
    Returns (points moved, distances computed).
    """
    moved = distances = best = 0
    for i in range(len(points)):
        start = int(np.int64(labels[i])) if labels[i] >= 0 else best
        best = start
        nearest = squared_distance(points, i, centres, start)
        reach = 4 * nearest  # twice as far, squared
        # Indices are unsigned, which spares numba a test for negative ones at each look-up.
        row = np.uint32(start)
        first = 1 if order[row, 0] == start else 0  # a twin of the centre may be sorted before it
        rank = first
        while rank < len(centres) and gaps[row, np.uint32(rank)] <= reach:
            other = int(np.int64(np.uint32(order[row, np.uint32(rank)])))
            distance = squared_distance(points, i, centres, other)
            # No `or` and no `and`: which centre wins is too erratic for branches.
            nearer = (distance < nearest) | ((distance == nearest) & (other < best))
            best = other if nearer else best
            nearest = min(nearest, distance)
            rank += 1
        distances += 1 + rank - first
        if best != labels[i]:
            moved += 1
        labels[i] = best
    return moved, distances


@kernel
def sort_means(
    points: Floats, weights: Floats, centres: Floats, labels: Labels, rounds: int
) -> tuple[Floats, int]:
    """Run weighted Lloyd's algorithm in place, until nothing moves or for `rounds`.

    The labels given only steer the first search. Returns (cluster weights, distances computed).
    """
    order, gaps = neighbour_tables(len(centres))
    mass = np.zeros(len(centres))
    total = 0
    for done in range(rounds):
        sort_neighbours(centres, order, gaps)
        moved, distances = assign(points, centres, order, gaps, labels)
        total += distances + len(centres) ** 2
        if done > 0 and moved == 0:
            break
        mass = update_centres(points, weights, labels, centres)
    return mass, total


@kernel
def k_means(points: Floats, weights: Floats, k: int, rounds: int) -> tuple[Floats, Labels, Floats]:
    """Seed and fit up to `k` clusters. Returns (centres, labels, cluster weights)."""
    centres, labels = split_seeds(points, weights, k)
    mass, _ = sort_means(points, weights, centres, labels, rounds)
    return centres, labels, mass
