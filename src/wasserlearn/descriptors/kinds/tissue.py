"""Cells that are described by their type alone, and cells with a position in a tissue."""

import numpy as np
from sklearn.preprocessing import normalize

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.columns import get_coordinate_names
from wasserlearn.descriptors.kinds.base import DescriptorOptions, DisplayNames, get_point_weights
from wasserlearn.descriptors.kinds.points import PointKind
from wasserlearn.descriptors.metric import PointFeatures
from wasserlearn.descriptors.tissue import compute_neighborhood_means, encode_types
from wasserlearn.errors import InputError


class TypeOnlyKind(PointKind):
    """Points that have a type and no coordinate. Their descriptors are the one-hot encoding."""

    has_pose = False
    supports_alignment = False
    always_uses_descriptors = True
    has_shape_descriptors = False
    has_reliable_geodesics = True  # gives the transport of the descriptors its full weight

    def accepts_clouds(self, clouds: Clouds) -> bool:
        return clouds.dimension == 0

    def get_default_pose(self, is_normalized_shape: bool) -> str:
        return "fixed"

    def fit_categories(self, sample: Clouds) -> np.ndarray:
        type_names = super().fit_categories(sample)
        if not (len(type_names) or sample.dimension):
            raise InputError("The points have no coordinates, and all their types are missing.")
        return type_names

    def compute_descriptors(
        self, clouds: Clouds, options: DescriptorOptions
    ) -> tuple[PointFeatures, np.ndarray]:
        indicators = encode_types(clouds.point_types, options.categories)
        return dict(zip(options.categories, indicators.T, strict=True)), get_point_weights(clouds)


class TissueKind(TypeOnlyKind):
    """An image of a tissue. A cell's descriptors are the shares of the types in its neighborhood.

    Without types, they are the means of the markers over that neighborhood.
    """

    display_names = DisplayNames("image", "images", marker="feature", point="cell")
    supports_subsampling = False

    def accepts_clouds(self, clouds: Clouds) -> bool:
        return clouds.positions is not None

    def check_points(self, clouds: Clouds, categories: np.ndarray) -> None:
        super().check_points(clouds, categories)
        if clouds.positions is None:
            raise InputError(
                "The fitted clouds had a position for each point, but these have none. Set "
                "`position_columns` when reading them."
            )

    def compute_descriptors(
        self, clouds: Clouds, options: DescriptorOptions
    ) -> tuple[PointFeatures, np.ndarray]:
        if len(options.categories):
            names = list(options.categories)
            indicators = encode_types(clouds.point_types, options.categories)
            shares = normalize(compute_neighborhood_means(clouds, indicators), "l1", copy=False)
            values = np.sqrt(shares)  # which stabilizes the variance of a share
        else:
            names = get_coordinate_names(clouds.feature_names, clouds.dimension)
            values = compute_neighborhood_means(clouds, clouds.points)
        descriptors = {
            f"{name} nearby": column for name, column in zip(names, values.T, strict=True)
        }
        return descriptors, get_point_weights(clouds)
