"""Migration of clouds and models from format 2 to format 3."""

import json
import re
from typing import Any

import numpy as np

from wasserlearn.data.codes import encode_rare_levels
from wasserlearn.data.state import State, add_prefix, get_substate
from wasserlearn.data.study_design import StudyDesign, build_study_design
from wasserlearn.io.store.format_2_embedding import migrate_embedding, migrate_preprocessor

_RENAMED_KEYS = {
    "boxed": "classes_are_objects_",
    "std_": "residual_std_",
    "items.graph_blocks_": "items.graph_block_names_",
    "items.widths_": "items.block_sizes_",
    "items.described_": "items.has_descriptors_",
    "items.graph.rows_": "items.graph.features_",
    "items.graph.neighbours_": "items.graph.neighbor_indices_",
    "items.graph.spectral_": "items.graph.spectral_embedding_",
    "learner.coefficients_": "learner.dual_coef_",
    "learner.slopes_": "learner.coef_",
    "learner.slope_": "learner.shrinkage_",
    "learner.weights_": "learner.kernel_weights_",
    "learner.factors_": "learner.kernel_amplitudes_",
    "learner.stretches_": "learner.ard_scales_",
}
_RENAMED_PCA_KEYS = {"centre_": "mean_", "axes_": "components_"}
#: Format 3 derives these from the outcome, or stores them in the study design.
_REMOVED_KEYS = (
    *("transduction_", "transduction_std_", "learner.known_", "learner.are_classes_"),
    *("subjects_", "batches_", "grouped_by_"),
)
_MAX_BALANCED_CLASSES = 10


def migrate_clouds(arrays: dict[str, Any]) -> dict[str, Any]:
    """Migrate one chunk of clouds. Format 1 has a subset of its keys."""
    arrays = {"provenance" if name == "facts" else name: array for name, array in arrays.items()}
    return migrate_preprocessor(arrays)


def _rename_key(key: str) -> str:
    if match := re.fullmatch(r"items\.compression\.(\w+)\.(\w+)", key):
        return f"items.pca.{match[1]}.{_RENAMED_PCA_KEYS[match[2]]}"
    return _RENAMED_KEYS.get(key, key)


def migrate_model(description: dict[str, Any], old: State) -> tuple[dict[str, Any], State]:
    """Migrate the description and the state of a model."""
    state = {
        _rename_key(key): array
        for key, array in old.items()
        if key not in _REMOVED_KEYS and not key.startswith("embedding.")
    }
    state |= add_prefix("embedding", migrate_embedding(get_substate("embedding", old)))
    state["seed_"] = np.array(0)
    state["items.graph.content_order_"] = np.arange(len(old["names_"]))
    state.setdefault("items.has_descriptors_", np.array(False))
    learner_name = str(old["learner_name_"])
    if learner_name == "gaussian_process":
        state["learner.covariate_coef_"] = np.zeros((1, len(old["learner.mean_"])))
        state["learner.support_"] = old["learner.known_"]
        if not state["learner.ard_scales_"].ndim:  # the scalar 1 stood for no scales
            del state["learner.ard_scales_"]
    if "classes_" in old:
        has_few_classes = len(old["classes_"]) <= _MAX_BALANCED_CLASSES
        state["is_balanced_"] = np.array(
            learner_name == "balanced_laplace"
            or (learner_name == "gaussian_process" and has_few_classes)
        )
    validation = json.loads(str(old["validation_json_"]))
    state |= add_prefix("design", _migrate_design(old, validation or {}).get_state())
    state["validation_json_"] = np.array(json.dumps(validation))
    return description, state


def _migrate_design(old: State, validation: dict[str, Any]) -> StudyDesign:
    """Build the study design, and replace the rare batch names in `validation` by codes."""
    design = build_study_design(len(old["names_"]), get_substate("metadata", old))
    design.groups, design.group_column = old["subjects_"], str(old["grouped_by_"])
    design.groups_are_resolved, design.is_group_missing = True, np.zeros(len(design), bool)
    if not validation.get("batched_by"):
        return design
    design.batches, design.batch_column = old["batches_"], validation["batched_by"]
    # Format 2 kept the names of the batches only as the keys of "by_batch".
    names = np.arange(design.batches.max() + 1).astype(str).astype(object)
    by_batch = validation.get("by_batch", {})
    tested_batches = _find_tested_batches(old) if by_batch else np.empty(0, int)
    names[tested_batches] = list(by_batch)
    design.batch_names = encode_rare_levels(names, design.batches, design.groups)
    if by_batch:
        tested_names = design.batch_names[tested_batches].tolist()
        validation["by_batch"] = dict(zip(tested_names, by_batch.values(), strict=True))
    return design


def _find_tested_batches(old: State) -> np.ndarray:
    """Return the batches with a labeled cloud, not counting classes that have only one subject."""
    if "values_" in old:
        return np.unique(old["batches_"][~np.isnan(old["values_"])])
    codes = old["codes_"]
    tested_codes = [c for c in np.unique(codes[codes >= 0]) if np.ptp(old["subjects_"][codes == c])]
    return np.unique(old["batches_"][np.isin(codes, tested_codes)])
