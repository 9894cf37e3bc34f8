"""Graph descriptors, compared with networkx and across node permutations."""

import networkx as nx
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic_shapes import permute_nodes

import wasserlearn as wl
from wasserlearn.descriptors.networks import compute_network_descriptors


def make_labeled_graph(rng):
    graph = nx.gnp_random_graph(15, 0.3, seed=int(rng.integers(10**6)))
    nx.set_node_attributes(graph, dict(enumerate(rng.choice(["C", "N"], 15))), "element")
    return graph


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_clustering_coefficients_match_networkx(seed):
    graph = make_labeled_graph(np.random.default_rng(seed))

    features = compute_network_descriptors(
        wl.read_clouds([graph]), labels=np.array([]), is_scale_sensitive=False
    )

    assert np.allclose(features["clustering"], list(nx.clustering(graph).values()))


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_embedding_ignores_node_order_but_detects_a_removed_edge(seed):
    rng = np.random.default_rng(seed)
    graph = make_labeled_graph(rng)
    modified_graph = graph.copy()
    modified_graph.remove_edge(*next(iter(graph.edges)))
    clouds = wl.read_clouds([graph, permute_nodes(graph, rng), modified_graph])

    embedding = wl.CloudEmbedding(blocks=["subtrees", "quantiles"])
    original, permuted, modified = embedding.fit_transform(clouds)

    assert np.allclose(original, permuted)
    assert not np.allclose(original, modified)
