"""The prediction tasks of `wide`: their data, their splits and their metrics."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

import wasserlearn as wl

FOLD_COUNT = 5
_SEED_COUNT = 2
_MAX_CLOUDS = 800
_POSITION_COLUMNS = ["x", "y"]
_TIME_BLOCK_COUNT = 10

#: Maps the training indices to the class scores, or the estimates, of all clouds.
Method = Callable[[np.ndarray], np.ndarray]
#: The metric of each split, by the value of `few_labels`.
SplitMetrics = dict[bool, np.ndarray]


class Task(NamedTuple):
    """An NPZ file of the data directory, without its suffix, and the array to predict.

    With a `time_column`, the folds keep blocks of consecutive samples together.
    """

    path: str
    label_column: str = "labels"
    time_column: str | None = None


class Dataset(NamedTuple):
    """Clouds without metadata, their class indices or float values, and their subjects."""

    clouds: wl.Clouds
    y: np.ndarray
    groups: np.ndarray

    @property
    def has_classes(self) -> bool:
        return self.y.dtype.kind == "i"


CLASSIFICATION_TASKS = {
    "AML": Task("cohorts/flowcap_aml_tube6"),
    "HEU, stimulus": Task("cohorts/flowcap_heu", "stimulus"),
    "HIV": Task("cohorts/hiv_bcells"),
    "Lung": Task("cohorts/lung_vectra"),
    "Ovarian": Task("cohorts/ovarian_vectra"),
    "Ki67": Task("cohorts/ki67_breast"),
    "Glucose, diabetes type": Task("wearables/shanghai_cgm"),
    "Musk 1": Task("bags/musk1"),
    "Musk 2": Task("bags/musk2"),
    "Elephant": Task("bags/elephant"),
    "UCSB breast": Task("bags/ucsb_breast"),
    "Corel, African": Task("bags/corel_african"),
}
REGRESSION_TASKS = {
    "Glucose, HbA1c": Task("wearables/shanghai_cgm", "target"),
    "Cooling water, diversity": Task("cohorts/cooling_water_microbiota", "target", "day"),
    "NHANES, age": Task("wearables/nhanes_activity", "age"),
}
TUNING_TASKS = {
    "Kidney": Task("cohorts/kidney_tubules"),
    "Melanoma": Task("cohorts/melanoma_scrna"),
    "Crohn": Task("cohorts/crohn_microbiota"),
    "NK": Task("cohorts/nk_cmv"),
}


def read_dataset(data_directory: Path, task: Task) -> Dataset:
    """Read a random subset of at most `_MAX_CLOUDS` labeled clouds, without positions."""
    with np.load(data_directory / f"{task.path}.npz") as arrays:
        points = arrays["points"][:, ~np.isin(arrays["feature_names"], _POSITION_COLUMNS)]
        clouds = wl.Clouds(np.split(points, np.cumsum(arrays["sizes"])[:-1]))
        y, groups = arrays[task.label_column], arrays.get("group", np.arange(len(clouds)))
        if task.time_column:
            times = np.unique(arrays[task.time_column], return_inverse=True)[1]
            groups = times * _TIME_BLOCK_COUNT // (times.max() + 1)
    y = np.unique(y, return_inverse=True)[1] if y.dtype.kind == "U" else y.astype(float)
    labeled_indices = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(y)))
    indices = np.sort(labeled_indices[:_MAX_CLOUDS])
    return Dataset(clouds[indices], y[indices], groups[indices])


def _iter_splits(dataset: Dataset, few_labels: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield training and test indices that both have every class. `few_labels` swaps the two."""
    strata = dataset.y if dataset.has_classes else np.zeros(len(dataset.y), int)
    for seed in range(_SEED_COUNT):
        splitter = StratifiedGroupKFold(FOLD_COUNT, shuffle=True, random_state=seed)
        for other_folds, fold in splitter.split(strata, strata, dataset.groups):
            if set(strata[fold]) == set(strata[other_folds]):
                yield (fold, other_folds) if few_labels else (other_folds, fold)


def _compute_metric(dataset: Dataset, test_indices: np.ndarray, scores: np.ndarray) -> float:
    """Return the macro-averaged one-vs-rest AUC, or R² relative to the variance of all values."""
    y, scores = dataset.y[test_indices], scores[test_indices]
    if dataset.has_classes:
        return roc_auc_score(np.eye(scores.shape[1])[y], scores)
    return 1 - np.mean((y - scores) ** 2) / dataset.y.var()


def cross_validate_method(method: Method, dataset: Dataset) -> SplitMetrics:
    """Return the AUC or R² of each split, in percent, with most labels and with few."""
    metrics = {}
    for few_labels in False, True:
        splits = _iter_splits(dataset, few_labels)
        values = [_compute_metric(dataset, test, method(train)) for train, test in splits]
        metrics[few_labels] = 100 * np.array(values)
    return metrics
