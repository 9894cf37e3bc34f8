"""Isometry-invariant per-point descriptors of a metric measure space.

They depend only on the pairwise distances and on the points' weights. The descriptors' names are
stored in model files, and must not change.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from wasserlearn._native.jit import jit_entry

#: Maps each descriptor's name to its values, of shape (n_points,).
PointFeatures = dict[str, np.ndarray]

LANDMARK_COUNT = 128  # the size of the subsample that represents a shape
QUANTILE_LEVELS = np.array([2, 5, 10, 17, 25, 35, 50, 65, 80, 90, 97]) / 100

# Where a cumulative weight equals a level exactly, the quantile must not depend on its rounding.
_LOWERED_LEVELS = QUANTILE_LEVELS * (1 - 1e-9)
_HISTOGRAM_BIN_COUNT = 128
_DIFFUSION_BANDWIDTH = 0.06  # about the spacing of the landmarks on a surface of unit area
_DIFFUSION_TIME_COUNT = 8  # after 2**7 steps, heat has spread over the whole shape
_MIN_LOG_AFFINITY = -40
_HEAT_REGULARIZATION = 1e-9  # keeps a division and a logarithm finite


class DescriptorResult(NamedTuple):
    """The descriptors of one shape.

    Attributes
    ----------
    features : PointFeatures
        The descriptors at each point.
    weights : ndarray of shape (n_points,)
        The points' weights, to be used with `features`.
    length_scale : float
        The length by which all distances were divided.
    """

    features: PointFeatures
    weights: np.ndarray
    length_scale: float


@jit_entry
def _sample_farthest_points(
    coordinates: np.ndarray, first_index: int, max_samples: int
) -> tuple[np.ndarray, np.ndarray]:
    """Run farthest-point sampling on `coordinates`, of shape (n_features, n_points).

    Invariant: `min_squared_distances[i]` is the squared distance from point i to the nearest
    sample so far, which is `sample_indices[assignments[i]]`.
    """
    point_count = coordinates.shape[1]
    sample_indices = np.full(max_samples, first_index)
    assignments = np.full(point_count, 0)
    min_squared_distances = np.full(point_count, np.inf)
    squared_distances = np.empty(point_count)
    for sample in range(max_samples):
        squared_distances[:] = 0
        for values in coordinates:
            sample_value = values[sample_indices[sample]]
            for i in range(point_count):
                squared_distances[i] += (values[i] - sample_value) ** 2
        for i in range(point_count):
            is_nearer = squared_distances[i] < min_squared_distances[i]
            assignments[i] = sample if is_nearer else assignments[i]
            min_squared_distances[i] = min(squared_distances[i], min_squared_distances[i])
        farthest_index = min_squared_distances.argmax()
        if sample + 1 == max_samples or min_squared_distances[farthest_index] == 0:
            return sample_indices[: sample + 1], assignments
        sample_indices[sample + 1] = farthest_index
    return sample_indices, assignments


def sample_farthest_points(points: np.ndarray, max_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Select up to `max_samples` distinct points, each the farthest from all earlier ones.

    The first sample is the point farthest from the mean. Returns the samples' indices, and for
    each point the index into that array of its nearest sample.
    """
    first_index = ((points - points.mean(axis=0)) ** 2).sum(axis=1).argmax()
    return _sample_farthest_points(np.ascontiguousarray(points.T, float), first_index, max_samples)


@jit_entry
def _compute_binned_quantiles(
    distances: np.ndarray, weights: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Approximate the weighted quantiles of each row from its histogram.

    `distances` has shape (n_rows, n_points), `weights` has shape (n_points,) and sums to 1, and
    `levels` is ascending and below 1. The result has shape (n_rows, n_levels). Invariant:
    `cumulative_weight` is the sum of `histogram[:bin_index]`.
    """
    quantiles = np.empty((len(distances), len(levels)))
    histogram = np.empty(_HISTOGRAM_BIN_COUNT + 2)
    for row, values in enumerate(distances):
        bin_width = max(values.max(), 1e-300) / _HISTOGRAM_BIN_COUNT
        histogram[:] = 0
        for i in range(len(values)):
            # Linear binning makes the quantiles continuous in the distances.
            position = values[i] / bin_width
            lower_bin = int(position)
            histogram[lower_bin] += weights[i] * (1 + lower_bin - position)
            histogram[lower_bin + 1] += weights[i] * (position - lower_bin)
        cumulative_weight = 0.0
        bin_index = 0
        for column, level in enumerate(levels):
            while cumulative_weight + histogram[bin_index] < level:
                cumulative_weight += histogram[bin_index]
                bin_index += 1
            fraction = (level - cumulative_weight) / histogram[bin_index]
            quantiles[row, column] = bin_width * (bin_index - 0.5 + fraction)
    return quantiles


def compute_distance_quantiles(
    distances: np.ndarray, weights: np.ndarray, prefix: str
) -> PointFeatures:
    """Compute the weighted quantiles of each row of `distances`, at `QUANTILE_LEVELS`.

    `weights` has one entry for each column, and sums to 1. The names are "<prefix> to <level>%".
    """
    distances = np.ascontiguousarray(distances, float)
    quantiles = _compute_binned_quantiles(distances, weights, _LOWERED_LEVELS)
    names = [f"{prefix} to {level:.0%}" for level in QUANTILE_LEVELS]
    return dict(zip(names, quantiles.T, strict=True))


def compute_heat_signature(distances: np.ndarray, weights: np.ndarray) -> PointFeatures:
    """Compute the log of the heat kernel's diagonal at each landmark, after 1, 2, 4, ... steps.

    `distances` has shape (n_landmarks, n_points), and `weights` has shape (n_points,). One step
    moves from a landmark to a nearby point, and then to a landmark near that point. This is the
    diffusion of Coifman and Lafon (2006), restricted to landmarks. The signature is high at a
    shape's extremities.
    """
    exponents = (distances / _DIFFUSION_BANDWIDTH) ** 2
    memberships = np.exp(np.maximum(exponents.min(axis=0) - exponents, _MIN_LOG_AFFINITY))
    memberships /= memberships.sum(axis=0)
    affinities = (memberships * weights) @ memberships.T
    degrees = affinities.sum(axis=1) + _HEAT_REGULARIZATION
    diffusion = affinities / np.sqrt(np.outer(degrees, degrees))
    features = {}
    for log2_steps in range(_DIFFUSION_TIME_COUNT):
        heat = diffusion.diagonal() / degrees
        features[f"heat after {2**log2_steps} steps"] = np.log(heat + _HEAT_REGULARIZATION)
        diffusion = diffusion @ diffusion
    return features


def compute_euclidean_descriptors(points: np.ndarray, weights: np.ndarray) -> DescriptorResult:
    """Compute quantiles of each point's Euclidean distances, in units of the mean distance."""
    landmark_indices, assignments = sample_farthest_points(points, LANDMARK_COUNT)
    landmark_weights = np.bincount(assignments, weights) / weights.sum()
    distances = cdist(points, points[landmark_indices])
    mean_distance = float(landmark_weights @ distances[landmark_indices] @ landmark_weights) or 1
    features = compute_distance_quantiles(distances / mean_distance, landmark_weights, "distance")
    return DescriptorResult(features, weights, mean_distance)


def select_every_third(features: PointFeatures) -> PointFeatures:
    """Subsample a series of correlated descriptors, which would otherwise outweigh the others."""
    return dict(list(features.items())[1::3])
