"""Dispatch from a graph file's format to its parser."""

from wasserlearn.io.graphs.edge_lists import (
    check_supported_dialect,
    parse_edge_list,
    parse_edge_table,
)
from wasserlearn.io.graphs.edges import EdgeTable
from wasserlearn.io.graphs.markup import parse_gml, parse_graphml
from wasserlearn.io.graphs.matrix_market import parse_matrix_market
from wasserlearn.io.tables.delimited import decode_text

_PARSERS = {".gml": parse_gml, ".graphml": parse_graphml, ".xlsx": parse_edge_table}


def parse_edges(content: bytes, file_format: str) -> EdgeTable:
    """Parse a graph file. Matrix Market and edge lists are told apart by their content."""
    if file_format in _PARSERS:
        return _PARSERS[file_format](content)
    text = decode_text(content)
    check_supported_dialect(text)
    return parse_matrix_market(text, file_format) or parse_edge_list(text)
