"""Which files of a source are clouds, and the names and labels that their paths give."""

import numpy as np
import pytest
from io_support import POINTS_CSV, write_file, write_files
from synthetic_shapes import encode_image, make_star_image, write_numbered_files

import wasserlearn as wl


def test_class_directories_give_labels_and_disambiguate_names(tmp_path):
    names = ["train/cat/1.csv", "train/dog/1.csv", "unlabelled/2.csv"]
    clouds = wl.read_clouds(write_files(tmp_path, dict.fromkeys(names, POINTS_CSV)))

    assert clouds.names == ["train/cat/1", "train/dog/1", "2"]
    assert wl.read_labels(clouds).tolist() == ["cat", "dog", ""]


def test_output_files_of_an_earlier_run_are_skipped(tmp_path):
    names = ["1.csv", "2.csv", "out/predictions.csv", "out/predictions.xlsx", "out/model.npz"]
    clouds = wl.read_clouds(write_files(tmp_path, dict.fromkeys(names, POINTS_CSV)))
    assert clouds.names == ["1", "2"]


@pytest.fixture
def image_directory(tmp_path, rng):
    images = [encode_image(make_star_image(5, rng))] * 4
    return write_numbered_files(tmp_path / "images", images, ".png")


def test_table_among_images_is_skipped(image_directory):
    write_file(image_directory / "labels.csv", "name,age\n00,3\n01,4\n")
    with pytest.warns(UserWarning, match="labels.csv"):
        assert len(wl.read_clouds(image_directory)) == 4


def test_images_beside_point_data_are_skipped(image_directory):
    np.save(image_directory / "cloud.npy", np.eye(3))
    with pytest.warns(UserWarning, match="00.png"):
        assert wl.read_clouds(image_directory).names == ["cloud"]
