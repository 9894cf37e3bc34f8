"""The registry of the kinds of item."""

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.kinds.base import ItemKind
from wasserlearn.descriptors.kinds.graph import GraphKind
from wasserlearn.descriptors.kinds.mesh import MeshKind
from wasserlearn.descriptors.kinds.neuron import NeuronKind
from wasserlearn.descriptors.kinds.points import PointKind
from wasserlearn.descriptors.kinds.silhouette import SilhouetteKind
from wasserlearn.descriptors.kinds.tissue import TissueKind, TypeOnlyKind

#: Every kind by its name. The names are stored in models and in files of clouds.
KINDS: dict[str, ItemKind] = {
    "points": PointKind(),
    "types": TypeOnlyKind(),
    "tissue": TissueKind(),
    "meshes": MeshKind(),
    "neurons": NeuronKind(),
    "silhouettes": SilhouetteKind(),
    "graphs": GraphKind(),
}


def get_kind_name(clouds: Clouds) -> str:
    """Return the key of the last of `KINDS` that the clouds match; by default "points"."""
    return next(
        (name for name, kind in reversed(KINDS.items()) if kind.accepts_clouds(clouds)), "points"
    )
