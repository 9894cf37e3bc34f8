"""The interface of a block: a transformer from a cloud to a fixed number of features."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.state import Stateful
from wasserlearn.embedding.pose import PoseNormalizer

#: Feature matrices of the same clouds, by block name.
Blocks = dict[str, np.ndarray]
InputColumns = Literal["all", "coordinates", "descriptors"]


class Block(Stateful, BaseEstimator):
    """A transformer of preprocessed clouds, which a `CloudEmbedding` fits, applies and stores.

    A subclass implements `transform` and `get_feature_names_out`, lists its fitted attributes in
    `state_keys`, and is registered in `BLOCKS`. Each constructor parameter that is named like a
    parameter of `CloudEmbedding` receives its value. When fitting, a parameter `cloud_sizes`
    receives the point count of every cloud, of which the training sample may have only some.
    """

    state_keys: ClassVar[tuple[str, ...]] = ()

    #: The number of equal groups of columns that are scaled separately in the neighbor graph's
    #: metric. With 0, the graph does not use the block.
    view_count: ClassVar[int] = 0
    #: How the features enter a linear model: as the normal scores of their "ranks", as their
    #: "values", or not at all.
    linear_transform: ClassVar[Literal["ranks", "values"] | None] = "ranks"
    #: The preprocessed columns that the block takes.
    input_columns: ClassVar[InputColumns] = "all"

    @classmethod
    def from_embedding_params(
        cls, params: Mapping[str, Any], pose_normalizer: PoseNormalizer
    ) -> "Block":
        """Construct an unfitted block from those of `params` that its constructor names."""
        if cls.input_columns != "coordinates" and pose_normalizer.uses_descriptors:
            # These two parameters describe the coordinates; descriptors have separate units.
            params = {**params, "normalize": None, "standardize": "auto"}
        return cls(**{name: params[name] for name in cls._get_param_names() if name in params})

    def is_applicable(self, pose_normalizer: PoseNormalizer) -> bool:
        """Test whether the block can be computed from the output of `pose_normalizer`."""
        return True

    def is_default(self, sample: Clouds, pose_normalizer: PoseNormalizer) -> bool:
        """Test whether blocks="auto" selects the block, given that it is applicable."""
        return True

    def get_weight(self, pose_normalizer: PoseNormalizer) -> float:
        """Return the block's weight in the neighbor graph. With 0, no learner uses the block."""
        return 1.0

    def fit(self, sample: Clouds) -> Self:
        """Fit on the training sample."""
        return self

    def transform(self, clouds: Clouds) -> np.ndarray:
        """Compute the `(n_clouds, n_features)` features of one chunk, in the calling thread.

        A cloud's features must not depend on the other clouds.
        """
        raise NotImplementedError

    def get_feature_names_out(self, input_features: list[str]) -> list[str]:
        """Name each feature, given the names of the input columns."""
        raise NotImplementedError

    def get_column_attributions(self, dimension: int) -> np.ndarray | None:
        """Return the `(n_features, dimension)` fraction of each feature due to each input column.

        None if the features cannot be attributed to columns.
        """
        return None
