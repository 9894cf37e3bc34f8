"""Learning curves of the estimators' learners. The paper's method needs none of these imports."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from wasserlearn.data.outcomes.class_labels import UNLABELED
from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.data.outcomes.regression import Regression
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.evaluation.learning_curves import Method, sample_label_set
from wasserlearn.evaluation.trial_tables import compute_ci_half_width
from wasserlearn.learning.feature_set import FeatureSet
from wasserlearn.learning.graph_learners.harmonic import find_reachable_unlabeled
from wasserlearn.learning.learner import LearnerOptions
from wasserlearn.learning.registry import fit_learner

_MAX_TESTED_SAMPLES = 50_000  # a learning curve's sampling error is then under half a point


def select_tested_samples(features: FeatureSet) -> np.ndarray:
    """Return the mask of the samples on which a learning curve is scored: all, or a subsample."""
    is_tested = np.zeros(len(features), bool)
    is_tested[features.graph.subsample_indices(_MAX_TESTED_SAMPLES)] = True
    return is_tested


def make_classifier_method(
    features: FeatureSet,
    design: StudyDesign,
    class_count: int,
    params: Mapping[str, Any],
    is_tested: np.ndarray | bool = True,
) -> Method:
    """Return the method of a classifier with these `params`, without the cost of calibration.

    It scores only the unlabeled samples in the mask `is_tested`.
    """
    options = LearnerOptions.from_params(params)

    def compute_scores(codes: np.ndarray) -> np.ndarray:
        outcome = Classification.from_codes(codes, class_count)
        learner, scores = fit_learner(features, design, outcome, options), outcome.to_dense()
        indices = np.flatnonzero(is_tested & (codes == UNLABELED))
        if learner.requires_path:
            indices = find_reachable_unlabeled(features.graph.weights, outcome.labeled_indices)
        if len(indices):
            scores[indices] = softmax(learner.score_fitted(indices), axis=1)
        return scores

    return compute_scores


def compute_r2_curve(
    features: FeatureSet,
    values: np.ndarray,
    design: StudyDesign,
    params: Mapping[str, Any],
    label_rates: Iterable[float],
    trial_count: int,
    seed: int,
) -> pd.DataFrame:
    """Return the R² of a regressor with these `params` on the hidden `values`, by label rate."""
    options, records = LearnerOptions.from_params(params), []
    codes = np.where(np.isnan(values), UNLABELED, 0)
    is_tested = select_tested_samples(features) & (codes != UNLABELED)
    for rate in sorted(label_rates):
        scores = np.empty(trial_count)
        for trial in range(trial_count):
            is_training = sample_label_set(codes, rate, seed, trial, design=design) != UNLABELED
            test_indices = np.flatnonzero(is_tested & ~is_training)
            outcome = Regression.from_values(np.where(is_training, values, np.nan))
            estimates = fit_learner(features, design, outcome, options).score_fitted(test_indices)[
                :, 0
            ]
            scores[trial] = 1 - np.mean((values[test_indices] - estimates) ** 2) / np.nanvar(values)
        records.append((rate, scores.mean(), compute_ci_half_width(scores), trial_count))
    return pd.DataFrame(records, columns=["label_rate", "r2", "ci95", "trials"])
