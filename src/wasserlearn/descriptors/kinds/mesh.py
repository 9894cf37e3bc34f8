"""Points sampled from a triangle mesh."""

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.geodesics import is_connected_surface
from wasserlearn.descriptors.kinds.base import DisplayNames
from wasserlearn.descriptors.kinds.points import PointKind
from wasserlearn.descriptors.meshes import Surface

_MAX_TESTED_MESHES = 32
_MIN_CONNECTED_FRACTION = 0.75


class MeshKind(PointKind):
    """A surface. It has the descriptors of points, with geodesics that follow its faces."""

    topology_type = Surface
    display_names = DisplayNames("shape", "shapes")
    is_spatial = True

    def get_default_pose(self, is_normalized_shape: bool) -> str | None:
        return None

    def has_connected_meshes(self, sample: Clouds) -> bool:
        meshes = sample.topologies[:_MAX_TESTED_MESHES]
        return bool(sum(map(is_connected_surface, meshes)) > _MIN_CONNECTED_FRACTION * len(meshes))
