"""The interface through which embedding, storage and reports treat a kind of item."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.metric import PointFeatures


class DisplayNames(NamedTuple):
    """The nouns that reports use: for one item, for several, for a coordinate and for a point."""

    item: str
    items: str
    marker: str = "measure"
    point: str = "point"


class DescriptorOptions(NamedTuple):
    """What an embedding requires of the descriptors."""

    #: Whether they must be invariant to bending, and not only to rigid motion.
    isometry_invariant: bool
    #: Whether they keep the item's size.
    is_scale_sensitive: bool
    #: Whether the embedding uses the points' coordinates as well.
    uses_coordinates: bool
    #: The result of `ItemKind.fit_categories`.
    categories: np.ndarray


class ItemKind:
    """A kind of item: its topology, its descriptors and its default invariance.

    A subclass sets `topology_type` and `display_names`, implements `compute_item_descriptors`, and
    is registered in `KINDS`. Instances hold no state.
    """

    #: The NamedTuple of arrays that each item has in `Clouds.topologies`. Its field names are
    #: stored keys.
    topology_type: ClassVar[Any]
    display_names: ClassVar[DisplayNames]

    #: Whether the coordinates are known to be positions in the plane or in space.
    is_spatial: ClassVar[bool] = True
    #: Whether the parameter `pose` applies. If not, items are embedded in their default pose.
    has_pose: ClassVar[bool] = True
    #: Whether pose="any" rotates 2-D and 3-D items onto templates. If not, it uses descriptors.
    supports_alignment: ClassVar[bool] = True
    #: Whether descriptors are computed even where the pose does not require them.
    always_uses_descriptors: ClassVar[bool] = True
    #: Whether the descriptors describe the item's shape or structure, not its composition.
    has_shape_descriptors: ClassVar[bool] = True
    #: Whether the topology stays valid for a subsample of the points.
    supports_subsampling: ClassVar[bool] = False
    #: Whether the topology gives accurate geodesic distances for every item.
    has_reliable_geodesics: ClassVar[bool] = True
    #: The weight in the neighbor graph of the features that come from rigid alignment.
    alignment_weight: ClassVar[float] = 1.0
    #: Whether the second coordinate increases downward, as in an image.
    y_axis_points_down: ClassVar[bool] = False
    #: Whether the categories of `fit_categories` are the clouds' `point_types`.
    uses_point_types: ClassVar[bool] = False

    def accepts_clouds(self, clouds: Clouds) -> bool:
        """Test whether `clouds` are of this kind."""
        topology_type = type(clouds.topologies[0]) if clouds.topologies else None
        return topology_type is self.topology_type

    def get_default_pose(self, is_normalized_shape: bool) -> str | None:
        """Return the pose for pose="auto", or None to infer it from the items' orientations.

        `is_normalized_shape` is True if the items are 2-D or 3-D and `normalize` removes size.
        """
        return None

    def is_compatible(self, other: "ItemKind") -> bool:
        """Test whether an embedding fitted on this kind can transform the kind `other`."""
        return type(other) is type(self)

    def check_points(self, clouds: Clouds, categories: np.ndarray) -> None:
        """Reject `clouds` if they lack a point column that the fitted items had."""

    def has_connected_meshes(self, sample: Clouds) -> bool:
        """Test whether most items of `sample` are connected meshes, which may be articulated."""
        return False

    def fit_categories(self, sample: Clouds) -> np.ndarray:
        """Return the point labels of `sample`, as strings, that each get a descriptor."""
        return np.empty(0, object)

    def compute_item_descriptors(
        self, points: np.ndarray, weights: np.ndarray, topology: Any, options: DescriptorOptions
    ) -> tuple[PointFeatures, np.ndarray]:
        """Compute the descriptors of one item, from its `(m, d)` points and `(m,)` weights.

        Returns an `(m,)` array for each descriptor's name, and the weights that go with them.
        """
        raise NotImplementedError

    def compute_descriptors(
        self, clouds: Clouds, options: DescriptorOptions
    ) -> tuple[PointFeatures, np.ndarray]:
        """Compute the descriptors and weights of all points of `clouds`, concatenated."""
        topologies = clouds.topologies or [None] * len(clouds)
        weights = np.split(get_point_weights(clouds), clouds.offsets[1:-1])
        results = [
            self.compute_item_descriptors(
                np.asarray(points, float), item_weights, topology, options
            )
            for points, item_weights, topology in zip(clouds, weights, topologies, strict=True)
        ]
        item_descriptors, new_weights = zip(*results, strict=True)
        descriptors = {
            name: np.concatenate([columns[name] for columns in item_descriptors])
            for name in item_descriptors[0]
        }
        return descriptors, np.concatenate(new_weights)


def get_point_weights(clouds: Clouds) -> np.ndarray:
    """Return the weight of every point of `clouds`; ones if they have no weights."""
    return np.ones(len(clouds.points)) if clouds.point_weights is None else clouds.point_weights
