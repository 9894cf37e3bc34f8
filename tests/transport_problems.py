"""Seeded transport problems, and their comparison with POT."""

import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist

import wasserlearn as wl

#: The largest shape on the lower side of each size threshold in `wasserlearn.transport`.
THRESHOLD_SHAPES = [
    (2, 1),  # a single point, and collinear points
    (9, 8),  # candidate arcs per source
    (40, 16),  # targets per tile
    (64, 64),  # targets in one bit mask
    (100, 100),  # pairs in a compiled batch of maps
    (125, 160),  # pairs for Sinkhorn steps instead of Newton's method
    (512, 128),  # sources without a subsample in the entropic warm start
    (256, 256),  # points for augmenting paths instead of the auction
    (512, 512),  # points in one leaf, with precomputed products
    (700, 700),  # targets without a multiscale warm start
]


def make_heavy_weights(rng, size):
    weights = np.ones(size)
    weights[rng.integers(size)] = size * 10 ** rng.uniform(0, 6)
    return weights


WEIGHT_DISTRIBUTIONS = {
    "uniform": lambda rng, size: np.ones(size),
    "random": lambda rng, size: rng.random(size),
    "heavy_point": make_heavy_weights,
    "zipf_ranks": lambda rng, size: rng.permutation(np.arange(1, size + 1) ** -rng.uniform(1, 3)),
    "zipf_counts": lambda rng, size: rng.zipf(1.5, size) * 1.0,
    "lognormal": lambda rng, size: rng.lognormal(0, 5, size),
    "integers_with_zeros": lambda rng, size: rng.integers(3, size=size) + (np.arange(size) == 0),
}
POINT_DISTRIBUTIONS = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "grid": lambda rng, shape: rng.integers(rng.integers(2, 30), size=shape) * 0.1,
    "mostly_zero": lambda rng, shape: rng.normal(size=shape) * (rng.random((shape[0], 1)) < 0.05),
    "sparse_counts": lambda rng, shape: rng.poisson(3, shape) * (rng.random(shape) < 0.05) * 1.0,
    "clusters": lambda rng, shape: (
        rng.choice(rng.normal(size=(4, shape[1])), shape[0])
        + 10 ** rng.uniform(-6, -1) * rng.normal(size=shape)
    ),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
}


def make_problem(seed, shape):
    """Return `x, y, x_weights, y_weights`, with distributions that `seed` selects."""
    rng = np.random.default_rng([seed, *shape])
    dimension = rng.choice([2, 3, 4, 7, 8])
    sizes = rng.permutation(shape)
    points = [rng.choice([*POINT_DISTRIBUTIONS.values()])(rng, (size, dimension)) for size in sizes]
    weights = [rng.choice([*WEIGHT_DISTRIBUTIONS.values()])(rng, size) for size in sizes]
    return *points, *weights


def compute_total_variance(points, weights):
    mean = np.average(points, axis=0, weights=weights)
    return np.average(((points - mean) ** 2).sum(axis=1), weights=weights)


def assert_plan_matches_pot(x, y, x_weights, y_weights):
    """Check the marginals, cost and gap of `optimal_plan`; return POT's cost with its tolerance."""
    x_marginal, y_marginal = x_weights / np.sum(x_weights), y_weights / np.sum(y_weights)
    costs = cdist(x, y, "sqeuclidean")
    expected = pytest.approx(
        ot.emd2(x_marginal, y_marginal, costs, numItermax=10**8), rel=1e-9, abs=1e-13 * costs.max()
    )
    variance = compute_total_variance(x, x_weights) + compute_total_variance(y, y_weights)

    sources, targets, masses, cost, gap = wl.optimal_plan(x, y, x_weights, y_weights)

    assert np.allclose(np.bincount(sources, masses, len(x)), x_marginal, rtol=0, atol=1e-12)
    assert np.allclose(np.bincount(targets, masses, len(y)), y_marginal, rtol=0, atol=1e-12)
    assert masses.min() > 0
    assert cost == expected
    assert masses @ costs[sources, targets] == expected
    assert 0 <= gap <= 1e-9 * variance
    return expected


def assert_solvers_match_pot(x, y, x_weights, y_weights):
    """Check `optimal_plan`, `wasserstein_distances` and, if it applies, `optimal_assignment`."""
    expected = assert_plan_matches_pot(x, y, x_weights, y_weights)

    clouds = wl.Clouds([x, y], [x_weights, y_weights])
    assert wl.wasserstein_distances(clouds, n_jobs=1)[0, 1] ** 2 == expected

    if len(x) == len(y) and np.ptp(x_weights) == np.ptp(y_weights) == 0:
        assignment = wl.optimal_assignment(x, y)
        assert sorted(assignment.permutation) == list(range(len(x)))
        assert assignment.cost == expected
        assert ((x - y[assignment.permutation]) ** 2).sum(axis=1).mean() == expected
        assert 0 <= assignment.gap <= 1e-9 * (x.var(axis=0).sum() + y.var(axis=0).sum())


def iter_threshold_problems(shape, seeds):
    """Yield problems of `shape` and of one more point per cloud; square ones also unweighted."""
    for seed in seeds:
        for extra_count in (0, 1):
            x, y, x_weights, y_weights = make_problem(seed, np.add(shape, extra_count))
            yield x, y, x_weights, y_weights
            if len(x) == len(y):
                yield x, y, np.ones(len(x)), np.ones(len(y))
