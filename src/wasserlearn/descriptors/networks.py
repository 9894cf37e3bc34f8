"""Graphs as clouds of their nodes, and descriptors of each node's neighborhood."""

import zlib
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.metric import PointFeatures
from wasserlearn.errors import format_list

_MAX_HOPS = 3
_MIN_LABEL_FREQUENCY = 0.002  # the fraction of nodes from which a label gets an indicator column
_MAX_LABEL_COUNT = 40


class Network(NamedTuple):
    """The graph structure of a cloud. The field names are keys in stored files."""

    edges: np.ndarray  # (n_edges, 2): node indices; each undirected edge occurs once
    edge_labels: np.ndarray  # (n_edges,): the hash of each edge's label
    node_labels: np.ndarray  # (n_nodes,): strings


def hash_labels(labels: np.ndarray) -> np.ndarray:
    """Return the CRC-32 of each string as uint64. Unlike `hash`, it is the same in every run."""
    unique_labels, inverse = np.unique(labels, return_inverse=True)
    hashes = [zlib.crc32(label.encode()) for label in unique_labels.tolist()]
    return np.array(hashes, np.uint64)[inverse]


def clouds_from_edge_list(
    names: Sequence[object],
    sizes: np.ndarray,
    edges: np.ndarray,
    node_attributes: Mapping[str, np.ndarray],
    edge_attributes: Mapping[str, np.ndarray],
) -> Clouds:
    """Build one cloud of nodes for each graph of a collection.

    A node's coordinates are its degree, its float attributes, and the sum of each float attribute
    over its edges. All other attributes are categorical, and form the labels. Edge directions,
    duplicate edges and self-loops are dropped.

    Parameters
    ----------
    names : sequence of length n_graphs
    sizes : ndarray of shape (n_graphs,)
        The number of nodes of each graph.
    edges : ndarray of shape (n_edges, 2)
        Indices into the concatenated nodes of all graphs.
    node_attributes, edge_attributes : mapping of str to ndarray
        Arrays of shape (n_nodes,), and of shape (n_edges,).
    """
    node_count = int(sizes.sum())
    node_offsets = np.append(0, np.cumsum(sizes))
    edges, edge_indices = _simplify_edges(edges, node_count)
    node_values, node_categories = _partition_attributes(node_attributes)
    edge_values, edge_categories = _partition_attributes(
        {name: values[edge_indices] for name, values in edge_attributes.items()}
    )

    degrees = np.bincount(edges.ravel(), minlength=node_count)
    coordinates = {"degree": degrees.astype(float), **node_values}
    for name, values in edge_values.items():
        coordinates[f"sum of {name}"] = np.bincount(edges.ravel(), np.repeat(values, 2), node_count)
    points = np.split(np.column_stack(list(coordinates.values())), node_offsets[1:-1])
    clouds = Clouds(points, None, names, list(coordinates))

    union = Network(
        edges,
        edge_labels=hash_labels(_format_labels(edge_categories, len(edges))),
        node_labels=_format_labels(node_categories, node_count),
    )
    clouds.topologies = _split_network(union, node_offsets)
    clouds.provenance = tuple(
        f"{element} labelled by {format_list(list(categories))}"
        for element, categories in (("nodes", node_categories), ("edges", edge_categories))
        if categories
    )
    return clouds


