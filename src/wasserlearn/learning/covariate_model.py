"""A linear model on the covariates alone, to which the Gaussian process adds the clouds."""

from typing import ClassVar, NamedTuple

import numpy as np

from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.learning.feature_set import QueryFeatures
from wasserlearn.learning.learner import Learner
from wasserlearn.learning.sample_weights import compute_sample_weights, estimate_feature_correlation


class WeightedLabels(NamedTuple):
    """Some labels, with each sample's group and weight, and what the covariates explain of them."""

    outcome: Outcome
    groups: np.ndarray
    weights: np.ndarray
    #: The covariates' estimates less the mean target, and what remains of the targets.
    offsets: np.ndarray
    residuals: np.ndarray


class CovariateModel(Learner):
    """The covariates as fixed effects in the outcome's likelihood. With none, it fits the mean.

    Attributes
    ----------
    mean_ : ndarray of shape (n_outputs,)
        The weighted mean of the targets.
    covariate_coef_ : ndarray of shape (1 + n_terms, n_outputs)
        The intercept's difference from `mean_`, and then the coefficients.
    shrinkage_ : float
        See `Outcome.fit_shrinkage`.
    """

    state_keys: ClassVar[tuple[str, ...]] = ("mean_", "covariate_coef_", "shrinkage_")
    supports_covariates = True
    _feature_correlation: float | None = None

    @property
    def uses_uniform_prior(self) -> bool:
        return self.outcome.uses_uniform_prior

    def _compute_weights(self, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
        """Return the group and the weight of each labeled sample."""
        if self._feature_correlation is None:
            self._feature_correlation = estimate_feature_correlation(
                self.features, self.design, self.options.seed
            )
        groups = self.design.groups[outcome.labeled_indices]
        return groups, compute_sample_weights(outcome.targets, groups, self._feature_correlation)

    def _fit_covariates(self, outcome: Outcome) -> WeightedLabels:
        groups, weights = self._compute_weights(outcome)
        self.mean_ = weights @ outcome.targets / weights.sum()
        self.covariate_coef_ = np.zeros((1, len(self.mean_)))
        if (covariates := self.features.covariates[outcome.labeled_indices]).size:
            self.covariate_coef_ = outcome.fit_linear_model(covariates, weights)
            self.covariate_coef_[0] -= self.mean_
        return self._build_labels(outcome, groups, weights)

    def _compute_offsets(self, covariates: np.ndarray) -> np.ndarray:
        return self.covariate_coef_[0] + covariates @ self.covariate_coef_[1:]

    def weight_labels(self, outcome: Outcome) -> WeightedLabels:
        """Apply the fitted covariate model to `outcome`, all or some of the fitted labels."""
        return self._build_labels(outcome, *self._compute_weights(outcome))

    def _build_labels(
        self, outcome: Outcome, groups: np.ndarray, weights: np.ndarray
    ) -> WeightedLabels:
        offsets = self._compute_offsets(self.features.covariates[outcome.labeled_indices])
        residuals, _ = outcome.compute_residuals(self.mean_ + offsets)
        return WeightedLabels(outcome, groups, weights, offsets, residuals)

    def _fit(self) -> None:
        labels = self._fit_covariates(self.outcome)
        self.shrinkage_ = self.outcome.fit_shrinkage(labels.offsets, labels.weights, self.mean_)

    def _compute_decision_scores(
        self, covariates: np.ndarray, cloud_terms: np.ndarray | float = 0
    ) -> np.ndarray:
        deviations = self._compute_offsets(covariates) + cloud_terms
        return self.outcome.compute_decision_scores(deviations, self.mean_, self.shrinkage_)

    def score_fitted(self, indices: np.ndarray) -> np.ndarray:
        return self._compute_decision_scores(self.features.covariates[indices])

    def score_queries(self, queries: QueryFeatures) -> np.ndarray:
        return self._compute_decision_scores(queries.covariates)
