"""Closed-form potentials, from the affine map that matches the mean and variance on each axis."""

import numpy as np

from wasserlearn._native.jit import jit_internal

_OUTLIER_DISTANCE = 5  # in standard deviations of the inliers
_MIN_STD = 1e-12
_VARIANCE_RIDGE = 1e-6  # relative to the total variance; regularizes a constant coordinate
_MAX_SLOPE = 8  # of the potential, in standard deviations of the sources


@jit_internal
def _estimate_inlier_moments(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the mean, (d,), the variances, (d,), and the total standard deviation of the inliers.

    `points`, (m, d), is standardized. Outliers are trimmed while that halves the deviation.
    """
    point_count, dimension = points.shape
    mean = np.full(dimension, 0.0)
    variances = np.empty(dimension)
    sums = np.empty(dimension)
    is_inlier = np.full(point_count, True)
    std = 1.0
    while True:
        inlier_count = first_inlier = 0
        for i in range(point_count - 1, -1, -1):
            squared_distance = 0.0
            for axis in range(dimension):
                squared_distance += (points[i, axis] - mean[axis]) ** 2
            is_inlier[i] &= squared_distance <= (_OUTLIER_DISTANCE * std) ** 2
            inlier_count += is_inlier[i]
            first_inlier = i if is_inlier[i] else first_inlier

        # Sum the differences from one inlier, to avoid cancellation.
        for axis in range(dimension):
            mean[axis] = points[first_inlier, axis]
            sums[axis] = variances[axis] = 0
        for i in range(point_count):
            for axis in range(dimension if is_inlier[i] else 0):
                sums[axis] += points[i, axis] - mean[axis]
                variances[axis] += (points[i, axis] - mean[axis]) ** 2
        total_variance = 0.0
        for axis in range(dimension):
            mean_shift = sums[axis] / inlier_count
            mean[axis] += mean_shift
            variances[axis] = max(0.0, variances[axis] / inlier_count - mean_shift**2)
            total_variance += variances[axis]

        previous_std = std
        std = np.sqrt(total_variance)
        if not _MIN_STD < std < previous_std / 2:
            return mean, variances, max(std, _MIN_STD)


@jit_internal
def init_potentials(x: np.ndarray, y: np.ndarray, is_assignment: bool) -> tuple[np.ndarray, float]:
    """Return potentials, (n,), for the standardized clouds `x`, (m, d), and `y`, (n, d).

    Also returns the profit scale: the typical magnitude of <x, y> among inliers.
    """
    x_mean, x_variances, x_std = _estimate_inlier_moments(x)
    y_mean, y_variances, y_std = _estimate_inlier_moments(y)
    dimension = x.shape[1]
    coefficients = np.empty(dimension)
    for axis in range(dimension):
        x_variance = x_variances[axis] + _VARIANCE_RIDGE * x_std**2
        y_variance = y_variances[axis] + _VARIANCE_RIDGE * y_std**2
        coefficients[axis] = np.sqrt(x_variance / y_variance) / 2
    potentials = np.empty(len(y))
    for target in range(len(y)):
        linear_term = quadratic_term = squared_distance = 0.0
        for axis in range(dimension):
            linear_term += x_mean[axis] * y[target, axis]
            quadratic_term += coefficients[axis] * (y[target, axis] - y_mean[axis]) ** 2
            squared_distance += (y[target, axis] - y_mean[axis]) ** 2
        # Cap the potential of an outlier. An assignment solver corrects an underestimate in one
        # step, but an overestimate only by raising all others. For a plan an underestimate is
        # worse, because every source then selects that target.
        distance = y_std if is_assignment else np.sqrt(squared_distance)
        potentials[target] = linear_term + min(quadratic_term, _MAX_SLOPE * x_std * distance)
    return potentials, x_std * y_std
