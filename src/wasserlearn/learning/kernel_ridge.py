"""Kernel ridge regression with the graph kernel."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dtrtri

from wasserlearn.errors import InputError
from wasserlearn.learning.feature_set import QueryFeatures
from wasserlearn.learning.kernels import GraphKernel
from wasserlearn.learning.learner import MAX_SCORING_ENTRIES, Learner

MAX_LABELS = 18_000  # the Gram matrix then takes 2.6 GB


class KernelRidge(Learner):
    """The scores are mean + K (K + ridge I)^-1 (targets - mean), for the outcome's prior mean."""

    state_keys = ("mean_", "dual_coef_")
    _cholesky: np.ndarray | None = None

    @property
    def _kernel(self) -> GraphKernel:
        return GraphKernel(self.features.graph)

    def _fit(self) -> None:
        labeled_indices, ridge = self.outcome.labeled_indices, self.options.ridge
        if len(labeled_indices) > MAX_LABELS:
            raise InputError(f"learner='kernel' takes at most {MAX_LABELS:,} labels.")
        if not 0 < ridge < np.inf:
            raise InputError(f"ridge={ridge!r} must be positive.")
        self.mean_ = self.outcome.prior_mean
        gram = self._kernel.compute_gram(labeled_indices, labeled_indices)
        gram[np.diag_indices(len(gram))] += ridge
        factorization = cho_factor(gram.T, overwrite_a=True)
        self.dual_coef_ = cho_solve(factorization, self.outcome.targets - self.mean_)
        self._cholesky = factorization[0]

    def score_fitted(self, indices: np.ndarray) -> np.ndarray:
        labeled_indices = self.outcome.labeled_indices
        chunk_count = 1 + len(indices) * len(labeled_indices) // MAX_SCORING_ENTRIES
        deviations = [
            self._kernel.compute_gram(chunk, labeled_indices) @ self.dual_coef_
            for chunk in np.array_split(indices, chunk_count)
        ]
        return self.mean_ + np.concatenate(deviations)

    def score_queries(self, queries: QueryFeatures) -> np.ndarray:
        gram = self._kernel.compute_queries(queries, self.outcome.labeled_indices)
        return self.mean_ + gram @ self.dual_coef_

    def score_held_out(self) -> np.ndarray:
        """Use the closed form of leave-one-out if every group has one sample."""
        design = self.design.select_samples(self.outcome.labeled_indices)
        if design.group_count < len(design) or self._cholesky is None:
            return super().score_held_out()
        inverse_factor = np.triu(dtrtri(self._cholesky, overwrite_c=True)[0])
        self._cholesky = None
        precision_diagonal = np.einsum("ij,ij->i", inverse_factor, inverse_factor)
        return self.outcome.targets - self.dual_coef_ / precision_diagonal[:, None]

    def clear_cache(self) -> None:
        self._cholesky = None
