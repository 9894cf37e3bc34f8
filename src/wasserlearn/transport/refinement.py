"""Solve again, at their own scale, the arcs of points that float64 potentials cannot separate."""

from collections.abc import Callable

import numpy as np

from wasserlearn.transport.couplings import Coupling
from wasserlearn.transport.measure import DiscreteMeasure
from wasserlearn.transport.results import Plan

PlanSolver = Callable[[DiscreteMeasure, DiscreteMeasure], Plan]

# A subproblem is solved only if the product of its scales is smaller by this factor, which also
# bounds the depth of the recursion.
_MAX_SCALE_RATIO = 1e-3


def _find_near_duplicates(points: np.ndarray, radius: float) -> list[np.ndarray]:
    """Return the groups of points that are adjacent in a projection and closer than `radius`."""
    direction = np.sqrt(np.arange(points.shape[1]) + np.pi)  # orthogonal to no lattice vector
    order = (points @ direction).argsort()
    sorted_points = points.take(order, axis=0)
    steps = sorted_points[1:] - sorted_points[:-1]
    is_near = np.einsum("ij,ij->i", steps, steps) < radius**2
    if not is_near.any():
        return []
    labels = np.append(0, np.cumsum(~is_near))
    return [order[labels == label] for label in np.unique(labels[1:][is_near])]


def _refine_subproblem(
    x: DiscreteMeasure,
    y: DiscreteMeasure,
    coupling: Coupling,
    is_selected: np.ndarray,
    solve_plan: PlanSolver,
) -> Coupling:
    """Replace the arcs of the mask `is_selected` by the optimal plan between their marginals."""
    sources, targets, masses = coupling
    x_indices, local_sources = np.unique(sources[is_selected], return_inverse=True)
    y_indices, local_targets = np.unique(targets[is_selected], return_inverse=True)
    if min(len(x_indices), len(y_indices)) < 2:
        return coupling
    selected_masses = masses[is_selected]
    local_x = DiscreteMeasure.from_points(
        x.cloud[x.unique_indices[x_indices]], np.bincount(local_sources, selected_masses)
    )
    local_y = DiscreteMeasure.from_points(
        y.cloud[y.unique_indices[y_indices]], np.bincount(local_targets, selected_masses)
    )
    if not 0 < local_x.scale * local_y.scale < _MAX_SCALE_RATIO * x.scale * y.scale:
        return coupling
    local_plan = solve_plan(local_x, local_y)
    return (
        np.append(sources[~is_selected], x_indices[local_plan.sources]),
        np.append(targets[~is_selected], y_indices[local_plan.targets]),
        np.append(masses[~is_selected], selected_masses.sum() * local_plan.masses),
    )


def refine_near_duplicates(
    x: DiscreteMeasure,
    y: DiscreteMeasure,
    coupling: Coupling,
    radius: float,
    solve_plan: PlanSolver,
) -> Coupling:
    """Make `coupling` optimal on each group of standardized points that are within `radius`."""
    for side, measure in enumerate((x, y)):
        for group in _find_near_duplicates(measure.points, radius):
            is_selected = np.isin(coupling[side], group)
            coupling = _refine_subproblem(x, y, coupling, is_selected, solve_plan)
    return coupling
