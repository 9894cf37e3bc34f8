"""The block of features that are invariant to rotation and reflection."""

from typing import Self

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.embedding.blocks.base import Block
from wasserlearn.embedding.pose import ALIGNMENT_FEATURES, PoseNormalizer


class RigidBlock(Block):
    """The kernel principal components that `TemplateAligner` computes as it aligns a shape."""

    state_keys = ("n_components_",)
    view_count = 1
    linear_transform = None

    def is_applicable(self, pose_normalizer: PoseNormalizer) -> bool:
        return pose_normalizer.uses_alignment_

    def get_weight(self, pose_normalizer: PoseNormalizer) -> float:
        return pose_normalizer.kind.alignment_weight

    def fit(self, sample: Clouds) -> Self:
        self.n_components_ = self.transform(sample).shape[1]
        return self

    def transform(self, clouds: Clouds) -> np.ndarray:
        return np.array(clouds.cloud_table[ALIGNMENT_FEATURES])

    def get_feature_names_out(self, input_features: list[str]) -> list[str]:
        return [f"component {index + 1}" for index in range(self.n_components_)]
