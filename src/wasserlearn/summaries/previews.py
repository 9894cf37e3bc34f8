"""The reduced form of each cloud that a page draws when the cloud is selected."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.embedding.blocks.quantiles import QUANTILE_LEVELS, QuantileBlock
from wasserlearn.embedding.cloud_embedding import CloudEmbedding
from wasserlearn.estimators.base import CloudEstimator
from wasserlearn.summaries.maps import select_displayed_indices

MAX_PREVIEW_POINTS = 1000
_MAX_PREVIEW_COLUMNS = 50
#: The size of all previews in a page, at 1 byte for each coordinate and 2 for each quantile.
_MAX_PREVIEW_BYTES = 6_000_000
#: The indices in `QUANTILE_LEVELS` of a box plot's whiskers, quartiles and median.
_BOX_LEVEL_INDICES = np.searchsorted(QUANTILE_LEVELS, [0.069, 0.249, 0.499, 0.749, 0.929])


class ShapePreviews(NamedTuple):
    """A subsample of each displayed shape.

    Attributes
    ----------
    points : ndarray of shape (n_displayed, n_points, dimension)
    y_axis_points_down : bool
    """

    points: np.ndarray
    y_axis_points_down: bool


class QuantilePreviews(NamedTuple):
    """The box plots of each displayed cloud.

    Attributes
    ----------
    column_names : list of str
    quantiles : ndarray of shape (n_displayed, n_columns, 5)
    fitted_medians : ndarray of shape (n_columns, 5)
        The median of each quantile over the fitted clouds.
    """

    column_names: list[str]
    quantiles: np.ndarray
    fitted_medians: np.ndarray


Previews = ShapePreviews | QuantilePreviews | None


def build_previews(
    estimator: CloudEstimator,
    clouds: Clouds,
    query_quantiles: np.ndarray | None = None,
    ranked_columns: Sequence[str] = (),
) -> Previews:
    """Return the previews of `clouds`; None if they are not shapes and have no quantile block.

    New clouds need `query_quantiles`, their rows of that block. If not all columns fit in the page,
    the first of `ranked_columns` are selected.
    """
    embedding = estimator.embedding_
    pose_normalizer = embedding.pose_normalizer_
    if pose_normalizer.is_spatial:
        return ShapePreviews(_subsample_shapes(clouds), pose_normalizer.kind.y_axis_points_down)
    if (block_name := embedding.find_block(QuantileBlock)) is None:
        return None
    fitted_quantiles = estimator.features_.blocks[block_name]
    quantiles = fitted_quantiles if query_quantiles is None else query_quantiles
    return _build_quantile_previews(embedding, quantiles, fitted_quantiles, ranked_columns)


def _subsample_shapes(clouds: Clouds) -> np.ndarray:
    displayed_indices = select_displayed_indices(len(clouds))
    max_point_count = min(MAX_PREVIEW_POINTS, clouds.sizes.max())
    bytes_per_point = len(displayed_indices) * clouds.dimension
    point_count = int(np.clip(_MAX_PREVIEW_BYTES // bytes_per_point, 1, max_point_count))
    chunks = [_sample_by_mass(clouds[chunk], point_count) for chunk in clouds.get_chunks()]
    return np.concatenate(chunks).reshape(len(clouds), point_count, -1)[displayed_indices]


def _sample_by_mass(clouds: Clouds, point_count: int) -> np.ndarray:
    """Return `point_count` points of each cloud, stacked, at equal steps of cumulative weight.

    Equal steps in the point index would distort a neuron, whose nodes are unevenly spaced.
    """
    weights = np.ones(len(clouds.points)) if clouds.point_weights is None else clouds.point_weights
    totals = np.add.reduceat(weights, clouds.offsets[:-1])
    cumulative_weights = np.cumsum(weights / np.repeat(totals, clouds.sizes))
    levels = (np.arange(len(clouds) * point_count) + 0.5) / point_count
    return clouds.points[np.searchsorted(cumulative_weights, levels)]


def _build_quantile_previews(
    embedding: CloudEmbedding,
    quantiles: np.ndarray,
    fitted_quantiles: np.ndarray,
    ranked_columns: Sequence[str],
) -> QuantilePreviews:
    names = embedding.preprocessed_names
    bytes_per_column = 2 * len(_BOX_LEVEL_INDICES) * len(select_displayed_indices(len(quantiles)))
    column_count = int(np.clip(_MAX_PREVIEW_BYTES // bytes_per_column, 1, _MAX_PREVIEW_COLUMNS))
    columns = np.sort([names.index(name) for name in (ranked_columns or names)[:column_count]])

    def extract_boxes(block: np.ndarray) -> np.ndarray:
        block = block[select_displayed_indices(len(block))]
        by_column = block.reshape(len(block), -1, len(QUANTILE_LEVELS))
        boxes = by_column[:, columns[:, None], _BOX_LEVEL_INDICES]
        return boxes * embedding.spreads_[columns, None]

    return QuantilePreviews(
        [names[column] for column in columns],
        extract_boxes(quantiles),
        np.median(extract_boxes(fitted_quantiles), axis=0),
    )
