"""Point formats without faces, as scanners and CloudCompare write them."""

import numpy as np
import pytest
from io_support import POINTS, POINTS_TEXT, format_rows, get_case_id, write_case, write_files

import wasserlearn as wl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SQUARE = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]
SQUARE_TEXT = format_rows(SQUARE)
SCAN = [[0.5, 0.25, 0.1], [1.5, 0.75, 0.2], [0.25, 1.5, 0.3], [1.25, 1.75, 0.4]]
COLORED_SCAN_TEXT = format_rows(SCAN, line_suffix=" 200 100 50")
PCD_COUNT_LINE = "COUNT 1 1 1\n"


def format_ply(vertex_count, body, extra_header=""):
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    header = f"ply\nformat ascii 1.0\nelement vertex {vertex_count}\n{properties}{extra_header}"
    return f"{header}end_header\n{body}"


def format_pcd(version, point_count, body, extra_header=""):
    fields = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\n"
    sizes = f"WIDTH {point_count}\nHEIGHT 1\nPOINTS {point_count}\n"
    return f"VERSION {version}\n{fields}{extra_header}{sizes}DATA ascii\n{body}"


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("a.xyz", format_rows(POINTS, line_suffix=" 255 0 7")),
        ("a.ply", format_ply(5, POINTS_TEXT)),
        ("a.pcd", format_pcd(".7", 6, POINTS_TEXT + "nan nan nan\n", PCD_COUNT_LINE)),
        ("a.obj", format_rows(["v", *point] for point in POINTS)),
    ],
    ids=get_case_id,
)
def test_formats_give_equal_points(tmp_path, file_name, content):
    assert (wl.read_clouds(write_files(tmp_path, {file_name: content}))[0] == POINTS).all()


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("ply-blank-line/a.ply", format_ply(4, f"\n{SQUARE_TEXT}\n"), SQUARE),
        (
            "ply-missing-returns/scan.ply",
            format_ply(6, SQUARE_TEXT + "nan nan nan\n-inf -inf inf\n"),
            SQUARE,
        ),
        (
            "ply-vertex-list/a.ply",
            format_ply(
                4, format_rows(SQUARE, line_suffix=" 2 7 8"), "property list uchar int view\n"
            ),
            SQUARE,
        ),
        (
            "pcd-version-5/a.pcd",
            "# .PCD v.5\n" + format_pcd(".5", 4, SQUARE_TEXT, PCD_COUNT_LINE),
            SQUARE,
        ),
        ("scans/c.pcd", format_pcd("0.7", 2, "1 2 3\n4 5 6\n"), [[1, 2, 3], [4, 5, 6]]),
        (
            "scans/t.pcd",
            format_pcd("0.7", 2, "1 2 3 \n4 5 6 \n", PCD_COUNT_LINE),
            [[1, 2, 3], [4, 5, 6]],
        ),
        ("scans/p.off", "OFF\n3 0 0\n" + format_rows(SQUARE[:3]), SQUARE[:3]),
        ("cloudcompare-ascii/a.asc", COLORED_SCAN_TEXT, SCAN),
        ("cloudcompare-ascii/count-only.xyz", "4\n" + COLORED_SCAN_TEXT, SCAN),
        ("cloudcompare-ascii/count.xyz", "//X Y Z R G B\n4\n" + COLORED_SCAN_TEXT, SCAN),
    ],
    ids=get_case_id,
)
def test_dialect_gives_the_expected_points(tmp_path, name, content, expected):
    for path in write_case(tmp_path, name, content):
        assert np.allclose(wl.read_clouds(path)[0], expected, atol=1e-4)


def test_commented_header_names_the_coordinates_and_excludes_colors(tmp_path):
    content = "//X Y Z R G B\n" + COLORED_SCAN_TEXT
    for path in write_case(tmp_path, "cloudcompare-ascii/header.txt", content):
        clouds = wl.read_clouds(path)
        assert np.allclose(clouds[0], SCAN, atol=1e-4)
        assert clouds.feature_names == ["X", "Y", "Z"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "ply-tristrips/square.ply",
            format_ply(
                4,
                SQUARE_TEXT + "5 0 1 2 3 -1\n",
                "element tristrips 1\nproperty list int int vertex_indices\n",
            ),
            "triangle strips",
        ),
        ("scans/a.glb", b"glTF", "glTF"),
    ],
    ids=get_case_id,
)
def test_unsupported_geometry_is_rejected(tmp_path, name, content, message):
    for path in write_case(tmp_path, name, content):
        with pytest.raises(wl.InputError, match=message):
            wl.read_clouds(path)
