"""Finite metric spaces, represented by the Lipschitz constraints that define their observables.

An observable satisfies |f(x) - f(y)| <= d(x, y): equations (1) and (2) of arXiv 2506.04003. In
both kinds of space d is the shortest-path distance, so an edge that is longer than a path between
its endpoints, or a matrix that violates the triangle inequality, needs no preprocessing.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components, dijkstra, shortest_path

from wasserlearn._native.parallel import Result, thread_map
from wasserlearn.observables.dense_kernels import (
    compute_extension_bounds,
    compute_mst_parents,
    find_nearest_neighbors,
)

MAX_STORED_POINTS = 8000  # the distances of a larger point set are computed on demand
_NEIGHBOR_COUNT = 6  # in the sparse graph of a dense space, including the point itself
_STORED_CHUNK_ENTRIES = 2**22
_COMPUTED_CHUNK_ENTRIES = 2**19
_CHUNK_ROWS = 128
_SHORTCUT_RATIO = 0.9  # of a two-edge path's length to the direct distance


def build_symmetric_graph(
    node_count: int, tails: np.ndarray, heads: np.ndarray, lengths: np.ndarray
) -> csr_array:
    """Build the symmetric adjacency matrix of an edge list.

    Parallel edges keep their minimum length, self-loops are dropped, and zero lengths are stored
    as explicit entries.
    """
    rows = np.concatenate([tails, heads])
    columns = np.concatenate([heads, tails])
    lengths = np.tile(lengths, 2)
    pair_keys = rows.astype(np.int64) * node_count + columns
    order = np.argsort(pair_keys)
    order = order[(rows != columns)[order]]
    pair_offsets = np.flatnonzero(np.diff(pair_keys[order], prepend=-1))
    unique_indices = order[pair_offsets]
    min_lengths = np.minimum.reduceat(lengths[order], pair_offsets)
    endpoints = rows[unique_indices].astype(np.int32), columns[unique_indices].astype(np.int32)
    return csr_array((min_lengths, endpoints), shape=(node_count, node_count))


class GraphSpace:
    """The nodes of a connected graph under the shortest-path metric.

    A function is 1-Lipschitz if it is so on every edge (Proposition 3.1 of arXiv 2506.04003).

    Parameters
    ----------
    edges : csr_array of shape (n_points, n_points)
        Symmetric edge lengths. An explicit zero is an edge of length zero.

    Attributes
    ----------
    matrix : ndarray of shape (0, 0)
        Empty, since a graph stores no distance matrix.
    coordinates : None
        Only a Euclidean `DenseSpace` has coordinates.

    Examples
    --------
    >>> space = GraphSpace(csr_array([[0, 1.0, 0], [1.0, 0, 2.0], [0, 2.0, 0]]))
    >>> space.compute_distances_from(0).tolist()
    [0.0, 1.0, 3.0]
    """

    is_dense = False

    def __init__(self, edges: csr_array) -> None:
        self.edges = edges
        self.matrix = np.empty((0, 0))
        self.coordinates: np.ndarray | None = None

    def __len__(self) -> int:
        return self.edges.shape[0]

    @property
    def has_matrix(self) -> bool:
        """Whether `matrix` stores all pairwise distances."""
        return len(self.matrix) > 0

    def compute_component_sizes(self) -> list[int]:
        """Return the node count of each connected component, in decreasing order."""
        _, component_labels = connected_components(self.edges, directed=False)
        return sorted(np.bincount(component_labels), reverse=True)

    def compute_distances_from(self, node: int) -> np.ndarray:
        """Return the distance from `node` to every point."""
        return dijkstra(self.edges, indices=node)

    def compute_distance_matrix(self) -> np.ndarray:
        """Return all shortest-path distances, with shape (n_points, n_points)."""
        return dijkstra(self.edges)

    def clip_lengths(self, max_length: float) -> "GraphSpace":
        """Return a copy with lengths clipped to `max_length`; its observables are valid here."""
        edges = self.edges
        return GraphSpace(csr_array((edges.data.clip(max=max_length), edges.indices, edges.indptr)))

    def compute_max_violation(self, f: np.ndarray) -> float:
        """Return the largest violation f(x) - f(y) - d(x, y) of a constraint, or 0 if none."""
        edges = self.edges.tocoo()
        return np.max(f[edges.row] - f[edges.col] - edges.data, initial=0)

    def compute_lipschitz_envelope(self, f: np.ndarray) -> np.ndarray:
        """Return min_y f(y) + d(x, y), the largest 1-Lipschitz function that is at most `f`.

        Entries of `f` may be +inf.
        """
        node_count = len(self)
        minimum = f.min()
        finite_indices = np.flatnonzero(f < np.inf)
        # These are the distances from an added source node with an arc of length f(y) to each y.
        edges = self.edges
        indptr = np.append(edges.indptr, edges.nnz + len(finite_indices)).astype(np.int32)
        indices = np.append(edges.indices, finite_indices).astype(np.int32)
        lengths = np.append(edges.data, f[finite_indices] - minimum)
        graph = csr_array((lengths, indices, indptr), (node_count + 1, node_count + 1))
        return dijkstra(graph, indices=node_count)[:node_count] + minimum

    def make_lipschitz(self, f: np.ndarray) -> np.ndarray:
        """Return the mean of the lower and upper 1-Lipschitz envelopes of `f`."""
        return (self.compute_lipschitz_envelope(f) - self.compute_lipschitz_envelope(-f)) / 2

    def compute_duplicate_ids(self) -> np.ndarray:
        """Return an id for each point, equal for points at distance zero."""
        edges = self.edges.tocoo()
        is_zero = edges.data == 0
        endpoints = edges.row[is_zero], edges.col[is_zero]
        zero_length_graph = coo_array((is_zero[is_zero], endpoints), edges.shape)
        return connected_components(zero_length_graph, directed=False)[1]


class DenseSpace(GraphSpace):
    """Points with a Lipschitz constraint on every pair.

    Parameters
    ----------
    distances : ndarray of shape (n_points, n_points) or callable
        The distance matrix, or a function from a slice or a list of indices to those rows of it.
    is_metric : bool
        Whether the distances are known to satisfy the triangle inequality.
    n_jobs : int or None, default=1
        The number of threads for passes over all pairs.
    coordinates : ndarray of shape (n_points, n_features), optional
        The points, if the metric is Euclidean.

    Attributes
    ----------
    matrix : ndarray of shape (n_points, n_points) or (0, 0)
        Empty if the distances are computed on demand.
    get_rows : callable
        Maps a slice or a list of indices to those rows of the distance matrix.

    Examples
    --------
    >>> space = DenseSpace(np.array([[0, 1.0], [1.0, 0]]), is_metric=True)
    >>> len(space), space.has_matrix
    (2, True)
    """

    is_dense = True

    def __init__(
        self,
        distances: np.ndarray | Callable[[Any], np.ndarray],
        is_metric: bool,
        n_jobs: int | None = 1,
        coordinates: np.ndarray | None = None,
    ) -> None:
        self.matrix = np.empty((0, 0)) if callable(distances) else distances
        self.get_rows = distances if callable(distances) else distances.__getitem__
        self.is_metric = is_metric
        self.n_jobs = n_jobs
        self.coordinates = coordinates
        self._point_count = len(self.compute_distances_from(0))

    def __len__(self) -> int:
        return self._point_count

    def map_row_chunks(self, function: Callable[[np.ndarray, int], Result]) -> list[Result]:
        """Return `function(chunk, first_row)` for each chunk of rows of the distance matrix."""
        point_count = len(self)
        entry_count = _STORED_CHUNK_ENTRIES if self.has_matrix else _COMPUTED_CHUNK_ENTRIES
        feature_count = 0 if self.coordinates is None else self.coordinates.shape[1]
        chunk_size = max(entry_count // point_count, min(feature_count, _CHUNK_ROWS), 1)

        def process_chunk(first_row: int) -> Result:
            return function(self.get_rows(slice(first_row, first_row + chunk_size)), first_row)

        return thread_map(process_chunk, range(0, point_count, chunk_size), self.n_jobs)

    @cached_property
    def edges(self) -> csr_array:  # type: ignore[override]
        """A sparse subset of the constraints: the nearest-neighbor graph, made connected."""
        point_count = len(self)
        neighbor_count = min(point_count, _NEIGHBOR_COUNT)
        chunks = self.map_row_chunks(lambda chunk, _: find_nearest_neighbors(chunk, neighbor_count))
        heads, lengths = (np.concatenate(arrays).ravel() for arrays in zip(*chunks, strict=True))
        tails = np.repeat(np.arange(point_count), neighbor_count)
        if self.has_matrix:  # add a minimum spanning tree
            bridge_tails = np.arange(point_count)
            bridge_heads = compute_mst_parents(self.matrix)
            bridge_lengths = self.matrix[bridge_tails, bridge_heads]
        else:  # connect one point of each component to point 0
            knn_graph = build_symmetric_graph(point_count, tails, heads, lengths)
            _, component_labels = connected_components(knn_graph)
            _, bridge_tails = np.unique(component_labels, return_index=True)
            bridge_heads = np.zeros_like(bridge_tails)
            bridge_lengths = self.compute_distances_from(0)[bridge_tails]
        return build_symmetric_graph(
            point_count,
            np.append(tails, bridge_tails),
            np.append(heads, bridge_heads),
            np.append(lengths, bridge_lengths),
        )

    def compute_distances_from(self, node: int) -> np.ndarray:
        """Return direct distances, which suffice as initial points even if paths are shorter."""
        return self.get_rows([node])[0]

    def compute_distance_matrix(self) -> np.ndarray:
        matrix = self.get_rows(slice(None))
        if self.is_metric:
            return matrix
        # Explicit entries, because SciPy reads a zero in a dense matrix as a missing edge.
        rows, columns = np.indices(matrix.shape, np.int32).reshape(2, -1)
        return shortest_path(csr_array((matrix.ravel(), (rows, columns))), "FW")

    def extract_subspace(self, indices: np.ndarray) -> "DenseSpace":
        """Return the space of the points at `indices`, with a stored distance matrix."""
        chunks = np.array_split(indices, 1 + len(indices) // _CHUNK_ROWS)
        matrix = np.vstack([self.get_rows(chunk).take(indices, axis=1) for chunk in chunks])
        coordinates = None if self.coordinates is None else self.coordinates[indices]
        return DenseSpace(matrix, self.is_metric, self.n_jobs, coordinates)

    def clip_lengths(self, max_length: float) -> "DenseSpace":
        if self.has_matrix:
            return DenseSpace(self.matrix.clip(max=max_length), self.is_metric, self.n_jobs)
        return DenseSpace(
            lambda indices: self.get_rows(indices).clip(max=max_length), self.is_metric, self.n_jobs
        )

    def _compute_bounds(self, f: np.ndarray) -> np.ndarray:
        """Return the upper and lower McShane-Whitney bounds, with shape (2, n_points)."""
        f = np.ascontiguousarray(f)
        return np.hstack(self.map_row_chunks(lambda chunk, _: compute_extension_bounds(chunk, f)))

    def compute_max_violation(self, f: np.ndarray) -> float:
        return np.max(f - self._compute_bounds(f)[0])

    def compute_lipschitz_envelope(self, f: np.ndarray) -> np.ndarray:
        while True:  # Bellman-Ford passes; one suffices under the triangle inequality
            envelope = np.minimum(f, self._compute_bounds(f)[0])
            if self.is_metric or not (envelope < f).any():
                return envelope
            f = envelope

    def make_lipschitz(self, f: np.ndarray) -> np.ndarray:
        if self.is_metric:
            return self._compute_bounds(f).mean(axis=0)
        return super().make_lipschitz(f)

    def is_strongly_nonmetric(self) -> bool:
        """Test whether paths are much shorter than direct distances, as for squared distances."""
        if self.is_metric:
            return False
        direct_distances = self.compute_distances_from(0)
        two_edge_distances = self._compute_bounds(direct_distances)[0]
        return bool(np.mean(two_edge_distances < _SHORTCUT_RATIO * direct_distances) > 0.5)


def compute_balanced_extension(
    space: GraphSpace, f: np.ndarray, domain_indices: np.ndarray
) -> np.ndarray:
    """Extend `f` from a subset of the points by the mean of its McShane-Whitney extensions.

    These are min_y f(y) + d(x, y) and max_y f(y) - d(x, y): equation (18) of arXiv 2506.04003.

    Parameters
    ----------
    space : GraphSpace
        The whole space.
    f : ndarray of shape (n_points,)
        Only its values at `domain_indices` are read.
    domain_indices : ndarray of int
        The points at which `f` is defined.

    Returns
    -------
    extension : ndarray of shape (n_points,)
        Equal to `f` at `domain_indices`, and 1-Lipschitz if `f` is so there.

    Examples
    --------
    >>> space = GraphSpace(csr_array([[0, 1.0, 0], [1.0, 0, 1.0], [0, 1.0, 0]]))
    >>> compute_balanced_extension(space, np.array([0, np.nan, 1]), np.array([0, 2])).tolist()
    [0.0, 0.5, 1.0]
    """
    padded, padded_negative = np.full((2, len(space)), np.inf)
    padded[domain_indices] = f[domain_indices]
    padded_negative[domain_indices] = -f[domain_indices]
    upper = space.compute_lipschitz_envelope(padded)
    lower = -space.compute_lipschitz_envelope(padded_negative)
    extension = (upper + lower) / 2
    extension[domain_indices] = f[domain_indices]
    return extension
