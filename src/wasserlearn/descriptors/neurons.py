"""Per-node descriptors of neurons and other embedded trees, invariant to rigid motions."""

from typing import NamedTuple

import numpy as np

from wasserlearn._native.jit import jit_entry
from wasserlearn.descriptors.metric import (
    PointFeatures,
    compute_euclidean_descriptors,
    select_every_third,
)

# SWC node types.
_SOMA = 1
_AXON = 2
_APICAL_DENDRITE = 4

# The path length over which a local direction is measured, as a fraction of the mean path length
# to the soma. That is about 10 µm in a cortical neuron.
_CHORD_LENGTH_FRACTION = 0.06
_REGULARIZATION = 1e-3  # relative to a typical length; it keeps logarithms and ratios finite


class Neuron(NamedTuple):
    """The tree structure of a cloud. The field names are keys in stored files."""

    parents: np.ndarray  # (n_nodes,): the index of each node's parent, or -1 for a root
    radii: np.ndarray  # (n_nodes,)
    types: np.ndarray  # (n_nodes,): SWC node types


def compute_segment_lengths(points: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Return the distance from each node to its parent, which is 0 for a root."""
    return np.linalg.norm(points - points[parents], axis=1) * (parents >= 0)


@jit_entry
def get_topological_order(parents: np.ndarray) -> np.ndarray:
    """Return the node indices in breadth-first order, so each node comes after its parent.

    `parents` has shape (n_nodes,). Nodes on a cycle, and their descendants, are omitted. The index
    -1 is a virtual parent of all roots. Invariant: `queue[:tail]` holds the children of all nodes
    in `queue[:head]`.
    """
    node_count = len(parents)
    first_child = np.full(node_count + 1, -1)
    next_sibling = np.full(node_count, -1)
    for node, parent in enumerate(parents):
        next_sibling[node] = first_child[parent]
        first_child[parent] = node
    queue = np.full(node_count + 1, -1)
    head = 0
    tail = 1
    while head < tail:
        child = first_child[queue[head]]
        while child >= 0:
            queue[tail] = child
            tail += 1
            child = next_sibling[child]
        head += 1
    return queue[1:tail]


@jit_entry
def _sum_over_ancestors(values: np.ndarray, parents: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Sum `values` over each node and its ancestors.

    All arrays have shape (n_nodes,). `order` is topological, so a parent's sum is final when read.
    """
    sums = values.copy()
    for node in order:
        if parents[node] >= 0:
            sums[node] += sums[parents[node]]
    return sums


@jit_entry
def _sum_over_subtrees(values: np.ndarray, parents: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Sum `values` over each node and its descendants.

    All arrays have shape (n_nodes,). `order` is topological, so a child's sum is final when read.
    """
    sums = values.copy()
    for node in order[::-1]:
        if parents[node] >= 0:
            sums[parents[node]] += sums[node]
    return sums


@jit_entry
def _find_ancestors(parents: np.ndarray, path_lengths: np.ndarray, distance: float) -> np.ndarray:
    """Return each node's first ancestor at least `distance` away along the tree, or else its root.

    Both arrays have shape (n_nodes,). `path_lengths` are measured from the root, and `parents`
    must have no cycle.
    """
    ancestors = np.empty(len(parents), np.int64)
    for node in range(len(parents)):
        ancestor = node
        while parents[ancestor] >= 0 and path_lengths[node] - path_lengths[ancestor] < distance:
            ancestor = parents[ancestor]
        ancestors[node] = ancestor
    return ancestors


def compute_neuron_descriptors(
    points: np.ndarray, neuron: Neuron, isometry_invariant: bool, is_scale_sensitive: bool
) -> PointFeatures:
    """Compute the descriptors at each node of a neuron.

    With `isometry_invariant`, the descriptors that change when the neuron bends are omitted.
    Without `is_scale_sensitive`, lengths are in units of the mean path length to the soma.
    """
    parents = neuron.parents
    order = get_topological_order(parents)
    segment_lengths = compute_segment_lengths(points, parents)
    total_length = segment_lengths.sum()
    path_lengths = _sum_over_ancestors(segment_lengths, parents, order)
    mean_path_length = segment_lengths @ path_lengths / total_length
    length_scale = 1 if is_scale_sensitive else mean_path_length

    is_soma = neuron.types == _SOMA
    child_counts = np.bincount(parents + 1, minlength=len(parents) + 1)[1:]
    is_branch_point = ((child_counts > 1) & ~is_soma).astype(float)
    # The subtree length is measured from the midpoint of each node's segment.
    subtree_lengths = _sum_over_subtrees(segment_lengths, parents, order) - segment_lengths / 2
    min_radius = _REGULARIZATION * (neuron.radii.max() or length_scale)
    features = {
        "path to soma": path_lengths / length_scale,
        "branch order": _sum_over_ancestors(is_branch_point, parents, order) - is_branch_point,
        "log cable beyond": np.log(
            (subtree_lengths + _REGULARIZATION * total_length) / length_scale
        ),
        "log total cable": np.full(len(points), np.log(total_length / length_scale)),
        "log radius": np.log(np.maximum(neuron.radii, min_radius) / length_scale),
        "apical": (neuron.types == _APICAL_DENDRITE).astype(float),
        "axon": (neuron.types == _AXON).astype(float),
    }
    if isometry_invariant:
        return features

    euclidean = compute_euclidean_descriptors(points, segment_lengths)
    for name, values in select_every_third(euclidean.features).items():
        features[name] = values * euclidean.length_scale / length_scale
    soma_points = points[is_soma] if is_soma.any() else points[order[:1]]
    ancestors = _find_ancestors(parents, path_lengths, _CHORD_LENGTH_FRACTION * mean_path_length)
    return features | _compute_extrinsic_descriptors(
        positions=(points - soma_points.mean(axis=0)) / length_scale,
        weights=segment_lengths / total_length,
        path_lengths=path_lengths / length_scale,
        chords=(points - points[ancestors]) / length_scale,
        arc_lengths=(path_lengths - path_lengths[ancestors]) / length_scale,
    )


def _compute_extrinsic_descriptors(
    positions: np.ndarray,
    weights: np.ndarray,
    path_lengths: np.ndarray,
    chords: np.ndarray,
    arc_lengths: np.ndarray,
) -> PointFeatures:
    """Describe each node's position in the principal axes, and its local direction.

    `positions` are relative to the soma. `chords` are the vectors to each node from a nearby
    ancestor, and `arc_lengths` are the lengths of those paths.
    """
    _, principal_axes = np.linalg.eigh((positions.T * weights) @ positions)
    minor, intermediate, major = (positions @ principal_axes).T
    soma_distances = np.linalg.norm(positions, axis=1)
    epsilon = (_REGULARIZATION * weights) @ path_lengths
    regularized_distances = soma_distances + epsilon
    chord_lengths = np.linalg.norm(chords, axis=1) + epsilon
    return {
        "distance to soma": soma_distances,
        "along the main axis": major * np.sign(weights @ major**3),  # oriented by its skewness
        "across the main axis": np.abs(intermediate),
        "out of the main plane": np.abs(minor),
        "straightness from soma": np.minimum(regularized_distances / (path_lengths + epsilon), 1),
        "local straightness": chord_lengths / (arc_lengths + epsilon),
        "heading outward": (chords * positions).sum(axis=1) / chord_lengths / regularized_distances,
        "heading along": np.abs(chords @ principal_axes[:, -1]) / chord_lengths,
    }
