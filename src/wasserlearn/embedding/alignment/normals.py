"""Estimation of surface normals from the scatter matrix of each point's nearest neighbors.

Neighbors are searched in a kd-tree, for the `LANES` points of one leaf at once. The tree is an
implicit binary heap: node n has the children 2n and 2n + 1, and the second half of the nodes are
leaves. In the kernels, `coordinates` is `(3, n_padded)` in kd order, `queries` is a tuple of three
SIMD vectors (x, y and z of one leaf), and `boxes` is `(n_nodes, 3, 2)`: lower and upper bounds.
"""

from typing import Any

import numpy as np

from wasserlearn._native import simd
from wasserlearn._native.jit import jit_entry, jit_inline_no_alloc
from wasserlearn._native.simd import LANES
from wasserlearn.transport.kd_order import compute_kd_order

_NEIGHBOR_COUNT = 10  # including the point itself
_RELATIVE_RIDGE = 1e-3  # of the scatter matrix's trace
_ABSOLUTE_RIDGE = 1e-30
_MAX_STACK_DEPTH = 128
#: The position of each entry of a symmetric 3 x 3 matrix in the order xx, yy, zz, yz, zx, xy.
_VOIGT_INDICES = np.array([[0, 5, 4], [5, 1, 3], [4, 3, 2]])


@jit_inline_no_alloc
def _compute_bounding_boxes(coordinates: np.ndarray, boxes: np.ndarray) -> None:
    """Grow `boxes`, which start empty, until each contains all points below its node."""
    leaf_count = len(boxes) // 2
    for point in range(coordinates.shape[1]):
        node = leaf_count + point // LANES
        for axis in range(3):
            boxes[node, axis, 0] = min(boxes[node, axis, 0], coordinates[axis, point])
            boxes[node, axis, 1] = max(boxes[node, axis, 1], coordinates[axis, point])
    for node in range(leaf_count - 1, 0, -1):
        for axis in range(3):
            boxes[node, axis, 0] = min(boxes[2 * node, axis, 0], boxes[2 * node + 1, axis, 0])
            boxes[node, axis, 1] = max(boxes[2 * node, axis, 1], boxes[2 * node + 1, axis, 1])


@jit_inline_no_alloc
def _compute_displacements(
    queries: Any, coordinates: np.ndarray, point: int
) -> tuple[Any, Any, Any, Any]:
    """Return dx, dy, dz and the squared distance from each query to one point."""
    index = np.uint64(point)
    dx = simd.splat(coordinates[0, index]) - queries[0]
    dy = simd.splat(coordinates[1, index]) - queries[1]
    dz = simd.splat(coordinates[2, index]) - queries[2]
    return dx, dy, dz, dx * dx + dy * dy + dz * dz


@jit_inline_no_alloc
def _compute_squared_gap(values: Any, box: np.ndarray, axis: int) -> Any:
    """Return the squared distance from each lane of `values` to the interval `box[axis]`."""
    gap = simd.maximum(simd.splat(box[axis, 0]) - values, values - simd.splat(box[axis, 1]))
    gap = simd.maximum(gap, simd.splat(0.0))
    return gap * gap


@jit_inline_no_alloc
def _search_neighbors(
    queries: Any,
    leaf: int,
    coordinates: np.ndarray,
    point_count: int,
    boxes: np.ndarray,
    nearest_distances: np.ndarray,
    stack: np.ndarray,
    candidates: np.ndarray,
) -> int:
    """Find the squared distances from the points of `leaf` to their k nearest neighbors.

    `nearest_distances` is `(k, LANES)` and starts at infinity; each of its columns stays sorted.
    Every point that ever entered it is appended to `candidates`, which is therefore a superset of
    the neighbors. Returns the number of candidates.
    """
    leaf_count = len(boxes) // 2
    kth_offset = nearest_distances.size - LANES
    candidate_count = 0
    top = 0
    while leaf_count >> top > 1:  # push the siblings of the leaf's ancestors, the nearest last
        top += 1
        stack[top - 1] = (leaf_count + leaf) // (leaf_count >> top) ^ 1
    stack[top] = leaf_count + leaf
    while top >= 0:
        node = stack[top]
        top -= 1
        box = boxes[node]
        box_distances = (
            _compute_squared_gap(queries[0], box, 0)
            + _compute_squared_gap(queries[1], box, 1)
            + _compute_squared_gap(queries[2], box, 2)
        )
        if not simd.mask_greater(simd.load(nearest_distances, kth_offset), box_distances):
            continue
        if node < leaf_count:
            stack[top + 1] = 2 * node
            stack[top + 2] = 2 * node + 1
            top += 2
            continue
        first_point = (node - leaf_count) * LANES
        for point in range(first_point, min(first_point + LANES, point_count)):
            candidates[candidate_count] = point
            distances = _compute_displacements(queries, coordinates, point)[3]
            if simd.mask_greater(simd.load(nearest_distances, kth_offset), distances):
                candidate_count += 1
                for offset in range(0, nearest_distances.size, LANES):  # sorted insertion
                    previous = simd.load(nearest_distances, offset)
                    simd.store(nearest_distances, offset, simd.minimum(previous, distances))
                    distances = simd.maximum(previous, distances)
    return candidate_count


