"""The blocks of a tissue image's arrangement: how its types mix, and how its markers cluster."""

from itertools import combinations_with_replacement

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.kinds.tissue import TissueKind
from wasserlearn.descriptors.tissue import (
    compute_autocorrelations,
    compute_log_ratios,
    count_neighbor_pairs,
)
from wasserlearn.embedding.blocks.base import Block
from wasserlearn.embedding.blocks.point_types import TypeBlock
from wasserlearn.embedding.pose import PoseNormalizer


class ColocalizationBlock(TypeBlock):
    """The neighbor enrichment of each pair of types; 0 if the image lacks one of them."""

    view_count = 1
    linear_transform = "values"
    input_columns = "descriptors"  # one for each type, to which the features are attributed

    def is_applicable(self, pose_normalizer: PoseNormalizer) -> bool:
        return len(self.type_names) > 1 and isinstance(pose_normalizer.kind, TissueKind)

    def transform(self, clouds: Clouds) -> np.ndarray:
        enrichment = compute_log_ratios(*count_neighbor_pairs(clouds, self.type_names))
        return enrichment[:, *np.triu_indices(len(self.type_names))]

    def get_feature_names_out(self, input_features: list[str]) -> list[str]:
        pairs = combinations_with_replacement(self.type_names, 2)
        return [f"{first} with {second}" for first, second in pairs]

    def get_column_attributions(self, dimension: int) -> np.ndarray:
        return np.eye(dimension)[np.array(np.triu_indices(dimension))].mean(axis=0)


class AutocorrelationBlock(Block):
    """The spatial autocorrelation of each marker, as Moran's I."""

    input_columns = "coordinates"

    def is_applicable(self, pose_normalizer: PoseNormalizer) -> bool:
        return pose_normalizer.uses_coordinates_ and isinstance(pose_normalizer.kind, TissueKind)

    def transform(self, clouds: Clouds) -> np.ndarray:
        return compute_autocorrelations(clouds)

    def get_feature_names_out(self, input_features: list[str]) -> list[str]:
        return input_features

    def get_column_attributions(self, dimension: int) -> np.ndarray:
        return np.eye(dimension)
