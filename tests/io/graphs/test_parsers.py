"""Graph files, in the dialects that network tools and repositories write."""

import gzip
import io
import tarfile
import zipfile
from itertools import pairwise

import networkx as nx
import pytest
from io_support import format_rows, get_case_id, write_case, write_file

import wasserlearn as wl
from wasserlearn.io.graphs.spaces import read_space

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WEIGHTED_PATH = nx.Graph([("1", "2", {"weight": 0.5}), ("2", "3", {"weight": 2.0})])
MATRIX_MARKET_BODY = "3 3 2\n2 1 0.5\n3 2 2\n"
GENERAL_BANNER = "%%MatrixMarket matrix coordinate real general\n"
KONECT_BIPARTITE_PATH = "% bip unweighted\n% 4 2 3\n1 1\n1 2\n2 2\n2 3\n"
PAJEK_EDGE = '*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2 1\n'
PATH_EDGES = list(pairwise("ABCDE"))


def get_edge_lengths(graph):
    """Map each edge's sorted endpoints to its length."""
    edges = graph.edges(data="weight", default=1)
    return {tuple(sorted(endpoints)): length for *endpoints, length in edges}


def format_graphml(keys, body):
    graph = f'<graph edgedefault="undirected">{body}</graph>'
    return f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}{graph}</graphml>'


def format_gml_path(key, first_value, second_value):
    first_edge = f"edge [ source 0 target 1 {key} {first_value} ]"
    second_edge = f"edge [ source 1 target 2 {key} {second_value} ]"
    return f"graph [ node [ id 0 ] node [ id 1 ] node [ id 2 ] {first_edge} {second_edge} ]"


def format_sif(interaction):
    return format_rows(((source, interaction, target) for source, target in PATH_EDGES), "\t")


def encode_tar_bz2(contents_by_name):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:bz2") as archive:
        for name, content in contents_by_name.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    return stream.getvalue()


def assert_unit_path_graph(graph):
    assert nx.is_isomorphic(graph, nx.path_graph(5))
    assert set(get_edge_lengths(graph).values()) == {1}


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n" + MATRIX_MARKET_BODY),
        (
            "a.mtx",
            "%MatrixMarket matrix coordinate real general \r\n% note\r\n\r\n" + MATRIX_MARKET_BODY,
        ),
        ("a.mtx", "%%MatrixMarket matrix array real symmetric\n3 3\n0\n.5\n0\n0\n2\n0\n"),
        ("a.mtx", MATRIX_MARKET_BODY),
        ("a.mtx", "% no banner, no size\n1 2 0.5\n2 3 2\n"),
        ("a.edges", "# note\n1 2 0.5\n2 1 0.7\n2 2 1\n\n% note\n2\t3 2 # note\n"),
        ("a.edges", "\n".join(nx.generate_edgelist(WEIGHTED_PATH))),
        ("a.csv", "Roads;;\n\nFrom;To;Length\n1;2;0,5\n;;\n2;3;2\n"),
        ("a.csv", "id,weight,target,source\n7,0.5,1,2\n8,2,2,3\n"),
        ("a.gml", "\n".join(nx.generate_gml(WEIGHTED_PATH))),
        ("a.graphml", "\n".join(nx.generate_graphml(WEIGHTED_PATH))),
    ],
    ids=get_case_id,
)
def test_formats_give_equal_graphs(tmp_path, file_name, content):
    path = write_file(tmp_path / file_name, content)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(file_name, content)
        archive.writestr("readme.html", "<html>")

    for source in (path, tmp_path / "a.zip"):
        assert get_edge_lengths(wl.read_graph(source)) == {("1", "2"): 0.5, ("2", "3"): 2}
    assert set(get_edge_lengths(wl.read_graph(path, length="none")).values()) == {1}


def test_node_names_remain_strings(tmp_path):
    path = write_file(tmp_path / "a.csv", '007,NA\nNA,"New York, NY"\n7,007\n')
    assert list(wl.read_graph(path)) == ["007", "NA", "New York, NY", "7"]


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        (
            "graph-row-index/pandas.csv",
            ",a,b\n0,10,20\n1,20,30\n2,30,40\n3,40,10\n",
            {},
            {("10", "20"): 1, ("20", "30"): 1, ("30", "40"): 1, ("10", "40"): 1},
        ),
        (
            "graph-row-index/r.csv",
            '"from","to"\n"1",10,20\n"2",20,30\n',
            {},
            {("10", "20"): 1, ("20", "30"): 1},
        ),
        (
            "graph-gml-exponent/g.gml",
            format_gml_path("weight", "2e-05", 0.0002),
            {"length": "weight"},
            {("0", "1"): 2e-5, ("1", "2"): 2e-4},
        ),
        (
            "graph-hash-lines/tags.csv",
            "source,target\nann,#py\n#py,bob\n# a note\nbob,#r\nann,bob\n",
            {},
            {("#py", "ann"): 1, ("#py", "bob"): 1, ("#r", "bob"): 1, ("ann", "bob"): 1},
        ),
        (
            "graph-hash-lines/edges.csv",
            "# source, target, year, weight\n0,1,1999,5\n1,2,2005,6\n2,3,2010,7\n",
            {"length": "weight"},
            {("0", "1"): 5, ("1", "2"): 6, ("2", "3"): 7},
        ),
        (
            "graph-hash-lines/snap.txt",
            "# A graph\n# Nodes: 4 Edges: 5\n# FromNodeId\tToNodeId\n"
            + format_rows(["01", "02", "12", "23", "30"], "\t"),
            {},
            dict.fromkeys(map(tuple, ["01", "02", "12", "23", "03"]), 1),
        ),
        (
            "graph-networkx-edgelist/length_float_32.edgelist",
            "a b {'length': 5.0}\nb c {'length': 6.0}\n",
            {},
            {("a", "b"): 5, ("b", "c"): 6},
        ),
        (
            "graph-networkx-edgelist/weight_float64_32.edgelist",
            "a b {'weight': np.float64(5.0)}\nb c {'weight': np.float64(6.0)}\n",
            {"length": "weight"},
            {("a", "b"): 5, ("b", "c"): 6},
        ),
        (
            "graph-networkx-edgelist/weight_float_9.edgelist",
            "a\tb\t{'weight': 5.0}\nb\tc\t{'weight': 6.0}\n",
            {"strength": "weight"},
            {("a", "b"): 1 / 5, ("b", "c"): 1 / 6},
        ),
    ],
    ids=get_case_id,
)
def test_dialect_gives_the_expected_edge_lengths(tmp_path, name, content, options, expected):
    for path in write_case(tmp_path, name, content):
        assert get_edge_lengths(read_space(path, **options).space) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("graph-konect/out.two-mode", KONECT_BIPARTITE_PATH),
        (
            "graph-konect/download.tsv.toy.tar.bz2",
            encode_tar_bz2({"toy/out.toy": KONECT_BIPARTITE_PATH, "toy/meta.toy": "a: b"}),
        ),
        (
            "graph-string-export/string.tsv",
            "#node1\tnode2\tnode1_string_id\tcombined_score\n"
            + format_rows(PATH_EDGES, "\t", "\t1234.P\t0.9"),
        ),
        (
            "graph-snap-gz/net.txt.gz",
            gzip.compress(b"# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t4\n4\t5\n"),
        ),
    ],
    ids=get_case_id,
)
def test_repository_download_gives_the_expected_graph(tmp_path, name, content):
    for path in write_case(tmp_path, name, content):
        assert_unit_path_graph(read_space(path).space)


