"""Weighted K-means with the sort-means speed-up (Zeng, Zhou and Chen), for colours and spectra.

Throughout, `points` is a float64 array of shape (n, d), `weights` and `labels` have shape (n,), and
`centres` has shape (k, d). The algorithm is deterministic, including its seeding.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import kernel, kernel_helper

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]

# A sum of squared deviations below this share of a cluster's raw sums is only rounding error.
_ROUNDING_TOLERANCE = 1e-9


class _Moments(NamedTuple):
    """Weighted sums over the points of each cluster, from which its mean and variance follow."""

    cluster_weights: Floats
    """The total weight of each cluster's points, of shape (k,)."""
    sums: Floats
    """The weighted sum of each coordinate, of shape (k, d)."""
    squares: Floats
    """The weighted sum of each coordinate's square, of shape (k, d)."""


@kernel_helper
def squared_distance(a: Floats, i: int, b: Floats, j: int) -> float:
    """Return the squared Euclidean distance from row `i` of `a` to row `j` of `b`."""
    if a.shape[1] == 3:  # unrolling the loop makes colours twice as fast
        return float((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2)
    total = 0.0
    for axis in range(a.shape[1]):
        total += (a[i, axis] - b[j, axis]) ** 2
    return total


@kernel
def update_centres(points: Floats, weights: Floats, labels: Labels, centres: Floats) -> Floats:
    """Move each centre, in place, to the weighted mean of its points.

    Returns the total weight of each cluster. The centre of an empty cluster does not move.
    """
    sums = np.zeros(centres.shape)
    cluster_weights = np.zeros(len(centres))
    for i in range(len(points)):
        cluster_weights[labels[i]] += weights[i]
        for axis in range(points.shape[1]):
            sums[labels[i], axis] += weights[i] * points[i, axis]
    for c in range(len(centres)):
        if cluster_weights[c] > 0:
            for axis in range(points.shape[1]):
                centres[c, axis] = sums[c, axis] / cluster_weights[c]
    return cluster_weights


@kernel_helper
def _add_point(moments: _Moments, cluster: int, points: Floats, i: int, weight: float) -> None:
    """Add point `i` to a cluster's moments, or remove the point if `weight` is negative."""
    moments.cluster_weights[cluster] += weight
    for axis in range(points.shape[1]):
        moments.sums[cluster, axis] += weight * points[i, axis]
        moments.squares[cluster, axis] += weight * points[i, axis] ** 2


@kernel_helper
def _widest_cluster(moments: _Moments, n_clusters: int) -> tuple[int, int]:
    """Return the (cluster, axis) with the largest weighted sum of squared deviations from the mean.

    The cluster is -1 if the points within every cluster are identical.
    """
    cluster_weights, sums, squares = moments
    largest_spread = 0.0
    widest = (-1, 0)
    for c in range(n_clusters):
        for axis in range(sums.shape[1]):
            spread = squares[c, axis] - sums[c, axis] ** 2 / cluster_weights[c]
            if spread > max(
                largest_spread, _ROUNDING_TOLERANCE * (squares[c, axis] + cluster_weights[c])
            ):
                largest_spread = spread
                widest = (c, axis)
    return widest


@kernel
def seed_by_splitting(points: Floats, weights: Floats, k: int) -> tuple[Floats, Labels]:
    """Return the initial (centres, labels) for K-means with up to `k` clusters.

    All points start in one cluster. The cluster with the largest spread along any axis is then
    split at its mean on that axis, until there are `k` clusters. There are fewer only if the points
    have fewer than `k` distinct values.
    """
    n, d = points.shape
    labels = np.zeros(n, np.int32)
    moments = _Moments(np.zeros(k), np.zeros((k, d)), np.zeros((k, d)))
    for i in range(n):
        _add_point(moments, 0, points, i, weights[i])
    n_clusters = 1
    while n_clusters < k:
        parent, axis = _widest_cluster(moments, n_clusters)
        if parent < 0:
            break
        threshold = moments.sums[parent, axis] / moments.cluster_weights[parent]
        for i in range(n):
            if labels[i] == parent and points[i, axis] > threshold:
                labels[i] = n_clusters
                _add_point(moments, n_clusters, points, i, weights[i])
                _add_point(moments, parent, points, i, -weights[i])
        n_clusters += 1
    centres = np.zeros((n_clusters, d))
    update_centres(points, weights, labels, centres)
    return centres, labels


@kernel_helper
def sort_neighbours(centres: Floats, neighbours: Labels, centre_distances: Floats) -> None:
    """For each centre, sort all centres by their distance from it, in place.

    Row `c` of `neighbours` receives the centres' indices, nearest to centre `c` first, and row `c`
    of `centre_distances` receives their squared distances. Insertion sort is used because centres
    move little between iterations, so the previous order is nearly right.
    """
    for c in range(len(centres)):
        for j in range(len(centres)):
            other = neighbours[c, j]
            distance = squared_distance(centres, c, centres, other)
            while j > 0 and centre_distances[c, j - 1] > distance:
                centre_distances[c, j], neighbours[c, j] = (
                    centre_distances[c, j - 1],
                    neighbours[c, j - 1],
                )
                j -= 1
            centre_distances[c, j], neighbours[c, j] = distance, other


@kernel_helper
def new_neighbour_tables(k: int) -> tuple[Labels, Floats]:
    """Allocate the (k, k) tables `neighbours` and `centre_distances` for `sort_neighbours`."""
    neighbours = np.empty((k, k), np.int32)
    for c in range(k):
        for j in range(k):
            neighbours[c, j] = j
    return neighbours, np.empty((k, k))


@kernel_helper
def assign_to_nearest(
    points: Floats, centres: Floats, neighbours: Labels, centre_distances: Floats, labels: Labels
) -> tuple[int, int]:
    """Set each point's label to its nearest centre, skipping centres by the triangle inequality.

    The search starts at the point's current centre and tries that centre's neighbours, nearest
    first. It stops at the first neighbour that is more than twice as far from the current centre as
    the point is, because no such neighbour can be nearer to the point. Ties go to the lower index.
    A point labelled -1 starts at the previous point's centre.

    Returns (the number of points whose label changed, the number of distances computed).
    """
    n_moved = n_distances = best = 0
    for i in range(len(points)):
        start = int(np.int64(labels[i])) if labels[i] >= 0 else best
        best = start
        best_distance = squared_distance(points, i, centres, start)
        search_limit = 4 * best_distance  # twice the distance, squared
        # Unsigned indices save numba from checking for a negative index at each look-up.
        row = np.uint32(start)
        # The centre usually heads its own row and is skipped, but an identical centre may precede
        # it.
        first_rank = 1 if neighbours[row, 0] == start else 0
        rank = first_rank
        while rank < len(centres) and centre_distances[row, np.uint32(rank)] <= search_limit:
            other = int(np.int64(np.uint32(neighbours[row, np.uint32(rank)])))
            distance = squared_distance(points, i, centres, other)
            # `|` and `&` avoid branches, which are slow here because the winner is unpredictable.
            is_nearer = (distance < best_distance) | ((distance == best_distance) & (other < best))
            best = other if is_nearer else best
            best_distance = min(best_distance, distance)
            rank += 1
        n_distances += 1 + rank - first_rank
        if best != labels[i]:
            n_moved += 1
        labels[i] = best
    return n_moved, n_distances


@kernel
def sort_means(
    points: Floats, weights: Floats, centres: Floats, labels: Labels, max_iterations: int
) -> tuple[Floats, int]:
    """Run weighted K-means (Lloyd's algorithm), updating `centres` and `labels` in place.

    It stops when no label changes, or after `max_iterations`. The initial labels only decide where
    the first search starts, and do not affect the result.

    Returns (the total weight of each cluster, the number of distances computed).
    """
    neighbours, centre_distances = new_neighbour_tables(len(centres))
    cluster_weights = np.zeros(len(centres))
    total_distances = 0
    for iteration in range(max_iterations):
        sort_neighbours(centres, neighbours, centre_distances)
        n_moved, n_distances = assign_to_nearest(
            points, centres, neighbours, centre_distances, labels
        )
        total_distances += n_distances + len(centres) ** 2
        if iteration > 0 and n_moved == 0:
            break
        cluster_weights = update_centres(points, weights, labels, centres)
    return cluster_weights, total_distances


@kernel
def k_means(
    points: Floats, weights: Floats, k: int, max_iterations: int
) -> tuple[Floats, Labels, Floats]:
    """Cluster weighted points into at most `k` clusters by K-means.

    Returns (centres, each point's label, each cluster's total weight).
    """
    centres, labels = seed_by_splitting(points, weights, k)
    cluster_weights, _ = sort_means(points, weights, centres, labels, max_iterations)
    return centres, labels, cluster_weights
