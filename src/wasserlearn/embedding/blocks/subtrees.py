"""The block of Weisfeiler-Lehman subtree counts (Shervashidze and others, 2011)."""

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.kinds.graph import GraphKind
from wasserlearn.descriptors.networks import concatenate_networks, hash_labels
from wasserlearn.embedding.blocks.base import Block
from wasserlearn.embedding.pose import PoseNormalizer

_MAX_DEPTH = 5
_BUCKET_COUNT = 2048  # signed feature hashing, so that no vocabulary of subtrees is stored
_HASH_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9)


def _mix_bits(values: np.ndarray) -> np.ndarray:
    """Hash uint64 values by multiply-xorshift rounds."""
    for multiplier in _HASH_MULTIPLIERS:
        values = (values + np.uint64(1)) * np.uint64(multiplier)
        values ^= values >> np.uint64(31)
    return values


class SubtreeBlock(Block):
    """The square roots of a graph's subtree counts, hashed into buckets, with unit norm."""

    view_count = 1
    linear_transform = "values"

    def is_applicable(self, pose_normalizer: PoseNormalizer) -> bool:
        return isinstance(pose_normalizer.kind, GraphKind)

    def transform(self, clouds: Clouds) -> np.ndarray:
        edges, edge_labels, node_labels = concatenate_networks(clouds)
        graph_indices = np.repeat(np.arange(len(clouds), dtype=np.uint64), clouds.sizes)
        subtree_hashes = _mix_bits(hash_labels(node_labels))
        features = np.zeros((len(clouds), _BUCKET_COUNT))
        for _ in range(_MAX_DEPTH + 1):
            # Adding the graph's index to the hash counts each subtree separately in each graph.
            _, node_indices, counts = np.unique(
                subtree_hashes + graph_indices, return_index=True, return_counts=True
            )
            unique_hashes = subtree_hashes[node_indices]
            signs = np.where(unique_hashes >> np.uint64(63), -1, 1)
            buckets = unique_hashes % _BUCKET_COUNT
            np.add.at(features, (graph_indices[node_indices], buckets), signs * np.sqrt(counts))

            # Relabel each node by the multiset of its neighbors, as a sum of their hashes.
            neighbor_hashes = subtree_hashes[edges[:, ::-1]]
            messages = _mix_bits(neighbor_hashes + edge_labels[:, None] + np.uint64(1))
            np.add.at(subtree_hashes, edges, messages)
            subtree_hashes = _mix_bits(subtree_hashes)
        return features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1)

    def get_feature_names_out(self, input_features: list[str]) -> list[str]:
        return [f"bucket {index}" for index in range(_BUCKET_COUNT)]
