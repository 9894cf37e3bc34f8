import numpy as np
import pandas as pd
import pytest
from tissue_images import assert_clouds_match, make_images

import wasserlearn as wl
from wasserlearn.data.column_roles import find_position_columns
from wasserlearn.data.concat import concatenate_clouds
from wasserlearn.io.store.clouds import load_clouds, save_clouds


@pytest.mark.parametrize("markers", [["CD3", "Ki67"], []])
def test_types_and_positions_follow_their_points(rng, tmp_path, markers):
    images = [image[["x", "y", "cell_type", *markers]] for image in make_images(rng, 4)[0]]
    clouds = wl.Clouds(images)
    assert_clouds_match(clouds[[3, 1]], [images[3], images[1]], markers)
    assert_clouds_match(
        concatenate_clouds([clouds[2:], clouds[:1]]), [*images[2:], images[0]], markers
    )

    subsample = clouds[:1].subsample_points(20, seed=0)
    assert_clouds_match(subsample, [images[0].iloc[subsample.source_rows]], markers)

    paths = [tmp_path / "0.npz", tmp_path / "1.npz"]
    save_clouds(paths[0], clouds[:1], [])
    save_clouds(paths[1], clouds[1:], [])
    assert_clouds_match(load_clouds(paths), images, markers)
    assert_clouds_match(wl.read_clouds(paths[1]), images[1:], markers)
    assert load_clouds(paths).position_names == ("x", "y")


def test_types_are_strings_and_missing_values_are_empty():
    types = [" T ", None, np.nan, pd.NA, "NA", "", 3, 3.0, b"B"]
    clouds = wl.Clouds([np.zeros((9, 1))], types=[types])
    assert clouds.point_types.tolist() == ["T", "", "", "", "", "", "3", "3", "B"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"types": [["a", "b"]]}, "2 clouds but 1 arrays of types"),
        ({"types": [["a"], ["a", "b"]]}, "'1' has 1 points but types of shape"),
        ({"types": "cell_type"}, "only for data frames"),
        ({"positions": [[[0]], [[0]]]}, r"positions of shape \(1, 1\)"),
        ({"positions": [[[0, 0]], [[0, 0, 0]]]}, r"positions of shape \(1, 3\)"),
        ({"positions": [[[0, 0]], [[0, np.nan]]]}, "'1' has a position that is NaN"),
    ],
)
def test_invalid_types_and_positions_are_rejected(arguments, message):
    with pytest.raises(wl.InputError, match=message):
        wl.Clouds([[[1.0]], [[2.0]]], **arguments)


def test_data_frames_take_column_names(rng):
    images = make_images(rng, 2)[0]
    renamed = [image.rename(columns={"x": "u", "y": "v", "cell_type": "gate"}) for image in images]
    assert_clouds_match(wl.Clouds(renamed, types="gate", positions=["u", "v"]), images)
    assert wl.Clouds(images, positions="none").feature_names == ["x", "y", "CD3", "Ki67"]


def test_extra_columns_of_later_data_frames_are_named():
    frames = [pd.DataFrame({"a": [1.0]}), pd.DataFrame({"b": [2.0], "a": [3.0]})]
    with pytest.warns(UserWarning, match="'b' is not used, because the first data frame lacks it"):
        assert wl.Clouds(frames).points.tolist() == [[1], [3]]


def test_corrupt_coordinate_of_a_data_frame_is_not_a_type():
    with pytest.raises(wl.InputError, match="not a table of real numbers"):
        wl.Clouds([pd.DataFrame({"a": [1.0] * 6, "b": [1, 1, 2, 2, 1, "oops"]})])


def test_clouds_without_coordinates_cannot_be_transported(rng):
    clouds = wl.Clouds([image[["x", "y", "cell_type"]] for image in make_images(rng, 2)[0]])
    shape_embedding = wl.CloudEmbedding("sphere")
    for function in (wl.wasserstein_distances, wl.LinearOT().fit, shape_embedding.fit):
        with pytest.raises(wl.InputError, match="no coordinates"):
            function(clouds)


@pytest.mark.parametrize(
    "names",
    [
        ("x", "y", "z"),
        ("Centroid X µm", "Centroid Y µm"),
        ("Cell X Position", "Cell Y Position"),
        ("Location_Center_X", "Location_Center_Y"),
        ("CenterX_global_px", "CenterY_global_px"),
        ("centroid-0", "centroid-1"),
    ],
)
def test_position_names_of_common_programs_are_recognized(names):
    assert find_position_columns(["CD3", "UMAP_x", "UMAP_y", *reversed(names)]) == [names]