def test_graphml_defaults_apply_to_nodes_and_edges(tmp_path):
    content = format_graphml(
        '<key id="m" for="node" attr.name="mass" attr.type="double"><default>10</default></key>'
        '<key id="w" for="edge" attr.name="weight" attr.type="double"><default>7</default></key>',
        '<node id="a"/><node id="b"/><node id="c"><data key="m">1</data></node>'
        '<edge source="a" target="b"/><edge source="b" target="c"/>',
    )
    for path in write_case(tmp_path, "graph-graphml-default/g.graphml", content):
        graph = read_space(path).space
        assert [mass for _, mass in graph.nodes(data="mass")] == [10, 10, 1]
        assert [length for *_, length in graph.edges(data="weight")] == [7, 7]


def test_graphml_name_attribute_replaces_generated_ids(tmp_path):
    names = list("ABCDE")
    nodes = [
        f'<node id="n{index}"><data key="k">{name}</data></node>'
        for index, name in enumerate(names)
    ]
    edges = [f'<edge source="n{index}" target="n{index + 1}"/>' for index in range(4)]
    content = format_graphml(
        '<key id="k" for="node" attr.name="name" attr.type="string"/>', "".join(nodes + edges)
    )
    for path in write_case(tmp_path, "graph-graphml-names/g.graphml", content):
        space_file = read_space(path)
        assert_unit_path_graph(space_file.space)
        assert space_file.names == names


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("graph-snap-timestamps/messages.txt", "1 2 1500003600\n2 3 1500007200\n3 4 1500010800\n"),
        ("graph-gml-value/g.gml", format_gml_path("value", 3.5, 7)),
        ("graph-weight/g.csv", "from,to,Weight\na,b,1\nb,c,2\n"),
    ],
    ids=get_case_id,
)
def test_ambiguous_edge_values_require_an_option(tmp_path, name, content):
    for path in write_case(tmp_path, name, content):
        with pytest.raises(wl.InputError, match="lengths, strengths or neither"):
            read_space(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("graph-sif/net.sif", format_sif("pp"), "SIF"),
        ("graph-sif/net.txt", format_sif("binds"), "SIF"),
        ("graph-pajek-dimacs/d.gr", "c test\np sp 4 1\na 1 2 7\n", "DIMACS"),
        ("graph-pajek-dimacs/p.net", PAJEK_EDGE, "Pajek"),
        ("graph-pajek-dimacs/p2.net", "*Vertices 2\n*Edges :1\n1 2\n", "Pajek"),
        ("graph-pajek-dimacs/p.txt", PAJEK_EDGE, "Pajek"),
        ("graph-unknown/a.dat", "1 2\n2 3\n", r"'\.dat' is not supported"),
    ],
    ids=get_case_id,
)
def test_unsupported_format_is_named_in_the_error(tmp_path, name, content, message):
    for path in write_case(tmp_path, name, content):
        for read_file in (read_space, wl.read_graph):
            with pytest.raises(wl.InputError, match=message):
                read_file(path)


@pytest.mark.parametrize(
    ("file_name", "content", "message"),
    [
        ("a.mtx", GENERAL_BANNER + "%\n3 3% 2\n1 2 1\n", "line 3"),
        ("a.mtx", GENERAL_BANNER + "3 3 9\n1 2 1\n", "truncated"),
        ("a.mtx", GENERAL_BANNER + "3 3 1\n1 4 1\n", "Line 3"),
        ("a.edges", "1 2\n2 3\n4\n", "line 3"),
        ("a.edges", "1 2 1\n2 3 -1\n", "length -1"),
        ("a.gml", "graph [ node [", "corrupt"),
    ],
    ids=get_case_id,
)
def test_invalid_file_error_names_the_file_and_cause(tmp_path, file_name, content, message):
    with pytest.raises(wl.InputError, match=f"{file_name}: .*{message}"):
        wl.read_graph(write_file(tmp_path / file_name, content))
