"""Random spaces, a brute-force solver and a validity check for the POA tests."""

from itertools import combinations, product

import networkx as nx
import numpy as np
from scipy.spatial.distance import pdist, squareform


def make_random_graph(seed, node_count, extra_edge_count):
    """Return a random tree with extra edges and random lengths, and a random measure on it."""
    rng = np.random.default_rng(seed)
    graph = nx.random_labeled_tree(node_count, seed=seed)
    graph.add_edges_from(
        rng.choice(node_count, 2, replace=False).tolist() for _ in range(extra_edge_count)
    )
    nx.set_edge_attributes(graph, {edge: rng.uniform(0.2, 2) for edge in graph.edges}, "weight")
    return graph, rng.dirichlet(np.full(node_count, 3))


def get_edge_constraints(graph):
    """Return the signed incidence matrix, of shape (n_edges, n_nodes), and the edge lengths."""
    incidence = nx.incidence_matrix(graph, oriented=True).T.toarray()
    return incidence, np.array([length for _, _, length in graph.edges(data="weight")])


def compute_max_variance_by_enumeration(graph, mass, previous_components):
    """Return the largest variance over all vertices of the feasible polytope.

    `previous_components` has shape (n_nodes, n_previous).
    """
    incidence, lengths = get_edge_constraints(graph)
    equalities = np.vstack([mass, previous_components.T * mass])
    active_count = len(mass) - len(equalities)
    signs = np.array(list(product([-1, 1], repeat=active_count)))
    max_variance = 0
    for active_edges in map(list, combinations(range(len(incidence)), active_count)):
        system = np.vstack([equalities, incidence[active_edges]])
        if np.linalg.cond(system) < 1e9:
            rhs = np.pad(signs * lengths[active_edges], [(0, 0), (len(equalities), 0)])
            vertices = np.linalg.solve(system, rhs.T).T
            is_feasible = (np.abs(vertices @ incidence.T) <= lengths + 1e-9).all(axis=1)
            max_variance = max(max_variance, (vertices**2 @ mass)[is_feasible].max(initial=0))
    return max_variance


def assert_valid_observables(embedding, distances, mass):
    """Assert that the columns are 1-Lipschitz, centered, orthogonal and sorted by variance."""
    tolerance = 1e-9 * distances.max()
    assert (pdist(embedding, "chebyshev") <= squareform(distances, checks=False) + tolerance).all()
    assert np.abs(mass @ embedding).max() <= tolerance
    covariance = embedding.T * mass @ embedding
    relative_covariance = covariance / covariance[0, 0]
    assert np.allclose(relative_covariance, np.diag(relative_covariance.diagonal()), atol=1e-9)
    assert (np.diff(covariance.diagonal()) <= 0).all()
