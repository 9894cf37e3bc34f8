"""The primal-dual and coarse-to-fine paths of POA, with their size thresholds lowered."""

import threading

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from observables.references import assert_valid_observables
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

import wasserlearn as wl
from wasserlearn._native.parallel import imap_ordered
from wasserlearn.observables import deflation, inputs, multistart
from wasserlearn.observables.coarsening import refine_by_signed_distance
from wasserlearn.observables.convex_concave import ConvexConcaveSolver
from wasserlearn.observables.primal_dual import PrimalDualSolver

POINT_GENERATORS = {
    "uniform": lambda rng: rng.random((500, 2)) * [2, 1],
    "nearly isotropic": lambda rng: rng.normal(size=(500, 10)) * np.linspace(1, 2, 10),
    "high-dimensional": lambda rng: rng.normal(size=(500, 40)) * np.geomspace(3, 0.3, 40),
    "heavy-tailed": lambda rng: rng.standard_cauchy((500, 3)),
    "outlier": lambda rng: np.vstack([rng.normal(size=(499, 2)) * [3, 1], [1e10, 0]]),
}


def lower_size_thresholds(monkeypatch, multiscale=False):
    """Use the primal-dual solver above 100 points.

    With `multiscale`, also solve coarse to fine, without a stored matrix, above 300 points.
    """
    monkeypatch.setattr(multistart, "_MAX_EXACT_DENSE_POINTS", 100)
    monkeypatch.setattr(multistart, "_MAX_EXACT_SMALL_WORLD_NODES", 100)
    if multiscale:
        monkeypatch.setattr(inputs, "MAX_STORED_POINTS", 300)
        monkeypatch.setattr(deflation, "_MAX_SINGLE_SCALE_POINTS", 300)
        monkeypatch.setattr(deflation, "_COARSE_POINTS", 150)


def compute_path_distances(graph):
    return dijkstra(nx.to_scipy_sparse_array(graph).toarray())


def make_geometric_graph(node_count, seed=0):
    """Return the largest component of a random geometric graph in a 4 x 1 rectangle."""
    coordinates = np.random.default_rng(seed).random((node_count, 2)) * [4, 1]
    radius = 4 / node_count**0.5
    graph = nx.random_geometric_graph(node_count, radius, pos=dict(enumerate(coordinates)))
    for tail, head, attributes in graph.edges(data=True):
        attributes["weight"] = float(np.linalg.norm(coordinates[tail] - coordinates[head]))
    return wl.largest_component(graph)


@pytest.mark.slow
@pytest.mark.parametrize("distribution", POINT_GENERATORS)
def test_primal_dual_is_near_exact_and_not_worse_than_pca(monkeypatch, rng, distribution):
    points = POINT_GENERATORS[distribution](rng)
    mass = rng.dirichlet(np.full(500, 3))
    exact_variances = wl.POA(2, n_init=8).fit(points, sample_weight=mass).explained_variance_
    pca_variance = np.linalg.eigvalsh(np.cov(points.T, aweights=mass, ddof=0))[-1]

    for multiscale in (False, True):
        lower_size_thresholds(monkeypatch, multiscale)
        poa = wl.POA(2, n_init=8).fit(points, sample_weight=mass)

        assert_valid_observables(poa.embedding_, cdist(points, points), mass)
        assert (poa.explained_variance_ >= [0.99, 0.95] * exact_variances).all()
        assert poa.explained_variance_[0] >= pca_variance * (1 - 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "sqeuclidean"])
def test_large_table_stores_matrix_only_if_strongly_nonmetric(monkeypatch, rng, metric):
    lower_size_thresholds(monkeypatch, multiscale=True)
    points = rng.normal(size=(400, 2 if metric == "sqeuclidean" else 30))
    path_distances = dijkstra(cdist(points, points, metric).clip(0))

    poa = wl.POA(2, metric, n_init=2).fit(points)

    assert inputs.build_point_space(points, metric).has_matrix == (metric == "sqeuclidean")
    assert_valid_observables(poa.embedding_, path_distances, poa.mass_)
    assert poa.explained_variance_[0] <= poa.upper_bound(points)


@pytest.mark.slow
def test_first_observable_of_1d_points_is_centered_coordinate(monkeypatch, rng):
    lower_size_thresholds(monkeypatch, multiscale=True)
    points = rng.exponential(size=(600, 1))

    embedding = wl.POA(1, n_init=2).fit_transform(points)

    assert np.allclose(embedding, points - points.mean(), atol=1e-6)


@pytest.mark.parametrize("is_small_world", [False, True])
def test_large_graph_accepts_zero_lengths_and_zero_masses(monkeypatch, rng, is_small_world):
    lower_size_thresholds(monkeypatch, multiscale=True)
    monkeypatch.setattr(multistart, "_MAX_SMALL_WORLD_HOPS", 99 if is_small_world else 0)
    if is_small_world:
        graph = nx.barabasi_albert_graph(500, 3, seed=0)
    else:
        graph = make_geometric_graph(500)
    for edge in list(graph.edges)[::40]:
        graph.edges[edge]["weight"] = 0

    poa = wl.POA(3, n_init=4).fit(graph, sample_weight=rng.random(len(graph)) < 0.7)

    assert_valid_observables(poa.embedding_, nx.floyd_warshall_numpy(graph), poa.mass_)


