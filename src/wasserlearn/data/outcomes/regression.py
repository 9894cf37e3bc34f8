"""A continuous outcome."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from wasserlearn.data.column_roles import matches_role
from wasserlearn.data.outcomes.base import (
    Columns,
    MetricDescription,
    Metrics,
    Prediction,
    format_interval,
)
from wasserlearn.data.outcomes.intervals import (
    HELD_OUT_VARIANCE_FACTOR,
    compute_residual_bounds,
    count_required_groups,
)
from wasserlearn.data.outcomes.scalar import ScalarOutcome
from wasserlearn.data.state import State
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.errors import InputError, format_list

DEFAULT_INTERVAL_LEVEL = 0.9
_RELATIVE_TOLERANCE = 1e-12
_MAX_LOG_RATIO = 5  # keeps the lower bound on R² finite if one group holds all the variance
_MAX_VALUE = 1e100


def parse_values(y: Any, sample_count: int) -> np.ndarray:
    """Convert `y` to floats, with NaN for unlabeled. Strings are parsed; an empty one is NaN."""
    y = np.asarray(y)
    if y.shape != (sample_count,):
        raise InputError(f"y has shape {y.shape}, but it needs a value for each of {sample_count}.")
    labels = pd.Series(y).where(pd.Series(y) != "")
    values = np.full(sample_count, np.nan)
    for index in np.flatnonzero(labels.notna()):
        with suppress(TypeError, ValueError):
            values[index] = float(y[index])
    if (is_invalid := labels.notna() & ~(np.abs(values) < _MAX_VALUE)).any():
        raise InputError(
            f"The labels {format_list(labels[is_invalid].unique())} are not finite numbers. For "
            "classes, use classify."
        )
    return values


def _compute_predictive_std(residuals: np.ndarray, group_count: int) -> float:
    """Return the RMS residual, inflated so that 1.645 times it is Student's 90% interval."""
    t_quantile = stdtrit(max(group_count - 1, 1), 0.95)
    return float(np.sqrt(np.mean(residuals**2)) * t_quantile / ndtri(0.95))


