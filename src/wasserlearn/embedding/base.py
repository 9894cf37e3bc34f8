"""Base classes of the transformers that map clouds to feature vectors."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from wasserlearn._native.parallel import thread_map
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.columns import get_column_order, get_coordinate_names
from wasserlearn.data.state import State, Stateful, get_substate
from wasserlearn.descriptors.cells import AnnDataPreprocessor
from wasserlearn.descriptors.items import PREPROCESSOR_PREFIX, as_clouds
from wasserlearn.errors import InputError
from wasserlearn.transport.batching import split_into_batches

_MIN_CHUNK_COUNT = 16  # so that a few slow clouds still occupy all threads


def set_cloud_input_tags(tags: Tags) -> Tags:
    """Declare to scikit-learn that each sample is a 2-D array of points, not a feature vector."""
    tags.input_tags.two_d_array = False
    tags.input_tags.three_d_array = True
    return tags


def _append_positions(clouds: Clouds) -> Clouds:
    """Make the positions further coordinates, for a transformer that was fitted on them as such."""
    result = clouds.with_points(np.hstack([clouds.points[:], clouds.positions]))
    result.feature_names = [*(clouds.feature_names or []), *clouds.position_names]
    if clouds.feature_aliases:
        result.feature_aliases = [*clouds.feature_aliases, *clouds.position_names]
    result.positions, result.position_names = None, ()
    return result


def split_into_chunks(clouds: Clouds) -> list[slice]:
    """Partition `clouds` into consecutive chunks, each a task for one thread."""
    return split_into_batches(clouds, 0, math.ceil(len(clouds) / _MIN_CHUNK_COUNT))


class CloudTransformer(Stateful, TransformerMixin, BaseEstimator):
    """A transformer of clouds that records the fitted coordinates and matches new ones by name."""

    optional_state_keys = ("feature_names_in_",)

    n_jobs: int | None
    progress: bool
    #: The transform that produced the fitted coordinates from an AnnData, or None.
    preprocessor_: AnnDataPreprocessor | None

    def __sklearn_tags__(self) -> Tags:
        return set_cloud_input_tags(super().__sklearn_tags__())

    def _get_components(self) -> dict[str, Stateful]:
        return {PREPROCESSOR_PREFIX: self.preprocessor_} if self.preprocessor_ else {}

    def _create_components(self, state: State) -> None:
        has_preprocessor = bool(get_substate(PREPROCESSOR_PREFIX, state))
        self.preprocessor_ = AnnDataPreprocessor() if has_preprocessor else None

    def _record_input(self, clouds: Clouds) -> None:
        self.n_features_in_ = clouds.dimension
        self.preprocessor_ = clouds.preprocessor
        self.__dict__.pop("feature_names_in_", None)
        if clouds.feature_names:
            self.feature_names_in_ = np.array(clouds.feature_names, object)

    @property
    def coordinate_names(self) -> list[str]:
        """The names of the fitted coordinates; x1, x2, ... if they had none."""
        return get_coordinate_names(getattr(self, "feature_names_in_", None), self.n_features_in_)

    def match_columns(self, clouds: Any) -> Clouds:
        """Select the fitted coordinates from `clouds`, by name where both have names.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData

        Returns
        -------
        clouds : Clouds
            With `n_features_in_` coordinates, in the fitted order.
        """
        check_is_fitted(self)
        clouds = as_clouds(clouds, self.preprocessor_)
        fitted_names = getattr(self, "feature_names_in_", None)
        if set(clouds.position_names) & set(self.coordinate_names):
            clouds = _append_positions(clouds)
        names = clouds.feature_names
        if names and clouds.feature_aliases and fitted_names is not None:
            names = [
                alias if alias in fitted_names and name not in fitted_names else name
                for name, alias in zip(names, clouds.feature_aliases, strict=True)
            ]
        column_order = get_column_order(names, fitted_names) if self.n_features_in_ else []
        if column_order is not None:
            clouds = clouds.with_points(clouds.points[:, column_order])
            clouds.feature_names = self.coordinate_names
            clouds.feature_aliases = None
        if clouds.dimension != self.n_features_in_:
            raise InputError(
                f"The clouds have dimension {clouds.dimension}, but the fitted ones have "
                f"dimension {self.n_features_in_}."
            )
        return clouds

    def _map_chunks(
        self, function: Callable[[slice], Any], clouds: Clouds, label: str
    ) -> list[Any]:
        """Call `function` on each chunk of `clouds` in parallel. `label` is the progress title."""
        chunks = split_into_chunks(clouds)
        return thread_map(function, chunks, self.n_jobs, label if self.progress else None)


class LinearEmbedding(CloudTransformer):
    """An embedding of clouds as tangent vectors at one reference cloud."""

    state_keys: ClassVar[tuple[str, ...]] = ("n_features_in_", "reference_", "reference_weights_")

    reference_: np.ndarray
    reference_weights_: np.ndarray

    def fit(self, clouds: Any, y: Any = None) -> Self:
        raise NotImplementedError

    @property
    def _output_size(self) -> int:
        """The length of a feature vector."""
        raise NotImplementedError

    def transform_chunk(self, clouds: Clouds) -> np.ndarray:
        """Embed clouds in the calling thread, without matching their columns.

        Parameters
        ----------
        clouds : Clouds
            In memory, with the fitted coordinates in the fitted order.

        Returns
        -------
        features : ndarray of shape (n_clouds, n_features_out)
        """
        raise NotImplementedError

    def transform(self, clouds: Any) -> np.ndarray:
        """Embed clouds as tangent vectors at the reference.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
            Named coordinates are matched to the fitted ones by name.

        Returns
        -------
        features : ndarray of shape (n_clouds, n_features_out)
            `get_feature_names_out` names the columns.
        """
        clouds = self.match_columns(clouds)
        features = np.empty((len(clouds), self._output_size))

        def embed_chunk(chunk: slice) -> None:
            features[chunk] = self.transform_chunk(clouds[chunk])

        self._map_chunks(embed_chunk, clouds, "Embedding")
        return features

    def _name_per_point(self, quantities: list[str]) -> list[str]:
        """Return "<quantity>@<index>" for each reference point and each quantity."""
        return [f"{name}@{index}" for index in range(len(self.reference_)) for name in quantities]
