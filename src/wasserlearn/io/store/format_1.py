"""Migration of models from format 1 to format 2."""

from typing import Any

import numpy as np

from wasserlearn.data.state import State, add_prefix, get_substate


def migrate_model(description: dict[str, Any], old: State) -> tuple[dict[str, Any], State]:
    """Migrate a classifier, whose blocks are "transport" and optionally "surface"."""
    block_names, block_sizes = ["transport"], [old["widths"][0]]
    if len(old["widths"]) > 1:
        block_names.append("surface")
        block_sizes.append(old["widths"][1:].sum())
    coordinates: dict[str, Any] = {"n_features_in_": len(old["spreads"])}
    if description["feature_names"]:
        coordinates["feature_names_in_"] = description["feature_names"]
    embedding = {"spreads_": old["spreads"], "block_names_": block_names, "widths_": block_sizes}
    features = {
        "graph_blocks_": block_names,
        "widths_": block_sizes,
        "column_weights_": np.repeat(old["weights"], old["widths"]),
        **{f"graph.{name}_": old[name] for name in ("rows", "neighbours", "distances")},
    }
    if "directions" in old:
        features["graph.spectral_"] = old["directions"]
    learner_name, learner = _migrate_learner(description, old)

    cloud_count = len(old["codes_"])
    state = {
        "codes_": old["codes_"],
        "scores_": old["scores_"],
        # The softmax determines the scores up to a constant, which affects no prediction.
        "held_out_scores_": np.log(np.maximum(old["held_out_"], 1e-300)) / old["sharpness_"],
        "subjects_": np.arange(cloud_count),
        **dict.fromkeys(["batches_", "sizes_"], np.zeros(cloud_count, int)),
        **dict.fromkeys(["grouped_by_", "label_column_"], ""),
        "validation_json_": "null",
        "names_": description["names"],
        "classes_": description["classes"],
        "boxed": np.dtype(description["classes_dtype"]).hasobject,
        "learner_name_": learner_name,
        "inverse_temperature_": old["sharpness_"],
        **add_prefix("embedding", coordinates | embedding),
        **add_prefix("embedding.transport.linear", coordinates | get_substate("embedding", old)),
        **add_prefix("items", features),
        **add_prefix("learner", learner),
    }
    description = {
        "estimator": "WassersteinClassifier",
        "parameters": description["parameters"] | {"pose": "fixed"},
        "reading": description["reading"],
    }
    return description, {key: np.asarray(value) for key, value in state.items()}


def _migrate_learner(description: dict[str, Any], old: State) -> tuple[str, State]:
    if len(old["coefficients_"]):
        mean = np.zeros(len(description["classes"]))
        return "kernel", {"mean_": mean, "coefficients_": old["coefficients_"]}
    name = "poisson" if description["parameters"]["learner"] == "poisson" else "laplace"
    return name, {"scores_": old["scores_"]}
