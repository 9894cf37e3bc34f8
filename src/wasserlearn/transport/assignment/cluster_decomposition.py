"""Decomposition of an assignment between clouds that each consist of a few tight, distant clusters.

Write x = c + u and y = k + v, where c and k are the centers of the points' clusters. Then

    <x, y> = <c / 2 + u, k> + <c, k / 2 + v> + <u, v>.

The first two terms are plans onto a few centers. If they agree on the number of points between
each pair of clusters, they split the problem into blocks, and the last term is negligible between
blocks. An auction would spend most of its bids on the ties.
"""

from typing import NamedTuple, Self

import numpy as np

from wasserlearn._native.jit import jit_entry
from wasserlearn.transport.measure import DiscreteMeasure
from wasserlearn.transport.refinement import PlanSolver
from wasserlearn.transport.results import convert_to_map
from wasserlearn.transport.tolerances import MAX_RELATIVE_GAP, NEAR_DUPLICATE_TOL

_MAX_CLUSTERS = 32


@jit_entry
def _label_clusters(points: np.ndarray) -> np.ndarray:
    """Return a label for each of standardized `points`, (m, d), by leader clustering.

    A point joins the first cluster whose first point is within `NEAR_DUPLICATE_TOL`. The result is
    empty if there are more than `_MAX_CLUSTERS` clusters.
    """
    labels = np.empty(len(points), np.int64)
    leaders = np.empty(_MAX_CLUSTERS + 1, np.int64)
    cluster_count = 0
    for i in range(len(points)):
        leaders[cluster_count] = i  # a sentinel, which leads a new cluster if no other matches
        for label in range(cluster_count + 1):
            squared_distance = 0.0
            for axis in range(points.shape[1]):
                squared_distance += (points[i, axis] - points[leaders[label], axis]) ** 2
            if squared_distance < NEAR_DUPLICATE_TOL**2:
                break
        labels[i] = label
        cluster_count = max(cluster_count, label + 1)
        if cluster_count > _MAX_CLUSTERS:
            return labels[:0]
    return labels


class _Clustering(NamedTuple):
    labels: np.ndarray  # (m,)
    sizes: np.ndarray  # (n_clusters,)
    centers: np.ndarray  # (n_clusters, d)
    residuals: np.ndarray  # (m, d), each point minus its center

    @classmethod
    def from_labels(cls, points: np.ndarray, labels: np.ndarray) -> Self:
        sizes = np.bincount(labels)
        centers = np.stack([np.bincount(labels, column) / sizes for column in points.T], axis=1)
        return cls(labels, sizes, centers, points - centers[labels])

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.residuals, axis=1).max())


def _assign_to_clusters(
    source: _Clustering, target: _Clustering, solve_plan: PlanSolver
) -> tuple[np.ndarray, float]:
    """Return the cluster of `target` for each point of `source`, and the gap of that plan."""
    plan = solve_plan(
        DiscreteMeasure.from_points(source.centers[source.labels] / 2 + source.residuals),
        DiscreteMeasure.from_points(target.centers, target.sizes),
    )
    return convert_to_map(plan, len(source.labels)), plan.gap


def decompose_by_clusters(
    x: DiscreteMeasure, y: DiscreteMeasure, solve_plan: PlanSolver
) -> tuple[list[tuple[np.ndarray, np.ndarray]], float]:
    """Return each block's rows of `x` and of `y`, and the duality gap that the split adds.

    There are no blocks if a cloud has duplicates or is not clustered, or if the two plans disagree.
    """
    point_count = len(x.cloud)
    x_labels, y_labels = _label_clusters(x.points), _label_clusters(y.points)
    if min(len(x_labels), len(y_labels)) < point_count:
        return [], 0.0
    x_clusters = _Clustering.from_labels(x.points, x_labels)
    y_clusters = _Clustering.from_labels(y.points, y_labels)
    x_destinations, x_gap = _assign_to_clusters(x_clusters, y_clusters, solve_plan)
    y_origins, y_gap = _assign_to_clusters(y_clusters, x_clusters, solve_plan)

    # A block is a pair of clusters, one of each cloud.
    x_block_ids = x_labels * _MAX_CLUSTERS + x_destinations
    y_block_ids = y_origins * _MAX_CLUSTERS + y_labels
    x_order = np.argsort(x_block_ids, kind="stable")
    y_order = np.argsort(y_block_ids, kind="stable")
    if (x_block_ids[x_order] != y_block_ids[y_order]).any():
        return [], 0.0
    boundaries = np.flatnonzero(np.diff(x_block_ids[x_order])) + 1
    blocks = list(zip(np.split(x_order, boundaries), np.split(y_order, boundaries), strict=True))

    # Each point outside the largest block changes <u, v> for at most four pairs, and the squared
    # distance contains that term twice.
    outside_fraction = 1 - max(len(rows) for rows, _ in blocks) / point_count
    gap = x_gap + y_gap + 8 * x_clusters.radius * y_clusters.radius * outside_fraction
    if gap > MAX_RELATIVE_GAP:
        return [], 0.0
    return blocks, gap * x.scale * y.scale
