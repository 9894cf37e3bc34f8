"""Evaluation of a method on many random subsets of the labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from wasserlearn.data.outcomes.class_labels import UNLABELED, select_best_classes
from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.data.seeds import make_rng
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.evaluation.trial_tables import count_confusions
from wasserlearn.learning.graph_learners.p_laplace import compute_laplace_scores

#: Maps (n_samples,) class indices, -1 for unlabeled, to (n_samples, n_classes) nonnegative scores.
Method = Callable[[np.ndarray], np.ndarray]


def get_paper_k(sample_count: int) -> int:
    """Return the paper's 15 neighbors, or a quarter of a small data set."""
    return int(np.clip(sample_count // 4, 1, 15))


def make_laplace_method(graph: csr_array, class_count: int, p: float = 2) -> Method:
    """Return Laplace learning on `graph`."""

    def compute_scores(codes: np.ndarray) -> np.ndarray:
        return compute_laplace_scores(graph, Classification.from_codes(codes, class_count), p)[0]

    return compute_scores


def hide_labels(
    codes: np.ndarray, rate: float, rng: np.random.Generator, design: StudyDesign | None = None
) -> np.ndarray:
    """Keep the labels of a fraction `rate` of the groups, unstratified; set the rest to -1."""
    design = StudyDesign.make_independent(len(codes)) if design is None else design
    return np.where(design.sample_training_mask(codes != UNLABELED, rate, rng), codes, UNLABELED)


def sample_label_set(
    codes: np.ndarray, rate: float, seed: int, *key: object, design: StudyDesign | None = None
) -> np.ndarray:
    """Apply `hide_labels` with a draw that `rate`, `seed` and `key` fix for all methods."""
    return hide_labels(codes, rate, make_rng(seed, "labels", float(rate), *key), design)


def run_trial(method: Method, codes: np.ndarray, training_codes: np.ndarray) -> np.ndarray:
    """Return the confusion counts of the samples whose labels `training_codes` hides."""
    scores = method(training_codes)
    return count_confusions(codes, training_codes, select_best_classes(scores), scores.shape[1])


def run_trials(
    method: Method,
    codes: np.ndarray,
    design: StudyDesign,
    rate: float,
    trial_count: int,
    seed: int,
    is_tested: np.ndarray | bool = True,
) -> dict[str, Any]:
    """Return the confusion counts and the AUC of each of `trial_count` label sets.

    Only the hidden labels in the mask `is_tested` are scored.
    """
    confusions, aucs = [], []
    for trial in range(trial_count):
        training_codes = sample_label_set(codes, rate, seed, trial, design=design)
        scores = method(training_codes)
        test_codes = np.where(is_tested & (training_codes == UNLABELED), codes, UNLABELED)
        predicted_codes = select_best_classes(scores)
        confusions.append(
            count_confusions(test_codes, training_codes, predicted_codes, codes.max() + 1)
        )
        test = Classification.from_codes(test_codes, scores.shape[1])
        has_two_classes = test.targets.any(axis=0).sum() > 1
        aucs.append(
            test.compute_statistic(scores[test.labeled_indices]) if has_two_classes else np.nan
        )
    return {"confusions": confusions, "aucs": aucs, "label_rate": rate}
