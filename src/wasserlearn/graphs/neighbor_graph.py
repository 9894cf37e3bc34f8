"""A fitted k-nearest-neighbor graph that new samples can be queried against."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from wasserlearn._native.euclidean import compute_euclidean_distances, compute_pair_distances
from wasserlearn.data.disk_arrays import split_rows
from wasserlearn.data.seeds import make_rng
from wasserlearn.data.state import Stateful
from wasserlearn.graphs.build import build_knn_adjacency, check_k, compute_knn_weights
from wasserlearn.graphs.checks import check_features
from wasserlearn.graphs.neighbors import NeighborIndex
from wasserlearn.graphs.pairs import NeighborPairs
from wasserlearn.graphs.spectral import compute_spectral_embedding, normalize_rows

_MAX_DENSE_SAMPLES = 6000  # the cached distance matrix then takes 0.3 GB
_MAX_AUTO_K = 10
_MAX_SPECTRAL_SAMPLES = 120_000


class QueryNeighbors(NamedTuple):
    """New samples, and for each its `(k,)` nearest fitted samples, with weights that sum to 1."""

    features: np.ndarray
    indices: np.ndarray
    distances: np.ndarray
    weights: np.ndarray

    def average_values(self, values: np.ndarray) -> np.ndarray:
        """Return each query's weighted mean of `values`, which has a row per fitted sample."""
        query_count, k = self.weights.shape
        arrays = self.weights.ravel(), self.indices.ravel(), np.arange(query_count + 1) * k
        return csr_array(arrays, (query_count, len(values))) @ values


