"""Principal components of a cells-by-genes matrix. A sparse matrix is densified in chunks only."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from wasserlearn.data.seeds import make_rng
from wasserlearn.data.state import Stateful
from wasserlearn.errors import InputError

# These four values are customary for single-cell RNA sequencing.
_MAX_GENES = 2000
_MAX_COMPONENTS = 30
_MAX_TRAINING_CELLS = 10_000
TARGET_COUNT_SUM = 10_000.0

_COUNT_TEST_CELLS = 200  # cells that are tested for non-negative integer values
_MIN_SIGNAL_TO_NOISE = 1.2  # singular value, relative to the largest that noise would give
_MAX_Z_SCORE = 10  # a gene that only one cell expresses must not define a component
_MIN_RELATIVE_STD = 1e-6
_CHUNK_SIZE = 2**23  # matrix entries


def to_dense(matrix: Any) -> np.ndarray:
    """Convert a sparse or dense matrix to an ndarray."""
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def split_row_indices(row_indices: np.ndarray, column_count: int) -> list[np.ndarray]:
    """Split `row_indices` into chunks that are small enough to densify."""
    return np.array_split(row_indices, 1 + len(row_indices) * column_count // _CHUNK_SIZE)


class ExpressionPCA(Stateful):
    """PCA of the z-scores of the most variable genes, after log-normalizing raw counts.

    Attributes
    ----------
    normalizes_counts_ : bool
        Whether the matrix holds raw counts, so that each cell is scaled and log-transformed.
    gene_indices_ : ndarray of shape (n_genes,)
        The columns of the most variable genes.
    mean_, scale_ : ndarray of shape (n_genes,)
    loadings_ : ndarray of shape (n_genes, n_components)
    """

    state_keys = ("normalizes_counts_", "gene_indices_", "mean_", "scale_", "loadings_")

    def fit(self, matrix: Any) -> Self:
        """Fit on a subsample of the rows of `matrix`, of shape (n_cells, n_variables)."""
        from sklearn.utils.extmath import randomized_svd

        cell_count, variable_count = matrix.shape
        row_indices = np.sort(make_rng(0, "cells").permutation(cell_count)[:_MAX_TRAINING_CELLS])
        first_rows = to_dense(matrix[row_indices[:_COUNT_TEST_CELLS]])
        self.normalizes_counts_ = bool(first_rows.min() >= 0 and not (first_rows % 1).any())
        chunks = split_row_indices(row_indices, variable_count)

        means, stds = self._compute_moments(matrix, chunks)
        self.gene_indices_ = np.sort(np.argsort(-stds, kind="stable")[:_MAX_GENES])
        self.mean_ = means[self.gene_indices_]
        self.scale_ = np.maximum(stds[self.gene_indices_], _MIN_RELATIVE_STD * stds.max() or 1)

        z_scores = np.vstack([self._standardize_matrix(matrix[chunk]) for chunk in chunks])
        _, singular_values, components = randomized_svd(
            z_scores, min(_MAX_COMPONENTS, len(z_scores)), random_state=0
        )
        # A noise component has more variance in the training cells than in new ones; drop it.
        noise_level = np.sqrt(z_scores.shape).sum()  # the edge of the Marchenko-Pastur law
        signal_count = np.count_nonzero(singular_values > _MIN_SIGNAL_TO_NOISE * noise_level)
        # Rounding makes the loadings independent of the BLAS thread count.
        self.loadings_ = components[: max(1, signal_count)].T.round(6)
        return self

    def transform(self, matrix: Any) -> np.ndarray:
        """Project a chunk of rows, of shape (n_cells, n_variables), onto the components."""
        return self._standardize_matrix(matrix) @ self.loadings_

    def _compute_moments(
        self, matrix: Any, chunks: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each variable's mean and standard deviation over the rows in `chunks`."""
        power_sums = np.zeros((2, matrix.shape[1]))
        for chunk in chunks:
            values = self._normalize_counts(matrix[chunk]).astype(float)
            power_sums += values.sum(axis=0), (values**2).sum(axis=0)
        if not np.isfinite(power_sums).all():
            raise InputError("some of its values are NaN or infinite. Fix or remove those cells.")
        means, mean_squares = power_sums / sum(map(len, chunks))
        return means, np.sqrt(np.maximum(mean_squares - means**2, 0))

    def _normalize_counts(self, matrix: Any) -> np.ndarray:
        values = to_dense(matrix).astype(np.float32)
        if self.normalizes_counts_:
            values *= TARGET_COUNT_SUM / np.maximum(values.sum(axis=1, keepdims=True), 1)
            np.log1p(values, out=values)
        return values

    def _standardize_matrix(self, matrix: Any) -> np.ndarray:
        values = self._normalize_counts(matrix)[:, self.gene_indices_]
        return ((values - self.mean_) / self.scale_).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
