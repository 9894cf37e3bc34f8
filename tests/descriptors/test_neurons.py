"""Neuron descriptors, compared with networkx."""

import networkx as nx
import numpy as np
from synthetic_shapes import format_swc, make_neuron, write_numbered_files

import wasserlearn as wl
from wasserlearn.descriptors.neurons import compute_neuron_descriptors


def test_path_lengths_and_branch_orders_match_networkx(rng, tmp_path):
    records = make_neuron("bushy", rng)
    positions = records[:, 2:5]
    tree = nx.DiGraph()
    for node, parent in enumerate(records[1:, 6].astype(int) - 1, start=1):
        tree.add_edge(parent, node, weight=np.linalg.norm(positions[node] - positions[parent]))
    path_lengths, paths = nx.single_source_dijkstra(tree, 0)
    nodes = range(len(records))
    expected_branch_orders = [
        sum(tree.out_degree[ancestor] > 1 for ancestor in paths[node][1:-1]) for node in nodes
    ]

    clouds = wl.read_clouds(write_numbered_files(tmp_path / "swc", [format_swc(records)], ".swc"))
    features = compute_neuron_descriptors(
        clouds[0], clouds.topologies[0], isometry_invariant=False, is_scale_sensitive=True
    )

    assert np.allclose(features["path to soma"], [path_lengths[node] for node in nodes])
    assert (features["branch order"] == expected_branch_orders).all()
    assert np.isclose(clouds.weights[0].sum(), tree.size("weight"))
