"""The graph energies: their weights, their first variation and their minimizers."""

import cvxpy as cp
import numpy as np
import ot
import pytest
from scipy.optimize import approx_fprime

import wasserlearn as wl
from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.learning.graph_learners.p_laplace import solve_p_harmonic

TWO_DISJOINT_PATHS = np.kron(np.eye(2), np.eye(3, k=1) + np.eye(3, k=-1))


def test_graph_weights_match_brute_force(rng, family):
    def assert_tent_weights(graph, distances):
        expected = np.maximum(1 - distances / epsilon, 0) / epsilon**2 * (1 - np.eye(25))
        assert np.allclose(graph.toarray(), expected)

    epsilon = 0.5
    theta = family.sample_parameters(25, rng)
    clouds = family.sample_clouds(theta, 8, rng)
    cloud_distances = np.sqrt([[ot.emd2([], [], ot.dist(x, y)) for y in clouds] for x in clouds])
    measure_distances = family.distance(theta[:, None], theta)
    h = theta - theta[:, None]
    tensors = family.compute_metric_tensor(theta)
    linearized_distances = np.sqrt(np.einsum("ijk,ikl,ijl->ij", h, tensors, h))

    assert_tent_weights(wl.wasserstein_epsilon_graph(clouds, epsilon, "tent", 2), cloud_distances)
    assert_tent_weights(wl.measure_graph(family, theta, epsilon), measure_distances)
    assert_tent_weights(wl.parameter_graph(family, theta, epsilon), linearized_distances)


@pytest.mark.parametrize("p", [1.5, 2, 3])
def test_graph_laplacian_is_gradient_of_energy(rng, p):
    graph = wl.epsilon_graph(rng.random((30, 2)), 0.4, "tent", 2)
    f = rng.random(30)
    expected = approx_fprime(f, lambda g: wl.dirichlet_energy(graph, g, 0.4, p))

    assert np.allclose(wl.graph_laplacian(graph, f, 0.4, p) / 30, expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("p", [1.1, 1.5, 3, 8])
@pytest.mark.parametrize("class_count", [2, 3])
def test_p_laplace_minimum_energy_matches_cvxpy(rng, p, class_count):
    graph = wl.knn_graph(rng.random((70, 2)), 6, "gaussian")
    edges = graph.tocoo()
    y = np.where(np.arange(70) < 9, np.arange(70) % class_count, -1)

    scores = solve_p_harmonic(graph, Classification.from_codes(y, class_count), p)[0]

    for class_index in range(class_count):
        u = cp.Variable(70)
        norm = cp.pnorm(cp.multiply(edges.data ** (1 / p), u[edges.row] - u[edges.col]), p)
        cp.Problem(cp.Minimize(norm), [u[:9] == (y[:9] == class_index)]).solve(cp.CLARABEL)
        expected = wl.dirichlet_energy(graph, u.value, 1, p)
        energy = wl.dirichlet_energy(graph, scores[:, class_index], 1, p)
        assert energy == pytest.approx(expected, rel=1e-6)
    transduction = wl.LaplaceLearning(p).fit(graph, y).transduction_
    assert (transduction == scores.argmax(axis=1)).mean() > 0.97


def test_p_laplace_labels_each_connected_component():
    model = wl.LaplaceLearning(3).fit(TWO_DISJOINT_PATHS, [0, -1, -1, 1, -1, -1])

    assert model.transduction_.tolist() == [0, 0, 0, 1, 1, 1]


def test_p_laplace_rejects_p_equal_to_1():
    with pytest.raises(wl.InputError, match="p=1"):
        wl.LaplaceLearning(1).fit(TWO_DISJOINT_PATHS, [0, -1, -1, 1, -1, -1])
