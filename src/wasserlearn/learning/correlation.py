"""Univariate association between feature columns and targets."""

import numpy as np

# A column's Bayes factor is about (1 - r^2)^(-n/2). Untempered, or from many labels, it would give
# all the weight to a single column.
_TEMPERING = 2 / 3
_MAX_EFFECTIVE_LABELS = 30


def normalize_columns(matrix: np.ndarray) -> np.ndarray:
    """Center each column and scale it to unit norm; a constant column becomes zero."""
    centered = matrix - matrix.mean(axis=0)
    norms = np.sqrt(np.einsum("ij,ij->j", centered, centered))
    is_varying = norms > 1e-12 * np.abs(matrix[0])
    return centered * (is_varying / np.where(is_varying, norms, 1))


def compute_correlations(
    features: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the `(n_features, n_outputs)` Pearson correlations, with optional sample weights."""
    proportions = (
        np.full(len(targets), 1 / len(targets)) if weights is None else weights / weights.sum()
    )
    features, targets = features - features[0], targets - proportions @ targets
    feature_variances = proportions @ features**2 - (proportions @ features) ** 2
    variances = np.outer(feature_variances, proportions @ targets**2)
    covariances = features.T @ (proportions[:, None] * targets)
    return covariances / np.sqrt(np.where(variances > 0, variances, np.inf))


def compute_bayes_factors(correlations: np.ndarray, label_count: float) -> np.ndarray:
    """Return the tempered Bayes factors of `correlations` estimated from `label_count` samples."""
    exponent = -_TEMPERING * min(label_count, _MAX_EFFECTIVE_LABELS) / 2
    return np.maximum(1 - correlations**2, 1e-3) ** exponent
