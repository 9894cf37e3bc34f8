"""Removal of an additive batch effect from the features of clouds, without labels."""

import numpy as np
from scipy.sparse import csr_array

from wasserlearn.analysis.clusters import find_coarse_clusters
from wasserlearn.analysis.projection import RobustPCA, compute_squared_distances
from wasserlearn.data.disk_arrays import split_rows


def get_estimable_mask(batches: np.ndarray, is_candidate: np.ndarray) -> np.ndarray:
    """Flag the candidates that share their batch with another candidate.

    The shift of a batch of one sample cannot be distinguished from that sample's own deviation.
    """
    return is_candidate & (np.bincount(batches, is_candidate)[batches] > 1)


class BatchCorrection:
    """The least-squares fit of features = cluster mean + batch shift + noise.

    The clusters keep a batch's composition from being mistaken for its shift. A difference between
    clusters that no batch has both of is attributed to the batches.

    Parameters
    ----------
    batches : int ndarray of shape (n_samples,)
    is_candidate : bool ndarray of shape (n_samples,)
        The samples that may serve to estimate the shifts. A batch with under two has no shift.
    clusters : int ndarray of shape (n_samples,), optional
        One cluster by default.

    Attributes
    ----------
    is_training : bool ndarray of shape (n_samples,)
        The samples that the shifts are estimated from.
    training_counts : ndarray of shape (n_batches,)
    """

    def __init__(
        self, batches: np.ndarray, is_candidate: np.ndarray, clusters: np.ndarray | None = None
    ) -> None:
        self.batches, self.is_training = batches, get_estimable_mask(batches, is_candidate)
        self.training_counts = np.bincount(batches, self.is_training)
        self._memberships = csr_array((1.0 * self.is_training, (batches, np.arange(len(batches)))))
        clusters = np.zeros_like(batches) if clusters is None else clusters
        indicators = np.eye(clusters.max() + 1)[clusters]
        self._compositions = self._compute_batch_means(indicators)
        residuals = self.is_training[:, None] * (indicators - self._compositions[batches])
        self._cluster_contrasts = np.linalg.pinv(residuals, 1e-8)

    def _compute_batch_means(self, values: np.ndarray) -> np.ndarray:
        return self._memberships @ values / np.maximum(self.training_counts, 1)[:, None]

    def compute_shifts(self, features: np.ndarray) -> np.ndarray:
        """Return the `(n_batches, n_features)` shifts, whose mean over the training set is 0."""
        cluster_means = self._cluster_contrasts @ features
        shifts = self._compute_batch_means(features) - self._compositions @ cluster_means
        shifts -= self.training_counts @ shifts / max(self.training_counts.sum(), 1)
        return shifts * (self.training_counts > 0)[:, None]

    def transform(self, features: np.ndarray) -> np.ndarray:
        """Return a copy of the `(n_samples, n_features)` `features` without the shifts."""
        shifts, corrected = self.compute_shifts(features), features.copy()
        for rows in split_rows(*features.shape):
            corrected[rows] -= shifts[self.batches[rows]]
        return corrected

    def compute_variance_ratios(self, features: np.ndarray) -> np.ndarray:
        """Return each batch's sum of squared shifts over the training set's sum of squares."""
        mean = self.is_training @ features / max(self.training_counts.sum(), 1)
        total = compute_squared_distances(features, mean) @ self.is_training
        squared_shifts = (self.compute_shifts(features) ** 2).sum(axis=1)
        return self.training_counts * squared_shifts / (total or 1)

    @property
    def null_variance_ratios(self) -> np.ndarray:
        """The expected `compute_variance_ratios` of random batches, with one cluster."""
        counts, total = self.training_counts, max(self.training_counts.sum(), 2)
        return (counts > 0) * (1 - counts / total) / (total - 1)


def fit_batch_correction(
    features: np.ndarray, batches: np.ndarray, has_batch: np.ndarray, seed: int
) -> BatchCorrection:
    """Estimate the shifts three times: to find the outliers, to find the clusters, and given both.

    The clusters are coarse ones, because after centering alone a fine cluster may be one batch.
    """
    correction = BatchCorrection(batches, has_batch)
    is_outlier = RobustPCA(correction.transform(features), seed).outlier_mask
    correction = BatchCorrection(batches, has_batch & ~is_outlier)
    scores = RobustPCA(correction.transform(features), seed).scores
    clusters = find_coarse_clusters(scores, is_outlier, seed)
    return BatchCorrection(batches, correction.is_training, clusters)
