"""Transport where one cloud lies on a line: the optimal plan is monotone along that line."""

import numpy as np

from wasserlearn.transport.couplings import Coupling
from wasserlearn.transport.measure import DiscreteMeasure
from wasserlearn.transport.tolerances import COLLINEARITY_TOL


def assign_by_sorting(x: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the permutations, costs and gaps from the numbers `x`, (m,), to `ys`, (n, m)."""
    permutations = np.empty(ys.shape, np.int64)
    permutations[:, np.argsort(x, kind="stable")] = np.argsort(ys, kind="stable")
    displacements = np.take_along_axis(ys, permutations, axis=1) - x
    return permutations, np.mean(displacements**2, axis=1), np.zeros(len(ys))


def _sort_along(measure: DiscreteMeasure, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the points' order along `direction`, and their cumulative weights below 1."""
    if len(direction) == 1:  # the original coordinates have no rounding error
        coordinates = measure.cloud[measure.unique_indices, 0]
    else:
        coordinates = measure.points @ direction
    order = np.argsort(coordinates, kind="stable")
    return order, np.cumsum(measure.weights[order])[:-1]


def solve_collinear_plan(x: DiscreteMeasure, y: DiscreteMeasure) -> tuple[Coupling, float]:
    """Return the monotone coupling of the distinct points, and a bound on its duality gap."""
    line = x if x.is_collinear else y
    direction = line.points[line.collinear_endpoint]
    x_order, x_cumulative = _sort_along(x, direction)
    y_order, y_cumulative = _sort_along(y, direction)
    breakpoints = np.unique(np.concatenate([[0], x_cumulative, y_cumulative, [1]]).clip(max=1))
    sources = x_order[np.searchsorted(x_cumulative, breakpoints[:-1], "right")]
    targets = y_order[np.searchsorted(y_cumulative, breakpoints[:-1], "right")]
    gap = 2 * COLLINEARITY_TOL * (len(direction) - 1) ** 0.5
    return (sources, targets, np.diff(breakpoints)), gap
