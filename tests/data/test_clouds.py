import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import wasserlearn as wl
from wasserlearn.continuum.convergence import bottleneck_distance
from wasserlearn.data.concat import concatenate_clouds
from wasserlearn.io.store.clouds import load_clouds, save_clouds


def make_clouds_with_tables(rng):
    """Return clouds whose extra columns can be recomputed from their points and names."""
    clouds = wl.Clouds([rng.normal(size=(size, 2)) for size in (3, 9, 1, 6)])
    clouds.point_table["cell_type"] = np.where(clouds.points[:, 0] > 0, "T", "B")
    clouds.cloud_table["volume"] = 10.0 * np.arange(4)
    return clouds


def assert_tables_match(clouds):
    expected_types = np.where(clouds.points[:][:, 0] > 0, "T", "B")
    assert_array_equal(clouds.point_table["cell_type"], expected_types)
    assert_array_equal(clouds.cloud_table["volume"], [10 * int(name) for name in clouds.names])


@pytest.mark.parametrize("key", [slice(1, 3), [3, 0], np.array([True, False, True, True])])
def test_indexing_carries_new_table_columns(rng, key):
    assert_tables_match(make_clouds_with_tables(rng)[key])


def test_subsampling_concatenation_and_storage_carry_new_table_columns(rng, tmp_path):
    clouds = make_clouds_with_tables(rng)
    assert_tables_match(clouds.subsample_points(2, seed=0))
    assert_tables_match(concatenate_clouds([clouds[2:], clouds[:2].subsample_points(4, seed=0)]))
    save_clouds(tmp_path / "clouds.npz", clouds, [])
    assert_tables_match(load_clouds([tmp_path / "clouds.npz"]))


def test_setting_a_column_does_not_change_a_shallow_copy(rng):
    clouds = make_clouds_with_tables(rng)
    clouds.with_points(clouds.points).point_weights = np.ones(len(clouds.points))
    assert clouds.weights is None


@pytest.mark.parametrize(
    ("feature_names", "expected"),
    [(["a", "b"], [1, 2]), (["b", "a"], [2, 1]), (["x", "y"], [1, 2])],
)
def test_frames_are_matched_by_name_when_feature_names_are_given(feature_names, expected):
    frame = pd.DataFrame({"a": [1.0], "b": [2.0]})
    clouds = wl.Clouds([frame, frame[["b", "a"]]], feature_names=feature_names)
    assert clouds.feature_names == feature_names
    assert [cloud[0].tolist() for cloud in clouds] == [expected, expected]


def test_bottleneck_distance_matches_columns_by_name(rng):
    frame = pd.DataFrame(rng.normal(size=(30, 2)) + np.array([0, 10]), columns=["a", "b"])
    assert bottleneck_distance(frame, frame[["b", "a"]]) == 0


@pytest.mark.parametrize("dtype", [int, float])
def test_minus_one_in_npz_follows_the_unlabelled_option(tmp_path, dtype):
    labels = (np.arange(9) % 3 - 1).astype(dtype)
    np.savez(tmp_path / "clouds.npz", points=np.ones((9, 5, 2)), labels=labels)
    clouds = wl.read_clouds(tmp_path / "clouds.npz")

    assert wl.read_labels(clouds, unlabelled="none").tolist() == labels.astype(str).tolist()
    assert ((wl.read_labels(clouds, unlabelled=-1) == "") == (labels == -1)).all()
    with pytest.raises(wl.InputError, match="-1 could be a class"):
        wl.read_labels(clouds)
