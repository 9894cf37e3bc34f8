"""Neurons, as trees of traced nodes."""

import numpy as np

from wasserlearn.descriptors.kinds.base import DescriptorOptions, DisplayNames, ItemKind
from wasserlearn.descriptors.metric import PointFeatures
from wasserlearn.descriptors.neurons import Neuron, compute_neuron_descriptors


class NeuronKind(ItemKind):
    """A traced neuron. It has no surface to align, so by default only its descriptors count."""

    topology_type = Neuron
    display_names = DisplayNames("neuron", "neurons")
    supports_alignment = False

    def get_default_pose(self, is_normalized_shape: bool) -> str | None:
        return "any"

    def compute_item_descriptors(
        self, points: np.ndarray, weights: np.ndarray, topology: Neuron, options: DescriptorOptions
    ) -> tuple[PointFeatures, np.ndarray]:
        descriptors = compute_neuron_descriptors(
            points, topology, options.isometry_invariant, options.is_scale_sensitive
        )
        return descriptors, weights
