"""Neighbor graphs and the connecting radius, compared with brute force and with SciPy."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import wasserlearn as wl
from wasserlearn.graphs.neighbor_graph import NeighborGraph


@st.composite
def draw_feature_matrix(draw):
    """Draw Gaussian points, most of them transformed in a way that is hard for float32."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    point_count = draw(st.sampled_from([2, 5, 40, 700]))
    dimension = draw(st.sampled_from([1, 2, 20, 40]))
    points = rng.normal(size=(point_count, dimension))
    variants = {
        "gaussian": points,
        "offset": points + 1e8,
        "clusters": points + 1e5 * rng.integers(3, size=(point_count, 1)),
        "ties": points[:, :3].round(),
        "tiny": points * 1e-60,
        "outlier": points + 1e9 * np.eye(point_count, 1),
    }
    return variants[draw(st.sampled_from(list(variants)))]


def compute_distances_to_others(points):
    """Return the distance matrix with an infinite diagonal."""
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    return distances


@given(draw_feature_matrix(), st.integers(1, 20))
def test_knn_graph_matches_brute_force(points, k):
    k = min(k, len(points) - 1)
    neighbors = np.argsort(compute_distances_to_others(points), kind="stable")[:, :k]
    directed = np.zeros((len(points), len(points)))
    np.put_along_axis(directed, neighbors, 1, axis=1)

    graph = wl.knn_graph(points, k)

    assert (graph.toarray() == np.maximum(directed, directed.T)).all()


@given(draw_feature_matrix(), st.integers(1, 20))
def test_high_dimensional_neighbors_match_brute_force(points, k):
    k = min(k, len(points) - 1)
    distances = compute_distances_to_others(points)

    graph = NeighborGraph(k).fit(np.pad(points, [(0, 0), (0, 90)]))

    assert (graph.neighbor_indices_ == np.argsort(distances, kind="stable")[:, :k]).all()
    assert np.allclose(graph.distances_, np.sort(distances)[:, :k], rtol=1e-12, atol=0)


@given(draw_feature_matrix())
def test_connecting_radius_matches_single_linkage(points):
    expected_radius = linkage(points, "single")[:, 2].max()
    expected_graph = compute_distances_to_others(points) <= expected_radius * (1 + 1e-6)

    graph = wl.epsilon_graph(points)

    assert wl.connecting_radius(points) == pytest.approx(expected_radius, rel=1e-12, abs=0)
    assert connected_components(graph)[0] == 1
    assert (graph.toarray() == expected_graph).all()


def test_epsilon_weights_match_the_closed_form(rng):
    points = rng.random((300, 5))
    expected = np.maximum(1 - compute_distances_to_others(points) / 0.4, 0) / 0.4**2

    assert np.allclose(wl.epsilon_graph(points, 0.4, "tent", dimension=2).toarray(), expected)


def test_pair_at_exactly_epsilon_has_no_edge():
    assert wl.epsilon_graph([[0], [1]], epsilon=1).nnz == 0


@pytest.mark.parametrize("kernel", ["unit", "tent", "gaussian"])
def test_identical_points_get_finite_weights(kernel):
    graph = wl.knn_graph(np.ones((30, 4)), 3, kernel)

    assert np.isfinite(graph.data).all()
    assert not graph.diagonal().any()
    assert (graph.sum(axis=1) >= 3).all()


@pytest.mark.slow
def test_peak_memory_is_far_below_a_dense_distance_matrix(rng):
    points = rng.normal(size=(20_000, 3)) + 100 * rng.integers(2, size=(20_000, 1))
    wl.connecting_radius(points[:100])  # compile before memory is traced

    tracemalloc.start()
    wl.knn_graph(points, 5)
    wl.connecting_radius(points)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak_bytes < len(points) ** 2 / 4


def test_k_must_be_below_the_sample_count():
    with pytest.raises(wl.InputError, match="k=3"):
        wl.knn_graph(np.eye(3), 3)


def test_nan_is_rejected_with_its_row_index():
    with pytest.raises(wl.InputError, match="Row 1"):
        wl.knn_graph([[0], [np.nan]], 1)


def test_unknown_kernel_is_rejected():
    with pytest.raises(wl.InputError, match="kernel='flat'"):
        wl.epsilon_graph(np.eye(3), kernel="flat")
