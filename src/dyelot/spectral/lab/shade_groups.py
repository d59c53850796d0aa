"""Shade groups: batches so alike that any two may be sewn together.

They are a complete linkage, cut at a distance. SciPy's would be called once a standard, and would
go on merging beyond the cut.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import Floats
from dyelot.numeric.compiled import inner, kernel
from dyelot.spectral.lab.curves import Indices

MOST_AT_ONCE = 2000
"""Batches of one standard that are grouped together. The work grows with the square of this."""


def shade_groups(points: Floats, standards: Indices, within: float) -> Indices:
    """Return each point's group as its first member's row. A standard's rows must be adjacent."""
    firsts = np.flatnonzero(np.diff(standards, prepend=-1))
    place = np.arange(len(points)) - np.repeat(firsts, np.diff(firsts, append=len(points)))
    starts = np.append(np.flatnonzero(place % MOST_AT_ONCE == 0), len(points))
    most = int(np.diff(starts).max(initial=0))
    leaders = np.arange(len(points))
    axes = np.ascontiguousarray(points.T, np.float32)
    _group(axes, starts, within**2, np.empty(most * most, np.float32), leaders)
    return leaders


@kernel
def _group(
    axes: NDArray[np.float32],
    starts: Indices,
    most: float,
    room: NDArray[np.float32],
    leaders: Indices,
) -> None:
    for run in range(len(starts) - 1):
        first, stop = starts[run], starts[run + 1]
        count = stop - first
        far = room[: count * count].reshape((count, count))
        x, y, z = axes[0][first:stop], axes[1][first:stop], axes[2][first:stop]
        for i in range(count):
            for j in range(count):
                dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
                far[i, j] = dx * dx + dy * dy + dz * dz
        _link(far, most, leaders[first:stop])
        for row in range(first, stop):
            leaders[row] = leaders[leaders[row]]


@inner
def _link(far: NDArray[np.float32], most: float, leaders: Indices) -> None:
    """Follow a chain of nearest neighbours to two that are each other's, and merge those.

    `far` holds squared distances. A merged group's leader is set to the other's, an earlier row.
    """
    open_, chain = np.arange(len(far)), np.arange(len(far))
    count, length = len(far), 1
    while count > 1:
        last = chain[length - 1]
        before = chain[length - 2] if length > 1 else -1
        nearest, distance = before, far[last, before] if length > 1 else np.inf
        for other in open_[:count]:
            if far[last, other] < distance and other != last:
                nearest, distance = other, far[last, other]
        if distance <= most and nearest != before:
            chain[length] = nearest
            length += 1
            continue
        if distance <= most:
            kept, gone = min(last, before), max(last, before)
            for other in open_[:count]:
                far[kept, other] = far[other, kept] = max(far[kept, other], far[gone, other])
            leaders[gone] = leaders[kept]
            length -= 2
        else:  # it is whole: merging only takes the others further away
            gone, length = last, 0
        count = _without(open_, count, gone)
        if length == 0:
            chain[0], length = open_[0], 1


@inner
def _without(rows: Indices, count: int, gone: int) -> int:
    """Take one out of the first `count` rows, and keep their order."""
    kept = 0
    for place in range(count):
        rows[kept] = rows[place]
        kept += rows[place] != gone
    return kept


def stay_together(leaders: Indices, lights: list[Floats], within: float) -> NDArray[np.bool_]:
    """Mark the members of the groups that are no wider than `within` under any of some lights."""
    order = np.argsort(leaders, kind="stable")
    holds = np.ones(len(leaders), np.bool_)
    for points in lights:
        _mark_spread(points.take(order, axis=0), leaders[order], within**2, holds)
    return holds[leaders]


@kernel
def _mark_spread(points: Floats, leaders: Indices, most: float, holds: NDArray[np.bool_]) -> None:
    for i in range(len(points)):
        j = i + 1
        while j < len(points) and leaders[j] == leaders[i] and holds[leaders[i]]:
            distance = 0.0
            for axis in range(3):
                distance += (points[i, axis] - points[j, axis]) ** 2
            holds[leaders[i]] = distance <= most
            j += 1
