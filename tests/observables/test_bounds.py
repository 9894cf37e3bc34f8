"""The certified upper bound on the variance."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from observables.references import compute_max_variance_by_enumeration, make_random_graph
from scipy.linalg import eigh

import wasserlearn as wl
from benchmarks.bounds import solve_semidefinite_relaxation
from wasserlearn.graphs.inertia import certify_spectral_gap
from wasserlearn.observables.bounds import build_quadratic_constraints
from wasserlearn.observables.inputs import build_graph_space


@pytest.mark.slow
@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(0, 5), st.booleans())
@settings(max_examples=25)
def test_bound_is_above_and_near_true_maximum(seed, node_count, extra_edge_count, as_matrix):
    graph, mass = make_random_graph(seed, node_count, extra_edge_count)
    max_variance = compute_max_variance_by_enumeration(graph, mass, np.empty((node_count, 0)))
    space = nx.floyd_warshall_numpy(graph) if as_matrix else graph

    bound = wl.POA(metric="precomputed").upper_bound(space, mass)

    assert max_variance <= bound <= 1.7 * max_variance


@pytest.mark.slow
@pytest.mark.parametrize(("node_count", "extra_edge_count"), [(12, 0), (15, 30), (25, 8), (25, 40)])
def test_bound_matches_semidefinite_relaxation(node_count, extra_edge_count):
    graph, mass = make_random_graph(node_count + extra_edge_count, node_count, extra_edge_count)
    constraints = build_quadratic_constraints(build_graph_space(graph).edges)
    expected = solve_semidefinite_relaxation(constraints, mass)

    assert expected * (1 - 1e-6) <= wl.POA().upper_bound(graph, mass) <= expected * 1.01


def test_triangle_constraint_makes_bound_tight_on_triangle():
    """The maximum variance is 1/3 for a planar embedding, but 2/9 on a line."""
    assert wl.POA().upper_bound(nx.cycle_graph(3)) == pytest.approx(2 / 9, rel=1e-3)


@pytest.mark.slow
@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(0, 60))
def test_certified_eigenvalue_never_exceeds_true_one(seed, node_count, extra_edge_count):
    graph, mass = make_random_graph(seed, node_count, extra_edge_count)
    laplacian = nx.laplacian_matrix(graph)
    expected = eigh(laplacian.toarray(), np.diag(mass), eigvals_only=True)[1]

    certified = certify_spectral_gap(laplacian, mass, expected * (1 - 1e-6))

    assert expected * (1 - 1e-5) < certified < expected
    for factor in (1 + 1e-9, 1.5, 100):
        assert certify_spectral_gap(laplacian, mass, expected * factor) <= expected


@pytest.mark.slow
@pytest.mark.parametrize(("duplicate_mass", "outlier_mass"), [(0.2, 0), (0, 0.1)])
def test_bound_handles_zero_length_zero_mass_and_outlier(duplicate_mass, outlier_mass):
    graph, mass = make_random_graph(3, 30, 10)
    graph.add_weighted_edges_from([(0, 30, 0), (1, 31, 1e10)])

    poa = wl.POA(1).fit(graph, sample_weight=np.append(mass, [duplicate_mass, outlier_mass]))

    assert 1 <= poa.upper_bound(graph) / poa.explained_variance_[0] < 2


def test_euclidean_bound_is_total_variance(rng):
    points = rng.normal(size=(50, 3))

    assert wl.POA().upper_bound(points) == pytest.approx(points.var(axis=0).sum())


@pytest.mark.slow
def test_cityblock_bound_is_above_and_near_fitted_variance(rng):
    points = rng.normal(size=(50, 3))

    poa = wl.POA(1, "cityblock").fit(points)

    assert 1 <= poa.upper_bound(points) / poa.explained_variance_[0] < 2.5
