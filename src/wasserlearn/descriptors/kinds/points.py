"""Point clouds without a topology."""

from typing import Any, ClassVar

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.geodesics import compute_geodesic_descriptors
from wasserlearn.descriptors.kinds.base import DescriptorOptions, DisplayNames, ItemKind
from wasserlearn.descriptors.metric import PointFeatures, compute_euclidean_descriptors
from wasserlearn.descriptors.tissue import check_types, fit_type_names


class PointKind(ItemKind):
    """Points alone: the cells of a sample, or a shape if `normalize` or `pose` says so."""

    topology_type: ClassVar[Any] = None
    display_names = DisplayNames("sample", "samples", marker="marker")
    is_spatial = False
    always_uses_descriptors = False
    supports_subsampling = True
    uses_point_types = True
    has_reliable_geodesics = False  # paths follow a neighbor graph, or cross gaps in a mesh

    def get_default_pose(self, is_normalized_shape: bool) -> str | None:
        return None if is_normalized_shape else "fixed"

    def is_compatible(self, other: ItemKind) -> bool:
        return isinstance(other, PointKind)  # meshes and points have the same descriptors

    def fit_categories(self, sample: Clouds) -> np.ndarray:
        return fit_type_names(sample)

    def check_points(self, clouds: Clouds, categories: np.ndarray) -> None:
        if len(categories):
            check_types(clouds, categories)

    def compute_item_descriptors(
        self, points: np.ndarray, weights: np.ndarray, topology: Any, options: DescriptorOptions
    ) -> tuple[PointFeatures, np.ndarray]:
        if options.isometry_invariant or options.uses_coordinates:
            descriptors, area_weights, length_scale = compute_geodesic_descriptors(
                points, weights, topology
            )
            if not options.uses_coordinates:
                weights = area_weights * (weights.sum() / area_weights.sum())
        else:
            descriptors, _, length_scale = compute_euclidean_descriptors(points, weights)
        if options.is_scale_sensitive:
            descriptors = descriptors | {"log size": np.full(len(points), np.log(length_scale))}
        return descriptors, weights
