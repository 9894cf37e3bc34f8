"""The suprema and the metric coupling behind the stability tables, against brute force."""

from itertools import product

import networkx as nx
import numpy as np
import pytest

from wasserlearn.observables.stability import Observables, metric_coupling

NODE_COUNT = 5
START_COUNT = 20
# The extreme points of the 1-Lipschitz functions on a path, up to a constant: all slopes are ±1.
EXTREME_POINTS = np.cumsum(
    [(0, *slopes) for slopes in product([-1, 1], repeat=NODE_COUNT - 1)], axis=1
)


@pytest.fixture
def path_observables():
    return Observables(nx.path_graph(NODE_COUNT))


def test_mean_gap_on_a_path_equals_closed_form_w1(path_observables, rng):
    mu, nu = rng.dirichlet(np.ones(NODE_COUNT), 2)
    expected = np.abs(np.cumsum(mu - nu)).sum()

    assert path_observables.mean_gap(mu, nu) == pytest.approx(expected)


def test_covariance_gap_equals_maximum_over_extreme_points(path_observables, rng):
    mu, nu = rng.dirichlet(np.ones(NODE_COUNT), 2)
    mu_covariance = np.cov(EXTREME_POINTS, aweights=mu, bias=True)
    nu_covariance = np.cov(EXTREME_POINTS, aweights=nu, bias=True)
    expected = np.abs(mu_covariance - nu_covariance).max()

    assert path_observables.covariance_gap(mu, nu, START_COUNT, rng) == pytest.approx(expected)


def test_centered_norm_gap_equals_maximum_over_extreme_points(path_observables, rng):
    mu = np.array([1 / 2, 1 / 2, 0, 0, 0])
    nu = np.array([0, 0, 1 / 3, 1 / 3, 1 / 3])
    differences = [f - g for f, g in product(EXTREME_POINTS, repeat=2)]
    expected = max(abs(np.std(h[:2]) - np.std(h[2:])) for h in differences)

    assert path_observables.norm_gap(mu, nu, 2, True, START_COUNT, rng) == pytest.approx(expected)


def test_metric_coupling_restricts_to_both_metrics(rng):
    graph = nx.cycle_graph(9)
    perturbed_graph = graph.copy()
    lengths = {edge: rng.uniform(0.5, 2) for edge in graph.edges}
    nx.set_edge_attributes(perturbed_graph, lengths, "weight")

    distances = Observables(metric_coupling(graph, perturbed_graph)).distances

    assert np.allclose(distances[:9, :9], nx.floyd_warshall_numpy(graph))
    assert np.allclose(distances[9:, 9:], nx.floyd_warshall_numpy(perturbed_graph))
