"""The stability of the observable mean and covariance: sections 5 and 6 of [POA].

Suprema of linear functionals are computed exactly. The others come from a local search, so they
are lower bounds.
"""

from collections.abc import Callable

import networkx as nx
import numpy as np

from wasserlearn._native.graph_simplex import build_edge_arcs, build_initial_basis
from wasserlearn._native.jit import jit_entry
from wasserlearn._native.network_simplex import (
    POTENTIAL,
    Arcs,
    Tree,
    compute_tree_flows,
    run_network_simplex,
)
from wasserlearn.errors import SolverError
from wasserlearn.observables.inputs import build_graph_space

_FEASIBILITY_RTOL = 1e-13  # relative to the diameter
_ALTERNATING_STEPS = 12

# Maps the observables (f, g) to the objective's value and its gradients in f and in g.
Objective = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray, np.ndarray]]


@jit_entry
def _solve_min_cost_flow(tree: Tree, arcs: Arcs, supply: np.ndarray, tolerance: float) -> int:
    """Make the basis `tree` optimal for `supply`, which has shape (n_nodes,) and sums to zero.

    Returns the operation count, or -1 if the network simplex method does not converge.
    """
    compute_tree_flows(tree, supply)
    return run_network_simplex(tree, arcs, tolerance, np.inf)


