"""Random clouds of unequal sizes and weights."""

import numpy as np

import wasserlearn as wl


def make_ragged_clouds(rng, cloud_count=6, dimension=2):
    """Return clouds of 3 to 29 points with integer weights, some of which are zero."""
    sizes = rng.integers(3, 30, cloud_count)
    points = [rng.normal(size=(size, dimension)) for size in sizes]
    weights = [rng.integers(0, 9, size) + np.eye(size)[0] for size in sizes]
    return wl.Clouds(points, weights)
