"""A one-dimensional ordering of samples along their main, possibly curved, trend."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from wasserlearn.analysis.projection import compute_landmark_mds, select_signal_components
from wasserlearn.observables.spaces import build_symmetric_graph

_NEIGHBORS = 5
_LANDMARKS = 100
_INTERPOLATION_NEIGHBORS = 3
_MIN_DISTANCE = 1e-9
_MST_SCALE = 1e3  # SciPy treats a dense entry under 1e-8 as a missing edge


def _build_connected_graph(points: np.ndarray, tree: cKDTree) -> csr_array:
    """Return the union of the minimum spanning tree and the short nearest-neighbor edges."""
    distances = cdist(points, points) + _MIN_DISTANCE
    neighbors = tree.query(points, range(1, min(_NEIGHBORS + 1, len(points)) + 1))[1]
    spanning_tree = minimum_spanning_tree(distances * _MST_SCALE).tocoo()
    # An edge longer than any in the spanning tree may be a shortcut between two parts of a curve.
    nodes = np.arange(len(points))[:, None]
    is_short = distances[nodes, neighbors] * _MST_SCALE <= spanning_tree.data.max(initial=0)
    tails = np.append(np.repeat(nodes, neighbors.shape[1]), spanning_tree.row)
    heads = np.append(np.where(is_short, neighbors, nodes), spanning_tree.col)
    return build_symmetric_graph(len(points), tails, heads, distances[tails, heads])


def rank_by_isomap(scores: np.ndarray, is_outlier: np.ndarray, seed: int) -> np.ndarray:
    """Rank principal component `scores`, from 1, by their first Isomap coordinate.

    Isomap (Tenenbaum, de Silva and Langford, 2000) is fitted on a subsample, and interpolated.
    """
    points, indices = select_signal_components(scores, is_outlier, seed)
    tree = cKDTree(points[indices])
    landmarks = np.arange(0, len(indices), 1 + len(indices) // _LANDMARKS)
    geodesics = dijkstra(_build_connected_graph(points[indices], tree), indices=landmarks)
    coordinates = compute_landmark_mds(geodesics, landmarks).coordinates[:, 0]
    neighbor_ranks = range(1, min(_INTERPOLATION_NEIGHBORS, len(indices)) + 1)
    distances, neighbors = tree.query(points, neighbor_ranks)
    coordinates = np.average(
        coordinates[neighbors], axis=1, weights=1 / (distances + _MIN_DISTANCE)
    )
    sign = np.sign(coordinates @ points[:, 0]) or 1  # agree with the first principal component
    return 1 + np.argsort(np.argsort(coordinates * sign, kind="stable"))
