"""Tests of association between metadata columns and the clouds' principal components."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from wasserlearn.data.covariates import parse_numbers
from wasserlearn.data.seeds import make_rng
from wasserlearn.data.study_design import StudyDesign

_MAX_SAMPLES = 1000
_MIN_SAMPLES = 4
_PERMUTATIONS = 999
_MAX_LEVELS = 100
_COLUMNS = ["column", "explained", "p_adjusted", "order_correlation", "cluster_share", "items"]


def _orthonormalize_columns(columns: np.ndarray) -> np.ndarray:
    return np.linalg.qr(columns - columns.mean(axis=0))[0]


def _build_basis(codes: np.ndarray, numbers: np.ndarray | None) -> np.ndarray | None:
    """Return an orthonormal basis of the ranks of `numbers`, or else of the levels' indicators."""
    if numbers is not None:
        return _orthonormalize_columns(pd.Series(numbers).rank().to_numpy()[:, None])
    level_count = codes.max() + 1
    if not 1 < level_count <= min(_MAX_LEVELS, 0.75 * len(codes)):
        return None
    return _orthonormalize_columns(np.eye(level_count)[codes][:, 1:])


def _compute_adjusted_r2(basis: np.ndarray, values: np.ndarray) -> float:
    """Return the adjusted R² of regressing `values` on `basis`, and at least 0."""
    values = values - values.mean(axis=0)
    r2 = ((basis.T @ values) ** 2).sum() / ((values**2).sum() or np.inf)
    degrees_of_freedom = max(len(basis) - 1 - basis.shape[1], 1)
    return max(float(1 - (1 - r2) * (len(basis) - 1) / degrees_of_freedom), 0)


def _compute_p_value(
    basis: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    design: StudyDesign,
    rng: np.random.Generator,
) -> float:
    """Test the sum of squares of the centered `values` that `basis` explains, by permutation."""
    permuter, exceedance_count = design.make_permuter(codes), 0
    has_replicates = design.group_count < len(design)
    observed = ((basis.T @ values) ** 2).sum() * (1 - 1e-9)
    for _ in range(_PERMUTATIONS):
        permuted = basis[permuter.sample_permutation(rng)]
        if has_replicates:  # exchanging groups of unequal size breaks orthonormality
            permuted = _orthonormalize_columns(permuted)
        exceedance_count += ((permuted.T @ values) ** 2).sum() >= observed
    return (exceedance_count + 1) / (_PERMUTATIONS + 1)


def compute_associations(
    scores: np.ndarray,
    map_table: pd.DataFrame,
    metadata: Mapping[str, np.ndarray],
    categorical_columns: Collection[str],
    design: StudyDesign,
    seed: int,
) -> pd.DataFrame:
    """Return a row for each testable column of `metadata`, the most strongly associated first.

    `explained` is its proportion of the variance of the principal component `scores`, as in
    PERMANOVA. The p-values permute whole groups within batches, and are Bonferroni-adjusted.
    `map_table` has each cloud's `order` and `cluster`. Columns of numbers are ranked, unless in
    `categorical_columns`.
    """
    records, rng = [], make_rng(seed, "associations")
    orders, clusters = map_table.order.to_numpy(), map_table.cluster.to_numpy()
    for name, strings in metadata.items():
        indices = np.sort(rng.permutation(np.flatnonzero(strings != ""))[:_MAX_SAMPLES])
        if len(indices) < _MIN_SAMPLES:
            continue
        codes = np.unique(strings[indices], return_inverse=True)[1]
        numbers = None if name in categorical_columns else parse_numbers(strings[indices])
        if (basis := _build_basis(codes, numbers)) is None:
            continue
        column_design = design.select_samples(indices)
        if (
            numbers is None
            and len(set(zip(codes, column_design.groups, strict=True))) == codes.max() + 1
        ):
            # Each level is one subject, so the hypothesis is that samples do not depend on it.
            column_design = StudyDesign(np.arange(len(indices)), column_design.batches)
        values = scores[indices] - scores[indices].mean(axis=0)
        p_value = _compute_p_value(basis, values, codes, column_design, rng)
        order_correlation = cluster_r2 = np.nan
        if numbers is not None:
            order_correlation = pd.Series(numbers).rank().corr(pd.Series(orders[indices]).rank())
        if clusters.max() > 1:
            cluster_r2 = _compute_adjusted_r2(basis, np.eye(clusters.max())[clusters[indices] - 1])
        r2 = _compute_adjusted_r2(basis, values)
        records.append((name, r2, p_value, order_correlation, cluster_r2, len(indices)))
    table = pd.DataFrame(records, columns=_COLUMNS)
    table["p_adjusted"] = np.minimum(table.p_adjusted * len(table), 1)
    return table.sort_values("explained", ascending=False, kind="stable", ignore_index=True)
