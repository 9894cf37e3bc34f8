"""Many small plans from one source in a single compiled call, without Python's overhead."""

import numpy as np

from wasserlearn._native.interrupts import is_interrupted
from wasserlearn._native.jit import jit_entry, jit_inline_no_alloc
from wasserlearn.transport.couplings import add_barycentric_projection, compute_coupling_cost
from wasserlearn.transport.measure import DiscreteMeasure, deduplicate_points
from wasserlearn.transport.simplex.column_generation import solve_by_column_generation
from wasserlearn.transport.tolerances import MAX_RELATIVE_GAP, NEAR_DUPLICATE_TOL

MAX_SMALL_PAIRS = 10_000


@jit_inline_no_alloc
def _is_degenerate(points: np.ndarray, original_count: int, collinear_endpoint: int) -> bool:
    """Return whether a measure has duplicates or near duplicates, or is collinear.

    `points`, (u, d), are the distinct standardized ones among its `original_count` points.
    """
    if len(points) < original_count or collinear_endpoint >= 0:
        return True
    for i in range(len(points)):
        for j in range(i):
            squared_distance = 0.0
            axis = 0
            while squared_distance < NEAR_DUPLICATE_TOL**2:
                if axis == points.shape[1]:
                    return True
                squared_distance += (points[i, axis] - points[j, axis]) ** 2
                axis += 1
    return False


@jit_entry
def map_small_clouds(
    x: DiscreteMeasure,
    points: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    maps: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Fill `maps`, (n_clouds, m, d), and `costs`, (n_clouds,), for small clouds whose cost is NaN.

    Cloud i has the rows from `offsets[i]` to `offsets[i + 1]` of `points` and of `weights`, which
    sum to 1. Its cost stays NaN if it is large, degenerate or not certified.
    """
    if _is_degenerate(x.points, len(x.cloud), x.collinear_endpoint):
        return
    for index in range(len(costs)):
        if is_interrupted():
            return
        rows = slice(offsets[index], offsets[index + 1])
        cloud, cloud_weights = points[rows], weights[rows]
        is_large = len(cloud) * len(x.points) > MAX_SMALL_PAIRS
        if not np.isnan(costs[index]) or is_large or cloud_weights.min() == 0:
            continue
        y, y_weights, _, _, _, collinear_endpoint = deduplicate_points(cloud, cloud_weights)
        if _is_degenerate(y, len(cloud), collinear_endpoint):
            continue
        is_swapped = len(x.points) < len(y)
        source, target = (x.points, x.weights), (y, y_weights)
        larger, smaller = (target, source) if is_swapped else (source, target)
        potentials = np.empty(len(smaller[1]))
        tails, heads, masses, gap, _ = solve_by_column_generation(
            *larger, *smaller, potentials, 0.0
        )
        sources, targets = (heads, tails) if is_swapped else (tails, heads)
        if gap <= MAX_RELATIVE_GAP:
            costs[index] = compute_coupling_cost(x.cloud, cloud, sources, targets, masses)
            add_barycentric_projection(cloud, sources, targets, masses, maps[index])
