"""The blocks of points that have a type: each type's share, and its mean of each marker."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.kinds.base import get_point_weights
from wasserlearn.descriptors.tissue import get_type_indices
from wasserlearn.embedding.blocks.base import Block
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.embedding.pose import PoseNormalizer

#: A type's mean in a cloud is shrunk to its fitted mean, which counts as this many points.
_PRIOR_POINT_COUNT = 5


class TypeBlock(Block):
    """A block that is computed from the points' types.

    Parameters
    ----------
    type_names : ndarray of n_types str
        A point of any other type counts as having none.
    """

    def __init__(self, type_names: np.ndarray) -> None:
        self.type_names = type_names

    @classmethod
    def from_embedding_params(
        cls, params: Mapping[str, Any], pose_normalizer: PoseNormalizer
    ) -> Block:
        params = {**params, "type_names": pose_normalizer.type_names}
        return super().from_embedding_params(params, pose_normalizer)

    def is_applicable(self, pose_normalizer: PoseNormalizer) -> bool:
        return len(self.type_names) > 0

    def _sum_by_type(self, clouds: Clouds, values: np.ndarray) -> np.ndarray:
        """Sum `(n_points, k)` values to `(n_clouds, n_types, k)`, by weights of mean 1."""
        type_count = len(self.type_names)
        cloud_indices = np.repeat(np.arange(len(clouds)), clouds.sizes)
        weights = get_point_weights(clouds)
        weights = weights * (clouds.sizes / np.bincount(cloud_indices, weights))[cloud_indices]
        type_indices = get_type_indices(clouds.point_types, self.type_names)
        rows = np.flatnonzero(type_indices >= 0)
        membership = sparse.csr_array(
            (weights[rows], (cloud_indices[rows] * type_count + type_indices[rows], rows)),
            (len(clouds) * type_count, len(values)),
        )
        return (membership @ values).reshape(len(clouds), type_count, -1)

    def _count_by_type(self, clouds: Clouds) -> np.ndarray:
        """Return the `(n_clouds, n_types, 1)` weighted point counts."""
        return self._sum_by_type(clouds, np.ones((len(clouds.points), 1)))


class TypeShareBlock(TypeBlock):
    """Each type's share of the mass of a cloud's typed points.

    Attributes
    ----------
    mean_shares_ : ndarray of shape (n_types,)
        The shares in the training sample, which a cloud without any typed point gets.
    """

    state_keys = ("mean_shares_",)

    def fit(self, sample: Clouds) -> Self:
        counts = self._count_by_type(sample).sum(axis=(0, 2))
        self.mean_shares_ = counts / (counts.sum() or 1)
        return self

    def transform(self, clouds: Clouds) -> np.ndarray:
        counts = self._count_by_type(clouds)[..., 0]
        totals = counts.sum(axis=1, keepdims=True)
        return np.divide(
            counts, totals, np.tile(self.mean_shares_, (len(clouds), 1)), where=totals > 0
        )

    def get_feature_names_out(self, input_features: list[str]) -> list[str]:
        return list(self.type_names)


class TypeMarkerBlock(TypeBlock):
    """The mean of each coordinate within the first type, then within the second, and so on.

    Each is shrunk to the type's fitted mean, so a type that a cloud lacks gets that mean.

    Parameters
    ----------
    type_names
        As for `TypeBlock`.
    normalize
        As for `CloudEmbedding`.

    Attributes
    ----------
    type_means_ : ndarray of shape (n_types, d)
    """

    state_keys = ("type_means_",)
    input_columns = "coordinates"

    def __init__(self, type_names: np.ndarray, normalize: str | None = None) -> None:
        super().__init__(type_names)
        self.normalize = normalize

    def is_applicable(self, pose_normalizer: PoseNormalizer) -> bool:
        return super().is_applicable(pose_normalizer) and pose_normalizer.uses_coordinates_

    def _sum_markers(self, clouds: Clouds) -> np.ndarray:
        return self._sum_by_type(clouds, normalize_clouds(clouds, self.normalize).points)

    def fit(self, sample: Clouds) -> Self:
        counts = self._count_by_type(sample).sum(axis=0)
        self.type_means_ = self._sum_markers(sample).sum(axis=0) / np.where(counts, counts, 1)
        return self

    def transform(self, clouds: Clouds) -> np.ndarray:
        sums = self._sum_markers(clouds) + _PRIOR_POINT_COUNT * self.type_means_
        return (sums / (self._count_by_type(clouds) + _PRIOR_POINT_COUNT)).reshape(len(clouds), -1)

    def get_feature_names_out(self, input_features: list[str]) -> list[str]:
        return [
            f"{name} in {type_name}" for type_name in self.type_names for name in input_features
        ]

    def get_column_attributions(self, dimension: int) -> np.ndarray:
        return np.tile(np.eye(dimension), (len(self.type_names), 1))
