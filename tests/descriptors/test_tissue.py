from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from tissue_images import TYPE_NAMES, make_image

import wasserlearn as wl
from wasserlearn.descriptors.tissue import (
    compute_autocorrelations,
    compute_neighbor_enrichment,
    compute_neighborhood_means,
    count_neighbor_pairs,
)


def compute_dense_weights(positions):
    distances = cdist(positions, positions) + np.diag(np.full(len(positions), np.inf))
    radii = np.sort(distances, axis=1)[:, 10:11]
    return (1 - (distances / radii) ** 2).clip(0)


def test_descriptors_equal_their_dense_formulas(rng):
    image = make_image(rng, is_segregated=True)
    clouds, weights = wl.Clouds([image]), compute_dense_weights(image[["x", "y"]])

    own_weights = weights + np.eye(len(image))
    expected_means = own_weights @ clouds.points / own_weights.sum(axis=1, keepdims=True)
    assert_allclose(compute_neighborhood_means(clouds, clouds.points), expected_means)

    deviations = clouds.points - clouds.points.mean(axis=0)
    ratios = np.diag(deviations.T @ weights @ deviations) / (deviations**2).sum(axis=0)
    assert_allclose(compute_autocorrelations(clouds)[0], len(image) / weights.sum() * ratios)

    indicators = image.cell_type.to_numpy(str)[:, None] == TYPE_NAMES
    expected_counts = indicators.T @ (weights + weights.T) @ indicators / 2
    assert_allclose(count_neighbor_pairs(clouds, TYPE_NAMES)[0][0], expected_counts)


def test_expected_counts_are_the_mean_over_all_labelings(rng):
    labelings = [
        ["b" if index in pair else "a" for index in range(14)]
        for pair in combinations(range(14), 2)
    ]
    positions = [rng.random((14, 2))] * len(labelings)
    clouds = wl.Clouds(np.zeros((len(labelings), 14, 1)), types=labelings, positions=positions)
    observed, expected = count_neighbor_pairs(clouds, ["a", "b"])
    assert_allclose(observed.mean(axis=0), expected[0])


def test_enrichment_marks_pairs_that_cannot_be_estimated(rng):
    image = make_image(rng, is_segregated=True)
    image.loc[0, "cell_type"] = "rare"
    names = ["B", "tumor", "rare", "absent"]
    enrichment = compute_neighbor_enrichment(wl.Clouds([image]), names)[0]
    assert enrichment[0, 0] > 0 > enrichment[0, 1] == enrichment[1, 0]
    assert np.isnan(enrichment[2:]).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cell_count", [1, 2, 30])
def test_coincident_cells_and_tiny_images_have_finite_descriptors(cell_count):
    points, positions = np.ones((1, cell_count, 1)), np.zeros((1, cell_count, 2))
    clouds = wl.Clouds(points, types=[["a"] * cell_count], positions=positions)
    assert_allclose(compute_neighborhood_means(clouds, clouds.points), 1)
    assert_allclose(compute_autocorrelations(clouds), 0)
    assert_allclose(*count_neighbor_pairs(clouds, ["a"]))
