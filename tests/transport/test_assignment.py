"""`optimal_assignment` against SciPy, POT and brute force."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import wasserlearn as wl
from benchmarks.hard_clouds import make_hard_pairs
from benchmarks.peers import (
    compute_assignment_cost,
    solve_assignment_with_pot,
    solve_assignment_with_scipy,
)


def assert_assignment_is_optimal(x, y, reference_permutation):
    optimal_cost = compute_assignment_cost(x, y, reference_permutation)
    permutation, cost, gap = wl.optimal_assignment(x, y)
    assert sorted(permutation) == list(range(len(x)))
    assert cost == pytest.approx(compute_assignment_cost(x, y, permutation), rel=1e-12, abs=0)
    assert cost <= optimal_cost * (1 + 1e-9)
    assert cost - gap <= optimal_cost * (1 + 1e-13)
    assert 0 <= gap <= 1e-9 * (x.var(axis=0).sum() + y.var(axis=0).sum())


@pytest.mark.parametrize("dimension", [1, 2, 3, 9])
@pytest.mark.parametrize(
    "point_count", [1, 2, 17, 100, 256, 257, pytest.param(700, marks=pytest.mark.slow)]
)
def test_hard_shapes_match_scipy(point_count, dimension):
    for x, y in make_hard_pairs(point_count, dimension, seed=0).values():
        assert_assignment_is_optimal(x, y, solve_assignment_with_scipy(x, y))


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [3, 8])
def test_large_clouds_match_pot(dimension):
    x, y = make_hard_pairs(3001, dimension, seed=0)["Gaussian, cube"]
    assert_assignment_is_optimal(x, y, solve_assignment_with_pot(x, y))


@given(arrays(np.int8, st.tuples(st.just(2), st.integers(1, 6), st.integers(1, 3))))
def test_tiny_clouds_match_brute_force(pair):
    x, y = pair.astype(float)
    candidates = map(list, permutations(range(len(x))))
    best_permutation = min(candidates, key=lambda order: compute_assignment_cost(x, y, order))
    assert_assignment_is_optimal(x, y, best_permutation)


@given(st.integers(0, 10**6), st.integers(200, 400), st.integers(2, 4), st.integers(2, 6))
def test_tied_costs_terminate(seed, point_count, dimension, grid_size):
    x, y = np.random.default_rng(seed).integers(grid_size, size=(2, point_count, dimension)) * 0.1
    assert_assignment_is_optimal(x, y, solve_assignment_with_scipy(x, y))


@pytest.mark.slow
@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(2, 4), st.sampled_from([1e-4, 1e-7]))
def test_tight_clusters_of_unequal_sizes_match_scipy(seed, cluster_count, dimension, std):
    rng = np.random.default_rng(seed)
    grid_centers = rng.integers(3, size=(2, cluster_count, dimension))  # their plans have ties
    x, y = (
        rng.choice(centers, 300) + std * rng.normal(size=(300, dimension))
        for centers in grid_centers
    )
    assert_assignment_is_optimal(x, y, solve_assignment_with_scipy(x, y))


@pytest.mark.parametrize("point_count", [60, 600])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-7, 0), (1e7, 0), (1, 1e6), (1e-90, 0), (1e90, 0)]
)
def test_permutation_is_invariant_to_scale_and_offset(rng, point_count, scale, offset):
    x, y = rng.normal(size=(2, point_count, 3))
    assignment = wl.optimal_assignment(x * scale + offset, y * scale - offset)
    assert np.array_equal(assignment.permutation, solve_assignment_with_scipy(x, y))


@pytest.mark.parametrize("cluster_size", [2, 40, 400])
@pytest.mark.parametrize("distance", [1e3, 1e6, 1e9])
def test_permutation_is_optimal_inside_distant_clusters(rng, cluster_size, distance):
    x, y = rng.normal(size=(2, 3, cluster_size, 2)) + distance * rng.normal(size=(3, 1, 2))
    expected = [
        solve_assignment_with_scipy(x[cluster], y[cluster]) + cluster * cluster_size
        for cluster in range(3)
    ]

    assignment = wl.optimal_assignment(x.reshape(-1, 2), y.reshape(-1, 2))

    assert np.array_equal(assignment.permutation, np.concatenate(expected))


@pytest.mark.parametrize("point_count", [50, 500])
def test_permutation_of_inliers_is_optimal_despite_an_outlier(rng, point_count):
    x, y = rng.normal(size=(2, point_count, 2))
    y[0] = 1e10
    is_matched_to_inlier = np.arange(point_count) != x.sum(axis=1).argmax()
    expected = solve_assignment_with_scipy(x[is_matched_to_inlier], y[1:]) + 1

    assignment = wl.optimal_assignment(x, y)

    assert np.array_equal(assignment.permutation[is_matched_to_inlier], expected)


def test_dtype_and_memory_layout_do_not_change_the_permutation(rng, tmp_path):
    x, y = rng.integers(1000, size=(2, 50, 2))
    expected = wl.optimal_assignment(x.astype(float), y.astype(float)).permutation
    np.save(tmp_path / "x.npy", x.astype(float))
    memory_mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    strided = np.repeat(x.astype(float), 2, axis=0)[::2]
    for variant in (x, x.astype(np.float32), strided, x.tolist(), memory_mapped):
        assert np.array_equal(wl.optimal_assignment(variant, y).permutation, expected)
        assert np.array_equal(variant, x)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[0, np.nan]], "'y'.*NaN"),
        ([[np.inf, 0]], "'y'.*infinite"),
        (np.empty((0, 2)), "'y' is empty"),
        ([[0, 0, 0]], "'y' has dimension 3"),
        ([[0, 0], [1, 1]], "equal sizes"),
        ([[1j, 0]], "real numbers"),
    ],
)
def test_invalid_cloud_is_rejected(y, message):
    with pytest.raises(wl.InputError, match=message):
        wl.optimal_assignment([[0, 0]], y)


def test_too_many_points_are_rejected():
    with pytest.raises(wl.InputError, match="limit"):
        wl.optimal_assignment(*np.zeros((2, 500_001, 2)))
