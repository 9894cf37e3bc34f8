"""Normal tensors against a SciPy neighbor search, and the invariants of the surface histograms."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from wasserlearn.embedding.alignment.histograms import OrientedCloud
from wasserlearn.embedding.alignment.normals import estimate_normal_tensors


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("point_count", [4, 10, 17, 129, 3000])
def test_normal_tensors_are_inverse_scatters_of_ten_nearest_neighbors(rng, point_count, dimension):
    points = rng.lognormal(size=(point_count, dimension))
    neighborhoods = points[KDTree(points).query(points, min(10, point_count))[1]]
    neighborhoods -= neighborhoods.mean(axis=1, keepdims=True)
    scatters = np.einsum("npi,npj->nij", neighborhoods, neighborhoods)
    ridges = 1e-3 * np.einsum("nii->n", scatters)[:, None, None] * np.eye(dimension)
    inverses = np.linalg.inv(scatters + ridges)
    expected = inverses / np.einsum("nii->n", inverses)[:, None, None]

    assert np.allclose(estimate_normal_tensors(points), expected)


def test_normals_of_planar_grid_are_perpendicular_to_it():
    grid = np.indices((20, 20, 1), float).reshape(3, -1).T
    assert (estimate_normal_tensors(grid)[:, 2, 2] > 0.98).all()


def test_normal_tensors_of_coincident_points_are_isotropic():
    assert np.allclose(estimate_normal_tensors(np.ones((50, 3))), np.eye(3) / 3)


@pytest.mark.parametrize("dimension", [2, 3])
def test_histograms_have_unit_mass_and_are_independent_of_point_order(rng, dimension):
    points = rng.normal(size=(300, dimension))
    weights = rng.random(300)
    frame = np.eye(dimension)

    root_histograms = OrientedCloud.from_points(points, weights).compute_histograms(frame)

    assert np.allclose((root_histograms.reshape(2, -1) ** 2).sum(axis=1), 1)
    reversed_shape = OrientedCloud.from_points(points[::-1], weights[::-1])
    assert np.allclose(reversed_shape.compute_histograms(frame), root_histograms)
