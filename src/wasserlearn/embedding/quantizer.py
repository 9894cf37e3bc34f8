"""Vector quantization of large clouds, to bound the cost of transport."""

from typing import Self

import numpy as np
from scipy.sparse import csc_array

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.seeds import make_rng
from wasserlearn.data.state import Stateful
from wasserlearn.embedding.kmeans import MAX_ABS_COORDINATE, TRAINING_POINT_COUNT, fit_kmeans
from wasserlearn.embedding.sampling import sample_pooled_points
from wasserlearn.transport.measure import DiscreteMeasure

_MAX_SIZE_RATIO = 8  # one cloud this many times over the limit forces quantization
_TESTED_CLOUD_COUNT = 8
_CHUNK_SIZE = 256  # points whose inner products with all centers fit in the cache


def needs_quantization(sample: Clouds, cloud_sizes: np.ndarray, max_exact_size: int) -> bool:
    """Test whether clouds are too large to transport exactly.

    They are if any of `cloud_sizes` is far over `max_exact_size`; or if their mean is over it, and
    one of the largest clouds of `sample` has that many distinct points.
    """
    if cloud_sizes.max() > _MAX_SIZE_RATIO * max_exact_size:
        return True
    if cloud_sizes.mean() <= max_exact_size:
        return False
    largest_indices = np.argsort(-sample.sizes, kind="stable")[:_TESTED_CLOUD_COUNT].tolist()
    return any(
        len(DiscreteMeasure.from_points(*sample.get_weighted_points(index)).points) > max_exact_size
        for index in largest_indices
    )


class Quantizer(Stateful):
    """Replace a cloud's points in each k-means cluster by their centroid, with their total weight.

    All clouds share one partition. Unlike subsampling, quantization adds no sampling noise and
    preserves the mass of a rare population.

    Attributes
    ----------
    center_ : ndarray of shape (d,)
    scale_ : float
    cluster_centers_ : float32 ndarray of shape (n_clusters, d)
        In the coordinates `(x - center_) / scale_`.
    """

    state_keys = ("center_", "scale_", "cluster_centers_")

    def fit(self, sample: Clouds, cluster_count: int, seed: int) -> Self:
        """Fit at most `cluster_count` clusters to the pooled points of `sample`."""
        rng = make_rng(seed, "summary")
        points = sample_pooled_points(sample, TRAINING_POINT_COUNT, rng)
        self.center_ = np.median(points, axis=0)
        self.scale_ = float(np.abs(points - self.center_).mean()) or 1.0
        self.cluster_centers_ = fit_kmeans(
            (points - self.center_) / self.scale_, cluster_count, rng
        )
        return self

    def transform(self, clouds: Clouds) -> Clouds:
        """Return weighted clouds with one point for each of their nonempty clusters."""
        measures = [
            self._quantize_points(*clouds.get_weighted_points(index))
            for index in range(len(clouds))
        ]
        points, weights = zip(*measures, strict=True)
        return Clouds(points, weights, clouds.names, clouds.feature_names)

    def _assign_clusters(self, centered_points: np.ndarray) -> np.ndarray:
        # The nearest center c maximizes <x, c> - |c|^2 / 2, a product in homogeneous coordinates.
        centers = self.cluster_centers_
        homogeneous_centers = np.vstack([centers.T, (centers**2).sum(axis=1) / -2])
        buffer = np.ones((_CHUNK_SIZE, len(homogeneous_centers)), np.float32)
        labels = np.empty(len(centered_points), np.int32)
        for start in range(0, len(centered_points), _CHUNK_SIZE):
            chunk = slice(start, start + _CHUNK_SIZE)
            scaled = centered_points[chunk] / self.scale_
            homogeneous_points = buffer[: len(scaled)]
            homogeneous_points[:, :-1] = scaled.clip(-MAX_ABS_COORDINATE, MAX_ABS_COORDINATE)
            labels[chunk] = (homogeneous_points @ homogeneous_centers).argmax(axis=1)
        return labels

    def _quantize_points(
        self, points: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        cluster_count = len(self.cluster_centers_)
        centered_points = points - self.center_
        labels = self._assign_clusters(centered_points)
        membership = csc_array(
            (weights, labels, np.arange(len(labels) + 1)), (cluster_count, len(labels))
        )
        weighted_sums = membership @ centered_points
        masses = np.bincount(labels, weights, cluster_count)
        is_occupied = masses > 0
        centroids = self.center_ + weighted_sums[is_occupied] / masses[is_occupied, None]
        return centroids, masses[is_occupied]
