"""The base class of the learners, with cross-validation."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.data.seeds import make_rng, resolve_seed
from wasserlearn.data.state import Stateful
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.learning.feature_set import FeatureSet, QueryFeatures

#: With more labels than this, training on 80% instead of 90% of them hardly matters.
_MAX_LABELS_FOR_TEN_FOLDS = 500
_GROUPS_TIMES_REPEATS = 120
_MAX_REPEATS = 3
#: The size limit of a temporary matrix, which sets how many samples are scored at a time.
MAX_SCORING_ENTRIES = 2**23


class LearnerOptions(NamedTuple):
    """The estimator's parameters that select and configure a learner."""

    name: str = "auto"
    ridge: float = 0.025
    seed: int = 0

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Self:
        """Extract the options from an estimator's `get_params()`."""
        return cls(params["learner"], params["ridge"], resolve_seed(params.get("random_state")))


class Learner(Stateful):
    """A semi-supervised regression from the samples of `features` to the targets of an outcome.

    `design` covers all samples, labeled or not.
    """

    state_keys: ClassVar[tuple[str, ...]] = ()
    #: Whether a sample needs a path in the graph to a label in order to get a score.
    requires_path: ClassVar[bool] = False
    #: Whether the model includes `features.covariates`.
    supports_covariates: ClassVar[bool] = False
    #: The outcome of the last `fit`. The estimator stores it, and restores it with `set_outcome`.
    outcome: Outcome

    def __init__(self, features: FeatureSet, design: StudyDesign, options: LearnerOptions) -> None:
        self.features, self.design, self.options = features, design, options

    @property
    def uses_uniform_prior(self) -> bool:
        """Whether the scores ignore how frequent each class is among the labels."""
        return False

    def set_outcome(self, outcome: Outcome) -> Self:
        self.outcome = outcome
        return self

    def fit(self, outcome: Outcome) -> Self:
        """Learn from `outcome`, replacing any earlier fit."""
        self.set_outcome(outcome)._fit()
        return self

    def _fit(self) -> None:
        raise NotImplementedError

    def score_fitted(self, indices: np.ndarray) -> np.ndarray:
        """Return the `(len(indices), n_outputs)` scores of fitted samples."""
        raise NotImplementedError

    def score_queries(self, queries: QueryFeatures) -> np.ndarray:
        """Return the `(n_queries, n_outputs)` scores of new samples."""
        raise NotImplementedError

    def cross_validate(self, outcome: Outcome, folds: Iterable[np.ndarray]) -> np.ndarray:
        """Score each labeled sample after refitting on all labels outside its fold."""
        scores = np.zeros(outcome.targets.shape)
        for fold in folds:
            training = outcome.select_samples(np.delete(np.arange(len(outcome)), fold))
            if len(training):
                learner = copy.copy(self).fit(training)
                scores[fold] = learner.score_fitted(outcome.labeled_indices[fold])
        return scores

    def iter_cross_validations(
        self, outcome: Outcome, fold_count: int, purpose: str
    ) -> Iterator[np.ndarray]:
        """Yield `cross_validate` for one random stratified split after another, without end."""
        design = self.design.select_samples(outcome.labeled_indices)
        strata, rng = outcome.get_fold_strata(design), make_rng(self.options.seed, purpose)
        while True:
            yield self.cross_validate(outcome, design.split_groups(strata, fold_count, rng))

    def score_held_out(self) -> np.ndarray:
        """Score each labeled sample of the last `fit` without the labels of its group.

        The scores of several splits are averaged. A lucky split matters less the more groups there
        are, so large studies get fewer.
        """
        outcome = self.outcome
        fold_count = 10 if len(outcome) <= _MAX_LABELS_FOR_TEN_FOLDS else 5
        group_count = self.design.select_samples(outcome.labeled_indices).group_count
        repeat_count = np.clip(round(_GROUPS_TIMES_REPEATS / group_count), 1, _MAX_REPEATS)
        splits = self.iter_cross_validations(outcome, fold_count, "folds")
        return np.mean(list(islice(splits, repeat_count)), axis=0)

    def clear_cache(self) -> None:
        """Release the memory that only speeds up further fits."""
