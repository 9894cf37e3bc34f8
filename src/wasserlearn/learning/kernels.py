"""The nonlinear kernels between samples. All are positive definite."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from wasserlearn._native.euclidean import compute_euclidean_distances
from wasserlearn.embedding.blocks.base import Blocks
from wasserlearn.graphs.neighbor_graph import NeighborGraph
from wasserlearn.learning.feature_set import FeatureSet, QueryFeatures

#: A smaller graph has no clusters for the spectral embedding to find.
MIN_GRAPH_KERNEL_SAMPLES = 100
# These three were chosen on the training split of ModelNet10.
_SPECTRAL_DECAY = 2  # samples of unrelated clusters are orthogonal, and get exp(-2)
_DISTANCE_TERM_WEIGHT = 0.5
_DISTANCE_BANDWIDTH = 3  # in median distances to a k-th neighbor


class Kernel(Protocol):
    """A kernel over the samples of one `FeatureSet`."""

    def compute_gram(self, indices: np.ndarray, other_indices: np.ndarray) -> np.ndarray:
        """Return the Gram matrix between two sets of fitted samples."""

    def compute_queries(self, queries: QueryFeatures, other_indices: np.ndarray) -> np.ndarray:
        """Return the Gram matrix between new samples and fitted ones."""


class GraphKernel:
    """Similarity in the graph's spectral embedding, plus similarity of the features.

    The first term propagates a few labels across a cluster; the second makes use of many labels.
    `block_name` tells which of a `FeatureSet`'s `block_graphs` the graph is, if any.
    """

    def __init__(self, graph: NeighborGraph, block_name: str = "") -> None:
        self.graph, self.block_name = graph, block_name

    def _combine_terms(
        self, distances: np.ndarray, spectral_embedding: np.ndarray, other_indices: np.ndarray
    ) -> np.ndarray:
        """Return the Gram matrix. Overwrites `distances`."""
        gram = _SPECTRAL_DECAY * spectral_embedding @ self.graph.spectral_embedding[other_indices].T
        gram -= _SPECTRAL_DECAY
        distances /= -_DISTANCE_BANDWIDTH * self.graph.median_k_distance
        distances += np.log(_DISTANCE_TERM_WEIGHT)
        return np.add(np.exp(gram, out=gram), np.exp(distances, out=distances), out=distances)

    def compute_gram(self, indices: np.ndarray, other_indices: np.ndarray) -> np.ndarray:
        distances = self.graph.compute_distances(indices, other_indices)
        return self._combine_terms(distances, self.graph.spectral_embedding[indices], other_indices)

    def compute_queries(self, queries: QueryFeatures, other_indices: np.ndarray) -> np.ndarray:
        neighbors = queries.block_neighbors.get(self.block_name, queries.neighbors)
        others = self.graph.features_[other_indices]
        distances = compute_euclidean_distances(neighbors.features, others)
        spectral_embedding = self.graph.extend_spectral_embedding(neighbors)
        return self._combine_terms(distances, spectral_embedding, other_indices)


class DistanceKernel:
    """exp(-distance) between design rows, in units of the RMS distance between two samples.

    `ard_scales` multiplies each column first (automatic relevance determination).
    """

    def __init__(self, features: FeatureSet, ard_scales: np.ndarray | None = None) -> None:
        self.features, self.ard_scales = features, ard_scales

    def _concatenate_blocks(self, design: Blocks) -> np.ndarray:
        matrix = np.ascontiguousarray(np.hstack(list(design.values())))
        return matrix if self.ard_scales is None else matrix * self.ard_scales

    def compute_from_design(self, design: Blocks, other_design: Blocks) -> np.ndarray:
        """Return the Gram matrix between the rows of two design matrices."""
        others = self._concatenate_blocks(other_design)
        rows = others if design is other_design else self._concatenate_blocks(design)
        return np.exp(-compute_euclidean_distances(rows, others) / np.sqrt(2 * len(design)))

    def compute_gram(self, indices: np.ndarray, other_indices: np.ndarray) -> np.ndarray:
        get_design = self.features.get_design_blocks
        return self.compute_from_design(get_design(indices), get_design(other_indices))

    def compute_queries(self, queries: QueryFeatures, other_indices: np.ndarray) -> np.ndarray:
        design = self.features.get_query_design_blocks(queries)
        return self.compute_from_design(design, self.features.get_design_blocks(other_indices))


def make_nonlinear_kernels(
    features: FeatureSet, ard_scales: np.ndarray | None = None
) -> dict[str, Kernel]:
    """Return the kernels that suit `features`: "distance", one for each graph, or both."""
    uses_graph = len(features) >= MIN_GRAPH_KERNEL_SAMPLES or not features.scalers
    kernels: dict[str, Kernel] = {}
    # Classes of shapes or graphs are far from linearly separable in their descriptors.
    if not uses_graph or features.has_descriptors_:
        kernels["distance"] = DistanceKernel(features, ard_scales)
    if uses_graph:
        graphs = features.block_graphs.items() or [("", features.graph)]
        kernels |= {f"graph {name}": GraphKernel(graph, name) for name, graph in graphs}
    return kernels


def get_prior_weights(kernels: Mapping[str, Kernel], samples_per_label: float) -> list[float]:
    """Return each kernel's median weight a priori. Unlabeled samples favor the graph kernels."""
    are_graphs = [isinstance(kernel, GraphKernel) for kernel in kernels.values()]
    return [samples_per_label / sum(are_graphs) if is_graph else 1 for is_graph in are_graphs]
