"""Approximate k-means, for fitting and applying many partitions of the same points.

scikit-learn's `KMeans` has about the same inertia at these sizes, but is several times slower.
"""

import numpy as np
from scipy.spatial.distance import cdist

from wasserlearn._native import simd
from wasserlearn._native.jit import jit_entry
from wasserlearn._native.simd import LANES

TRAINING_POINT_COUNT = 10_000  # a population of 0.1% still has ten points
MAX_ABS_COORDINATE = 1e15  # callers clip to it; much larger values overflow float32 when squared
_LLOYD_ITERATIONS = 10  # the ensemble of partitions does not need any one to converge
_RESIDUAL_POINTS_PER_CLUSTER = 5
_TILE_SIZE = 2 * LANES  # two independent SIMD vectors hide each other's latency


@jit_entry
def find_nearest_centers(
    points: np.ndarray, centers: np.ndarray, partition_offsets: np.ndarray
) -> np.ndarray:
    """Find each point's nearest center in each partition. Ties go to the lower index.

    Parameters
    ----------
    points : float32 ndarray of shape (n_points, d)
    centers : float32 ndarray of shape (n_centers, d)
        All centers of a partition are NaN in the same columns, which that partition ignores.
    partition_offsets : ndarray of shape (n_partitions + 1,)
        Partition p has `centers[partition_offsets[p]:partition_offsets[p + 1]]`, at least one.

    Returns
    -------
    labels : int32 ndarray of shape (n_partitions, n_points)
        Row indices of `centers`.
    """
    point_count, dimension = points.shape
    partition_count = len(partition_offsets) - 1
    labels = np.empty((partition_count, point_count + _TILE_SIZE), np.int32)  # padded for stores

    # Partition p uses the columns axes[p, :axis_counts[p]].
    axes = np.empty((partition_count, dimension), np.uint32)
    axis_counts = np.full(partition_count, 0)
    for partition in range(partition_count):
        for axis in range(dimension):
            axes[partition, axis_counts[partition]] = axis
            axis_counts[partition] += not np.isnan(centers[partition_offsets[partition], axis])

    # The tile holds points column by column. Suffixes a and b are its two vectors of points.
    tile = np.full((dimension, _TILE_SIZE), np.float32(0))
    zero = simd.splat(np.float32(0))
    for start in range(0, point_count, _TILE_SIZE):
        for lane in range(min(_TILE_SIZE, point_count - start)):
            for axis in range(dimension):
                tile[axis, lane] = points[start + lane, axis]
        for partition in range(partition_count):
            first_center = partition_offsets[partition]
            end_center = partition_offsets[partition + 1]
            minimum_a = minimum_b = simd.splat(np.float32(np.inf))
            label_a = label_b = simd.splat(np.int32(first_center))
            for center in range(np.uint32(first_center), np.uint32(end_center)):
                squared_a = squared_b = zero
                for axis_index in range(np.uint32(axis_counts[partition])):
                    axis = axes[np.uint32(partition), axis_index]
                    coordinate = simd.splat(centers[center, axis])
                    delta_a = simd.load(tile, axis * _TILE_SIZE) - coordinate
                    delta_b = simd.load(tile, axis * _TILE_SIZE + LANES) - coordinate
                    squared_a = squared_a + delta_a * delta_a
                    squared_b = squared_b + delta_b * delta_b
                label = simd.splat(np.int32(center))
                label_a = simd.select_greater(minimum_a, squared_a, label, label_a)
                label_b = simd.select_greater(minimum_b, squared_b, label, label_b)
                minimum_a = simd.minimum(squared_a, minimum_a)
                minimum_b = simd.minimum(squared_b, minimum_b)
            simd.store(labels, partition * labels.shape[1] + start, label_a)
            simd.store(labels, partition * labels.shape[1] + start + LANES, label_b)
    return labels[:, :point_count]


def assign_labels(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    points = np.ascontiguousarray(points, np.float32)
    return find_nearest_centers(points, centers, np.array([0, len(centers)]))[0].astype(int)


def _run_lloyd(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Run a fixed number of Lloyd iterations, dropping the centers of empty clusters."""
    columns = np.ascontiguousarray(points.T)
    float32_points = points.astype(np.float32)
    for _ in range(_LLOYD_ITERATIONS):
        labels = assign_labels(float32_points, centers)
        sizes = np.bincount(labels, minlength=len(centers))
        sums = np.column_stack([np.bincount(labels, column, len(centers)) for column in columns])
        centers = (sums[sizes > 0] / sizes[sizes > 0, None]).astype(np.float32)
    return centers


def fit_kmeans(points: np.ndarray, cluster_count: int, rng: np.random.Generator) -> np.ndarray:
    """Fit float32 centers from a k-means++ initialization.

    There are fewer than `cluster_count` if `points` has too few distinct rows.
    """
    centers = [points[rng.integers(len(points))]]
    squared_distances = cdist(centers, points, "sqeuclidean")[0]
    while len(centers) < cluster_count and squared_distances.any():
        # The margin keeps the threshold below the last cumulative sum despite rounding.
        threshold = rng.random() * squared_distances.sum() * (1 - 1e-9)
        centers.append(points[np.searchsorted(np.cumsum(squared_distances), threshold, "right")])
        new_distances = cdist(centers[-1:], points, "sqeuclidean")[0]
        np.minimum(squared_distances, new_distances, out=squared_distances)
    return _run_lloyd(points, np.array(centers, np.float32))


def fit_kmeans_residual_seeded(
    points: np.ndarray, cluster_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Fit k-means with half the centers seeded on the largest residuals of the other half.

    A small, well-separated population then gets a center of its own.
    """
    main_centers = fit_kmeans(points, cluster_count // 2, rng)
    residuals = points - main_centers[assign_labels(points, main_centers)]
    squared_residuals = (residuals**2).sum(axis=1)
    outlier_indices = np.argsort(squared_residuals)[-_RESIDUAL_POINTS_PER_CLUSTER * cluster_count :]
    outlier_centers = fit_kmeans(points[outlier_indices], cluster_count // 2, rng)
    return _run_lloyd(points, np.vstack([main_centers, outlier_centers]))
