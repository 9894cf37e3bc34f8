"""Parsers of GML and GraphML, built on networkx."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx

from wasserlearn.errors import InputError
from wasserlearn.io.graphs.edges import EdgeTable, convert_edge_attributes
from wasserlearn.io.tables.delimited import decode_text

_NETWORKX_PARSE_ERRORS = (
    nx.NetworkXError,
    ParseError,
    ValueError,
    KeyError,
    TypeError,
    AttributeError,
    IndexError,
)


def parse_gml(content: bytes) -> EdgeTable:
    """Parse GML. Nodes are named by a unique `name` or `label` attribute, or else by their ids."""
    with _wrap_networkx_errors("GML"):
        # networkx rejects parallel edges, which real files have, unless the graph is a multigraph.
        text = re.sub(r"(?m)^\s*multigraph\s+\d", "", decode_text(content))
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
        # networkx reads 2e-05 as 2, so add a decimal point to such numbers outside of strings.
        text = re.sub(
            r'("[^"]*")|(?<=\s)([+-]?\d+)([eE][+-]?\d+)',
            lambda match: match[1] or f"{match[2]}.0{match[3]}",
            text,
        )
        graph = nx.parse_gml(text, label=None)
    return _convert_graph(graph, ("name", "label"), node_defaults={}, edge_defaults={})


def parse_graphml(content: bytes) -> EdgeTable:
    """Parse GraphML. Generated ids, such as n0, are replaced by a unique name or label."""
    with _wrap_networkx_errors("GraphML"):
        graph = nx.read_graphml(io.BytesIO(content))
    has_generated_ids = all(re.fullmatch(r"n?\d+", str(node)) for node in graph)
    return _convert_graph(
        graph,
        ("name", "Label", "label") if has_generated_ids else (),
        node_defaults=graph.graph.get("node_default", {}),
        edge_defaults=graph.graph.get("edge_default", {}),
    )


@contextmanager
def _wrap_networkx_errors(format_name: str) -> Iterator[None]:
    try:
        yield
    except _NETWORKX_PARSE_ERRORS as error:
        raise InputError(f"the {format_name} file is corrupt: {error}") from error


def _get_node_names(graph: nx.Graph, name_keys: tuple[str, ...]) -> dict[Any, str]:
    """Map each node to the first attribute in `name_keys` that is unique, or else to its id."""
    for key in name_keys:
        names = {node: str(name) for node, name in graph.nodes(data=key) if name is not None}
        if len(set(names.values())) == len(graph):
            return names
    return {node: str(node) for node in graph}


def _convert_graph(
    graph: nx.Graph,
    name_keys: tuple[str, ...],
    node_defaults: dict[str, Any],
    edge_defaults: dict[str, Any],
) -> EdgeTable:
    names = _get_node_names(graph, name_keys)
    nodes = {names[node]: node_defaults | attributes for node, attributes in graph.nodes(data=True)}
    edges = [
        (names[source], names[target], edge_defaults | attributes)
        for source, target, attributes in graph.edges(data=True)
    ]
    return convert_edge_attributes(nodes, edges)
