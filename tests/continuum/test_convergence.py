"""The TL^p and W-infinity distances, and the sampling rates."""

from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import wasserlearn as wl
from wasserlearn.continuum.convergence import bottleneck_distance


def test_tlp_and_bottleneck_distances_match_brute_force(rng):
    x, y = rng.random((2, 6, 2))
    f, g = rng.random((2, 6))
    distances = cdist(x, y)
    matchings = np.array(list(permutations(range(6))))
    matched_distances = distances[np.arange(6), matchings]
    tlp_costs = np.mean(matched_distances**3 + np.abs(f - g[matchings]) ** 3, axis=1)

    assert wl.tlp_distance(distances, f, g, 3) == pytest.approx(tlp_costs.min() ** (1 / 3))
    assert bottleneck_distance(x, y) == pytest.approx(matched_distances.max(axis=1).min())


def test_rates_match_closed_forms():
    m = np.exp(4)
    expected_w2 = [2 / np.e**2, 8**0.5 / np.e**2, (4 / m) ** (1 / 3), 2 / np.e, np.exp(-0.8)]
    expected_winf = [np.log(4) ** 0.5 / np.e**2, 2**0.5 / np.e]

    assert [wl.w2_rate(dimension, m) for dimension in range(1, 6)] == pytest.approx(expected_w2)
    assert [wl.winf_rate(dimension, m) for dimension in (1, 4)] == pytest.approx(expected_winf)
