"""Skewed weights and ties against POT, through the fast paths and through the general solver."""

import numpy as np
import pytest
from transport_problems import THRESHOLD_SHAPES, assert_solvers_match_pot, iter_threshold_problems

import wasserlearn as wl
from benchmarks.hard_clouds import make_hard_pairs
from benchmarks.peers import solve_assignment_with_scipy
from wasserlearn.transport import dispatch
from wasserlearn.transport.simplex import general


@pytest.fixture
def disable_fallback(monkeypatch):
    def fail_test(*_):
        pytest.fail("column generation did not certify its plan")

    monkeypatch.setattr(dispatch, "solve_by_general_simplex", fail_test)


@pytest.fixture
def disable_fast_solvers(monkeypatch):
    """Make every fast solver return an invalid result with an infinite gap."""

    def return_uncertified_plan(*_):
        return np.zeros(1, int), np.zeros(1, int), np.ones(1), np.inf, False

    def write_uncertified_assignments(x, ys, permutations, costs, gaps):
        permutations[:], costs[:], gaps[:] = 0, 0, np.inf
        return np.inf

    monkeypatch.setattr(dispatch, "solve_by_column_generation", return_uncertified_plan)
    monkeypatch.setattr(dispatch, "assign_by_paths", write_uncertified_assignments)
    monkeypatch.setattr(dispatch, "assign_by_auction", write_uncertified_assignments)
    monkeypatch.setattr(dispatch, "map_small_clouds", lambda *_: None)


@pytest.mark.usefixtures("disable_fallback")
@pytest.mark.parametrize(
    "sizes", [(60, 50), pytest.param((400, 300), marks=pytest.mark.slow)], ids=str
)
@pytest.mark.parametrize("kind", ["heavy_point", "zipf", "mostly_zero"])
def test_column_generation_solves_concentrated_mass(kind, sizes):
    for rng in map(np.random.default_rng, range(5)):
        x, y = (rng.normal(size=(size, 2)) for size in sizes)
        weights = np.ones(len(x))
        if kind == "heavy_point":
            weights[0] = 20 * len(x)
        elif kind == "zipf":
            weights = np.arange(1, len(x) + 1) ** -3.0
        else:
            x, weights = np.vstack([x, np.zeros((19 * len(x), 2))]), np.ones(20 * len(x))
        assert_solvers_match_pot(x, y, weights, np.ones(len(y)))


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(shape, marks=pytest.mark.slow if min(shape) > 200 else ())
        for shape in THRESHOLD_SHAPES
    ],
    ids=str,
)
def test_random_problems_match_pot_on_both_sides_of_each_threshold(shape):
    for problem in iter_threshold_problems(shape, range(8 if max(shape) < 500 else 1)):
        assert_solvers_match_pot(*problem)


@pytest.mark.usefixtures("disable_fast_solvers")
@pytest.mark.parametrize(("shape", "seed_count"), [((9, 8), 20), ((64, 64), 10), ((256, 256), 1)])
def test_fallback_matches_pot(shape, seed_count):
    for problem in iter_threshold_problems(shape, range(seed_count)):
        assert_solvers_match_pot(*problem)


@pytest.mark.usefixtures("disable_fast_solvers")
@pytest.mark.parametrize("dimension", [2, 9])
def test_fallback_matches_pot_on_hard_shapes(rng, dimension):
    for x, y in make_hard_pairs(60, dimension, seed=1).values():
        assert_solvers_match_pot(x, y, np.ones(60), np.ones(60))
        assert_solvers_match_pot(x, y, rng.random(60), rng.random(60) ** 8)


@pytest.mark.usefixtures("disable_fast_solvers")
def test_fallback_is_optimal_inside_distant_clusters(rng):
    x, y = rng.normal(size=(2, 3, 30, 2)) + 1e9 * rng.normal(size=(3, 1, 2))
    expected = [
        solve_assignment_with_scipy(x[cluster], y[cluster]) + 30 * cluster for cluster in range(3)
    ]

    result = wl.optimal_assignment(x.reshape(-1, 2), y.reshape(-1, 2))

    assert np.array_equal(result.permutation, np.concatenate(expected))


def test_fallback_gives_the_same_batched_maps(rng, request):
    reference = rng.normal(size=(20, 3))
    clouds = wl.Clouds([rng.normal(size=(size, 3)) for size in (20, 13, 20, 600)])
    expected_maps, expected_costs = dispatch.compute_transport_maps(reference, np.ones(20), clouds)
    request.getfixturevalue("disable_fast_solvers")

    fallback_maps, fallback_costs = dispatch.compute_transport_maps(reference, np.ones(20), clouds)

    assert np.allclose(fallback_maps, expected_maps, rtol=0, atol=1e-10)
    assert np.allclose(fallback_costs, expected_costs, rtol=1e-12, atol=0)


@pytest.mark.usefixtures("disable_fast_solvers")
def test_suboptimal_fallback_plan_raises_solver_error(rng, monkeypatch):
    x, y = rng.normal(size=(2, 20, 2))
    solve_sorted = general._solve_sorted
    # Pairs the points of `x` with the wrong rows of `y`, and keeps the optimal dual objective.
    monkeypatch.setattr(
        general,
        "_solve_sorted",
        lambda x, x_weights, y, y_weights: solve_sorted(x, x_weights, y[::-1].copy(), y_weights),
    )
    with pytest.raises(wl.SolverError, match="duality gap"):
        wl.optimal_plan(x, y)
