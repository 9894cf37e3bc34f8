"""Bayesian temperature scaling: class probabilities that allow for an uncertain temperature."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, ndtri, softmax

#: The log-normal prior on the inverse temperature, which keeps a few correct labels from implying
#: certainty. It was chosen on simulated studies with 12 labels.
_PRIOR_MEDIAN, _PRIOR_PRECISION = 0.7, 1.75
_QUANTILE_COUNT = 9
_DIFFERENCE_STEP = 0.05


def fit_inverse_temperatures(
    scores: np.ndarray, codes: np.ndarray, log_prior: np.ndarray
) -> np.ndarray:
    """Return evenly spaced posterior quantiles of t in P(class) = softmax(t * scores + log_prior).

    The posterior of log t is approximated as normal about its mode (Laplace's method).
    """

    def compute_loss(log_value: float) -> float:
        log_probabilities = log_softmax(np.exp(log_value) * scores + log_prior, axis=1)
        penalty = _PRIOR_PRECISION / 2 * (log_value - np.log(_PRIOR_MEDIAN)) ** 2
        return penalty - log_probabilities[np.arange(len(codes)), codes].sum()

    mode = minimize_scalar(compute_loss, bounds=(-4, 5), method="bounded").x
    losses = [compute_loss(mode + step * _DIFFERENCE_STEP) for step in (-1, 0, 1)]
    precision = max(np.diff(losses, 2)[0] / _DIFFERENCE_STEP**2, _PRIOR_PRECISION)
    normal_quantiles = ndtri((np.arange(_QUANTILE_COUNT) + 0.5) / _QUANTILE_COUNT)
    return np.exp(mode + normal_quantiles / np.sqrt(precision))


def compute_probabilities(
    scores: np.ndarray, inverse_temperatures: np.ndarray, log_prior: np.ndarray
) -> np.ndarray:
    """Average softmax(t * scores + log_prior) over the values t of `inverse_temperatures`."""
    total = np.zeros(scores.shape)
    for inverse_temperature in inverse_temperatures:
        total += softmax(inverse_temperature * scores + log_prior, axis=1)
    return total / len(inverse_temperatures)
