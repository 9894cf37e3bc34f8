"""A parser of neurons in the SWC format: one line of id, type, x, y, z, radius, parent per node."""

import re

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.neurons import Neuron, compute_segment_lengths, get_topological_order
from wasserlearn.errors import InputError, warn_user
from wasserlearn.io.tables.delimited import decode_text
from wasserlearn.io.tables.table import Table

_COLUMN_COUNT = 7
_SOMA_TYPE = 1


def parse_swc(content: bytes, name: str) -> Clouds:
    """Parse a neuron as one cloud of its nodes, each weighted by half of its edges' lengths."""
    table = Table(re.sub(r"(?m)(^|[ \t])#.*", "", decode_text(content)))
    if len(table.columns) < _COLUMN_COUNT:
        raise InputError("an SWC file needs seven columns: id, type, x, y, z, radius and parent.")
    ids, types, x, y, z, radii, parent_ids = table.get_matrix(table.columns[:_COLUMN_COUNT]).T
    parents = _resolve_parents(ids, parent_ids, table)
    is_soma = types == _SOMA_TYPE
    _reroot_at_soma(parents, is_soma)
    allowed_root_count = 0 if is_soma.any() else 1
    if np.count_nonzero((parents < 0) & ~is_soma) > allowed_root_count:
        warn_user(
            "Some neurons have components that are not connected to the soma. Path lengths are "
            "measured from the root of each component."
        )
    points = np.column_stack([x, y, z])
    parent_edge_lengths = compute_segment_lengths(points, parents)
    if not parent_edge_lengths.any():
        raise InputError("the neuron's cable length is zero: every node coincides with its parent.")
    child_edge_lengths = np.bincount(parents + 1, parent_edge_lengths, len(ids) + 1)[1:]
    weights = (parent_edge_lengths + child_edge_lengths) / 2
    cloud = Clouds([points], [weights], [name], ["x", "y", "z"])
    cloud.topologies = [Neuron(parents, radii.copy(), types.astype(int))]
    cloud.provenance = ("neurons, with nodes weighted by cable length",)
    return cloud


def _resolve_parents(ids: np.ndarray, parent_ids: np.ndarray, table: Table) -> np.ndarray:
    """Return the row index of each node's parent, or -1 for a root, and check for a forest.

    A root is its own parent, or has a parent id that is not positive and belongs to no node.
    """
    order = np.argsort(ids, kind="stable")
    parents = order[np.searchsorted(ids[order], parent_ids).clip(max=len(ids) - 1)]
    is_missing = ids[parents] != parent_ids
    parents[is_missing | (parent_ids == ids)] = -1
    duplicate_rows = order[1:][np.diff(ids[order]) == 0]
    orphan_rows = np.flatnonzero(is_missing & (parent_ids > 0))
    unreachable_rows = np.setdiff1d(order, get_topological_order(parents))
    for invalid_rows, cause in (
        (duplicate_rows, "repeats the id of another node"),
        (orphan_rows, "has a parent that is not in the file"),
        (unreachable_rows, "has a cycle among its ancestors"),
    ):
        if len(invalid_rows):
            raise InputError(f"line {table.get_line_number(invalid_rows[0])} {cause}.")
    return parents


def _reroot_at_soma(parents: np.ndarray, is_soma: np.ndarray) -> None:
    """If no soma node is a root, reverse the path from the first one to its root, in place.

    Tracing programs may start at the tip of a branch.
    """
    soma_nodes = np.flatnonzero(is_soma)
    if not len(soma_nodes) or (parents[soma_nodes] < 0).any():
        return
    new_parent = -1
    node = soma_nodes[0]
    while node >= 0:
        old_parent = parents[node]
        parents[node] = new_parent
        new_parent, node = node, old_parent
