"""A reader of graph collections in the TUDataset format (Morris and others, 2020).

A data set DS consists of DS_A.txt, with the 1-based endpoints of each edge; DS_graph_indicator.txt,
with each node's 1-based graph; and optionally DS_{node,edge,graph}_{labels,attributes}.txt.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.networks import clouds_from_edge_list
from wasserlearn.errors import InputError, format_list
from wasserlearn.io.error_context import prefix_errors
from wasserlearn.io.sources import SourceFile
from wasserlearn.io.tables.table import Table

_INDICATOR_SUFFIX = "_graph_indicator.txt"


def read_tudataset(files: Sequence[SourceFile]) -> Clouds | None:
    """Read one cloud for each graph, named 1, 2, ... Return None if `files` are no TUDataset."""
    files_by_path = {str(file.path).lower(): file for file in files}
    prefixes = [
        path.removesuffix(_INDICATOR_SUFFIX)
        for path in files_by_path
        if path.endswith(_INDICATOR_SUFFIX)
    ]
    if not prefixes:
        return None
    if len(prefixes) > 1:
        raise InputError(
            f"The source contains several TUDatasets, {format_list(prefixes)}. Give only one."
        )
    prefix = prefixes[0]
    graph_numbers = _read_columns(files_by_path[prefix + _INDICATOR_SUFFIX])[0]
    edges = _read_edges(files_by_path.get(f"{prefix}_a.txt"), graph_numbers, prefix)
    sizes = np.bincount(graph_numbers.astype(int))[1:]
    node_data = _read_annotations(files_by_path, prefix, "node", len(graph_numbers))
    edge_data = _read_annotations(files_by_path, prefix, "edge", len(edges))
    clouds = clouds_from_edge_list(range(1, len(sizes) + 1), sizes, edges, node_data, edge_data)
    graph_data = _read_annotations(files_by_path, prefix, "graph", len(sizes))
    clouds.metadata = {name: values.astype(str) for name, values in graph_data.items()}
    clouds.provenance = ("the graphs of a TUDataset", *clouds.provenance)
    return clouds


def _read_columns(
    file: SourceFile | None, expected_row_count: int | None = None, as_strings: bool = False
) -> list[np.ndarray]:
    """Read all columns of `file`. A missing file has none."""
    if file is None:
        return []
    with prefix_errors(file.path):
        table = Table(file.read_bytes())
        if expected_row_count not in (None, len(table)):
            raise InputError(
                f"the file has {len(table):,} rows, but {expected_row_count:,} are expected."
            )
        return list(map(table.get_strings if as_strings else table.get_numbers, table.columns))


def _read_edges(file: SourceFile | None, graph_numbers: np.ndarray, prefix: str) -> np.ndarray:
    """Return the `(n_edges, 2)` 0-based endpoints, after validating them and `graph_numbers`."""
    endpoints = _read_columns(file)
    if len(endpoints) != 2:
        raise InputError(f"{prefix}_A.txt must exist, with an edge's two endpoints on each line.")
    if graph_numbers[0] != 1 or not np.isin(np.diff(graph_numbers), (0, 1)).all():
        raise InputError(
            f"{prefix}{_INDICATOR_SUFFIX} must number the graphs consecutively from 1."
        )
    edges = np.column_stack(endpoints) - 1
    node_count = len(graph_numbers)
    if not np.isin(edges, np.arange(node_count)).all():
        raise InputError(f"{prefix}_A.txt must number the nodes from 1 to {node_count:,}.")
    edges = edges.astype(np.int64)
    connects_graphs = graph_numbers[edges[:, 0]] != graph_numbers[edges[:, 1]]
    if connects_graphs.any():
        raise InputError(
            f"{prefix}_A.txt has an edge between two graphs, in row "
            f"{connects_graphs.argmax() + 1:,}."
        )
    return edges


def _read_annotations(
    files_by_path: Mapping[str, SourceFile], prefix: str, level: str, row_count: int
) -> dict[str, np.ndarray]:
    """Read the labels and attributes of a `level`: "node", "edge" or "graph".

    The keys are "label" and "attribute", with a number appended if a file has several columns.
    Only the attributes of nodes and edges are parsed as numbers.
    """
    annotations = {}
    for kind in ("label", "attribute"):
        file = files_by_path.get(f"{prefix}_{level}_{kind}s.txt")
        columns = _read_columns(file, row_count, as_strings=kind == "label" or level == "graph")
        for number, values in enumerate(columns, 1):
            annotations[f"{kind} {number}" if len(columns) > 1 else kind] = values
    return annotations
