"""PCA compression of a feature block, for data sets whose features exceed memory."""

from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag

from wasserlearn.data.disk_arrays import split_rows
from wasserlearn.data.state import Stateful

_MAX_TRAINING_SAMPLES = 3000


class BlockPCA(Stateful):
    """The leading principal components of each view of a block. It never increases a distance."""

    state_keys = ("mean_", "components_")

    def fit(
        self, features: Any, view_count: int, component_count: int, content_order: np.ndarray
    ) -> Self:
        """Fit `component_count` components for each view. `features` may be on disk."""
        from sklearn.utils.extmath import randomized_svd  # slow to import

        indices = content_order[:_MAX_TRAINING_SAMPLES]
        sample = features[np.sort(indices)][indices.argsort().argsort()]  # read in file order
        self.mean_ = sample.mean(axis=0)
        components = (
            randomized_svd(view, component_count, n_iter=2, random_state=0)[2]
            for view in np.hsplit(sample - self.mean_, view_count)
        )
        #: Of shape (n_features, n_views * component_count).
        self.components_ = block_diag(*(matrix.T for matrix in components))
        return self

    def transform(self, features: Any) -> np.ndarray:
        scores = np.empty((len(features), self.components_.shape[1]))
        for chunk in split_rows(*features.shape):
            scores[chunk] = (features[chunk] - self.mean_) @ self.components_
        return scores

    def inverse_transform(self, scores: np.ndarray) -> np.ndarray:
        return self.mean_ + scores @ self.components_.T
