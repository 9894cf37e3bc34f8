"""The `proven` flags of `wasserstein_graph`, against the full distance matrix."""

import numpy as np
import pytest

import wasserlearn as wl


@pytest.mark.parametrize("center_std", [0, 5])
def test_proven_neighbors_are_the_exact_nearest_neighbors(rng, center_std):
    sizes = rng.integers(8, 14, 40)
    clouds = [rng.normal(size=(size, 2)) + center_std * rng.normal(size=2) for size in sizes]
    distances = wl.wasserstein_distances(clouds)
    expected = np.argsort(distances)[:, 1:4]

    approximate = wl.wasserstein_graph(clouds, 3, candidates=3)
    exact = wl.wasserstein_graph(clouds, 3, prove=True)

    neighbor_distances = np.take_along_axis(distances, approximate.neighbours, axis=1)
    assert np.allclose(approximate.distances, neighbor_distances)
    assert (approximate.neighbours == expected)[approximate.proven].all()
    if center_std:
        assert approximate.proven.any()
    else:
        assert not approximate.proven.all()
    assert exact.proven.all()
    assert np.array_equal(exact.neighbours, expected)
    assert (exact.graph != exact.graph.T).nnz == 0
