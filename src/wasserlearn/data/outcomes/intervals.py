"""Intervals from held-out scores: the variance of their metrics, and bounds on new residuals."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

#: Each label also trains the other folds, so a held-out metric varies more than a mean of
#: independent terms: about twice as much for a weak signal. The value was chosen on simulations.
HELD_OUT_VARIANCE_FACTOR = 2.5
_MIN_WINDOW_FRACTION = 0.1
_MAX_WINDOWS = 100


def count_required_groups(level: float) -> int:
    """Return the fewest residuals whose range covers a new one with probability `level`."""
    return int(np.ceil((1 + level) / (1 - level) - 1e-9))


def compute_residual_bounds(
    estimates: np.ndarray,
    held_out_estimates: np.ndarray,
    residuals: np.ndarray,
    group_count: int,
    level: float,
) -> np.ndarray:
    """Return the `(len(estimates), 2)` lower and upper bounds on target minus estimate.

    They are conformal quantiles of the signed `residuals` in a window that slides along the sorted
    `held_out_estimates`, so they follow skewness and a changing variance. The window's size counts
    groups, of which there must be at least `count_required_groups(level)`.
    """
    window_groups = max(count_required_groups(level), _MIN_WINDOW_FRACTION * group_count)
    window_size = round(window_groups * len(residuals) / group_count)
    # The j-th smallest of k residuals exceeds a new one with probability j / (k + 1).
    tail = max((window_groups + 1) * (1 - level) / 2 - 1, 0) / max(window_groups - 1, 1)
    order = np.argsort(held_out_estimates, kind="stable")
    last_start = len(order) - window_size
    starts = np.unique(np.linspace(0, last_start, _MAX_WINDOWS).round().astype(int))
    windows = sliding_window_view(order, window_size)[starts]
    centers = np.median(held_out_estimates[windows], axis=1)
    bounds = np.quantile(residuals[windows], [tail, 1 - tail], axis=1)
    return np.column_stack([np.interp(estimates, centers, bound) for bound in bounds])
