import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.sparse.csgraph import laplacian

import wasserlearn as wl
from wasserlearn.data.outcomes.regression import Regression
from wasserlearn.evaluation.trial_tables import count_confusions, summarize_trials
from wasserlearn.learning.graph_learners.p_laplace import compute_laplace_scores

PATH_GRAPH = np.eye(4, k=1) + np.eye(4, k=-1)


@given(st.integers(0, 10**6), st.sampled_from([2, 3, 20]), st.sampled_from([1e-9, 1, 1e9]))
def test_laplace_learning_matches_a_dense_solve(seed, class_count, scale):
    rng = np.random.default_rng(seed)
    graph = wl.epsilon_graph(rng.random((80, 2)), kernel="gaussian") * scale
    y = rng.permutation([*range(class_count), *[-1] * (80 - class_count)])
    rows, is_unlabeled = laplacian(graph.toarray())[y < 0], y < 0
    targets = np.eye(class_count)[y[~is_unlabeled]]
    expected = np.linalg.solve(rows[:, is_unlabeled], -rows[:, ~is_unlabeled] @ targets)

    model = wl.LaplaceLearning().fit(graph, y)

    assert np.allclose(model.label_distributions_[is_unlabeled], expected, atol=1e-5)
    assert model.residual_ <= 1e-8


def test_harmonic_extension_of_continuous_targets_matches_a_dense_solve(rng):
    graph = wl.epsilon_graph(rng.random((50, 2)), kernel="gaussian")
    targets = rng.normal(size=(8, 3)) * [1e-6, 1, 1e6] + [0, -50, 0]
    matrix = laplacian(graph.toarray())
    expected = np.linalg.solve(matrix[8:, 8:], -matrix[8:, :8] @ targets)

    scores, _ = compute_laplace_scores(graph, Regression(50, np.arange(8), targets))

    assert (np.abs(scores[8:] - expected) < 1e-4 * targets.std(axis=0)).all()


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([7, -1, -1, 3], [7, 7, 3, 3]),
        (["b", "", "", "a"], list("bbaa")),
        (["b", None, np.nan, "a"], list("bbaa")),
        ([7.0, np.nan, np.nan, 3.0], [7, 7, 3, 3]),
        ([0, 1, 0, 1], [0, 1, 0, 1]),
    ],
)
def test_label_types_are_preserved(y, expected):
    assert wl.LaplaceLearning().fit(PATH_GRAPH, y).transduction_.tolist() == expected


def test_component_without_labels_stays_unlabeled_and_counts_as_wrong():
    y = np.array([0, -1, -1, 1, -1, -1, -1, -1])
    with pytest.warns(match="4 items"):
        model = wl.LaplaceLearning().fit(block_diag(PATH_GRAPH, PATH_GRAPH), y)
    assert model.transduction_.tolist() == [0, 0, 1, 1, -1, -1, -1, -1]
    assert model.unreached_.tolist() == [4, 5, 6, 7]

    confusions = count_confusions(np.array([0, 0, 1, 1, 0, 0, 0, 0]), y, model.transduction_)
    metrics = summarize_trials(confusions[None])
    assert metrics["accuracy"] == pytest.approx(100 * 2 / 6)
    assert metrics["balanced_accuracy"] == pytest.approx(100 * (1 / 5 + 1) / 2)
    assert metrics["majority_baseline"] == pytest.approx(100 * 5 / 6)


def test_negligible_connection_raises_solver_error():
    graph = block_diag(PATH_GRAPH, PATH_GRAPH)
    graph[3, 4] = graph[4, 3] = 1e-40
    with pytest.raises(wl.SolverError, match="too small"):
        wl.LaplaceLearning().fit(graph, [0, -1, -1, 1, -1, -1, -1, -1])


@pytest.mark.parametrize(
    ("graph", "y", "message"),
    [
        (PATH_GRAPH, [-1, 1, 1, -1], "only -1 and 1"),
        (PATH_GRAPH, [-1] * 4, "No item has a label"),
        (PATH_GRAPH, [0.5, 1.2, np.nan, 3], "continuous"),
        (PATH_GRAPH, [0, 1], "shape"),
        (-PATH_GRAPH, [0, -1, -1, 1], "negative"),
        (np.triu(PATH_GRAPH), [0, -1, -1, 1], "asymmetric"),
        (np.tril(PATH_GRAPH), [0, -1, -1, 1], "asymmetric"),
        (PATH_GRAPH + np.triu(PATH_GRAPH), [0, -1, -1, 1], "asymmetric"),
    ],
)
def test_invalid_input_is_rejected(graph, y, message):
    with pytest.raises(wl.InputError, match=message):
        wl.LaplaceLearning().fit(graph, y)


@pytest.mark.filterwarnings("ignore:No path leads")
def test_poisson_learning_matches_the_pseudoinverse_on_each_component(rng):
    component = wl.epsilon_graph(rng.random((60, 2)), kernel="gaussian").toarray()
    y = np.full(181, -1)
    y[[0, 1, 2, 60]] = 0, 1, 2, 1
    sources = np.eye(60, 3) - (np.arange(60) < 3)[:, None] / 3
    potentials = np.linalg.pinv(laplacian(component)) @ sources
    potentials -= np.average(potentials, axis=0, weights=component.sum(axis=1))

    labels = wl.PoissonLearning().fit(block_diag(*[component] * 3, 0), y).transduction_

    assert (labels[3:60] == potentials.argmax(axis=1)[3:]).all()
    assert (labels[60:120] == 1).all() and (labels[120:] == -1).all()
