"""Compiled passes over the rows of a C-contiguous distance matrix."""

import numpy as np

from wasserlearn._native import simd
from wasserlearn._native.jit import jit_entry, jit_inline_no_alloc
from wasserlearn._native.network_simplex import Arcs
from wasserlearn._native.simd import LANES

SPARE_ARCS_PER_POINT = 8  # arc slots reserved for constraint generation
_VIOLATION_RTOL = 1e-13  # relative to the space's length scale


@jit_inline_no_alloc
def _compute_row_bounds(distances: np.ndarray, f: np.ndarray, row: int) -> tuple[float, float]:
    """Return min_j (f[j] + distances[row, j]) and max_j (f[j] - distances[row, j])."""
    point_count = len(f)
    upper_lanes = simd.splat(np.inf)
    lower_lanes = simd.splat(-np.inf)
    for j in range(0, point_count - LANES + 1, LANES):
        f_lanes = simd.load(f, j)
        distance_lanes = simd.load(distances, row * point_count + j)
        upper_lanes = simd.minimum(f_lanes + distance_lanes, upper_lanes)
        lower_lanes = simd.maximum(f_lanes - distance_lanes, lower_lanes)
    upper = simd.reduce_min(upper_lanes)
    lower = simd.reduce_max(lower_lanes)
    for j in range(point_count - point_count % LANES, point_count):
        upper = min(upper, f[j] + distances[row, j])
        lower = max(lower, f[j] - distances[row, j])
    return upper, lower


@jit_entry
def compute_extension_bounds(distances: np.ndarray, f: np.ndarray) -> np.ndarray:
    """Compute the upper and lower McShane-Whitney extensions of `f`, (18) of [POA].

    `distances` has shape (n_queries, n_points) and `f` has shape (n_points,). Returns shape
    (2, n_queries). Every 1-Lipschitz extension of `f` lies between row 1 and row 0.
    """
    bounds = np.empty((2, len(distances)))
    for row in range(len(distances)):
        bounds[0, row], bounds[1, row] = _compute_row_bounds(distances, f, row)
    return bounds


@jit_entry
def find_nearest_neighbors(
    distances: np.ndarray, neighbor_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the column indices and values of the `neighbor_count` smallest entries of each row.

    `distances` has shape (n_rows, n_points). Both results have shape (n_rows, neighbor_count), and
    insertion sort keeps each of their rows in order of increasing distance.
    """
    indices = np.full((len(distances), neighbor_count), 0)
    nearest_distances = np.full((len(distances), neighbor_count), np.inf)
    for row in range(len(distances)):
        threshold = np.inf
        for column in range(distances.shape[1]):
            if distances[row, column] < threshold:
                rank = neighbor_count - 1
                while rank and nearest_distances[row, rank - 1] > distances[row, column]:
                    indices[row, rank] = indices[row, rank - 1]
                    nearest_distances[row, rank] = nearest_distances[row, rank - 1]
                    rank -= 1
                indices[row, rank] = column
                nearest_distances[row, rank] = distances[row, column]
                threshold = nearest_distances[row, -1]
    return indices, nearest_distances


@jit_inline_no_alloc
def _replace_spare_arc(
    arcs: Arcs, unscaled_f: np.ndarray, length_scale: float, i: int, j: int, distance: float
) -> None:
    """Overwrite the spare arc of point `i` that has the largest slack with the pair (i, j).

    The spare arcs of `i` are at offsets i, i + n_points, ... from the end of `arcs`.
    """
    point_count = len(unscaled_f)
    last_arc = len(arcs.costs) - 1
    replaced_arc = 0
    max_slack = -np.inf
    for arc in range(last_arc - i, last_arc - SPARE_ARCS_PER_POINT * point_count, -point_count):
        difference = unscaled_f[arcs.tails[arc]] - unscaled_f[arcs.heads[arc]]
        slack = arcs.costs[arc] * length_scale - abs(difference)
        if slack > max_slack:
            replaced_arc = arc
            max_slack = slack
    arcs.tails[replaced_arc] = i
    arcs.heads[replaced_arc] = j
    arcs.costs[replaced_arc] = distance / length_scale


@jit_inline_no_alloc
def add_violated_constraints(
    distances: np.ndarray, length_scale: float, arcs: Arcs, f: np.ndarray, unscaled_f: np.ndarray
) -> None:
    """Add each point's most violated constraints to `arcs`, and make `f` feasible in place.

    Only about n of the n^2 Lipschitz constraints are active, so they are generated on demand.
    `distances` has shape (n_points, n_points); `f` and the scratch array `unscaled_f` have shape
    (n_points,). On return `f` is 1-Lipschitz for the metric `distances / length_scale`.
    """
    for i in range(len(f)):
        unscaled_f[i] = f[i] * length_scale
    for i in range(len(f)):
        upper, lower = _compute_row_bounds(distances, unscaled_f, i)
        for sign, bound in ((1.0, upper), (-1.0, lower)):
            if sign * (unscaled_f[i] - bound) > _VIOLATION_RTOL * length_scale:
                j = 0  # find the point that attains the bound
                while unscaled_f[j] + sign * distances[i, j] != bound:
                    j += 1
                _replace_spare_arc(arcs, unscaled_f, length_scale, i, j, distances[i, j])
        f[i] = (upper + lower) / (2 * length_scale)


@jit_entry
def compute_mst_parents(distances: np.ndarray) -> np.ndarray:
    """Return each point's parent in a minimum spanning tree rooted at 0, by Prim's algorithm.

    `distances` has shape (n_points, n_points). `distance_to_tree` is -1 for points in the tree.
    """
    point_count = len(distances)
    distance_to_tree = np.full(point_count, np.inf)
    parents = np.full(point_count, 0)
    node = 0
    for _ in range(point_count - 1):
        distance_to_tree[node] = -1.0
        next_node = -1
        for other in range(point_count):
            if distances[node, other] < distance_to_tree[other]:
                distance_to_tree[other] = distances[node, other]
                parents[other] = node
            if distance_to_tree[other] >= 0 and (
                next_node < 0 or distance_to_tree[other] < distance_to_tree[next_node]
            ):
                next_node = other
        node = next_node
    return parents
