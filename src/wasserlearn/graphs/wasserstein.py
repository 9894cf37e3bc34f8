"""Graphs on point clouds under the exact W2 distance, for which the paper's theory is stated."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.items import as_clouds
from wasserlearn.embedding.lot import LinearOT
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.graphs.build import (
    build_epsilon_adjacency,
    build_knn_adjacency,
    check_epsilon,
    check_k,
)
from wasserlearn.graphs.kernels import Kernel
from wasserlearn.graphs.neighbors import NeighborIndex
from wasserlearn.graphs.pairs import NeighborPairs
from wasserlearn.transport.distances import compute_paired_distances

_QUANTILE_BIN_COUNT = 32
_ROUNDING_FACTOR = 1 + 1e-9  # widens a radius before it is compared with a rounded lower bound


class WassersteinGraph(NamedTuple):
    """The result of `wasserstein_graph`.

    Attributes
    ----------
    graph : csr_array of shape (n_clouds, n_clouds)
        The symmetric weight matrix, with the weights of `knn_graph`.
    neighbours : ndarray of shape (n_clouds, k)
        The indices of each cloud's neighbors, nearest first.
    distances : ndarray of shape (n_clouds, k)
        The exact W2 distances to those neighbors.
    proven : ndarray of bool of shape (n_clouds,)
        True where no other cloud can be nearer than the neighbors. Elsewhere, the neighbors are
        only the nearest of the candidates that LOT proposed.

    Examples
    --------
    >>> result = wasserstein_graph([[[0.0]], [[1.0]], [[4.0]]], k=1)
    >>> result.neighbours.ravel().tolist(), result.proven.tolist()
    ([1, 0, 1], [True, True, True])
    """

    graph: csr_array
    neighbours: np.ndarray
    distances: np.ndarray
    proven: np.ndarray


def wasserstein_graph(
    clouds: Any,
    k: int,
    kernel: str | Kernel = "unit",
    *,
    candidates: int | None = None,
    prove: bool = False,
    normalize: str | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
) -> WassersteinGraph:
    """Build the k-nearest-neighbor graph of point clouds under the exact W2 distance.

    The linear optimal transport (LOT) embedding, equation (53) of [1]_, proposes candidate
    neighbors, and their exact W2 distances rank them. The weights are those of `knn_graph`, with
    W2 in place of the Euclidean distance.

    Parameters
    ----------
    clouds : Clouds, array of shape (n_clouds, n_points, n_features), or list of arrays
        The point clouds.
    k : int
        The number of neighbors, from 1 to n_clouds - 1.
    kernel : {"unit", "tent", "epanechnikov", "gaussian"} or callable, default="unit"
        The profile eta. See `wasserlearn.graphs.kernels`.
    candidates : int, optional
        The number of candidates for each cloud, clipped to between `k` and n_clouds - 1. The
        default is `2 * k`.
    prove : bool, default=False
        Also compute W2 for every pair that a lower bound cannot exclude, so that all neighbors are
        proven. This is cheap for clouds that differ in location. For shapes it can require most
        pairs.
    normalize : {"center", "sphere", "rms"}, optional
        Center each cloud first. "sphere" also scales it into the unit ball, and "rms" to a
        root-mean-square radius of 1.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.
    progress : bool, default=False
        Show progress bars.

    Returns
    -------
    WassersteinGraph
        The weight matrix `graph`, and the arrays `neighbours`, `distances` and `proven`.

    References
    ----------
    .. [1] "Laplace Learning on Wasserstein Space", arXiv:2511.13229.

    Examples
    --------
    >>> clouds = [[[0.0], [1.0]], [[1.0], [2.0]], [[4.0], [5.0]]]
    >>> wasserstein_graph(clouds, k=1, prove=True).distances.round(6).tolist()
    [[1.0], [1.0], [3.0]]
    """
    clouds = normalize_clouds(as_clouds(clouds), normalize)
    cloud_count = len(clouds)
    k = check_k(k, cloud_count)
    embedding = LinearOT("barycenter", n_jobs=n_jobs, progress=progress).fit_transform(clouds)
    candidate_count = min(max(candidates or 2 * k, k), cloud_count - 1)
    candidate_pairs = NeighborIndex(embedding).kneighbors(candidate_count)
    bound_index = NeighborIndex(_compute_lower_bound_features(clouds))
    bound_neighbor_count = 2 * k
    solved_keys = np.empty(0, int)
    solved_distances = np.empty(0)
    while True:
        new_keys = np.setdiff1d(_encode_pairs(candidate_pairs, cloud_count), solved_keys)
        first, second = np.divmod(new_keys, cloud_count)
        new_distances = compute_paired_distances(clouds, first, second, n_jobs, progress)
        solved_keys = np.append(solved_keys, new_keys)
        solved_distances = np.append(solved_distances, new_distances)
        first, second = np.divmod(solved_keys, cloud_count)
        nearest = _symmetrize_pairs(first, second, solved_distances).select_nearest(k)

        bound_neighbor_count = min(2 * bound_neighbor_count, cloud_count - 1)
        kth_distances = nearest.distances[k - 1 :: k]
        candidate_pairs, proven = _certify_neighbors(
            bound_index, bound_neighbor_count, kth_distances, solved_keys
        )
        if proven.all() or not prove:
            return WassersteinGraph(
                graph=build_knn_adjacency(nearest, k, kernel),
                neighbours=nearest.targets.reshape(-1, k),
                distances=nearest.distances.reshape(-1, k),
                proven=proven,
            )


def wasserstein_epsilon_graph(
    clouds: Any,
    epsilon: float,
    kernel: str | Kernel = "unit",
    dimension: int | None = None,
    *,
    n_jobs: int | None = -1,
) -> csr_array:
    """Build the graph that connects all point clouds whose exact W2 distance is below `epsilon`.

    The weights are W_ij = eta(W2(mu_i, mu_j) / epsilon) / epsilon^dimension, equation (1) of [1]_.
    A pair is skipped only if a lower bound on its W2 exceeds `epsilon`, so no edge is missed.

    Parameters
    ----------
    clouds : Clouds, array of shape (n_clouds, n_points, n_features), or list of arrays
        The point clouds.
    epsilon : float
        The bandwidth.
    kernel : {"unit", "tent", "epanechnikov", "gaussian"} or callable, default="unit"
        The profile eta. See `wasserlearn.graphs.kernels`.
    dimension : int, optional
        The intrinsic dimension of the family of clouds. The default omits the factor
        1 / epsilon^dimension, which affects no prediction.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.

    Returns
    -------
    csr_array of shape (n_clouds, n_clouds)
        The symmetric weight matrix, with a zero diagonal.

    References
    ----------
    .. [1] "Laplace Learning on Wasserstein Space", arXiv:2511.13229.

    Examples
    --------
    >>> clouds = [[[0.0], [1.0]], [[1.0], [2.0]], [[4.0], [5.0]]]
    >>> wasserstein_epsilon_graph(clouds, epsilon=2).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
    """
    clouds = as_clouds(clouds)
    pairs = compute_wasserstein_pairs(clouds, check_epsilon(epsilon), n_jobs)
    return build_epsilon_adjacency(pairs, len(clouds), epsilon, kernel, dimension)


def compute_wasserstein_pairs(
    clouds: Clouds, max_distance: float, n_jobs: int | None
) -> NeighborPairs:
    """Compute exact W2 for a superset of the pairs closer than `max_distance`, in both orders."""
    bound_index = NeighborIndex(_compute_lower_bound_features(clouds))
    pairs = bound_index.radius_neighbors(max_distance * _ROUNDING_FACTOR)
    first, second, _ = pairs.select_pairs(pairs.queries < pairs.targets)
    return _symmetrize_pairs(first, second, compute_paired_distances(clouds, first, second, n_jobs))


def _compute_lower_bound_features(clouds: Clouds) -> np.ndarray:
    """Embed the clouds so that the Euclidean distance is a lower bound on W2.

    The features are the means of each axis's quantile function over bins of equal mass. Squared W2
    is at least the sum of the squared W2 of the axes' marginals, each of which is the squared L2
    distance between quantile functions. Averaging within bins cannot increase that distance.
    """
    features = np.empty((len(clouds), clouds.dimension, _QUANTILE_BIN_COUNT))
    bin_edges = np.linspace(0, 1, _QUANTILE_BIN_COUNT + 1)
    for cloud_index in range(len(clouds)):
        points, weights = clouds.get_weighted_points(cloud_index)
        for axis, values in enumerate(points.T):
            order = np.argsort(values)
            minimum = values[order[0]]
            probabilities = np.append(0, weights[order] / weights.sum())
            quantile_integral = np.cumsum(probabilities * np.append(0, values[order] - minimum))
            integral_at_edges = np.interp(bin_edges, np.cumsum(probabilities), quantile_integral)
            features[cloud_index, axis] = minimum + np.diff(integral_at_edges) * _QUANTILE_BIN_COUNT
    return features.reshape(len(clouds), -1) / np.sqrt(_QUANTILE_BIN_COUNT)


def _certify_neighbors(
    bound_index: NeighborIndex,
    neighbor_count: int,
    kth_distances: np.ndarray,
    solved_keys: np.ndarray,
) -> tuple[NeighborPairs, np.ndarray]:
    """Compare each cloud's k-th W2 distance with its `neighbor_count` smallest lower bounds.

    Returns the pairs that their lower bound does not exclude, and the mask of proven clouds. A
    cloud is proven if all its pairs beyond those `neighbor_count` are excluded, and all its
    remaining pairs are in `solved_keys`.
    """
    cloud_count = len(kth_distances)
    bounds = bound_index.kneighbors(neighbor_count)
    is_candidate = bounds.distances < kth_distances[bounds.queries] * _ROUNDING_FACTOR
    is_last_excluded = ~is_candidate[neighbor_count - 1 :: neighbor_count]
    proven = is_last_excluded | (neighbor_count == cloud_count - 1)
    candidate_pairs = bounds.select_pairs(is_candidate)
    is_solved = np.isin(_encode_pairs(candidate_pairs, cloud_count), solved_keys)
    proven[candidate_pairs.queries[~is_solved]] = False
    return candidate_pairs, proven


def _encode_pairs(pairs: NeighborPairs, cloud_count: int) -> np.ndarray:
    """Return an integer key for each unordered pair. `divmod(key, cloud_count)` decodes it."""
    queries, targets, _ = pairs
    return np.minimum(queries, targets) * cloud_count + np.maximum(queries, targets)


def _symmetrize_pairs(
    first: np.ndarray, second: np.ndarray, distances: np.ndarray
) -> NeighborPairs:
    return NeighborPairs(np.append(first, second), np.append(second, first), np.tile(distances, 2))
