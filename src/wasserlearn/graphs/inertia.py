"""Certified lower bounds on a graph Laplacian's spectral gap, by Sylvester's law of inertia."""

import numpy as np
from scipy.sparse import csc_array, diags_array, sparray
from scipy.sparse.linalg import SuperLU, splu

_MACHINE_EPSILON = np.finfo(float).eps
_DIAGONAL_MARGIN = 1e-13  # the fraction of the diagonal that is reserved for rounding errors
_ERROR_SAFETY_FACTOR = 1.01  # covers the rounding of the error bound itself


def factorize_symmetric(matrix: sparray, reorder: bool = False) -> SuperLU:
    """Compute the sparse factorization L D Lᵀ, which SuperLU returns as L and U = D Lᵀ.

    With `reorder`, a fill-reducing permutation is applied first.
    """
    return splu(
        csc_array(matrix),
        permc_spec="MMD_AT_PLUS_A" if reorder else "NATURAL",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )


def certify_spectral_gap(laplacian: sparray, weights: np.ndarray, estimate: float) -> float:
    """Return a lower bound, slightly under `estimate`, on the second eigenvalue; 0 on failure.

    The bound λ satisfies fᵀ A f >= λ fᵀ M f for every f whose weighted mean is zero, where A is
    `laplacian` and M = diag(`weights`). That holds if A - λ M has only one negative eigenvalue,
    which belongs to the constant vector. By Sylvester's law, L D Lᵀ has as many negative
    eigenvalues as D has negative entries. The result accounts for all floating-point errors.
    """
    degrees = laplacian.diagonal()
    shifted = csc_array(laplacian - diags_array(estimate * weights + _DIAGONAL_MARGIN * degrees))
    try:
        factors = factorize_symmetric(shifted)
    except RuntimeError:  # a pivot is exactly zero
        return 0.0
    pivots = factors.U.diagonal()
    if np.count_nonzero(pivots >= 0) < len(weights) - 1:
        return 0.0
    order = np.argsort(factors.perm_c)
    error_bounds = _bound_factorization_error(
        shifted[order][:, order], csc_array(factors.L), pivots, degrees[order]
    )
    excess_errors = error_bounds - _DIAGONAL_MARGIN * degrees[order]
    correction = (excess_errors / weights[order]).max()
    if not np.isfinite(correction):
        return 0.0
    return max(0.0, estimate * (1 - 4 * _MACHINE_EPSILON) - max(correction, 0.0))


def _bound_factorization_error(
    matrix: csc_array, lower: csc_array, pivots: np.ndarray, degrees: np.ndarray
) -> np.ndarray:
    """Bound the absolute row sums of the error `matrix` - L D Lᵀ.

    In the Loewner order, a symmetric matrix is at most the diagonal matrix of those sums.
    """
    residual_sums = abs(matrix - lower @ diags_array(pivots) @ lower.T).sum(axis=1)
    # Each entry of L D Lᵀ, and each degree, is itself a rounded sum of at most this many terms.
    term_counts = np.bincount(lower.indices) + np.diff(matrix.indptr) + 4
    magnitudes = abs(lower) @ (np.abs(pivots) * abs(lower).sum(axis=0)) + 2 * degrees
    return _ERROR_SAFETY_FACTOR * (residual_sums + _MACHINE_EPSILON * term_counts * magnitudes)
