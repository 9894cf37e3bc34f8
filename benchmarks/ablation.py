"""The accuracy of the default classifier with each block removed, for `poses` and `collections`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold

import wasserlearn as wl
from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import measure_time
from wasserlearn.embedding.blocks.registry import BLOCKS
from wasserlearn.evaluation.learning_curves import sample_label_set
from wasserlearn.evaluation.methods import make_classifier_method

#: Maps the class indices and one parameter to the labeled indices of each trial.
Splitter = Callable[[np.ndarray, Any], list[np.ndarray]]
#: Maps partial labels, with -1 for unlabeled, to each cloud's class scores.
Method = Callable[[np.ndarray], np.ndarray]


def split_per_class(y: np.ndarray, labels_per_class: int) -> list[np.ndarray]:
    """Label `labels_per_class` random clouds of each class in each trial."""
    rng = np.random.default_rng(2027)
    indices_by_class = [np.flatnonzero(y == class_index) for class_index in range(y.max() + 1)]
    trial_count = 10 if labels_per_class == 1 else 6
    return [
        np.concatenate(
            [rng.permutation(indices)[:labels_per_class] for indices in indices_by_class]
        )
        for _ in range(trial_count)
    ]


def split_by_rate(y: np.ndarray, label_rate: float) -> list[np.ndarray]:
    """Label a random fraction `label_rate` of the clouds in each trial."""
    trial_count = 30 if label_rate < 0.1 else 4
    return [
        np.flatnonzero(sample_label_set(y, label_rate, 2027, trial) >= 0)
        for trial in range(trial_count)
    ]


def split_into_folds(y: np.ndarray, fold_count: int) -> list[np.ndarray]:
    """Label all but one stratified fold in each trial."""
    splitter = StratifiedKFold(fold_count, shuffle=True, random_state=0)
    return [train_indices for train_indices, _ in splitter.split(y, y)]


def _compute_accuracy(method: Method, y: np.ndarray, trials: list[np.ndarray]) -> float:
    """Return the mean accuracy on the unlabeled clouds over `trials`, in percent."""
    accuracies = []
    for labeled_indices in trials:
        is_labeled = np.isin(np.arange(len(y)), labeled_indices)
        predicted = method(np.where(is_labeled, y, -1)).argmax(axis=1)
        accuracies.append(np.mean(predicted[~is_labeled] == y[~is_labeled]))
    return float(100 * np.mean(accuracies))


def _make_ablated_method(
    model: wl.WassersteinClassifier, class_count: int, removed_block: str | None
) -> Method | None:
    """Return the classifier without one block; None if that block is unused or indispensable."""
    blocks = {
        name: values for name, values in model.features_.blocks.items() if name != removed_block
    }
    graph_blocks = set(model.features_.graph_block_names_)
    if removed_block not in {None, *model.features_.scalers, *graph_blocks}:
        return None
    if graph_blocks.isdisjoint(blocks):  # no block would be left to build the graph from
        return None
    return make_classifier_method(
        model.build_feature_set(blocks), model.design_, class_count, model.get_params()
    )


def _make_forest_method(features: np.ndarray, class_count: int) -> Method:
    def fit_predict(partial_y: np.ndarray) -> np.ndarray:
        is_labeled = partial_y >= 0
        forest = RandomForestClassifier(random_state=0, n_jobs=-1)
        forest.fit(features[is_labeled], partial_y[is_labeled])
        return np.eye(class_count)[forest.predict(features)]

    return fit_predict


def print_ablation_header() -> None:
    ablations = (f"No {name}" for name in BLOCKS)
    print_header("Data; labels", "Pose", "Fit", "Default", "Forest", *ablations)


def print_ablation_row(
    name: str,
    clouds: wl.Clouds,
    labels: np.ndarray,
    splitter: Splitter,
    splitter_parameters: Sequence[float],
    **model_parameters: Any,
) -> None:
    """Print the accuracy of the default, of a random forest on quantiles, and of each ablation.

    Each cell has one accuracy for each of `splitter_parameters`.
    """
    classes, y = np.unique(labels, return_inverse=True)
    model = wl.WassersteinClassifier(**model_parameters)
    fit_seconds, _ = measure_time(model.fit_unsupervised, clouds, repeat_seconds=0)
    trial_sets = [splitter(y, parameter) for parameter in splitter_parameters]

    def format_accuracies(method: Method | None) -> str:
        if method is None:
            return ""
        return "; ".join(f"{_compute_accuracy(method, y, trials):.1f}" for trials in trial_sets)

    print_row(
        name,
        model.embedding_.pose_,
        format_duration(fit_seconds),
        format_accuracies(_make_ablated_method(model, len(classes), None)),
        format_accuracies(_make_forest_method(model.features_.blocks["quantiles"], len(classes))),
        *(format_accuracies(_make_ablated_method(model, len(classes), block)) for block in BLOCKS),
    )
