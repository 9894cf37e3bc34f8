"""The learners that propagate labels along the edges of a `FeatureSet`'s graph."""

import numpy as np

from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.errors import InputError
from wasserlearn.learning.feature_set import QueryFeatures
from wasserlearn.learning.graph_learners.p_laplace import compute_laplace_scores
from wasserlearn.learning.graph_learners.poisson import compute_poisson_scores
from wasserlearn.learning.learner import Learner

#: With at most this many labels a class, the best-connected label would claim nearly all nodes.
_MAX_LABELS_FOR_MASS_NORMALIZATION = 4


class PropagationLearner(Learner):
    """A transductive learner. A new sample gets the weighted mean score of its neighbors."""

    state_keys = ("scores_",)
    requires_path = True
    scores_: np.ndarray

    def score_fitted(self, indices: np.ndarray) -> np.ndarray:
        return self.scores_[indices]

    def score_queries(self, queries: QueryFeatures) -> np.ndarray:
        return queries.neighbors.average_values(self.scores_)


class LaplaceLearner(PropagationLearner):
    """The harmonic extension, with class-mass normalization if labels are very few."""

    def _fit(self) -> None:
        outcome = self.outcome
        self.scores_, _ = compute_laplace_scores(self.features.graph.weights, outcome)
        if len(outcome) <= _MAX_LABELS_FOR_MASS_NORMALIZATION * self.scores_.shape[1]:
            class_masses = np.maximum(self.scores_.sum(axis=0), 1e-9)
            factors = (outcome.targets.sum(axis=0) + 1) / class_masses
            self.scores_ = outcome.reweight_scores(self.scores_, factors)


class BalancedLaplaceLearner(PropagationLearner):
    """The harmonic extension, with each class's scores divided by its number of labels."""

    @property
    def uses_uniform_prior(self) -> bool:
        return True

    def _fit(self) -> None:
        scores, _ = compute_laplace_scores(self.features.graph.weights, self.outcome)
        label_counts = np.maximum(self.outcome.targets.sum(axis=0), 1)
        self.scores_ = self.outcome.reweight_scores(scores, 1 / label_counts)


class PoissonLearner(PropagationLearner):
    """Poisson learning, which is defined for classes only."""

    def _fit(self) -> None:
        if not isinstance(self.outcome, Classification):
            raise InputError("learner='poisson' ranks classes, and cannot estimate a measurement.")
        self.scores_, _ = compute_poisson_scores(self.features.graph.weights, self.outcome)