def _simplify_edges(edges: np.ndarray, node_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct edges (i, j) with i < j, sorted, and their first indices in `edges`."""
    edges = np.sort(edges, axis=1)
    _, indices = np.unique(edges[:, 0] * node_count + edges[:, 1], return_index=True)
    indices = indices[edges[indices, 0] != edges[indices, 1]]
    return edges[indices], indices


def _partition_attributes(
    attributes: Mapping[str, np.ndarray],
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Return the float attributes and the categorical attributes."""
    numeric = {name: values for name, values in attributes.items() if values.dtype.kind == "f"}
    categorical = {name: values for name, values in attributes.items() if name not in numeric}
    return numeric, categorical


def _format_labels(categories: Mapping[str, np.ndarray], label_count: int) -> np.ndarray:
    """Join the categorical attributes into one string for each element, such as "a=x b=y"."""
    labels = np.full(label_count, "")
    for name in sorted(categories):
        labels = np.char.add(labels, np.char.add(f" {name}=", categories[name].astype(str)))
    return np.char.strip(labels)


def _split_network(union: Network, node_offsets: np.ndarray) -> list[Network]:
    """Split a disjoint union of graphs, whose edges are sorted, at `node_offsets`."""
    edge_offsets = np.searchsorted(union.edges[:, 0], node_offsets)
    return [
        Network(
            union.edges[edge_start:edge_stop] - node_start,
            union.edge_labels[edge_start:edge_stop],
            union.node_labels[node_start:node_stop],
        )
        for (node_start, node_stop), (edge_start, edge_stop) in zip(
            pairwise(node_offsets), pairwise(edge_offsets), strict=True
        )
    ]


def concatenate_networks(clouds: Clouds) -> Network:
    """Return the disjoint union of the clouds' graphs, whose nodes are the rows of `points`."""
    assert clouds.topologies is not None
    networks = (
        network._replace(edges=network.edges + offset)
        for network, offset in zip(clouds.topologies, clouds.offsets[:-1], strict=True)
    )
    return Network(*map(np.concatenate, zip(*networks, strict=True)))


def find_frequent_node_labels(clouds: Clouds) -> np.ndarray:
    """Return the node labels that get an indicator column, most frequent first."""
    labels, counts = np.unique(concatenate_networks(clouds).node_labels, return_counts=True)
    node_count = counts.sum()
    order = np.argsort(-counts, kind="stable")[:_MAX_LABEL_COUNT]
    is_frequent = counts[order] >= _MIN_LABEL_FREQUENCY * node_count
    is_constant = counts[order] == node_count
    return labels[order[is_frequent & ~is_constant]]


def _count_triangles(edges: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Count the triangles at each node.

    Edges are oriented towards the higher degree, so the cost is not quadratic in a hub's degree.
    Each triangle then has nodes a, b and c with edges a -> b, b -> c and a -> c.
    """
    is_reversed = degrees[edges[:, 0]] > degrees[edges[:, 1]]
    sources, targets = np.where(is_reversed[:, None], edges[:, ::-1], edges).T
    oriented = csr_array((np.ones(len(edges)), (sources, targets)), (len(degrees), len(degrees)))
    counts_on_ac = (oriented @ oriented) * oriented
    counts_on_bc = (oriented.T @ oriented) * oriented
    return counts_on_ac.sum(axis=0) + counts_on_ac.sum(axis=1) + counts_on_bc.sum(axis=1)


def compute_network_descriptors(
    clouds: Clouds, labels: np.ndarray, is_scale_sensitive: bool
) -> PointFeatures:
    """Compute the descriptors at each node of all the clouds' graphs.

    They are the nodes' coordinates and the indicators of `labels`; their means after 1 to 3 steps
    of a lazy random walk; and the clustering coefficient. With `is_scale_sensitive`, the logarithm
    of the graph's node count is added.
    """
    edges, _, node_labels = concatenate_networks(clouds)
    node_count = len(node_labels)
    directed = csr_array((np.ones(len(edges)), tuple(edges.T)), (node_count, node_count))
    adjacency = directed + directed.T
    degrees = np.bincount(edges.ravel(), minlength=node_count)

    node_features = dict(zip(clouds.feature_names or [], clouds.points.T, strict=True))
    node_features |= {label or "no label": node_labels == label for label in labels}
    names = list(node_features)
    values = np.column_stack(list(node_features.values()))
    features = dict(zip(names, values.T, strict=True))
    for hop_count in range(1, _MAX_HOPS + 1):
        neighbor_means = adjacency @ values / np.maximum(degrees, 1)[:, None]
        values = (values + neighbor_means) / 2
        for name, column in zip(names, values.T, strict=True):
            features[f"{name} within {hop_count}"] = column

    ordered_pair_counts = np.maximum(degrees * (degrees - 1), 1)
    features["clustering"] = 2 * _count_triangles(edges, degrees) / ordered_pair_counts
    if is_scale_sensitive:
        features["log size"] = np.repeat(np.log(clouds.sizes), clouds.sizes)
    return features