@pytest.mark.parametrize(
    ("space", "max_variance"),
    [
        (nx.star_graph(400), 400 / 401),  # half of the leaves at +1, and half at -1
        (nx.complete_bipartite_graph(2, 400), 400 / 402),
        # Equidistant points: two equal groups, sqrt(2) apart.
        pytest.param(np.eye(400), 0.5, marks=pytest.mark.slow),
        (nx.path_graph(401), (401**2 - 1) / 12),
    ],
)
def test_large_space_reaches_closed_form_maximum(monkeypatch, space, max_variance):
    lower_size_thresholds(monkeypatch, multiscale=True)

    variance = wl.POA(2, n_init=8).fit(space).explained_variance_[0]

    assert 0.98 * max_variance <= variance <= max_variance + 1e-9


def test_large_graph_with_three_point_support(monkeypatch):
    lower_size_thresholds(monkeypatch, multiscale=True)
    support = [0, 1, 499]

    poa = wl.POA(2, n_init=4).fit(
        nx.path_graph(500), sample_weight=np.isin(np.arange(500), support)
    )

    assert poa.explained_variance_[0] == pytest.approx(np.var(support))


def test_duplicate_points_match_weighted_unique_points(rng):
    unique_points = rng.normal(size=(12, 2))
    indices = rng.integers(12, size=3000)
    expected = wl.POA(1).fit_transform(unique_points, sample_weight=np.bincount(indices))

    embedding = wl.POA(1).fit_transform(unique_points[indices])

    assert np.allclose(embedding, expected[indices], atol=1e-6)


def test_table_over_size_limit_raises_input_error():
    with pytest.raises(wl.InputError, match="limit of 200,000"):
        wl.POA().fit(np.arange(200_001.0)[:, None])


@pytest.mark.slow
@pytest.mark.parametrize(("max_fine_operations", "min_ratio"), [(1e10, 0.999), (1, 0.95)])
def test_coarse_to_fine_is_near_single_scale_even_with_truncated_solves(
    monkeypatch, max_fine_operations, min_ratio
):
    def make_truncated_solver(space, mass, length_scale, max_operations):
        if len(space) > 300:
            max_operations = max_fine_operations
        return ConvexConcaveSolver(space, mass, length_scale, max_operations)

    graph = make_geometric_graph(1500)
    distances = compute_path_distances(graph)
    single_scale_variances = wl.POA(3, n_init=20).fit(graph).explained_variance_
    lower_size_thresholds(monkeypatch, multiscale=True)
    monkeypatch.setattr(multistart, "_MAX_SMALL_WORLD_HOPS", 0)
    monkeypatch.setattr(multistart, "ConvexConcaveSolver", make_truncated_solver)

    poa = wl.POA(3, n_init=20).fit(graph)

    assert_valid_observables(poa.embedding_, distances, poa.mass_)
    assert (poa.explained_variance_ >= [min_ratio, 0.9, 0.8] * single_scale_variances).all()
    assert poa.explained_variance_[0] >= distances[:50].var(axis=1).max()


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_signed_distance_refinement_of_noise_is_valid_observable(seed):
    rng = np.random.default_rng(seed)
    graph = make_geometric_graph(60, seed)
    mass = rng.dirichlet(np.ones(len(graph)))
    noise = rng.normal(size=len(graph))

    f = refine_by_signed_distance(inputs.build_graph_space(graph), mass, noise - mass @ noise)

    assert_valid_observables(f[:, None], compute_path_distances(graph), mass)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edges_per_node", "expected_solver"), [(1, ConvexConcaveSolver), (3, PrimalDualSolver)]
)
def test_small_world_graph_selects_better_solver(monkeypatch, rng, edges_per_node, expected_solver):
    graph = nx.barabasi_albert_graph(1500, edges_per_node, seed=0)
    exact_variance = wl.POA(1, n_init=4).fit(graph).explained_variance_[0]
    lower_size_thresholds(monkeypatch)

    space = inputs.build_graph_space(graph)
    search = multistart.MultistartSearch(space, np.full(1500, 1 / 1500), 1, rng)
    poa = wl.POA(2, n_init=30).fit(graph)

    assert isinstance(search.solver, expected_solver)
    assert_valid_observables(poa.embedding_, compute_path_distances(graph), poa.mass_)
    assert poa.explained_variance_[0] >= 0.97 * exact_variance


@pytest.mark.slow
@pytest.mark.parametrize(
    ("space_type", "method"),
    [
        ("geometric graph", "exact"),
        ("small-world graph", "primal-dual"),
        ("points", "exact"),
        ("points", "primal-dual"),
        ("points", "multiscale"),
    ],
)
def test_result_is_independent_of_n_jobs(monkeypatch, rng, space_type, method):
    space = {
        "geometric graph": make_geometric_graph(400),
        "small-world graph": nx.barabasi_albert_graph(400, 3, seed=0),
        "points": rng.normal(size=(400, 5)),
    }[space_type]
    if method != "exact":
        lower_size_thresholds(monkeypatch, multiscale=method == "multiscale")

    serial_embedding = wl.POA(2, n_init=14, n_jobs=1).fit_transform(space)
    parallel_embedding = wl.POA(2, n_init=14, n_jobs=5).fit_transform(space)

    assert np.array_equal(serial_embedding, parallel_embedding)


def test_imap_ordered_runs_tasks_concurrently():
    barrier = threading.Barrier(2, timeout=20)  # passes only if two tasks wait at the same time
    tasks = [lambda: -1, barrier.wait, barrier.wait, None]

    results = imap_ordered(lambda index: tasks[min(index, 3)], 4, 2)

    assert sorted(results) == [-1, 0, 1]
