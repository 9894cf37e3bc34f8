"""Two-dimensional graph layout by stress majorization."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from wasserlearn._native.jit import jit_entry

_ITERATION_COUNT = 60
_PIVOT_COUNT = 50
_COMPONENT_SEPARATION = 0.7  # the target distance between components, relative to the diameter
_JITTER_STD = 0.1  # separates nodes that have the same distances to all pivots


@jit_entry
def _minimize_stress(positions: np.ndarray, distances: np.ndarray) -> None:
    """Reduce the stress Σ (|x_i - x_j| - d_ij)² / d_ij² by updating `positions` in place.

    `positions` has shape (n_nodes, 2). `distances` has shape (n_nodes, n_nodes), and is positive
    and finite off the diagonal. Each update moves one node to the minimum of a majorant of the
    stress, so the stress does not increase.
    """
    for _ in range(_ITERATION_COUNT):
        for i in range(len(positions)):
            x_sum = y_sum = weight_sum = 0.0
            for j in range(len(positions)):
                if j == i:
                    continue
                dx = positions[i, 0] - positions[j, 0]
                dy = positions[i, 1] - positions[j, 1]
                weight = distances[i, j] ** -2
                distance_ratio = distances[i, j] / np.sqrt(dx**2 + dy**2 + 1e-12)
                x_sum += weight * (positions[j, 0] + distance_ratio * dx)
                y_sum += weight * (positions[j, 1] + distance_ratio * dy)
                weight_sum += weight
            positions[i, 0] = x_sum / weight_sum
            positions[i, 1] = y_sum / weight_sum


def _run_pivot_mds(distances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Approximate classical multidimensional scaling from the distances to random pivot nodes."""
    pivots = rng.permutation(len(distances))[:_PIVOT_COUNT]
    squared = distances[:, pivots] ** 2
    squared -= squared.mean(axis=0) + squared.mean(axis=1, keepdims=True) - squared.mean()
    positions = np.linalg.svd(squared, full_matrices=False)[0][:, :2]
    return positions * distances.max() / np.ptp(positions)


def compute_stress_layout(adjacency: csr_array, rng: np.random.Generator) -> np.ndarray:
    """Return positions of shape (n_nodes, 2) whose distances approximate the hop counts.

    Nodes of different connected components get a large finite target distance.
    """
    distances = shortest_path(adjacency, method="D", unweighted=True)
    diameter = distances[np.isfinite(distances)].max()
    distances[np.isinf(distances)] = _COMPONENT_SEPARATION * diameter + 1
    positions = _run_pivot_mds(distances, rng)
    positions = positions + _JITTER_STD * rng.normal(size=positions.shape)
    _minimize_stress(positions, np.ascontiguousarray(distances))
    return positions
