"""Estimation of the weights of a sum of kernels by restricted maximum likelihood (REML)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

# Standard deviations of the prior on the log weights, which are relative to the noise. They are
# about 1, so that few labels leave the weights nearly equal, and the kernels share a common factor.
# A nonlinear kernel is less certain: the graph's clusters may be the classes, or be unrelated.
_LINEAR_PRIOR_STD, _NONLINEAR_PRIOR_STD, _COMMON_PRIOR_STD = 0.7, 2.5, 1.2
_MAX_LOG_WEIGHT = 7  # the noise variance is at least about a thousandth of any kernel's
_MAX_ITERATIONS = 12
_MAX_STEP = 1.5
_STEP_TOLERANCE = 0.1


class LogNormalPrior(NamedTuple):
    """The mean and the precision matrix of the log weights."""

    mean: np.ndarray
    precision: np.ndarray


def make_weight_prior(linear_count: int, nonlinear_medians: Sequence[float]) -> LogNormalPrior:
    """Return the prior for linear kernels, of median weight 1, followed by nonlinear ones."""
    counts = [linear_count, len(nonlinear_medians)]
    stds = np.repeat([_LINEAR_PRIOR_STD, _NONLINEAR_PRIOR_STD], counts)
    mean = np.append(np.zeros(linear_count), np.log(nonlinear_medians))
    return LogNormalPrior(mean, np.linalg.inv(np.diag(stds**2) + _COMMON_PRIOR_STD**2))


def fit_kernel_weights(
    grams: np.ndarray,
    targets: np.ndarray,
    sample_weights: np.ndarray,
    target_rank: int,
    prior: LogNormalPrior,
) -> np.ndarray:
    """Return the MAP weights w of the model targets ~ N(mean, scale * (sum_b w_b grams[b] + N)).

    N is diag(1 / sample_weights), and the sum of those weights counts as the number of samples.
    The mean and the scale are integrated out. Newton steps on log w use the average information
    matrix (Gilmour, Thompson and Cullis, 1995).

    Parameters
    ----------
    grams : ndarray of shape (n_kernels, n_samples, n_samples)
    targets : ndarray of shape (n_samples, n_outputs)
    sample_weights : ndarray of shape (n_samples,)
    target_rank : int
        The number of linearly independent columns of `targets`.
    prior : LogNormalPrior
    """
    sample_count, scales = sample_weights.sum(), np.sqrt(sample_weights)
    proportions = sample_weights / sample_count
    means = (grams @ proportions)[:, None]
    grams = grams - means - means.transpose(0, 2, 1) + (means @ proportions)[:, None]
    grams *= np.outer(scales, scales)
    targets = scales[:, None] * (targets - proportions @ targets)
    max_log_weight = _MAX_LOG_WEIGHT - np.log(sample_weights.mean())
    log_weights = np.minimum(prior.mean, max_log_weight)
    for _ in range(_MAX_ITERATIONS if targets.any() and sample_count > 1 else 0):
        gradient, information = _compute_derivatives(
            grams, targets, np.exp(log_weights), sample_count - 1
        )
        step = np.linalg.solve(
            target_rank / 2 * information + prior.precision,
            target_rank / 2 * gradient + prior.precision @ (log_weights - prior.mean),
        )
        step /= max(1, np.abs(step).max() / _MAX_STEP)
        previous, log_weights = log_weights, np.minimum(log_weights - step, max_log_weight)
        if np.abs(log_weights - previous).max() < _STEP_TOLERANCE:
            break
    return np.exp(log_weights)


def _compute_derivatives(
    grams: np.ndarray, targets: np.ndarray, weights: np.ndarray, contrast_count: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient and average information of log|K| + c log(y' K^-1 y) in log w.

    c is `contrast_count`, one less than the number of samples.
    """
    kernel_count, sample_count = len(grams), len(targets)
    flat_grams = grams.reshape(kernel_count, -1)
    covariance = (weights @ flat_grams).reshape(sample_count, -1) + np.eye(sample_count)
    lower = dpotri(dpotrf(covariance, 1)[0], 1)[0]
    precision = lower + lower.T - np.diag(lower.diagonal())
    dual_coef = precision @ targets
    quadratic_form = np.vdot(dual_coef, targets)
    kernel_products = weights[:, None, None] * (grams @ dual_coef)
    flat_products = kernel_products.reshape(kernel_count, -1)
    explained = flat_products @ dual_coef.ravel() / quadratic_form
    gradient = weights * (flat_grams @ precision.ravel()) - contrast_count * explained
    cross_terms = flat_products @ (precision @ kernel_products).reshape(kernel_count, -1).T
    information = contrast_count * (cross_terms / quadratic_form - np.outer(explained, explained))
    return gradient, information + np.diag(gradient.clip(0))  # the chain rule's term for log w
