"""Whether the clouds predict the outcome beyond the covariates.

The test is a variance-component score test of the model's own kernels (Lin, 1997), joined with the
largest correlation of any single feature. Its null distribution flips the signs of whole subjects'
residuals, and leaves the clouds and their dependence on the covariates as they are. Both the
residuals and the features are adjusted, so the test holds if either adjustment is adequate.
"""

import numpy as np
from scipy.linalg import orth
from scipy.special import stdtrit

from wasserlearn.data.covariates import MAX_CODE_LEVELS, encode_levels
from wasserlearn.data.outcomes.base import Metrics, Outcome
from wasserlearn.data.outcomes.intervals import HELD_OUT_VARIANCE_FACTOR
from wasserlearn.data.seeds import make_rng
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.evaluation.permutation import PermutationResult, subsample_for_test
from wasserlearn.learning.covariate_model import CovariateModel
from wasserlearn.learning.gram_cache import GramCache

_MAX_TESTED_SAMPLES = 4000
_MIN_SIGN_FLIPS = 999
_FLIPS_PER_CHUNK = 200
_JACKKNIFE_BLOCKS = 20
_KNOTS_PER_CUBE_ROOT = 0.6  # of the number of subjects, so that the splines' bias vanishes


def _build_nuisance_basis(columns: np.ndarray, design: StudyDesign) -> np.ndarray:
    """Return an orthonormal basis of the batches, the `columns` and splines of the numeric ones."""
    from sklearn.preprocessing import SplineTransformer  # slow to import

    knot_count = max(round(_KNOTS_PER_CUBE_ROOT * design.group_count ** (1 / 3)), 2)
    terms = [np.ones(len(design)), encode_levels(design.batches), columns]
    for column in columns.T:
        if len(values := np.unique(column)) > MAX_CODE_LEVELS:
            knots = np.quantile(values, np.linspace(0, 1, knot_count))[:, None]
            terms.append(SplineTransformer(knots=knots).fit_transform(column[:, None]))
    return orth(np.column_stack(terms), rcond=1e-9)


def _compute_statistics(cache: GramCache, residuals: np.ndarray) -> np.ndarray:
    """Return the `(n_draws, n_statistics)` results for `(n_draws, n_outputs, n)` residuals."""
    rows = residuals.reshape(-1, residuals.shape[2]).astype(np.float32)
    statistics = [
        (rows @ gram * rows).reshape(len(residuals), -1).sum(axis=1)
        for gram in cache.grams.values()
    ]
    for block in cache.design.values():
        squares = (rows @ block.astype(np.float32)).reshape(*residuals.shape[:2], -1) ** 2
        statistics.append(squares.sum(axis=1).max(axis=1))
    return np.column_stack(statistics)


def run_added_value_test(model: CovariateModel, permutation_count: int) -> PermutationResult:
    """Test whether the clouds are associated with the residuals of the fitted `model`."""
    seed, design = model.options.seed, model.design.select_samples(model.outcome.labeled_indices)
    outcome = subsample_for_test(model.outcome, design, _MAX_TESTED_SAMPLES, seed)
    indices, labels = outcome.labeled_indices, model.weight_labels(outcome)
    design, cache = model.design.select_samples(indices), GramCache(model.features, indices)
    # Splines of the fitted values absorb a nonlinear link function.
    fitted = labels.offsets[:, : max(outcome.target_rank, 1)].round(9)
    basis = _build_nuisance_basis(np.hstack([model.features.covariates[indices], fitted]), design)

    def project_residuals(rows: np.ndarray) -> np.ndarray:
        return rows - rows @ basis @ basis.T

    for name, block in cache.design.items():
        block = project_residuals(block.T).T
        cache.design[name] = block / np.maximum(np.linalg.norm(block, axis=0), 1e-6)
    residuals = project_residuals((labels.residuals * outcome.get_likelihood_scales(model.mean_)).T)
    flip_count = max(permutation_count, _MIN_SIGN_FLIPS)
    if not np.linalg.norm(residuals) > 1e-9 * np.linalg.norm(outcome.targets - model.mean_):
        return PermutationResult(1.0, flip_count, len(outcome))
    signs = design.sample_sign_flips(1 + flip_count, make_rng(seed, "sign flips"))
    signs[0] = 1
    chunks = []
    for chunk in np.array_split(signs, 1 + flip_count // _FLIPS_PER_CHUNK):
        flipped = project_residuals(chunk[:, None] * residuals)
        flipped /= np.maximum(np.linalg.norm(flipped, axis=(1, 2), keepdims=True), 1e-300)
        chunks.append(_compute_statistics(cache, flipped))
    return PermutationResult(_combine_statistics(np.vstack(chunks)), flip_count, len(outcome))


def _combine_statistics(statistics: np.ndarray) -> float:
    """Return the p-value of the first row's smallest p-value, as in Westfall and Young."""
    thresholds = statistics - 1e-5 * np.abs(statistics)  # float32 rounding must not break ties
    lower_counts = [
        np.searchsorted(np.sort(column), threshold)
        for column, threshold in zip(statistics.T, thresholds.T, strict=True)
    ]
    extremes = np.max(lower_counts, axis=0)
    return float(np.mean(extremes >= extremes[0]))


def estimate_gain(
    scores: np.ndarray, reference: np.ndarray, outcome: Outcome, design: StudyDesign, seed: int
) -> Metrics:
    """Return the `difference` of two held-out statistics, and its 95% jackknife `interval`."""

    def compute_difference(excluded: np.ndarray) -> float:
        indices = np.delete(np.arange(len(outcome)), excluded)
        retained = outcome.select_samples(indices)
        return retained.compute_statistic(scores[indices]) - retained.compute_statistic(
            reference[indices]
        )

    rng = make_rng(seed, "jackknife")
    blocks = design.split_groups(outcome.get_fold_strata(design), _JACKKNIFE_BLOCKS, rng)
    variance = (len(blocks) - 1) * np.var([compute_difference(block) for block in blocks])
    margin = stdtrit(len(blocks) - 1, 0.975) * np.sqrt(HELD_OUT_VARIANCE_FACTOR * variance)
    difference = outcome.compute_statistic(scores) - outcome.compute_statistic(reference)
    return {"difference": difference, "interval": [difference - margin, difference + margin]}
