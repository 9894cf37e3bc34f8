"""A categorical outcome, encoded as one-hot targets."""

import copy
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from wasserlearn.data.outcomes.base import (
    Columns,
    MetricDescription,
    Metrics,
    Outcome,
    Prediction,
    format_interval,
)
from wasserlearn.data.outcomes.calibration import compute_probabilities, fit_inverse_temperatures
from wasserlearn.data.outcomes.class_labels import (
    UNLABELED,
    decode_labels,
    encode_labels,
    reject_measurements,
    select_best_classes,
)
from wasserlearn.data.outcomes.class_metrics import (
    build_confusion_table,
    build_roc_table,
    compute_auc,
    compute_class_metrics,
    compute_mean_auc,
    count_groups_by_class,
    select_predicted_codes,
)
from wasserlearn.data.state import State
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.errors import InputError

_BALANCED_RULE = (
    "Each cloud gets the class whose probability is highest relative to that class's proportion of "
    "the labels. A rare class is thus predicted even if its probability is under a half."
)
_MOST_PROBABLE_RULE = "Each cloud gets its most probable class."
#: Among more classes, a uniform prior would assign most samples to the many rare ones.
_MAX_BALANCED_CLASSES = 10
#: Among many classes, the fit of least squared error is biased towards the frequent ones.
_KERNEL_WEIGHT_MULTIPLIER = 3
_MIN_INLIER_SCORE = 1e-3  # the most extreme outlier still has a best class
_MARGIN_DECAY = 4  # a margin of 1 between the two best scores divides the query weight by 50


