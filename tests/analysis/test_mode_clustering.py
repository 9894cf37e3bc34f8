"""Each mode of the density is one cluster, and has an honest description."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from wasserlearn.analysis.mode_clustering import fit_mode_clusters
from wasserlearn.analysis.population_names import QUANTILE_LEVELS, describe_populations


def cluster_points(points, rng):
    cloud_indices = np.arange(len(points)) % 10
    clusters = fit_mode_clusters(points, cloud_indices, np.ones(points.shape[1]), rng)
    return clusters.assign_points(points)


@pytest.mark.parametrize(
    ("centers", "sizes"),
    [
        ([[0] * 30], [20_000]),  # pairs of its k-means clusters have valleys
        (6 * np.eye(4, 6), [4000, 2000, 500, 40]),
        ([[0, 0], [8, 0], [16, 0]], [150, 3000, 150]),
    ],
    ids=["one mode in 30-D", "rare mode", "collinear modes"],
)
def test_clusters_equal_the_mixture_components(rng, centers, sizes):
    components = np.repeat(np.arange(len(sizes)), sizes)
    labels = cluster_points(rng.normal(np.array(centers)[components]), rng)

    assert labels.max() + 1 == len(sizes)
    assert adjusted_rand_score(components, labels) > 0.99


def test_two_modes_are_one_population_only_if_no_cloud_has_both(rng):
    noise = rng.normal(size=(2000, 3))
    for is_shifted, expected_count in ((np.arange(2000) % 2, 1), (np.arange(2000) // 1000, 2)):
        labels = cluster_points(noise + np.outer(is_shifted, [7, 0, 0]), rng)
        assert labels.max() + 1 == expected_count


def test_mixture_of_two_types_is_not_described_as_either(rng):
    first, second, third = rng.normal(5 * np.eye(3)[:, None], size=(3, 500, 3))
    populations = first, second, third, np.vstack([first, second])
    quantiles = np.array([np.quantile(points, QUANTILE_LEVELS, axis=0) for points in populations])

    assert describe_populations(quantiles, np.ones(3), "ABC") == [
        "A high",
        "B high",
        "C high",
        "C low",
    ]
