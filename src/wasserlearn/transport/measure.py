"""A weighted cloud as the solvers take it: deduplicated and standardized."""

from typing import NamedTuple, Self

import numpy as np

from wasserlearn._native.jit import jit_entry, jit_inline_no_alloc, jit_internal
from wasserlearn.transport.tolerances import COLLINEARITY_TOL, MASS_RTOL

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio


@jit_internal
def standardize_points(
    cloud: np.ndarray, indices: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return `cloud[indices]`, (m, d), centered and scaled to unit total variance, and its scale.

    `weights`, (m,), sums to 1. The scale is the standard deviation, and 0 if all points coincide.
    """
    point_count = len(indices)
    dimension = cloud.shape[1]
    heaviest = 0
    for i in range(point_count):
        heaviest = i if weights[i] > weights[heaviest] else heaviest
    origin = cloud[indices[heaviest]]  # differences from it are exact even under a large offset

    points = np.empty((point_count, dimension))
    center = np.full(dimension, 0.0)
    for i in range(point_count):
        for axis in range(dimension):
            points[i, axis] = cloud[indices[i], axis] - origin[axis]
            center[axis] += weights[i] * points[i, axis]
    variance = 0.0
    for i in range(point_count):
        squared_norm = 0.0
        for axis in range(dimension):
            points[i, axis] -= center[axis]
            squared_norm += points[i, axis] ** 2
        variance += weights[i] * squared_norm

    inverse_scale = 1 / np.sqrt(variance) if variance else 0.0
    coordinates = points.reshape(-1)
    for i in range(len(coordinates)):
        coordinates[i] *= inverse_scale
    return points, np.sqrt(variance)


@jit_inline_no_alloc
def _link_duplicates(
    points: np.ndarray,
    hash_table: np.ndarray,
    unique_indices: np.ndarray,
    next_duplicate: np.ndarray,
) -> int:
    """Fill `unique_indices` and `next_duplicate`, and return the number of distinct `points`.

    `points` is (m, d). `hash_table`, (2 m,), starts as -1; it holds the latest row of each distinct
    point, with linear probing. Points are equal if their bits are.
    """
    bits = points.view(np.uint64)
    dimension = points.shape[1]
    unique_count = 0
    for row in range(len(points)):
        key = np.uint64(0)
        for axis in range(dimension):
            key = (key ^ (key >> np.uint64(29)) ^ bits[row, axis]) * _HASH_MULTIPLIER
        bucket = int(np.int64(key >> np.uint64(33))) % len(hash_table)
        while hash_table[bucket] >= 0:
            axis = 0
            while axis < dimension and bits[hash_table[bucket], axis] == bits[row, axis]:
                axis += 1
            if axis == dimension:
                next_duplicate[hash_table[bucket]] = row
                break
            bucket = bucket + 1 if bucket + 1 < len(hash_table) else 0
        unique_indices[unique_count] = row
        unique_count += hash_table[bucket] < 0
        hash_table[bucket] = row
        next_duplicate[row] = -1
    return unique_count


@jit_inline_no_alloc
def _find_collinear_endpoint(points: np.ndarray) -> int:
    """Return the outermost of centered `points`, (m, d), if they are collinear; otherwise -1."""
    main_axis = 0
    for axis in range(points.shape[1]):
        extent = abs(points[0, axis] - points[-1, axis])
        if extent > abs(points[0, main_axis] - points[-1, main_axis]):
            main_axis = axis
    endpoint = 0
    for i in range(len(points)):
        endpoint = i if abs(points[i, main_axis]) > abs(points[endpoint, main_axis]) else endpoint
    end_coordinate = points[endpoint, main_axis]
    for i in range(len(points)):
        ratio = points[i, main_axis] / end_coordinate if end_coordinate else 0.0
        for axis in range(points.shape[1]):
            if abs(points[i, axis] - ratio * points[endpoint, axis]) > COLLINEARITY_TOL:
                return -1
    return endpoint


@jit_entry
def deduplicate_points(
    cloud: np.ndarray, cloud_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray, np.ndarray, int]:
    """Return the fields of a `DiscreteMeasure` from `points` on, given its first two."""
    unique_indices = np.empty(len(cloud) + 1, np.int64)
    next_duplicate = np.empty(len(cloud), np.int64)
    hash_table = np.full(2 * len(cloud), -1)
    unique_count = _link_duplicates(cloud, hash_table, unique_indices, next_duplicate)
    unique_indices = unique_indices[:unique_count]
    weights = np.full(unique_count, 0.0)
    for point, row in enumerate(unique_indices):
        while row >= 0:
            weights[point] += cloud_weights[row]
            row = next_duplicate[row]
    points, scale = standardize_points(cloud, unique_indices, weights)
    return points, weights, scale, unique_indices, next_duplicate, _find_collinear_endpoint(points)


@jit_entry
def _split_among_duplicates(
    point_indices: np.ndarray,
    masses: np.ndarray,
    unique_indices: np.ndarray,
    next_duplicate: np.ndarray,
    cloud_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split arcs among the duplicates of their points, filling one duplicate after another.

    `point_indices` and `masses` are (n_arcs,). Returns each new arc's original arc, its row in the
    cloud and its mass. Each row receives its weight; a point's last row absorbs rounding errors.
    """
    max_arc_count = len(point_indices) + len(cloud_weights)
    original_arcs = np.empty(max_arc_count, np.int64)
    rows = np.empty(max_arc_count, np.int64)
    new_masses = np.empty(max_arc_count)
    current_rows = unique_indices.copy()
    capacities = cloud_weights.copy()
    arc_count = 0
    for arc, point in enumerate(point_indices):
        remaining_mass = masses[arc]
        while remaining_mass > MASS_RTOL * masses[arc]:
            row = current_rows[point]
            is_last = next_duplicate[row] < 0
            mass = remaining_mass if is_last else min(remaining_mass, capacities[row])
            original_arcs[arc_count] = arc
            rows[arc_count] = row
            new_masses[arc_count] = mass
            arc_count += 1
            remaining_mass -= mass
            capacities[row] -= mass
            if not is_last and capacities[row] <= MASS_RTOL * cloud_weights[row]:
                current_rows[point] = next_duplicate[row]
    return original_arcs[:arc_count], rows[:arc_count], new_masses[:arc_count]


class DiscreteMeasure(NamedTuple):
    """A probability measure on m points, of which u are distinct."""

    cloud: np.ndarray  # (m, d), the original points
    cloud_weights: np.ndarray  # (m,), positive, with sum 1
    points: np.ndarray  # (u, d), the distinct points, centered and divided by `scale`
    weights: np.ndarray  # (u,)
    scale: float  # the square root of the total variance
    unique_indices: np.ndarray  # (u,), the first row of `cloud` for each of `points`
    next_duplicate: np.ndarray  # (m,), the next row that is equal to each row, or -1
    collinear_endpoint: int  # the outermost of `points` if they are collinear; otherwise -1

    @classmethod
    def from_points(cls, cloud: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """Build the measure of finite points with positive `weights`, uniform by default."""
        if not (cloud.dtype == float and cloud.flags.carray):  # compile for one array type only
            cloud = np.array(cloud, float, order="C")
        if weights is None:
            weights = np.ones(len(cloud))
        weights = weights / np.add.reduce(weights)
        return cls(cloud, weights, *deduplicate_points(cloud, weights))

    @property
    def is_collinear(self) -> bool:
        return self.collinear_endpoint >= 0

    def expand_duplicates(
        self, point_indices: np.ndarray, other_indices: np.ndarray, masses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Convert arcs that start at rows of `points` to arcs that start at rows of `cloud`."""
        if len(self.points) == len(self.cloud):
            return point_indices, other_indices, masses
        original_arcs, rows, new_masses = _split_among_duplicates(
            point_indices, masses, self.unique_indices, self.next_duplicate, self.cloud_weights
        )
        return rows, other_indices[original_arcs], new_masses
