"""The radius at which an epsilon graph becomes connected."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wasserlearn.graphs.neighbors import NeighborIndex
from wasserlearn.graphs.pairs import NeighborPairs, concatenate_pairs

_INITIAL_NEIGHBOR_COUNT = 5


def connecting_radius(rows: ArrayLike | NeighborIndex) -> float:
    """Compute the length of the longest edge of the Euclidean minimum spanning tree.

    An epsilon graph on the rows is connected if and only if epsilon exceeds this radius.
    Assumption 6 and Remark 2.1 of [1]_ give the rates at which epsilon may shrink.

    Parameters
    ----------
    rows : array-like of shape (n_samples, n_features), or NeighborIndex
        The points, or a search index over them.

    Returns
    -------
    float
        The radius, which is 0 if all rows are equal.

    Notes
    -----
    This is Boruvka's algorithm, without a dense distance matrix. The shortest edge that leaves a
    component belongs to the tree, so its length is a lower bound on the radius. All pairs found so
    far that are within this bound can then be merged.

    References
    ----------
    .. [1] "Laplace Learning on Wasserstein Space", arXiv:2511.13229.

    Examples
    --------
    >>> connecting_radius([[0], [1], [4]])
    3.0
    """
    index = rows if isinstance(rows, NeighborIndex) else NeighborIndex(rows)
    point_count = len(index.points)
    component_labels = np.arange(point_count)
    radius = search_radius = 0.0
    all_edges = outgoing_edges = index.kneighbors(min(_INITIAL_NEIGHBOR_COUNT, point_count - 1))
    while True:
        shortest_outgoing = np.full(point_count, np.inf)
        np.minimum.at(
            shortest_outgoing, component_labels[outgoing_edges.queries], outgoing_edges.distances
        )
        radius = max(radius, shortest_outgoing.max(initial=0, where=shortest_outgoing < np.inf))
        component_labels = _label_components_within(all_edges, radius, point_count)
        if not component_labels.any():
            return float(radius)
        # With a finite search radius, points in the interior of a component skip most blocks.
        if len(outgoing_edges.queries) and radius:
            search_radius = max(2 * search_radius, 1.5 * radius)
        else:
            search_radius = np.inf
        outgoing_edges = _find_outgoing_edges(index, component_labels, search_radius)
        all_edges = concatenate_pairs([all_edges, outgoing_edges])


def _label_components_within(edges: NeighborPairs, radius: float, point_count: int) -> np.ndarray:
    """Label, from 0, the components of the graph of those `edges` that are at most `radius`."""
    queries, targets, _ = edges.select_pairs(edges.distances <= radius)
    entries = np.ones(len(queries), bool)
    adjacency = coo_array((entries, (queries, targets)), (point_count, point_count))
    return connected_components(adjacency, directed=False)[1].astype(int)


def _find_outgoing_edges(
    index: NeighborIndex, component_labels: np.ndarray, max_distance: float
) -> NeighborPairs:
    """For each point outside the largest component, find the nearest point of another component."""
    query_indices = np.flatnonzero(component_labels != np.bincount(component_labels).argmax())
    groups = (component_labels[query_indices], component_labels)
    edges = index.search_neighbors(index.points[query_indices], 1, max_distance, groups)
    return edges._replace(queries=query_indices[edges.queries])
