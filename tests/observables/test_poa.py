"""POA on spaces small enough for the exact local solver."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from observables.references import (
    assert_valid_observables,
    compute_max_variance_by_enumeration,
    get_edge_constraints,
    make_random_graph,
)
from scipy.optimize import linprog
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from tqdm import tqdm

import wasserlearn as wl
from wasserlearn.observables import convex_concave, deflation
from wasserlearn.papers.dccp_baseline import solve_observables_with_dccp
from wasserlearn.papers.poa_experiments import make_line_graph


@pytest.mark.parametrize("seed", range(12))
def test_variances_match_vertex_enumeration(seed):
    graph, mass = make_random_graph(seed, 6, seed % 5)

    graph_poa = wl.POA(3).fit(graph, sample_weight=mass)
    matrix_poa = wl.POA(3, "precomputed").fit(nx.floyd_warshall_numpy(graph), sample_weight=mass)

    for index, variance in enumerate(graph_poa.explained_variance_):
        previous_components = graph_poa.embedding_[:, :index]
        expected = compute_max_variance_by_enumeration(graph, mass, previous_components)
        assert variance == pytest.approx(expected, rel=1e-8)
    assert np.allclose(matrix_poa.explained_variance_, graph_poa.explained_variance_, rtol=1e-7)


@pytest.mark.slow
@given(st.integers(0, 10**6), st.integers(5, 40), st.integers(0, 60))
def test_each_observable_solves_its_linearized_problem(seed, node_count, extra_edge_count):
    graph, mass = make_random_graph(seed, node_count, extra_edge_count)
    incidence, lengths = get_edge_constraints(graph)

    embedding = wl.POA(4, n_init=1).fit_transform(graph, sample_weight=mass)

    assert_valid_observables(embedding, nx.floyd_warshall_numpy(graph), mass)
    for index, f in enumerate(embedding.T):
        result = linprog(
            -mass * f,
            A_ub=np.vstack([incidence, -incidence]),
            b_ub=np.tile(lengths, 2),
            A_eq=np.vstack([mass, embedding.T[:index] * mass]),
            b_eq=np.zeros(index + 1),
            bounds=(None, None),
        )
        assert -result.fun == pytest.approx(mass @ f**2, rel=1e-6)


@pytest.mark.parametrize(
    "graph",
    [
        nx.cycle_graph(12),
        nx.complete_graph(7),
        nx.star_graph(8),
        nx.grid_2d_graph(3, 4),
        nx.petersen_graph(),
    ],
)
def test_all_components_of_symmetric_graphs_are_valid(graph):
    embedding = wl.POA(len(graph) - 1, n_init=5).fit_transform(graph)

    uniform_mass = np.full(len(graph), 1 / len(graph))
    assert_valid_observables(embedding, nx.floyd_warshall_numpy(graph), uniform_mass)


@pytest.mark.slow
def test_path_reaches_best_known_variances():
    expected = [0.08366667, 0.02091692, 0.00939317, 0.00522923, 0.00335237]

    poa = wl.POA(5).fit(make_line_graph(501))

    assert poa.explained_variance_ == pytest.approx(expected, abs=1e-8)


@pytest.mark.slow
def test_tree_reaches_best_known_variance_and_is_not_worse_than_dccp():
    tree = nx.random_labeled_tree(200, seed=25)

    variance = wl.POA(1).fit(tree).explained_variance_[0]

    assert variance == pytest.approx(87.729, abs=1e-3)
    assert 20 < solve_observables_with_dccp(tree, 1, seed=0).var() <= variance + 1e-4


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "mahalanobis", "sqeuclidean"])
@pytest.mark.parametrize("feature_count", [2, 40])
def test_transform_and_distortion_of_points_match_definitions(rng, metric, feature_count):
    points = rng.normal(size=(150, feature_count)) + 1e4
    queries = rng.normal(size=(20, feature_count)) + 1e4
    metric_params = {"VI": np.linalg.inv(np.cov(points.T))} if metric == "mahalanobis" else {}
    direct_distances = cdist(points, points, metric, **metric_params)
    path_distances = nx.floyd_warshall_numpy(nx.from_numpy_array(direct_distances))
    query_distances = cdist(queries, points, metric, **metric_params)

    poa = wl.POA(2, metric, n_init=3).fit(points)

    assert_valid_observables(poa.embedding_, path_distances, poa.mass_)
    embedded_distances = pdist(poa.embedding_, "chebyshev")
    expected_distortion = squareform(path_distances, checks=False) - embedded_distances
    assert np.allclose(poa.distortion(points), expected_distortion)
    assert np.allclose(poa.transform(points), poa.embedding_)
    expected_extensions = [
        ((f + query_distances).min(axis=1) + (f - query_distances).max(axis=1)) / 2
        for f in poa.embedding_.T
    ]
    assert np.allclose(poa.transform(queries), np.transpose(expected_extensions))


@pytest.mark.slow
@pytest.mark.parametrize("as_matrix", [False, True])
def test_zero_mass_points_get_balanced_extension(as_matrix):
    graph, mass = make_random_graph(1, 30, 20)
    mass[:12] = 0
    distances = nx.floyd_warshall_numpy(graph)
    space = distances if as_matrix else graph
    support_poa = wl.POA(2, "precomputed").fit(distances[12:, 12:], sample_weight=mass[12:])

    embedding = wl.POA(2, "precomputed").fit_transform(space, sample_weight=mass)

    assert np.allclose(embedding, support_poa.transform(distances[:, 12:]), atol=1e-6)


def test_transform_extends_to_new_graph_nodes():
    poa = wl.POA(1).fit(nx.path_graph(3))
    supergraph = nx.Graph([(0, 1), (1, 2), ("new", 0), ("new", 1)])

    assert np.allclose(poa.transform(supergraph).ravel(), [1, 0, -1, 0.5])


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_graph_with_zero_length_edge_is_scale_equivariant(scale):
    graph, _ = make_random_graph(2, 8, 3)
    graph.add_edge(0, "duplicate", weight=0)
    expected = wl.POA(2).fit_transform(graph)
    for _, _, attributes in graph.edges(data=True):
        attributes["weight"] *= scale

    assert np.allclose(expected[0], expected[-1])
    assert np.allclose(wl.POA(2).fit_transform(graph) / scale, expected, atol=1e-7)
    with pytest.raises(wl.InputError, match="the 7 available"):
        wl.POA(8).fit(graph)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_duplicate_points_are_scale_equivariant(scale):
    embedding = wl.POA(1).fit_transform(scale * np.array([[0], [0], [3]]))

    assert np.allclose(embedding.ravel() / scale, [-1, -1, 2])


def test_full_basis_reconstructs_signal(rng):
    graph, mass = make_random_graph(3, 9, 4)
    signal = rng.normal(size=9)
    poa = wl.POA(8, n_init=2).fit(graph, sample_weight=mass)

    coefficients = poa.to_observable_domain(signal)

    assert np.allclose(poa.from_observable_domain(coefficients), signal)
    assert coefficients[0] == pytest.approx(np.average(signal, weights=mass))
    covariance = wl.observable_covariance(poa.embedding_ + 1, sample_weight=mass)
    assert np.allclose(covariance, np.diag(poa.explained_variance_))


def test_default_random_state_is_reproducible():
    graph = nx.barabasi_albert_graph(60, 2, seed=0)
    poa = wl.POA(2, n_init=40)

    assert np.array_equal(poa.fit_transform(graph), clone(poa).fit_transform(graph))


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (nx.Graph([(0, 1), (1, 2), (3, 4)]), "3, 2 nodes.*largest_component"),
        (nx.Graph([(0, 1, {"weight": -1})]), "weight -1"),
        ([[0, 1], [2, 0]], "asymmetric"),
        ([[1, 0], [0, 1]], "diagonal"),
        ([[0, np.nan], [np.nan, 0]], "NaN"),
    ],
)
def test_invalid_space_raises_input_error(space, message):
    with pytest.raises(wl.InputError, match=message):
        wl.POA(1, "precomputed").fit(space)


@pytest.mark.parametrize("space", [nx.path_graph(3), np.eye(3)], ids=["graph", "points"])
@pytest.mark.parametrize("after_failed_fit", [False, True])
def test_unfitted_methods_raise_not_fitted_error(space, after_failed_fit):
    poa = wl.POA(5)
    if after_failed_fit:
        with pytest.raises(wl.InputError, match="the 2 available"):
            poa.fit(space)
    method_arguments = {
        "transform": [space],
        "distortion": [space],
        "compute_distances": [space, [0]],
        "to_observable_domain": [np.zeros(3)],
        "from_observable_domain": [np.zeros(2)],
        "get_feature_names_out": [],
    }

    for method_name, arguments in method_arguments.items():
        with pytest.raises(NotFittedError):
            getattr(poa, method_name)(*arguments)


@pytest.mark.parametrize(
    ("scale", "operation_count", "message"), [(1, -1, "did not converge"), (1.01, 1, "1-Lipschitz")]
)
def test_failed_solve_raises_solver_error(monkeypatch, scale, operation_count, message):
    run_convex_concave = convex_concave.run_convex_concave

    def run_faulty_solver(*arguments):
        f, _ = run_convex_concave(*arguments)
        return scale * f, operation_count

    monkeypatch.setattr(convex_concave, "run_convex_concave", run_faulty_solver)

    with pytest.raises(wl.SolverError, match=message):
        wl.POA(1, n_init=1).fit(nx.path_graph(5))


def test_later_observables_stay_accurate_with_outlier(rng):
    points = rng.normal(size=(60, 2))
    points[0] = 1e6

    later_observables = wl.POA(3, n_init=5).fit_transform(points)[:, 1:]

    assert (pdist(later_observables, "chebyshev") <= pdist(points) + 1e-8).all()
    assert later_observables.var(axis=0).min() > 0.3


@pytest.mark.parametrize("outlier_distance", [1e10, 1e14])
def test_second_variance_with_outlier_matches_first_without_it(rng, outlier_distance):
    points = rng.normal(size=(300, 2)) * [3, 1]
    inlier_variance = wl.POA(1, n_init=10).fit(points).explained_variance_[0]

    poa = wl.POA(2, n_init=10).fit(np.vstack([points, [[outlier_distance, 0]]]))

    first_variance, second_variance = poa.explained_variance_
    assert first_variance == pytest.approx(outlier_distance**2 * 300 / 301**2, rel=1e-6)
    assert second_variance == pytest.approx(inlier_variance * 300 / 301, rel=1e-3)


def test_progress_bar_is_shown_only_if_requested(monkeypatch, capsys):
    monkeypatch.setattr(deflation, "make_progress_bar", tqdm)  # removes the one-second delay

    wl.POA(2, n_init=3).fit(nx.path_graph(9))
    assert capsys.readouterr().err == ""

    wl.POA(2, n_init=3, progress=True).fit(nx.path_graph(9))
    assert "Observables of 9 points: 100%" in capsys.readouterr().err
