"""Sort batches into shade groups: batches so alike in colour that any two may be sewn together.

The method is complete-linkage clustering, cut at a distance threshold. SciPy's `linkage` is not
used, because it would need a call for each standard and would go on merging beyond the threshold.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import Floats
from dyelot.numeric.compiled import kernel, kernel_helper
from dyelot.spectral.lab.curves import Indices

MAX_BATCHES_PER_CHUNK = 2000
"""How many batches of one standard are clustered at a time. The work grows with its square."""


def find_shade_groups(points: Floats, standards: Indices, max_distance: float) -> Indices:
    """Group each standard's dye batches by colour (complete linkage), and return their labels.

    `points` has the batches' colour coordinates, with shape (batches, 3). `standards` numbers each
    batch's standard, and the rows of one standard must be adjacent. No two points of a group are
    further apart than `max_distance`. A group's label is the row of its first member.
    """
    standard_starts = np.flatnonzero(np.diff(standards, prepend=-1))
    position_in_standard = np.arange(len(points)) - np.repeat(
        standard_starts, np.diff(standard_starts, append=len(points))
    )
    chunk_edges = np.append(
        np.flatnonzero(position_in_standard % MAX_BATCHES_PER_CHUNK == 0), len(points)
    )
    largest_chunk = int(np.diff(chunk_edges).max(initial=0))
    labels = np.arange(len(points))
    coordinates = np.ascontiguousarray(points.T, np.float32)
    scratch = np.empty(largest_chunk * largest_chunk, np.float32)
    _cluster_chunks(coordinates, chunk_edges, max_distance**2, scratch, labels)
    return labels


@kernel
def _cluster_chunks(
    coordinates: NDArray[np.float32],
    chunk_edges: Indices,
    max_squared_distance: float,
    scratch: NDArray[np.float32],
    labels: Indices,
) -> None:
    """Cluster points by complete linkage, separately in each chunk (a range of consecutive rows).

    Each point's label is set to the first row of its cluster. `chunk_edges` has the ranges' bounds.
    `coordinates` has the shape (3, points). `labels` must start as each point's own row. `scratch`
    has room for the distance matrix of the largest chunk.
    """
    for chunk in range(len(chunk_edges) - 1):
        start, stop = chunk_edges[chunk], chunk_edges[chunk + 1]
        count = stop - start
        squared_distances = scratch[: count * count].reshape((count, count))
        x, y, z = coordinates[0][start:stop], coordinates[1][start:stop], coordinates[2][start:stop]
        for i in range(count):
            for j in range(count):
                dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
                squared_distances[i, j] = dx * dx + dy * dy + dz * dz
        _complete_linkage(squared_distances, max_squared_distance, labels[start:stop])
        # A merged row points to an earlier row, whose label is final by the time it is read.
        for row in range(start, stop):
            labels[row] = labels[labels[row]]


@kernel_helper
def _complete_linkage(distances: NDArray[np.float32], threshold: float, labels: Indices) -> None:
    """Cluster by complete linkage with the nearest-neighbour chain algorithm, up to `threshold`.

    The algorithm follows nearest neighbours until two clusters are nearest to each other, and
    merges those two. The cluster in the later row then takes the label of the one in the earlier
    row. `distances` and `threshold` are both squared, and `distances` is overwritten.
    """
    active, chain = np.arange(len(distances)), np.arange(len(distances))
    active_count, chain_length = len(distances), 1
    while active_count > 1:
        tip = chain[chain_length - 1]
        previous = chain[chain_length - 2] if chain_length > 1 else -1
        nearest, distance = previous, distances[tip, previous] if chain_length > 1 else np.inf
        for other in active[:active_count]:
            if distances[tip, other] < distance and other != tip:
                nearest, distance = other, distances[tip, other]
        if distance <= threshold and nearest != previous:
            chain[chain_length] = nearest
            chain_length += 1
            continue
        if distance <= threshold:
            kept, removed = min(tip, previous), max(tip, previous)
            for other in active[:active_count]:
                distances[kept, other] = distances[other, kept] = max(
                    distances[kept, other], distances[removed, other]
                )
            labels[removed] = labels[kept]
            chain_length -= 2
        else:  # this cluster is final, since later merges can only increase its distances
            removed, chain_length = tip, 0
        active_count = _remove_value(active, active_count, removed)
        if chain_length == 0:
            chain[0], chain_length = active[0], 1


@kernel_helper
def _remove_value(values: Indices, count: int, removed: int) -> int:
    """Remove a value from `values[:count]` in place, keeping the order. Return the new count."""
    new_count = 0
    for index in range(count):
        values[new_count] = values[index]
        new_count += values[index] != removed
    return new_count


def groups_hold_under_lights(
    labels: Indices, points_by_light: list[Floats], max_distance: float
) -> NDArray[np.bool_]:
    """Return, for each batch, whether its shade group stays within tolerance under every light.

    A group holds if no two of its members are further apart than `max_distance`. `labels` comes
    from `find_shade_groups`, and each array of points has the shape (batches, 3).
    """
    order = np.argsort(labels, kind="stable")
    holds = np.ones(len(labels), np.bool_)
    for points in points_by_light:
        _flag_wide_groups(points.take(order, axis=0), labels[order], max_distance**2, holds)
    return holds[labels]


@kernel
def _flag_wide_groups(
    points: Floats, labels: Indices, max_squared_distance: float, is_tight: NDArray[np.bool_]
) -> None:
    """Mark each group of dye batches in which two batches are too far apart in colour.

    `points` has the batches' colour coordinates, and `labels` their groups. Both must be sorted by
    label. `is_tight[label]` is set to False if two of the group's points exceed the distance limit.
    """
    for i in range(len(points)):
        j = i + 1
        while j < len(points) and labels[j] == labels[i] and is_tight[labels[i]]:
            squared_distance = 0.0
            for axis in range(3):
                squared_distance += (points[i, axis] - points[j, axis]) ** 2
            is_tight[labels[i]] = squared_distance <= max_squared_distance
            j += 1
