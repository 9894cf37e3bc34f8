"""The default learner: Gaussian-process regression with learned block and column weights.

The kernel is a weighted sum of a linear kernel for each block and of the nonlinear kernels, among
which the graph kernel is what lets unlabeled samples help.

The prediction is the mean of two models. The first weights the columns of a block equally, which
suits a diffuse signal. The second weights each column by its correlation with the targets, which
finds a rare population.

With many labels the posterior is the Nyström approximation of the same model.
"""

import numpy as np

from wasserlearn._native.parallel import thread_map
from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.data.seeds import make_rng
from wasserlearn.embedding.blocks.base import Blocks
from wasserlearn.learning.correlation import compute_bayes_factors, compute_correlations
from wasserlearn.learning.covariate_model import CovariateModel, WeightedLabels
from wasserlearn.learning.feature_set import QueryFeatures
from wasserlearn.learning.gram_cache import GramCache
from wasserlearn.learning.kernels import DistanceKernel, get_prior_weights, make_nonlinear_kernels
from wasserlearn.learning.learner import MAX_SCORING_ENTRIES
from wasserlearn.learning.marginal_likelihood import fit_kernel_weights, make_weight_prior
from wasserlearn.learning.posterior import LowRankSystem, Posterior, solve_posterior

_MAX_LIKELIHOOD_LABELS = 300  # enough to estimate a handful of kernel weights
#: With more labels, the first model finds a rare population without column weights.
_MAX_LABELS_FOR_COLUMN_WEIGHTS = 1000
_MAX_EXACT_LABELS = 6000  # the Cholesky factorization is cubic in them
_MIN_LANDMARKS, _MAX_LANDMARKS = 1000, 2000
_MAX_LANDMARK_PAIRS = 2**29  # between those limits, this bounds the time to score all samples
_LABELS_PER_LANDMARK = 20  # more hardly change the posterior
_SHRINKAGE_FOLDS = 10  # the low-rank fit holds out one of them to estimate the shrinkage