@jit_inline_no_alloc
def _compute_scatter(
    queries: Any, coordinates: np.ndarray, candidates: np.ndarray, nearest_distances: np.ndarray
) -> Any:
    """Return xx, yy, zz, yz, zx and xy of the scatter matrix of each query's k nearest neighbors.

    `nearest_distances` is `(k, LANES)`. Exactly k of `candidates` are used in each lane: of those
    tied at the k-th distance, the first ones.
    """
    zero = simd.splat(0.0)
    one = simd.splat(1.0)
    kth_distance = simd.load(nearest_distances, nearest_distances.size - LANES)
    remaining_ties = x = y = z = xx = yy = zz = yz = zx = xy = zero
    for offset in range(0, nearest_distances.size, LANES):
        distances = simd.load(nearest_distances, offset)
        remaining_ties += simd.select_greater(kth_distance, distances, zero, one)
    for point in candidates:
        dx, dy, dz, distances = _compute_displacements(queries, coordinates, point)
        tie_mask = simd.select_greater(
            distances, kth_distance, zero, simd.minimum(remaining_ties, one)
        )
        mask = simd.select_greater(kth_distance, distances, one, tie_mask)
        remaining_ties = remaining_ties - simd.select_greater(
            kth_distance, distances, zero, tie_mask
        )
        dx, dy, dz = mask * dx, mask * dy, mask * dz
        x, y, z = x + dx, y + dy, z + dz
        xx, yy, zz = xx + dx * dx, yy + dy * dy, zz + dz * dz
        yz, zx, xy = yz + dy * dz, zx + dz * dx, xy + dx * dy
    inverse_count = simd.splat(1 / len(nearest_distances))
    mean_x, mean_y, mean_z = inverse_count * x, inverse_count * y, inverse_count * z
    xx, yy, zz = xx - mean_x * x, yy - mean_y * y, zz - mean_z * z
    yz, zx, xy = yz - mean_y * z, zx - mean_z * x, xy - mean_x * y
    return xx, yy, zz, yz, zx, xy


@jit_entry
def _compute_scatter_adjugates(coordinates: np.ndarray, point_count: int) -> np.ndarray:
    """Return the adjugate, a multiple of the inverse, of each point's regularized scatter matrix.

    `coordinates` is `(3, n_padded)`, where `n_padded` is a multiple of `LANES` and the columns from
    `point_count` on repeat the last point. The result is `(6, n_padded)`: xx, yy, zz, yz, zx, xy.
    """
    padded_count = coordinates.shape[1]
    leaf_count = 1
    while leaf_count * LANES < padded_count:
        leaf_count *= 2
    boxes = np.empty((2 * leaf_count, 3, 2))
    boxes[:, :, 0] = np.inf
    boxes[:, :, 1] = -np.inf
    _compute_bounding_boxes(coordinates, boxes)

    nearest_distances = np.empty((min(_NEIGHBOR_COUNT, point_count), LANES))
    stack = np.empty(_MAX_STACK_DEPTH, np.int64)
    candidates = np.empty(padded_count, np.int64)
    adjugates = np.empty((6, padded_count))
    for start in range(0, padded_count, LANES):
        queries = (
            simd.load(coordinates, start),
            simd.load(coordinates, padded_count + start),
            simd.load(coordinates, 2 * padded_count + start),
        )
        nearest_distances[:] = np.inf
        leaf = start // LANES
        candidate_count = _search_neighbors(
            queries, leaf, coordinates, point_count, boxes, nearest_distances, stack, candidates
        )
        xx, yy, zz, yz, zx, xy = _compute_scatter(
            queries, coordinates, candidates[:candidate_count], nearest_distances
        )
        ridge = simd.splat(_RELATIVE_RIDGE) * (xx + yy + zz) + simd.splat(_ABSOLUTE_RIDGE)
        xx, yy, zz = xx + ridge, yy + ridge, zz + ridge
        simd.store(adjugates, start, yy * zz - yz * yz)
        simd.store(adjugates, padded_count + start, zz * xx - zx * zx)
        simd.store(adjugates, 2 * padded_count + start, xx * yy - xy * xy)
        simd.store(adjugates, 3 * padded_count + start, zx * xy - xx * yz)
        simd.store(adjugates, 4 * padded_count + start, xy * yz - yy * zx)
        simd.store(adjugates, 5 * padded_count + start, yz * zx - zz * xy)
    return adjugates


def estimate_normal_tensors(points: np.ndarray) -> np.ndarray:
    """Estimate n n^T, for the unit normal n at each of the `(m, d)` points; `d` is 2 or 3.

    The estimate is the inverse of the local scatter matrix, scaled to unit trace. Where the points
    form no surface, it is near I / d. The result has the shape `(m, d, d)`.
    """
    point_count, dimension = points.shape
    order = compute_kd_order(np.ascontiguousarray(points), LANES)
    padding = -point_count % LANES
    coordinates = np.zeros((3, point_count + padding))
    coordinates[:dimension] = points.take(np.append(order, order[[-1] * padding]), axis=0).T
    adjugates = _compute_scatter_adjugates(coordinates, point_count)
    adjugates /= adjugates[:dimension].sum(axis=0)
    inverse_order = np.empty(point_count, int)
    inverse_order[order] = np.arange(point_count)
    entries = adjugates[_VOIGT_INDICES[:dimension, :dimension].ravel()]
    return entries.T.take(inverse_order, axis=0).reshape(point_count, dimension, dimension)
