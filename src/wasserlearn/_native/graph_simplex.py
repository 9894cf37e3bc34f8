"""Arcs and an initial basis for the network simplex method, from an undirected SciPy graph."""

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from wasserlearn._native.network_simplex import Arcs, Tree, build_tree


def build_edge_arcs(graph: csr_array, spare_count: int = 0) -> Arcs:
    """Return an undirected arc for each edge of a symmetric (n, n) matrix of costs.

    The arcs are shuffled with a fixed seed, so that each pricing block samples the whole graph.
    They are followed by `spare_count` arcs of infinite cost, which the caller may overwrite.
    """
    edges = triu(graph)
    order = np.random.default_rng(0).permutation(edges.nnz)
    tails, heads = (
        np.pad(nodes[order].astype(np.uint32), (0, spare_count)) for nodes in edges.coords
    )
    costs = np.append(edges.data[order], np.full(spare_count, np.inf))
    return Arcs(tails, heads, costs, is_undirected=True)


def build_initial_basis(graph: csr_array, potentials: np.ndarray) -> Tree:
    """Return the spanning tree of the edges with the least relative slack under `potentials`.

    `graph` is a connected symmetric (n, n) matrix of costs, and `potentials`, (n,), is an estimate.
    """
    edges = triu(graph)
    root = np.abs(potentials).argmin()
    differences = np.abs(potentials[edges.row] - potentials[edges.col])
    slacks = 1 + edges.data / (edges.data + differences + 1e-300)  # SciPy ignores a zero weight
    tree = minimum_spanning_tree(csr_array((slacks, (edges.row, edges.col)), graph.shape))
    parents = breadth_first_order(tree, root, directed=False)[1].astype(np.int64)
    parents[root] = root
    return build_tree(parents, graph[np.arange(len(parents)), parents], root)
