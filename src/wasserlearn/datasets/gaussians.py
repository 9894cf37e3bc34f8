"""The synthetic clouds of section 5.1 of "Laplace Learning on Wasserstein Space"."""

from collections.abc import Sequence

import numpy as np


def gaussian_clouds(
    count: int,
    rng: np.random.Generator,
    points: int = 100,
    sigma: float = 1.0,
    x_breaks: Sequence[float] = (-10, -8, 8, 10),
    x_masses: Sequence[float] = (1, 1, 1),
    y_range: Sequence[float] = (-10, 10),
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sample clouds from isotropic 2-D Gaussians, labeled by the sign of their mean's x.

    Cloud i consists of independent samples of N(c_i, sigma^2 I). The first coordinate of c_i has a
    piecewise constant density, and the second is uniform. The defaults are those of section 5.1 of
    "Laplace Learning on Wasserstein Space" (arXiv 2511.13229).

    Parameters
    ----------
    count : int
        Number of clouds.
    rng : numpy.random.Generator
        Source of randomness.
    points : int, default=100
        Number of points in each cloud.
    sigma : float, default=1.0
        Standard deviation of each coordinate within a cloud.
    x_breaks : sequence of float, default=(-10, -8, 8, 10)
        Increasing endpoints of the intervals on which the density of a mean's x is constant.
    x_masses : sequence of float, default=(1, 1, 1)
        Relative probability of each interval; one fewer than `x_breaks`.
    y_range : sequence of two floats, default=(-10, 10)
        Interval on which a mean's y is uniform.

    Returns
    -------
    clouds : ndarray of shape (count, points, 2)
        The sampled points.
    labels : ndarray of int, of shape (count,)
        1 where the mean's x is non-negative, and 0 elsewhere.
    means : ndarray of shape (count, 2)
        The true means c_i.

    Examples
    --------
    >>> clouds, labels, means = gaussian_clouds(5, np.random.default_rng(0), points=20)
    >>> clouds.shape
    (5, 20, 2)
    >>> np.array_equal(labels, means[:, 0] >= 0)
    True
    """
    cdf_at_breaks = np.cumsum([0, *x_masses]) / np.sum(x_masses)
    mean_x = np.interp(rng.random(count), cdf_at_breaks, x_breaks)  # inverse transform sampling
    mean_y = rng.uniform(y_range[0], y_range[1], count)
    means = np.column_stack([mean_x, mean_y])
    clouds = means[:, None] + sigma * rng.normal(size=(count, points, 2))
    return clouds, (mean_x >= 0).astype(int), means
