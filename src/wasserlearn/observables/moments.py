"""The observable mean and covariance: section 2 of [POA]."""

import numpy as np
from numpy.typing import ArrayLike

from wasserlearn.errors import InputError


def normalize_weights(weights: ArrayLike | None, point_count: int) -> np.ndarray:
    """Validate `weights` and scale them to sum to 1. None gives the uniform measure."""
    mass = np.ones(point_count) if weights is None else np.asarray(weights, float)
    if mass.shape != (point_count,):
        raise InputError(f"The masses have shape {mass.shape}, but there are {point_count} points.")
    if not (np.isfinite(mass).all() and mass.min() >= 0 and mass.max() > 0):
        raise InputError(
            "The masses (sample_weight) must be finite, non-negative and not all zero."
        )
    return mass / mass.sum()


def observable_mean(f: ArrayLike, sample_weight: ArrayLike | None = None) -> np.ndarray:
    """Compute the observable mean M_μ(f) = Σ_i μ_i f_i.

    This is equation (4) of arXiv 2506.04003.

    Parameters
    ----------
    f : array-like of shape (n_points,) or (n_points, n_functions)
        The value of each function at each point.
    sample_weight : array-like of shape (n_points,), optional
        Non-negative masses, normalized to the measure μ. Uniform by default.

    Returns
    -------
    mean : float or ndarray of shape (n_functions,)
        The mean of each function.

    Examples
    --------
    >>> float(observable_mean([0, 4], sample_weight=[3, 1]))
    1.0
    """
    f = np.asarray(f, float)
    return normalize_weights(sample_weight, len(f)) @ f


def observable_covariance(
    f: ArrayLike, g: ArrayLike | None = None, sample_weight: ArrayLike | None = None
) -> np.ndarray:
    """Compute the observable covariance Σ_i μ_i (f_i - M_μ f) (g_i - M_μ g).

    This is equation (8) of arXiv 2506.04003; with g = f it is the variance, equation (7).

    Parameters
    ----------
    f : array-like of shape (n_points,) or (n_points, n_f)
        The value of each function at each point.
    g : array-like of shape (n_points,) or (n_points, n_g), optional
        The second function or functions. Defaults to `f`.
    sample_weight : array-like of shape (n_points,), optional
        Non-negative masses, normalized to the measure μ. Uniform by default.

    Returns
    -------
    covariance : float or ndarray of shape (n_f, n_g)
        The covariance of each column of `f` with each column of `g`. A one-dimensional argument
        contributes no axis.

    Examples
    --------
    >>> float(observable_covariance([0, 2], [0, 4]))
    2.0
    """
    if g is None:
        g = f
    centered_f = np.asarray(f, float) - observable_mean(f, sample_weight)
    centered_g = np.asarray(g, float) - observable_mean(g, sample_weight)
    return (centered_f.T * normalize_weights(sample_weight, len(centered_f))) @ centered_g
