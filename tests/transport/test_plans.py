"""`optimal_plan` against POT."""

import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transport_problems import assert_plan_matches_pot

import wasserlearn as wl
from benchmarks.hard_clouds import make_hard_pairs


@pytest.mark.parametrize("dimension", [1, 2, 9])
@pytest.mark.parametrize("sizes", [(1, 5), (40, 17), (400, 200), (30, 700)], ids=str)
def test_hard_shapes_match_pot(rng, sizes, dimension):
    for x, y in make_hard_pairs(max(sizes), dimension, seed=1).values():
        x, y = x[: sizes[0]], y[: sizes[1]]
        assert_plan_matches_pot(x, y, np.ones(len(x)), np.ones(len(y)))
        assert_plan_matches_pot(x, y, rng.random(len(x)), rng.random(len(y)) ** 8)


@given(st.integers(0, 10**6), st.integers(2, 300), st.integers(2, 60))
def test_ties_and_zero_weights_match_pot(seed, source_count, target_count):
    rng = np.random.default_rng(seed)
    sizes = source_count, target_count
    x, y = (rng.integers(3, size=(size, 2)).astype(float) for size in sizes)
    x_weights, y_weights = (rng.integers(3, size=size) + (np.arange(size) == 0) for size in sizes)
    assert_plan_matches_pot(x, y, x_weights, y_weights)


def test_omitted_weights_are_uniform(rng):
    x, y = rng.normal(size=(7, 2)), rng.normal(size=(5, 2))
    x_weights, y_weights = np.arange(7) / 21, np.arange(5) / 10
    costs = ot.dist(x, y)
    assert wl.optimal_plan(x, y).cost == pytest.approx(ot.emd2([], [], costs))
    assert wl.optimal_plan(x, y, x_weights).cost == pytest.approx(ot.emd2(x_weights, [], costs))
    plan = wl.optimal_plan(x, y, y_weights=y_weights)
    assert plan.cost == pytest.approx(ot.emd2([], y_weights, costs))
    assert np.allclose(np.bincount(plan.targets, plan.masses), y_weights)


@pytest.mark.parametrize("offset", [1e5, 1e7, 1e10])
@pytest.mark.parametrize("seed", range(8))
def test_cost_is_optimal_despite_a_distant_point_or_cluster(offset, seed):
    rng = np.random.default_rng(seed)
    inlier_count = [5, 60][seed % 2]
    outlier_count, extra_target_count = [(1, 0), (7, 1)][seed // 2 % 2]
    x_inliers, y_inliers, x_outliers, y_outliers = parts = [
        rng.random((count + extra_count, 2))
        for count in (inlier_count, outlier_count)
        for extra_count in (0, extra_target_count)
    ]
    weights = [rng.dirichlet(np.ones(len(points))) for points in parts]
    x = np.vstack([x_inliers, x_outliers + offset])
    y = np.vstack([y_inliers, y_outliers + offset])
    inlier_cost = ot.emd2(*weights[:2], ot.dist(x_inliers, y_inliers))
    rounded_outliers = x[len(x_inliers) :] - offset, y[len(y_inliers) :] - offset
    outlier_cost = ot.emd2(*weights[2:], ot.dist(*rounded_outliers))

    plan = wl.optimal_plan(x, y, np.append(*weights[::2]), np.append(*weights[1::2]))

    assert plan.cost == pytest.approx((inlier_cost + outlier_cost) / 2, rel=1e-5)


@given(st.integers(0, 10**6), st.integers(20, 2000), st.integers(150, 300), st.integers(2, 12))
@settings(max_examples=15)
def test_unequal_clusters_with_outliers_match_pot(seed, source_count, target_count, dimension):
    rng = np.random.default_rng(seed)
    centers = 5 * rng.normal(size=(4, dimension))
    x, y = (
        rng.choice(centers, size) + rng.normal(size=(size, dimension))
        for size in (source_count, target_count)
    )
    y[:3] *= 10
    assert_plan_matches_pot(x, y, rng.random(source_count), rng.random(target_count))


@pytest.mark.parametrize("dimension", [1, 3])
def test_cost_is_optimal_if_an_outlier_makes_the_clouds_numerically_collinear(rng, dimension):
    x, y = rng.random((2, 30, dimension))
    outlier = np.full((1, dimension), 1e20)
    plan = wl.optimal_plan(np.vstack([x, outlier]), np.vstack([y, outlier]))
    assert plan.cost == pytest.approx(ot.emd2([], [], ot.dist(x, y)) * 30 / 31)
