"""Exact k-nearest-neighbor search on a feature matrix that does not fit in memory."""

from typing import Any

import numpy as np

from wasserlearn.data.disk_arrays import split_rows
from wasserlearn.graphs.checks import check_features
from wasserlearn.graphs.neighbors import NeighborIndex
from wasserlearn.graphs.pairs import NeighborPairs, concatenate_pairs

_CHUNK_SIZE = 2**26  # matrix entries: 0.5 GB of queries are searched against 0.5 GB of targets


def find_chunk_neighbors(
    features: Any, query_slice: slice, k: int, chunk_size: int = _CHUNK_SIZE
) -> NeighborPairs:
    """Find the `k` nearest other rows of each row in `features[query_slice]`.

    `features` is an array, or an array on disk, of shape (n_samples, n_features). It is read in
    chunks of `chunk_size` entries. The result equals the part of `NeighborIndex.kneighbors` for
    those queries, and its indices refer to the whole matrix.
    """
    row_indices = np.arange(len(features))
    target_chunks = split_rows(len(features), features.shape[1], chunk_size)
    intersections = (
        slice(max(query_slice.start, chunk.start), min(query_slice.stop, chunk.stop))
        for chunk in target_chunks
    )
    query_chunks = [chunk for chunk in intersections if chunk.start < chunk.stop]
    nearest_by_start: dict[int, NeighborPairs] = {}
    for target_chunk in target_chunks:
        index = NeighborIndex(features[target_chunk])
        for query_chunk in query_chunks:
            if query_chunk == target_chunk:
                queries = index.points
            else:
                queries = check_features(features[query_chunk])
            groups = (row_indices[query_chunk], row_indices[target_chunk])  # excludes self-pairs
            query_indices, target_indices, distances = index.search_neighbors(
                queries, k, groups=groups
            )
            pairs = NeighborPairs(
                query_indices + query_chunk.start, target_indices + target_chunk.start, distances
            )
            if query_chunk.start in nearest_by_start:
                pairs = concatenate_pairs([nearest_by_start[query_chunk.start], pairs])
            nearest_by_start[query_chunk.start] = pairs.select_nearest(k)
    return concatenate_pairs(list(nearest_by_start.values()))
