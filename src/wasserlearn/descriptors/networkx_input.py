"""Conversion of networkx graphs, with their attributes, to clouds."""

from collections.abc import Mapping, Sequence
from math import isnan
from numbers import Real
from typing import Any

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import matches_role
from wasserlearn.descriptors.networks import clouds_from_edge_list
from wasserlearn.errors import InputError, format_list, warn_user


def clouds_from_networkx(graphs: Sequence[Any], names: Sequence[object] | None = None) -> Clouds:
    """Convert networkx graphs to clouds, whose metadata are the scalar graph attributes.

    `names` defaults to the graphs' names if those are unique and non-empty, and else to indices.
    """
    node_records: list[Mapping[str, Any]] = []
    edge_records = []
    edges = []
    for graph in graphs:
        node_indices = {node: index for index, node in enumerate(graph, len(node_records))}
        node_records.extend(attributes for _, attributes in graph.nodes(data=True))
        for source, target, attributes in graph.edges(data=True):
            edges.append((node_indices[source], node_indices[target]))
            edge_records.append(attributes)
    clouds = clouds_from_edge_list(
        _get_graph_names(graphs) if names is None else names,
        sizes=np.array([len(graph) for graph in graphs]),
        edges=np.array(edges, int).reshape(-1, 2),
        node_attributes=_collect_attributes(node_records),
        edge_attributes=_collect_attributes(edge_records),
    )
    clouds.metadata = _collect_metadata(graphs)
    return clouds


def _get_graph_names(graphs: Sequence[Any]) -> Sequence[object]:
    names = [graph.name for graph in graphs]
    return names if all(names) and len(set(names)) == len(names) else range(len(graphs))


def _collect_metadata(graphs: Sequence[Any]) -> dict[str, np.ndarray]:
    """Return each scalar graph attribute except the name as strings, empty where it is missing."""
    keys = {key for graph in graphs for key, value in graph.graph.items() if np.isscalar(value)}
    return {
        str(key): np.array([str(graph.graph.get(key, "")) for graph in graphs])
        for key in sorted(keys - {"name"}, key=str)
    }


def _collect_attributes(records: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Convert the attribute dictionaries of all nodes, or of all edges, to columns.

    A list-valued attribute "x" gives the columns "x1", "x2", and so on.
    """
    columns = {}
    ignored_names = []
    for key in sorted({key for record in records for key in record}, key=str):
        name = str(key)
        values = [record.get(key) for record in records]
        present_values = [value for value in values if value is not None]
        if matches_role(name, "index", "name") or isinstance(present_values[0], Mapping):
            ignored_names.append(name)
        elif isinstance(present_values[0], list | tuple | np.ndarray):
            shapes = {np.shape(value) for value in present_values}
            if len(present_values) < len(values) or len(shapes) > 1:
                raise InputError(
                    f"The attribute {name!r} must be a list of the same length on every node or "
                    "edge."
                )
            components = np.array(values).reshape(len(values), -1).T
            for number, component in enumerate(components, 1):
                columns[f"{name}{number}"] = _convert_attribute(name, list(component))
        else:
            columns[name] = _convert_attribute(name, values)
    if ignored_names:
        warn_user(
            f"The attribute {format_list(ignored_names)} looks like an identifier or a drawing "
            "style, and is ignored."
        )
    return columns


def _convert_attribute(name: str, values: Sequence[Any]) -> np.ndarray:
    """Convert one attribute to floats or, if it is categorical, to strings.

    Integers are categorical if `name` is like "label" or "type", because their magnitude then has
    no meaning. A missing category is the empty string, and a missing weight is 1.
    """
    if not all(value is None or isinstance(value, Real) for value in values):
        return np.array(["" if value is None else str(value) for value in values])
    numbers = np.array(values, float)
    if matches_role(name, "category") and not (numbers % 1 > 0).any():
        return np.array(["" if isnan(number) else str(int(number)) for number in numbers.tolist()])
    if np.isnan(numbers).any() and not matches_role(name, "weight"):
        raise InputError(
            f"The attribute {name!r} is missing on some nodes or edges. Set it on all of them."
        )
    return np.nan_to_num(numbers, nan=1, posinf=np.inf, neginf=-np.inf)
