"""Per-cloud normalization, which removes position and optionally size."""

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.errors import InputError

NORMALIZATIONS = (None, "center", "sphere", "rms")
_MIN_RELATIVE_RADIUS = 1e-13  # a smaller radius is the rounding error of the cloud's mean


def removes_size(normalize: str | None) -> bool:
    """Test whether the normalization `normalize` rescales each cloud."""
    return normalize in ("sphere", "rms")


def is_normalized_shape(clouds: Clouds, normalize: str | None) -> bool:
    """Test whether the coordinates are spatial axes: 2-D or 3-D, with each cloud's size removed."""
    return removes_size(normalize) and clouds.dimension in (2, 3)


def compute_cloud_means(clouds: Clouds, values: np.ndarray) -> np.ndarray:
    """Average `values`, of shape (n_points, k), within each cloud, by the points' weights."""
    offsets = clouds.offsets[:-1]
    weights = clouds.point_weights
    if weights is None:
        return np.add.reduceat(values, offsets, dtype=float) / clouds.sizes[:, None]
    masses = np.add.reduceat(weights, offsets)
    return np.add.reduceat(values * weights[:, None], offsets) / masses[:, None]


def normalize_clouds(clouds: Clouds, normalize: str | None) -> Clouds:
    """Center each cloud; "sphere" also scales it into the unit ball, and "rms" to unit RMS radius.

    With `normalize=None` the clouds are returned unchanged.
    """
    if normalize not in NORMALIZATIONS:
        raise InputError(f"normalize={normalize!r} is not one of {NORMALIZATIONS}.")
    if normalize is None:
        return clouds
    centroids = compute_cloud_means(clouds, clouds.points)
    points = clouds.points - np.repeat(centroids, clouds.sizes, axis=0)
    if normalize == "center":
        return clouds.with_points(points)
    squared_norms = np.einsum("ij,ij->i", points, points)
    if clouds.point_weights is not None:
        squared_norms[clouds.point_weights == 0] = 0
    if normalize == "sphere":
        radii = np.sqrt(np.maximum.reduceat(squared_norms, clouds.offsets[:-1]))
    else:
        radii = np.sqrt(compute_cloud_means(clouds, squared_norms[:, None])[:, 0])
    # A cloud whose points coincide is mapped to the origin.
    magnitudes = np.abs(clouds.points[clouds.offsets[:-1]]).max(axis=1)
    radii[radii <= _MIN_RELATIVE_RADIUS * magnitudes] = np.inf
    points /= np.repeat(radii, clouds.sizes)[:, None]
    return clouds.with_points(points)
