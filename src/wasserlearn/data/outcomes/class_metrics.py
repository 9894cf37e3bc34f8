"""Classification metrics, with 95% intervals whose sample size counts the groups."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from wasserlearn.data.outcomes.class_labels import UNLABELED
from wasserlearn.data.outcomes.intervals import HELD_OUT_VARIANCE_FACTOR
from wasserlearn.data.seeds import make_rng

_POSTERIOR_DRAWS = 2000
_AUC_GRID = np.linspace(0, 1, 2001)
_MAX_ROC_POINTS = 300


def count_groups_by_class(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the number of distinct groups that have a sample of each class."""
    class_count = codes.max() + 1
    return np.bincount(np.unique(groups * class_count + codes) % class_count)


def select_predicted_codes(scores: np.ndarray) -> np.ndarray:
    """Return each row's argmax, or -1 where all scores are equal."""
    return np.where(np.ptp(scores, axis=1) > 0, scores.argmax(axis=1), UNLABELED)


def _count_confusions(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    counts = np.zeros((targets.shape[1], targets.shape[1] + 1), int)
    np.add.at(counts, (targets.argmax(axis=1), select_predicted_codes(scores)), 1)
    return counts


def compute_auc(is_positive: np.ndarray, scores: np.ndarray) -> float:
    """Return the probability that a positive scores above a negative; a tie counts half."""
    positives, negatives = scores[is_positive], np.sort(scores[~is_positive])
    if not len(negatives):
        return 0.5
    rank_sums = negatives.searchsorted(positives, "left") + negatives.searchsorted(
        positives, "right"
    )
    return float(rank_sums.mean() / 2 / len(negatives))


def compute_mean_auc(targets: np.ndarray, scores: np.ndarray) -> float:
    """Return the mean one-versus-rest AUC of the classes present in the one-hot `targets`."""
    columns = zip(targets.T > 0, scores.T, strict=True)
    return float(np.mean([compute_auc(mask, column) for mask, column in columns if mask.any()]))


def _compute_auc_interval(auc: float, positive_count: float, negative_count: float) -> np.ndarray:
    """Return Newcombe's (2006) score interval, which has positive width even at an AUC of 1."""
    grid, mean_count = _AUC_GRID, (positive_count + negative_count) / 2
    inflation = 1 + max(mean_count - 1, 0) * ((1 - grid) / (2 - grid) + grid / (1 + grid))
    standard_errors = np.sqrt(grid * (1 - grid) * inflation / (positive_count * negative_count))
    half_step = grid[1] / 2
    return grid[np.abs(grid - auc) <= ndtri(0.975) * standard_errors + half_step][[0, -1]]


def _compute_mean_recall_interval(recalls: np.ndarray, group_counts: np.ndarray) -> list[float]:
    """Return the credible interval of the mean of independent Beta posteriors.

    The prior is Jeffreys's for two classes, and weaker for more, since their biases would add up.
    """
    prior = 1 / max(len(recalls), 2)
    draws = make_rng(0, "recalls").beta(
        group_counts * recalls + prior,
        group_counts * (1 - recalls) + prior,
        (_POSTERIOR_DRAWS, len(recalls)),
    )
    lower, upper = np.percentile(draws.mean(axis=1), [2.5, 97.5])
    return [100 * min(lower, recalls.mean()), 100 * max(upper, recalls.mean())]


def compute_class_metrics(
    targets: np.ndarray, scores: np.ndarray, groups: np.ndarray
) -> dict[str, Any]:
    """Return the balanced accuracy in percent and the AUC, their intervals, and the confusions.

    `counts` has a row for each true class, and a last column for samples with no prediction.
    """
    codes = targets.argmax(axis=1)
    counts = _count_confusions(targets, scores)
    present = np.flatnonzero(counts.any(axis=1))
    recalls = counts.diagonal()[present] / counts.sum(axis=1)[present]
    group_counts = count_groups_by_class(codes, groups)[present] / HELD_OUT_VARIANCE_FACTOR
    auc_intervals = [
        _compute_auc_interval(
            compute_auc(codes == code, scores[:, code]), count, max(group_counts.sum() - count, 1)
        )
        for code, count in zip(present, group_counts, strict=True)
    ]
    return {
        "balanced_accuracy": 100 * recalls.mean(),
        "balanced_accuracy_interval": _compute_mean_recall_interval(recalls, group_counts),
        "chance": 100 / len(present),
        "auc": compute_mean_auc(targets, scores),
        "auc_interval": np.mean(auc_intervals, axis=0).tolist(),
        "counts": counts,
    }


def build_confusion_table(
    targets: np.ndarray, scores: np.ndarray, class_names: list[str]
) -> pd.DataFrame:
    """Return the confusion counts; with a column "(none)" if some sample has no prediction."""
    counts = _count_confusions(targets, scores)
    table = pd.DataFrame(counts, class_names, [*class_names, "(none)"])
    table = table if counts[:, -1].any() else table.iloc[:, :-1]
    return table.rename_axis("given \\ predicted").reset_index()


def build_roc_table(
    targets: np.ndarray, scores: np.ndarray, class_names: list[str]
) -> pd.DataFrame:
    """Return the one-versus-rest ROC curve of each class that is present."""
    from sklearn.metrics import roc_curve  # slow to import

    curves = []
    for code in np.flatnonzero(targets.any(axis=0)):
        false_rates, true_rates, _ = roc_curve(targets[:, code], scores[:, code])
        points = np.unique(np.linspace(0, len(true_rates) - 1, _MAX_ROC_POINTS).round()).astype(int)
        rates = {
            "false_positive_rate": false_rates[points],
            "true_positive_rate": true_rates[points],
        }
        curves.append(pd.DataFrame({"class": class_names[code]} | rates))
    return pd.concat(curves, ignore_index=True)
