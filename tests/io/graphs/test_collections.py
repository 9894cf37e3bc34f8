"""Collections of graphs: a TUDataset, or one file for each graph."""

import networkx as nx
import numpy as np
import pytest
from io_support import write_files
from synthetic_shapes import make_graph, write_numbered_files

import wasserlearn as wl
from wasserlearn.io.store.clouds import load_clouds, save_clouds

# A path of three nodes, and an edge with an isolated node.
TUDATASET = {
    "A": "1, 2\n2, 1\n2, 3\n3, 2\n4, 5\n5, 4\n",
    "graph_indicator": "1\n1\n1\n2\n2\n2\n",
    "graph_labels": "1\n-1\n",
    "node_labels": "0\n1\n0\n2\n2\n0\n",
    "node_attributes": "".join(f"{index}.5, {-index}\n" for index in range(6)),
}


def write_tudataset(directory, **overrides):
    contents = {f"DS_{part}.txt": content for part, content in (TUDATASET | overrides).items()}
    return write_files(directory, contents)


def write_csv_edge_list(graph, path):
    nx.to_pandas_edgelist(graph).to_csv(path, index=False)


def test_tudataset_is_read_and_stored(tmp_path):
    clouds = wl.read_clouds(write_tudataset(tmp_path / "dataset"))
    save_clouds(tmp_path / "stored.npz", clouds, [])

    assert clouds.feature_names == ["degree", "attribute 1", "attribute 2"]
    assert clouds[1].tolist() == [[1, 3.5, -3], [1, 4.5, -4], [0, 5.5, -5]]
    assert wl.read_labels(clouds).tolist() == ["1", "-1"]
    for graphs in (clouds.topologies, load_clouds([tmp_path / "stored.npz"]).topologies):
        assert [graph.edges.tolist() for graph in graphs] == [[[0, 1], [1, 2]], [[0, 1]]]
        assert len(set(graphs[1].node_labels)) == 2


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"A": "1, 4\n"}, "an edge between two graphs"),
        ({"A": "0, 1\n"}, "from 1 to 6"),
        ({"node_labels": "0\n1\n"}, "has 2 rows, but 6 are expected"),
        ({"graph_indicator": "1\n1\n1\n3\n3\n3\n"}, "number the graphs consecutively"),
    ],
)
def test_inconsistent_tudataset_is_rejected(tmp_path, overrides, message):
    with pytest.raises(wl.InputError, match=message):
        wl.read_clouds(write_tudataset(tmp_path, **overrides))


def test_graph_files_and_networkx_graphs_give_equal_embeddings(tmp_path, rng):
    graphs = [make_graph("hubs", rng) for _ in range(3)]
    for graph in graphs:
        nx.set_edge_attributes(graph, {edge: float(rng.random()) for edge in graph.edges}, "weight")
    embedding = wl.CloudEmbedding(blocks=["subtrees", "quantiles"]).fit(graphs)
    expected = embedding.transform(graphs)

    for suffix, write_graph in (
        ("gml", nx.write_gml),
        ("graphml", nx.write_graphml),
        ("edges", nx.write_weighted_edgelist),
        ("csv", write_csv_edge_list),
    ):
        directory = tmp_path / suffix
        directory.mkdir()
        for index, graph in enumerate(graphs):
            write_graph(graph, directory / f"graph{index}.{suffix}")
        assert np.allclose(embedding.transform(wl.read_clouds(directory)), expected)


@pytest.mark.parametrize("contents", [["0 0 0\n1 2 3\n", "1 1 1\n"], ["u,v\n1,2\n3,4\n"] * 2])
def test_integer_point_tables_are_not_read_as_graphs(tmp_path, contents):
    clouds = wl.read_clouds(write_numbered_files(tmp_path / "clouds", contents, ".txt"))
    assert clouds.topologies is None
    assert len(clouds[0]) == 2
