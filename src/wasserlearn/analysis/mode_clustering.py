"""Clustering of pooled points into the modes of their density, without labels.

k-means makes many small clusters, some seeded on outlying points so that a rare mode gets its own.
Two clusters are then merged unless the density has a valley between them. One half of the points
fits the clusters and the directions between them, and the other half is tested, since the points
that fitted a boundary appear separated by it. Quadratic discriminants give the final boundaries.
"""

from itertools import chain
from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import bdtr

from wasserlearn.data.disk_arrays import split_rows
from wasserlearn.embedding.kmeans import assign_labels, fit_kmeans_residual_seeded

_MAX_CENTERS = 128
_MAX_DIMENSION = 50  # more coordinates are reduced to this many principal components
_VALLEY_P_VALUE = 0.01
#: The windows in which points are counted, in units of the distance between two clusters' medians.
_WINDOW_WIDTH = 1 / 3
_VALLEY_POSITIONS = np.linspace(1 / 3, 2 / 3, 5)
_MIN_VARIANCE = 1e-6  # relative to the mean variance; it keeps a constant coordinate invertible
_CHUNK_SIZE = 2**18  # whitened coordinates that are scored within the cache


class ModeClusters(NamedTuple):
    """A mixture of Gaussians. A point belongs to its most probable component.

    Attributes
    ----------
    origin : ndarray of shape (d,)
    whitening : ndarray of shape (d, n_clusters * n_components)
    centers : ndarray of shape (n_clusters, n_components)
        The components' means, in the coordinates `(x - origin) @ whitening`.
    penalties : ndarray of shape (n_clusters,)
        The log determinant of each covariance, less twice the log of the cluster's size.
    """

    origin: np.ndarray
    whitening: np.ndarray
    centers: np.ndarray
    penalties: np.ndarray

    def assign_points(self, points: np.ndarray) -> np.ndarray:
        """Return the cluster of each row of `points`."""
        origin, whitening, centers, penalties = (array.astype(points.dtype) for array in self)
        labels = np.empty(len(points), int)
        for rows in split_rows(len(points), centers.size, _CHUNK_SIZE):
            residuals = ((points[rows] - origin) @ whitening).reshape(-1, *centers.shape)
            residuals -= centers
            labels[rows] = (np.einsum("ikj,ikj->ik", residuals, residuals) + penalties).argmin(1)
        return labels


class _Cluster(NamedTuple):
    """The indices of a cluster's training and test points, and the moments of the former."""

    training_indices: np.ndarray
    test_indices: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray

    @property
    def size(self) -> int:
        return len(self.training_indices)


def _make_cluster(
    points: np.ndarray, training_indices: np.ndarray, test_indices: np.ndarray
) -> _Cluster:
    members = points[training_indices]
    deviations = members - members.mean(axis=0)
    return _Cluster(training_indices, test_indices, members.mean(axis=0), deviations.T @ deviations)


def _join_clusters(first: _Cluster, second: _Cluster) -> _Cluster:
    difference, fraction = second.mean - first.mean, second.size / (first.size + second.size)
    return _Cluster(
        np.concatenate([first.training_indices, second.training_indices]),
        np.concatenate([first.test_indices, second.test_indices]),
        first.mean + fraction * difference,
        first.scatter + second.scatter + first.size * fraction * np.outer(difference, difference),
    )


def _compute_discriminant(first: _Cluster, second: _Cluster) -> np.ndarray:
    """Return Fisher's direction, with the covariance shrunk as if by `d` isotropic points."""
    scatter = first.scatter + second.scatter
    ridge = np.trace(scatter) / (first.size + second.size) or 1
    return np.linalg.solve(scatter + ridge * np.eye(len(scatter)), second.mean - first.mean)


def _count_overlap(cloud_indices: np.ndarray, masks: np.ndarray) -> int:
    """Sum, over the clouds, the lesser of a cloud's point counts in the two `masks`."""
    return int(np.minimum(*(np.bincount(cloud_indices, mask) for mask in masks)).sum())


