"""The stored state of a supervised estimator, and its model file."""

import json
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from wasserlearn.data.covariate_encoder import CovariateEncoder
from wasserlearn.data.outcomes.base import Columns, Outcome
from wasserlearn.data.state import ArrayTable, State, StateError, Stateful
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.errors import InputError
from wasserlearn.estimators.base import CloudEstimator
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.store.models import read_model, write_model
from wasserlearn.learning.feature_set import FeatureSet
from wasserlearn.learning.learner import Learner, LearnerOptions
from wasserlearn.learning.registry import LEARNERS

_VALIDATION_KEY = "validation_json_"


class StoredEstimator(Stateful, CloudEstimator):
    """Declares the fitted attributes of a supervised estimator, and saves and loads them."""

    outcome_type: ClassVar[type[Outcome]]
    state_keys = (
        "names_",
        "sizes_",
        "seed_",
        "label_column_",
        "learner_name_",
        "scores_",
        "held_out_scores_",
    )
    optional_state_keys = ("held_out_",)  # derived, and stored for readers that use numpy.load

    outcome_: Outcome
    learner_: Learner
    learner_name_: str
    covariates_: ArrayTable
    _validation: dict[str, Any] | None

    @property
    def _learner_options(self) -> LearnerOptions:
        return LearnerOptions(self.learner, self.ridge, self.seed_)

    def _adjust_features(self, covariates: Columns, design: StudyDesign) -> FeatureSet:
        """Return the learner's features, given the fitted clouds' `covariates`."""
        if not covariates:
            return self._features
        encoder = CovariateEncoder(covariates, design.batch_column)
        return self._features.with_covariates(encoder.transform(covariates))

    def _set_predictions(self) -> None:
        """Derive the predictions of the fitted clouds from the stored attributes."""
        raise NotImplementedError

    def _get_components(self) -> dict[str, Stateful]:
        return {
            "embedding": self._embedding,
            "items": self._features,
            "learner": self.learner_,
            "design": self.design_,
            "covariates": self.covariates_,
            "metadata": self._stored_metadata,
        }

    def _create_components(self, state: State) -> None:
        self.names_ = list(self.names_)
        self._embedding, self._features = self.make_embedding(), self._make_feature_set()
        self.design_ = StudyDesign.make_independent(len(self.names_))
        self.learner_ = LEARNERS[self.learner_name_](
            self._features, self.design_, self._learner_options
        )
        self.covariates_ = ArrayTable()
        self._metadata = self._stored_metadata = ArrayTable()

    def get_state(self) -> State:
        check_is_fitted(self, "outcome_")
        self._stored_metadata = ArrayTable(self._redact_metadata())
        validation = {_VALIDATION_KEY: np.array(json.dumps(self._validation))}
        return super().get_state() | self.outcome_.get_state() | validation

    def set_state(self, state: State) -> Self:
        own_keys = (*self.outcome_type.state_keys, _VALIDATION_KEY)
        if missing := [key for key in own_keys if key not in state]:
            raise StateError(f"The state of {type(self).__name__} lacks the keys {missing}.")
        super().set_state({key: array for key, array in state.items() if key not in own_keys})
        if missing := sorted(set(self._embedding.block_names_) - self._features.blocks.keys()):
            raise StateError(f"The state of {type(self).__name__} lacks the blocks {missing}.")
        self.outcome_ = self.outcome_type.from_state(state)
        self.learner_.features = self._adjust_features(self.covariates_, self.design_)
        self.learner_.set_outcome(self.outcome_)
        self._validation = json.loads(str(state[_VALIDATION_KEY]))
        self._set_predictions()
        return self

    def save(self, path: PathLike, reading: dict[str, Any] | None = None) -> None:
        """Write the fitted model to one NPZ file, without pickle.

        Parameters
        ----------
        path : path-like
        reading : dict, optional
            The options with which the clouds were read, for `wasserlearn predict`.
        """
        state, parameters = self.get_state(), self.get_params()
        if self.random_state is not None:
            parameters["random_state"] = self.seed_  # a generator cannot be stored
        description = {"estimator": type(self).__name__, "parameters": parameters}
        write_model(path, description | {"reading": reading or {}}, state)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model that `save`, a command or the workflow wrote, in any released format.

        Parameters
        ----------
        path : path-like

        Returns
        -------
        model : object
            The fitted estimator.
        """
        description, state = read_model(path)
        if description.get("estimator") != cls.__name__:
            raise InputError(
                f"{path} holds a {description.get('estimator')}, not a {cls.__name__}."
            )
        try:
            return cls(**description["parameters"]).set_state(state)
        except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
            raise InputError(f"{path} is not a wasserlearn model ({error!r}).") from error
