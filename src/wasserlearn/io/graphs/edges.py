"""The edge table that every graph parser returns, and its conversion to a graph with lengths."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from scipy.sparse import coo_array

from wasserlearn.data.column_roles import find_columns_by_role, matches_role, normalize_name
from wasserlearn.errors import InputError, format_list, warn_user
from wasserlearn.io.tables.delimited import is_number

#: The name of the column that holds the entries of an adjacency matrix.
MATRIX_VALUE_COLUMN = "value"


class EdgeTable(NamedTuple):
    """The nodes and edges of a file, including any self-loops and parallel edges.

    Attributes
    ----------
    nodes : mapping from str to dict
        The attributes of each node, by its name.
    sources, targets : sequence of n_edges str
        The names of each edge's endpoints.
    numeric_columns : mapping from str to callable
        For each column, a function that returns its `(n_edges,)` values, NaN where missing. They
        are parsed lazily, so an invalid value in an unused column is not an error.
    has_header : bool
        Whether the file names the columns. If not, their keys are 1-based positions or
        `MATRIX_VALUE_COLUMN`.
    """

    nodes: Mapping[str, dict[str, Any]]
    sources: Any
    targets: Any
    numeric_columns: Mapping[str, Callable[[], np.ndarray]]
    has_header: bool


def convert_adjacency_matrix(matrix: Any, names: list[str], has_values: bool = True) -> EdgeTable:
    """Make an edge of each nonzero entry of a dense `matrix`, or stored entry of a sparse one."""
    entries = coo_array(matrix)
    node_names = np.array(names, object)
    return EdgeTable(
        nodes={name: {} for name in names},
        sources=node_names[entries.row],
        targets=node_names[entries.col],
        numeric_columns=(
            {MATRIX_VALUE_COLUMN: lambda: entries.data.astype(float)} if has_values else {}
        ),
        has_header=False,
    )


def convert_edge_attributes(
    nodes: dict[str, Any], edges: list[tuple[str, str, dict[str, Any]]]
) -> EdgeTable:
    """Build an edge table from (source, target, attributes) triples."""

    def parse_column(key: str) -> np.ndarray:
        strings = [str(attributes.get(key, "nan")) for *_, attributes in edges]
        try:
            return np.array([float(string.replace(",", ".")) for string in strings])
        except ValueError as error:
            raise InputError(f"the edge attribute {key!r} is not a number: {error}") from error

    last_values = {key: value for *_, attributes in edges for key, value in attributes.items()}
    numeric_columns = {
        key: partial(parse_column, key)
        for key, value in last_values.items()
        if key != "id" and (is_number(str(value)) or matches_role(key, "weight", "length"))
    }
    sources = [source for source, _, _ in edges]
    targets = [target for _, target, _ in edges]
    return EdgeTable(nodes, sources, targets, numeric_columns, has_header=True)


def build_graph(edges: EdgeTable, length: object, strength: object, strict: bool) -> nx.Graph:
    """Build the simple undirected graph whose edge attribute `weight` is the length.

    Self-loops are dropped, and the shortest of parallel edges is retained. An edge without a value
    has no `weight`, which means length 1. `graph.graph["lengths"]` describes the lengths' origin.

    Parameters
    ----------
    edges : EdgeTable
    length : str, int or None
        The column of lengths, or "none" for unit lengths.
    strength : str, int or None
        The column whose reciprocals are the lengths.
    strict : bool
        If neither column is given, whether to raise an InputError for values that may not be
        lengths. Otherwise a column named "weight" or an unnamed one is used.
    """
    column = _select_column(edges, length, strength, strict)
    values = edges.numeric_columns[column]() if column else np.full(len(edges.sources), np.nan)
    is_invalid = (values < 0) | np.isinf(values)
    if is_invalid.any():
        index = is_invalid.argmax()
        raise InputError(
            f"the edge from {edges.sources[index]!r} to {edges.targets[index]!r} has the invalid "
            f"{'length' if strength is None else 'strength'} {values[index]}. If the values are "
            "neither lengths nor strengths, set `length` to none."
        )
    if strength is None:
        lengths = values
        provenance = f"edge lengths from {column!r}" if column else "all edge lengths 1"
    else:
        with np.errstate(divide="ignore", over="ignore"):
            lengths = 1 / values
        provenance = f"edge lengths as reciprocals of the strength {column!r}"
    graph = nx.Graph(lengths=provenance)
    graph.add_nodes_from(edges.nodes.items())
    for source, target, weight in zip(edges.sources, edges.targets, lengths.tolist(), strict=True):
        if source == target or weight == np.inf:  # a strength of 0 means that there is no edge
            continue
        if math.isnan(weight):
            graph.add_edge(source, target)
        elif not graph.has_edge(source, target) or weight < graph[source][target].get("weight", 1):
            graph.add_edge(source, target, weight=weight)
    return graph


def _select_column(edges: EdgeTable, length: object, strength: object, strict: bool) -> str | None:
    """Return the column of lengths or strengths, or None for unit lengths."""
    if length is not None and strength is not None:
        raise InputError("set `length` or `strength`, not both.")
    if strength is not None:
        return _resolve_numeric_column(edges, strength)
    if length is not None:
        return None if length == "none" else _resolve_numeric_column(edges, length)
    column = _infer_length_column(edges, strict)
    if column is None and edges.numeric_columns:
        warn_user(
            f"The numeric edge column {format_list(edges.numeric_columns)} is not used. To use "
            "one, set `length` or `strength`."
        )
    return column


def _resolve_numeric_column(edges: EdgeTable, requested: object) -> str:
    """Find a column by exact or normalized name. Without a header, "weight" means the first."""
    columns = list(edges.numeric_columns)
    if str(requested) in columns:
        return str(requested)
    for column in columns:
        if normalize_name(column) == normalize_name(requested):
            return column
    if columns and not edges.has_header and matches_role(str(requested), "weight", "length"):
        return columns[0]
    raise InputError(
        f"the edges have no numeric column {str(requested)!r}. They have: "
        f"{format_list(columns) or 'none'}."
    )


def _infer_length_column(edges: EdgeTable, strict: bool) -> str | None:
    """Return the column to use as the length when the user names none.

    Without `strict`, "weight" takes precedence over "length", as in networkx.
    """
    columns = list(edges.numeric_columns)
    length_columns = find_columns_by_role(columns, "length")
    if length_columns and (strict or "weight" not in map(normalize_name, columns)):
        return length_columns[0]
    ambiguous_columns = find_columns_by_role(columns, "weight") if edges.has_header else columns
    if not ambiguous_columns:
        return None
    column = ambiguous_columns[0]
    if strict and len(np.unique(np.nan_to_num(edges.numeric_columns[column](), nan=1))) > 1:
        raise InputError(
            f"the edge values in {column!r} could be lengths, strengths or neither. If larger "
            f"means further apart, set `length` to {column}. If it means closer, set `strength` "
            f"to {column}. To ignore them, as for timestamps, set `length` to none."
        )
    return column if normalize_name(column) == "weight" or not edges.has_header else None
