"""Inference of the column that names a study's subjects, from the data instead of its name.

Replicates make cross-validation optimistic if the samples of a subject are alike both in their
features and in their labels, and pessimistic if their labels differ by design, as in pairs. So each
column with repeated values is tested for both.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from wasserlearn.data.codes import encode_groups
from wasserlearn.data.covariates import encode_numbers, parse_ordered_values
from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.data.seeds import make_rng
from wasserlearn.data.study_design import StudyDesign, build_study_design
from wasserlearn.errors import warn_user

#: Returns the feature matrix of the samples at the given indices.
FeatureGetter = Callable[[np.ndarray], np.ndarray]

_MAX_SAMPLES = 1000
_PERMUTATIONS = 199
_PROJECTION_DIMENSION = 128
_MIN_LEVELS = 4
_ADJACENT_LEVELS = 3
#: With fewer levels, a column is a site or a subtype unless it nearly determines the label.
_MIN_LEVELS_IF_CROSSED = 8
_MIN_NESTED_CORRELATION = 0.9
# The optimism grows with the product of the two intraclass correlations, so strong evidence for one
# needs only weak evidence for the other. A column of noise passes about once in 250 times.
_MIN_Z_SCORE = 1
_MIN_Z_SCORE_PRODUCT = 5
#: A trend of the labels along a number is weak evidence, but subjects may be numbered by class.
_MAX_TREND_Z_SCORE = 2


class _Similarity(NamedTuple):
    """The mean inner product of samples with equal values, and its permutation z-score."""

    correlation: float
    z_score: float


def _test_similarity(
    rows: np.ndarray, design: StudyDesign, strata: np.ndarray, rng: np.random.Generator
) -> _Similarity:
    """Test whether `rows` are more alike within the groups of `design` than within `strata`."""
    groups = design.group_indices
    rows = rows / (np.sqrt((rows**2).sum(axis=1).mean()) or 1)
    indicators = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    sizes = np.bincount(groups)
    # Dividing by the size keeps one large group from dominating, as in an analysis of variance.
    weights, squared_norms = 1 / sizes, (rows**2).sum(axis=1)

    def sum_inner_products(order: np.ndarray) -> float:
        group_sums = indicators @ rows[order]
        return weights @ ((group_sums**2).sum(axis=1) - indicators @ squared_norms[order])

    observed = sum_inner_products(np.arange(len(rows)))
    shuffled = np.argsort(strata + rng.random((_PERMUTATIONS, len(rows))), axis=1)
    null = list(map(sum_inner_products, shuffled[:, np.argsort(np.argsort(strata, kind="stable"))]))
    return _Similarity(
        observed / (sizes - 1).sum(), (observed - np.mean(null)) / (np.std(null) + 1e-9)
    )


def _compute_residuals(
    matrix: np.ndarray, outcome: Outcome, covariates: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Return unit vectors along the features, less what the labels and `covariates` explain."""
    if matrix.shape[1] > _PROJECTION_DIMENSION:
        matrix = matrix @ rng.normal(size=(matrix.shape[1], _PROJECTION_DIMENSION))
    targets = outcome.targets - outcome.targets.mean(axis=0)
    targets /= targets.std() or 1
    predictors = np.column_stack([np.ones(len(matrix)), targets, targets**2, *covariates])
    residuals = matrix - predictors @ np.linalg.lstsq(predictors, matrix, rcond=1e-9)[0]
    return residuals / np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-12)


