"""Disjoint populations of points, and the gates that partition each. No label is used.

The populations are the points' own types if they have any, and otherwise the modes of their
density. A gate is a k-means cluster within one population, its parent.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from wasserlearn.analysis.mode_clustering import fit_mode_clusters
from wasserlearn.analysis.population_names import QUANTILE_LEVELS, describe_populations
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.seeds import make_rng
from wasserlearn.embedding.kmeans import assign_labels
from wasserlearn.embedding.scaling import compute_scale

_UNTYPED_NAME = "(no type)"
#: A population with the fraction f of all points has this many times the square root of f gates.
_GATE_COUNT = 16
_GATE_START_COUNT = 3
_MAX_GATE_POINTS = 30_000
_MIN_GATE_SIZE = 10  # the mean number of points per cloud


class PooledPoints(NamedTuple):
    """A sample of the points of several clouds.

    Attributes
    ----------
    points : ndarray of shape (n_points, d)
    cloud_indices : int ndarray of shape (n_points,)
    marker_names : sequence of d str
    mean_cloud_size : float
        Before sampling.
    types, type_names : object ndarray, or None
        Each point's type; and all types, including any that the sample lacks.
    """

    points: np.ndarray
    cloud_indices: np.ndarray
    marker_names: Sequence[str]
    mean_cloud_size: float
    types: np.ndarray | None = None
    type_names: np.ndarray | None = None


def _compute_quantiles(points: np.ndarray, labels: np.ndarray, label_count: int) -> np.ndarray:
    """Return the `(label_count, 3, d)` quantiles at `QUANTILE_LEVELS`; NaN for an unused label."""
    quantiles = np.full((label_count, len(QUANTILE_LEVELS), points.shape[1]), np.nan)
    for label in np.unique(labels) if points.size else []:
        quantiles[label] = np.quantile(points[labels == label], QUANTILE_LEVELS, axis=0)
    return quantiles


class Populations:
    """The populations of `pooled` points, and then their gates.

    Attributes
    ----------
    population_count : int
    are_types : bool
    names, descriptions : list of str
    parents : list of int
        Each gate's population, and -1 for a population.
    medians : ndarray of shape (n_populations + n_gates, d)
    marker_names : list of str
    scale : ndarray of shape (d,)
        The divisors that make the markers comparable, as `standardize` selects them.
    """

    @threadpool_limits.wrap(limits=1)  # so that no result depends on the number of cores
    def __init__(self, pooled: PooledPoints, standardize: bool | str, seed: int) -> None:
        points, rng = pooled.points, make_rng(seed, "populations")
        self.marker_names, self._type_names = list(pooled.marker_names), pooled.type_names
        self.are_types = pooled.type_names is not None
        self.scale = (
            compute_scale(Clouds([points]), standardize, None) if points.size else np.ones(0)
        )
        if pooled.type_names is None:
            self._clusters = fit_mode_clusters(points, pooled.cloud_indices, self.scale, rng)
            self.names = [f"P{index + 1}" for index in range(len(self._clusters.centers))]
        else:
            self.names = [name or _UNTYPED_NAME for name in pooled.type_names]
        self.population_count = len(self.names)
        labels = self.assign_populations(points, pooled.types)
        quantiles = _compute_quantiles(points, labels, self.population_count)
        self.descriptions = list(self.names)
        if points.size:
            self.descriptions = describe_populations(quantiles, self.scale, self.marker_names)
        self.parents, self.medians = [-1] * self.population_count, quantiles[:, 1]
        self._overall_medians, self._stds = np.median(points, axis=0), points.std(axis=0)

        self._gate_centers: dict[int, np.ndarray] = {}
        for parent, fraction in enumerate(np.bincount(labels) / len(labels)):
            count = min(
                _GATE_COUNT * fraction**0.5, pooled.mean_cloud_size * fraction / _MIN_GATE_SIZE
            )
            if count >= 2 and points.size:
                members = rng.permutation(points[labels == parent])[:_MAX_GATE_POINTS]
                self._add_gates(parent, members, int(count), rng)

    def _add_gates(
        self, parent: int, members: np.ndarray, count: int, rng: np.random.Generator
    ) -> None:
        offsets = (members - self.medians[parent]) / self.scale
        if (count := min(count, len(np.unique(offsets, axis=0)))) < 2:
            return
        kmeans = KMeans(count, n_init=_GATE_START_COUNT, random_state=rng.integers(2**31))
        centers = kmeans.fit(offsets).cluster_centers_.astype(np.float32)
        self._gate_centers[parent] = centers
        quantiles = _compute_quantiles(members, assign_labels(offsets, centers), len(centers))
        parent_text = self.names[parent] if self.are_types else f"[{self.descriptions[parent]}]"
        suffix = f", within {parent_text}" if self.population_count > 1 else ""
        descriptions = describe_populations(quantiles, self.scale, self.marker_names, high_count=4)
        self.descriptions += [description + suffix for description in descriptions]
        self.names += [f"{self.names[parent]} / {index + 1}" for index in range(len(centers))]
        self.parents += [parent] * len(centers)
        self.medians = np.concatenate([self.medians, quantiles[:, 1]])

    def assign_populations(self, points: np.ndarray, types: np.ndarray | None) -> np.ndarray:
        """Return the population of each point."""
        if self.are_types:
            return pd.Index(self._type_names).get_indexer(types)
        return self._clusters.assign_points(points)

    def assign_gates(self, parent: int, members: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Return the `(n_origins, n_members)` gates of `members`; `parent` if it has no gates.

        For each of the `(n_origins, d)` `origins`, the gates move with the parent's median to it.
        """
        if parent not in self._gate_centers:
            return np.full((len(origins), len(members)), parent)
        median, scale = (
            array.astype(members.dtype) for array in (self.medians[parent], self.scale)
        )
        offsets = ((members - median) / scale).astype(np.float32, copy=False)
        centers = self._gate_centers[parent] + ((origins - median) / scale)[:, None]
        labels = [assign_labels(offsets, moved.astype(np.float32)) for moved in centers]
        return self.parents.index(parent) + np.array(labels)

    def build_table(self, rows: np.ndarray) -> pd.DataFrame:
        """Return `population`, `markers` and `median_<marker>`, indexed by `rows`."""
        text = pd.DataFrame({"population": self.names, "markers": self.descriptions})
        medians = pd.DataFrame(self.medians, columns=self.marker_names).add_prefix("median_")
        return pd.concat([text, medians], axis=1).iloc[rows]

    def build_profiles(self, rows: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
        """Return each `marker`'s `median` in the populations at `rows`, and its z-score `apart`."""
        z_scores = (self.medians - self._overall_medians) / np.maximum(self._stds, 1e-30)
        index = pd.MultiIndex.from_product(
            [names, self.marker_names], names=["population", "marker"]
        )
        columns = {"median": self.medians[rows].ravel(), "apart": z_scores[rows].ravel()}
        return pd.DataFrame(columns, index).reset_index()
