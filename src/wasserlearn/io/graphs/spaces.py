"""Reading of a finite metric space: a graph, a distance matrix or a table of points."""

import io
import re
from collections.abc import Sequence
from os.path import realpath
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from wasserlearn.data.column_roles import (
    find_columns_by_role,
    find_endpoint_columns,
    normalize_name,
)
from wasserlearn.errors import InputError, format_list
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.error_context import prefix_errors
from wasserlearn.io.formats import (
    GRAPH_FORMATS,
    SCAN_FORMATS,
    SPACE_FORMATS,
    UNSUPPORTED_FORMATS,
    describe_unsupported_format,
)
from wasserlearn.io.graphs.edge_lists import (
    DIALECT_SEARCH_LENGTH,
    check_supported_dialect,
    strip_body_comments,
)
from wasserlearn.io.graphs.edges import MATRIX_VALUE_COLUMN, build_graph, convert_adjacency_matrix
from wasserlearn.io.graphs.parsers import parse_edges
from wasserlearn.io.graphs.square_matrices import (
    extract_square_matrix,
    infer_matrix_kind,
    is_square_with_zero_diagonal,
    parse_phylip,
)
from wasserlearn.io.sources import open_source, select_single_file
from wasserlearn.io.store.arrays import load_array
from wasserlearn.io.tables.array_table import ArrayTable
from wasserlearn.io.tables.coordinates import select_coordinate_columns
from wasserlearn.io.tables.delimited import decode_text, is_number
from wasserlearn.io.tables.table import Table

_MAX_EDGE_LIST_COLUMNS = 4  # two endpoints, a weight and a timestamp


class SpaceFile(NamedTuple):
    """The metric space in a file.

    Attributes
    ----------
    kind : {"graph", "distances", "points"}
    space : networkx.Graph, or ndarray of shape (n, n) or (n, d)
        The graph, the distance matrix or the coordinates, according to `kind`.
    names : list of n str
        The names of the items.
    provenance : sequence of str
        What to tell the user about how the file was read.
    """

    kind: str
    space: Any
    names: list[str]
    provenance: Sequence[str] = ()


def read_graph(path: PathLike, *, length: object = None, strength: object = None) -> nx.Graph:
    """Read an undirected graph whose edge attribute `weight` is the edge's length.

    Self-loops are dropped, and the shortest of parallel edges is retained.

    Parameters
    ----------
    path : path-like
        A Matrix Market, GML or GraphML file, an edge list, an adjacency matrix, or an archive that
        contains one of these.
    length : str or int, optional
        The column or attribute of edge lengths, or "none" for unit lengths. A column without a
        header is given by its 1-based position. The default is the one named weight, length or
        distance, or else the third column of an edge list without a header.
    strength : str or int, optional
        A column or attribute of strengths s, to use instead of `length`. An edge then has the
        length 1 / s, and is dropped if s = 0.

    Returns
    -------
    graph : networkx.Graph
        Its nodes are strings. An edge without `weight` has length 1.

    Raises
    ------
    InputError
        If the file is corrupt, its format is unsupported, or a length is negative or infinite.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     path = Path(directory, "calls.csv")
    ...     _ = path.write_text("source,target,calls\\nann,bob,4\\nbob,eve,2\\n")
    ...     graph = read_graph(path, strength="calls")
    >>> list(graph.edges(data="weight"))
    [('ann', 'bob', 0.25), ('bob', 'eve', 0.5)]
    """
    return read_space(path, "graph", length, strength=strength, strict=False).space


