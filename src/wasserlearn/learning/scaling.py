"""Unsupervised scaling of feature blocks into the design matrix of a linear model."""

import numpy as np
from scipy.linalg import pinv
from scipy.special import ndtri


class RankNormalizer:
    """The rank-based inverse normal transform of each column, with ranks among `reference`.

    It gives a rare population the same variance as a common one, and bounds outliers.
    """

    def __init__(self, reference: np.ndarray) -> None:
        doubled_ranks = np.arange(2 * len(reference) + 1)  # doubled, so that midranks are integers
        normal_scores = ndtri((doubled_ranks + 1) / (2 * len(reference) + 2))
        # For each column, thresholds at and just above each distinct value, and the score below,
        # between and above them. So one search handles ties too.
        self._tables = []
        for column in np.sort(np.ascontiguousarray(reference.T)):
            starts = np.flatnonzero(np.append(True, column[1:] > column[:-1]))
            thresholds = np.c_[column[starts], np.nextafter(column[starts], np.inf)].ravel()
            counts = np.repeat(np.append(starts, len(column)), 2)
            self._tables.append((thresholds, normal_scores[counts[:-1] + counts[1:]]))

    def transform(self, features: np.ndarray) -> np.ndarray:
        columns = zip(self._tables, np.ascontiguousarray(features.T), strict=True)
        return np.transpose(
            [scores[thresholds.searchsorted(x, "right")] for (thresholds, scores), x in columns]
        )


class BlockScaler:
    """Centers a block, optionally after `RankNormalizer`, and scales it to a total variance of 1.

    Centering also removes what a linear model on the `covariates` predicts; they may have no
    columns. All is estimated on the rows of `reference`. `variances` holds each column's variance
    after scaling.
    """

    def __init__(self, reference: np.ndarray, covariates: np.ndarray, uses_ranks: bool) -> None:
        self._normalizer = RankNormalizer(reference) if uses_ranks else None
        reference = self._normalize_features(reference)
        self._mean, covariate_mean = reference.mean(axis=0), covariates.mean(axis=0)
        self._coef = pinv(covariates - covariate_mean, rtol=1e-9) @ (reference - self._mean)
        self._mean = self._mean - covariate_mean @ self._coef
        variances = (reference - covariates @ self._coef).var(axis=0)
        # A column that varies only by rounding must not be scaled up into a signal.
        is_varying = variances > (1e-12 * np.abs(reference).max()) ** 2
        self._scale = is_varying / np.sqrt(variances[is_varying].sum() or 1)
        self.variances = variances * self._scale**2

    @property
    def uses_ranks(self) -> bool:
        return self._normalizer is not None

    def _normalize_features(self, features: np.ndarray) -> np.ndarray:
        return self._normalizer.transform(features) if self._normalizer else np.asarray(features)

    def transform(self, features: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        design = self._normalize_features(features) - self._mean
        if covariates.size:
            design -= covariates @ self._coef
        design *= self._scale
        return design
