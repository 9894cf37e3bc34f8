"""The result types of the transport solvers."""

from typing import NamedTuple

import numpy as np


class Assignment(NamedTuple):
    """An optimal one-to-one matching between two clouds of m points.

    Attributes
    ----------
    permutation : int ndarray of shape (m,)
        `x[i]` is matched to `y[permutation[i]]`.
    cost : float
        The mean squared distance between matched points, which is W2 squared.
    gap : float
        The duality gap: no assignment costs less than `cost - gap`.

    Examples
    --------
    >>> from wasserlearn import optimal_assignment
    >>> permutation, cost, gap = optimal_assignment([[0], [2]], [[3], [1]])
    >>> permutation.tolist(), cost, gap
    ([1, 0], 1.0, 0.0)
    """

    permutation: np.ndarray
    cost: float
    gap: float


class Plan(NamedTuple):
    """An optimal coupling of two clouds, as a sparse matrix in coordinate format.

    Attributes
    ----------
    sources, targets : int ndarray of shape (n_arcs,)
        Arc `k` runs from `x[sources[k]]` to `y[targets[k]]`.
    masses : ndarray of shape (n_arcs,)
        The mass on each arc. The masses sum to 1.
    cost : float
        The mass-weighted sum of the arcs' squared lengths, which is W2 squared.
    gap : float
        The duality gap: no plan costs less than `cost - gap`.

    Examples
    --------
    >>> from wasserlearn import optimal_plan
    >>> plan = optimal_plan([[0]], [[1], [3]], y_weights=[3, 1])
    >>> plan.sources.tolist(), plan.targets.tolist(), plan.masses.tolist()
    ([0, 0], [0, 1], [0.75, 0.25])
    """

    sources: np.ndarray
    targets: np.ndarray
    masses: np.ndarray
    cost: float
    gap: float


def convert_to_map(plan: Plan, source_count: int) -> np.ndarray:
    """Return each source's target, for a plan that splits none of its uniform sources."""
    is_unit_flow = plan.masses > 0.5 / source_count  # any other arc carries a rounding error
    targets = np.empty(source_count, np.int64)
    targets[plan.sources[is_unit_flow]] = plan.targets[is_unit_flow]
    return targets
