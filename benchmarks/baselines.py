"""Seven simple baselines for `wide`: features of each cloud, and a scikit-learn estimator.

The features use no label. The settings are the same for every data set.
"""

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, SVR

import wasserlearn as wl

#: The key of each baseline's features, and of its estimator.
BASELINES = {
    "Quantiles, linear": ("quantiles", "linear"),
    "Log-ratios of 30 clusters, linear": ("log_ratios", "linear"),
    "Kernel mean embedding, linear": ("kernel_means", "linear"),
    "Summary statistics, extra trees": ("statistics", "trees"),
    "Proportions of 100 clusters, extra trees": ("proportions", "trees"),
    "Summary statistics, SVM": ("statistics", "svm"),
    "Kernel mean embedding, SVM": ("kernel_means", "svm"),
}
CLASSIFIERS = {
    "linear": LogisticRegression(class_weight="balanced", max_iter=1000),
    "trees": ExtraTreesClassifier(class_weight="balanced", random_state=0),
    "svm": SVC(C=10, class_weight="balanced"),
}
REGRESSORS = {
    "linear": RidgeCV(np.logspace(-1, 5, 13)),
    "trees": ExtraTreesRegressor(max_features=1 / 3, random_state=0),
    "svm": TransformedTargetRegressor(SVR(), transformer=StandardScaler()),
}
_MAX_POOLED_POINTS = 20_000
_QUANTILE_LEVELS = [0.1, 0.25, 0.5, 0.75, 0.9]
_PSEUDOCOUNT = 0.5


def _compute_cluster_proportions(
    clouds: wl.Clouds, pooled_points: np.ndarray, cluster_count: int
) -> np.ndarray:
    """Return each cloud's smoothed proportions of the k-means clusters of `pooled_points`."""
    kmeans = KMeans(cluster_count, random_state=0).fit(pooled_points)
    histograms = [np.bincount(kmeans.predict(cloud), minlength=cluster_count) for cloud in clouds]
    counts = np.array(histograms) + _PSEUDOCOUNT
    return counts / counts.sum(axis=1, keepdims=True)


def _compute_kernel_means(clouds: wl.Clouds, pooled_points: np.ndarray) -> np.ndarray:
    """Return each cloud's mean random Fourier features, with the median heuristic's bandwidth."""
    gamma = 1 / np.median(pdist(pooled_points[:1000], "sqeuclidean"))
    sampler = RBFSampler(gamma=gamma, n_components=500, random_state=0).fit(pooled_points)
    return np.array([sampler.transform(cloud).mean(axis=0) for cloud in clouds])


def compute_features(clouds: wl.Clouds) -> dict[str, np.ndarray]:
    """Return the baselines' standardized features, computed from standardized coordinates."""
    clouds = clouds.with_points(scale(clouds.points.astype(float)).astype(np.float32))
    pooled_points = np.random.default_rng(0).permutation(clouds.points)[:_MAX_POOLED_POINTS]
    quantiles = [np.quantile(cloud, _QUANTILE_LEVELS, axis=0).ravel() for cloud in clouds]
    statistics = [
        np.concatenate([reduce(cloud, axis=0) for reduce in (np.mean, np.std, np.min, np.max)])
        for cloud in clouds
    ]
    log_proportions = np.log(_compute_cluster_proportions(clouds, pooled_points, 30))
    features = {
        "quantiles": quantiles,
        "statistics": np.hstack([statistics, quantiles]),
        "log_ratios": log_proportions - log_proportions.mean(axis=1, keepdims=True),
        "proportions": _compute_cluster_proportions(clouds, pooled_points, 100),
        "kernel_means": _compute_kernel_means(clouds, pooled_points),
    }
    return {name: scale(np.array(values, float)) for name, values in features.items()}


def compute_scores(estimator: Any, features: np.ndarray) -> np.ndarray:
    """Return a fitted regressor's estimates, or a classifier's score for each class."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(features)
    if hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(features)
        return scores if scores.ndim == 2 else np.column_stack([-scores, scores])
    return estimator.predict(features)