def subsample_evenly(indices: np.ndarray, max_count: int) -> np.ndarray:
    """Select at most `max_count` evenly spaced `indices`."""
    return indices[:: 1 + (len(indices) - 1) // max_count]


def resolve_neighbor_count(k: int | str, sample_count: int) -> int:
    """Validate `k`. "auto" is a third of the samples, and at most 10."""
    if k == "auto":
        k = int(np.clip(round(sample_count / 3), 1, _MAX_AUTO_K))
    return check_k(k, sample_count)


class NeighborGraph(Stateful):
    """The `k`-nearest-neighbor graph of some features, with weights exp(-4 d^2 / d_k^2).

    Its spectral embedding has `n_modes` Laplacian eigenvectors. Subsamples and random draws follow
    `content_order_`, a permutation of the samples that does not depend on their row order.
    """

    state_keys: ClassVar[tuple[str, ...]] = (
        "features_",
        "content_order_",
        "neighbor_indices_",
        "distances_",
    )
    optional_state_keys = ("spectral_embedding_",)

    def __init__(
        self, k: int | str = "auto", n_modes: int = 64, n_jobs: int | None = 1, seed: int = 0
    ) -> None:
        self.k, self.n_modes, self.n_jobs, self.seed = k, n_modes, n_jobs, seed
        self.spectral_embedding_: np.ndarray | None = None
        self._parts: Sequence[NeighborGraph] = ()

    def fit(
        self,
        features: np.ndarray,
        content_order: np.ndarray | None = None,
        parts: Sequence["NeighborGraph"] = (),
    ) -> Self:
        """Find the neighbors of each row of `features`.

        `parts` are fitted graphs whose features partition the columns; their distances are reused.
        """
        self.features_, self._parts = check_features(features), parts
        self.content_order_ = np.arange(len(features)) if content_order is None else content_order
        k = resolve_neighbor_count(self.k, len(features))
        # In high dimension the index prunes little, and the kernels need all distances anyway.
        is_dense = len(features) <= min(_MAX_DENSE_SAMPLES, 8 * self.features_.shape[1])
        pairs = self._search_distance_matrix(k) if is_dense else self._index.kneighbors(k)
        self.neighbor_indices_ = pairs.targets.reshape(-1, k)
        self.distances_ = pairs.distances.reshape(-1, k)
        return self

    def _search_distance_matrix(self, k: int) -> NeighborPairs:
        """Take candidates from the matrix, and rank them by distances free of cancellation."""
        radii = np.partition(self._distance_matrix, k)[:, k, None] * (1 + 1e-9)
        is_candidate = self._distance_matrix <= radii
        if np.count_nonzero(is_candidate) > 4 * (k + 1) * len(self):  # many duplicate samples
            return self._index.kneighbors(k)
        np.fill_diagonal(is_candidate, False)
        queries, targets = np.divmod(np.flatnonzero(is_candidate), len(self))
        distances = compute_pair_distances(self.features_, self.features_, queries, targets)
        return NeighborPairs(queries, targets, distances).select_nearest(k)

    def __len__(self) -> int:
        return len(self.features_)

    @cached_property
    def _index(self) -> NeighborIndex:
        return NeighborIndex(self.features_)

    @cached_property
    def _distance_matrix(self) -> np.ndarray:
        if self._parts:
            return reduce(np.hypot, (part._distance_matrix for part in self._parts))
        return compute_euclidean_distances(self.features_, self.features_)

    def subsample_indices(self, max_count: int, indices: np.ndarray | None = None) -> np.ndarray:
        """Select at most `max_count` of `indices`, or of all samples, by their content."""
        order = self.content_order_
        return subsample_evenly(
            order if indices is None else order[np.isin(order, indices)], max_count
        )

    @property
    def n_neighbors(self) -> int:
        return self.neighbor_indices_.shape[1]

    @property
    def pairs(self) -> NeighborPairs:
        """Each sample paired with each of its neighbors."""
        queries = np.repeat(np.arange(len(self)), self.n_neighbors)
        return NeighborPairs(queries, self.neighbor_indices_.ravel(), self.distances_.ravel())

    @cached_property
    def weights(self) -> csr_array:
        """The symmetric weight matrix."""
        return build_knn_adjacency(self.pairs, self.n_neighbors, "gaussian")

    @cached_property
    def median_k_distance(self) -> float:
        """The median of the positive distances to a k-th neighbor, or 1 if there are none."""
        k_distances = self.distances_[:, -1]
        return float(np.median(k_distances[k_distances > 0])) if k_distances.any() else 1.0

    @property
    def spectral_embedding(self) -> np.ndarray:
        """The `(n_samples, n_modes)` spectral embedding, computed on first access."""
        if self.spectral_embedding_ is None:
            self.spectral_embedding_ = self._compute_spectral_embedding()
        return self.spectral_embedding_

    def _compute_spectral_embedding(self) -> np.ndarray:
        """Solve the eigenproblem; for a large graph, on a subsample that is then extended."""
        if len(self) <= _MAX_SPECTRAL_SAMPLES:
            return compute_spectral_embedding(
                self.weights, self.n_modes, self.content_order_, self.n_jobs
            )
        order = make_rng(self.seed, "spectral").permutation(self.content_order_)
        subsample = self.features_[order[: _MAX_SPECTRAL_SAMPLES // 4]]
        subgraph = NeighborGraph("auto", self.n_modes, self.n_jobs).fit(subsample)
        embedding = np.empty((len(self), subgraph.spectral_embedding.shape[1]), np.float32)
        for chunk in split_rows(*self.features_.shape):
            neighbors = subgraph.kneighbors(self.features_[chunk])
            embedding[chunk] = subgraph.extend_spectral_embedding(neighbors)
        return embedding

    def extend_spectral_embedding(self, neighbors: QueryNeighbors) -> np.ndarray:
        """Return the spectral embedding of new samples: the normalized mean of their neighbors'."""
        return normalize_rows(neighbors.average_values(self.spectral_embedding))

    def compute_distances(self, indices: np.ndarray, other_indices: np.ndarray) -> np.ndarray:
        """Return the distance matrix between two sets of fitted samples."""
        if len(self) <= _MAX_DENSE_SAMPLES:
            return self._distance_matrix[indices].take(other_indices, axis=1)
        return compute_euclidean_distances(self.features_[indices], self.features_[other_indices])

    def kneighbors(self, features: np.ndarray) -> QueryNeighbors:
        """Find the nearest fitted samples of new ones."""
        pairs = self._index.search_neighbors(features, self.n_neighbors)
        weights = compute_knn_weights(pairs, self.n_neighbors, "gaussian")
        weights /= weights.sum(axis=1, keepdims=True)
        shape = weights.shape
        return QueryNeighbors(
            features, pairs.targets.reshape(shape), pairs.distances.reshape(shape), weights
        )


class BlockGraph(NeighborGraph):
    """The graph of some columns of another graph's features, which it does not store again."""

    state_keys = ("neighbor_indices_", "distances_")

    def set_samples(self, features: np.ndarray, content_order: np.ndarray) -> None:
        """Restore what the state omits."""
        self.features_, self.content_order_ = check_features(features), content_order
