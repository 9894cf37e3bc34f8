"""Silhouettes, as closed contours in the plane."""

import numpy as np

from wasserlearn.descriptors.kinds.base import DescriptorOptions, DisplayNames, ItemKind
from wasserlearn.descriptors.metric import PointFeatures
from wasserlearn.descriptors.outlines import Outline, compute_outline_descriptors


class SilhouetteKind(ItemKind):
    """The contours of a binary image."""

    topology_type = Outline
    display_names = DisplayNames("silhouette", "silhouettes")
    alignment_weight = 0.5
    y_axis_points_down = True

    def compute_item_descriptors(
        self, points: np.ndarray, weights: np.ndarray, topology: Outline, options: DescriptorOptions
    ) -> tuple[PointFeatures, np.ndarray]:
        descriptors = compute_outline_descriptors(
            points, topology, options.isometry_invariant, options.is_scale_sensitive
        )
        return descriptors, weights
