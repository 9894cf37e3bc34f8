"""Sparse couplings: their cost and their barycentric projection."""

import numpy as np

from wasserlearn._native.jit import jit_entry

#: The source indices, the target indices and the masses of the arcs, each of shape (n_arcs,).
Coupling = tuple[np.ndarray, np.ndarray, np.ndarray]


@jit_entry
def compute_coupling_cost(
    x: np.ndarray, y: np.ndarray, sources: np.ndarray, targets: np.ndarray, masses: np.ndarray
) -> float:
    """Return sum_k masses[k] |x[sources[k]] - y[targets[k]]|^2; `x` is (m, d), `y` (n, d)."""
    cost = 0.0
    for arc in range(len(masses)):
        squared_distance = 0.0
        for axis in range(x.shape[1]):
            squared_distance += (x[sources[arc], axis] - y[targets[arc], axis]) ** 2
        cost += masses[arc] * squared_distance
    return cost


@jit_entry
def add_barycentric_projection(
    y: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    masses: np.ndarray,
    projection: np.ndarray,
) -> None:
    """Add to each row of `projection`, (m, d), the mean of that source's targets in `y`, (n, d)."""
    source_masses = np.full(len(projection), 0.0)
    for arc in range(len(masses)):
        source_masses[sources[arc]] += masses[arc]
    for arc in range(len(masses)):
        fraction = masses[arc] / source_masses[sources[arc]]
        for axis in range(y.shape[1]):
            projection[sources[arc], axis] += fraction * y[targets[arc], axis]
