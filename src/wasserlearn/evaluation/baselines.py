"""How well variables other than the clouds' distributions predict the outcome."""

import numpy as np
from scipy.linalg import orth

from wasserlearn.data.covariates import encode_covariate, encode_levels, encode_numbers
from wasserlearn.data.outcomes.base import Metrics, Outcome
from wasserlearn.data.seeds import make_rng
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.evaluation.permutation import ALPHA, MAX_TESTED_SAMPLES
from wasserlearn.learning.correlation import normalize_columns
from wasserlearn.learning.learner import Learner, LearnerOptions

_POINT_COUNT_NAME = "number of points"
_MIN_CONFOUNDER_EFFECT = 0.2  # an AUC of 0.6, or an R² of 0.04
_PERMUTATIONS = 499


class RidgeBaseline(Learner):
    """Ridge regression on the `(n_samples, n_columns)` matrix `columns`, in place of features."""

    def __init__(self, columns: np.ndarray, design: StudyDesign, seed: int) -> None:
        self.columns, self.design, self.options = columns, design, LearnerOptions(seed=seed)

    def _fit(self) -> None:
        columns = self.columns[self.outcome.labeled_indices]
        self.mean_ = columns.mean(axis=0)
        self.coef_ = self.outcome.fit_linear_model(columns - self.mean_)[1:]

    def score_fitted(self, indices: np.ndarray) -> np.ndarray:
        return self.outcome.compute_baseline_scores(
            (self.columns[indices] - self.mean_) @ self.coef_
        )


def compute_summary_metrics(scores: np.ndarray, outcome: Outcome, design: StudyDesign) -> Metrics:
    """Return the metrics by which models are compared, and the interval of the test statistic."""
    metrics = outcome.compute_metrics(scores, design)
    names = (*outcome.summary_metric_names, f"{outcome.statistic_name}_interval")
    return {name: metrics[name] for name in names}


def _cross_validate_columns(
    columns: np.ndarray, outcome: Outcome, design: StudyDesign, seed: int
) -> Metrics:
    """Return the held-out summary metrics of `columns`. They and `design` cover all samples."""
    scores = RidgeBaseline(columns, design, seed).set_outcome(outcome).score_held_out()
    return compute_summary_metrics(scores, outcome, design.select_samples(outcome.labeled_indices))


def score_mean_baseline(
    coordinate_means: np.ndarray | None,
    covariates: np.ndarray,
    outcome: Outcome,
    design: StudyDesign,
    seed: int,
) -> Metrics:
    """Return the held-out metrics of a linear model on each coordinate's mean and `covariates`."""
    if coordinate_means is None:
        return outcome.make_null_metrics("the model has no block 'quantiles'")
    columns = normalize_columns(coordinate_means) * np.sqrt(len(coordinate_means))
    return _cross_validate_columns(np.hstack([columns, covariates]), outcome, design, seed)


def _compute_adjusted_p_values(
    predictors: list[np.ndarray], outcome: Outcome, design: StudyDesign, seed: int
) -> np.ndarray:
    """Test each predictor's R² on the targets, allowing for their number.

    Each R² is standardized by its own permutation distribution, and compared with the maximum over
    all predictors (Westfall and Young, 1993).
    """
    rng = make_rng(seed, "confounders")
    indices = design.subsample_groups(outcome.get_subsample_strata(design), MAX_TESTED_SAMPLES, rng)
    outcome, design = (
        outcome.select_samples(indices),
        design.select_samples(indices).without_batches(),
    )
    permuter = design.make_permuter(outcome.targets)
    orders = [
        np.arange(len(outcome)),
        *(permuter.sample_permutation(rng) for _ in range(_PERMUTATIONS)),
    ]
    targets = normalize_columns(np.hstack([outcome.targets[order] for order in orders]))
    statistics = np.empty((len(predictors), len(orders)))
    for row, columns in zip(statistics, predictors, strict=True):
        basis = orth(normalize_columns(columns[outcome.labeled_indices]))
        row[:] = np.sqrt(
            ((basis.T @ targets) ** 2).sum(axis=0).reshape(len(orders), -1).sum(axis=1)
        )
    statistics -= statistics.mean(axis=1, keepdims=True)
    statistics /= statistics.std(axis=1, keepdims=True) + 1e-9
    return np.mean(statistics.max(axis=0) >= statistics[:, :1] - 1e-6, axis=1)


def score_covariates(
    point_counts: np.ndarray, outcome: Outcome, design: StudyDesign, seed: int
) -> dict[str, Metrics]:
    """Score the clouds' sizes, the batch and every covariate as sole predictors, the best first.

    `point_counts` and `design` cover unlabeled samples too. A predictor `predicts` the outcome
    if its adjusted p-value is significant and its held-out effect is not negligible.
    """
    predictors = {_POINT_COUNT_NAME: encode_numbers(point_counts.astype(float))}
    for name, strings in design.covariates.items():
        if name != design.group_column and (columns := encode_covariate(strings)) is not None:
            predictors[name] = columns
    if design.batch_column:
        predictors[design.batch_column] = encode_levels(design.batches)
    p_values = _compute_adjusted_p_values(
        list(predictors.values()), outcome, design.select_samples(outcome.labeled_indices), seed
    )
    results = {}
    for (name, columns), p_value in zip(predictors.items(), p_values, strict=True):
        metrics = _cross_validate_columns(columns, outcome, design, seed)
        effect_size = outcome.compute_effect_size(metrics[outcome.statistic_name])
        predicts = p_value <= ALPHA and effect_size >= _MIN_CONFOUNDER_EFFECT
        results[name] = metrics | {"p_value": p_value, "predicts": predicts}
    return dict(sorted(results.items(), key=lambda item: -item[1][outcome.statistic_name]))
