"""Degenerate and ill-conditioned inputs for the transport solvers, for benchmarks and tests."""

import numpy as np

_CLUSTER_COUNT = 5


def make_hard_pairs(
    point_count: int, dimension: int, seed: int
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return named pairs of clouds, each of shape (point_count, dimension)."""
    rng = np.random.default_rng([seed, point_count, dimension])
    shape = (point_count, dimension)
    cluster_centers = 1e3 * rng.normal(size=(_CLUSTER_COUNT, dimension))
    hyperplane_mask = np.arange(dimension) < max(1, dimension - 1)

    def sample_normal() -> np.ndarray:
        return rng.normal(size=shape)

    def sample_anisotropic() -> np.ndarray:
        return sample_normal() @ rng.normal(size=(dimension, dimension))

    def sample_duplicates(distinct_count: int) -> np.ndarray:
        points = sample_normal()
        return points[rng.integers(max(distinct_count, 1), size=point_count) % point_count]

    def sample_lattice() -> np.ndarray:
        side_count = max(2, round(point_count ** (1 / dimension)))
        return rng.integers(side_count, size=shape).astype(float)

    def sample_collinear() -> np.ndarray:
        return sample_normal()[:, :1] * rng.normal(size=dimension)

    def sample_with_outlier() -> np.ndarray:
        points = sample_normal()
        points[0] += 1e6
        return points

    def sample_balanced_clusters() -> np.ndarray:
        return 1e-3 * sample_normal() + cluster_centers[np.arange(point_count) % _CLUSTER_COUNT]

    def sample_unbalanced_clusters() -> np.ndarray:
        return 1e-3 * sample_normal() + rng.choice(cluster_centers, point_count)

    quarter_count = point_count // 4
    return {
        "Gaussian, cube": (sample_normal(), rng.random(shape)),
        "stretched": (sample_anisotropic(), sample_anisotropic()),
        "each point 4 times": (sample_duplicates(quarter_count), sample_duplicates(quarter_count)),
        "10 distinct points": (sample_duplicates(10), sample_duplicates(10)),
        "10 distinct, Gaussian": (sample_duplicates(10), sample_normal()),
        "all equal": (np.ones(shape), sample_normal()),
        "grid": (sample_lattice(), sample_lattice()),
        "flat": (sample_normal() * hyperplane_mask, sample_normal() * hyperplane_mask[::-1]),
        "collinear": (sample_collinear(), sample_collinear()),
        "one outlier": (sample_normal(), sample_with_outlier()),
        "an outlier in both": (sample_with_outlier(), sample_with_outlier()),
        "tight clusters": (sample_balanced_clusters(), sample_balanced_clusters()),
        "uneven clusters": (sample_unbalanced_clusters(), sample_unbalanced_clusters()),
    }
