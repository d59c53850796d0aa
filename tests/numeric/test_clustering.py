import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from dyelot.numeric.clustering import k_means, seed_by_splitting, sort_means


def lloyd(points, weights, centres, rounds):
    centres = centres.copy()
    for _ in range(rounds):
        labels = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        for c in np.unique(labels):
            centres[c] = np.average(points[labels == c], axis=0, weights=weights[labels == c])
    return centres, labels


def test_k_means_on_a_small_worked_example():
    points = np.array([[0.0], [1], [10], [14]])
    centres, labels, mass = k_means(points, np.array([3.0, 1, 1, 1]), 2, 10)
    assert (centres.ravel().tolist(), labels.tolist(), mass.tolist()) == (
        [0.25, 12],
        [0, 0, 1, 1],
        [4, 2],
    )


@given(st.integers(0, 10**6), st.integers(1, 40), st.sampled_from([1, 3, 7]), st.booleans())
def test_equals_plain_weighted_lloyd(seed, k, dimensions, with_ties):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, 4, (300, dimensions))
    points = points.round() if with_ties else points
    weights, centres = rng.integers(1, 50, 300).astype(float), points[:k].copy()
    expected, expected_labels = lloyd(points, weights, centres, 8)
    labels = rng.integers(0, k, 300).astype(np.int32)
    sort_means(points, weights, centres, labels, 8)
    np.testing.assert_array_equal(labels, expected_labels)
    np.testing.assert_allclose(centres, expected, atol=1e-9)


def test_equals_scikit_learn_with_fewer_distances():
    rng = np.random.default_rng(1)
    points, weights = rng.uniform(0, 100, (4000, 3)), rng.uniform(1, 9, 4000)
    centres, labels = seed_by_splitting(points, weights, 32)
    peer = KMeans(32, init=centres.copy(), n_init=1, max_iter=20, tol=0).fit(
        points, sample_weight=weights
    )
    _, distances = sort_means(points, weights, centres, labels, 20)
    np.testing.assert_allclose(centres, peer.cluster_centers_, atol=1e-9)
    assert distances < 4000 * 32 * 20 / 4


@pytest.mark.parametrize("distinct", [1, 2, 5])
def test_never_more_clusters_than_distinct_points(distinct):
    points = np.repeat(np.random.default_rng(2).uniform(0, 100, (distinct, 3)), 7, axis=0)
    centres, _, mass = k_means(points, np.full(len(points), 1e5), 8, 5)
    assert (len(centres), mass.min()) == (distinct, 7e5)
