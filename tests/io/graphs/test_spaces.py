"""Inference of whether a file contains distances, an adjacency matrix or points."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from io_support import format_rows, get_case_id, write_case, write_file

import wasserlearn as wl
from wasserlearn.io.graphs.spaces import read_space

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PATH_DISTANCES = np.abs(np.subtract.outer(range(5), range(5)))
PATH_ADJACENCY = (PATH_DISTANCES == 1).astype(int)
TAXA = ["Ant", "Bee", "Cat", "Dog", "Eel"]
SQUARE_PHYLIP = "    5\n" + format_rows(
    [name, *row] for name, row in zip(TAXA, PATH_DISTANCES, strict=True)
)
TRIANGULAR_PHYLIP = "5\n" + format_rows(
    [name, *PATH_DISTANCES[index, :index]] for index, name in enumerate(TAXA)
)


def test_named_tables_are_read_as_distances_or_points(tmp_path, rng):
    names = list("abcde")
    points = rng.random((5, 2))
    distances = np.abs(points[:, :1] - points[:, 0])
    frame = pd.DataFrame(distances, names, names)
    frame.to_csv(tmp_path / "distances.csv")
    frame[names[::-1]].to_csv(tmp_path / "reversed_columns.csv")
    annotated = pd.read_csv(tmp_path / "distances.csv").assign(note="a b").iloc[:, ::-1]
    annotated.to_csv(tmp_path / "annotated.csv", index=False)
    pd.DataFrame(points, names, ["p", "q"]).to_csv(tmp_path / "points.csv")

    for file_name, kind, expected_kind, expected in (
        ("distances.csv", None, "distances", distances),
        ("reversed_columns.csv", "distances", "distances", distances),
        ("annotated.csv", "distances", "distances", distances),
        ("points.csv", None, "points", points),
    ):
        space_file = read_space(tmp_path / file_name, kind)
        assert space_file.kind == expected_kind
        assert space_file.names == names
        assert np.allclose(space_file.space, expected)


@pytest.mark.parametrize("kind", [None, "distances"])
@pytest.mark.parametrize(
    ("name", "content", "expected_names"),
    [
        ("distances-other-ending/samples.dist", format_rows(PATH_DISTANCES, "\t"), None),
        ("distances-phylip/square.dist", SQUARE_PHYLIP, TAXA),
        ("distances-phylip/square.txt", SQUARE_PHYLIP, TAXA),
        ("distances-phylip/lower.txt", TRIANGULAR_PHYLIP, TAXA),
    ],
    ids=get_case_id,
)
def test_distance_matrix_layouts(tmp_path, name, content, expected_names, kind):
    for path in write_case(tmp_path, name, content):
        space_file = read_space(path, kind)
        assert space_file.kind == "distances"
        assert (space_file.space == PATH_DISTANCES).all()
        assert expected_names in (None, space_file.names)


def test_binary_adjacency_matrix_is_read_as_a_graph(tmp_path):
    names = list("ABCDE")
    content = pd.DataFrame(PATH_ADJACENCY, names, names).to_csv()
    for path in write_case(tmp_path, "graph-adjacency-matrix/adjacency.csv", content):
        space_file = read_space(path)
        assert space_file.names == names
        assert np.array_equal(nx.to_numpy_array(space_file.space), PATH_ADJACENCY)


def test_weighted_adjacency_matrix_requires_kind(tmp_path):
    content = format_rows(2.5 * PATH_ADJACENCY, ",")
    for path in write_case(tmp_path, "graph-adjacency-matrix/weighted.csv", content):
        with pytest.raises(wl.InputError, match="adjacency matrix"):
            read_space(path)


@pytest.fixture
def space_directory(tmp_path, rng):
    np.save(tmp_path / "points.npy", rng.random((6, 3)))
    np.save(tmp_path / "distances.npy", PATH_DISTANCES)
    write_file(tmp_path / "distances.unknown", format_rows(PATH_DISTANCES))
    nx.write_gml(nx.Graph([(0, 1, {"length": 1}), (1, 2, {"length": 2})]), tmp_path / "graph.gml")
    return tmp_path


def test_kind_and_columns_override_the_inference(space_directory):
    points_path = space_directory / "points.npy"
    matrix_path = space_directory / "distances.npy"

    assert (read_space(points_path, columns=[3, 1]).space == np.load(points_path)[:, [2, 0]]).all()
    assert read_space(matrix_path, "points").kind == "points"
    assert read_space(matrix_path, "graph", "value").space.number_of_edges() == 10
    distances = read_space(space_directory / "distances.unknown", "distances").space
    assert (distances == PATH_DISTANCES).all()


@pytest.mark.parametrize(
    ("file_name", "options"),
    [
        ("points.npy", {"kind": "distances"}),
        ("distances.npy", {"kind": "distances", "columns": [1]}),
        ("graph.gml", {"kind": "points"}),
        ("graph.gml", {"columns": ["x"]}),
    ],
)
def test_inapplicable_kind_or_columns_is_rejected(space_directory, file_name, options):
    with pytest.raises(wl.InputError, match=file_name):
        read_space(space_directory / file_name, **options)
