"""`wasserstein_distances` against POT and closed forms."""

import numpy as np
import ot
import pytest
from ragged_clouds import make_ragged_clouds

import wasserlearn as wl


@pytest.mark.parametrize("dimension", [1, 3])
def test_distances_match_pot(rng, dimension):
    uniform_clouds = wl.Clouds(rng.normal(size=(4, 12, dimension)))
    for clouds in (uniform_clouds, make_ragged_clouds(rng, dimension=dimension)):
        measures = [
            (points, weights / weights.sum())
            for points, weights in map(clouds.get_weighted_points, range(len(clouds)))
        ]
        expected = [[ot.emd2(a, b, ot.dist(x, y)) for y, b in measures] for x, a in measures]
        assert np.allclose(wl.wasserstein_distances(clouds) ** 2, expected)
        assert np.allclose(wl.wasserstein_distances(clouds[:2], clouds) ** 2, expected[:2])


@pytest.mark.parametrize("scale", [1e-7, 1e7])
def test_distances_of_ragged_clouds_are_scale_equivariant(rng, scale):
    clouds = make_ragged_clouds(rng)
    distances = wl.wasserstein_distances(clouds.with_points(clouds.points * scale))
    assert np.allclose(distances / scale, wl.wasserstein_distances(clouds), rtol=1e-9)


def test_collinear_clouds_of_very_unequal_sizes_match_sorting(rng):
    source = np.sort(rng.normal(size=5))
    target = np.sort(rng.normal(size=50_000))
    clouds = [values[:, None] * [0.6, 0.8] for values in (source, rng.permutation(target))]
    expected = np.mean((np.repeat(source, 10_000) - target) ** 2)
    assert wl.wasserstein_distances(clouds)[0, 1] ** 2 == pytest.approx(expected, rel=1e-9)


def test_float32_weights_with_rounding_error_are_accepted(rng):
    points = rng.normal(size=(2, 7, 2))
    weights = np.full((2, 7), 1 / 7, np.float32) + np.float32(1e-7) * np.eye(2, 7, dtype="f4")
    distances = wl.wasserstein_distances(wl.Clouds(points, weights))
    assert np.allclose(distances, wl.wasserstein_distances(points), atol=1e-5)
