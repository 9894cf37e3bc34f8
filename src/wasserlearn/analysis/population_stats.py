"""The size and the marker levels of each population in each cloud."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wasserlearn._native.parallel import thread_map
from wasserlearn.analysis.populations import PooledPoints, Populations
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.seeds import make_rng
from wasserlearn.embedding.sampling import select_training_sample
from wasserlearn.embedding.scaling import warn_if_already_transformed

_POOLED_POINT_COUNT = 200_000  # a population of 0.1% in half of the clouds has 100 points
_MIN_CANDIDATE_COUNT = 400  # of each cloud's points, from which the pooled ones are drawn


class PopulationOptions(NamedTuple):
    """The parameters of `compare_groups` that do not concern the study design."""

    arcsinh: float | None
    standardize: bool | str
    n_jobs: int | None
    seed: int

    def transform_points(self, points: np.ndarray) -> np.ndarray:
        """Apply `arcsinh`, if it is set."""
        return np.arcsinh(points / self.arcsinh) if self.arcsinh else points


class PopulationStats(NamedTuple):
    """The populations and gates of some clouds. A weighted point counts its weight over the mean.

    Attributes
    ----------
    populations : Populations
    counts : ndarray of shape (n_clouds, n_populations + n_gates)
    aligned_counts : ndarray of shape (n_clouds, n_populations + n_gates)
        The counts if the gates follow their parent's median in each cloud.
    medians : ndarray of shape (n_clouds, n_populations, d)
        NaN where a cloud lacks the population.
    point_labels : int ndarray of shape (n_points,)
        Each point's gate, or its population if that has no gates.
    """

    populations: Populations
    counts: np.ndarray
    aligned_counts: np.ndarray
    medians: np.ndarray
    point_labels: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        """The counts as fractions of their clouds."""
        totals = self.counts[:, : self.populations.population_count].sum(axis=1, keepdims=True)
        return self.counts / totals

    def select_clouds(self, indices: np.ndarray) -> "PopulationStats":
        """Return the counts and medians of the clouds at `indices`, without `point_labels`."""
        arrays = (array[indices] for array in (self.counts, self.aligned_counts, self.medians))
        counts, aligned_counts, medians = arrays
        return PopulationStats(
            self.populations, counts, aligned_counts, medians, self.point_labels[:0]
        )

    @property
    def point_populations(self) -> np.ndarray:
        """Each point's population."""
        parents = np.array(self.populations.parents)
        return np.where(parents < 0, np.arange(len(parents)), parents)[self.point_labels]


def build_point_index(clouds: Clouds) -> pd.DataFrame:
    """Return each point's cloud `name`, and its `row` in its source, counted from 1."""
    cloud_indices = np.repeat(np.arange(len(clouds)), clouds.sizes)
    names = pd.Categorical.from_codes(cloud_indices, clouds.names)
    return pd.DataFrame({"name": names, "row": clouds.get_source_rows() + 1})


def _pool_points(clouds: Clouds, options: PopulationOptions) -> PooledPoints:
    """Draw about equally many points from each cloud, by weight and without replacement."""
    max_points = max(4 * _POOLED_POINT_COUNT // len(clouds), _MIN_CANDIDATE_COUNT)
    candidates = clouds.subsample_points(max_points, options.seed, seed_by_name=False)
    sample = select_training_sample(candidates, None, options.n_jobs, options.seed)
    warn_if_already_transformed(sample, options.arcsinh)
    cloud_indices = np.repeat(np.arange(len(sample)), sample.sizes)
    weights = np.ones(len(cloud_indices)) if sample.point_weights is None else sample.point_weights
    divisors = np.maximum(
        np.bincount(cloud_indices, weights) * len(sample) / _POOLED_POINT_COUNT,
        np.maximum.reduceat(weights, sample.offsets[:-1]),
    )
    draws = make_rng(options.seed, "pooled points").random(len(weights))
    rows = np.flatnonzero(draws * divisors[cloud_indices] < weights)
    pooled = PooledPoints(
        options.transform_points(sample.points[rows].astype(float)),
        cloud_indices[rows],
        clouds.feature_names or [f"x{axis + 1}" for axis in range(clouds.dimension)],
        clouds.sizes.mean(),
    )
    if clouds.point_types is None:
        return pooled
    type_names = np.array(sorted(set(clouds.point_types)), object)
    return pooled._replace(types=sample.point_types[rows], type_names=type_names)


def _compute_medians(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if weights.min() < weights.max():
        return np.quantile(points, 0.5, axis=0, weights=weights, method="inverted_cdf")
    columns = points.T.copy()
    columns.sort()  # vectorized, and so faster than the selection in np.median
    return columns[:, [(len(points) - 1) // 2, len(points) // 2]].mean(axis=1)


def _count_cloud(populations: Populations, cloud: Clouds, options: PopulationOptions) -> tuple:
    """Return the rows of `PopulationStats` for a single `cloud`."""
    points = options.transform_points(cloud[0])
    weights = np.ones(len(points)) if cloud.point_weights is None else cloud.point_weights
    weights = weights / weights[weights > 0].mean()
    parents = populations.assign_populations(points, cloud.point_types)
    labels = np.array([parents, parents])  # with fixed gates, and with aligned ones
    medians = np.full((populations.population_count, cloud.dimension), np.nan)
    for parent in np.flatnonzero(np.bincount(parents, weights)).tolist():
        rows = np.flatnonzero(parents == parent)
        members = points.take(rows, axis=0)
        medians[parent] = _compute_medians(members, weights[rows])
        origins = np.array([populations.medians[parent], medians[parent]])
        labels[:, rows] = populations.assign_gates(parent, members, origins)
    counts = np.array([np.bincount(row, weights, len(populations.names)) for row in labels])
    counts[:, : len(medians)] = np.bincount(parents, weights, len(medians))
    return *counts, medians, labels[0].astype(np.min_scalar_type(len(populations.names)))


def compute_population_stats(
    clouds: Clouds, options: PopulationOptions, progress: bool = False
) -> PopulationStats:
    """Find the populations of `clouds`, and measure them in each cloud."""
    populations = Populations(_pool_points(clouds, options), options.standardize, options.seed)
    results = thread_map(
        lambda index: _count_cloud(populations, clouds[index : index + 1], options),
        range(len(clouds)),
        options.n_jobs,
        "Populations" if progress else None,
    )
    counts, aligned_counts, medians, labels = zip(*results, strict=True)
    return PopulationStats(
        populations,
        np.array(counts),
        np.array(aligned_counts),
        np.array(medians),
        np.concatenate(labels),
    )