def _select_bridge(
    first: _Cluster, second: _Cluster, neighbors: list[_Cluster], points: np.ndarray
) -> np.ndarray:
    """Return the test points of `neighbors` that are as near the pair's axis as its own points are.

    In many dimensions, two of many parts of one mode have a valley, which these points fill. No
    neighbor gives more than the smaller cluster has, so that its tail cannot hide a rare mode.
    """
    axis = (second.mean - first.mean) / (np.linalg.norm(second.mean - first.mean) or 1)
    count = min(len(first.test_indices), len(second.test_indices))

    def sample_points(clusters: list[_Cluster]) -> tuple[np.ndarray, np.ndarray]:
        indices = [np.sort(cluster.test_indices)[:count] for cluster in clusters]
        sample = points[np.concatenate(indices)]
        offsets = sample - first.mean
        return sample, (offsets**2).sum(axis=1) - (offsets @ axis) ** 2

    candidates, squared_distances = sample_points(neighbors)
    return candidates[squared_distances <= np.median(sample_points([first, second])[1])]


def _has_valley(
    first: _Cluster,
    second: _Cluster,
    neighbors: list[_Cluster],
    points: np.ndarray,
    cloud_indices: np.ndarray | None,
) -> bool:
    """Test whether fewer points lie between two clusters than at the median of either.

    With `cloud_indices`, two modes that mostly occur in different clouds count only as far as they
    occur together.
    """
    direction = _compute_discriminant(first, second)
    positions = [points[cluster.test_indices] @ direction for cluster in (first, second)]
    if not all(map(len, positions)):
        return False
    start, end = map(np.median, positions)
    windows = start + (end - start) * np.r_[0, 1, _VALLEY_POSITIONS][:, None]
    radius = _WINDOW_WIDTH * (end - start) / 2
    masks = np.abs(np.concatenate(positions) - windows) <= radius
    peak_count, valley_counts = masks[:2].sum(axis=1).min(), masks[2:].sum(axis=1)
    if cloud_indices is not None:
        indices = np.concatenate([first.test_indices, second.test_indices])
        overlap = _count_overlap(cloud_indices[indices], masks[:2])
        # The points are in random order, so sorting their indices permutes the clouds.
        if overlap < _count_overlap(cloud_indices[np.sort(indices)], masks[:2]) / 2:
            peak_count = overlap

    def is_significant(counts: np.ndarray) -> bool:
        return bdtr(counts.min(), counts.min() + peak_count, 0.5) < _VALLEY_P_VALUE

    if neighbors and is_significant(valley_counts):
        bridge = _select_bridge(first, second, neighbors, points) @ direction
        valley_counts += (np.abs(bridge - windows[2:]) <= radius).sum(axis=1)
    return is_significant(valley_counts)


def _merge_clusters(
    clusters: list[_Cluster],
    points: np.ndarray,
    cloud_indices: np.ndarray,
    uses_bridges: bool = False,
) -> list[_Cluster]:
    """Merge pairs of `clusters` until every pair has a valley or another cluster between them."""
    clusters = list(clusters)
    is_untested = np.ones((len(clusters), len(clusters)), bool)
    while True:
        means = np.array([cluster.mean for cluster in clusters])
        inverse_sizes = np.array([1 / cluster.size for cluster in clusters])
        distances = cdist(means, means, "sqeuclidean")
        np.fill_diagonal(distances, np.inf)
        # Ward's criterion lets all modes form together, before a large one absorbs their parts.
        costs = distances / (inverse_sizes + inverse_sizes[:, None])
        pairs = np.argwhere(np.triu(is_untested, 1))
        for first, second in pairs[np.argsort(costs[*pairs.T])]:
            distance, pair_distances = distances[first, second], distances[[first, second]]
            # By Thales's theorem, such a mean is inside the sphere whose diameter is the pair.
            if (pair_distances.sum(axis=0) < distance).any():
                continue
            neighbor_indices = np.flatnonzero(pair_distances.max(axis=0) < 2 * distance)
            neighbors = [clusters[index] for index in neighbor_indices if uses_bridges]
            # Nearest neighbors that no cloud has both of are one population in two states.
            are_nearest = (distance == pair_distances.min(axis=1)).any()
            strata = cloud_indices if are_nearest else None
            if not _has_valley(clusters[first], clusters[second], neighbors, points, strata):
                break
            is_untested[first, second] = False
        else:
            return clusters
        clusters[first] = _join_clusters(clusters[first], clusters.pop(second))
        is_untested[first] = is_untested[:, first] = True
        is_untested = np.delete(np.delete(is_untested, second, axis=0), second, axis=1)


