"""The Gram matrices of the labeled samples, shared by all folds and permutations of one fit."""

import numpy as np

from wasserlearn.embedding.blocks.base import Blocks
from wasserlearn.learning.feature_set import FeatureSet
from wasserlearn.learning.kernels import make_nonlinear_kernels

_MAX_NORMALIZATION_SAMPLES = 300


class GramCache:
    """The design matrix and the float32 Gram matrices of the samples at the sorted `indices`.

    Attributes
    ----------
    grams : dict of str to ndarray
        The linear kernel of each block, and then the nonlinear kernels, all of unit variance.
    normalizers : dict of str to float
        The factor that gave each nonlinear kernel unit variance.
    """

    def __init__(self, features: FeatureSet, indices: np.ndarray) -> None:
        self.indices = indices
        self.design = features.get_design_blocks(indices)
        self.grams = {name: (x @ x.T).astype(np.float32) for name, x in self.design.items()}
        self.normalizers: dict[str, float] = {}
        subsample = features.graph.subsample_indices(_MAX_NORMALIZATION_SAMPLES)
        for name, kernel in make_nonlinear_kernels(features).items():
            gram = kernel.compute_gram(subsample, subsample)
            normalizer = 1 / np.maximum(gram.diagonal().mean() - gram.mean(), 1e-3)
            self.normalizers[name] = normalizer
            self.grams[name] = (normalizer * kernel.compute_gram(indices, indices)).astype(
                np.float32
            )

    def find_rows(self, indices: np.ndarray) -> np.ndarray | None:
        """Return the cache's row for each of `indices`, or None if any is not cached."""
        rows = np.searchsorted(self.indices, indices).clip(max=len(self.indices) - 1)
        return rows if (self.indices[rows] == indices).all() else None

    def get_gram(self, name: str, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.grams[name][rows].take(columns, axis=1)

    def get_design(self, rows: np.ndarray) -> Blocks:
        return {name: design[rows] for name, design in self.design.items()}