def read_space(
    path: PathLike,
    kind: str | None = None,
    length: object = None,
    columns: Sequence[object] | None = None,
    strength: object = None,
    strict: bool = True,
) -> SpaceFile:
    """Read the metric space in a file, or in the only such file of a directory or an archive.

    Parameters
    ----------
    path : path-like
    kind : {"graph", "distances", "points"}, optional
        Required only if the content is ambiguous or the suffix is unknown.
    length, strength : str or int, optional
        As in `read_graph`. Either implies that `kind` is "graph".
    columns : sequence of str or int, optional
        The coordinates, by name or 1-based position. They imply that `kind` is "points".
    strict : bool, default=True
        Whether edge values that may not be lengths require `length` or `strength`. It is False for
        `read_graph`, whose caller cannot set `kind`, so an unknown suffix is then always an error.
    """
    has_edge_options = length is not None or strength is not None
    with open_source(path) as files:
        file = select_single_file(path, files, GRAPH_FORMATS, SPACE_FORMATS)
        with prefix_errors(file.path):
            _check_format(file.format, kind, can_set_kind=strict)
            if kind is None and has_edge_options:
                kind = "graph"
            elif not kind:
                kind = "points" if columns else None
            parsed = _parse_space(file.read_bytes(), file.format, kind, columns)
            if columns and parsed.kind != "points":
                raise InputError(
                    f"`columns` applies only to points, but the file is read as {parsed.kind}."
                )
            if parsed.kind != "graph":
                if has_edge_options:
                    raise InputError(
                        "`length` and `strength` apply only to a graph, but the file is read as "
                        f"{parsed.kind}."
                    )
                return parsed
            graph = build_graph(parsed.space, length, strength, strict)
    return SpaceFile("graph", graph, list(graph), [*parsed.provenance, graph.graph["lengths"]])


def check_graph_size(graph: nx.Graph, expected: dict[str, int] | None, path: PathLike) -> None:
    """Check a downloaded graph against its published "nodes" and "edges" counts, if given."""
    if not expected:
        return
    actual = {"nodes": len(graph), "edges": graph.number_of_edges()}
    if actual != expected:
        raise InputError(
            f"{realpath(path)} has {actual}, not {expected}. Replace it with the published file."
        )


def _check_format(file_format: str, kind: str | None, can_set_kind: bool) -> None:
    """Reject an unsupported format. An unknown suffix is read as text if the user sets `kind`."""
    if file_format in SPACE_FORMATS:
        return
    message = describe_unsupported_format(file_format, SPACE_FORMATS)
    if file_format in UNSUPPORTED_FORMATS or not can_set_kind:
        raise InputError(message)
    if not kind:
        raise InputError(f"{message} If the file is delimited text, set `kind`.")


def _parse_space(
    content: bytes, file_format: str, kind: str | None, columns: Sequence[object] | None
) -> SpaceFile:
    """Parse a file of any format. In the result, the `space` of a graph is still an `EdgeTable`."""
    if file_format in GRAPH_FORMATS:
        return _parse_graph_file(content, file_format, kind)
    if file_format == ".npy":
        return _parse_npy(content, kind, columns)

    text = "" if file_format == ".xlsx" else decode_text(content)
    check_supported_dialect(text)
    if kind in (None, "distances") and (phylip := parse_phylip(text)):
        return SpaceFile("distances", phylip.matrix, phylip.names, ["in PHYLIP format"])
    has_graph_banner = re.match(r"\s*%+ *(MatrixMarket|bip|a?sym)", text)  # or that of KONECT
    if has_graph_banner or re.search(r"(?m)\{.*\}\s*$", text[:DIALECT_SEARCH_LENGTH]):
        return _parse_graph_file(content, ".edges", kind)

    table = Table(strip_body_comments(text) if text else content)
    if kind != "points":
        square = extract_square_matrix(
            table, required=kind == "distances" or file_format == ".dist"
        )
        if square:
            return _convert_matrix(square.matrix, square.names, kind, table.provenance)
    is_scan = file_format in SCAN_FORMATS
    if (kind or ("points" if is_scan else _infer_table_kind(table))) == "graph":
        return SpaceFile("graph", parse_edges(content, file_format), [], table.provenance)
    return _extract_points(Table(content), columns, is_scan)


def _parse_graph_file(content: bytes, file_format: str, kind: str | None) -> SpaceFile:
    """Parse a graph format. Only Matrix Market may instead contain a distance matrix."""
    if kind == "distances" and file_format == ".mtx":
        edges = parse_edges(content, file_format)
        graph = build_graph(edges, length=MATRIX_VALUE_COLUMN, strength=None, strict=False)
        if 2 * graph.number_of_edges() < len(graph) * (len(graph) - 1):
            raise InputError("the matrix lacks the distances of some pairs. Set `kind` to graph.")
        return SpaceFile("distances", nx.to_numpy_array(graph), list(graph))
    if kind not in (None, "graph"):
        raise InputError(
            f"a {file_format} file is read as a graph, not as {kind}. Save the data as a table."
        )
    return SpaceFile("graph", parse_edges(content, file_format), [])


