"""Hellinger-Kantorovich plans and their embedding, against CVXPY and closed forms."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import wasserlearn as wl
from wasserlearn.embedding.hk import compute_hk_logarithm
from wasserlearn.transport.unbalanced import solve_unbalanced_plan


def compute_objective_with_cvxpy(angles, x_weights, y_weights):
    is_reachable = angles < np.pi / 2
    costs = -2 * np.log(np.cos(np.where(is_reachable, angles, 0)))
    plan = cp.Variable(angles.shape, nonneg=True)
    row_penalty = cp.sum(cp.kl_div(cp.sum(plan, axis=1), x_weights))
    column_penalty = cp.sum(cp.kl_div(cp.sum(plan, axis=0), y_weights))
    objective = cp.Minimize(cp.sum(cp.multiply(costs, plan)) + row_penalty + column_penalty)
    return cp.Problem(objective, [cp.multiply(plan, ~is_reachable) == 0]).solve(cp.CLARABEL)


@pytest.mark.parametrize("scale", [0.3, 1, 5])
def test_objective_matches_cvxpy(rng, scale):
    x, y = rng.normal(size=(9, 2)), rng.normal(size=(14, 2))
    x_weights, y_weights = rng.random(9), rng.random(14)
    angles = cdist(x, y) / scale
    expected = compute_objective_with_cvxpy(angles, x_weights, y_weights)
    affinity = np.where(angles < np.pi / 2, np.cos(angles) ** 2, 0)
    masses = np.append(x_weights, y_weights)

    _, _, scalings, _ = solve_unbalanced_plan(affinity, masses)
    logarithm = compute_hk_logarithm(x, x_weights, y, y_weights, scale)

    assert masses @ (1 - scalings) == pytest.approx(expected, rel=1e-5)
    assert (logarithm**2).sum() <= scale**2 * expected * (1 + 1e-5)


@pytest.mark.parametrize("distance", [0, 0.3, 2, 3.1, 5])
def test_two_diracs_match_the_closed_form(distance):
    scale, reference_mass, other_mass = 2, 2, 5
    points = [[[0, 0]], [[0.6 * distance, 0.8 * distance]]]
    clouds = wl.Clouds(points, [[reference_mass], [other_mass]])
    overlap = np.sqrt(reference_mass * other_mass) * np.cos(min(distance / scale, np.pi / 2))
    expected = scale**2 * (reference_mass + other_mass - 2 * overlap)

    features = wl.LinearHK(reference=0, scale=scale).fit_transform(clouds)

    assert pdist(features)[0] ** 2 == pytest.approx(expected / reference_mass)


def test_hk_converges_to_lot_at_equal_mass_and_large_scale(rng):
    clouds = rng.normal(size=(5, 25, 2)) + rng.normal(size=(5, 1, 2))
    lot_distances = pdist(wl.LinearOT().fit_transform(clouds))
    small_scale_error, large_scale_error = (
        np.abs(pdist(wl.LinearHK(0, scale=scale).fit_transform(clouds)) / lot_distances - 1).max()
        for scale in (3, 1000)
    )
    assert large_scale_error < 1e-3 < small_scale_error


@pytest.mark.slow
def test_classes_that_differ_in_total_mass_are_separated_by_hk_but_not_by_lot(rng):
    y = np.arange(60) % 2
    clouds = wl.Clouds(rng.normal(size=(60, 20, 2)), np.outer(1 + 2 * y, np.ones(20)))
    is_labeled = np.arange(60) < 12
    accuracies = {}
    for transport in ("lot", "hk"):
        model = wl.WassersteinClassifier(transport=transport)
        model.fit(clouds, np.where(is_labeled, y, -1))
        accuracies[transport] = (model.transduction_ == y)[~is_labeled].mean()
    assert accuracies["hk"] > 0.95
    assert accuracies["lot"] < 0.7
