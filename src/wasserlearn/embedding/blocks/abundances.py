"""The block of abundances: each cloud's proportion of mass in each of many k-means clusters.

The clusters come from many partitions of the pooled points.
Partitions in all coordinates find the major cell types. A population that is defined by a few
markers is masked by the other coordinates, so there are also partitions in small feature subsets.
Large clouds can resolve a population of one point in thousands, so they also get fine partitions
that are seeded on outlying points.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from wasserlearn._native.jit import jit_entry
from wasserlearn._native.parallel import thread_map
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.seeds import make_rng, resolve_seed
from wasserlearn.descriptors.kinds.base import get_point_weights
from wasserlearn.embedding.blocks.base import Block
from wasserlearn.embedding.kmeans import (
    MAX_ABS_COORDINATE,
    TRAINING_POINT_COUNT,
    find_nearest_centers,
    fit_kmeans,
    fit_kmeans_residual_seeded,
)
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.embedding.sampling import sample_pooled_points
from wasserlearn.embedding.scaling import allows_auto_scaling, compute_stds

_FULL_CLUSTER_COUNTS = (4, 8, 16, 32)  # no single count suits all data
_SUBSET_DIMENSIONS = (1, 2, 3)  # the typical number of markers in a cytometry gate
_SUBSET_CLUSTER_COUNTS = (4, 8, 12)
_SUBSETS_PER_FEATURE = 4  # at a mean subset dimension of 2, each feature is in eight subsets
_MAX_SUBSETS = 144
_MIN_FINE_CLOUD_SIZE = 20_000  # the median point count from which fine partitions are added
_FINE_CLUSTER_COUNTS = (48, 192)
_FINE_OVERSAMPLING = 5  # fine partitions are fitted on this many times more points
_CHUNK_SIZE = 2048  # points whose labels in all partitions are held at once


class _PartitionSpec(NamedTuple):
    feature_indices: np.ndarray
    cluster_count: int
    is_fine: bool = False


def _sample_feature_subsets(dimension: int, rng: np.random.Generator) -> list[_PartitionSpec]:
    """Draw subsets from successive permutations, so that all features occur about equally often."""
    specs = []
    remaining_features: list[int] = []
    for index in range(min(_SUBSETS_PER_FEATURE * dimension, _MAX_SUBSETS)):
        cycle, position = divmod(index, len(_SUBSET_DIMENSIONS))
        subset_dimension = min(_SUBSET_DIMENSIONS[position], dimension)
        cluster_count = _SUBSET_CLUSTER_COUNTS[cycle % len(_SUBSET_CLUSTER_COUNTS)]
        if len(remaining_features) < subset_dimension:
            remaining_features = rng.permutation(dimension).tolist()
        specs.append(_PartitionSpec(np.sort(remaining_features[:subset_dimension]), cluster_count))
        del remaining_features[:subset_dimension]
    return specs


@jit_entry
def _accumulate_weights(
    labels: np.ndarray, cloud_indices: np.ndarray, weights: np.ndarray, masses: np.ndarray
) -> None:
    """Add each point's weight to its cloud's mass in one cluster of every partition.

    `labels` is `(n_partitions, n_points)` and indexes the columns of `masses`, which is
    `(n_clouds, n_clusters)`. `cloud_indices` and `weights` are `(n_points,)`.
    """
    for partition in range(len(labels)):
        for point in range(len(cloud_indices)):
            masses[cloud_indices[point], labels[partition, point]] += weights[point]


class AbundanceBlock(Block):
    """The proportions of a cloud's mass in the clusters, which sum to 1 within each partition.

    Parameters
    ----------
    normalize, standardize, n_jobs, random_state
        As for `CloudEmbedding`.
    cloud_sizes : ndarray of shape (n_clouds,), optional
        The point counts before subsampling. By default those of the training sample.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (d,)
        The next two attributes are in the coordinates `(x - mean_) / scale_`.
    training_points_ : float32 ndarray of shape (n_points, d)
        The pooled points that were clustered.
    cluster_centers_ : float32 ndarray of shape (n_clusters, d)
        NaN in the features that a cluster's partition ignores.
    partition_offsets_ : ndarray of shape (n_partitions + 1,)
        The first cluster of each partition, and then `n_clusters`.
    """

    state_keys = ("mean_", "scale_", "training_points_", "cluster_centers_", "partition_offsets_")

    def __init__(
        self,
        normalize: str | None = None,
        standardize: bool | str = "auto",
        cloud_sizes: np.ndarray | None = None,
        n_jobs: int | None = -1,
        random_state: int | None = None,
    ) -> None:
        self.normalize = normalize
        self.standardize = standardize
        self.cloud_sizes = cloud_sizes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, sample: Clouds) -> Self:
        seed = resolve_seed(self.random_state)
        rng = make_rng(seed, "populations")
        cloud_sizes = sample.sizes if self.cloud_sizes is None else self.cloud_sizes
        has_fine_partitions = np.median(cloud_sizes) >= _MIN_FINE_CLOUD_SIZE
        oversampling = _FINE_OVERSAMPLING if has_fine_partitions else 1
        pooled_points = sample_pooled_points(
            normalize_clouds(sample, self.normalize), oversampling * TRAINING_POINT_COUNT, rng
        )
        self.mean_ = pooled_points.mean(axis=0)
        self.scale_ = np.nan_to_num(compute_stds(Clouds([pooled_points])))
        if not allows_auto_scaling(sample, self.standardize, self.normalize):
            self.scale_[:] = self.scale_.max()
        self.scale_[self.scale_ == 0] = 1
        self.training_points_ = self.scale_points(pooled_points)

        all_features = np.arange(sample.dimension)
        specs = [_PartitionSpec(all_features, count) for count in _FULL_CLUSTER_COUNTS]
        specs += _sample_feature_subsets(sample.dimension, rng)
        if has_fine_partitions:
            specs += [_PartitionSpec(all_features, count, True) for count in _FINE_CLUSTER_COUNTS]
        partitions = self._fit_partitions(specs, oversampling, seed)
        self.cluster_centers_ = np.concatenate(partitions)
        self.partition_offsets_ = np.cumsum([0, *map(len, partitions)])
        return self

    def _fit_partitions(
        self, specs: list[_PartitionSpec], oversampling: int, seed: int
    ) -> list[np.ndarray]:
        """Return the centers of each partition. Only fine ones use all the training points."""
        training_points = self.training_points_.astype(float)

        def fit_partition(index: int) -> np.ndarray:
            feature_indices, cluster_count, is_fine = specs[index]
            stride = 1 if is_fine else oversampling
            fit_centers = fit_kmeans_residual_seeded if is_fine else fit_kmeans
            points = np.ascontiguousarray(training_points[::stride, feature_indices])
            centers = fit_centers(points, cluster_count, make_rng(seed, "k-means", index))
            padded_centers = np.full((len(centers), training_points.shape[1]), np.nan, np.float32)
            padded_centers[:, feature_indices] = centers
            return padded_centers

        return thread_map(fit_partition, range(len(specs)), self.n_jobs)

    def scale_points(self, points: np.ndarray) -> np.ndarray:
        """Convert normalized points to the float32 coordinates of `cluster_centers_`."""
        scaled_points = (points - self.mean_) / self.scale_
        return scaled_points.clip(-MAX_ABS_COORDINATE, MAX_ABS_COORDINATE).astype(np.float32)

    def assign_clusters(self, scaled_points: np.ndarray) -> np.ndarray:
        """Return the `(n_partitions, n_points)` cluster, or output column, of each point."""
        return find_nearest_centers(
            np.ascontiguousarray(scaled_points), self.cluster_centers_, self.partition_offsets_
        )

    def iter_cluster_assignments(self, clouds: Clouds) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield consecutive slices of `clouds.points`, each with its `assign_clusters`."""
        points = normalize_clouds(clouds, self.normalize).points
        for start in range(0, len(points), _CHUNK_SIZE):
            chunk = slice(start, start + _CHUNK_SIZE)
            yield chunk, self.assign_clusters(self.scale_points(points[chunk]))

    def transform(self, clouds: Clouds) -> np.ndarray:
        cloud_indices = np.repeat(np.arange(len(clouds)), clouds.sizes)
        weights = get_point_weights(clouds)
        masses = np.zeros((len(clouds), len(self.cluster_centers_)))
        for chunk, labels in self.iter_cluster_assignments(clouds):
            _accumulate_weights(labels, cloud_indices[chunk], weights[chunk], masses)
        return masses / np.bincount(cloud_indices, weights)[:, None]

    def get_feature_names_out(self, input_features: list[str]) -> list[str]:
        return [f"population {index}" for index in range(len(self.cluster_centers_))]

    def get_column_attributions(self, dimension: int) -> np.ndarray:
        """Attribute a cluster to each feature by its center's squared deviation from the mean."""
        squared_deviations = np.nan_to_num(self.cluster_centers_.astype(float)) ** 2
        totals = squared_deviations.sum(axis=1, keepdims=True)
        return squared_deviations / np.maximum(totals, 1e-300)
