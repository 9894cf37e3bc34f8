"""Clustering and outlier detection without labels."""

import warnings
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from scipy.special import bdtr

from wasserlearn.analysis.projection import select_signal_components
from wasserlearn.graphs.neighbor_graph import NeighborGraph

_COMPONENT_COUNTS = (*range(1, 15), 16, 18, 21, 25, 30, 36, 44)
_MAX_COUNTS_WITHOUT_IMPROVEMENT = 3
_MIN_CLUSTER_SIZE = 4
# The density dip test, on the line from one component's mean (0) to another's (1).
_WINDOW_HALF_WIDTH = 0.2
_MAX_DIP_TO_PEAK_RATIO = 0.5
_DIP_ALPHA = 0.15
_MIN_GAP_TO_WIDTH_RATIO = 1.5  # an empty gap this wide needs no test
_MAX_COARSE_CLUSTERS = 12
# Outlier detection.
_OUTLIER_NEIGHBORS = 5
_MIN_OUTLIER_SCORE = 1.3
_TAIL_FENCE = 1.5  # in distances from the median to the upper percentile


def compute_outlier_scores(graph: NeighborGraph) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's neighbor distance relative to its neighbors', and an outlier mask.

    An outlier lies far beyond the upper tail of both that ratio and the distance itself.
    """
    distances = graph.distances_[:, :_OUTLIER_NEIGHBORS].mean(axis=1)
    median_distance = np.median(distances)
    local_distances = np.maximum(
        np.median(distances[graph.neighbor_indices_], axis=1), median_distance
    )
    scores = distances / np.maximum(local_distances, 1e-6 * graph.median_k_distance)
    is_outlier = scores > _MIN_OUTLIER_SCORE
    upper_percentile = np.clip(100 - 600 / len(distances), 90, 98)
    for ratios in (scores, distances / (median_distance or graph.median_k_distance)):
        log_ratios = np.log(np.maximum(ratios, 0.1))
        median, upper = np.percentile(log_ratios, [50, upper_percentile])
        is_outlier &= log_ratios > upper + _TAIL_FENCE * (upper - median)
    return scores, is_outlier


def _fit_mixture(
    points: np.ndarray, initial_labels: np.ndarray, covariance_type: str
) -> tuple[np.ndarray, float]:
    """Return each point's component in a Gaussian mixture, and the mixture's BIC."""
    from sklearn.mixture import GaussianMixture  # slow to import

    memberships = np.eye(initial_labels.max() + 1)[initial_labels]
    memberships = memberships[:, memberships.any(axis=0)]
    means = memberships.T @ points / memberships.sum(axis=0)[:, None]
    variance = np.mean((points - memberships @ means) ** 2) + 1e-6
    identity = np.eye(points.shape[1])
    unit_precisions = {
        "spherical": np.ones(len(means)),
        "tied": identity,
        "full": np.array([identity] * len(means)),
    }
    mixture = GaussianMixture(
        len(means),
        covariance_type=covariance_type,
        reg_covar=0.05 * variance,
        max_iter=30,
        tol=1e-2,
        weights_init=memberships.mean(axis=0),
        means_init=means,
        precisions_init=unit_precisions[covariance_type] / variance,
        init_params="random_from_data",
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore"):  # convergence is not required
        labels = mixture.fit_predict(points)
    return labels, mixture.bic(points)


def _select_mixture(points: np.ndarray) -> np.ndarray:
    """Return each point's component in the mixture of lowest BIC, initialized by Ward's method."""
    linkage = ward(points)
    best_labels, best_bic = np.zeros(len(points), int), np.inf
    component_counts = [n for n in _COMPONENT_COUNTS if n * _MIN_CLUSTER_SIZE <= len(points)]
    for covariance_type in ("spherical", "tied", "full"):
        bics = []
        for component_count in component_counts:
            initial_labels = fcluster(linkage, component_count, "maxclust") - 1
            labels, bic = _fit_mixture(points, initial_labels, covariance_type)
            bics.append(bic)
            if bic < best_bic:
                best_labels, best_bic = labels, bic
            if len(bics) - 1 - np.argmin(bics) > _MAX_COUNTS_WITHOUT_IMPROVEMENT:
                break
    return best_labels


def _has_density_dip(first: np.ndarray, second: np.ndarray, alpha: float) -> bool:
    """Test whether significantly fewer points lie between two groups than at their means."""
    direction = second.mean(axis=0) - first.mean(axis=0)
    offsets = np.vstack([first, second]) - first.mean(axis=0)
    positions = offsets @ direction / (direction @ direction or 1)
    left, right = np.split(positions, [len(first)])
    if right.min() - left.max() > _MIN_GAP_TO_WIDTH_RATIO * max(np.ptp(left), np.ptp(right)):
        return True

    def count_near(position: float) -> int:
        return int(np.count_nonzero(np.abs(positions - position) <= _WINDOW_HALF_WIDTH))

    peak_counts = count_near(0), count_near(1)
    dip_count = min(map(count_near, (0.4, 0.5, 0.6)))
    # Under a flat density, the dip's window is one of three. A much larger peak counts as twice the
    # smaller one, which makes it one of four.
    capped_peak_sum = 3 * min(peak_counts)
    null_probability = 1 / 3 if sum(peak_counts) < capped_peak_sum else 1 / 4
    p_value = bdtr(dip_count, dip_count + min(sum(peak_counts), capped_peak_sum), null_probability)
    return bool(dip_count <= _MAX_DIP_TO_PEAK_RATIO * min(peak_counts) and p_value <= alpha)


def _extend_labels(labels: np.ndarray, points: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Give each of `points` the label of its nearest neighbor among those at `indices`."""
    return labels[cKDTree(points[indices]).query(points)[1]]


def find_coarse_clusters(scores: np.ndarray, is_outlier: np.ndarray, seed: int) -> np.ndarray:
    """Cut Ward's dendrogram of `scores` where the ratio of successive heights is largest."""
    points, indices = select_signal_components(scores, is_outlier, seed)
    linkage = ward(points[indices])
    heights = linkage[::-1, 2][:_MAX_COARSE_CLUSTERS]
    cluster_count = 2 + np.argmin(heights[1:] / np.maximum(heights[:-1], 1e-300))
    return _extend_labels(fcluster(linkage, cluster_count, "maxclust") - 1, points, indices)


def find_clusters(scores: np.ndarray, is_outlier: np.ndarray, seed: int) -> np.ndarray:
    """Cluster principal component `scores`. Clusters are numbered from 1, by decreasing size.

    A Gaussian mixture also splits a cluster that is merely not Gaussian, such as a curve, so its
    components are merged unless the density dips between them (Hennig, 2010).
    """
    points, indices = select_signal_components(scores, is_outlier, seed)
    if len(indices) < 2 * _MIN_CLUSTER_SIZE:
        return np.ones(len(points), int)
    components = _select_mixture(points[indices])
    is_large = np.bincount(components)[components] >= _MIN_CLUSTER_SIZE
    indices, components = indices[is_large], np.unique(components[is_large], return_inverse=True)[1]
    members = [points[indices[components == index]] for index in range(components.max() + 1)]
    alpha = _DIP_ALPHA / len(indices)  # the mixture has searched for a dip everywhere
    is_merged = np.zeros((len(members), len(members)), bool)
    for first, second in combinations(range(len(members)), 2):
        is_merged[first, second] = not _has_density_dip(members[first], members[second], alpha)
    clusters = connected_components(is_merged, directed=False)[1][components]
    clusters = _extend_labels(clusters, points, indices)
    size_ranks = np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))
    return 1 + size_ranks[clusters]
