from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist

import wasserlearn as wl
from wasserlearn.embedding.blocks.quantiles import QUANTILE_LEVELS


def test_quantiles_and_abundances_match_brute_force(rng):
    arrays = [rng.normal(size=(size, 3)) for size in (7, 100, 100, 333)]
    clouds = wl.Clouds(arrays, [np.ones(7), rng.integers(1, 5, 100), np.ones(100), rng.random(333)])
    embedding = wl.CloudEmbedding().fit(clouds)
    blocks, block = embedding.transform_blocks(clouds), embedding.get_block("abundances")
    levels, offsets = QUANTILE_LEVELS * (1 - 1e-9), block.partition_offsets_
    for index, (points, weights) in enumerate(map(clouds.get_weighted_points, range(4))):
        expected = np.quantile(points, levels, axis=0, weights=weights, method="inverted_cdf")
        assert np.array_equal(blocks["quantiles"][index], expected.T.ravel())
        for start, stop in pairwise(offsets):
            centers = block.cluster_centers_[start:stop]
            is_used = ~np.isnan(centers[0])
            distances = cdist(block.scale_points(points)[:, is_used], centers[:, is_used])
            expected = np.bincount(distances.argmin(axis=1), weights / weights.sum(), stop - start)
            assert np.allclose(blocks["abundances"][index, start:stop], expected)
