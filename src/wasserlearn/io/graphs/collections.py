"""A reader of graph collections that have one file for each graph."""

from collections.abc import Sequence
from typing import Any

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import find_endpoint_columns
from wasserlearn.descriptors.networkx_input import clouds_from_networkx
from wasserlearn.io.error_context import prefix_errors
from wasserlearn.io.formats import GRAPH_FORMATS, TABLE_FORMATS
from wasserlearn.io.sources import SourceFile
from wasserlearn.io.tables.table import Table

#: Names of a source column that are also common names of a coordinate.
_AMBIGUOUS_SOURCE_NAMES = ("u", "i", "start")


def is_graph_file(file: SourceFile) -> bool:
    """Test for a graph format, or for a table whose header names the endpoints of edges."""
    if file.format not in TABLE_FORMATS:
        return file.format in GRAPH_FORMATS
    with prefix_errors(file.path):
        table = Table(file.read_bytes(), has_header=False)
    endpoint_names = find_endpoint_columns(table.first_row)
    return endpoint_names is not None and endpoint_names[0].lower() not in _AMBIGUOUS_SOURCE_NAMES


def read_graph_files(files: Sequence[SourceFile], names: Sequence[str]) -> Clouds:
    """Read one cloud for each file. Numeric edge columns are attributes, not lengths."""
    clouds = clouds_from_networkx(list(map(_read_attributed_graph, files)), names)
    clouds.provenance = ("one graph per file", *clouds.provenance)
    return clouds


def _read_attributed_graph(file: SourceFile) -> Any:
    """Read a networkx graph with all node attributes and all numeric edge attributes."""
    # These imports are deferred so that reading other clouds does not load networkx.
    import networkx as nx

    from wasserlearn.io.graphs.edges import MATRIX_VALUE_COLUMN
    from wasserlearn.io.graphs.parsers import parse_edges

    edge_attributes = {}
    with prefix_errors(file.path):
        edges = parse_edges(file.read_bytes(), file.format)
        for column, parse_values in edges.numeric_columns.items():
            if edges.has_header:
                key = column
            else:
                key = "weight" if column in ("3", MATRIX_VALUE_COLUMN) else f"weight{column}"
            edge_attributes[key] = parse_values()
    graph = nx.Graph()
    # An attribute that repeats the node's name would give every node a unique label.
    graph.add_nodes_from(
        (name, {key: value for key, value in attributes.items() if str(value) != name})
        for name, attributes in edges.nodes.items()
    )
    for index, (source, target) in enumerate(zip(edges.sources, edges.targets, strict=True)):
        graph.add_edge(
            source, target, **{key: values[index] for key, values in edge_attributes.items()}
        )
    return graph
