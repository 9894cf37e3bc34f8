"""Validation of graphs, point tables and distance matrices, and their conversion to spaces."""

from typing import Any

import networkx as nx
import numpy as np
from scipy.spatial.distance import cdist

from wasserlearn._native.euclidean import (
    MAX_DIRECT_DIMENSION,
    compute_direct_distances,
    compute_euclidean_distances,
)
from wasserlearn.errors import InputError
from wasserlearn.graphs.checks import check_features
from wasserlearn.observables.spaces import (
    MAX_STORED_POINTS,
    DenseSpace,
    GraphSpace,
    build_symmetric_graph,
)

_MAX_MATRIX_POINTS = 30_000  # a full distance matrix then takes 7 GB
_MAX_TABLE_POINTS = 200_000  # no matrix is stored, but a fit visits each pair about 100 times
_MAX_EDGE_LENGTH = 1e100
_MAX_LISTED_COMPONENTS = 8
_MATRIX_RTOL = 1e-6  # on the diagonal and on asymmetry, relative to the largest distance
_METRICS_WITH_TRIANGLE_INEQUALITY = {
    "euclidean",
    "cityblock",
    "chebyshev",
    "seuclidean",
    "mahalanobis",
    "hamming",
    "minkowski",
    "canberra",
    "jaccard",
}


def largest_component(graph: nx.Graph) -> nx.Graph:
    """Copy the largest connected component of a graph.

    Parameters
    ----------
    graph : networkx.Graph
        Edge directions are ignored when the components are determined.

    Returns
    -------
    component : networkx.Graph
        A graph of the same type, with its nodes in their original order.

    Examples
    --------
    >>> list(largest_component(nx.Graph([("a", "b"), ("z", "y"), ("y", "x")])))
    ['z', 'y', 'x']
    """
    component_nodes = max(nx.connected_components(graph.to_undirected(as_view=True)), key=len)
    component = graph.copy()
    component.remove_nodes_from([node for node in graph if node not in component_nodes])
    return component


def _check_connected(space: GraphSpace) -> None:
    sizes = space.compute_component_sizes()
    if len(sizes) > 1:
        size_list = ", ".join(map(str, sizes[:_MAX_LISTED_COMPONENTS]))
        if len(sizes) > _MAX_LISTED_COMPONENTS:
            size_list += ", ..."
        raise InputError(
            f"The graph is disconnected: its {len(sizes)} components have {size_list} nodes. "
            "Select the largest with `largest_component`."
        )


def build_graph_space(graph: nx.Graph) -> GraphSpace:
    """Build the space of a connected graph. An edge's `weight` is its length in both directions."""
    if len(graph) == 0:
        raise InputError("The graph has no nodes.")
    edges = list(graph.edges(data="weight", default=1))
    for tail, head, length in edges:
        if not (isinstance(length, int | float | np.number) and 0 <= length < _MAX_EDGE_LENGTH):
            raise InputError(
                f"The edge from {tail!r} to {head!r} has weight {length!r}, but a length must be "
                "a finite, non-negative number."
            )
    node_indices = {node: index for index, node in enumerate(graph)}
    tails = np.array([node_indices[tail] for tail, _, _ in edges], int)
    heads = np.array([node_indices[head] for _, head, _ in edges], int)
    lengths = np.array([length for _, _, length in edges], float)
    space = GraphSpace(build_symmetric_graph(len(graph), tails, heads, lengths))
    _check_connected(space)
    return space


def check_distances(distances: Any) -> np.ndarray:
    """Return `distances` as a 2-D float array; raise InputError if an entry is negative."""
    distances = check_features(distances)
    if distances.min() < 0:
        row = distances.min(axis=1).argmin()
        raise InputError(f"Negative values in data: row {row} has a negative distance.")
    return distances


