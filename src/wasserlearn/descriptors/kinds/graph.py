"""Graphs, whose points are their nodes."""

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.kinds.base import (
    DescriptorOptions,
    DisplayNames,
    ItemKind,
    get_point_weights,
)
from wasserlearn.descriptors.metric import PointFeatures
from wasserlearn.descriptors.networks import (
    Network,
    compute_network_descriptors,
    find_frequent_node_labels,
)


class GraphKind(ItemKind):
    """A graph with optional node and edge labels. Its coordinates are node attributes."""

    topology_type = Network
    display_names = DisplayNames("graph", "graphs", point="node")
    is_spatial = False
    has_pose = False
    supports_alignment = False

    def get_default_pose(self, is_normalized_shape: bool) -> str:
        return "any"

    def fit_categories(self, sample: Clouds) -> np.ndarray:
        return find_frequent_node_labels(sample).astype(object)

    def compute_descriptors(
        self, clouds: Clouds, options: DescriptorOptions
    ) -> tuple[PointFeatures, np.ndarray]:
        # Graphs are small and many, so all are processed at once as their disjoint union.
        descriptors = compute_network_descriptors(
            clouds, options.categories, options.is_scale_sensitive
        )
        return descriptors, get_point_weights(clouds)
