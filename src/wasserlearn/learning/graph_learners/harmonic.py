"""The harmonic extension: problem (54) of "Laplace Learning on Wasserstein Space", for p = 2."""

import numpy as np
from scipy.sparse import csr_array

from wasserlearn._native.jit import jit_entry
from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.errors import SolverError
from wasserlearn.graphs.csr import get_csr_arrays, label_components
from wasserlearn.graphs.laplacian import solve_laplacian

_TOLERANCES = (1e-8, 1e-13)  # of the residual; the second is used if the first is not enough
_MAX_ROW_SUM_ERROR = 1e-5


def find_reachable_unlabeled(graph: csr_array, labeled_indices: np.ndarray) -> np.ndarray:
    """Return the indices of the unlabeled nodes whose component has a labeled node."""
    components = label_components(graph)
    has_label = np.bincount(components[labeled_indices], minlength=len(components)) > 0
    is_reachable = has_label[components]
    is_reachable[labeled_indices] = False
    return np.flatnonzero(is_reachable)


@jit_entry
def _compute_rhs(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    unlabeled_indices: np.ndarray,
    targets: np.ndarray,
) -> np.ndarray:
    """Return W[unlabeled_indices] @ targets, for the CSR matrix W.

    `targets` has shape (n_nodes, n_outputs) and is zero at `unlabeled_indices`, so those are
    skipped. The result has shape (len(unlabeled_indices), n_outputs).
    """
    rhs = np.full((len(unlabeled_indices), targets.shape[1]), 0.0)
    is_unlabeled = np.full(len(targets), False)
    for node in unlabeled_indices:
        is_unlabeled[node] = True
    for row, node in enumerate(unlabeled_indices):
        for edge in range(indptr[node], indptr[node + 1]):
            if not is_unlabeled[indices[edge]]:
                for column in range(targets.shape[1]):
                    rhs[row, column] += data[edge] * targets[indices[edge], column]
    return rhs


def solve_harmonic(graph: csr_array, outcome: Outcome) -> tuple[np.ndarray, float]:
    """Return the harmonic extension of targets whose rows sum to 1, and its residual.

    The scores are zero in a component without labels.
    """
    scores = outcome.to_dense()
    unlabeled_indices = find_reachable_unlabeled(graph, outcome.labeled_indices)
    rhs = _compute_rhs(*get_csr_arrays(graph), unlabeled_indices, scores)
    for tolerance in _TOLERANCES:
        solution, residual = solve_laplacian(graph, unlabeled_indices, rhs, tolerance)
        # Exact rows sum to 1. A small residual alone can hide a weakly connected cluster.
        if np.abs(solution @ np.ones(scores.shape[1]) - 1).max(initial=0) < _MAX_ROW_SUM_ERROR:
            scores[unlabeled_indices] = solution.clip(0, 1)
            return scores, residual
    raise SolverError(
        "Some nodes are connected to the labels only by weights too small to resolve. "
        "Use a flatter kernel or a larger epsilon, or label one of them."
    )
