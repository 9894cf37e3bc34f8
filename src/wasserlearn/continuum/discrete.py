"""The graph p-Dirichlet energies (2), (4) and (5) of [LW], and the graph p-Laplacian (51).

The three energies differ only in their weights: `wasserstein_epsilon_graph` of sampled clouds for
(2), `measure_graph` for (4) and `parameter_graph` for (5).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack

from wasserlearn.continuum.families import Family
from wasserlearn.graphs.kernels import Kernel, compute_epsilon_weights

_CHUNK_ENTRIES = 2**20  # distances held in memory at a time


def dirichlet_energy(graph: Any, f: np.ndarray, epsilon: float, p: float = 2) -> float:
    """Compute the graph p-Dirichlet energy Σ_ij W_ij |f_i - f_j|^p / (n² ε^p).

    This is equation (2), (4) or (5) of arXiv 2511.13229, depending on the weights.

    Parameters
    ----------
    graph : sparse matrix or ndarray of shape (n_nodes, n_nodes)
        The weights W.
    f : ndarray of shape (n_nodes,)
        The function's value at each node.
    epsilon : float
        The graph's length scale ε.
    p : float, default=2
        The exponent.

    Returns
    -------
    energy : float
        The sum over ordered pairs, so a symmetric graph counts each edge twice.

    Examples
    --------
    >>> dirichlet_energy(np.array([[0, 1], [1, 0]]), np.array([0, 2]), epsilon=1)
    2.0
    """
    edges = coo_array(graph)
    differences = f[edges.row] - f[edges.col]
    return float(edges.data @ np.abs(differences) ** p / (len(f) ** 2 * epsilon**p))


def graph_laplacian(graph: Any, f: np.ndarray, epsilon: float, p: float = 2) -> np.ndarray:
    """Apply the graph p-Laplacian, the first variation of `dirichlet_energy`.

    Its value at node i is 2p / (n ε^p) Σ_j W_ij |f_i - f_j|^(p-2) (f_i - f_j). Equation (51) of
    arXiv 2511.13229 has p / 2 instead of 2p, which contradicts that paper's Remark 4.11.

    Parameters
    ----------
    graph : sparse matrix or ndarray of shape (n_rows, n_nodes)
        The symmetric weights W, or only their first n_rows rows.
    f : ndarray of shape (n_nodes,)
        The function's value at each node.
    epsilon : float
        The graph's length scale ε.
    p : float, default=2
        The exponent.

    Returns
    -------
    laplacian : ndarray of shape (n_rows,)
        The value at each of the first n_rows nodes.

    Examples
    --------
    >>> graph_laplacian(np.array([[0, 1], [1, 0]]), np.array([0, 2]), epsilon=1).tolist()
    [-4.0, 4.0]
    """
    edges = coo_array(graph)
    differences = f[edges.row] - f[edges.col]
    edge_terms = edges.data * np.sign(differences) * np.abs(differences) ** (p - 1)
    row_sums = np.bincount(edges.row, edge_terms, minlength=edges.shape[0])
    return 2 * p / (len(f) * epsilon**p) * row_sums


def _build_epsilon_graph(
    compute_distances: Callable[[np.ndarray], np.ndarray],
    theta: np.ndarray,
    row_count: int,
    epsilon: float,
    kernel: str | Kernel,
) -> csr_array:
    """Build the first `row_count` rows of the weights; `compute_distances` takes row indices."""
    chunk_count = 1 + row_count * len(theta) // _CHUNK_ENTRIES
    chunks = []
    for row_indices in np.array_split(np.arange(row_count), chunk_count):
        weights = compute_epsilon_weights(
            compute_distances(row_indices), epsilon, kernel, theta.shape[1]
        )
        weights[np.arange(len(row_indices)), row_indices] = 0  # no self-loops
        chunks.append(csr_array(weights))
    return vstack(chunks, format="csr")


def measure_graph(
    family: Family,
    theta: np.ndarray,
    epsilon: float,
    kernel: str | Kernel = "tent",
    rows: int | None = None,
) -> csr_array:
    """Build the ε-graph of a family's exact measures: W_ij = η(W2(μ_i, μ_j) / ε) / ε^d.

    These are the weights of energy (4) of arXiv 2511.13229.

    Parameters
    ----------
    family : Family
        Maps each parameter to a measure μ.
    theta : ndarray of shape (n_nodes, d)
        The parameters.
    epsilon : float
        The radius ε; weights are zero from this distance on.
    kernel : str or callable, default="tent"
        The profile η: "unit", "tent", "epanechnikov", "gaussian", or a function on [0, 1].
    rows : int, optional
        If given, only this many leading rows are computed.

    Returns
    -------
    graph : csr_array of shape (n_nodes, n_nodes) or (rows, n_nodes)
        The weights, with a zero diagonal.

    Examples
    --------
    >>> from wasserlearn import translations
    >>> measure_graph(translations(1, 0.1), np.array([[0.0], [0.25]]), 1).toarray().tolist()
    [[0.0, 0.75], [0.75, 0.0]]
    """

    def compute_distances(row_indices: np.ndarray) -> np.ndarray:
        return family.distance(theta[row_indices, None], theta)

    return _build_epsilon_graph(compute_distances, theta, rows or len(theta), epsilon, kernel)


def parameter_graph(
    family: Family, theta: np.ndarray, epsilon: float, kernel: str | Kernel = "tent"
) -> csr_array:
    """Build the ε-graph under the linearized metric: W_ij = η(sqrt(hᵀ G(θ_i) h) / ε) / ε^d.

    Here h = θ_j - θ_i, and G is the family's metric tensor. These are the weights of energy (5) of
    arXiv 2511.13229.

    Parameters
    ----------
    family : Family
        Provides the metric tensor G.
    theta : ndarray of shape (n_nodes, d)
        The parameters.
    epsilon : float
        The radius ε; weights are zero from this distance on.
    kernel : str or callable, default="tent"
        The profile η: "unit", "tent", "epanechnikov", "gaussian", or a function on [0, 1].

    Returns
    -------
    graph : csr_array of shape (n_nodes, n_nodes)
        The weights, with a zero diagonal. They are asymmetric in general, since row i uses the
        tensor at θ_i only.

    Examples
    --------
    >>> from wasserlearn import translations
    >>> parameter_graph(translations(1, 0.1), np.array([[0.0], [0.25]]), 1).toarray().tolist()
    [[0.0, 0.75], [0.75, 0.0]]
    """

    def compute_distances(row_indices: np.ndarray) -> np.ndarray:
        displacements = theta - theta[row_indices, None]
        tensors = family.compute_metric_tensor(theta[row_indices])
        return np.sqrt((displacements @ tensors * displacements).sum(axis=2))

    return _build_epsilon_graph(compute_distances, theta, len(theta), epsilon, kernel)
