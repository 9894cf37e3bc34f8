"""Potentials for a large assignment, from approximate auctions on coarse-to-fine clouds."""

import numpy as np

from wasserlearn._native.interrupts import is_interrupted
from wasserlearn._native.jit import jit_inline_ir, jit_internal
from wasserlearn.transport.assignment.auction import estimate_profit_gap, run_auction
from wasserlearn.transport.assignment.problem import build_assignment_problem, compute_profit
from wasserlearn.transport.tiles import compute_c_transform

COARSENING_FACTOR = 4
_MAX_COARSEST_POINTS = 200
_INITIAL_EPSILON = 0.03  # for closed-form potentials, relative to the profit scale
# Below this, outliers dominate the variance, and would dominate the coarse points too.
_MIN_PROFIT_SCALE = 0.25


@jit_internal
def _compute_group_means(points: np.ndarray, group_size: int) -> np.ndarray:
    """Return the mean of each `group_size` consecutive rows of `points`, (m, d)."""
    means = np.full((-(-len(points) // group_size), points.shape[1]), 0.0)
    for group in range(len(means)):
        members = points[group * group_size : (group + 1) * group_size]
        for i in range(len(members)):
            for axis in range(points.shape[1]):
                means[group, axis] += members[i, axis] * (1 / len(members))
    return means


@jit_inline_ir
def init_auction_multiscale(
    x: np.ndarray, y: np.ndarray, potentials: np.ndarray, profit_scale: float
) -> tuple[np.ndarray, float]:
    """Return improved `potentials`, (m,), and the initial epsilon of the final auction.

    `x` and `y`, both (m, d), are standardized and in kd-tree order.
    """
    epsilon = _INITIAL_EPSILON * profit_scale
    group_size = 1
    while profit_scale > _MIN_PROFIT_SCALE and len(x) > group_size * _MAX_COARSEST_POINTS:
        group_size *= COARSENING_FACTOR
    if group_size == 1:
        return potentials, epsilon
    targets = _compute_group_means(y, group_size)
    potentials = _compute_group_means(potentials.reshape((-1, 1)), group_size).reshape(-1)
    while group_size > 1:
        sources = _compute_group_means(x, group_size)
        group_size //= COARSENING_FACTOR
        final_epsilon = estimate_profit_gap(len(x) // group_size, x.shape[1]) * profit_scale
        problem = build_assignment_problem(sources, targets, potentials)
        assigned_sources = run_auction(problem, profit_scale, epsilon, final_epsilon)
        if is_interrupted():
            return np.full(len(y), 0.0), epsilon
        source_potentials = np.empty(len(sources))
        for target, source in enumerate(assigned_sources):
            source_potentials[source] = compute_profit(problem, source, target)
        targets = _compute_group_means(y, group_size)
        potentials = compute_c_transform(targets, sources, source_potentials)
        epsilon = final_epsilon
    return potentials, epsilon