class Regression(ScalarOutcome):
    """One real value for each labeled sample."""

    state_keys = ("values_", "residual_std_")
    default_name = "value"
    statistic_name = "r2"
    summary_metric_names = ("r2",)
    metric_descriptions: ClassVar = {
        "r2": MetricDescription(
            "R²",
            "{:.2f}",
            "the fraction of the variance that is predicted: 0 for always predicting the mean, "
            "and 1 if perfect",
        ),
        "rmse": MetricDescription("RMSE", "{:.3g}", "the root mean squared error"),
    }
    uncertainty_name = "Standard deviation"
    min_labels_description = "three subjects"
    default_unlabeled_marker = "none"  # -1 is an ordinary value

    residual_std: float

    @classmethod
    def from_values(cls, values: np.ndarray) -> Self:
        """Encode floats, with NaN for unlabeled."""
        labeled_indices = np.flatnonzero(~np.isnan(values))
        return cls(len(values), labeled_indices, values[labeled_indices, None])

    @classmethod
    def parse_labels(cls, y: Any, sample_count: int) -> Self:
        outcome = cls.from_values(parse_values(y, sample_count))
        if len(np.unique(outcome.targets)) < 2:
            raise InputError("y needs at least two different values to learn from.")
        return outcome

    @classmethod
    def check_file_labels(cls, labels: np.ndarray, name: str, other_columns: Columns) -> None:
        if not matches_role(name, "follow-up time"):
            return
        for other_name, strings in other_columns.items():
            if matches_role(other_name, "event") and len(set(strings[labels != ""]) - {""}) == 2:
                raise InputError(
                    f"Column {name!r} looks like follow-up times, which {other_name!r} marks as "
                    "censored or not. A censored time is only a lower bound, so use wasserlearn "
                    "survival with `time` and `event`. If they are not such times, rename the "
                    "column."
                )

    def get_state(self) -> State:
        return {"values_": self.values, "residual_std_": np.array(self.residual_std)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        outcome = cls.from_values(state["values_"])
        outcome.residual_std = float(state["residual_std_"])
        return outcome

    @property
    def values(self) -> np.ndarray:
        """Each sample's value, or NaN."""
        return self.scatter_values(self.labeled_indices, self.targets)

    def fit_calibration(
        self, held_out_scores: np.ndarray, design: StudyDesign, is_balanced: bool
    ) -> Self:
        outcome = copy.copy(self)
        residuals = self.targets - held_out_scores
        outcome.residual_std = _compute_predictive_std(residuals, design.group_count)
        return outcome

    def predict(
        self, scores: np.ndarray, inlier_scores: np.ndarray, is_reachable: np.ndarray
    ) -> Prediction:
        """Return values and standard deviations; NaN where unreachable.

        The value is the learner's, as in validation. Novelty only widens the standard deviation:
        with probability 1 - inlier score, the target is treated as a draw from the labels.
        """
        values, mean = np.where(is_reachable, scores[:, 0], np.nan), self.targets.mean()
        target_std = _compute_predictive_std(self.targets - mean, len(self))
        outlier_variance = target_std**2 + (values - mean) ** 2
        variance = self.residual_std**2 + (1 - inlier_scores) * outlier_variance
        return Prediction(values, np.sqrt(variance))

    def compute_intervals(
        self, prediction: Prediction, held_out_scores: np.ndarray, design: StudyDesign, level: float
    ) -> np.ndarray:
        """Return the `(n, 2)` prediction intervals. Student's, if there are too few residuals."""
        if not 0 < level < 1:
            raise InputError(f"level={level!r} must be between 0 and 1, such as 0.9.")
        values, stds = prediction
        group_count, residuals = design.group_count, (self.targets - held_out_scores)[:, 0]
        if group_count >= count_required_groups(level):
            bounds = compute_residual_bounds(
                values, held_out_scores[:, 0], residuals, group_count, level
            )
        else:
            t_quantile = stdtrit(max(group_count - 1, 1), (1 + level) / 2)
            bounds = np.sqrt(np.mean(residuals**2)) * t_quantile * np.array([[-1, 1]])
        # Novelty adds a variance, as it does to the standard deviation.
        novelty_variances = np.maximum(stds**2 - self.residual_std**2, 0)[:, None]
        half_widths = np.diff(bounds) / 2
        half_widths = np.sqrt(half_widths**2 + ndtri((1 + level) / 2) ** 2 * novelty_variances)
        offsets = bounds.mean(axis=1, keepdims=True) + half_widths * [-1, 1]
        return values[:, None] + np.where(stds[:, None] == 0, 0, offsets)

    def get_interval_columns(
        self, prediction: Prediction, held_out_scores: np.ndarray, design: StudyDesign
    ) -> Columns:
        bounds = self.compute_intervals(prediction, held_out_scores, design, DEFAULT_INTERVAL_LEVEL)
        return {"lower": bounds[:, 0], "upper": bounds[:, 1]}

    def insert_labels(self, prediction: Prediction) -> Prediction:
        values, stds = map(np.copy, prediction)
        values[self.labeled_indices] = self.targets[:, 0]
        stds[self.labeled_indices] = 0
        return Prediction(values, stds)

    def compute_statistic(self, scores: np.ndarray) -> float:
        """Return R²."""
        values = self.targets[:, 0]
        return float(1 - ((values - scores[:, 0]) ** 2).mean() / max(values.var(), 1e-300))

    def compute_effect_size(self, statistic: float) -> float:
        return float(np.sqrt(max(0, statistic)))

    def compute_metrics(self, scores: np.ndarray, design: StudyDesign) -> Metrics:
        """Return R², with a jackknife interval over the groups for log(1 - R²), and the RMSE."""
        values, residuals = self.targets[:, 0] - self.targets.mean(), (self.targets - scores)[:, 0]
        terms = np.array([np.ones(len(values)), values, values**2, residuals**2])
        counts, sums, square_sums, residual_sums = design.compute_jackknife_sums(terms)
        total_sums = square_sums - sums**2 / np.maximum(counts, 1)
        floor = _RELATIVE_TOLERANCE * (terms[2:].sum() or 1)
        log_ratios = np.log(np.maximum(residual_sums, floor) / np.maximum(total_sums, floor))
        degrees_of_freedom = max(design.group_count - 1, 1)
        variance = HELD_OUT_VARIANCE_FACTOR * degrees_of_freedom * log_ratios.var()
        half_width = stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variance)
        r2 = self.compute_statistic(scores)
        interval = 1 - (1 - r2) * np.exp(np.minimum([half_width, -half_width], _MAX_LOG_RATIO))
        return {"r2": r2, "r2_interval": interval.tolist()} | self.compute_batch_metrics(scores)

    def compute_batch_metrics(self, scores: np.ndarray) -> Metrics:
        return {"rmse": float(np.sqrt(np.mean((self.targets - scores) ** 2)))}

    @classmethod
    def describe_metrics(cls, metrics: Mapping[str, Any]) -> str:
        return f"R² {metrics['r2']:.2f}"

    @classmethod
    def describe_performance(cls, validation: Mapping[str, Any]) -> str:
        return f"R² is {format_interval(validation, 'r2', 2)}, against 0 for predicting the mean"

    def get_prediction_columns(self, prediction: Prediction) -> tuple[Columns, Columns]:
        return {"value": prediction.estimates, "std": prediction.uncertainty}, {}

    def pair_with_held_out(self, estimates: np.ndarray, held_out: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"given": estimates, "held_out": held_out}).dropna()

    def describe_uncertainty(self, is_validated: bool) -> str:
        return "predictions.csv has a 90% prediction interval for each value."
