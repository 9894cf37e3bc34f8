"""The block of marginal quantiles, which is optimal transport in each coordinate separately."""

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.disk_arrays import split_rows
from wasserlearn.embedding.blocks.base import Block
from wasserlearn.embedding.normalize import normalize_clouds

#: The levels are denser in the tails, where a rare population is visible.
QUANTILE_LEVELS = np.array([0.2, 1, 3, 7, 15, 25, 37, 50, 63, 75, 85, 93, 97, 99, 99.8]) / 100
#: Slightly lower, so that a cumulative weight that equals a level does not depend on rounding.
_LOWERED_LEVELS = QUANTILE_LEVELS * (1 - 1e-12)
_TRANSPOSE_CHUNK_SIZE = 2**15  # values that are transposed within the cache


def _compute_weighted_quantiles(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the `(d, n_levels)` quantiles of one weighted cloud."""
    sort_orders = np.argsort(points.T)
    cdfs = np.cumsum(weights[sort_orders], axis=1) / weights.sum()
    ranks = np.array([np.searchsorted(cdf, _LOWERED_LEVELS, "right") for cdf in cdfs])
    return np.take_along_axis(points.T, np.take_along_axis(sort_orders, ranks, axis=1), axis=1)


def _compute_uniform_quantiles(points: np.ndarray) -> np.ndarray:
    """Return the `(n, d, n_levels)` quantiles of uniform clouds, given as an `(n, m, d)` array."""
    cloud_count, point_count, dimension = points.shape
    columns = np.empty((cloud_count, dimension, point_count), points.dtype)
    for chunk in split_rows(point_count, dimension, _TRANSPOSE_CHUNK_SIZE):
        columns[..., chunk] = points[:, chunk].transpose(0, 2, 1)
    columns.sort()
    return columns[..., (_LOWERED_LEVELS * point_count).astype(int)]


def compute_quantiles(clouds: Clouds) -> np.ndarray:
    """Return the `(n_clouds, d, n_levels)` values of each marginal's inverse CDF."""
    quantiles = np.empty((len(clouds), clouds.dimension, len(QUANTILE_LEVELS)))
    is_uniform = clouds.is_uniform()
    for point_count in np.unique(clouds.sizes[is_uniform]):
        mask = is_uniform & (clouds.sizes == point_count)
        points = clouds[mask].points.reshape(-1, point_count, clouds.dimension)
        quantiles[mask] = _compute_uniform_quantiles(points)
    for index in np.flatnonzero(~is_uniform).tolist():
        quantiles[index] = _compute_weighted_quantiles(*clouds.get_weighted_points(index))
    return quantiles


def estimate_means(features: np.ndarray) -> np.ndarray:
    """Integrate the rows of a `QuantileBlock` to the `(n_clouds, d)` means of the coordinates."""
    midpoints = (QUANTILE_LEVELS[1:] + QUANTILE_LEVELS[:-1]) / 2
    weights = np.diff([0, *midpoints, 1])
    return features.reshape(len(features), -1, len(weights)) @ weights


class QuantileBlock(Block):
    """The quantiles at `QUANTILE_LEVELS` of the first coordinate, then of the second, and so on.

    Parameters
    ----------
    normalize
        As for `CloudEmbedding`.
    """

    def __init__(self, normalize: str | None = None) -> None:
        self.normalize = normalize

    def transform(self, clouds: Clouds) -> np.ndarray:
        return compute_quantiles(normalize_clouds(clouds, self.normalize)).reshape(len(clouds), -1)

    def get_feature_names_out(self, input_features: list[str]) -> list[str]:
        return [
            f"{name} at {100 * level:g}%" for name in input_features for level in QUANTILE_LEVELS
        ]

    def get_column_attributions(self, dimension: int) -> np.ndarray:
        return np.repeat(np.eye(dimension), len(QUANTILE_LEVELS), axis=0)