def _split_cluster(
    cluster: _Cluster, points: np.ndarray, cloud_indices: np.ndarray, rng: np.random.Generator
) -> list[_Cluster]:
    """Partition `cluster` into its modes."""
    training, test = cluster.training_indices, cluster.test_indices
    center_count = np.clip(isqrt(cluster.size), 2, _MAX_CENTERS)
    centers = fit_kmeans_residual_seeded(points[training], center_count, rng)
    occupied, training_labels = np.unique(
        assign_labels(points[training], centers), return_inverse=True
    )
    test_labels = assign_labels(points[test], centers[occupied])
    parts = [
        _make_cluster(points, training[training_labels == label], test[test_labels == label])
        for label in range(len(occupied))
    ]
    # Bridges come last, since they also fill shallow valleys between modes that are yet to form.
    parts = _merge_clusters(parts, points, cloud_indices)
    return _merge_clusters(parts, points, cloud_indices, uses_bridges=True)


def _fit_projection(centered: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return the matrix that divides by `scale`, and keeps the leading principal components."""
    scaled = centered / scale
    axes = np.eye(len(scale))
    if len(scale) > _MAX_DIMENSION:
        axes = np.linalg.eigh(scaled.T @ scaled)[1][:, -_MAX_DIMENSION:]
    return axes / scale[:, None] / (scaled.std() or 1)


def _fit_gaussians(
    clusters: list[_Cluster], origin: np.ndarray, projection: np.ndarray
) -> ModeClusters:
    """Give each cluster its covariance, shrunk as if by `d` points of the pooled covariance."""
    dimension = projection.shape[1]
    sizes = np.array([cluster.size for cluster in clusters])
    scatters = np.array([cluster.scatter for cluster in clusters])
    pooled = scatters.sum(axis=0) / sizes.sum()
    covariances = (scatters + dimension * pooled) / (sizes + dimension)[:, None, None]
    variances, axes = np.linalg.eigh(covariances + _MIN_VARIANCE * np.eye(dimension))
    whitenings = axes / np.sqrt(variances)[:, None]
    return ModeClusters(
        origin,
        np.hstack(projection @ whitenings),
        np.einsum("ki,kij->kj", [cluster.mean for cluster in clusters], whitenings),
        np.log(variances).sum(axis=1) - 2 * np.log(sizes),
    )


def fit_mode_clusters(
    points: np.ndarray, cloud_indices: np.ndarray, scale: np.ndarray, rng: np.random.Generator
) -> ModeClusters:
    """Cluster the `(n_points, d)` `points` of several clouds, after dividing them by `scale`.

    The clusters are numbered by decreasing size.
    """
    order = rng.permutation(len(points))
    origin = points.mean(axis=0, dtype=float)
    projection = _fit_projection(points - origin, scale)
    projected, cloud_indices = (points[order] - origin) @ projection, cloud_indices[order]
    clusters = [_make_cluster(projected, *np.array_split(np.arange(len(points)), 2))]
    for _ in range(2):  # the finer second pass separates modes that one k-means cluster straddled
        parts = [_split_cluster(cluster, projected, cloud_indices, rng) for cluster in clusters]
        clusters = _merge_clusters(list(chain(*parts)), projected, cloud_indices)
    labels = _fit_gaussians(clusters, origin, projection).assign_points(points)
    sizes = np.bincount(labels)
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return _fit_gaussians([clusters[index] for index in by_size], origin, projection)
