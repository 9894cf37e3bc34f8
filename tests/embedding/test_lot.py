"""`LinearOT` against SciPy and POT, and its reference and normalization."""

import numpy as np
import ot
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from ragged_clouds import make_ragged_clouds
from scipy.spatial.distance import pdist
from sklearn.base import clone

import wasserlearn as wl
from benchmarks.peers import solve_assignment_with_scipy


def compute_barycentric_projection(source_points, source_weights, target_points, target_weights):
    plan = ot.emd(
        source_weights / source_weights.sum(),
        target_weights / target_weights.sum(),
        ot.dist(source_points, target_points),
    )
    return plan @ target_points / plan.sum(axis=1, keepdims=True)


def test_feature_distance_equals_lot_distance(rng):
    clouds = rng.normal(size=(5, 30, 3))
    expected_maps = np.array(
        [cloud[solve_assignment_with_scipy(clouds[2], cloud)] for cloud in clouds]
    )
    lot = wl.LinearOT(reference=2)

    features = lot.fit_transform(clouds)

    assert np.allclose(pdist(features), pdist(expected_maps.reshape(5, -1)) / np.sqrt(30))
    assert np.allclose(lot.inverse_transform(features), expected_maps)


def test_maps_onto_ragged_clouds_are_barycentric_projections(rng):
    clouds = make_ragged_clouds(rng)
    lot = wl.LinearOT().fit(clouds)
    reference = clouds.get_weighted_points(0)

    for index, transport_map in enumerate(lot.inverse_transform(lot.transform(clouds))):
        expected = compute_barycentric_projection(*reference, *clouds.get_weighted_points(index))
        assert np.allclose(transport_map, expected)


def test_chunk_with_degenerate_clouds_matches_pot(rng):
    reference = rng.normal(size=(12, 3))
    points = [rng.normal(size=(size, 3)) for size in (1, 2, 7, 12, 30, 9, 9, 900)]
    weights = [rng.random(len(cloud)) for cloud in points]
    weights[5][3] = 0
    points[6][0] = points[6][1]
    clouds = wl.Clouds(points, weights)
    lot = wl.LinearOT(reference).fit(clouds)

    maps = lot.inverse_transform(lot.transform(clouds))

    for transport_map, *target in zip(maps, points, weights, strict=True):
        expected = compute_barycentric_projection(reference, np.ones(12), *target)
        assert_allclose(transport_map, expected, atol=1e-12)


@pytest.mark.parametrize("normalize", ["sphere", "rms"])
def test_normalization_removes_position_and_size(rng, normalize):
    cloud = rng.normal(size=(20, 3))
    coincident_points = np.full((20, 3), 0.1)
    lot = wl.LinearOT(normalize=normalize)

    features = lot.fit_transform([cloud, 7 * cloud + 3, coincident_points])

    assert np.allclose(features[0], features[1])
    assert not features[2].any()
    radii = np.linalg.norm(lot.reference_, axis=1)
    assert {"sphere": radii.max(), "rms": np.mean(radii**2)}[normalize] == pytest.approx(1)


def test_features_are_independent_of_thread_count_and_cloud_order(rng):
    clouds = rng.normal(size=(900, 100, 2))
    expected = wl.LinearOT("barycenter", n_jobs=1).fit_transform(clouds)
    features = wl.LinearOT("barycenter", n_jobs=3).fit_transform(clouds[::-1])
    assert_array_equal(features[::-1], expected)


def test_barycenter_of_translated_copies_is_robust_to_an_outlier(rng):
    shape = rng.normal(size=(40, 2))
    clouds = [1e4 * rng.random((40, 2)), *(shape + rng.normal(size=(20, 1, 2)))]

    reference = wl.LinearOT("barycenter").fit(clouds).reference_

    centered = [cloud - cloud.mean(axis=0) for cloud in (reference, shape)]
    assert wl.optimal_assignment(*centered).cost < 1e-4


def test_reference_by_name_or_array_equals_reference_by_index(rng):
    clouds = wl.Clouds(rng.normal(size=(3, 8, 2)), names=list("abc"))
    expected = wl.LinearOT(1).fit_transform(clouds)
    for reference in ("b", clouds[1]):
        assert_array_equal(clone(wl.LinearOT(reference)).fit_transform(clouds), expected)


@pytest.mark.parametrize("reference", ["d", 3, np.ones((8, 3))])
def test_invalid_reference_is_rejected(rng, reference):
    clouds = wl.Clouds(rng.normal(size=(3, 8, 2)), names=list("abc"))
    with pytest.raises(wl.InputError, match="reference"):
        wl.LinearOT(reference).fit(clouds)
