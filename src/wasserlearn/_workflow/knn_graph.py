"""The k-nearest-neighbor graph of the `laplace` method, built by several jobs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from wasserlearn.data.disk_arrays import get_chunk_slice
from wasserlearn.evaluation.learning_curves import get_paper_k
from wasserlearn.graphs.build import build_knn_adjacency, check_k
from wasserlearn.graphs.chunked_knn import find_chunk_neighbors
from wasserlearn.graphs.pairs import NeighborPairs


def search_chunk(
    features: Any, chunk_index: int, chunk_count: int, max_k: int
) -> dict[str, np.ndarray]:
    """Find the nearest neighbors of one chunk of the rows of `features`, which may be on disk.

    Returns the stored arrays "neighbours" and "distances", of shape (n_queries, k) and nearest
    first, where k = min(max_k, n_clouds - 1). An empty chunk has no arrays.
    """
    query_slice = get_chunk_slice(len(features), chunk_index, chunk_count)
    query_count = query_slice.stop - query_slice.start
    if query_count <= 0:
        return {}
    k = min(max_k, len(features) - 1)
    pairs = find_chunk_neighbors(features, query_slice, k)
    return {
        "neighbours": pairs.targets.reshape(query_count, k),
        "distances": pairs.distances.reshape(query_count, k),
    }


def build_graph(
    search_results: Mapping[str, Any], requested_k: str, kernel: str
) -> tuple[csr_array, int]:
    """Return the weight matrix and its k, from the concatenated results of `search_chunk`.

    `requested_k` is the value of the wildcard: "auto" or an integer, at most the search's `max_k`.
    """
    cloud_count = len(search_results["neighbours"])
    k = get_paper_k(cloud_count) if requested_k == "auto" else int(requested_k)
    k = check_k(k, cloud_count)
    pairs = NeighborPairs(  # [:] reads an array from disk
        queries=np.repeat(np.arange(cloud_count), k),
        targets=search_results["neighbours"][:][:, :k].ravel(),
        distances=search_results["distances"][:][:, :k].ravel(),
    )
    return build_knn_adjacency(pairs, k, kernel), k
