"""Unsupervised exploration of a set of clouds."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wasserlearn._native.euclidean import compute_euclidean_distances
from wasserlearn.analysis.associations import compute_associations
from wasserlearn.analysis.batch_correction import (
    BatchCorrection,
    fit_batch_correction,
    get_estimable_mask,
)
from wasserlearn.analysis.clusters import compute_outlier_scores, find_clusters
from wasserlearn.analysis.ordering import rank_by_isomap
from wasserlearn.analysis.projection import RobustPCA
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.codes import get_missing_mask
from wasserlearn.data.column_roles import is_design_column
from wasserlearn.data.privacy import redact_metadata
from wasserlearn.data.study_design import build_study_design
from wasserlearn.descriptors.items import as_clouds
from wasserlearn.embedding.blocks.transport import TransportBlock
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.errors import InputError, warn_user
from wasserlearn.estimators.base import CloudEstimator
from wasserlearn.graphs.neighbor_graph import NeighborGraph
from wasserlearn.learning.active import select_by_variance_reduction
from wasserlearn.transport.distances import wasserstein_distances

MAX_MATRIX_CLOUDS = 20_000
_MAX_EXACT_POINT_PAIRS = 1e13  # summed over all pairs of clouds; days of computation
_MODE_COUNT = 3
_MODE_STEP = 2  # in standard deviations
_MIN_MODE_VARIANCE_RATIO = 1e-3
_SUGGESTION_COUNT = 10


def check_distance_matrix_size(clouds: Clouds, exact: bool, transport: str) -> None:
    """Raise `InputError` if the distance matrix of `clouds` is infeasible."""
    if len(clouds) > MAX_MATRIX_CLOUDS:
        raise InputError(f"A matrix of distances takes at most {MAX_MATRIX_CLOUDS:,} clouds.")
    if exact and transport != "lot":
        raise InputError("Exact distances are W2, which needs transport='lot'.")
    if exact and float(len(clouds.points)) ** 2 / 2 > _MAX_EXACT_POINT_PAIRS:
        raise InputError("Exact distances would take days. Use linear ones, or set `max_points`.")


def check_batches(clouds: Clouds, batches: Any) -> None:
    """Raise `InputError` unless `batches` is None, or two of its batches have several clouds."""
    if batches is None:
        return
    design = build_study_design(len(clouds), clouds.metadata, batches=batches)
    is_estimable = get_estimable_mask(design.batches, _get_batch_mask(clouds, batches))
    if (batch_count := len(np.unique(design.batches[is_estimable]))) < 2:
        raise InputError(
            "Removing a batch effect needs at least two batches of two or more clouds, but "
            f"{design.batch_column!r} has {batch_count}. Set `batch` to another column, or omit it."
        )


def _get_batch_mask(clouds: Clouds, batches: Any) -> np.ndarray:
    """Flag the clouds whose batch is not missing."""
    return ~get_missing_mask(clouds.resolve_column(batches))


class Exploration:
    """The result of `explore`. Each attribute is computed on first access.

    Parameters
    ----------
    estimator : CloudEstimator
        After `fit_unsupervised(clouds)`.
    clouds : Clouds
    batches : array-like of shape (n_clouds,), or str, optional
        As for `explore`.

    Attributes
    ----------
    map : DataFrame
        `name`; `x` and `y`, by PCA of the embedding; `cluster`, from 1 for the largest; `outlier`,
        a score that is about 1 for a typical cloud; `order`, its rank along the main trend.
    kept : float
        The fraction of the squared distances that `x` and `y` explain.
    outliers : list of str
        The names of the outliers, the most extreme first.
    neighbours : DataFrame
        `name`, `rank`, `neighbour` and `distance`.
    averages, modes : DataFrame
        The points of each cluster's mean cloud; and of the overall mean, moved two standard
        deviations each way along the three principal modes. Empty for `transport="hk"`.
    associations : DataFrame
        For each metadata `column`, the fraction of the variance `explained`, with `p_adjusted`;
        its `order_correlation` if it is numeric; and `cluster_share`, its R² on the clusters.
    suggestions : list of str
        The names of the clouds to label first.
    batch_effects : DataFrame or None
        With `batches`, a row for each `batch`: its number of `items`, whether it was `corrected`,
        the fraction of the total variance that its shift `removed`, and the fraction that is
        `expected` to be removed if the batches do not differ.

    Examples
    --------
    >>> round(explore([[[0.0]], [[2.0]], [[1.0]], [[3.5]]]).kept, 6)
    1.0
    """

    def __init__(self, estimator: CloudEstimator, clouds: Clouds, batches: Any = None) -> None:
        self.estimator, self.clouds = estimator, clouds
        self.graph, self.design = estimator.features_.graph, estimator.design_.without_batches()
        self._correction: BatchCorrection | None = None
        self.batch_effects = None if batches is None else self._remove_batch_effects(batches)
        self._names = np.array(clouds.names, object)
        self.components = RobustPCA(self.graph.features_, estimator.seed_)
        self._outlier_scores, is_isolated = compute_outlier_scores(self.graph)
        self._is_outlier = is_isolated | self.components.outlier_mask
        self.kept = self.components.map_variance_ratio

    def _remove_batch_effects(self, batches: Any) -> pd.DataFrame:
        """Replace `graph` by that of the corrected features, and return `batch_effects`."""
        clouds, graph = self.clouds, self.graph
        self.design = build_study_design(len(clouds), clouds.metadata, None, batches, self.design)
        self._correction = correction = fit_batch_correction(
            graph.features_, self.design.batches, _get_batch_mask(clouds, batches), graph.seed
        )
        self.graph = NeighborGraph(graph.k, graph.n_modes, graph.n_jobs, graph.seed).fit(
            correction.transform(graph.features_), graph.content_order_
        )
        cloud_counts, is_corrected = (
            np.bincount(self.design.batches),
            correction.training_counts > 0,
        )
        if uncorrected_count := cloud_counts[~is_corrected].sum():
            warn_user(
                f"No batch effect is removed from {uncorrected_count:,} of the clouds: their "
                f"{self.design.batch_column!r} is missing, or has fewer than two clouds that are "
                "not outliers."
            )
        columns = {
            "batch": self.design.batch_names,
            "items": cloud_counts,
            "corrected": is_corrected,
            "removed": correction.compute_variance_ratios(graph.features_),
            "expected": correction.null_variance_ratios,
        }
        return pd.DataFrame(columns)

    def _correct_features(self, features: np.ndarray) -> np.ndarray:
        return self._correction.transform(features) if self._correction else features

    def __getstate__(self) -> dict[str, Any]:
        """Return the state with redacted metadata, and `associations` computed from all of it."""
        clouds, design = copy.copy(self.clouds), self.estimator.design_
        clouds.metadata = redact_metadata(clouds.metadata, design.groups, design.group_column)
        clouds.source_names = None
        return {"associations": self.associations} | vars(self) | {"clouds": clouds}

    @cached_property
    def map(self) -> pd.DataFrame:
        scores, seed = self.components.scores, self.estimator.seed_
        columns = {
            "name": self._names,
            "x": scores[:, 0],
            "y": scores[:, 1],
            "cluster": find_clusters(scores, self._is_outlier, seed),
            "outlier": self._outlier_scores,
            "order": rank_by_isomap(scores, self._is_outlier, seed),
        }
        return pd.DataFrame(columns)

    @property
    def outliers(self) -> list[str]:
        order = np.argsort(-self._outlier_scores, kind="stable")
        is_outlier = self._is_outlier | self.estimator.novel_
        return self._names[order[is_outlier[order]]].tolist()

    @property
    def neighbours(self) -> pd.DataFrame:
        queries, targets, distances = self.graph.pairs
        columns = {
            "name": self._names[queries],
            "rank": 1 + np.arange(len(queries)) % self.graph.n_neighbors,
            "neighbour": self._names[targets],
            "distance": distances,
        }
        return pd.DataFrame(columns)

    @property
    def _transport_block_name(self) -> str:
        if (name := self.estimator.embedding_.find_block(TransportBlock)) is None:
            raise InputError("Mean clouds and distances need 'transport' among the `blocks`.")
        return name

    def _compute_transport_features(self) -> np.ndarray:
        return self._correct_features(self.estimator.features_.blocks[self._transport_block_name])

    def _build_point_table(self, features: list[np.ndarray], keys: pd.DataFrame) -> pd.DataFrame:
        """Invert each row of transport `features`, and label its points with that row of `keys`."""
        clouds, names = self.estimator.inverse_transform_transport(np.array(features))
        if clouds is None:
            return pd.DataFrame(columns=keys.columns)
        names = [f"{name}_" if name in keys else name for name in names]
        point_keys = keys.loc[keys.index.repeat(clouds.shape[1])].reset_index(drop=True)
        return point_keys.join(pd.DataFrame(np.concatenate(clouds), columns=names))

    @cached_property
    def averages(self) -> pd.DataFrame:
        features = self._compute_transport_features()
        clusters = self.map.cluster.to_numpy()
        cluster_numbers = np.unique(clusters)
        masks = [(clusters == number) & ~self._is_outlier for number in cluster_numbers]
        means = [mask / mask.sum() @ features for mask in masks]
        return self._build_point_table(means, pd.DataFrame({"cluster": cluster_numbers}))

    @cached_property
    def modes(self) -> pd.DataFrame:
        features = self._compute_transport_features()
        is_inlier = ~self._is_outlier
        mean, endpoints, keys = is_inlier / is_inlier.sum() @ features, [], []
        for index, ratio in enumerate(self.components.explained_variance_ratio[:_MODE_COUNT]):
            if index and ratio <= _MIN_MODE_VARIANCE_RATIO:
                continue
            scores = self.components.scores[:, index]
            scores = is_inlier * (scores - scores[is_inlier].mean())
            slope = scores @ features / (np.sqrt(scores @ scores * is_inlier.sum()) or 1)
            for step in (-_MODE_STEP, _MODE_STEP):
                endpoints.append(mean + step * slope)
                keys.append((index + 1, ratio, step))
        return self._build_point_table(
            endpoints, pd.DataFrame(keys, columns=["mode", "share", "step"])
        )

    @cached_property
    def associations(self) -> pd.DataFrame:
        inliers = np.flatnonzero(~self._is_outlier)
        metadata = {name: strings[inliers] for name, strings in self.clouds.metadata.items()}
        table = compute_associations(
            self.components.scores[inliers],
            self.map.iloc[inliers],
            metadata,
            set(filter(is_design_column, metadata)),
            self.design.select_samples(inliers),
            self.estimator.seed_,
        )
        return table.assign(
            explained=table.explained * self.components.explained_variance_ratio.sum()
        )

    @property
    def suggestions(self) -> list[str]:
        is_labeled, weights = np.zeros(len(self._names), bool), np.ones(len(self._names))
        count = min(_SUGGESTION_COUNT, len(weights))
        indices = select_by_variance_reduction(self.graph, is_labeled, weights, count)
        return self._names[indices].tolist()

    def distances(self, exact: bool = False) -> pd.DataFrame:
        """Compute the distances between all clouds, after normalization and alignment.

        Parameters
        ----------
        exact : bool, default=False
            Whether to compute W2 itself, instead of its linearization. Only the linearization
            is corrected for `batches`.

        Returns
        -------
        distances : DataFrame of shape (n_clouds, n_clouds)
            Indexed by name.
        """
        estimator, embedding = self.estimator, self.estimator.embedding_
        check_distance_matrix_size(self.clouds, exact, estimator.transport)
        block = embedding.get_block(self._transport_block_name)
        if exact:
            if self._correction:
                warn_user("Exact distances include the batch effect. Linear ones exclude it.")
            clouds = embedding.select_block_input(block, embedding.preprocess_clouds(self.clouds))
            if embedding.pose_normalizer_.uses_coordinates_:
                clouds = normalize_clouds(clouds, estimator.normalize)
            matrix = wasserstein_distances(
                clouds, n_jobs=estimator.n_jobs, progress=estimator.progress
            )
        else:
            features = estimator.get_transport_features(self.clouds, np.arange(len(self.clouds)))
            features = self._correct_features(features)
            matrix = compute_euclidean_distances(features, features)
        return pd.DataFrame(matrix, pd.Index(self._names, name="name"), self._names)


def _add_metadata(clouds: Clouds, metadata: Any) -> Clouds:
    """Return a copy of `clouds` with more metadata, whose rows are matched by name or by order."""
    table = pd.DataFrame(dict(metadata) if isinstance(metadata, Mapping) else metadata)
    if "name" in table:
        table = table.set_index("name")
    row_names = table.index.astype(str)
    if not isinstance(table.index, pd.RangeIndex) and row_names.isin(clouds.names).any():
        table = table.set_axis(row_names).reindex(clouds.names)
    if len(table) != len(clouds):
        raise InputError(
            f"metadata has {len(table)} rows for {len(clouds)} clouds, and names none."
        )
    table = table.astype(object).where(table.notna(), "")
    columns = {str(name): column.to_numpy().astype(str) for name, column in table.items()}
    clouds = copy.copy(clouds)
    clouds.metadata = clouds.metadata | columns
    return clouds


def explore(
    clouds: Any, metadata: Any = None, *, batches: Any = None, **options: Any
) -> Exploration:
    """Map the clouds, and find their clusters, outliers and main trend, without labels.

    Parameters
    ----------
    clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
    metadata : DataFrame or mapping, optional
        A row for each cloud, matched by the column `name`, by the index, or else by order.
    batches : array-like of shape (n_clouds,), or str, optional
        Each cloud's batch, or the name of a metadata column. Each batch's shift is subtracted from
        the embedding before all other steps. A cloud whose batch is missing, or has no other
        cloud, is left unchanged, with a warning. By default nothing is removed.
    **options : as for `WassersteinClassifier`

    Returns
    -------
    exploration : Exploration

    Examples
    --------
    >>> explore([[[0.0]], [[2.0]], [[1.0]], [[3.5]]]).map.order.tolist()
    [1, 3, 2, 4]
    """
    clouds = as_clouds(clouds)
    if metadata is not None:
        clouds = _add_metadata(clouds, metadata)
    check_batches(clouds, batches)
    return Exploration(CloudEstimator(**options).fit_unsupervised(clouds), clouds, batches)
