"""The interface between a kind of outcome and the code that learns, validates and reports it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from wasserlearn.data.state import State
from wasserlearn.data.study_design import StudyDesign

Metrics = dict[str, Any]
Columns = dict[str, np.ndarray]

_MAX_NEWTON_STEPS = 30
_NEWTON_TOLERANCE = 1e-4


class Prediction(NamedTuple):
    """Each sample's point estimate, and the uncertainty that its outcome reports with it."""

    estimates: np.ndarray
    uncertainty: np.ndarray


class MetricDescription(NamedTuple):
    """How a report shows a metric. `definition` completes the sentence "<title> is ..."."""

    title: str
    format_string: str
    definition: str


class Outcome(ABC):
    """The partially observed outcome of a study, encoded as regression targets.

    A learner regresses on `targets` and returns scores with the same columns. All that depends on
    the kind of outcome is a method here; a `design` argument describes the labeled samples.

    Attributes
    ----------
    sample_count : int
        The number of samples, labeled or not.
    labeled_indices : int ndarray of shape (n_labeled,)
        In increasing order.
    targets : ndarray of shape (n_labeled, n_outputs)
    """

    #: The keys of `get_state`. A saved model has them at its top level.
    state_keys: ClassVar[tuple[str, ...]]
    #: What reports call the outcome if its column has no name.
    default_name: ClassVar[str]
    #: The key in `compute_metrics` of the test statistic. It also has "<key>_interval".
    statistic_name: ClassVar[str]
    #: The keys in `compute_metrics` by which baselines are compared.
    summary_metric_names: ClassVar[tuple[str, ...]]
    #: How reports show the keys of `summary_metric_names` and of `compute_batch_metrics`.
    metric_descriptions: ClassVar[Mapping[str, MetricDescription]]
    #: What reports call the second leading column of `get_prediction_columns`.
    uncertainty_name: ClassVar[str]
    #: The fewest labels that validation needs, as a phrase.
    min_labels_description: ClassVar[str]
    #: What reports say that the estimates of the fitted samples are.
    estimates_description: ClassVar[str] = "given or predicted"
    #: The default of the option `unlabelled` for a file of labels.
    default_unlabeled_marker: ClassVar[str | None] = None

    def __init__(self, sample_count: int, labeled_indices: np.ndarray, targets: np.ndarray) -> None:
        self.sample_count = sample_count
        self.labeled_indices = labeled_indices
        self.targets = targets

    # Encoding

    @classmethod
    @abstractmethod
    def parse_labels(cls, y: Any, sample_count: int) -> Self:
        """Validate the user's `y` and encode it, or raise `InputError`."""

    @classmethod  # noqa: B027  # an optional hook
    def check_file_labels(cls, labels: np.ndarray, name: str, other_columns: Columns) -> None:
        """Raise `InputError` if a file's column `name` suggests another kind of outcome."""

    def find_label_columns(self, metadata: Columns) -> list[str]:
        """Return the columns that are parts of a label of several fields, and no confounders."""
        return []

    @abstractmethod
    def get_state(self) -> State:
        """Return the labels and the calibration, under `state_keys`."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self:
        """Restore the result of `get_state`."""

    @property
    @abstractmethod
    def output_names(self) -> list[str]:
        """One name for each column of `targets`."""

    def __len__(self) -> int:
        return len(self.labeled_indices)

    def select_samples(self, indices: np.ndarray) -> Self:
        """Keep only the labels at `indices` among the labeled samples."""
        outcome = self.with_targets(self.targets[indices])
        outcome.labeled_indices = self.labeled_indices[indices]
        return outcome

    def permute_labels(self, sources: np.ndarray) -> Self:
        """Return a copy in which each labeled sample has the label of its entry in `sources`."""
        outcome = self.select_samples(sources)
        outcome.labeled_indices = self.labeled_indices
        return outcome

    def with_targets(self, targets: np.ndarray) -> Self:
        """Return a copy with other targets for the same samples."""
        outcome = copy.copy(self)
        outcome.targets = targets
        return outcome

    def to_dense(self) -> np.ndarray:
        """Return the `(sample_count, n_outputs)` targets, with zeros for unlabeled samples."""
        targets = np.zeros((self.sample_count, self.targets.shape[1]))
        targets[self.labeled_indices] = self.targets
        return targets

    # Strata

    @abstractmethod
    def get_fold_strata(self, design: StudyDesign) -> np.ndarray:
        """Return a sort key for each group, by which folds are stratified."""

    def get_subsample_strata(self, design: StudyDesign) -> np.ndarray:
        """Return a stratum for each group. A subsample takes equally many groups from each."""
        return np.zeros(design.group_count, int)

    @abstractmethod
    def get_score_strata(self, scores: np.ndarray, held_out_scores: np.ndarray) -> np.ndarray:
        """Bin `scores` into a few strata of similar predictions."""

    @abstractmethod
    def get_evaluable_mask(self, design: StudyDesign) -> np.ndarray:
        """Flag the labeled samples that the other groups' labels could predict."""

    # Likelihood. The defaults describe Gaussian noise on the targets.

    @property
    def prior_mean(self) -> np.ndarray:
        """The scores of a sample that no label informs."""
        return self.targets.mean(axis=0)

    @property
    def target_rank(self) -> int:
        """The number of linearly independent columns of the centered targets."""
        return self.targets.shape[1]

    @property
    def informs_kernel_weights(self) -> bool:
        """Whether the labels can tell relevant features from irrelevant ones."""
        return True

    @property
    def uses_uniform_prior(self) -> bool:
        """Whether `compute_decision_scores` removes the effect of the targets' frequencies."""
        return False

    @property
    def kernel_weight_multiplier(self) -> float:
        """The factor by which to raise the estimated signal-to-noise ratio."""
        return 1

    def compute_residuals(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the log-likelihood's gradient at `estimates`, and each sample's curvature.

        Both are scaled so that the mean curvature is 1.
        """
        return self.targets - estimates, np.ones(len(self))

    def fit_linear_model(self, columns: np.ndarray, weights: np.ndarray | float = 1) -> np.ndarray:
        """Maximize the weighted likelihood of a linear model with a unit ridge, by Newton's method.

        Returns the `(1 + n_columns, n_outputs)` coefficients, the unpenalized intercept first.
        """
        matrix = np.column_stack([np.ones(len(self)), columns])
        penalty = np.diag(np.arange(matrix.shape[1]) > 0)
        coef = np.zeros((matrix.shape[1], self.targets.shape[1]))
        for _ in range(_MAX_NEWTON_STEPS):
            residuals, curvatures = self.compute_residuals(matrix @ coef)
            hessian = (matrix.T * (weights * curvatures)) @ matrix + penalty
            step = np.linalg.solve(hessian, (matrix.T * weights) @ residuals - penalty @ coef)
            coef += step
            if np.linalg.norm(step[1:]) <= _NEWTON_TOLERANCE * np.linalg.norm(coef[1:]):
                break
        return coef

    def get_likelihood_scales(self, mean: np.ndarray) -> np.ndarray | float:
        """Return each output's factor in the marginal likelihood, given the `mean` target."""
        return 1

    def get_sampling_weights(self) -> np.ndarray:
        """Return how much each label is worth if a fit can use only a subsample of them."""
        return np.ones(len(self))

    def fit_shrinkage(self, held_out: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> float:
        """Estimate the `shrinkage` of `compute_decision_scores`, if it `uses_uniform_prior`.

        `held_out` has the held-out estimates less the mean target, and `weights` the samples'.
        """
        return 1.0

    def compute_decision_scores(
        self, deviations: np.ndarray, mean: np.ndarray, shrinkage: float
    ) -> np.ndarray:
        """Convert a regression's estimates, less the `mean` target, to scores."""
        return mean + deviations

    def compute_baseline_scores(self, deviations: np.ndarray) -> np.ndarray:
        """The same conversion for a baseline model, whose estimates may all be equal."""
        return self.compute_decision_scores(deviations, self.targets.mean(axis=0), 0)

    @abstractmethod
    def map_to_simplex(self) -> tuple[np.ndarray, Callable[[np.ndarray, bool], np.ndarray]]:
        """Return targets that are nonnegative and sum to 1, and the inverse map.

        The inverse map takes scores, and whether their rows still sum to 1.
        """

    def reweight_scores(self, scores: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Change the prior of propagated `scores`, if any, by one factor for each output."""
        return scores

    # Prediction

    @abstractmethod
    def fit_calibration(
        self, held_out_scores: np.ndarray, design: StudyDesign, is_balanced: bool
    ) -> Self:
        """Return a copy that can `predict`. `is_balanced` if the scores assume a uniform prior."""

    @abstractmethod
    def predict(
        self, scores: np.ndarray, inlier_scores: np.ndarray, is_reachable: np.ndarray
    ) -> Prediction:
        """Convert scores to predictions, which are less certain for a low inlier score."""

    @abstractmethod
    def insert_labels(self, prediction: Prediction) -> Prediction:
        """Overwrite the predictions of the labeled samples with their labels."""

    @abstractmethod
    def predict_held_out(self, held_out_scores: np.ndarray) -> np.ndarray:
        """Convert held-out scores to the estimator's `held_out_`."""

    def get_query_weights(self, scores: np.ndarray, is_reachable: np.ndarray) -> np.ndarray:
        """Return the value of obtaining each sample's label, for active learning."""
        return np.ones(len(scores))

    # Metrics

    @abstractmethod
    def compute_statistic(self, scores: np.ndarray) -> float:
        """Return the test statistic of held-out scores. Higher is better."""

    @abstractmethod
    def compute_effect_size(self, statistic: float) -> float:
        """Map the test statistic to [0, 1], where 0 is chance."""

    @abstractmethod
    def compute_metrics(self, scores: np.ndarray, design: StudyDesign) -> Metrics:
        """Return the metrics of held-out scores, with 95% intervals that count groups."""

    @abstractmethod
    def compute_batch_metrics(self, scores: np.ndarray) -> Metrics:
        """Return metrics that are defined on any subset, even one with a single target value."""

    def compute_adjusted_metrics(
        self, scores: np.ndarray, covariates: np.ndarray, design: StudyDesign
    ) -> Metrics:
        """Return any effect estimates for the clouds' held-out `scores`, given `covariates`."""
        return {}

    def describe_lack_of_data(self, metrics: Mapping[str, Any]) -> str:
        """Return a clause on why there are too few data for any verdict, or ""."""
        return ""

    def describe_weakness(self, metrics: Mapping[str, Any]) -> str:
        """Return a clause on a failure that the summary of `compute_metrics` hides, or ""."""
        return ""

    def can_predict(self, test: "Outcome") -> bool:
        """Whether a model trained on these labels could predict every label of `test`."""
        return len(self) > 1

    def make_null_metrics(self, reason: str) -> Metrics:
        """Return the summary metrics as None, with the `reason` that they cannot be estimated."""
        return dict.fromkeys(self.summary_metric_names) | {"reason": reason}

    def format_validation(self, validation: Metrics) -> Metrics:
        """Complete the contents of validation.json. A metric that was not computed is None."""
        return dict.fromkeys(self.summary_metric_names) | validation

    @classmethod
    @abstractmethod
    def describe_metrics(cls, metrics: Mapping[str, Any]) -> str:
        """Format the summary metrics as a phrase."""

    @classmethod
    @abstractmethod
    def describe_performance(cls, validation: Mapping[str, Any]) -> str:
        """Format the metrics, their intervals and the chance level as a clause."""

    # Output columns

    @abstractmethod
    def get_prediction_columns(self, prediction: Prediction) -> tuple[Columns, Columns]:
        """Return the leading columns of predictions.csv, and the trailing ones.

        The leading two are the estimate and its uncertainty.
        """

    @abstractmethod
    def get_held_out_column(self, indices: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the column `held_out`: the estimates at `indices`, and empty cells elsewhere."""

    def get_interval_columns(
        self, prediction: Prediction, held_out_scores: np.ndarray, design: StudyDesign
    ) -> Columns:
        """Return the bounds of the prediction intervals, if the outcome has them."""
        return {}

    def get_held_out_details(self, indices: np.ndarray, scores: np.ndarray) -> Columns:
        """Return further held-out columns for the fitted clouds, such as probabilities."""
        return {}

    def build_diagnostic_tables(self, held_out_scores: np.ndarray) -> dict[str, pd.DataFrame]:
        """Return further tables about the held-out scores, by file name."""
        return {}

    @property
    def score_column_names(self) -> list[str]:
        """The column names for the scores of points."""
        return ["score"]

    @abstractmethod
    def describe_association(self, values: np.ndarray, correlations: np.ndarray) -> dict[str, Any]:
        """Summarize how a feature's `values` vary with the outcome, including an `effect_size`."""

    # Report contents. A report omits a section whose method returns nothing, as the defaults do.

    def describe_estimates(self, label_column: str) -> str:
        """Return what a report calls the estimates, given the name of the labels' column."""
        return label_column or self.default_name

    def count_classes(self, estimates: np.ndarray) -> dict[str, int]:
        """Count each class among `estimates`, the first column of `get_prediction_columns`."""
        return {}

    def get_class_mean_weights(self) -> dict[str, np.ndarray]:
        """Return, for each class, the `(n_labeled,)` weights that average its samples."""
        return {}

    def find_suspect_labels(
        self, held_out_scores: np.ndarray, neighbor_targets: np.ndarray, design: StudyDesign
    ) -> pd.DataFrame:
        """Return the labels that both their held-out scores and their neighbors contradict.

        `neighbor_targets` is the weighted sum of the targets of each labeled sample's neighbors.
        The result is indexed by sample, and has the columns `predicted` and `confidence`.
        """
        return pd.DataFrame(columns=["predicted", "confidence"])

    def pair_with_held_out(self, estimates: np.ndarray, held_out: np.ndarray) -> pd.DataFrame:
        """Return the columns `given` and `held_out`, indexed by sample, for a scatter plot.

        The arguments are those columns of predictions.csv.
        """
        return pd.DataFrame(columns=["given", "held_out"])

    def order_by_uncertainty(self, uncertainty: np.ndarray) -> np.ndarray:
        """Return the indices that sort a column of uncertainties, the least certain first."""
        return np.argsort(-uncertainty, kind="stable")

    def format_prediction(self, estimate: Any, uncertainty: float) -> tuple[str, str]:
        """Format one row of the leading columns of `get_prediction_columns`."""
        return f"{estimate:.4g}", f"{uncertainty:.2g}"

    def describe_uncertainty(self, is_validated: bool) -> str:
        """Return a sentence that says how to interpret the column of uncertainties."""
        return ""


def format_interval(metrics: Mapping[str, Any], key: str, digits: int, unit: str = "") -> str:
    """Format the metric `key` with its interval."""
    lower, upper = metrics[f"{key}_interval"]
    return (
        f"{metrics[key]:.{digits}f}{unit} (95% interval {lower:.{digits}f} to {upper:.{digits}f})"
    )
