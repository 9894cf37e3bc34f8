"""k-nearest-neighbor graphs and epsilon graphs on the rows of a feature matrix."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from wasserlearn.errors import InputError
from wasserlearn.graphs.checks import check_features
from wasserlearn.graphs.connectivity import connecting_radius
from wasserlearn.graphs.kernels import Kernel, compute_epsilon_weights, get_kernel
from wasserlearn.graphs.neighbors import NeighborIndex
from wasserlearn.graphs.pairs import NeighborPairs

# A bandwidth must exceed the length of its longest edge: an edge requires distance < epsilon, and
# some kernels are zero at distance / epsilon = 1.
_BANDWIDTH_FACTOR = 1 + 1e-6


def knn_graph(rows: ArrayLike, k: int, kernel: str | Kernel = "unit") -> csr_array:
    """Build the symmetric k-nearest-neighbor graph of the rows of a matrix.

    If x_j is among the `k` nearest neighbors of x_i, the directed weight is
    w_ij = eta(|x_i - x_j| / s_i), where the bandwidth s_i is (1 + 1e-6) times the distance from
    x_i to its k-th neighbor. The graph has the weights W_ij = max(w_ij, w_ji). This is equation
    (1) of [1]_ with a bandwidth for each row.

    Parameters
    ----------
    rows : array-like of shape (n_samples, n_features)
        The points, such as the output of `LinearOT.transform`.
    k : int
        The number of neighbors, from 1 to n_samples - 1. The search is exact under the Euclidean
        distance, and ties are broken by the lower index.
    kernel : {"unit", "tent", "epanechnikov", "gaussian"} or callable, default="unit"
        The profile eta. See `wasserlearn.graphs.kernels`.

    Returns
    -------
    csr_array of shape (n_samples, n_samples)
        The symmetric weight matrix, with a zero diagonal.

    References
    ----------
    .. [1] "Laplace Learning on Wasserstein Space", arXiv:2511.13229.

    Examples
    --------
    >>> knn_graph([[0], [1], [4]], k=1).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
    """
    rows = check_features(rows)
    k = check_k(k, len(rows))
    return build_knn_adjacency(NeighborIndex(rows).kneighbors(k), k, get_kernel(kernel))


def epsilon_graph(
    rows: ArrayLike | NeighborIndex,
    epsilon: float | None = None,
    kernel: str | Kernel = "unit",
    dimension: int | None = None,
) -> csr_array:
    """Build the graph that connects all rows of a matrix that are closer than `epsilon`.

    The weights are W_ij = eta(|x_i - x_j| / epsilon) / epsilon^dimension, which is equation (1)
    of [1]_ under the Euclidean distance.

    Parameters
    ----------
    rows : array-like of shape (n_samples, n_features), or NeighborIndex
        The points, or a search index over them.
    epsilon : float, optional
        The bandwidth. A pair at a distance of exactly `epsilon` has no edge. The default is
        (1 + 1e-6) times `connecting_radius(rows)`, which gives a connected graph.
    kernel : {"unit", "tent", "epanechnikov", "gaussian"} or callable, default="unit"
        The profile eta. See `wasserlearn.graphs.kernels`.
    dimension : int, optional
        The intrinsic dimension of the data, not n_features. The default omits the factor
        1 / epsilon^dimension, which affects no prediction.

    Returns
    -------
    csr_array of shape (n_samples, n_samples)
        The symmetric weight matrix, with a zero diagonal.

    References
    ----------
    .. [1] "Laplace Learning on Wasserstein Space", arXiv:2511.13229.

    Examples
    --------
    >>> epsilon_graph([[0], [1], [4]], epsilon=2, kernel="tent").toarray().tolist()
    [[0.0, 0.5, 0.0], [0.5, 0.0, 0.0], [0.0, 0.0, 0.0]]
    """
    kernel = get_kernel(kernel)
    index = rows if isinstance(rows, NeighborIndex) else NeighborIndex(rows)
    epsilon = check_epsilon(compute_connecting_epsilon(index) if epsilon is None else epsilon)
    pairs = index.radius_neighbors(epsilon)
    return build_epsilon_adjacency(pairs, len(index.points), epsilon, kernel, dimension)


def check_k(k: Any, sample_count: int) -> int:
    """Return `k` as an int, if it is a valid number of neighbors among `sample_count` samples."""
    if not isinstance(k, int | np.integer) or not 0 < k < sample_count:
        raise InputError(
            f"k={k!r} must be an integer from 1 to {sample_count - 1} for {sample_count} samples."
        )
    return int(k)


def check_epsilon(epsilon: float) -> float:
    """Return `epsilon`, if it is a valid bandwidth."""
    if not 0 < epsilon < np.inf:
        raise InputError(f"epsilon={epsilon!r} must be positive and finite.")
    return epsilon


def compute_connecting_epsilon(index: NeighborIndex) -> float:
    """Return a bandwidth slightly above the connecting radius, or 1 if all points are equal."""
    return connecting_radius(index) * _BANDWIDTH_FACTOR or 1.0


def compute_knn_weights(pairs: NeighborPairs, k: int, kernel: str | Kernel) -> np.ndarray:
    """Return weights of shape (n_queries, k); a query's bandwidth is its k-th distance.

    `pairs` has `k` entries for each query, sorted by query and then by distance.
    """
    distances = pairs.distances.reshape(-1, k)
    bandwidths = np.maximum(distances[:, -1:] * _BANDWIDTH_FACTOR, np.finfo(float).tiny)
    return get_kernel(kernel)(distances / bandwidths)


def build_knn_adjacency(pairs: NeighborPairs, k: int, kernel: str | Kernel) -> csr_array:
    """Build the symmetric weight matrix from the `k` sorted neighbors of every node."""
    weights = compute_knn_weights(pairs, k, kernel)
    directed = _build_sparse_matrix(pairs, weights.ravel(), node_count=len(weights))
    return directed.maximum(directed.T).tocsr()


def build_epsilon_adjacency(
    pairs: NeighborPairs,
    node_count: int,
    epsilon: float,
    kernel: str | Kernel,
    dimension: int | None,
) -> csr_array:
    """Build an epsilon graph's weight matrix from a superset of the pairs closer than `epsilon`."""
    weights = compute_epsilon_weights(pairs.distances, epsilon, kernel, dimension)
    return _build_sparse_matrix(pairs, weights, node_count)


def build_adjacency_from_distances(distances: np.ndarray) -> csr_array:
    """Build the sparsest connected epsilon graph, with unit weights, of a dense distance matrix."""
    # SciPy treats a zero entry as a missing edge. Adding a constant does not change the tree.
    tree_edges = minimum_spanning_tree(distances + 1).nonzero()
    is_edge = distances <= distances[tree_edges].max()
    np.fill_diagonal(is_edge, False)
    return csr_array(is_edge, dtype=float)


def _build_sparse_matrix(pairs: NeighborPairs, weights: np.ndarray, node_count: int) -> csr_array:
    indices = (pairs.queries.astype(np.int32), pairs.targets.astype(np.int32))
    matrix = csr_array((weights, indices), shape=(node_count, node_count))
    matrix.eliminate_zeros()
    return matrix
