"""Measures of convergence: the TL^p and W-infinity distances, and the sampling rates of [LW]."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial import cKDTree

from wasserlearn.data.columns import get_column_names, select_columns
from wasserlearn.errors import SolverError
from wasserlearn.observables.moments import normalize_weights
from wasserlearn.transport.api import optimal_assignment

_RADIUS_MARGIN = 1e-9  # relative; keeps the longest matched pair within the search radius


def transport_cost(
    costs: np.ndarray, a: ArrayLike | None = None, b: ArrayLike | None = None
) -> float:
    """Compute the optimal transport cost min_π Σ_ij π_ij costs_ij over the couplings of a and b.

    With costs d^p this is the p-th power of the Wasserstein distance, equation (22) of arXiv
    2506.04003.

    Parameters
    ----------
    costs : ndarray of shape (n_sources, n_targets)
        The cost matrix.
    a : array-like of shape (n_sources,), optional
        The source masses, normalized to sum to 1. Uniform by default.
    b : array-like of shape (n_targets,), optional
        The target masses, normalized to sum to 1. Uniform by default.

    Returns
    -------
    cost : float
        The cost of an optimal plan.

    Examples
    --------
    >>> transport_cost(np.array([[0.0, 2.0]]), b=[1, 3])
    1.5
    """
    import ot  # deferred, because POT is slow to import

    source_weights = normalize_weights(a, len(costs))
    target_weights = normalize_weights(b, costs.shape[1])
    cost_scale = costs.max() or 1  # POT's tolerances are absolute
    cost, log = ot.emd2(
        source_weights, target_weights, costs / cost_scale, numItermax=2**31 - 1, log=True
    )
    if log["warning"]:
        raise SolverError(f"No optimal plan was found: {log['warning']}")
    return float(cost * cost_scale)


def tlp_distance(
    distances: ArrayLike,
    f: ArrayLike,
    g: ArrayLike,
    p: float = 2,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
) -> float:
    """Compute the TL^p distance between two functions, each defined on its own discrete measure.

    It is min_π (Σ_ij π_ij (d_ij^p + |f_i - g_j|^p))^(1/p) over the couplings π of a and b:
    equation (16) of arXiv 2511.13229.

    Parameters
    ----------
    distances : array-like of shape (n_sources, n_targets)
        The distances d between the points of the two measures.
    f : array-like of shape (n_sources,)
        The first function's values.
    g : array-like of shape (n_targets,)
        The second function's values.
    p : float, default=2
        The exponent, at least 1.
    a : array-like of shape (n_sources,), optional
        The masses of the first measure, normalized to sum to 1. Uniform by default.
    b : array-like of shape (n_targets,), optional
        The masses of the second measure, normalized to sum to 1. Uniform by default.

    Returns
    -------
    distance : float
        The TL^p distance.

    Examples
    --------
    >>> tlp_distance([[3.0]], [1], [5])
    5.0
    """
    differences = np.abs(np.subtract.outer(np.asarray(f, float), np.asarray(g, float)))
    return transport_cost(np.asarray(distances, float) ** p + differences**p, a, b) ** (1 / p)


def _has_perfect_matching(x_indices: np.ndarray, y_indices: np.ndarray, point_count: int) -> bool:
    """Test, by maximum flow, whether the bipartite graph with these edges has one."""
    source = 2 * point_count
    sink = source + 1
    x_nodes = np.arange(point_count)
    y_nodes = point_count + x_nodes
    tails = np.concatenate([x_indices, np.full(point_count, source), y_nodes]).astype(np.int32)
    heads = np.concatenate([y_nodes[y_indices], x_nodes, np.full(point_count, sink)])
    capacities = np.ones(len(tails), np.int32)
    network = csr_array((capacities, (tails, heads.astype(np.int32))), (sink + 1, sink + 1))
    return maximum_flow(network, source, sink).flow_value == point_count


def bottleneck_distance(x: Any, y: Any) -> float:
    """Compute the W-infinity distance between two uniform point clouds of equal size.

    It is the minimum over the permutations s of max_i ‖x_i - y_s(i)‖: the smallest radius within
    which the clouds have a perfect matching.

    Parameters
    ----------
    x, y : array-like of shape (n_points, n_features)
        The clouds. The columns of data frames are matched by name.

    Returns
    -------
    distance : float
        The W-infinity distance.

    Examples
    --------
    >>> bottleneck_distance([[0.0], [1.0]], [[4.0], [1.0]])
    3.0
    """
    y = np.asarray(select_columns(y, get_column_names(x)), float)
    x = np.asarray(x, float)
    upper_bound = np.linalg.norm(x - y[optimal_assignment(x, y).permutation], axis=1).max()
    if x.shape[1] == 1:  # the monotone matching is optimal for every p
        return float(upper_bound)
    pairs = cKDTree(x).sparse_distance_matrix(
        cKDTree(y), upper_bound * (1 + _RADIUS_MARGIN), output_type="ndarray"
    )
    pairs = pairs[np.argsort(pairs["v"])]
    # Bisect on the number of shortest pairs that contain a perfect matching.
    infeasible_count = 0
    feasible_count = len(pairs)
    while feasible_count - infeasible_count > 1:
        pair_count = (infeasible_count + feasible_count) // 2
        if _has_perfect_matching(pairs["i"][:pair_count], pairs["j"][:pair_count], len(x)):
            feasible_count = pair_count
        else:
            infeasible_count = pair_count
    return float(pairs["v"][feasible_count - 1])


def winf_rate(dimension: int, count: ArrayLike) -> np.ndarray:
    """Compute the convergence rate in W-infinity of an empirical measure of m samples.

    This is q_k(m) in equations (12) and (13) of arXiv 2511.13229: sqrt(log(log m) / m) for k = 1,
    (log m)^(3/4) / sqrt(m) for k = 2, and (log m / m)^(1/k) for k >= 3.

    Parameters
    ----------
    dimension : int
        The dimension k of the measure's domain.
    count : int or array-like
        The sample size m.

    Returns
    -------
    rate : float or ndarray
        Of the same shape as `count`.

    Examples
    --------
    >>> round(float(winf_rate(3, 1000)), 4)
    0.1904
    """
    m = np.asarray(count, float)
    if dimension == 1:
        return np.sqrt(np.log(np.log(m)) / m)
    if dimension == 2:
        return np.log(m) ** 0.75 / np.sqrt(m)
    return (np.log(m) / m) ** (1 / dimension)


def w2_rate(dimension: int, count: ArrayLike) -> np.ndarray:
    """Compute the convergence rate in W2 of an empirical measure of m samples.

    This is q-tilde_k(m) in equations (12) and (14) of arXiv 2511.13229: sqrt(log m / m) for k = 1,
    `winf_rate` for k = 2 and 3, sqrt(log m) / m^(1/4) for k = 4, and m^(-1/k) for k >= 5.

    Parameters
    ----------
    dimension : int
        The dimension k of the measure's domain.
    count : int or array-like
        The sample size m.

    Returns
    -------
    rate : float or ndarray
        Of the same shape as `count`.

    Examples
    --------
    >>> w2_rate(5, [32, 1024]).round(6).tolist()
    [0.5, 0.25]
    """
    m = np.asarray(count, float)
    if dimension == 1:
        return np.sqrt(np.log(m)) / m**0.5
    if dimension in (2, 3):
        return winf_rate(dimension, m)
    if dimension == 4:
        return np.sqrt(np.log(m)) / m**0.25
    return m ** (-1 / dimension)
