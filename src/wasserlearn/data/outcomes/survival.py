"""A right-censored time to an event, under proportional hazards."""

import copy
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from wasserlearn.data.covariates import coerce_numbers
from wasserlearn.data.outcomes.base import (
    Columns,
    MetricDescription,
    Metrics,
    Prediction,
    format_interval,
)
from wasserlearn.data.outcomes.cox import RiskSets
from wasserlearn.data.outcomes.scalar import ScalarOutcome
from wasserlearn.data.outcomes.survival_labels import (
    SURVIVAL_DTYPE,
    parse_events,
    parse_survival_labels,
)
from wasserlearn.data.outcomes.survival_metrics import (
    build_calibration_table,
    build_kaplan_meier_table,
    compute_c_index,
    compute_c_index_interval,
    count_concordant_pairs,
    estimate_hazard_ratio,
)
from wasserlearn.data.state import State
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.errors import InputError

_MIN_EVENTS = 20  # with fewer, a held-out C-index can be far from the truth in either direction
_MAX_LOG_HAZARD_RATIO = 30


class Survival(ScalarOutcome):
    """An event indicator and a time for each labeled sample. A score is a log hazard ratio.

    The targets are the martingale residuals of a constant hazard ratio, divided by the fraction of
    events. A regression on them is one Newton step on Cox's partial likelihood.

    Attributes
    ----------
    labels : structured ndarray of shape (n_labeled,)
        The fields `event` and `time`.
    slope : float
        The factor that calibrates a score, estimated on the held-out ones.
    event_times, baseline_hazard : ndarray of shape (n_times,)
        The cumulative hazard of a calibrated score of 0.
    horizon : float
        The time for which probabilities are reported.
    """

    state_keys = ("events_", "times_", "slope_", "event_times_", "baseline_hazard_", "horizon_")
    default_name = "risk"
    statistic_name = "c_index"
    summary_metric_names = ("c_index",)
    metric_descriptions: ClassVar = {
        "c_index": MetricDescription(
            "C-index",
            "{:.3f}",
            "the fraction of comparable pairs in which the earlier event has the higher risk: 0.5 "
            "by chance, and 1 if perfect",
        ),
    }
    uncertainty_name = "Event probability"
    min_labels_description = "three subjects, of whom two have an event"
    estimates_description = "fitted or predicted"
    default_unlabeled_marker = "none"

    slope: float
    event_times: np.ndarray
    baseline_hazard: np.ndarray
    horizon: float

    @classmethod
    def from_labels(cls, labels: np.ndarray) -> Self:
        """Encode an array of `SURVIVAL_DTYPE`, with a NaN time for unlabeled."""
        labeled_indices = np.flatnonzero(~np.isnan(labels["time"]))
        outcome = cls(len(labels), labeled_indices, np.empty((0, 1)))
        outcome._set_labels(labels[labeled_indices])
        return outcome

    def _set_labels(self, labels: np.ndarray) -> None:
        self.labels, self._risk_sets = labels, RiskSets(labels["time"], labels["event"])
        self.targets = np.zeros((len(labels), 1))
        if labels["event"].any():
            self.targets = self.compute_residuals(self.targets)[0]

    @classmethod
    def parse_labels(cls, y: Any, sample_count: int) -> Self:
        outcome = cls.from_labels(parse_survival_labels(y, sample_count))
        if not outcome.labels["event"].any():
            raise InputError("No labelled cloud has an event, so there is nothing to learn from.")
        return outcome

    def find_label_columns(self, metadata: Columns) -> list[str]:
        indices, labels = self.labeled_indices, self.labels
        return [
            name
            for name, strings in metadata.items()
            if np.allclose(coerce_numbers(strings[indices]), labels["time"])
            or np.array_equal(parse_events(strings[indices]), labels["event"])
        ]

    def get_state(self) -> State:
        events = np.zeros(self.sample_count, bool)
        events[self.labeled_indices] = self.labels["event"]
        return {
            "events_": events,
            "times_": self.scatter_values(self.labeled_indices, self.labels["time"][:, None]),
            "slope_": np.array(self.slope),
            "event_times_": self.event_times,
            "baseline_hazard_": self.baseline_hazard,
            "horizon_": np.array(self.horizon),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        labels = np.rec.fromarrays([state["events_"], state["times_"]], SURVIVAL_DTYPE)
        outcome = cls.from_labels(np.asarray(labels))
        outcome.slope, outcome.horizon = float(state["slope_"]), float(state["horizon_"])
        outcome.event_times = state["event_times_"]
        outcome.baseline_hazard = state["baseline_hazard_"]
        return outcome

    def select_samples(self, indices: np.ndarray) -> Self:
        """Recompute the targets too, since each depends on all labels of its risk sets."""
        outcome = super().select_samples(indices)
        outcome._set_labels(self.labels[indices])
        return outcome

    def get_subsample_strata(self, design: StudyDesign) -> np.ndarray:
        """Return whether each group has an event."""
        return np.bincount(design.group_indices, self.labels["event"]) > 0

    def get_evaluable_mask(self, design: StudyDesign) -> np.ndarray:
        return super().get_evaluable_mask(design) & (self.get_subsample_strata(design).sum() > 1)

    def compute_residuals(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The curvature averages the expected and the observed events, which bounds a step by 2."""
        events = self.labels["event"]
        if not events.any():
            return super().compute_residuals(estimates)
        expected = self._risk_sets.compute_expected_events(estimates[:, 0])
        return (events - expected)[:, None] / events.mean(), (events + expected) / 2 / events.mean()

    def fit_calibration(
        self, held_out_scores: np.ndarray, design: StudyDesign, is_balanced: bool
    ) -> Self:
        outcome, std = copy.copy(self), held_out_scores.std() or 1
        # A held-out ranking that is worse than chance is noise, not an inverse signal.
        outcome.slope = max(float(self.fit_linear_model(held_out_scores / std)[1, 0]) / std, 0)
        hazard = self._risk_sets.compute_baseline_hazard(outcome._calibrate_scores(held_out_scores))
        outcome.event_times, outcome.baseline_hazard = self._risk_sets.times, hazard
        outcome.horizon = float(f"{np.median(self.labels['time']):.2g}")
        return outcome

    def with_horizon(self, horizon: float) -> Self:
        """Return a copy that reports the probability of an event by the time `horizon`."""
        last_time = self.labels["time"].max()
        if not 0 < horizon <= last_time:
            raise InputError(
                f"horizon={horizon:g} must be positive, and at most the longest follow-up, "
                f"{last_time:g}."
            )
        outcome = copy.copy(self)
        outcome.horizon = float(horizon)
        return outcome

    def _calibrate_scores(self, scores: np.ndarray) -> np.ndarray:
        return np.clip(self.slope * scores[:, 0], -_MAX_LOG_HAZARD_RATIO, _MAX_LOG_HAZARD_RATIO)

    def compute_survival(self, scores: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return the `(len(scores), len(times))` probabilities of no event until each time."""
        baseline = np.append(0, self.baseline_hazard)[self.event_times.searchsorted(times, "right")]
        return np.exp(-np.outer(np.exp(self._calibrate_scores(scores)), baseline))

    def _compute_event_probabilities(self, scores: np.ndarray) -> np.ndarray:
        return 1 - self.compute_survival(scores, np.array([self.horizon]))[:, 0]

    def predict(
        self, scores: np.ndarray, inlier_scores: np.ndarray, is_reachable: np.ndarray
    ) -> Prediction:
        """Return risk scores, and probabilities of an event by `horizon`; NaN where unreachable."""
        scores = np.where(is_reachable[:, None], scores, np.nan)
        return Prediction(scores[:, 0], self._compute_event_probabilities(scores))

    def insert_labels(self, prediction: Prediction) -> Prediction:
        """A label is not a risk, so it overwrites nothing."""
        return prediction

    def compute_statistic(self, scores: np.ndarray) -> float:
        return compute_c_index(count_concordant_pairs(self.labels, scores[:, 0]))

    def compute_effect_size(self, statistic: float) -> float:
        return max(0, 2 * statistic - 1)

    def compute_metrics(self, scores: np.ndarray, design: StudyDesign) -> Metrics:
        pair_counts = count_concordant_pairs(self.labels, scores[:, 0])
        event_count = int(self.get_subsample_strata(design).sum())
        return {
            "c_index": compute_c_index(pair_counts),
            "c_index_interval": compute_c_index_interval(pair_counts, event_count, design),
            "events": event_count,
        }

    def compute_batch_metrics(self, scores: np.ndarray) -> Metrics:
        return {"c_index": self.compute_statistic(scores)}

    def compute_adjusted_metrics(
        self, scores: np.ndarray, covariates: np.ndarray, design: StudyDesign
    ) -> Metrics:
        return {
            "hazard_ratio": estimate_hazard_ratio(self.labels, scores[:, 0], covariates, design)
        }

    def describe_lack_of_data(self, metrics: Mapping[str, Any]) -> str:
        if metrics["events"] >= _MIN_EVENTS:
            return ""
        return f"only {metrics['events']} subjects have an event, and a verdict needs {_MIN_EVENTS}"

    @classmethod
    def describe_metrics(cls, metrics: Mapping[str, Any]) -> str:
        return f"C-index {metrics['c_index']:.3f}"

    @classmethod
    def describe_performance(cls, validation: Mapping[str, Any]) -> str:
        return (
            f"with {validation['events']:,} events, the C-index is "
            f"{format_interval(validation, 'c_index', 3)}, against 0.5 by chance"
        )

    def get_prediction_columns(self, prediction: Prediction) -> tuple[Columns, Columns]:
        return {"risk": prediction.estimates, "event_probability": prediction.uncertainty}, {}

    def build_diagnostic_tables(self, held_out_scores: np.ndarray) -> dict[str, pd.DataFrame]:
        probabilities = self._compute_event_probabilities(held_out_scores)
        return {
            "kaplan_meier": build_kaplan_meier_table(self.labels, held_out_scores[:, 0]),
            "calibration": build_calibration_table(self.labels, probabilities, self.horizon),
        }

    def describe_estimates(self, label_column: str) -> str:
        return self.default_name

    def order_by_uncertainty(self, uncertainty: np.ndarray) -> np.ndarray:
        return np.argsort(np.abs(uncertainty - 0.5), kind="stable")

    def format_prediction(self, estimate: Any, uncertainty: float) -> tuple[str, str]:
        return f"{estimate:.2f}", f"{uncertainty:.0%}"

    def describe_uncertainty(self, is_validated: bool) -> str:
        return f"The event probability is that of an event by time {self.horizon:g}."
