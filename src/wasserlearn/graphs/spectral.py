"""Spectral embedding by the lowest eigenvectors of a graph's random-walk Laplacian."""

import math

import numpy as np
from scipy.sparse import csr_array

from wasserlearn._native.parallel import thread_map
from wasserlearn._native.simd import LANES
from wasserlearn.data.seeds import make_rng
from wasserlearn.graphs.laplacian import solve_laplacian

# Eigenvectors with eigenvalues below the shift get similar weights, so that the indicator of one
# connected component cannot dominate the embedding.
_EIGENVALUE_SHIFT = 0.002
_ITERATION_COUNT = 4  # only the span of the eigenvectors must converge, not each eigenvector
_SOLVER_TOLERANCE = 1e-4


def normalize_rows(matrix: np.ndarray) -> np.ndarray:
    """Scale each row to unit Euclidean norm. A zero row stays zero."""
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-300)


def compute_spectral_embedding(
    graph: csr_array, eigenvector_count: int, node_order: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Embed each node as a unit vector, such that the nodes of one cluster are close.

    Before the rows are normalized, column i is v_i / (λ_i + shift), for the lowest non-constant
    eigenpairs (λ_i, v_i) of the random-walk Laplacian. They are approximated by inverse subspace
    iteration and a Rayleigh-Ritz step. The shape is (n_nodes, min(eigenvector_count, n_nodes - 1)).
    The nodes draw their random initial values in `node_order`.
    """
    node_count = graph.shape[0]
    degrees = graph.sum(axis=1)
    sqrt_degrees = np.sqrt(degrees)[:, None]
    column_count = min(eigenvector_count, node_count - 1)
    basis = np.empty((node_count, column_count))
    basis[node_order] = make_rng(0, "modes").normal(size=basis.shape)

    def apply_inverse(rhs: np.ndarray) -> np.ndarray:
        all_nodes = np.arange(node_count)
        return solve_laplacian(graph, all_nodes, rhs, _SOLVER_TOLERANCE, _EIGENVALUE_SHIFT)[0]

    for _ in range(_ITERATION_COUNT):
        rhs = degrees[:, None] * basis / np.abs(basis).max()
        rhs_chunks = np.array_split(rhs, math.ceil(column_count / LANES), axis=1)
        basis = np.hstack(thread_map(apply_inverse, rhs_chunks, n_jobs))
        # Remove the constant eigenvector, and orthonormalize in the degree-weighted inner product.
        basis -= degrees @ basis / degrees.sum()
        basis = np.linalg.qr(sqrt_degrees * basis)[0] / sqrt_degrees
    transition_eigenvalues, ritz_coefficients = np.linalg.eigh(basis.T @ (graph @ basis))
    shifted_eigenvalues = 1 - transition_eigenvalues + _EIGENVALUE_SHIFT
    return normalize_rows(basis @ ritz_coefficients / shifted_eigenvalues)
