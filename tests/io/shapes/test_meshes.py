"""Mesh formats, and the sampling of points from their surfaces."""

import numpy as np
import pytest
import trimesh
from io_support import format_rows, write_case, write_file
from support import CUBE_FACES, CUBE_VERTICES, format_off

import wasserlearn as wl

CUBE_OFF = format_off(CUBE_VERTICES, CUBE_FACES)


def sample_off(directory, content, point_count=500):
    return wl.read_clouds(write_file(directory / "mesh.off", content), mesh_points=point_count)[0]


@pytest.mark.parametrize(
    "content",
    [
        CUBE_OFF.replace("OFF\n", "OFF"),
        "\ufeff" + CUBE_OFF.replace("\n", "\r\n"),
        "# a comment\n" + CUBE_OFF.replace("\n", " # a comment\n\n"),
        "COFF\n8 6 0\n" + CUBE_OFF.split("\n", 2)[2].replace("\n", " 255 0 0 0.5\n"),
    ],
    ids=["counts after the keyword", "BOM and CRLF", "comments", "colors"],
)
def test_off_dialects_give_equal_clouds(tmp_path, content):
    assert (sample_off(tmp_path, content) == sample_off(tmp_path, CUBE_OFF)).all()


def test_sampling_is_proportional_to_area_across_components(tmp_path):
    vertices = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 5], [3, 0, 5], [0, 1, 5], [9, 9, 9]]
    faces = [[0, 1, 2], [3, 4, 5], [0, 0, 6]]  # with the areas 0.5, 1.5 and 0

    points = sample_off(tmp_path, format_off(vertices, faces), 40_000)

    is_on_large_face = points[:, 2] > 1
    assert is_on_large_face.mean() == pytest.approx(0.75, abs=0.01)
    assert np.allclose(points[is_on_large_face].mean(axis=0), [1, 1 / 3, 5], atol=0.02)


def test_samples_of_a_concave_polygon_lie_inside_it(tmp_path):
    l_shape = [[2, 1, 0], [1, 1, 0], [1, 2, 0], [0, 2, 0], [0, 0, 0], [2, 0, 0]]

    points = sample_off(tmp_path, format_off(l_shape, [range(6)]), 20_000)

    assert not (points[:, :2] > 1).all(axis=1).any()
    assert (points[:, 0] > 1).mean() == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CUBE_OFF[:-30], "truncated"),
        (CUBE_OFF[:-3], "truncated"),
        (format_off(CUBE_VERTICES, [[0, 1, 8]]), "out of range"),
        (format_off(CUBE_VERTICES, [[0, 1, 1]]), "zero total area"),
        ("<html>", "does not start with OFF"),
    ],
    ids=["missing lines", "incomplete line", "invalid index", "degenerate face", "no header"],
)
def test_invalid_off_error_names_the_file_and_cause(tmp_path, content, message):
    with pytest.raises(wl.InputError, match=f"mesh.off: .*{message}"):
        sample_off(tmp_path, content)


BOX_SIDES = [1, 2, 4]


@pytest.fixture
def box_directory(tmp_path):
    """A directory with the same box in each mesh format."""
    box = trimesh.Trimesh(CUBE_VERTICES * BOX_SIDES, CUBE_FACES, process=False)
    for file_name in ("binary.ply", "wavefront.obj", "triangles.stl"):
        box.export(tmp_path / file_name)
    box.export(tmp_path / "ascii.ply", encoding="ascii")
    write_file(tmp_path / "quads.off", format_off(CUBE_VERTICES * BOX_SIDES, CUBE_FACES))
    return tmp_path


def test_mesh_formats_give_the_same_surface(box_directory):
    clouds = wl.read_clouds(box_directory, mesh_points=8000)
    assert len(clouds) == 5
    for points in clouds:
        is_on_face = np.isclose(points, 0) | np.isclose(points, BOX_SIDES)
        assert np.allclose(is_on_face.mean(axis=0), np.array([8, 4, 2]) / 14, atol=0.02)


@pytest.mark.parametrize("file_name", ["binary.ply", "ascii.ply", "triangles.stl"])
def test_truncated_mesh_is_rejected(box_directory, file_name):
    path = box_directory / file_name
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(wl.InputError, match=file_name):
        wl.read_clouds(path)


def test_obj_line_continuation(tmp_path):
    vertices = format_rows(["v", x, y, 0] for y in (0, 1) for x in (0, 1))
    content = vertices + "f 1 2 \\\n4 3\n"
    for path in write_case(tmp_path, "obj-continued-line/square.obj", content):
        x, y, _ = wl.read_clouds(path, mesh_points=4000)[0].T
        quadrant_counts, *_ = np.histogram2d(x, y, bins=2, range=[[0, 1]] * 2)
        assert np.allclose(quadrant_counts, 1000, atol=100)
