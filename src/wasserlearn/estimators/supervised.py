"""The semi-supervised estimator for any kind of outcome."""

import copy
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from wasserlearn.analysis.explanations import Explanation
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.codes import encode_groups
from wasserlearn.data.column_roles import normalize_name
from wasserlearn.data.columns import resolve_column
from wasserlearn.data.covariate_encoder import CovariateEncoder
from wasserlearn.data.covariates import find_equal_column, resolve_covariates
from wasserlearn.data.outcomes.base import Columns, Outcome, Prediction
from wasserlearn.data.state import ArrayTable
from wasserlearn.data.study_design import StudyDesign, build_study_design
from wasserlearn.descriptors.items import as_clouds
from wasserlearn.embedding.blocks.quantiles import QuantileBlock, estimate_means
from wasserlearn.errors import warn_user
from wasserlearn.estimators.covariates import check_covariates_are_not_labels, encode_new_covariates
from wasserlearn.estimators.storage import StoredEstimator
from wasserlearn.evaluation.drift import (
    MIN_BATCH_SIZE,
    BatchShift,
    QuantileSample,
    detect_batch_shift,
)
from wasserlearn.evaluation.novelty import NOVELTY_THRESHOLD
from wasserlearn.evaluation.permutation import DEFAULT_PERMUTATIONS
from wasserlearn.evaluation.replicates import resolve_subjects
from wasserlearn.evaluation.validation import validate_learner
from wasserlearn.learning.graph_learners.harmonic import find_reachable_unlabeled
from wasserlearn.learning.registry import LEARNERS, resolve_learner_name

_QUERY_CHUNK_SIZE = 2000  # new clouds whose features and Gram matrix are in memory together


class PredictionDetails(NamedTuple):
    """What `examine` returns, with one row for each cloud.

    Attributes
    ----------
    scores : ndarray of shape (n_clouds, n_outputs)
        The learner's uncalibrated scores.
    inlier_scores : ndarray of shape (n_clouds,)
        1 for a cloud like the fitted ones, and towards 0 for one far from all.
    is_reachable : bool ndarray of shape (n_clouds,)
        Whether the cloud has a score. A graph learner needs a path to a label.
    quantiles : ndarray of shape (n_clouds, n_quantile_features)
        What `batch_shift` compares.
    projection : ndarray
        The result of the `mapping`, if one was given.
    groups : int ndarray of shape (n_clouds,), or None
        The subjects, if the clouds have the model's subject column.
    """

    scores: np.ndarray
    inlier_scores: np.ndarray
    is_reachable: np.ndarray
    quantiles: np.ndarray
    projection: np.ndarray
    groups: np.ndarray | None = None

    @property
    def novel(self) -> np.ndarray:
        """Whether each cloud is unlike all fitted clouds."""
        return self.inlier_scores < NOVELTY_THRESHOLD


