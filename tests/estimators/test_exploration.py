"""Maps, clusters, outliers and trends, on data with and without planted structure."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

import wasserlearn as wl


def make_gaussian_clouds(centers, rng, point_count=40):
    centers = np.asarray(centers)
    return centers[:, None] + rng.normal(size=(len(centers), point_count, centers.shape[1]))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("dimension", "center_std"), [(30, 0), (2, 0), (3, 1)])
def test_unimodal_data_has_one_cluster_and_a_unimodal_map(seed, dimension, center_std):
    rng = np.random.default_rng(seed)
    clouds = make_gaussian_clouds(center_std * rng.normal(size=(60, dimension)), rng, 100)

    exploration = wl.explore(clouds)

    assert set(exploration.map.cluster) == {1}
    max_outlier_count = 1 if center_std else 0  # in few dimensions, a tail may hold one
    assert len(exploration.outliers) <= max_outlier_count
    for coordinate in (exploration.map.x, exploration.map.y):
        central_fraction = (coordinate.abs() < coordinate.std() / 2).mean()
        assert central_fraction > 0.2
    if dimension == 30:
        assert exploration.kept < 0.1
        assert "map_observables" not in wl.report(exploration).tables


@pytest.mark.parametrize("seed", range(3))
def test_planted_clusters_and_outlier_are_recovered(seed):
    rng = np.random.default_rng(seed)
    true_clusters = np.repeat([0, 1, 2], [30, 20, 10])
    means = 3 * np.eye(5)[:3]
    centers = means[true_clusters] + 0.2 * rng.normal(size=(60, 5))
    clouds = make_gaussian_clouds([*centers, [0, 0, 0, 0, 40]], rng)
    metadata = {
        "site": np.append(true_clusters, 0),
        "noise": rng.integers(2, size=61),
        "id": range(61),
    }

    exploration = wl.explore(clouds, pd.DataFrame(metadata))

    assert (exploration.map.cluster[:60] == true_clusters + 1).all()
    assert exploration.map.cluster[60] in (1, 2, 3)
    assert exploration.outliers == ["60"]
    assert exploration.map.outlier.idxmax() == 60
    assert np.allclose(exploration.averages.groupby("cluster").mean(), means, atol=0.3)
    suggested_inliers = [int(name) for name in exploration.suggestions if name != "60"]
    assert set(true_clusters[suggested_inliers[:4]]) == {0, 1, 2}
    p_values = exploration.associations.set_index("column").p_adjusted
    assert p_values.index[0] == "site"
    assert p_values["site"] < 0.01 < p_values["noise"]


@pytest.mark.parametrize("seed", range(3))
def test_order_follows_a_planted_spiral(seed):
    rng = np.random.default_rng(seed)
    times = rng.permutation(np.linspace(0, 1, 120))
    spiral = (3 + 9 * times) * np.exp(9j * times)
    clouds = make_gaussian_clouds(np.column_stack([spiral.real, spiral.imag]), rng)

    exploration = wl.explore(clouds, {"time": times})

    assert abs(spearmanr(exploration.map.order, times).statistic) > 0.99
    assert abs(exploration.associations.order_correlation[0]) > 0.99
    assert set(exploration.map.cluster) == {1}


def test_distances_neighbors_and_modes_of_translations_are_exact(rng):
    shifts = rng.random((30, 2)) * [5, 2]
    clouds = shifts[:, None] + rng.normal(size=(20, 2))
    expected = squareform(pdist(shifts))

    exploration = wl.explore(clouds)

    assert np.allclose(exploration.distances(), expected)
    assert np.allclose(exploration.distances(exact=True), expected)
    assert np.allclose(squareform(pdist(exploration.map[["x", "y"]])), expected)
    assert exploration.kept > 0.999
    nearest_indices = exploration.neighbours.query("rank == 1").neighbour.astype(int)
    assert (nearest_indices.to_numpy() == expected.argsort(axis=1)[:, 1]).all()
    endpoints = exploration.modes.query("mode == 1").groupby("step")[["x1", "x2"]].mean().to_numpy()
    mode_length = np.linalg.norm(endpoints[1] - endpoints[0])
    assert np.isclose(mode_length, 4 * exploration.map.x.std(ddof=0))
    assert wl.explore(clouds, normalize="center").distances(exact=True).to_numpy().max() < 1e-6


@pytest.mark.parametrize(
    "clouds", [np.zeros((6, 3, 2)), np.arange(4.0).reshape(2, 2, 1)], ids=["identical", "two"]
)
def test_degenerate_input_gives_one_cluster_and_a_finite_map(clouds):
    exploration = wl.explore(clouds)

    assert set(exploration.map.cluster) == {1}
    assert np.isfinite(exploration.map.iloc[:, 1:]).all(axis=None)
    assert "one group" in wl.report(exploration).html


def test_association_p_values_count_subjects_not_samples(rng):
    patients = np.arange(60) // 6
    clouds = make_gaussian_clouds(3 * rng.normal(size=(10, 4))[patients], rng)

    exploration = wl.explore(clouds, {"patient": patients, "parity": patients % 2})

    p_values = exploration.associations.set_index("column").p_adjusted
    assert p_values.iloc[0] < 0.01
    assert p_values["parity"] > 0.05


def make_batched_study(rng):
    """Return clouds in two clusters, whose proportions differ between three shifted batches."""
    batches = np.arange(60) // 20
    clusters = (np.arange(60) % 20 < np.array([4, 8, 13])[batches]).astype(int)
    centers = 3 * np.eye(4)[0] * clusters[:, None] + 0.2 * rng.normal(size=(60, 4))
    return make_gaussian_clouds(centers + 5 * np.eye(4)[1 + batches], rng), clusters, batches


def test_batch_correction_recovers_clusters_despite_unequal_proportions_and_an_outlier(rng):
    clouds, clusters, batches = make_batched_study(rng)
    metadata = {"site": np.append(batches, 0), "type": np.append(clusters, 0)}

    exploration = wl.explore([*clouds, clouds[0] + 60], metadata, batches="site")

    assert (exploration.map.cluster[:60] == clusters + 1).all()
    assert exploration.outliers == ["60"]
    means = exploration.averages.groupby("cluster").mean().to_numpy()
    assert np.allclose(means[1] - means[0], [3, 0, 0, 0], atol=0.3)
    neighbors = exploration.neighbours.query("name != '60'")[["name", "neighbour"]].astype(int)
    assert (batches[neighbors.name] != batches[neighbors.neighbour]).mean() > 0.5
    p_values = exploration.associations.set_index("column").p_adjusted
    assert p_values["type"] < 0.01
    assert p_values["site"] == 1


def test_batch_shifts_of_translations_are_removed_exactly(rng):
    centers, batches = np.tile(rng.normal(size=(10, 2)), (3, 1)), np.arange(30) // 10
    shifts = 2 * rng.normal(size=(3, 2))[batches]
    clouds = (centers + shifts)[:, None] + rng.normal(size=(20, 2))

    exploration = wl.explore(clouds, batches=batches)

    assert np.allclose(pdist(exploration.map[["x", "y"]]), pdist(centers), atol=1e-6)
    assert np.allclose(exploration.distances(), squareform(pdist(centers)), atol=1e-6)
    removed = shifts.var(axis=0).sum() / (centers + shifts).var(axis=0).sum()
    assert exploration.batch_effects.removed.sum() == pytest.approx(removed)
    assert f"removes\n{removed:.1%} of the variance" in wl.report(exploration).html
    with pytest.warns(UserWarning, match="include the batch effect"):
        assert np.allclose(exploration.distances(exact=True), squareform(pdist(centers + shifts)))


def test_random_batches_remove_the_expected_variance_and_create_no_association(rng):
    clouds = make_gaussian_clouds(rng.normal(size=(40, 30)), rng, 5)

    exploration = wl.explore(clouds, {"visit": np.arange(40) % 2}, batches=np.arange(40) // 2)

    effects = exploration.batch_effects
    assert effects.expected.sum() == pytest.approx(19 / 39)
    assert effects.removed.sum() == pytest.approx(19 / 39, abs=0.05)
    assert exploration.associations.p_adjusted[0] > 0.05


def test_cloud_with_a_missing_or_unique_batch_is_not_shifted(rng):
    centers = rng.normal(size=(9, 2))
    clouds = centers[:, None] + rng.normal(size=(20, 2))

    with pytest.warns(UserWarning, match="No batch effect is removed from 3 of the clouds"):
        exploration = wl.explore(clouds, batches=[*"aaabbbc", None, None])

    assert exploration.batch_effects.corrected.tolist() == [True, True, False, False]
    assert np.allclose(pdist(exploration.map[["x", "y"]][6:]), pdist(centers[6:]))


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ("plate", "No column 'plate'.*'site'"),
        ("site", "'site' has 1"),
        (range(4), "has 0"),
        ([0, 1], "there are 4 clouds"),
    ],
)
def test_invalid_batches_are_rejected(batches, message):
    with pytest.raises(wl.InputError, match=message):
        wl.explore(np.zeros((4, 3, 2)), {"site": list("aaab")}, batches=batches)
