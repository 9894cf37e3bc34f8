"""Diagnostics of a fitted model: suspect labels, duplicate clouds, and the error of LOT."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wasserlearn._native.euclidean import compute_pair_distances
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.seeds import make_rng
from wasserlearn.embedding.blocks.transport import TransportBlock
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.estimators.base import CloudEstimator
from wasserlearn.estimators.supervised import SupervisedEstimator
from wasserlearn.graphs.neighbor_graph import NeighborGraph
from wasserlearn.transport.distances import compute_paired_distances

_DUPLICATE_RTOL = 1e-6  # relative to the median distance to the k-th neighbor
_MIN_SAMPLED_EDGES = 5
_MAX_SAMPLED_EDGES = 50
#: The exact solves may cover this fraction of the point pairs that the embedding's solves did.
_MAX_RELATIVE_COST = 0.1


class LinearizationError(NamedTuple):
    """Statistics of the ratio of the LOT distance to W2, over `edge_count` graph edges."""

    edge_count: int
    median: float
    minimum: float
    maximum: float


def find_suspect_labels(model: SupervisedEstimator) -> pd.DataFrame:
    """Return the result of `Outcome.find_suspect_labels`, the most confident first."""
    outcome = model.outcome_
    neighbor_targets = model.features_.graph.weights[outcome.labeled_indices] @ outcome.to_dense()
    table = outcome.find_suspect_labels(
        model.held_out_scores_, neighbor_targets, model.labeled_design_
    )
    return table.sort_values("confidence", ascending=False)


def find_duplicates(graph: NeighborGraph) -> list[np.ndarray]:
    """Return the indices of each set of two or more clouds with nearly equal features."""
    queries, targets, distances = graph.pairs
    cloud_count = len(graph.neighbor_indices_)
    is_duplicate = distances <= _DUPLICATE_RTOL * graph.median_k_distance
    edges = queries[is_duplicate], targets[is_duplicate]
    adjacency = coo_array((np.ones(is_duplicate.sum()), edges), (cloud_count, cloud_count))
    _, components = connected_components(adjacency, directed=False)
    indices = np.flatnonzero(np.bincount(components)[components] > 1)
    return [group.to_numpy() for _, group in pd.Series(indices).groupby(components[indices])]


def estimate_linearization_error(
    estimator: CloudEstimator, clouds: Clouds
) -> LinearizationError | None:
    """Compare LOT with exact W2 on random edges between the fitted `clouds`.

    Returns None if the embedding does not apply LOT to coordinates, or if that would be too slow.
    """
    embedding, pairs = estimator.embedding_, estimator.features_.graph.pairs
    block_name = embedding.find_block(TransportBlock)
    if (
        block_name is None
        or estimator.transport != "lot"
        or not embedding.pose_normalizer_.uses_coordinates_
    ):
        return None
    block_columns = embedding.blocks_[block_name]
    reference_size = (block_columns.stop - block_columns.start) / clouds.dimension
    affordable_count = _MAX_RELATIVE_COST * len(clouds) * reference_size / clouds.sizes.mean()
    edge_count = int(min(_MAX_SAMPLED_EDGES, affordable_count))
    edges = make_rng(0, "edges").permutation(np.flatnonzero(pairs.distances > 0))[:edge_count]
    if len(edges) < _MIN_SAMPLED_EDGES:
        return None

    endpoints = np.append(pairs.queries[edges], pairs.targets[edges])
    sources, targets = np.arange(len(endpoints)).reshape(2, -1)
    coordinates = embedding.get_coordinates(clouds[endpoints])
    exact_distances = compute_paired_distances(
        normalize_clouds(coordinates, estimator.normalize), sources, targets, estimator.n_jobs
    )
    features = estimator.get_transport_features(clouds, endpoints)
    linear_distances = compute_pair_distances(features, features, sources, targets)
    is_positive = exact_distances > 0
    if not is_positive.any():
        return None
    ratios = linear_distances[is_positive] / exact_distances[is_positive]
    return LinearizationError(len(ratios), np.median(ratios), ratios.min(), ratios.max())
