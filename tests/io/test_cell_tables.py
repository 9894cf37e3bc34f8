"""Types and positions in each format of input."""

import anndata
import numpy as np
import pytest
from tissue_images import assert_clouds_match, make_cell_table, make_images

import wasserlearn as wl

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def images(rng):
    return make_images(rng, 4)[0]


@pytest.fixture
def table(images):
    return make_cell_table(images)


@pytest.fixture
def read_table(tmp_path):
    def write_and_read(table, **options):
        table.to_csv(tmp_path / "cells.csv", index=False)
        return wl.read_clouds(tmp_path / "cells.csv", **options)

    return write_and_read


def write_directory(directory, images):
    for index, image in enumerate(images):
        image.to_csv(directory / f"s{index}.csv", index=False)
    return directory


def make_anndata(table, markers):
    table = table.rename(index=str)
    obsm = {"spatial": table[["x", "y"]].to_numpy()}
    obs = table.drop(columns=["x", "y", "CD3", "Ki67"])
    return anndata.AnnData(table[markers] if markers else None, obs, obsm=obsm)


@pytest.mark.parametrize("markers", [["CD3", "Ki67"], []])
def test_each_format_needs_no_option(tmp_path, images, table, read_table, markers):
    columns = ["x", "y", "cell_type", *markers]
    (tmp_path / "files").mkdir()
    directory = write_directory(tmp_path / "files", [image[columns] for image in images])
    np.savez(
        tmp_path / "cells.npz",
        points=table[["x", "y", *markers]],
        feature_names=["x", "y", *markers],
        sizes=list(map(len, images)),
        cell_type=table.cell_type.to_numpy(str),
    )
    for source in (directory, tmp_path / "cells.npz", make_anndata(table, markers)):
        assert_clouds_match(wl.read_clouds(source), images, markers)

    interleaved = table.iloc[np.argsort(table.index % len(images[0]), kind="stable")]
    clouds = read_table(interleaved[["sample", *columns]])
    assert_clouds_match(clouds, images, markers)
    assert clouds.provenance[1:] == ("types from 'cell_type'", "positions from 'x', 'y'")


def test_table_of_types_alone_has_a_header(table, read_table):
    clouds = read_table(table[["sample", "cell_type"]])
    assert (clouds.dimension, clouds.point_types.tolist()) == (0, table.cell_type.tolist())


def test_axes_without_types_stay_coordinates(table, read_table):
    table = table.drop(columns="cell_type")
    assert read_table(table[["sample", "x", "y"]]).feature_names == ["x", "y"]
    with pytest.warns(UserWarning, match="'x', 'y' are used as coordinates.*position_columns"):
        assert read_table(table).dimension == 4
    assert read_table(table, position_columns=["x", "y"]).feature_names == ["CD3", "Ki67"]


def test_options_turn_the_inference_off(table, read_table):
    with pytest.warns(UserWarning, match="'cell_type' has text that varies"):
        clouds = read_table(table, type_column="none", position_columns="none")
    assert (clouds.dimension, clouds.point_types, clouds.positions) == (4, None, None)
    assert read_table(table, columns=["x", "y"]).positions is None


def test_only_text_column_is_a_guess_that_is_shown(images, table, read_table):
    table = table.rename(columns={"cell_type": "gate"})
    with pytest.warns(UserWarning, match="'gate' is assumed to be each point's type"):
        assert_clouds_match(read_table(table), images)
    with pytest.warns(UserWarning, match="'gate' is assumed"):
        molecules = read_table(table.drop(columns="Ki67").rename(columns={"CD3": "z"}))
    assert molecules.feature_names == ["x", "y", "z"]


def test_unused_text_columns_are_named(tmp_path, images, table, read_table):
    table["region"] = np.where(table.x > 30, "margin", "center")
    for read in (read_table, lambda table: wl.read_clouds(make_anndata(table, ["CD3", "Ki67"]))):
        with pytest.warns(UserWarning, match="'region' has text that varies"):
            assert_clouds_match(read(table), images)

    (tmp_path / "files").mkdir()
    files = [images[0].assign(region="center"), images[1].assign(region=table.region)]
    with pytest.warns(UserWarning, match="'region' has text that varies"):
        wl.read_clouds(write_directory(tmp_path / "files", files))


def test_integer_types_are_not_a_coordinate(table, read_table):
    codes = table.cell_type.map({"B": 1, "T": 2})  # floats, with NaN for the third type
    clouds = read_table(table.drop(columns="cell_type").assign(phenotype=codes))
    assert clouds.feature_names == ["CD3", "Ki67"]
    assert set(clouds.point_types) == {"1", "2", ""}


def test_column_that_is_constant_in_each_cloud_is_never_the_type(
    tmp_path, images, table, read_table
):
    clouds = read_table(table[["sample", "CD3"]].assign(cell_type=table["sample"] == "s0"))
    assert clouds.point_types is None and "cell_type" in clouds.metadata

    (tmp_path / "files").mkdir()
    files = [image.assign(cell_type=name) for image, name in zip(images, "abab", strict=True)]
    with pytest.raises(wl.InputError, match="constant in each cloud, like a label"):
        wl.read_clouds(write_directory(tmp_path / "files", files))


def test_images_of_one_patient_are_separate_clouds(images, table, read_table):
    table = table.rename(columns={"sample": "image"})
    table["patient"] = table.image.map({"s0": "a", "s1": "a", "s2": "b", "s3": "b"})
    for clouds in (read_table(table), wl.read_clouds(make_anndata(table, ["CD3", "Ki67"]))):
        assert_clouds_match(clouds, images)
        assert clouds.metadata["patient"].tolist() == ["a", "a", "b", "b"]

    table["image"] = table.image.map({"s0": 1, "s1": 2, "s2": 1, "s3": 2})
    with pytest.raises(wl.InputError, match="each 'patient' has several values of 'image'"):
        read_table(table)


@pytest.mark.parametrize(
    ("renamed", "options", "message"),
    [
        ({"phenotype": "cell_type", "lineage": "cell_type"}, {}, "could be the points' type"),
        ({"cell_type": "cell_type", "pos_x": "x", "pos_y": "y"}, {}, "the positions could be"),
        ({}, {"type_column": "gate"}, "no column 'gate'"),
        ({}, {"position_columns": ["x"]}, "2 or 3 different columns"),
        ({}, {"position_columns": ["x", "y"], "columns": ["x"]}, "'x' cannot be both"),
    ],
)
def test_ambiguous_or_invalid_roles_are_rejected(table, read_table, renamed, options, message):
    copies = {name: table[source] for name, source in renamed.items()}
    with pytest.raises(wl.InputError, match=message):
        read_table(table.drop(columns="cell_type").assign(**copies), **options)


def test_file_that_lacks_the_type_column_is_named(tmp_path, images):
    write_directory(tmp_path, [images[0], images[1].drop(columns="cell_type")])
    with pytest.raises(wl.InputError, match=r"s1\.csv: it lacks column 'cell_type'"):
        wl.read_clouds(tmp_path)
