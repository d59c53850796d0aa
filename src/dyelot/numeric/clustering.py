"""Weighted K-means by sort-means (Zeng, Zhou and Chen), for colours and spectra alike.

`points` is a float64 array of shape (n, d), and `weights` has shape (n,). Nothing is random.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import inner, kernel

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]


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


@kernel
def split_seeds(points: Floats, weights: Floats, k: int) -> tuple[Floats, Labels]:
    """Seed up to `k` clusters by halving the widest one, along its widest axis, again and again.

    There are fewer than `k` only if the points have fewer distinct values.
    """
    n, d = points.shape
    labels = np.zeros(n, np.int32)
    mass, sums, squares = np.zeros(k), np.zeros((k, d)), np.zeros((k, d))
    count, parent, axis, cut = 0, 0, 0, -np.inf
    while True:  # the first pass moves every point from nowhere to cluster 0
        for i in range(n):
            if labels[i] == parent and points[i, axis] > cut:
                labels[i] = count
                leaving = weights[i] if count else 0.0
                mass[count] += weights[i]
                mass[parent] -= leaving
                for j in range(d):
                    sums[count, j] += weights[i] * points[i, j]
                    sums[parent, j] -= leaving * points[i, j]
                    squares[count, j] += weights[i] * points[i, j] ** 2
                    squares[parent, j] -= leaving * points[i, j] ** 2
        count += 1
        widest = 0.0
        for c in range(count):
            for j in range(d):
                spread = squares[c, j] - sums[c, j] ** 2 / mass[c]
                if spread > max(widest, 1e-9 * (squares[c, j] + mass[c])):  # above rounding
                    widest, parent, axis, cut = spread, c, j, sums[c, j] / mass[c]
        if count == k or widest == 0:
            break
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
    k, colours = len(centres), points.shape[1] == 3
    for i in range(len(points)):
        start = best = int(np.int64(labels[i])) if labels[i] >= 0 else best
        nearest = squared_distance(points, i, centres, start)
        reach, row = 4 * nearest, np.uint32(start)
        x, y, z = (points[i, 0], points[i, 1], points[i, 2]) if colours else (0.0, 0.0, 0.0)
        j = 1 if order[row, 0] == start else 0
        distances += 1 - j
        while j < k and gaps[row, np.uint32(j)] <= reach:
            other = np.uint32(order[row, np.uint32(j)])
            if colours:
                distance = (
                    (x - centres[other, 0]) ** 2
                    + (y - centres[other, 1]) ** 2
                    + (z - centres[other, 2]) ** 2
                )
            else:
                distance = squared_distance(points, i, centres, int(np.int64(other)))
            better = (distance < nearest) | ((distance == nearest) & (other < best))
            nearest, best, j = (
                min(nearest, distance),
                int(np.int64(other)) if better else best,
                j + 1,
            )
        distances += j
        moved += best != labels[i]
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
        if done and not moved:
            break
        mass = update_centres(points, weights, labels, centres)
    return mass, total


@kernel
def k_means(points: Floats, weights: Floats, k: int, rounds: int) -> tuple[Floats, Labels, Floats]:
    """Seed and fit up to `k` clusters. Returns (centres, labels, cluster weights)."""
    centres, labels = split_seeds(points, weights, k)
    mass, _ = sort_means(points, weights, centres, labels, rounds)
    return centres, labels, mass