class Classification(Outcome):
    """Class labels. `classes` holds the sorted labels, one for each column of `targets`."""

    state_keys = (
        "classes_",
        "classes_are_objects_",
        "codes_",
        "inverse_temperature_",
        "is_balanced_",
    )
    default_name = "class"
    statistic_name = "auc"
    summary_metric_names = ("balanced_accuracy", "auc")
    metric_descriptions: ClassVar = {
        "balanced_accuracy": MetricDescription(
            "Balanced accuracy",
            "{:.1f}%",
            "the mean over the classes of the recall, the fraction of a class that is predicted "
            "correctly. A class with only one subject is excluded",
        ),
        "auc": MetricDescription(
            "AUC", "{:.2f}", "the area under the ROC curve: 0.5 by chance, and 1 if perfect"
        ),
        "accuracy": MetricDescription("Accuracy", "{:.1f}%", "the fraction predicted correctly"),
    }
    uncertainty_name = "Confidence"
    min_labels_description = "two subjects of each class"

    classes: np.ndarray
    #: Posterior quantiles; a model stored before format 3 has one value.
    inverse_temperatures: np.ndarray
    #: Whether the calibrated scores assume a uniform prior over the classes.
    is_balanced: bool

    @classmethod
    def from_codes(cls, codes: np.ndarray, class_count: int) -> Self:
        """Encode class indices, with -1 for unlabeled."""
        labeled_indices = np.flatnonzero(codes != UNLABELED)
        targets = np.eye(class_count).take(codes[labeled_indices], axis=0)
        outcome = cls(len(codes), labeled_indices, targets)
        outcome.classes = np.arange(class_count)
        return outcome

    @classmethod
    def parse_labels(cls, y: Any, sample_count: int) -> Self:
        classes, codes = encode_labels(y, sample_count)
        if len(classes) < 2:
            raise InputError(f"Every label is {str(classes[0])!r}. Label at least two classes.")
        outcome = cls.from_codes(codes, len(classes))
        outcome.classes = classes
        return outcome

    @classmethod
    def check_file_labels(cls, labels: np.ndarray, name: str, other_columns: Columns) -> None:
        reject_measurements(labels)

    def get_state(self) -> State:
        are_objects = self.classes.dtype == object
        return {
            "classes_": self.classes.astype(str) if are_objects else self.classes,
            "classes_are_objects_": np.array(are_objects),
            "codes_": self.codes,
            "inverse_temperature_": self.inverse_temperatures,
            "is_balanced_": np.array(self.is_balanced),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        classes = state["classes_"]
        outcome = cls.from_codes(state["codes_"], len(classes))
        outcome.classes = classes.astype(object) if state["classes_are_objects_"] else classes
        outcome.inverse_temperatures = np.atleast_1d(state["inverse_temperature_"])
        outcome.is_balanced = bool(state["is_balanced_"])
        return outcome

    @property
    def output_names(self) -> list[str]:
        return list(map(str, self.classes))

    @property
    def codes(self) -> np.ndarray:
        """Each sample's class index, or -1."""
        codes = np.full(self.sample_count, UNLABELED)
        codes[self.labeled_indices] = self.targets.argmax(axis=1)
        return codes

    @property
    def class_priors(self) -> np.ndarray:
        """Each class's proportion of the labels."""
        return self.targets.mean(axis=0)

    def get_fold_strata(self, design: StudyDesign) -> np.ndarray:
        """Return each group's most frequent class, numbered independently of its name."""
        groups = design.group_indices
        order = design.content_order
        codes = pd.factorize(self.targets.argmax(axis=1)[order])[0]
        counts = np.zeros((groups.max() + 1, codes.max() + 1), int)
        np.add.at(counts, (groups[order], codes), 1)
        return counts.argmax(axis=1)

    def get_subsample_strata(self, design: StudyDesign) -> np.ndarray:
        return self.get_fold_strata(design)

    def get_score_strata(self, scores: np.ndarray, held_out_scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=1)

    def get_evaluable_mask(self, design: StudyDesign) -> np.ndarray:
        codes = self.targets.argmax(axis=1)
        return count_groups_by_class(codes, design.groups)[codes] > 1

    @property
    def prior_mean(self) -> np.ndarray:
        return np.full(len(self.classes), 1 / len(self.classes))

    @property
    def target_rank(self) -> int:
        return int(np.count_nonzero(self.class_priors)) - 1

    @property
    def informs_kernel_weights(self) -> bool:
        return bool(self.targets.sum(axis=0).max() > 1)

    @property
    def uses_uniform_prior(self) -> bool:
        return len(self.classes) <= _MAX_BALANCED_CLASSES

    @property
    def kernel_weight_multiplier(self) -> float:
        return 1 if self.uses_uniform_prior else _KERNEL_WEIGHT_MULTIPLIER

    def get_likelihood_scales(self, mean: np.ndarray) -> np.ndarray | float:
        """Scale the outputs so that a rare class weighs as much as a frequent one."""
        return np.maximum(mean, 1e-9) ** -0.5 if self.uses_uniform_prior else 1

    def get_sampling_weights(self) -> np.ndarray:
        priors = self.class_priors
        return np.linalg.norm((self.targets - priors) * self.get_likelihood_scales(priors), axis=1)

    def fit_shrinkage(self, held_out: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> float:
        """Return the slope of the estimates on the targets: 0 for no signal, 1 for no noise."""
        targets, weights = self.targets - mean, weights / (self.targets @ mean)
        total = weights @ (targets**2).sum(axis=1)
        return float(np.clip(weights @ (held_out * targets).sum(axis=1) / (total or 1), 0, 1))

    def compute_decision_scores(
        self, deviations: np.ndarray, mean: np.ndarray, shrinkage: float
    ) -> np.ndarray:
        if not self.uses_uniform_prior:
            return super().compute_decision_scores(deviations, mean, shrinkage)
        return _compute_discriminants(deviations, mean, shrinkage)

    def compute_baseline_scores(self, deviations: np.ndarray) -> np.ndarray:
        scores = _compute_discriminants(deviations, self.class_priors, 0)
        scores[:, 0] += 1e-12  # an uninformative baseline predicts the first class
        return scores

    def map_to_simplex(self) -> tuple[np.ndarray, Callable[[np.ndarray, bool], np.ndarray]]:
        return (
            self.targets,
            lambda scores, is_normalized: scores if is_normalized else _normalize_rows(scores),
        )

    def reweight_scores(self, scores: np.ndarray, factors: np.ndarray) -> np.ndarray:
        return _normalize_rows(scores * factors)

    @property
    def _log_prior(self) -> np.ndarray:
        return np.log(self.class_priors) if self.is_balanced else np.zeros(len(self.classes))

    def fit_calibration(
        self, held_out_scores: np.ndarray, design: StudyDesign, is_balanced: bool
    ) -> Self:
        outcome = copy.copy(self)
        outcome.is_balanced = is_balanced
        is_evaluable = self.get_evaluable_mask(design)
        outcome.inverse_temperatures = fit_inverse_temperatures(
            held_out_scores[is_evaluable],
            self.targets.argmax(axis=1)[is_evaluable],
            outcome._log_prior,
        )
        return outcome

    def predict(
        self, scores: np.ndarray, inlier_scores: np.ndarray, is_reachable: np.ndarray
    ) -> Prediction:
        """Return class indices and calibrated probabilities; -1 and zeros where unreachable.

        The class maximizes the likelihood, while the probabilities include the class prior. The
        logits are multiplied by `inlier_scores`, so outliers get nearly uniform probabilities.
        """
        logit_scale = np.maximum(inlier_scores, _MIN_INLIER_SCORE)[:, None]
        mask = is_reachable[:, None]
        probabilities = mask * compute_probabilities(
            logit_scale * scores, self.inverse_temperatures, logit_scale * self._log_prior
        )
        likelihoods = mask * softmax(scores, axis=1)
        return Prediction(select_best_classes(likelihoods), probabilities)

    def insert_labels(self, prediction: Prediction) -> Prediction:
        codes, probabilities = map(np.copy, prediction)
        codes[self.labeled_indices] = self.targets.argmax(axis=1)
        probabilities[self.labeled_indices] = self.targets
        return Prediction(codes, probabilities)

    def predict_held_out(self, held_out_scores: np.ndarray) -> np.ndarray:
        return compute_probabilities(held_out_scores, self.inverse_temperatures, self._log_prior)

    def get_query_weights(self, scores: np.ndarray, is_reachable: np.ndarray) -> np.ndarray:
        second_best, best = np.sort(scores, axis=1)[:, -2:].T
        weights = np.exp(-_MARGIN_DECAY * np.minimum(best - second_best, 10))
        return np.where(is_reachable, weights, 1)

    def compute_statistic(self, scores: np.ndarray) -> float:
        return compute_mean_auc(self.targets, scores)

    def compute_effect_size(self, statistic: float) -> float:
        return max(0, 2 * statistic - 1)

    def compute_metrics(self, scores: np.ndarray, design: StudyDesign) -> Metrics:
        return compute_class_metrics(self.targets, scores, design.groups)

    def compute_batch_metrics(self, scores: np.ndarray) -> Metrics:
        is_correct = self.targets.argmax(axis=1) == select_predicted_codes(scores)
        return {"accuracy": 100 * is_correct.mean()}

    def format_validation(self, validation: Metrics) -> Metrics:
        rule = _BALANCED_RULE if self.is_balanced else _MOST_PROBABLE_RULE
        validation = super().format_validation(validation) | {"decision_rule": rule}
        if (counts := validation.pop("counts", None)) is not None:
            validation["recall"] = {
                name: 100 * counts[code, code] / counts[code].sum()
                for code, name in enumerate(self.output_names)
                if counts[code].any()
            }
            validation["confusion"] = {"classes": self.output_names, "counts": counts}
        return validation

    @classmethod
    def describe_metrics(cls, metrics: Mapping[str, Any]) -> str:
        return f"balanced accuracy {metrics['balanced_accuracy']:.1f}%, AUC {metrics['auc']:.2f}"

    @classmethod
    def describe_performance(cls, validation: Mapping[str, Any]) -> str:
        return (
            f"balanced accuracy is {format_interval(validation, 'balanced_accuracy', 1, '%')}, "
            f"against {validation['chance']:.1f}% by chance, and the AUC is "
            f"{format_interval(validation, 'auc', 2)}"
        )

    def get_prediction_columns(self, prediction: Prediction) -> tuple[Columns, Columns]:
        codes, probabilities = prediction
        probabilities = np.where((codes == UNLABELED)[:, None], np.nan, probabilities.round(4))
        leading = {
            "label": decode_labels(self.classes.astype(str), codes),
            "confidence": probabilities[np.arange(len(codes)), codes],
        }
        columns = zip(self.output_names, probabilities.T, strict=True)
        return leading, {f"p_{name}": column for name, column in columns}

    def get_held_out_details(self, indices: np.ndarray, scores: np.ndarray) -> Columns:
        probabilities = np.full((self.sample_count, len(self.classes)), np.nan)
        probabilities[indices] = self.predict_held_out(scores).round(4)
        columns = zip(self.output_names, probabilities.T, strict=True)
        return {f"held_out_p_{name}": column for name, column in columns}

    def describe_weakness(self, metrics: Mapping[str, Any]) -> str:
        totals = metrics["counts"].sum(axis=1)
        recalls = 100 * metrics["counts"].diagonal() / np.maximum(totals, 1)
        code = np.argmin(np.where(totals > 0, recalls, np.inf))
        if recalls[code] >= metrics["chance"]:
            return ""
        return (
            f"the class {self.output_names[code]!r} is found less often than by chance (recall "
            f"{recalls[code]:.0f}%)"
        )

    def can_predict(self, test: Outcome) -> bool:
        return not test.targets[:, self.targets.sum(axis=0) == 0].any()

    def get_held_out_column(self, indices: np.ndarray, scores: np.ndarray) -> np.ndarray:
        codes = np.full(self.sample_count, UNLABELED)
        codes[indices] = select_predicted_codes(scores)
        return decode_labels(self.classes.astype(str), codes)

    def build_diagnostic_tables(self, held_out_scores: np.ndarray) -> dict[str, pd.DataFrame]:
        return {
            "confusion": build_confusion_table(self.targets, held_out_scores, self.output_names),
            "roc": build_roc_table(self.targets, held_out_scores, self.output_names),
        }

    @property
    def score_column_names(self) -> list[str]:
        return [f"score_{name}" for name in self.output_names]

    def describe_association(self, values: np.ndarray, correlations: np.ndarray) -> dict[str, Any]:
        """Return the most associated class, its rank-biserial correlation, and class medians."""
        # Of two classes, the one with the higher values is reported.
        code = np.argmax(correlations if len(self.classes) == 2 else np.abs(correlations))
        medians = {
            f"share_{name}": np.median(values[is_member])
            for name, is_member in zip(self.output_names, self.targets.T > 0, strict=True)
            if is_member.any()
        }
        effect_size = 2 * compute_auc(self.targets[:, code] > 0, values) - 1
        return {"class": self.output_names[code], "effect_size": effect_size, **medians}

    def count_classes(self, estimates: np.ndarray) -> dict[str, int]:
        counts = Counter(estimates)
        return {name: counts[name] for name in self.output_names}

    def get_class_mean_weights(self) -> dict[str, np.ndarray]:
        weights = self.targets / self.targets.sum(axis=0)
        return dict(zip(self.output_names, weights.T, strict=True))

    def find_suspect_labels(
        self, held_out_scores: np.ndarray, neighbor_targets: np.ndarray, design: StudyDesign
    ) -> pd.DataFrame:
        """Select the labels for which another class is probable, predicted, and has more votes."""
        probabilities = self.predict_held_out(held_out_scores)
        codes, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        rows, given_codes = np.arange(len(self)), self.targets.argmax(axis=1)
        is_suspect = (
            self.get_evaluable_mask(design)
            & (confidence > 0.5)
            & (codes == select_predicted_codes(held_out_scores))
            & (neighbor_targets[rows, codes] > neighbor_targets[rows, given_codes])
        )
        columns = {"predicted": self.classes.astype(str)[codes], "confidence": confidence}
        return pd.DataFrame(columns, self.labeled_indices)[is_suspect]

    def order_by_uncertainty(self, uncertainty: np.ndarray) -> np.ndarray:
        return np.argsort(uncertainty, kind="stable")

    def format_prediction(self, estimate: Any, uncertainty: float) -> tuple[str, str]:
        return estimate, "over 99%" if uncertainty > 0.99 else f"{uncertainty:.0%}"

    def describe_uncertainty(self, is_validated: bool) -> str:
        if is_validated:
            return "Confidence is the probability that a prediction is correct."
        return "Confidence is only a ranking, since the model could not be validated."


def _compute_discriminants(
    deviations: np.ndarray, priors: np.ndarray, shrinkage: float
) -> np.ndarray:
    """Return Fisher's linear discriminants under a uniform class prior, up to a temperature.

    A regression on one-hot targets shrinks towards the class `priors` p, so its argmax is nearly
    always the largest class. The estimates of class c are modeled instead as scattered about
    p + shrinkage * (e_c - p), with the covariance of the targets. Squaring `shrinkage`
    discounts a small value as noise. A class without labels gets the lowest score.
    """
    is_present = priors > 0
    scores = deviations - shrinkage**2 / 2 * (1 - priors)
    scores = scores / np.where(is_present, priors, 1) / is_present.sum()
    scores -= (scores @ priors)[:, None]
    return np.where(is_present, scores, scores[:, is_present].min(axis=1, keepdims=True) - 1)


def _normalize_rows(scores: np.ndarray) -> np.ndarray:
    return scores / np.maximum(scores.sum(axis=1, keepdims=True), 1e-300)