class GaussianProcess(CovariateModel):
    """Gaussian-process regression on what the covariates leave of the outcome's targets.

    Attributes
    ----------
    kernel_weights_ : ndarray of shape (n_blocks + n_nonlinear_kernels,)
        Each kernel's variance relative to the noise, in the order of `GramCache.grams`.
    coef_ : ndarray of shape (n_design_columns, n_outputs)
        The linear kernels, in primal form.
    support_ : int ndarray of shape (n_support,)
        The samples that span the posterior: the labeled ones, or the landmarks among them.
    dual_coef_ : ndarray of shape (n_support, n_outputs)
    kernel_amplitudes_ : ndarray of shape (n_nonlinear_kernels,)
        The factor on each unnormalized nonlinear kernel.
    ard_scales_ : ndarray of shape (n_design_columns,) or None
        The column scales of the distance kernel.
    intercept_ : ndarray of shape (n_outputs,)
    """

    state_keys = (
        "kernel_weights_",
        "coef_",
        "support_",
        "dual_coef_",
        "kernel_amplitudes_",
        "intercept_",
        *CovariateModel.state_keys,
    )
    optional_state_keys = ("ard_scales_",)
    ard_scales_: np.ndarray | None = None
    _cache: GramCache | None = None

    def _fit(self) -> None:
        self.ard_scales_, self.shrinkage_ = None, 1.0
        if len(self.outcome) <= _MAX_EXACT_LABELS:
            self._fit_exact(self._fit_covariates(self.outcome))
        else:
            self._fit_low_rank()

    @property
    def _needs_held_out(self) -> bool:
        return self.uses_uniform_prior or self.features.covariates.size > 0

    def _fit_shrinkage(self, labels: WeightedLabels, held_out: np.ndarray) -> float:
        """Set `shrinkage_` from held-out estimates of the residuals, and return their factor."""
        has_covariates = self.features.covariates.size > 0
        factor = _estimate_added_fraction(labels, held_out) if has_covariates else 1
        self.shrinkage_ = labels.outcome.fit_shrinkage(
            labels.offsets + factor * held_out, labels.weights, self.mean_
        )
        return factor

    def _subsample_labels(self, outcome: Outcome, max_count: int) -> Outcome:
        """Draw labels without replacement, in proportion to their sampling weights."""
        if len(outcome) <= max_count:
            return outcome
        order = np.argsort(self.design.content_ids[outcome.labeled_indices], kind="stable")
        sort_keys = make_rng(self.options.seed, "evidence").exponential(size=len(order))
        sort_keys /= outcome.get_sampling_weights()[order] + 1e-9
        return outcome.select_samples(
            np.sort(order[np.argpartition(sort_keys, max_count)[:max_count]])
        )

    def _find_cached_rows(self, indices: np.ndarray) -> tuple[GramCache, np.ndarray]:
        """Return the cache and its rows for `indices`, after rebuilding it if it lacks any."""
        if self._cache is None or (rows := self._cache.find_rows(indices)) is None:
            self._cache, rows = GramCache(self.features, indices), np.arange(len(indices))
        return self._cache, rows

    def _fit_kernel_weights(self, labels: WeightedLabels) -> np.ndarray:
        """Set `kernel_weights_` and `kernel_amplitudes_`; return the linear kernels' weights."""
        if len(labels.outcome) > _MAX_LIKELIHOOD_LABELS:
            subsample = self._subsample_labels(labels.outcome, _MAX_LIKELIHOOD_LABELS)
            labels = self.weight_labels(subsample)
        outcome = labels.outcome
        cache, rows = self._find_cached_rows(outcome.labeled_indices)
        grams = np.array([cache.get_gram(name, rows, rows) for name in cache.grams])
        medians = get_prior_weights(
            make_nonlinear_kernels(self.features), len(self.features) / len(self.outcome)
        )
        self.kernel_weights_ = outcome.kernel_weight_multiplier * fit_kernel_weights(
            grams,
            labels.residuals * outcome.get_likelihood_scales(self.mean_),
            labels.weights,
            self.outcome.target_rank,
            make_weight_prior(len(cache.design), medians),
        )
        nonlinear_weights = self.kernel_weights_[len(cache.design) :]
        self.kernel_amplitudes_ = nonlinear_weights * list(cache.normalizers.values())
        return self.kernel_weights_[: len(cache.design)]

    def _fit_exact(self, labels: WeightedLabels) -> None:
        outcome, targets = labels.outcome, labels.residuals
        self.support_ = outcome.labeled_indices
        cache, rows = self._find_cached_rows(self.support_)
        design, linear_weights = cache.get_design(rows), self._fit_kernel_weights(labels)

        weights_columns = bool(design) and len(outcome) <= _MAX_LABELS_FOR_COLUMN_WEIGHTS
        if weights_columns:
            correlations = {
                name: compute_correlations(block, targets, labels.weights)
                for name, block in design.items()
            }
            if self.features.has_descriptors_:
                self.ard_scales_ = self._compute_ard_scales(correlations)
        nonlinear_grams = self._get_normalized_grams(cache, rows, rows, design, design)
        nonlinear_gram = np.tensordot(self.kernel_weights_[len(design) :], nonlinear_grams, 1)

        gram = nonlinear_gram.astype(float)
        for name, weight in zip(design, linear_weights, strict=True):
            gram += weight * cache.get_gram(name, rows, rows)
        groups, factor = labels.groups if self._needs_held_out else None, 1.0
        posterior = solve_posterior(gram, targets, labels.weights, groups)
        if posterior.held_out is not None:
            held_out = posterior.held_out - _compute_other_groups_means(labels)
            factor = self._fit_shrinkage(labels, held_out)
        models = [(list(linear_weights), posterior)]

        if weights_columns:
            column_weights = self._compute_column_weights(
                correlations, labels.weights.sum(), linear_weights
            )
            for block, weights in zip(design.values(), column_weights, strict=True):
                scaled = block * np.sqrt(weights)
                nonlinear_gram += scaled @ scaled.T
            models.append(
                (column_weights, solve_posterior(nonlinear_gram, targets, labels.weights))
            )
        self._average_models(design, models, factor)

    def _fit_low_rank(self) -> None:
        landmark_count = int(
            np.clip(_MAX_LANDMARK_PAIRS // len(self.features), _MIN_LANDMARKS, _MAX_LANDMARKS)
        )
        outcome = self._subsample_labels(self.outcome, _LABELS_PER_LANDMARK * landmark_count)
        labels = self._fit_covariates(outcome)
        self.support_ = self._subsample_labels(outcome, landmark_count).labeled_indices
        linear_weights = self._fit_kernel_weights(labels)
        design = self.features.get_design_blocks(self.support_)
        kernels = make_nonlinear_kernels(self.features).values()

        def compute_gram(indices: np.ndarray) -> np.ndarray:
            gram = np.zeros((len(indices), len(self.support_)))
            for amplitude, kernel in zip(self.kernel_amplitudes_, kernels, strict=True):
                gram += amplitude * kernel.compute_gram(indices, self.support_)
            blocks = self.features.get_design_blocks(indices)
            for name, weight in zip(design, linear_weights, strict=True):
                gram += weight * blocks[name] @ design[name].T
            return gram

        indices, targets = outcome.labeled_indices, labels.residuals
        study_design = self.design.select_samples(indices)
        rng = make_rng(self.options.seed, "shrinkage")
        folds = study_design.split_groups(
            outcome.get_fold_strata(study_design), _SHRINKAGE_FOLDS, rng
        )
        system = LowRankSystem(compute_gram(self.support_), targets.shape[1])
        factor = 1.0
        for fold in folds:
            gram = compute_gram(indices[fold])
            if fold is folds[-1] and self._needs_held_out:
                posterior = system.solve_posterior()
                held_out = gram @ posterior.dual_coef + posterior.intercept
                factor = self._fit_shrinkage(
                    self.weight_labels(outcome.select_samples(fold)), held_out
                )
            system.add_samples(gram, targets[fold], labels.weights[fold])
        self._average_models(design, [(list(linear_weights), system.solve_posterior())], factor)

    def _compute_ard_scales(self, correlations: Blocks) -> np.ndarray:
        """Scale each column by the root of its fraction of variance that the targets explain."""
        explained = (np.vstack(list(correlations.values())) ** 2).sum(axis=1)
        variances = np.concatenate([scaler.variances for scaler in self.features.scalers.values()])
        return np.sqrt(explained * len(correlations) / (explained @ variances or 1))

    def _compute_column_weights(
        self, correlations: Blocks, label_count: float, block_weights: np.ndarray
    ) -> list[np.ndarray]:
        """Distribute each block's weight over its columns, in proportion to their Bayes factors."""
        column_weights = []
        for name, block_weight in zip(correlations, block_weights, strict=True):
            factors = compute_bayes_factors(np.abs(correlations[name]).max(axis=1), label_count)
            total_variance = factors @ self.features.scalers[name].variances
            column_weights.append(block_weight * factors / (total_variance or 1))
        return column_weights

    def _average_models(
        self, design: Blocks, models: list[tuple[list[np.ndarray], Posterior]], factor: float
    ) -> None:
        """Average the posteriors, each given with its blocks' column weights; apply `factor`."""
        self.dual_coef_ = factor * np.mean([posterior.dual_coef for _, posterior in models], axis=0)
        self.intercept_ = factor * np.mean([posterior.intercept for _, posterior in models], axis=0)
        coefs = [self.dual_coef_[:0]]
        for index, block in enumerate(design.values()):
            terms = [
                weights[index] * (posterior.dual_coef.T @ block) for weights, posterior in models
            ]
            coefs.append(np.sum(terms, axis=0).T)
        self.coef_ = factor * np.vstack(coefs) / len(models)

    def _get_normalized_grams(
        self,
        cache: GramCache,
        rows: np.ndarray,
        columns: np.ndarray,
        row_design: Blocks,
        column_design: Blocks | None = None,
    ) -> list[np.ndarray]:
        """Return the nonlinear kernels' cached Gram matrices, but for one that ARD has changed."""
        grams = {name: cache.get_gram(name, rows, columns) for name in cache.normalizers}
        if self.ard_scales_ is not None:
            kernel = DistanceKernel(self.features, self.ard_scales_)
            gram = kernel.compute_from_design(
                row_design, column_design or cache.get_design(columns)
            )
            grams["distance"] = cache.normalizers["distance"] * gram
        return list(grams.values())

    def _compute_scores(
        self, covariates: np.ndarray, design: Blocks, nonlinear_grams: list[np.ndarray]
    ) -> np.ndarray:
        deviations, offset = self.intercept_, 0
        for amplitude, gram in zip(self.kernel_amplitudes_, nonlinear_grams, strict=True):
            deviations = deviations + amplitude * (gram @ self.dual_coef_)
        for block in design.values():
            deviations = deviations + block @ self.coef_[offset : offset + block.shape[1]]
            offset += block.shape[1]
        return self._compute_decision_scores(covariates, deviations)

    def _score_chunk(self, indices: np.ndarray) -> np.ndarray:
        cache, covariates = self._cache, self.features.covariates[indices]
        rows, columns = map(cache.find_rows, (indices, self.support_)) if cache else (None, None)
        if cache is None or rows is None or columns is None:
            kernels = make_nonlinear_kernels(self.features, self.ard_scales_).values()
            grams = [kernel.compute_gram(indices, self.support_) for kernel in kernels]
            return self._compute_scores(covariates, self.features.get_design_blocks(indices), grams)
        design = cache.get_design(rows)
        grams = self._get_normalized_grams(cache, rows, columns, design)
        normalizers = cache.normalizers.values()
        return self._compute_scores(
            covariates, design, [g / n for g, n in zip(grams, normalizers, strict=True)]
        )

    def score_fitted(self, indices: np.ndarray) -> np.ndarray:
        entry_count = len(indices) * (len(self.support_) + len(self.coef_))
        if entry_count <= MAX_SCORING_ENTRIES:
            return self._score_chunk(indices)
        chunks = np.array_split(indices, 1 + entry_count // MAX_SCORING_ENTRIES)
        return np.concatenate(thread_map(self._score_chunk, chunks, self.features.graph.n_jobs))

    def score_queries(self, queries: QueryFeatures) -> np.ndarray:
        kernels = make_nonlinear_kernels(self.features, self.ard_scales_).values()
        grams = [kernel.compute_queries(queries, self.support_) for kernel in kernels]
        return self._compute_scores(
            queries.covariates, self.features.get_query_design_blocks(queries), grams
        )

    def clear_cache(self) -> None:
        self._cache = None


def _compute_other_groups_means(labels: WeightedLabels) -> np.ndarray:
    """Return for each sample the weighted mean of the residuals outside its group."""
    _, groups = np.unique(labels.groups, return_inverse=True)
    sums = np.zeros((groups.max() + 1, labels.residuals.shape[1]))
    np.add.at(sums, groups, labels.weights[:, None] * labels.residuals)
    other_weights = labels.weights.sum() - np.bincount(groups, labels.weights)
    return (-sums / np.maximum(other_weights, 1e-9)[:, None])[groups]


def _estimate_added_fraction(labels: WeightedLabels, held_out: np.ndarray) -> float:
    """Return the factor, up to 1, with which `held_out` estimates best predict the residuals.

    It is their least-squares slope, shrunk by the positive-part James-Stein rule. So clouds that
    add nothing to the covariates mostly get 0, and cost no accuracy.
    """
    weighted = labels.weights[:, None] * held_out
    products = np.bincount(labels.groups, (weighted * labels.residuals).sum(axis=1))
    if (total := products.sum()) <= 0:
        return 0.0
    slope = total / np.vdot(weighted, held_out)
    return float(np.clip(slope * (1 - products @ products / total**2), 0, 1))
