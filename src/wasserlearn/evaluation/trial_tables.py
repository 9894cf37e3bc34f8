"""Summary tables of the confusion counts of repeated trials."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wasserlearn.data.outcomes.class_labels import UNLABELED

#: The `confusions` and `aucs` of one setting, with its `classes`, `method`, `k` and `label_rate`.
Trials = Mapping[str, np.ndarray]


def count_confusions(
    codes: np.ndarray,
    training_codes: np.ndarray,
    predicted_codes: np.ndarray,
    class_count: int | None = None,
) -> np.ndarray:
    """Count true by predicted class over the hidden labels, and last those not predicted."""
    is_hidden = (codes != UNLABELED) & (training_codes == UNLABELED)
    class_count = class_count or codes.max() + 1
    counts = np.zeros((class_count, class_count + 1), np.int64)
    np.add.at(counts, (codes[is_hidden], predicted_codes[is_hidden]), 1)
    return counts


def compute_ci_half_width(values: np.ndarray) -> float:
    """Return half the width of Student's 95% interval for the mean."""
    if len(values) < 2:
        return np.nan
    return stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))


def compute_accuracies(confusions: np.ndarray) -> np.ndarray:
    """Return each trial's accuracy in percent, from counts of shape (n_trials, c, c + 1)."""
    return 100 * np.trace(confusions, axis1=1, axis2=2) / confusions.sum(axis=(1, 2))


def _compute_mean_recalls(confusions: np.ndarray) -> np.ndarray:
    """Return each trial's mean recall over the classes that it tested."""
    totals, correct = confusions.sum(axis=2), np.diagonal(confusions, axis1=1, axis2=2)
    return (correct / np.maximum(totals, 1)).sum(axis=1) / (totals > 0).sum(axis=1)


def summarize_trials(confusions: np.ndarray) -> dict[str, float]:
    """Return mean metrics in percent. A sample with no prediction counts as wrong."""
    accuracies, totals = compute_accuracies(confusions), confusions.sum(axis=2)
    return {
        "accuracy": accuracies.mean(),
        "ci95": compute_ci_half_width(accuracies),
        "balanced_accuracy": 100 * _compute_mean_recalls(confusions).mean(),
        "majority_baseline": 100 * totals.sum(axis=0).max() / totals.sum(),
        "unreached": 100 * confusions[..., -1].sum() / totals.sum(),
        "trials": len(confusions),
    }


def _get_setting(trials: Trials) -> dict[str, object]:
    return {key: trials[key].item() for key in ("method", "k", "label_rate")}


def build_accuracy_table(settings: Iterable[Trials]) -> pd.DataFrame:
    """Return one row of `summarize_trials` for each setting."""
    return pd.DataFrame(
        [_get_setting(trials) | summarize_trials(trials["confusions"]) for trials in settings]
    )


def _summarize_metric(name: str, values: np.ndarray) -> dict[str, float]:
    values = values[~np.isnan(values)]
    mean = values.mean() if len(values) else np.nan
    return {name: mean, f"{name}_ci95": compute_ci_half_width(values)}


def build_class_table(settings: Iterable[Trials]) -> pd.DataFrame:
    """Return each setting's balanced accuracy and AUC with their intervals, and the recalls."""
    records = []
    for trials in settings:
        confusions = trials["confusions"]
        pooled = confusions.sum(axis=0)
        totals = pooled.sum(axis=1)
        recalls = 100 * pooled.diagonal() / np.where(totals > 0, totals, np.nan)
        records.append(
            _get_setting(trials)
            | _summarize_metric("balanced_accuracy", 100 * _compute_mean_recalls(confusions))
            | _summarize_metric("auc", trials["aucs"])
            | {
                f"recall_{name}": value
                for name, value in zip(trials["classes"], recalls, strict=True)
            }
        )
    return pd.DataFrame(records)


def build_confusion_table(trials: Trials) -> pd.DataFrame:
    """Pool one setting's trials, with a row for each true and predicted label ("" for none)."""
    counts, classes = trials["confusions"].sum(axis=0), trials["classes"]
    index = pd.MultiIndex.from_product([classes, [*classes, ""]], names=["label", "predicted"])
    percent = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    table = pd.DataFrame({"count": counts.ravel(), "percent": percent.ravel()}, index)
    return table.reset_index().assign(**_get_setting(trials))


def compute_calibration_error(
    confidences: np.ndarray, is_correct: np.ndarray, bin_count: int = 15
) -> float:
    """Return the expected calibration error over bins of equal width."""
    bins = np.minimum(confidences * bin_count, bin_count - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - is_correct)).sum() / len(is_correct))
