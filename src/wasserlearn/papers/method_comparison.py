"""The default classifier against the paper's method, with an ablation of its learner and blocks.

`codes` are each cloud's true class index, and a label set is the same with -1 for the unlabeled.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from wasserlearn.data.outcomes.class_labels import UNLABELED
from wasserlearn.data.seeds import make_rng
from wasserlearn.estimators.classifier import WassersteinClassifier
from wasserlearn.evaluation.learning_curves import (
    Method,
    make_laplace_method,
    run_trial,
    sample_label_set,
)
from wasserlearn.evaluation.methods import make_classifier_method
from wasserlearn.evaluation.trial_tables import compute_calibration_error, summarize_trials
from wasserlearn.learning.active import select_by_variance_reduction

_QUERY_ROUND_COUNT = 3
#: Calibration is measured only for label rates strictly between these.
_MIN_CALIBRATION_RATE = 0.03
_MAX_CALIBRATION_RATE = 0.3


def _make_label_set(codes: np.ndarray, labeled_indices: Any) -> np.ndarray:
    label_set = np.full(len(codes), UNLABELED)
    label_set[labeled_indices] = codes[labeled_indices]
    return label_set


def _mask_training_groups(
    codes: np.ndarray, label_set: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Exclude from scoring the unlabeled clouds of every group that has a labeled cloud."""
    is_labeled = label_set != UNLABELED
    return np.where(np.isin(groups, groups[is_labeled]) & ~is_labeled, UNLABELED, codes)


def _run_active_learning(
    model: WassersteinClassifier, codes: np.ndarray, label_count: int
) -> np.ndarray:
    """Return a label set of which half is selected without labels, and half by `suggest`."""
    cloud_count = len(codes)
    round_size = label_count // (2 * _QUERY_ROUND_COUNT)
    labeled_indices = select_by_variance_reduction(
        model.features_.graph,
        np.zeros(cloud_count, bool),
        np.ones(cloud_count),
        label_count - round_size * _QUERY_ROUND_COUNT,
    )
    for _ in range(_QUERY_ROUND_COUNT):
        model.relabel(_make_label_set(codes, labeled_indices))
        labeled_indices = np.append(labeled_indices, model.suggest(round_size))
    return _make_label_set(codes, labeled_indices)


def _sample_label_sets(
    model: WassersteinClassifier,
    codes: np.ndarray,
    is_training: np.ndarray,
    settings: Mapping[str, Any],
    seed: int,
) -> dict[str, list[np.ndarray]]:
    """Return the label sets of each sampling scheme, by the scheme's name."""
    class_members = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    trials = range(settings["trials"])
    rng = make_rng(seed, "one a class")
    label_sets = {
        "one a class": [
            _make_label_set(codes, [rng.choice(members) for members in class_members])
            for _ in trials
        ]
    }
    for rate in settings["label_rates"]:
        label_sets[f"{100 * rate:g}%"] = [
            sample_label_set(codes, rate, seed, trial, design=model.design_) for trial in trials
        ]
    if rate := settings["suggested_rate"]:
        label_set = _run_active_learning(model, codes, round(rate * len(codes)))
        label_sets[f"{100 * rate:g}%, suggested"] = [label_set]
    if 0 < is_training.mean() < 1:
        label_sets["official split"] = [_make_label_set(codes, is_training)]
    return label_sets


def _build_methods(
    model: WassersteinClassifier, paper_graph: csr_array, class_count: int
) -> dict[str, Method]:
    features, parameters = model.features_, model.get_params()
    methods = {
        "paper": make_laplace_method(paper_graph, class_count),
        "default": make_classifier_method(features, model.design_, class_count, parameters),
    }
    for learner_name in ("Laplace", "Poisson"):
        methods[f"default with {learner_name} learning"] = make_classifier_method(
            features, model.design_, class_count, parameters | {"learner": learner_name.lower()}
        )
    for omitted_name in features.blocks:
        blocks = {name: block for name, block in features.blocks.items() if name != omitted_name}
        if blocks.keys() & set(features.graph_block_names_):
            methods[f"default without {omitted_name}"] = make_classifier_method(
                model.build_feature_set(blocks), model.design_, class_count, parameters
            )
    return methods


def _measure_calibration_error(
    model: WassersteinClassifier, scored_codes: np.ndarray, label_set: np.ndarray
) -> float:
    is_held_out = (label_set == UNLABELED) & (scored_codes != UNLABELED)
    probabilities = model.relabel(label_set).label_distributions_[is_held_out]
    is_correct = probabilities.argmax(axis=1) == scored_codes[is_held_out]
    return compute_calibration_error(probabilities.max(axis=1), is_correct)


def compare_methods(
    model: WassersteinClassifier,
    paper_graph: csr_array,
    is_training: np.ndarray,
    settings: Mapping[str, Any],
    seed: int,
) -> pd.DataFrame:
    """Return the accuracy of each method under each scheme of sampling labels.

    `model` must be fitted on all labels, and is relabeled in place. `is_training` marks the data
    set's official training split, and `settings` are a study's `comparison`.
    """
    codes, groups = model.codes_, model.design_.groups
    records = []
    # The warning about unreached clouds is redundant here, since the table counts them.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        schemes = _sample_label_sets(model, codes, is_training, settings, seed)
        for method_name, method in _build_methods(model, paper_graph, codes.max() + 1).items():
            for scheme_name, label_sets in schemes.items():
                trials = [
                    (_mask_training_groups(codes, label_set, groups), label_set)
                    for label_set in label_sets
                ]
                results = np.array([run_trial(method, *trial) for trial in trials])
                rate = np.mean(label_sets[0] != UNLABELED)
                record = {"recipe": method_name, "labels": scheme_name, "label_rate": rate}
                record |= summarize_trials(results)
                if (
                    method_name == "default"
                    and _MIN_CALIBRATION_RATE < rate < _MAX_CALIBRATION_RATE
                ):
                    errors = [_measure_calibration_error(model, *trial) for trial in trials]
                    record["calibration_error"] = np.mean(errors)
                records.append(record)
    return pd.DataFrame(records)