class SupervisedEstimator(StoredEstimator):
    """Learns an outcome from the labels of some clouds. A subclass sets `outcome_type`."""

    #: With scikit-learn's metadata routing, a search passes its `groups` to every fit.
    __metadata_request__fit: ClassVar = {"groups": True, "batches": True}

    def fit(
        self,
        clouds: Any,
        y: Any,
        groups: Any = None,
        *,
        batches: Any = None,
        covariates: Any = None,
    ) -> Self:
        """Embed the clouds, and learn from the labels of some or all of them.

        `y`, `groups` and `batches` may each be the name of a column of the clouds' metadata or of
        an AnnData's `obs`.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        y : array-like of shape (n_clouds,), or str
            The partial labels.
        groups : array-like of shape (n_clouds,), or str, optional
            Each cloud's subject; cross-validation never splits one. By default a metadata column
            named like patient or donor, or else one whose equal values mark similar clouds with
            related labels. "none" declares one cloud for each subject. Exact copies are always one
            subject.
        batches : array-like of shape (n_clouds,), or str, optional
            Each cloud's batch; labels are permuted only within one. By default a metadata column
            named batch, if there is one.
        covariates : DataFrame, or list of str, optional
            Numbers and categories that are already known about each cloud, or names of metadata
            columns. They are fixed effects in the model, and `validate` tests what the clouds add
            to them. Missing values are allowed.

        Returns
        -------
        self : object
        """
        clouds = as_clouds(clouds)
        self.check_labels(clouds, y, groups, batches, covariates)
        return self.fit_unsupervised(clouds).relabel(
            y, groups, batches=batches, covariates=covariates
        )

    def check_labels(
        self,
        clouds: Clouds,
        y: Any,
        groups: Any = None,
        batches: Any = None,
        covariates: Any = None,
    ) -> None:
        """Raise `InputError` for arguments that `fit` would reject, before any long computation.

        Parameters
        ----------
        clouds : Clouds
        y, groups, batches, covariates : as for `fit`
        """
        outcome = self.outcome_type.parse_labels(clouds.resolve_column(y), len(clouds))
        design = build_study_design(len(clouds), clouds.metadata, groups, batches)
        design.check_groups_are_given(outcome.labeled_indices, clouds.names)
        columns = resolve_covariates(covariates, clouds.metadata, clouds.names)
        CovariateEncoder(columns, design.batch_column)  # rejects a column that it cannot encode

    def relabel(
        self, y: Any, groups: Any = None, *, batches: Any = None, covariates: Any = None
    ) -> Self:
        """Learn from other labels of the fitted clouds, without embedding them again.

        Parameters
        ----------
        y, groups, batches, covariates : as for `fit`
            Groups, batches and covariates that are not given stay as they were.

        Returns
        -------
        self : object
        """
        cloud_count = len(self.features_)
        outcome = self.outcome_type.parse_labels(resolve_column(y, self._metadata), cloud_count)
        # The column that an array of labels came from is no confounder.
        label_column = (
            y
            if isinstance(y, str)
            else find_equal_column(self._metadata, np.asarray(y), outcome.labeled_indices)
        )
        columns: Columns = getattr(self, "covariates_", {})
        if covariates is not None:
            columns = resolve_covariates(covariates, self._metadata, self.names_)
        check_covariates_are_not_labels(columns, resolve_column(y, self._metadata), outcome)
        full_design = self._resolve_design(outcome, label_column, groups, batches, columns)
        CovariateEncoder(columns, full_design.batch_column).warn_missing_values(columns)
        features, options = self._adjust_features(columns, full_design), self._learner_options
        learner_name = resolve_learner_name(features, outcome, options.name)
        learner = LEARNERS[learner_name](features, full_design, options).fit(outcome)
        self.design_, self.covariates_ = full_design, ArrayTable(columns)
        design = full_design.select_samples(outcome.labeled_indices)
        self.scores_ = learner.score_fitted(np.arange(cloud_count))
        self.held_out_scores_ = learner.score_held_out()
        learner.clear_cache()
        self.outcome_ = outcome.fit_calibration(
            self.held_out_scores_, design, learner.uses_uniform_prior
        )
        self.learner_, self.learner_name_ = learner, learner_name
        self.label_column_ = label_column
        self._validation = None
        self._set_predictions()
        if disconnected_count := np.count_nonzero(~self._is_connected):
            consequence = "stay unlabelled" if learner.requires_path else "are extrapolated"
            warn_user(
                f"No path leads from a label to {disconnected_count} clouds, which {consequence}. "
                "Label one of them, or raise `k`."
            )
        return self

    def _resolve_design(
        self, outcome: Outcome, label_column: str, groups: Any, batches: Any, covariates: Columns
    ) -> StudyDesign:
        """Apply `groups` and `batches` to the design, and infer the subjects if none are known."""
        metadata, cloud_count = self._metadata, outcome.sample_count
        design = build_study_design(cloud_count, metadata, groups, batches, self.design_)

        def get_features(indices: np.ndarray) -> np.ndarray:
            blocks = list(self._features.get_design_blocks(indices).values())
            return np.hstack(blocks or [self._features.graph.features_[indices]])

        return resolve_subjects(
            design,
            self._select_unused_columns(outcome, covariates),
            label_column,
            outcome,
            get_features,
            self.names_,
            self.seed_,
        )

    def _select_unused_columns(self, outcome: Outcome, covariates: Columns) -> Columns:
        """Return the metadata that are neither covariates nor fields of the labels."""
        used = set(map(normalize_name, [*covariates, *outcome.find_label_columns(self._metadata)]))
        return {
            name: values
            for name, values in self._metadata.items()
            if normalize_name(name) not in used
        }

    def _set_predictions(self) -> None:
        outcome = self.outcome_
        prediction = outcome.predict(
            self.scores_, self._compute_inlier_scores(), self._is_reachable
        )
        self.prediction_ = outcome.insert_labels(prediction)
        self.held_out_ = outcome.predict_held_out(self.held_out_scores_)

    def _check_fitted(self) -> None:
        check_is_fitted(self, "outcome_")

    @property
    def _is_connected(self) -> np.ndarray:
        """The mask of the fitted clouds whose graph component has a label."""
        self._check_fitted()
        labeled_indices = self.outcome_.labeled_indices
        is_connected = np.zeros(len(self._features), bool)
        is_connected[labeled_indices] = True
        is_connected[find_reachable_unlabeled(self._features.graph.weights, labeled_indices)] = True
        return is_connected

    @property
    def _is_reachable(self) -> np.ndarray:
        """The mask of the fitted clouds that the learner can score."""
        self._check_fitted()
        return (
            self._is_connected
            if self.learner_.requires_path
            else np.ones(len(self._features), bool)
        )

    @property
    def unreached_(self) -> np.ndarray:
        return np.flatnonzero(~self._is_reachable)

    @property
    def validation_(self) -> dict[str, Any] | None:
        self._check_fitted()
        return copy.deepcopy(self._validation)

    @property
    def labeled_design_(self) -> StudyDesign:
        """The study design of the labeled clouds."""
        self._check_fitted()
        design = self.design_.with_covariates(self.covariates_).without_column(self.label_column_)
        return design.select_samples(self.outcome_.labeled_indices)

    def validate(
        self, batches: Any = None, permutations: int = DEFAULT_PERMUTATIONS
    ) -> dict[str, Any]:
        """Test whether the model predicts better than chance, and look for confounders.

        Every step that uses labels is refitted in each fold, and no subject is split. The p-value
        compares the cross-validated statistic with that of labels permuted between whole subjects,
        within batches. The result is also kept as `validation_`, and saved with the model.

        Parameters
        ----------
        batches : array-like of shape (n_clouds,), or str, optional
            Batches to use in this call, in place of those of `fit`.
        permutations : int, default=99
            The most permutations to draw; at least 19.

        Returns
        -------
        validation : dict
            The contents of validation.json: `verdict` ("worked", "unsure" or "failed"), `p_value`,
            the held-out metrics with their 95% intervals, `grouped_by`, `confounders`, the
            strongest `doubt`, and the `baseline` of a linear model on each coordinate's mean.
            With covariates, the metrics are those of both together, beside `covariates_only` and
            `clouds_only`; `added_value` has the `difference` from the covariates alone, its
            `interval` and its `p_value`, which the verdict is about.
        """
        self._check_fitted()
        columns = self._select_unused_columns(self.outcome_, self.covariates_)
        design = self.design_.with_covariates(columns).without_column(self.label_column_)
        quantile_block = self._embedding.find_block(QuantileBlock)
        self._validation = validate_learner(
            self.learner_.features,
            self._learner_options,
            self.outcome_,
            self.held_out_scores_,
            build_study_design(len(design), self._metadata, batches=batches, base=design),
            self.sizes_,
            estimate_means(self._features.blocks[quantile_block]) if quantile_block else None,
            permutations,
            self.progress,
        )
        if self.covariates_:
            self._validation["covariates"] = list(self.covariates_)
        return copy.deepcopy(self._validation)

    def explain(self, clouds: Any) -> Explanation:
        """Find the points, coordinates and populations that are associated with the labels.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
            The clouds whose points to score, fitted or new. All other results come from the
            labeled clouds, and respect the subjects, batches and covariates of `fit`.

        Returns
        -------
        explanation : Explanation
        """
        design = self.labeled_design_
        clouds = copy.copy(self._embedding.match_columns(clouds))
        clouds.metadata = {}  # unused by Explanation, and must not reach its pickle
        return Explanation(
            self._embedding,
            self._features,
            self.outcome_,
            design,
            self.names_,
            self.sizes_,
            clouds,
            self.seed_,
        )

    def examine(
        self,
        clouds: Any,
        mapping: Callable[[np.ndarray], np.ndarray] | None = None,
        *,
        covariates: Any = None,
    ) -> PredictionDetails:
        """Score new clouds, and measure how much they resemble the fitted ones.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        mapping : callable, optional
            Applied to the clouds' graph features, such as a projection to a map.
        covariates : DataFrame, optional
            The columns that `fit` had, if any. By default they come from the clouds' metadata.

        Returns
        -------
        details : PredictionDetails
            Its `novel` flags the clouds that are unlike all fitted ones.
        """
        is_reachable, embedding = self._is_reachable, self._embedding
        embedding.set_params(n_jobs=self.n_jobs, progress=self.progress)
        clouds = embedding.match_columns(clouds)
        covariate_matrix = encode_new_covariates(
            self.covariates_, self.design_.batch_column, clouds, covariates
        )
        blocks, quantile_block = (
            embedding.transform_blocks(clouds),
            embedding.find_block(QuantileBlock),
        )
        chunks = []
        for start in range(0, len(clouds), _QUERY_CHUNK_SIZE):
            rows = slice(start, start + _QUERY_CHUNK_SIZE)
            queries = self._features.transform(
                {name: block[rows] for name, block in blocks.items()}, covariate_matrix[rows]
            )
            features = queries.neighbors.features
            chunk = (
                self.learner_.score_queries(queries),
                self._compute_inlier_scores(queries),
                is_reachable[queries.neighbors.indices].any(axis=1),
                queries.blocks[quantile_block] if quantile_block else features[:, :0],
                mapping(features) if mapping else np.empty(0),
            )
            chunks.append(chunk)
        details = PredictionDetails(*map(np.concatenate, zip(*chunks, strict=True)))
        if (subjects := clouds.metadata.get(self.design_.group_column)) is not None:
            return details._replace(groups=encode_groups(subjects, len(clouds), "groups"))
        return details

    def _predict_outcome(self, clouds: Any, covariates: Any) -> Prediction:
        details = self.examine(clouds, covariates=covariates)
        return self.outcome_.predict(details.scores, details.inlier_scores, details.is_reachable)

    def batch_shift(self, examined: PredictionDetails) -> BatchShift | None:
        """Test whether new clouds as a whole differ from the fitted ones.

        It is a permutation test on the subjects' mean quantiles, within strata of similar
        predictions. If the new clouds do not name their subjects, they are assumed to have as many
        replicates as the fitted ones.

        Parameters
        ----------
        examined : PredictionDetails
            The result of `examine` for the new clouds.

        Returns
        -------
        shift : dict or None
            `differs` (p is at most 0.01), `p_value`, and the three `coordinates` that shift most.
            None for fewer than three clouds, or a model without the block "quantiles".
        """
        self._check_fitted()
        quantile_block = self._embedding.find_block(QuantileBlock)
        if quantile_block is None or len(examined.scores) < MIN_BATCH_SIZE:
            return None
        outcome, scores = self.outcome_, self.scores_.copy()
        scores[outcome.labeled_indices] = self.held_out_scores_
        fitted_strata = outcome.get_score_strata(scores, self.held_out_scores_)
        new_strata = outcome.get_score_strata(examined.scores, self.held_out_scores_)
        return detect_batch_shift(
            QuantileSample(
                self._features.blocks[quantile_block], fitted_strata, self.design_.groups
            ),
            QuantileSample(examined.quantiles, new_strata, examined.groups),
            self._embedding.preprocessed_names,
            self.seed_,
        )

    def _get_query_weights(self) -> tuple[np.ndarray, np.ndarray]:
        is_labeled, weights = super()._get_query_weights()
        if hasattr(self, "outcome_"):
            is_labeled[self.outcome_.labeled_indices] = True
            weights = self.outcome_.get_query_weights(self.scores_, self._is_connected)
        return is_labeled, weights
