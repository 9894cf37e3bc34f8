"""Population statistics of a model's fitted clouds, estimated from what the model stores."""

from typing import cast

import numpy as np

from wasserlearn.analysis.population_stats import PopulationStats
from wasserlearn.analysis.populations import PooledPoints, Populations
from wasserlearn.embedding.blocks.abundances import AbundanceBlock
from wasserlearn.embedding.blocks.base import Blocks
from wasserlearn.embedding.blocks.point_types import TypeShareBlock
from wasserlearn.embedding.cloud_embedding import CloudEmbedding

_DEFAULT_CLOUD_SIZE = 1000  # format 1 did not store the sizes


def _estimate_type_shares(
    embedding: CloudEmbedding, shares: np.ndarray, seed: int
) -> tuple[Populations, np.ndarray]:
    names = embedding.pose_normalizer_.type_names
    pooled = PooledPoints(np.empty((len(names), 0)), np.arange(len(names)), [], 0, names, names)
    return Populations(pooled, False, seed), shares


def _estimate_cluster_shares(
    embedding: CloudEmbedding, name: str, shares: np.ndarray, mean_size: float, seed: int
) -> tuple[Populations, np.ndarray]:
    """Cluster the block's training points, and distribute its finest partition's `shares`."""
    block = cast(AbundanceBlock, embedding.get_block(name))
    # The points were drawn with replacement, equally many from each cloud in turn.
    scaled_points, rows = np.unique(block.training_points_, axis=0, return_index=True)
    points = (scaled_points * block.scale_ + block.mean_) * embedding.spreads_
    cloud_indices = rows * len(shares) // len(block.training_points_)
    pooled = PooledPoints(points, cloud_indices, embedding.preprocessed_names, mean_size)
    populations = Populations(pooled, embedding.standardize, seed)

    cells = block.assign_clusters(scaled_points)[np.diff(block.partition_offsets_).argmax()]
    parents = populations.assign_populations(points, None)
    membership = np.zeros((len(points), len(populations.names)))
    for parent in np.unique(parents).tolist():
        members = np.flatnonzero(parents == parent)
        membership[members, parent] = 1
        gates = populations.assign_gates(parent, points[members], populations.medians[[parent]])
        membership[members, gates[0]] = 1
    occupied = np.unique(cells)
    fractions = np.array([membership[cells == cell].mean(axis=0) for cell in occupied])
    return populations, shares[:, occupied] @ fractions


def estimate_population_stats(
    embedding: CloudEmbedding, blocks: Blocks, sizes: np.ndarray, seed: int
) -> PopulationStats:
    """Estimate the counts from the fitted clouds' feature `blocks`. The medians are unknown."""
    sizes = np.where(sizes, sizes, _DEFAULT_CLOUD_SIZE)
    if name := embedding.find_block(TypeShareBlock):
        populations, shares = _estimate_type_shares(embedding, blocks[name], seed)
    else:
        name = cast(str, embedding.find_block(AbundanceBlock))
        populations, shares = _estimate_cluster_shares(
            embedding, name, blocks[name], sizes.mean(), seed
        )
    counts = shares * sizes[:, None]
    shape = len(sizes), populations.population_count, len(populations.marker_names)
    return PopulationStats(
        populations, counts, counts, np.broadcast_to(np.nan, shape), np.empty(0, int)
    )
