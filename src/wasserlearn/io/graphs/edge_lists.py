"""Parsers of edge lists: plain tables, and the dialects of networkx and KONECT."""

import re
from functools import partial
from typing import Any

import numpy as np

from wasserlearn.data.column_roles import find_endpoint_columns, matches_role
from wasserlearn.errors import InputError
from wasserlearn.io.formats import GRAPH_FORMATS, describe_unsupported_format
from wasserlearn.io.graphs.edges import EdgeTable, convert_edge_attributes
from wasserlearn.io.tables.delimited import is_number
from wasserlearn.io.tables.table import Table

#: The number of leading characters in which the dialect of a text file is detected.
DIALECT_SEARCH_LENGTH = 5000
#: Patterns of the unsupported formats that may have the suffix of a table or an edge list.
_UNSUPPORTED_DIALECTS = {
    ".net": r"(?im)^\*(vertices|edges|arcs)\b",
    ".gr": r"(?m)^p +(sp|edge|col|max) +\d+ +\d+",
    ".sif": r"\A(?:\S+[ \t]+(?:pp|pd|pr|rc|cr|gl|pm|mp|interacts with)[ \t].*(?:\n|\Z)){2}",
    ".json": r"\A\s*(\{\s*\"|\[\s*[\[{])",
}


def check_supported_dialect(text: str) -> None:
    """Raise an InputError if `text` is an unsupported graph format that would parse as a table."""
    for file_format, pattern in _UNSUPPORTED_DIALECTS.items():
        if re.search(pattern, text[:DIALECT_SEARCH_LENGTH]):
            raise _make_unsupported_error(file_format)


def strip_body_comments(text: str) -> str:
    """Blank the comments after the leading comment block, which `Table` handles itself.

    A line that starts with a node name such as the hashtag "#python" is retained. That is the case
    if a delimiter follows the name directly, or if the name also occurs in a later column.
    """
    leading_comments = re.match(r"(?:[ \t]*(?:[#%].*)?\n)*", text)
    body_start = leading_comments.end() if leading_comments else 0
    body = text[body_start:]
    hashtags = set(re.findall(r"\S[ \t,;|]+(#\w+)", body)) if "#" in body else set()

    def replace_comment(match: re.Match[str]) -> str:
        first_cell = re.split(r"[\s,;|]", match[0])[0]
        is_edge = first_cell in hashtags or re.match(r"#[^\W\d]\w*[,;\t]\S", match[0])
        return match[0] if is_edge else ""

    return text[:body_start] + re.sub(r"(?m)^[ \t]*[#%].*|[ \t]+# .*", replace_comment, body)


def parse_edge_list(text: str) -> EdgeTable:
    """Parse an edge list in any supported dialect."""
    if re.search(r"(?m)[ \t,;]\{.*\}\s*$", text[:DIALECT_SEARCH_LENGTH]):
        return _parse_networkx_edge_list(text)
    edges = parse_edge_table(strip_body_comments(text))
    if not re.match(r"% *bip", text):
        return edges
    # KONECT numbers each side of a bipartite graph from 1, so the sides need distinct names.
    sources = "left " + edges.sources
    targets = "right " + edges.targets
    return edges._replace(nodes=_collect_nodes(sources, targets), sources=sources, targets=targets)


def parse_edge_table(content: str | bytes) -> EdgeTable:
    """Parse delimited text or a workbook with one row for each edge."""
    table = Table(content)
    has_header = _has_edge_header(table)
    if has_header != table.has_header:
        table = Table(content, has_header)
    columns = list(table.columns)
    if len(columns) > 2 and table.is_saved_index(columns[0]):
        del columns[0]
    endpoint_columns = _select_endpoint_columns(columns)
    sources, targets = map(table.get_strings, endpoint_columns)
    is_incomplete = (sources == "") | (targets == "")
    if is_incomplete.any():
        line_number = table.get_line_number(is_incomplete.argmax())
        raise InputError(f"line {line_number} lacks one endpoint of its edge.")
    other_columns = [column for column in columns if column not in endpoint_columns]
    # The columns of SIF are the source, an interaction type that is often constant, and the target.
    if (
        not has_header
        and other_columns
        and not table.is_numeric(other_columns[0])
        and len(set(targets)) == 1 < len(targets)
    ):
        raise _make_unsupported_error(".sif")
    numeric_columns = {
        column: partial(table.get_numbers, column)
        for column in other_columns
        if table.is_numeric(column) or matches_role(column, "weight", "length")
    }
    nodes = _collect_nodes(sources, targets)
    return EdgeTable(nodes, sources, targets, numeric_columns, has_header)


def _make_unsupported_error(file_format: str) -> InputError:
    return InputError(describe_unsupported_format(file_format, (*GRAPH_FORMATS, ".csv")))


def _collect_nodes(sources: np.ndarray, targets: np.ndarray) -> dict[str, dict[str, Any]]:
    """Return the nodes in the order of their first occurrence, without attributes."""
    names = np.column_stack([sources, targets]).ravel().tolist()
    return {name: {} for name in dict.fromkeys(names)}


def _select_endpoint_columns(columns: list[str]) -> tuple[str, str]:
    """Find the endpoints by their names, or else take the first two columns without a role."""
    if len(columns) < 2:
        raise InputError("an edge list needs two columns, for the endpoints of each edge.")
    if endpoint_columns := find_endpoint_columns(columns):
        return endpoint_columns
    candidates = [
        column
        for column in columns
        if not matches_role(column, "index", "time", "weight", "length")
    ]
    source_column, target_column, *_ = candidates if len(candidates) > 1 else columns
    return source_column, target_column


def _has_edge_header(table: Table) -> bool:
    """Test whether the first row is a header rather than an edge."""
    first_row = [cell.lstrip("#") for cell in table.first_row]
    second_row_index = 0 if table.has_header else 1
    later_nodes = {
        name
        for column in table.columns[:2]
        for name in table.get_strings(column)[second_row_index:]
    }
    if endpoint_names := find_endpoint_columns(first_row):
        # Single letters, such as u and v, may be node names instead.
        is_single_letter = len(endpoint_names[0]) <= 1
        return not is_single_letter or table.has_header or later_nodes.isdisjoint(endpoint_names)
    if not table.has_header:
        return False
    if first_row == ["", *map(str, range(len(first_row) - 1))]:  # pandas's default header
        return True
    # A row with a number is an edge, even if it has the only non-numeric node name.
    return not any(map(is_number, first_row)) and later_nodes.isdisjoint(first_row[:2])


def _parse_networkx_edge_list(text: str) -> EdgeTable:
    """Parse lines such as "a b {'weight': np.float64(2.0)}", without evaluating them."""
    edges = []
    for line_number, line in enumerate(text.split("\n"), 1):
        endpoints, brace, attributes = line.partition("{")
        delimiter = r"[\t,;]" if re.search(r"[\t,;]", endpoints) else " "
        names = [name.strip() for name in re.split(delimiter, endpoints) if name.strip()]
        if not names or (names[0].startswith("#") and not brace):
            continue
        if len(names) != 2:
            raise InputError(f"line {line_number} does not name the two endpoints of an edge.")
        items = re.findall(r"""['"]([^'"]+)['"]: *(?:np\.\w+\()?([^,(){}]+)""", attributes)
        edges.append((names[0], names[1], dict(items)))
    nodes: dict[str, Any] = {name: {} for source, target, _ in edges for name in (source, target)}
    return convert_edge_attributes(nodes, edges)
