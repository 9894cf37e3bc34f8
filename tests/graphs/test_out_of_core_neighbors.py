"""The chunked nearest-neighbor search over features on disk."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from io_support import copy_to_disk
from scipy.spatial.distance import cdist

from wasserlearn.data.disk_arrays import get_chunk_slice
from wasserlearn.graphs.chunked_knn import find_chunk_neighbors
from wasserlearn.graphs.pairs import concatenate_pairs


@given(seed=st.integers(0, 10**6), chunk_count=st.integers(1, 5), batch_size=st.integers(12, 209))
def test_chunked_neighbors_match_brute_force(seed, chunk_count, batch_size):
    row_count, neighbor_count = 40, 6
    features = np.random.default_rng(seed).integers(4, size=(row_count, 3)).astype(float)
    distances = cdist(features, features)
    np.fill_diagonal(distances, np.inf)
    expected = np.argsort(distances, kind="stable")[:, :neighbor_count]
    disk_features = copy_to_disk(features)
    chunks = [get_chunk_slice(row_count, index, chunk_count) for index in range(chunk_count)]

    pairs = concatenate_pairs(
        [find_chunk_neighbors(disk_features, chunk, neighbor_count, batch_size) for chunk in chunks]
    )

    assert (pairs.targets.reshape(row_count, neighbor_count) == expected).all()
