"""Potentials for a plan with many targets, from the exact plan between coarsened clouds."""

import numpy as np

from wasserlearn.transport.kd_order import compute_kd_order
from wasserlearn.transport.simplex.column_generation import solve_by_column_generation
from wasserlearn.transport.tiles import compute_c_transform

# With more targets, the first entropic iterations cost more than the coarse exact plan.
_MAX_SINGLE_SCALE_TARGETS = 700
_COARSENING_FACTOR = 4


def _coarsen_cloud(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the center of mass and the weight of each leaf of a kd-tree."""
    order = compute_kd_order(points, _COARSENING_FACTOR)
    offsets = np.arange(0, len(points), _COARSENING_FACTOR)
    leaf_weights = np.add.reduceat(weights[order], offsets)
    leaf_sums = np.add.reduceat((points * weights[:, None])[order], offsets)
    return leaf_sums / leaf_weights[:, None], leaf_weights


def init_potentials_multiscale(
    x: np.ndarray, x_weights: np.ndarray, y: np.ndarray, y_weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the arguments `potentials` and `potential_error` of `solve_by_column_generation`."""
    if len(y) <= _MAX_SINGLE_SCALE_TARGETS:
        return np.empty(len(y)), 0.0
    coarse_x, coarse_x_weights = _coarsen_cloud(x, x_weights)
    coarse_y, coarse_y_weights = _coarsen_cloud(y, y_weights)
    coarse_problem = coarse_x, coarse_x_weights, coarse_y, coarse_y_weights
    coarse_potentials, coarse_error = init_potentials_multiscale(*coarse_problem)
    solve_by_column_generation(*coarse_problem, coarse_potentials, coarse_error)
    source_potentials = compute_c_transform(coarse_x, coarse_y, coarse_potentials)
    dimension = x.shape[1]
    profit_gap = 2 / dimension * len(y) ** (-2 / min(dimension, 4))  # between neighboring targets
    return compute_c_transform(y, coarse_x, source_potentials), profit_gap