def check_matrix_size(point_count: int) -> None:
    """Raise InputError if a full distance matrix of `point_count` points needs too much memory."""
    if point_count > _MAX_MATRIX_POINTS:
        raise InputError(
            f"{point_count:,} points exceed the limit of {_MAX_MATRIX_POINTS:,} for a full "
            "distance matrix. Fit a subsample and transform the other points, or pass a "
            "nearest-neighbour graph."
        )


def build_matrix_space(matrix: Any, n_jobs: int | None = 1) -> DenseSpace:
    """Validate a distance matrix and build its space. Rounding-level asymmetry is removed."""
    check_matrix_size(len(matrix))
    matrix = check_distances(matrix)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"A distance matrix must be square, but its shape is {matrix.shape}.")
    tolerance = _MATRIX_RTOL * matrix.max()
    if matrix.diagonal().max() > tolerance:
        raise InputError("The matrix's diagonal is not zero. Pass distances, not similarities.")
    if not np.array_equal(matrix, matrix.T):
        if np.abs(matrix - matrix.T).max() > tolerance:
            raise InputError("The distance matrix is asymmetric. Average it with its transpose.")
        matrix = np.ascontiguousarray(np.minimum(matrix, matrix.T))
    return DenseSpace(matrix, is_metric=False, n_jobs=n_jobs)


def compute_pairwise_distances(queries: np.ndarray, points: np.ndarray, metric: Any) -> np.ndarray:
    """Return the distances from `queries` to `points`, with shape (n_queries, n_points).

    The variances of "seuclidean" and the covariance of "mahalanobis" come from `points` alone.
    """
    if metric == "euclidean" and points.shape[1] > MAX_DIRECT_DIMENSION:
        return compute_euclidean_distances(queries, points)
    if metric == "euclidean":
        return compute_direct_distances(
            np.ascontiguousarray(queries), np.ascontiguousarray(points.T)
        )
    metric_params = {}
    try:
        if metric == "seuclidean":
            metric_params["V"] = points.var(axis=0, ddof=1)
        if metric == "mahalanobis":
            metric_params["VI"] = np.linalg.inv(np.atleast_2d(np.cov(points.T)))
        distances = cdist(queries, points, metric, **metric_params)
    except ValueError as error:
        raise InputError(f"metric={metric!r} cannot be used: {error}") from error
    if not np.isfinite(distances).all():
        row = np.isfinite(distances).sum(axis=1).argmin()
        raise InputError(f"metric={metric!r} is undefined for row {row}.")
    return distances.clip(0, out=distances)


def build_point_space(points: np.ndarray, metric: Any, n_jobs: int | None = 1) -> DenseSpace:
    """Build the space of validated `points`, with shape (n_points, n_features).

    Above `MAX_STORED_POINTS` no matrix is stored, unless the distances are strongly non-metric.
    """
    if len(points) > _MAX_TABLE_POINTS:
        raise InputError(
            f"{len(points):,} points exceed the limit of {_MAX_TABLE_POINTS:,} for a table. Fit a "
            "subsample and transform the other points, or pass a nearest-neighbour graph."
        )
    is_metric = metric in _METRICS_WITH_TRIANGLE_INEQUALITY
    coordinates = points if metric == "euclidean" else None
    if len(points) > MAX_STORED_POINTS:
        # The direct Euclidean kernel reads column-major points: convert once, not for each chunk.
        uses_direct_kernel = metric == "euclidean" and points.shape[1] <= MAX_DIRECT_DIMENSION
        targets = np.asfortranarray(points) if uses_direct_kernel else points

        def compute_rows(indices: Any) -> np.ndarray:
            return compute_pairwise_distances(points[indices], targets, metric)

        space = DenseSpace(compute_rows, is_metric, n_jobs, coordinates)
        if not space.is_strongly_nonmetric():
            return space
        check_matrix_size(len(points))
    matrix = compute_pairwise_distances(points, points, metric)
    return DenseSpace(matrix, is_metric, n_jobs, coordinates)
