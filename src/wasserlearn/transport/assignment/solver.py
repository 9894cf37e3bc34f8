"""The compiled assignment solver: warm start, solve, certify, and refine the tied components."""

import numpy as np

from wasserlearn._native.interrupts import is_interrupted
from wasserlearn._native.jit import jit_entry, jit_inline_ir, jit_internal
from wasserlearn.transport.assignment.auction import FINAL_EPSILON, run_auction
from wasserlearn.transport.assignment.augmenting_paths import MAX_PATH_POINTS, run_augmenting_paths
from wasserlearn.transport.assignment.certificate import certify_assignment, find_tied_components
from wasserlearn.transport.assignment.multiscale import COARSENING_FACTOR, init_auction_multiscale
from wasserlearn.transport.assignment.problem import build_assignment_problem
from wasserlearn.transport.kd_order import compute_kd_order
from wasserlearn.transport.measure import standardize_points
from wasserlearn.transport.warm_start.moments import init_potentials
from wasserlearn.transport.warm_start.sinkhorn import run_sinkhorn

# A tied component is solved again only if the product of its scales is smaller by this factor,
# which also bounds the depth of the refinement.
_MAX_SCALE_RATIO = 1e-2


@jit_internal
def _take_indices(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return `values[indices]` as int64. numba is slow to compile that expression."""
    result = np.empty(len(indices), np.int64)
    for i in range(len(indices)):
        result[i] = values[indices[i]]
    return result


@jit_internal
def _sort_in_kd_order(cloud: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return `indices` into `cloud`, (m, d), in the kd-tree order of their points."""
    points = np.empty((len(indices), cloud.shape[1]))
    for i in range(len(indices)):
        for axis in range(cloud.shape[1]):
            points[i, axis] = cloud[indices[i], axis]
    return _take_indices(indices, compute_kd_order(points, COARSENING_FACTOR))


@jit_inline_ir
def _optimize_permutation(
    x: np.ndarray, y: np.ndarray, permutation: np.ndarray, use_auction: bool | None
) -> tuple[float, float]:
    """Make `permutation`, (m,), optimal in place, for `x` and `y` of shape (m, d).

    Returns the duality gap, and its ratio to the sum of the clouds' variances. Potentials resolve
    about eleven digits of the clouds' scale, which is too few inside a tight cluster; so each tied
    component is solved again at its own scale.
    """
    subproblems = [(np.arange(len(x)), np.inf)]
    gap = relative_gap = 0.0
    while subproblems:
        x_indices, parent_log_scale = subproblems.pop()
        point_count = len(x_indices)
        y_indices = _take_indices(permutation, x_indices)
        weights = np.full(point_count, 1 / point_count)
        is_large = point_count > MAX_PATH_POINTS
        if use_auction is not None and is_large:
            x_indices = _sort_in_kd_order(x, x_indices)
            y_indices = _sort_in_kd_order(y, y_indices)
        sources, x_scale = standardize_points(x, x_indices, weights)
        targets, y_scale = standardize_points(y, y_indices, weights)
        log_scale = np.log(x_scale) + np.log(y_scale)
        if not -np.inf < log_scale < parent_log_scale + np.log(_MAX_SCALE_RATIO):
            continue

        potentials, profit_scale = init_potentials(sources, targets, True)
        if use_auction is not None and is_large:
            potentials, epsilon = init_auction_multiscale(
                sources, targets, potentials, profit_scale
            )
            problem = build_assignment_problem(sources, targets, potentials)
            assigned_sources = run_auction(problem, profit_scale, epsilon, FINAL_EPSILON)
        else:
            run_sinkhorn(sources, weights, targets, weights, potentials, profit_scale)
            problem = build_assignment_problem(sources, targets, potentials)
            if is_interrupted():
                break
            assigned_sources = run_augmenting_paths(problem)
        if is_interrupted():
            break
        for target in range(point_count):
            permutation[x_indices[assigned_sources[target]]] = y_indices[target]

        total_gap, profits, alternative_profits = certify_assignment(problem, assigned_sources)
        if point_count == len(x):
            gap = 2 * x_scale * y_scale * total_gap / point_count
            relative_gap = gap / (x_scale**2 + y_scale**2)
        for component in find_tied_components(
            problem, assigned_sources, total_gap, profits, alternative_profits
        ):
            component_sources = _take_indices(assigned_sources, component)
            subproblems.append((_take_indices(x_indices, component_sources), log_scale))
    return gap, relative_gap


@jit_inline_ir
def _assign_batch(
    x: np.ndarray,
    ys: np.ndarray,
    permutations: np.ndarray,
    costs: np.ndarray,
    gaps: np.ndarray,
    use_auction: bool | None,
) -> float:
    """Assign `x`, (m, d), to each cloud of `ys`, (n, m, d), where d is at least 2.

    Fills `permutations`, (n, m), and `costs` and `gaps`, both (n,), and returns the largest
    relative gap. If `use_auction` is None, numba prunes the auction's branches before compiling.
    """
    point_count, dimension = x.shape
    max_relative_gap = 0.0
    for index in range(len(ys)):
        y = ys[index]
        permutation = permutations[index]
        for i in range(point_count):
            permutation[i] = i
        gaps[index], relative_gap = _optimize_permutation(x, y, permutation, use_auction)
        if is_interrupted():
            break
        max_relative_gap = np.inf if np.isnan(relative_gap) else max(max_relative_gap, relative_gap)
        total_cost = 0.0
        for i in range(point_count):
            for axis in range(dimension):
                total_cost += (x[i, axis] - y[permutation[i], axis]) ** 2
        costs[index] = total_cost / point_count
    return max_relative_gap


@jit_entry
def assign_by_paths(
    x: np.ndarray, ys: np.ndarray, permutations: np.ndarray, costs: np.ndarray, gaps: np.ndarray
) -> float:
    """Run `_assign_batch` on clouds of at most `MAX_PATH_POINTS` points."""
    return _assign_batch(x, ys, permutations, costs, gaps, None)


@jit_entry
def assign_by_auction(
    x: np.ndarray, ys: np.ndarray, permutations: np.ndarray, costs: np.ndarray, gaps: np.ndarray
) -> float:
    """Run `_assign_batch` on clouds of any size. Small subproblems still use augmenting paths."""
    return _assign_batch(x, ys, permutations, costs, gaps, True)