class Observables:
    """The set of 1-Lipschitz functions on a connected graph, and suprema over it.

    Every array over the nodes is in `list(graph)` order.

    Parameters
    ----------
    graph : networkx.Graph
        An edge's `weight` is its length, 1 by default.

    Attributes
    ----------
    distances : ndarray of shape (n_nodes, n_nodes)
        The shortest-path distances.

    Examples
    --------
    >>> Observables(nx.path_graph(3)).distances[0].tolist()
    [0.0, 1.0, 2.0]
    """

    def __init__(self, graph: nx.Graph) -> None:
        space = build_graph_space(graph)
        self.distances = space.compute_distance_matrix()
        self._tree = build_initial_basis(space.edges, space.compute_distances_from(0))
        self._arcs = build_edge_arcs(space.edges)

    def _maximize_linear(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the observable f that maximizes the product of f with centered `coefficients`."""
        supply = coefficients - coefficients.mean()
        tolerance = _FEASIBILITY_RTOL * self.distances.max()
        if _solve_min_cost_flow(self._tree, self._arcs, supply, tolerance) < 0:
            raise SolverError("The linear program over the observables did not converge.")
        return self._tree.values[POTENTIAL].copy()

    def _maximize_alternating(
        self, objective: Objective, n_init: int, rng: np.random.Generator
    ) -> float:
        """Return the largest |objective| over alternating linearized steps from random pairs."""
        max_value = 0.0
        for _ in range(n_init):
            f, g = map(self._maximize_linear, rng.normal(size=(2, len(self.distances))))
            for step in range(_ALTERNATING_STEPS):
                value, f_gradient, g_gradient = objective(f, g)
                max_value = max(max_value, abs(value))
                if step % 2:
                    f = self._maximize_linear(np.sign(value) * f_gradient)
                else:
                    g = self._maximize_linear(np.sign(value) * g_gradient)
        return max_value

    def mean_gap(self, mu: np.ndarray, nu: np.ndarray) -> float:
        """Compute the supremum of |M_mu f - M_nu f| over the observables f.

        Theorem 5.1 of arXiv 2506.04003 bounds it by W1(mu, nu). By duality the two are equal.

        Parameters
        ----------
        mu, nu : ndarray of shape (n_nodes,)
            Probability measures.

        Returns
        -------
        gap : float
            The exact supremum.

        Examples
        --------
        >>> Observables(nx.path_graph(3)).mean_gap(np.array([1.0, 0, 0]), np.array([0, 0, 1.0]))
        2.0
        """
        return float((mu - nu) @ self._maximize_linear(mu - nu))

    def covariance_gap(
        self, mu: np.ndarray, nu: np.ndarray, starts: int, rng: np.random.Generator
    ) -> float:
        """Compute a lower bound on the supremum of |Σ_mu(f, g) - Σ_nu(f, g)| over f and g.

        Σ is the covariance. Lemma 5.3 of arXiv 2506.04003 gives an upper bound.

        Parameters
        ----------
        mu, nu : ndarray of shape (n_nodes,)
            Probability measures.
        starts : int
            The number of random restarts of the local search.
        rng : numpy.random.Generator
            Draws the initial points.

        Returns
        -------
        gap : float
            The largest value that the search attained.

        Examples
        --------
        >>> mu, nu = np.array([0.5, 0.5]), np.array([1.0, 0])
        >>> rng = np.random.default_rng(0)
        >>> float(Observables(nx.path_graph(2)).covariance_gap(mu, nu, 2, rng))
        0.25
        """

        def apply_covariance_difference(h: np.ndarray) -> np.ndarray:
            return mu * (h - mu @ h) - nu * (h - nu @ h)

        def compute_objective(f: np.ndarray, g: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            f_gradient = apply_covariance_difference(g)
            return f_gradient @ f, f_gradient, apply_covariance_difference(f)

        return self._maximize_alternating(compute_objective, starts, rng)

    def norm_gap(
        self,
        mu: np.ndarray,
        nu: np.ndarray,
        p: float,
        centred: bool,
        starts: int,
        rng: np.random.Generator,
    ) -> float:
        """Compute a lower bound on the supremum of |‖f - g‖_mu - ‖f - g‖_nu| over f and g.

        The norms are those of L^p(mu) and L^p(nu), and f and g range over the observables.
        On a metric coupling, this is dis(R) of Definition 6.4 of arXiv 2506.04003, or dis(S) of
        Definition 6.7 if `centred` is true.

        Parameters
        ----------
        mu, nu : ndarray of shape (n_nodes,)
            Probability measures.
        p : float
            The exponent of the norm, at least 1.
        centred : bool
            Whether f - g is centered under each measure before its norm is taken.
        starts : int
            The number of random restarts of the local search.
        rng : numpy.random.Generator
            Draws the initial points.

        Returns
        -------
        gap : float
            The largest value that the search attained.

        Examples
        --------
        >>> mu, nu = np.array([0.5, 0.5]), np.array([1.0, 0])
        >>> rng = np.random.default_rng(0)
        >>> float(Observables(nx.path_graph(2)).norm_gap(mu, nu, 2, True, 8, rng))
        1.0
        """

        def compute_norm_and_gradient(h: np.ndarray, mass: np.ndarray) -> tuple[float, np.ndarray]:
            if centred:
                h = h - mass @ h
            norm = (mass @ np.abs(h) ** p) ** (1 / p)
            gradient = mass * np.sign(h) * (np.abs(h) / (norm or 1)) ** (p - 1)
            if centred:
                gradient = gradient - mass * gradient.sum()
            return norm, gradient

        def compute_objective(f: np.ndarray, g: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            mu_norm, mu_gradient = compute_norm_and_gradient(f - g, mu)
            nu_norm, nu_gradient = compute_norm_and_gradient(f - g, nu)
            return mu_norm - nu_norm, mu_gradient - nu_gradient, nu_gradient - mu_gradient

        return self._maximize_alternating(compute_objective, starts, rng)


def metric_coupling(graph: nx.Graph, copy: nx.Graph) -> nx.Graph:
    """Build a metric coupling of two graphs on the same nodes: Definition 6.1 of arXiv 2506.04003.

    It is their disjoint union, with an edge between the two copies of each node. Those edges have
    length max |d - d'| / 2, so the distances within each graph are preserved.

    Parameters
    ----------
    graph : networkx.Graph
        A connected graph with metric d. An edge's `weight` is its length, 1 by default.
    copy : networkx.Graph
        A connected graph on the same nodes, with metric d'.

    Returns
    -------
    coupling : networkx.Graph
        Its nodes are `(0, node)` for each node of `graph`, then `(1, node)` in the same order.

    Examples
    --------
    >>> coupling = metric_coupling(nx.path_graph(2), nx.Graph([(0, 1, {"weight": 2})]))
    >>> float(coupling.edges[(0, 1), (1, 1)]["weight"])
    0.5
    """
    coupling = nx.Graph()
    coupling.add_nodes_from((side, node) for side in (0, 1) for node in graph)
    for side, side_graph in enumerate((graph, copy)):
        for tail, head, length in side_graph.edges(data="weight", default=1):
            coupling.add_edge((side, tail), (side, head), weight=length)
    graph_distances = nx.floyd_warshall_numpy(graph, list(graph))
    copy_distances = nx.floyd_warshall_numpy(copy, list(graph))
    cross_length = np.abs(graph_distances - copy_distances).max() / 2
    coupling.add_weighted_edges_from(((0, node), (1, node), cross_length) for node in graph)
    return coupling
