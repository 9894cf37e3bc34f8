"""PCA and classical multidimensional scaling (MDS).

Both are orthogonal projections, so they can hide structure but never create any.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from wasserlearn.data.disk_arrays import split_rows
from wasserlearn.data.seeds import make_rng

_MAX_TRAINING_SAMPLES = 2000
_COMPONENT_COUNT = 30
_OUTLIER_RADIUS = 4  # in median distances from the center
_MAX_OUTLIER_FRACTION = 0.02
_MAX_SIGNAL_SAMPLES = 1500
_MAX_SIGNAL_COMPONENTS = 12
#: Fractions of an observable's variance that lie between its two halves. A uniform one has 0.75.
BIMODAL_VARIANCE_RATIO, TWO_VALUED_VARIANCE_RATIO = 0.8, 0.85
#: Two groups are real if the median distance between them is this multiple of that within them.
_MIN_SEPARATION_RATIO = 1.35


def _get_canonical_signs(coordinates: np.ndarray) -> np.ndarray:
    """Return the sign for each column that makes its entry of largest magnitude positive."""
    return np.where(coordinates.max(axis=0) >= -coordinates.min(axis=0), 1, -1)


class RobustPCA:
    """PCA of `features`, fitted on a subsample that excludes a few distant outliers.

    Attributes
    ----------
    scores : ndarray of shape (n_samples, n_components)
        Of all samples; at least two components.
    outlier_mask : bool ndarray of shape (n_samples,)
    explained_variance_ratio : ndarray of shape (n_components,)
        Among the samples that are not outliers.
    map_variance_ratio : float
        That of the first two components together.
    """

    def __init__(self, features: np.ndarray, seed: int = 0) -> None:
        from sklearn.utils.extmath import randomized_svd  # slow to import

        order = make_rng(seed, "components").permutation(len(features))
        indices = np.sort(order[:_MAX_TRAINING_SAMPLES])
        median = np.median(features[indices[:: 1 + len(indices) // 200]], axis=0)
        self.outlier_mask = _find_outliers(np.sqrt(compute_squared_distances(features, median)))
        sample = features[indices[~self.outlier_mask[indices]]]
        self.mean = sample.mean(axis=0)
        axes = randomized_svd(sample - self.mean, _COMPONENT_COUNT, n_iter=4, random_state=0)[2].T
        self.axes = np.pad(axes, [(0, 0), (0, max(0, 2 - axes.shape[1]))])
        self.axes *= _get_canonical_signs((sample - self.mean) @ self.axes)
        self.scores = self.transform(features)
        is_inlier = ~self.outlier_mask
        total = compute_squared_distances(features, self.mean)[is_inlier].sum()
        self.explained_variance_ratio = (self.scores[is_inlier] ** 2).sum(axis=0) / (total or 1)
        self.map_variance_ratio = float(self.explained_variance_ratio[:2].sum()) if total else 1.0

    def transform(self, features: np.ndarray) -> np.ndarray:
        return np.concatenate([(chunk - self.mean) @ self.axes for chunk in _iter_chunks(features)])


def _iter_chunks(features: np.ndarray) -> Iterator[np.ndarray]:
    return (features[rows] for rows in split_rows(len(features), features.shape[1]))


def compute_squared_distances(features: np.ndarray, center: np.ndarray) -> np.ndarray:
    return np.concatenate([((chunk - center) ** 2).sum(axis=1) for chunk in _iter_chunks(features)])


def _find_outliers(radii: np.ndarray) -> np.ndarray:
    if len(radii) <= 5:
        return np.zeros(len(radii), bool)
    min_radius = np.sort(radii)[-2 - int(_MAX_OUTLIER_FRACTION * len(radii))]
    return radii > max(_OUTLIER_RADIUS * np.median(radii), min_radius)


def select_signal_components(
    scores: np.ndarray, is_outlier: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the principal components above the noise floor, and a subsample of inliers.

    The components are scaled so that the first has unit variance.
    """
    order = make_rng(seed, "clusters").permutation(np.flatnonzero(~is_outlier))
    indices = np.sort(order[:_MAX_SIGNAL_SAMPLES])
    variances = scores[indices].var(axis=0)
    signal_count = np.count_nonzero(variances > max(2 * np.median(variances), 1e-3 * variances[0]))
    max_count = max(2, min(_MAX_SIGNAL_COMPONENTS, len(indices) // 8))
    return scores[:, : np.clip(signal_count, 2, max_count)] / (np.sqrt(variances[0]) or 1), indices


class MDSResult(NamedTuple):
    """The `(n_samples, 2)` coordinates, and the fraction of the squared distances they explain."""

    coordinates: np.ndarray
    explained_variance_ratio: float


def compute_landmark_mds(distances: np.ndarray, landmarks: np.ndarray) -> MDSResult:
    """Run classical MDS on `(n_landmarks, n_samples)` distances (de Silva and Tenenbaum, 2004)."""
    squares = distances**2
    squares -= squares[:, landmarks].mean(axis=1, keepdims=True)
    inner_products = (squares.mean(axis=0) - squares) / 2
    eigenvalues, eigenvectors = np.linalg.eigh(inner_products[:, landmarks])
    leading = np.maximum(eigenvalues[:-3:-1], 0)
    scales = (leading > 1e-12 * leading[0]) / np.sqrt(np.maximum(leading, 1e-300))
    coordinates = inner_products.T @ eigenvectors[:, :-3:-1] * scales
    # Non-Euclidean distances, such as a network's, give negative eigenvalues: unexplained variance.
    ratio = float(leading.sum() / (np.abs(eigenvalues).sum() or 1))
    return MDSResult(coordinates * _get_canonical_signs(coordinates), ratio)


def is_spuriously_bimodal(
    observables: np.ndarray, distances: np.ndarray, variance_ratio: float
) -> bool:
    """Test whether a column of `observables` shows two groups that the matrix `distances` lacks.

    If all distances are nearly equal, the observable of largest variance takes only two values.
    """
    is_off_diagonal = ~np.eye(len(distances), dtype=bool)
    for index, values in enumerate(observables.T):
        is_upper = values > values.mean()
        if len(values) < 8 or is_upper.all() or not is_upper.any():
            continue
        half_means = np.where(is_upper, values[is_upper].mean(), values[~is_upper].mean())
        # Pairs that an earlier observable separates are no evidence about this one.
        earlier_halves = observables[:, :index] > observables[:, :index].mean(axis=0)
        is_comparable = is_off_diagonal & (earlier_halves[:, None] == earlier_halves).all(axis=2)
        is_across = is_upper[:, None] != is_upper
        across, within = distances[is_comparable & is_across], distances[is_comparable & ~is_across]
        if not (len(across) and len(within)):
            continue
        is_separated = np.median(across) > _MIN_SEPARATION_RATIO * np.median(within)
        if np.var(half_means) > variance_ratio * values.var() and not is_separated:
            return True
    return False


def count_coincident_points(coordinates: np.ndarray, digits: int = 6) -> np.ndarray:
    """Count the points at each point's position, to `digits` digits of the largest coordinate."""
    rounded = np.round(coordinates / (np.abs(coordinates).max() or 1), digits) + 0.0  # no -0.0
    table = pd.DataFrame(rounded)
    return table.groupby(list(table))[0].transform("size").to_numpy()
