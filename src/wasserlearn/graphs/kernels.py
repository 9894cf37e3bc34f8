"""Kernel profiles eta, which map a distance divided by the graph's bandwidth to an edge weight.

Assumption 5 of "Laplace Learning on Wasserstein Space" (arXiv:2511.13229) requires eta to be
non-increasing, continuous, positive at 0 and compactly supported. Every profile here is evaluated
for 0 <= t < 1 and is zero from t = 1 on.

================  =============  ==================
Name              eta(t)         Continuous at t=1
================  =============  ==================
"unit"            1              no
"tent"            1 - t          yes
"epanechnikov"    1 - t^2        yes
"gaussian"        exp(-4 t^2)    no
================  =============  ==================

A custom kernel is a function that maps an array of t to an array of weights of the same shape.
"""

from collections.abc import Callable

import numpy as np

from wasserlearn.errors import InputError

Kernel = Callable[[np.ndarray], np.ndarray]

KERNELS: dict[str, Kernel] = {
    "unit": np.ones_like,
    "tent": lambda t: 1 - t,
    "epanechnikov": lambda t: 1 - t**2,
    "gaussian": lambda t: np.exp(-4 * t**2),
}


def get_kernel(kernel: str | Kernel) -> Kernel:
    """Look up a kernel profile by name.

    Parameters
    ----------
    kernel : str or callable
        A key of `KERNELS`, or a function, which is returned unchanged.

    Returns
    -------
    callable
        The profile eta, for arguments in [0, 1).

    Examples
    --------
    >>> get_kernel("tent")(np.array([0.0, 0.25]))
    array([1.  , 0.75])
    """
    if callable(kernel):
        return kernel
    if kernel not in KERNELS:
        raise InputError(f"kernel={kernel!r} is not a function or one of {list(KERNELS)}.")
    return KERNELS[kernel]


def compute_epsilon_weights(
    distances: np.ndarray, epsilon: float, kernel: str | Kernel, dimension: int | None
) -> np.ndarray:
    """Compute the weights eta(distance / epsilon) / epsilon^dimension of the paper's equation (1).

    Parameters
    ----------
    distances : ndarray
        Distances, of any shape.
    epsilon : float
        The bandwidth.
    kernel : str or callable
        The profile eta.
    dimension : int or None
        The intrinsic dimension of the data. None omits the factor 1 / epsilon^dimension.

    Returns
    -------
    ndarray of the shape of `distances`
        The weights, which are zero where `distances >= epsilon`.

    Examples
    --------
    >>> compute_epsilon_weights(np.array([1.0, 2.0]), 2.0, "tent", dimension=1)
    array([0.25, 0.  ])
    """
    in_support = distances < epsilon
    weights = np.zeros(distances.shape)
    weights[in_support] = get_kernel(kernel)(distances[in_support] / epsilon)
    return weights / float(epsilon) ** (dimension or 0)
