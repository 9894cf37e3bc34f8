"""Detection of clouds that are unlike the fitted ones."""

import numpy as np

from wasserlearn.embedding.blocks.quantiles import QUANTILE_LEVELS
from wasserlearn.graphs.neighbor_graph import NeighborGraph
from wasserlearn.learning.feature_set import FeatureSet, QueryFeatures

#: A cloud whose inlier score is lower is novel.
NOVELTY_THRESHOLD = 0.5
_OUT_OF_RANGE_FACTOR = 0.02  # on the inlier score of a cloud with a coordinate out of range
_MIN_RELATIVE_WIDTH = 1e-3  # any narrower coordinate counts as constant
_MIN_CLOUDS_FOR_RANGE = 6


def compute_inlier_scores(
    features: FeatureSet, quantile_block: str | None, queries: QueryFeatures | None = None
) -> np.ndarray:
    """Score each query, or else each fitted cloud: 1 if typical, and towards 0 if far from all.

    `quantile_block` names the block of quantiles, if the embedding has one.
    """
    graph = features.graph
    if queries is None:
        scores = _score_neighbor_distances(graph, graph.neighbor_indices_, graph.distances_)
    else:
        neighbors = queries.neighbors
        scores = _score_neighbor_distances(graph, neighbors.indices, neighbors.distances)
    if quantile_block is None or len(features) < _MIN_CLOUDS_FOR_RANGE:
        return scores
    fitted = features.blocks[quantile_block].reshape(len(features), -1, len(QUANTILE_LEVELS))
    new = None if queries is None else queries.blocks[quantile_block].reshape(-1, *fitted.shape[1:])
    return scores * np.where(_is_out_of_range(fitted, new), _OUT_OF_RANGE_FACTOR, 1)


def _score_neighbor_distances(
    graph: NeighborGraph, indices: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Return 1 within twice the nearest neighbor's k-distance, decaying as 1 / d^2 beyond it."""
    radii = 2 * np.maximum(graph.distances_[indices[:, 0], -1], graph.median_k_distance)
    return (radii / np.maximum(distances[:, 0], radii)) ** 2


def _compute_widths(quantiles: np.ndarray) -> np.ndarray:
    """Return the range from the second-lowest to the second-highest quantile."""
    return quantiles[..., -2] - quantiles[..., 1]


def _compute_location_scale(quantiles: np.ndarray, min_widths: np.ndarray) -> np.ndarray:
    """Return each coordinate's median and log width, of shape (n_clouds, 2, d)."""
    log_widths = np.log(_compute_widths(quantiles) + min_widths)
    return np.stack([quantiles[..., len(QUANTILE_LEVELS) // 2], log_widths], axis=1)


def _is_out_of_range(fitted: np.ndarray, new: np.ndarray | None) -> np.ndarray:
    """Flag clouds whose location or scale exceeds the fitted range by more than its length.

    One dead channel among forty hardly changes a distance, but it is detected here. The arguments
    are quantiles of shape (n_clouds, d, n_levels). Without `new`, each fitted cloud is compared
    with the others.
    """
    min_widths = _MIN_RELATIVE_WIDTH * np.median(_compute_widths(fitted), axis=0) + 1e-300
    statistics = _compute_location_scale(fitted, min_widths)
    lower, second_lower, second_upper, upper = np.sort(statistics, axis=0)[[0, 1, -2, -1]]
    if new is None:
        lower = np.where(statistics == lower, second_lower, lower)
        upper = np.where(statistics == upper, second_upper, upper)
    else:
        statistics = _compute_location_scale(new, min_widths)
    excess = np.maximum(lower - statistics, statistics - upper)
    is_outside = (excess > (upper - lower) * (1 + 10 / len(fitted))) & (min_widths > 1e-299)
    # A marker that carries the signal may leave the range too. So a single coordinate must shift by
    # its typical width or change that fourfold; a majority of coordinates, by a third as much.
    limits = np.array([min_widths / _MIN_RELATIVE_WIDTH, np.full(len(min_widths), np.log(4))])
    is_far = (is_outside & (excess > limits)).any(axis=1)
    is_moderately_far = (is_outside & (excess > 1 / 3 * limits)).any(axis=1)
    return is_far.any(axis=1) | (is_moderately_far.sum(axis=1) > max(1, len(min_widths) / 2))
