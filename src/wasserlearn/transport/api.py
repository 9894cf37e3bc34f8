"""Exact optimal transport between two clouds."""

import numpy as np
from numpy.typing import ArrayLike

from wasserlearn.errors import InputError
from wasserlearn.transport.dispatch import solve_assignments, solve_plan
from wasserlearn.transport.inputs import build_cloud_pair
from wasserlearn.transport.measure import DiscreteMeasure
from wasserlearn.transport.results import Assignment, Plan


def optimal_assignment(x: ArrayLike, y: ArrayLike) -> Assignment:
    """Solve the linear assignment problem between two clouds of equal size, exactly.

    It finds the permutation s that minimizes (1 / m) sum_i |x_i - y_s(i)|^2, by shortest augmenting
    paths or by Bertsekas's auction algorithm. The minimum is W2 squared.

    Parameters
    ----------
    x, y : array-like or data frame of shape (m, d)
        At most 500,000 points each. The columns of two data frames are matched by name.

    Returns
    -------
    assignment : Assignment
        `permutation` of shape (m,), `cost` and `gap`. The duality gap is at most 1e-9 times the sum
        of the clouds' variances.

    Examples
    --------
    >>> assignment = optimal_assignment([[0, 0], [1, 0]], [[1, 1], [0, 1]])
    >>> assignment.permutation.tolist(), assignment.cost
    ([1, 0], 1.0)
    """
    source, target = build_cloud_pair(x, y)
    if len(source) != len(target):
        raise InputError(
            f"x has {len(source)} points and y has {len(target)}, but an assignment needs equal "
            "sizes. wasserstein_distances and LinearOT take clouds of any size."
        )
    permutations, costs, gaps = solve_assignments(source, target[None])
    return Assignment(permutations[0], float(costs[0]), float(gaps[0]))


def optimal_plan(
    x: ArrayLike,
    y: ArrayLike,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
) -> Plan:
    """Solve the Kantorovich problem between two weighted clouds, exactly.

    It minimizes sum_ij P_ij |x_i - y_j|^2 over the nonnegative matrices P whose row and column sums
    are the normalized weights, by the network simplex method. The minimum is W2 squared.

    Parameters
    ----------
    x : array-like or data frame of shape (m, d)
    y : array-like or data frame of shape (n, d)
        The columns of two data frames are matched by name.
    x_weights : array-like of shape (m,), optional
    y_weights : array-like of shape (n,), optional
        Nonnegative weights, which are normalized to sum to 1. Uniform by default.

    Returns
    -------
    plan : Plan
        The nonzero entries of P as `sources`, `targets` and `masses`; `cost` and `gap`. The duality
        gap is at most 1e-9 times the sum of the clouds' variances.

    Examples
    --------
    >>> optimal_plan([[0, 0]], [[1, 0], [0, 3]], y_weights=[3, 1]).cost
    3.0
    """
    pair = build_cloud_pair(x, y, x_weights, y_weights)
    source = DiscreteMeasure.from_points(*pair.get_weighted_points(0))
    target = DiscreteMeasure.from_points(*pair.get_weighted_points(1))
    plan = solve_plan(source, target)
    if len(source.cloud) + len(target.cloud) == len(pair.points):
        return plan
    # The solver's indices skip the points of weight zero.
    x_support, y_support = map(np.flatnonzero, pair.weights or ())
    return plan._replace(sources=x_support[plan.sources], targets=y_support[plan.targets])
