"""Geodesic distances on a surface, and descriptors that are invariant to bending.

Every mesh is first converted to a graph of about a thousand evenly spaced nodes, so that the
result does not depend on its tessellation.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from wasserlearn._native.jit import jit_entry
from wasserlearn.descriptors.meshes import (
    Surface,
    build_vertex_adjacency,
    compute_cell_size,
    decimate_mesh,
    subdivide_mesh,
)
from wasserlearn.descriptors.metric import (
    LANDMARK_COUNT,
    DescriptorResult,
    compute_distance_quantiles,
    compute_heat_signature,
    sample_farthest_points,
)

# The graph of a point cloud without faces.
_POINT_GRAPH_NODE_COUNT = 512
_POINT_GRAPH_NEIGHBOR_COUNT = 6  # as in a hexagonal lattice
_NODE_AREA_FACTOR = np.pi / _POINT_GRAPH_NEIGHBOR_COUNT  # area / (k-th neighbor distance)²

_MAX_MEAN_DISTANCE = 3  # in units of the length scale; it applies to curves, which have no area
_MIN_CONNECTED_AREA_FRACTION = 0.95


class SurfaceGraph(NamedTuple):
    """A graph whose shortest paths approximate the geodesics of a surface."""

    nodes: np.ndarray  # (n_nodes, n_features): coordinates
    weights: np.ndarray  # (n_nodes,): not normalized
    adjacency: csr_array  # symmetric; only its sparsity pattern is used
    area: float


def compute_geodesic_descriptors(
    points: np.ndarray, weights: np.ndarray, surface: Surface | None
) -> DescriptorResult:
    """Compute quantiles of geodesic distances, and the heat signature, at each point.

    The descriptors are computed at landmarks, and each point takes those of its nearest landmark.
    The length scale is the square root of the area. If `surface` has faces, each landmark's area
    is divided among its points, and replaces `weights`. Otherwise the paths follow a
    k-nearest-neighbor graph of `points`.
    """
    has_faces = surface is not None and surface.areas.any()
    if surface is not None and has_faces:
        graph = _build_mesh_graph(surface)
    else:
        graph = _build_point_graph(points, weights)
    landmark_indices, _ = sample_farthest_points(graph.nodes, LANDMARK_COUNT)
    distances = _compute_geodesic_distances(graph, landmark_indices)
    node_weights = graph.weights / graph.weights.sum()
    node_landmarks = distances.argmin(axis=0)
    length_scale = max(np.sqrt(graph.area), distances.mean() / _MAX_MEAN_DISTANCE) or 1
    distances /= length_scale
    landmark_features = compute_distance_quantiles(distances, node_weights, "path")
    landmark_features |= compute_heat_signature(distances, node_weights)

    point_landmarks = node_landmarks[cKDTree(graph.nodes).query(points)[1]]
    features = {name: values[point_landmarks] for name, values in landmark_features.items()}
    if has_faces:  # the faces' areas have no sampling noise, unlike the counts of random points
        landmark_weights = np.bincount(node_landmarks, node_weights, len(landmark_indices))
        point_counts = np.bincount(point_landmarks)
        weights = landmark_weights[point_landmarks] / point_counts[point_landmarks]
    return DescriptorResult(features, weights, length_scale)


def is_connected_surface(surface: Surface) -> bool:
    """Return whether one component has nearly all the area, as in a scan or a deformable model."""
    if not len(surface.triangles):
        return False
    vertices, triangles, areas = decimate_mesh(surface, compute_cell_size(surface))
    adjacency = build_vertex_adjacency(triangles, len(vertices))
    _, component_labels = connected_components(adjacency, directed=False)
    component_areas = np.bincount(component_labels[triangles[:, 0]], areas)
    return bool(component_areas.max() >= _MIN_CONNECTED_AREA_FRACTION * areas.sum())


def _build_mesh_graph(surface: Surface) -> SurfaceGraph:
    """Remesh to evenly spaced vertices, each with a third of the area of its triangles."""
    cell_size = compute_cell_size(surface)
    subdivided = subdivide_mesh(decimate_mesh(surface, cell_size), max_edge_length=2 * cell_size)
    vertices, triangles, areas = decimate_mesh(subdivided, cell_size)
    weights = np.bincount(triangles.ravel(), np.repeat(areas / 3, 3))
    adjacency = build_vertex_adjacency(triangles, len(vertices))
    return SurfaceGraph(vertices, weights, adjacency, areas.sum())


def _build_point_graph(points: np.ndarray, weights: np.ndarray) -> SurfaceGraph:
    """Build the k-nearest-neighbor graph of a farthest-point subsample, and estimate its area."""
    node_indices, assignments = sample_farthest_points(points, _POINT_GRAPH_NODE_COUNT)
    nodes = points[node_indices]
    k = min(_POINT_GRAPH_NEIGHBOR_COUNT + 1, len(nodes))  # each node is its own first neighbor
    distances, neighbors = cKDTree(nodes).query(nodes, range(1, k + 1))
    indptr = k * np.arange(len(nodes) + 1)
    directed = csr_array((np.ones(neighbors.size), neighbors.ravel(), indptr))
    area = _NODE_AREA_FACTOR * (distances[:, -1] ** 2).sum()
    return SurfaceGraph(nodes, np.bincount(assignments, weights), directed + directed.T, area)


def _connect_components(nodes: np.ndarray, adjacency: csr_array) -> csr_array:
    """Add edges between components until the graph is connected.

    Components are connected wherever they are within the median edge length. A component with no
    such contact is connected across its narrowest gap.
    """
    component_count, labels = connected_components(adjacency, directed=False)
    if component_count == 1:
        return adjacency
    distances = cdist(nodes, nodes)
    median_edge_length = np.median(distances[adjacency.nonzero()]) if adjacency.nnz else 0
    while component_count > 1:
        distances[labels[:, None] == labels] = np.inf
        narrowest_gaps = np.full(component_count, np.inf)
        np.minimum.at(narrowest_gaps, labels, distances.min(axis=1))
        radii = np.maximum(narrowest_gaps, median_edge_length)
        new_edges = csr_array(distances <= radii[labels, None])
        adjacency = adjacency + new_edges + new_edges.T
        component_count, labels = connected_components(adjacency, directed=False)
    return adjacency


@jit_entry
def _run_bellman_ford(
    indptr: np.ndarray, indices: np.ndarray, edge_lengths: np.ndarray, distances: np.ndarray
) -> None:
    """Compute shortest paths in place, from all sources at once, in sweeps of alternating order.

    `indptr`, of shape (n_nodes + 1,), and `indices` and `edge_lengths`, of shape (n_edges,), are a
    CSR graph. `distances` has shape (n_nodes, n_sources); on entry it is 0 at each column's source
    and infinite elsewhere. Invariant: no edge that leaves a node can shorten a path, unless
    `is_active` is set for that node.
    """
    node_count = len(distances)
    is_active = np.full(node_count, True)
    is_ascending = True
    while is_active.any():
        for step in range(node_count):
            node = step if is_ascending else node_count - 1 - step
            if not is_active[node]:
                continue
            is_active[node] = False
            node_distances = distances[node]
            for edge in range(indptr[node], indptr[node + 1]):
                neighbor_distances = distances[indices[edge]]
                length = edge_lengths[edge]
                improved = 0
                for source in range(len(node_distances)):
                    path_length = node_distances[source] + length
                    improved |= path_length < neighbor_distances[source]
                    neighbor_distances[source] = min(neighbor_distances[source], path_length)
                is_active[indices[edge]] |= improved != 0
        is_ascending = not is_ascending


def _compute_geodesic_distances(graph: SurfaceGraph, source_indices: np.ndarray) -> np.ndarray:
    """Return shortest-path distances of shape (n_sources, n_nodes).

    Nodes two hops apart also get a straight edge, which reduces the paths' excess length.
    """
    adjacency = _connect_components(graph.nodes, graph.adjacency)
    adjacency = adjacency @ adjacency + adjacency
    edge_rows = np.repeat(np.arange(len(graph.nodes)), np.diff(adjacency.indptr))
    edge_vectors = graph.nodes[edge_rows] - graph.nodes[adjacency.indices]
    edge_lengths = np.sqrt(np.einsum("ij,ij->i", edge_vectors, edge_vectors))
    scale = edge_lengths.max() or 1  # keeps the lengths within the range of float32
    distances = np.full((len(graph.nodes), len(source_indices)), np.inf, np.float32)
    distances[source_indices, np.arange(len(source_indices))] = 0
    _run_bellman_ford(
        adjacency.indptr.astype(np.int32),
        adjacency.indices.astype(np.int32),
        (edge_lengths / scale).astype(np.float32),
        distances,
    )
    return np.ascontiguousarray(distances.T, float) * scale
