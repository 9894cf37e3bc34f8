"""Migration of the embeddings' states from format 2 to format 3.

Format 2 omitted attributes that had their class's default, and format 1 has fewer still. Format 3
stores every declared key, so the defaults are filled in here.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from wasserlearn.data.state import State, add_prefix, get_substate

_PREPROCESSOR_KEYS = {
    "are_counts_": "pca.normalizes_counts_",
    "genes_": "pca.gene_indices_",
    "means_": "pca.mean_",
    "spreads_": "pca.scale_",
    "loadings_": "pca.loadings_",
}
_POSE_KEYS = {
    "assumed_": "invariance_",
    "is_guess_": "is_inferred_",
    "are_whole_": "meshes_are_connected_",
    "has_places_": "uses_coordinates_",
    "is_aligning_": "uses_alignment_",
    "names_": "descriptor_names_",
    "labels_": "categories_",
    "alignment.basis_": "alignment.pca_basis_",
    "alignment.centre_": "alignment.kernel_mean_",
    "alignment.axes_": "alignment.kernel_pca_basis_",
}
_POSE_DEFAULTS = {
    "kind_": "points",
    "invariance_": "fixed",
    "is_inferred_": False,
    "meshes_are_connected_": False,
    "uses_coordinates_": True,
    "uses_alignment_": False,
    "descriptor_names_": np.empty(0, str),
    "categories_": np.empty(0, str),
}
_TRANSPORT_KEYS = {
    "summary.origin_": "quantizer.center_",
    "summary.unit_": "quantizer.scale_",
    "summary.centres_": "quantizer.cluster_centers_",
}
_RIGID_KEYS = {"width_": "n_components_"}
_ABUNDANCE_KEYS = {
    "origin_": "mean_",
    "units_": "scale_",
    "pool_": "training_points_",
    "centres_": "cluster_centers_",
    "starts_": "partition_offsets_",
}


def _rename_keys(state: State, new_keys: Mapping[str, str]) -> State:
    return {new_keys.get(key, key): array for key, array in state.items()}


def _add_defaults(state: State, defaults: Mapping[str, Any]) -> State:
    return {key: np.asarray(value) for key, value in defaults.items()} | state


def _migrate_component(state: State, prefix: str, migrate: Callable[[State], State]) -> State:
    """Apply `migrate` to the entries under `prefix`, and keep the others unchanged."""
    others = {key: array for key, array in state.items() if not key.startswith(f"{prefix}.")}
    return others | add_prefix(prefix, migrate(get_substate(prefix, state)))


def _migrate_anndata_preprocessor(state: State) -> State:
    if not state:
        return state
    defaults = {"uses_pca_": "loadings_" in state, "cloud_column_": ""}
    return _add_defaults(_rename_keys(state, _PREPROCESSOR_KEYS), defaults)


def _migrate_pose(state: State) -> State:
    return _add_defaults(_rename_keys(state, _POSE_KEYS), _POSE_DEFAULTS)


def _migrate_transport_block(state: State) -> State:
    state = _migrate_component(state, "linear", migrate_linear_embedding)
    defaults = {"is_quantized_": "summary.centres_" in state}
    return _add_defaults(_rename_keys(state, _TRANSPORT_KEYS), defaults)


#: The blocks of format 2 that have a state.
_BLOCK_MIGRATIONS: dict[str, Callable[[State], State]] = {
    "transport": _migrate_transport_block,
    "intrinsic": _migrate_transport_block,
    "rigid": lambda state: _rename_keys(state, _RIGID_KEYS),
    "abundances": lambda state: _rename_keys(state, _ABUNDANCE_KEYS),
}


def migrate_preprocessor(state: State) -> State:
    """Migrate the keys "cells.*" among `state`, and return the other entries unchanged."""
    return _migrate_component(state, "cells", _migrate_anndata_preprocessor)


def migrate_linear_embedding(state: State) -> State:
    """Migrate the state of a `LinearOT` or a `LinearHK`. Format 1 has a subset of its keys."""
    defaults = {"n_features_in_": state["reference_"].shape[1]}
    return _add_defaults(migrate_preprocessor(state), defaults)


def migrate_embedding(state: State) -> State:
    """Migrate the state of a `CloudEmbedding`."""
    state = _migrate_component(migrate_preprocessor(state), "pose", _migrate_pose)
    for name, migrate in _BLOCK_MIGRATIONS.items():
        if name in state["block_names_"]:
            state = _migrate_component(state, name, migrate)
    return state
