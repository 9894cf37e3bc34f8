"""The unsupervised part of every estimator: its embedding, features and study design."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.hashing import hash_rows
from wasserlearn.data.privacy import redact_model_metadata
from wasserlearn.data.seeds import resolve_seed
from wasserlearn.data.study_design import build_study_design
from wasserlearn.descriptors.items import as_clouds
from wasserlearn.embedding.base import set_cloud_input_tags
from wasserlearn.embedding.blocks.base import Blocks
from wasserlearn.embedding.blocks.quantiles import QuantileBlock
from wasserlearn.embedding.blocks.transport import TransportBlock
from wasserlearn.embedding.cloud_embedding import CloudEmbedding
from wasserlearn.errors import InputError
from wasserlearn.evaluation.novelty import NOVELTY_THRESHOLD, compute_inlier_scores
from wasserlearn.graphs.neighbor_graph import NeighborGraph, resolve_neighbor_count
from wasserlearn.learning.active import select_by_variance_reduction
from wasserlearn.learning.feature_set import FeatureSet, QueryFeatures


class CloudEstimator(BaseEstimator):
    """Embeds clouds and builds their graph. `WassersteinClassifier` lists the parameters."""

    def __init__(
        self,
        normalize: str | None = None,
        k: int | str = "auto",
        arcsinh: float | None = None,
        standardize: bool | str = "auto",
        transport: str = "lot",
        hk_scale: float | None = None,
        reference: Any = "barycenter",
        surface: bool = True,
        learner: str = "auto",
        n_jobs: int | None = -1,
        progress: bool = False,
        *,
        pose: str = "auto",
        reference_size: int | None = None,
        blocks: str | Sequence[str] = "auto",
        n_modes: int = 64,
        ridge: float = 0.025,
        random_state: Any = None,
    ) -> None:
        self.normalize = normalize
        self.k = k
        self.arcsinh = arcsinh
        self.standardize = standardize
        self.transport = transport
        self.hk_scale = hk_scale
        self.reference = reference
        self.surface = surface
        self.learner = learner
        self.n_jobs = n_jobs
        self.progress = progress
        self.pose = pose
        self.reference_size = reference_size
        self.blocks = blocks
        self.n_modes = n_modes
        self.ridge = ridge
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        return set_cloud_input_tags(super().__sklearn_tags__())

    @property
    def embedding_(self) -> CloudEmbedding:
        check_is_fitted(self, "_embedding")
        return self._embedding

    @property
    def features_(self) -> FeatureSet:
        check_is_fitted(self, "_features")
        return self._features

    @property
    def n_features_in_(self) -> int:
        return self.embedding_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.embedding_.feature_names_in_

    @property
    def novel_(self) -> np.ndarray:
        return self._compute_inlier_scores() < NOVELTY_THRESHOLD

    def _compute_inlier_scores(self, queries: QueryFeatures | None = None) -> np.ndarray:
        return compute_inlier_scores(
            self.features_, self.embedding_.find_block(QuantileBlock), queries
        )

    def make_embedding(self) -> CloudEmbedding:
        """Create the embedding that `fit` would fit.

        Returns
        -------
        embedding : CloudEmbedding
            Unfitted, with this estimator's parameters.
        """
        return CloudEmbedding(
            **{name: getattr(self, name) for name in CloudEmbedding().get_params()}
        )

    def _make_feature_set(self) -> FeatureSet:
        if not isinstance(self.n_modes, int | np.integer) or self.n_modes < 1:
            raise InputError(f"n_modes={self.n_modes!r} must be a positive integer.")
        return FeatureSet(NeighborGraph(self.k, self.n_modes, self.n_jobs, self.seed_))

    def build_feature_set(self, blocks: Blocks) -> FeatureSet:
        """Scale some or all of the fitted embedding's blocks, and build their neighbor graph.

        Parameters
        ----------
        blocks : dict of str to ndarray of shape (n_clouds, n_block_features)

        Returns
        -------
        features : FeatureSet
        """
        has_descriptors = self.embedding_.pose_normalizer_.uses_shape_descriptors
        return self._make_feature_set().fit(
            blocks, self.embedding_.block_weights, has_descriptors, self.design_.content_order
        )

    def _check_cloud_count(self, cloud_count: int) -> None:
        if cloud_count < 2:
            raise InputError("There is one cloud, but at least two are required.")
        resolve_neighbor_count(self.k, cloud_count)

    def fit(self, clouds: Any, y: Any) -> Self:
        """Call `fit_unsupervised`, and ignore `y`. A supervised estimator overrides this."""
        return self.fit_unsupervised(clouds)

    def fit_unsupervised(self, clouds: Any) -> Self:
        """Fit every step that needs no labels. `relabel` then fits the rest.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData

        Returns
        -------
        self : object
        """
        clouds = as_clouds(clouds)
        self._check_cloud_count(len(clouds))
        embedding = self.make_embedding().fit(clouds)
        return self.fit_precomputed(embedding, embedding.transform_blocks(clouds), clouds)

    def fit_precomputed(self, embedding: CloudEmbedding, blocks: Blocks, clouds: Clouds) -> Self:
        """Do what `fit_unsupervised` does, for clouds that are already embedded.

        Parameters
        ----------
        embedding : CloudEmbedding
            Fitted, with this estimator's parameters.
        blocks : dict of str to ndarray of shape (n_clouds, n_block_features)
            The result of `embedding.transform_blocks(clouds)`.
        clouds : Clouds

        Returns
        -------
        self : object
        """
        self._check_cloud_count(len(clouds))
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # a learner fitted to earlier clouds must not survive
        self.seed_ = resolve_seed(self.random_state)
        self._embedding = embedding
        self._metadata = dict(clouds.metadata)
        self.names_, self.sizes_ = clouds.names, clouds.sizes
        self.design_ = build_study_design(
            len(clouds), clouds.metadata, content_hashes=hash_rows(blocks.values())
        )
        self._features = self.build_feature_set(blocks)
        return self

    def get_transport_features(self, clouds: Clouds, indices: np.ndarray) -> np.ndarray:
        """Return the uncompressed transport features of some fitted clouds.

        Parameters
        ----------
        clouds : Clouds
            The fitted clouds.
        indices : int ndarray of shape (n_selected,)

        Returns
        -------
        features : ndarray of shape (n_selected, n_block_features)
        """
        name = self.embedding_.find_block(TransportBlock) or ""
        if self.features_.compressors:
            return self._embedding.transform_blocks(clouds[indices])[name][:]
        return np.ascontiguousarray(self._features.blocks[name][indices])

    def inverse_transform_transport(
        self, features: np.ndarray
    ) -> tuple[np.ndarray | None, list[str]]:
        """Map rows of the transport block of `features_`, such as their mean, back to clouds.

        Parameters
        ----------
        features : ndarray of shape (n_rows, n_block_features)

        Returns
        -------
        clouds : ndarray of shape (n_rows, m, n_columns), or None
            None for `transport="hk"`.
        column_names : list of str
        """
        pca = self.features_.compressors.get(self._embedding.find_block(TransportBlock) or "")
        return self._embedding.inverse_transform_transport(
            pca.inverse_transform(features) if pca else features
        )

    def _get_query_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the mask of labeled clouds, and the value of obtaining each cloud's label."""
        return np.zeros(len(self.names_), bool), np.ones(len(self.names_))

    def suggest(self, count: int) -> np.ndarray:
        """Select the fitted clouds to label next.

        Each selection most reduces the posterior variance under the graph kernel, weighted by how
        uncertain the current predictions are.

        Parameters
        ----------
        count : int
            At most 2,000, and at most the number of unlabeled clouds.

        Returns
        -------
        indices : int ndarray of shape (count,)
            The most informative first.
        """
        return select_by_variance_reduction(self.features_.graph, *self._get_query_weights(), count)

    def _redact_metadata(self) -> dict[str, np.ndarray]:
        """Return the metadata that a saved or pickled model retains."""
        design = self.design_
        return redact_model_metadata(
            self._metadata, design.groups, design.group_column, design.batch_column
        )

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_metadata": self._redact_metadata()} if "_metadata" in state else state

    # The default copy methods use `__getstate__`, but a copy must retain all metadata.
    def __copy__(self) -> Self:
        duplicate = object.__new__(type(self))
        duplicate.__dict__.update(vars(self))
        return duplicate

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        duplicate = memo[id(self)] = object.__new__(type(self))
        duplicate.__dict__.update(copy.deepcopy(vars(self), memo))
        return duplicate
