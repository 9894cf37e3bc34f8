"""The procedure of [POA], as a baseline: one random start of cvxpy's convex-concave solver."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import cvxpy as cp
import networkx as nx
import numpy as np
import pandas as pd
from dccp import dccp
from scipy.spatial.distance import pdist

from wasserlearn.observables.poa import POA

_ORDER_RTOL = 1e-6  # an increase in variance below this fraction of the first is solver noise


def solve_observables_with_dccp(space: Any, n_components: int, seed: int) -> np.ndarray:
    """Compute principal observables under the uniform measure, with `dccp`.

    Each one maximizes its sum of squares over the 1-Lipschitz functions that are orthogonal to the
    constant function and to all previous observables.

    Parameters
    ----------
    space : networkx.Graph or ndarray of shape (n_points, n_features)
        A graph whose `weight` attributes are edge lengths, or points under the Euclidean distance.
    n_components : int
        Number of observables.
    seed : int
        Seed of the solver's starting points.

    Returns
    -------
    ndarray of shape (n_points, n_components)
    """
    if isinstance(space, nx.Graph):
        graph = space
        edge_lengths = np.array([length for *_, length in graph.edges(data="weight", default=1)])
    else:
        graph = nx.complete_graph(len(space))
        edge_lengths = pdist(space)
    incidence = nx.incidence_matrix(graph, oriented=True).T
    basis = [np.ones(len(graph))]
    for component in range(n_components):
        observable = cp.Variable(len(graph))
        constraints = [
            cp.abs(incidence @ observable) <= edge_lengths,
            np.array(basis) @ observable == 0,
        ]
        problem = cp.Problem(cp.Maximize(cp.sum_squares(observable)), constraints)
        with warnings.catch_warnings(action="ignore"):
            dccp(problem, solver=cp.ECOS, seed=1000 * seed + component)
        basis.append(np.asarray(observable.value, float))
    return np.column_stack(basis[1:])


def compare_with_dccp(name: str, space: Any, n_components: int, seed_count: int) -> pd.DataFrame:
    """Run `dccp` and `POA` on the space called `name`; return a row for each method and seed.

    `variance` is that of the first observable, `in_order` is whether the variances are
    non-increasing, and `seconds` is the time for all `n_components` observables.
    """
    solvers: dict[str, Callable[[int], np.ndarray]] = {
        "cvxpy dccp": lambda seed: solve_observables_with_dccp(space, n_components, seed),
        "POA, n_init=1": lambda seed: POA(n_components, n_init=1, random_state=seed).fit_transform(
            space
        ),
        "POA": lambda seed: POA(n_components, random_state=seed).fit_transform(space),
    }
    # Warm up both solvers, so that the timings exclude imports and loading compiled code.
    POA(2, n_init=9).fit(space)
    solve_observables_with_dccp(nx.path_graph(4), 1, 0)

    records = []
    for method, solve in solvers.items():
        for seed in range(seed_count):
            start_time = time.perf_counter()
            variances = solve(seed).var(axis=0)
            seconds = time.perf_counter() - start_time
            is_ordered = bool((np.diff(variances) <= _ORDER_RTOL * variances[0]).all())
            records.append((name, method, seed, variances[0], is_ordered, seconds))
    columns = ["name", "method", "seed", "variance", "in_order", "seconds"]
    return pd.DataFrame(records, columns=columns).assign(upper_bound=POA().upper_bound(space))