def _score_column(
    strings: np.ndarray, get_features: FeatureGetter, outcome: Outcome, seed: int
) -> tuple[bool, float, int] | None:
    """Return the sort key of a column that could name subjects, or None.

    `strings` has a value for each sample of `outcome`. The key prefers similar labels to paired
    ones, then the stronger correlation, and then the coarser column.
    """
    present = np.flatnonzero(strings != "")
    design = StudyDesign(encode_groups(strings[present], len(present), "column"))
    level_count = design.group_count
    if not _MIN_LEVELS <= level_count < len(present):
        return None
    # A column that leaves a class with one level is a subtype of the others, such as a stage.
    present_outcome = outcome.select_samples(present)
    if not (
        present_outcome.can_predict(outcome)
        and present_outcome.get_evaluable_mask(design).mean() > 0.9
    ):
        return None
    rng = make_rng(seed, "subject column")
    indices = design.subsample_groups(np.zeros(level_count), _MAX_SAMPLES, rng)[: 2 * _MAX_SAMPLES]
    outcome, design = present_outcome.select_samples(indices), design.select_samples(indices)
    if design.group_count == len(design):
        return None
    strata = np.zeros(len(design), int)
    targets = outcome.targets - outcome.targets.mean(axis=0)
    labels = _test_similarity(targets, design, strata, rng)
    has_many_levels = level_count >= _MIN_LEVELS_IF_CROSSED
    label_z_score, correlation = abs(labels.z_score), abs(labels.correlation)
    if label_z_score < _MIN_Z_SCORE or not (
        has_many_levels or correlation >= _MIN_NESTED_CORRELATION
    ):
        return None
    # Clouds that vary smoothly with a number, such as age, are not replicates: they resemble
    # those of adjacent values as well.
    values = parse_ordered_values(strings[present][indices]) if has_many_levels else None
    covariates = []
    if values is not None:
        covariates = [encode_numbers(values)]
        strata = np.unique(values, return_inverse=True)[1] // _ADJACENT_LEVELS
        local_z_score = abs(_test_similarity(targets, design, strata, rng).z_score)
        label_z_score = max(local_z_score, min(label_z_score, _MAX_TREND_Z_SCORE))
    residuals = _compute_residuals(get_features(outcome.labeled_indices), outcome, covariates, rng)
    clouds = _test_similarity(residuals, design, strata, rng)
    if clouds.z_score < _MIN_Z_SCORE or clouds.z_score * label_z_score < _MIN_Z_SCORE_PRODUCT:
        return None
    return labels.correlation > 0, round(correlation, 1), -level_count


def _fill_forward(strings: np.ndarray) -> np.ndarray:
    """Repeat each value over the empty cells after it, as merged cells of a spreadsheet imply."""
    last_indices = np.maximum.accumulate(np.where(strings != "", np.arange(len(strings)), 0))
    return strings[last_indices]


def infer_subject_column(
    get_features: FeatureGetter, outcome: Outcome, design: StudyDesign, seed: int
) -> str | None:
    """Return the covariate of `design` that most likely names the subjects, if any does."""
    order = design.select_samples(outcome.labeled_indices).content_order
    outcome, keys = outcome.select_samples(order), {}
    for name, strings in design.covariates.items():
        if name == design.batch_column:
            continue
        values = strings[strings != ""]
        if 0 < len(pd.unique(values)) == len(values) < len(strings):
            strings = _fill_forward(strings)
        if key := _score_column(strings[outcome.labeled_indices], get_features, outcome, seed):
            keys[name] = key
    return max(keys, key=keys.__getitem__, default=None)


def resolve_subjects(
    design: StudyDesign,
    metadata: Mapping[str, np.ndarray],
    label_column: str,
    outcome: Outcome,
    get_features: FeatureGetter,
    names: Sequence[str],
    seed: int,
) -> StudyDesign:
    """Infer the subjects if `design` has none, and check that each labeled sample has one."""
    if not design.groups_are_resolved:
        candidates = design.with_covariates(metadata).without_column(label_column)
        column = infer_subject_column(get_features, outcome, candidates, seed)
        if column is not None:
            design = build_study_design(len(design), metadata, column, base=design)
            design.check_groups_are_given(outcome.labeled_indices, names)
            warn_user(
                f"Column {column!r} is taken to name the subjects: clouds with equal values in "
                "it resemble each other and have similar or paired labels, so they count as one "
                "subject. If it does not, set `group` to another column or to none."
            )
    design.check_groups_are_given(outcome.labeled_indices, names)
    return design