def _parse_npy(content: bytes, kind: str | None, columns: Sequence[object] | None) -> SpaceFile:
    """Parse a 2-D array as a square matrix or as points. The items are named from 0."""
    array = load_array(io.BytesIO(content))
    table = ArrayTable(array)
    names = [str(index) for index in range(len(table))]
    if kind in ("graph", "distances") or (kind is None and is_square_with_zero_diagonal(array)):
        return _convert_matrix(array, names, kind)
    coordinates = select_coordinate_columns(table, columns)
    provenance = [f"coordinates {format_list(coordinates)}"]
    return SpaceFile("points", table.get_matrix(coordinates), names, provenance)


def _convert_matrix(
    matrix: np.ndarray, names: list[str], kind: str | None, provenance: Sequence[str] = ()
) -> SpaceFile:
    """Interpret a square matrix as distances or as a graph's adjacency matrix."""
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"the matrix has shape {matrix.shape}, but must be square.")
    kind = kind or infer_matrix_kind(matrix)
    space = convert_adjacency_matrix(matrix, names) if kind == "graph" else matrix
    return SpaceFile(kind, space, names, provenance)


def _infer_table_kind(table: Table) -> str:
    """Return "graph" for an edge list and "points" for coordinates; raise an error if ambiguous."""
    columns = [column for column in table.columns if not table.is_saved_index(column)]
    if len(columns) < 2:
        return "points"
    if find_endpoint_columns(cell.lstrip("#") for cell in table.first_row):
        return "graph"
    # Named points have numbers from the second column on; edges have names in the first two.
    if not table.is_numeric(columns[1]) and not any(map(table.is_numeric, columns[3:])):
        return "graph"
    first_values = set(table.get_strings(columns[0]))
    second_values = set(table.get_strings(columns[1]))
    are_integers = all(value.isdecimal() for value in first_values | second_values)
    if (
        (not are_integers and first_values.isdisjoint(second_values))
        or "x" in map(normalize_name, columns)
        or any("." in value and is_number(value) for value in second_values)
    ):
        return "points"
    if (
        not are_integers
        or (not table.has_header and len(columns) <= 3)
        # Two coordinates rarely take the same set of values.
        or (len(columns) == 2 and first_values == second_values)
    ):
        return "graph"
    if len(columns) > _MAX_EDGE_LIST_COLUMNS:
        return "points"
    raise InputError("the rows could be edges or points. Set `kind` to graph or points.")


def _extract_points(table: Table, columns: Sequence[object] | None, is_scan: bool) -> SpaceFile:
    """Select the coordinates and the names of a table's rows, which default to 1, 2, ..."""
    coordinates = select_coordinate_columns(table, columns)
    if is_scan and not columns:  # further columns are colors or normals
        coordinates = coordinates[:3]
    provenance = [*table.provenance, f"coordinates {format_list(coordinates)}"]
    if name_column := _find_name_column(table, coordinates):
        names = table.get_strings(name_column).tolist()
        provenance.append(f"named by {name_column!r}")
    else:
        names = [str(index + 1) for index in range(len(table))]
    return SpaceFile("points", table.get_matrix(coordinates), names, provenance)


def _find_name_column(table: Table, coordinates: list[str]) -> str | None:
    """Among the other columns with unique values, prefer a name, then strings, then the first."""
    unique_columns = [
        column
        for column in table.columns
        if column not in coordinates and len(set(table.get_strings(column))) == len(table)
    ]
    candidates = (
        find_columns_by_role(unique_columns, "name")
        or [column for column in unique_columns if not table.is_numeric(column)]
        or [column for column in unique_columns if column == table.columns[0]]
    )
    return candidates[0] if candidates else None
