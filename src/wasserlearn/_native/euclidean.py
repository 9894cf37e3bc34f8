"""Euclidean distances between the rows of C-contiguous matrices."""

import numpy as np

from wasserlearn._native import simd
from wasserlearn._native.jit import jit_entry, jit_inline_no_alloc
from wasserlearn._native.simd import LANES

MAX_DIRECT_DIMENSION = 32  # in more dimensions, a matrix product computes distances faster
_BLOCK_SIZE = 16 * LANES  # points that stay in the L1 cache
# Below this fraction of |x|^2 + |y|^2, a squared distance has lost too many digits to cancellation.
_CANCELLATION_RATIO = 1e-3


@jit_inline_no_alloc
def _compute_distance(x: np.ndarray, i: int, y: np.ndarray, j: int) -> float:
    """Return |x[i] - y[j]|, for `x` of shape (m, d) and `y` of shape (n, d)."""
    dimension = x.shape[1]
    partial_sums = simd.splat(0.0)
    for axis in range(0, dimension - LANES + 1, LANES):
        difference = simd.load(x, i * dimension + axis) - simd.load(y, j * dimension + axis)
        partial_sums = partial_sums + difference * difference
    squared_distance = simd.reduce_sum(partial_sums)
    for axis in range(dimension - dimension % LANES, dimension):
        squared_distance += (x[i, axis] - y[j, axis]) ** 2
    return np.sqrt(squared_distance)


@jit_entry
def compute_pair_distances(
    x: np.ndarray, y: np.ndarray, x_indices: np.ndarray, y_indices: np.ndarray
) -> np.ndarray:
    """Return |x[x_indices[p]] - y[y_indices[p]]| for each pair p.

    `x` is (m, d) and `y` is (n, d); both index arrays and the result are (n_pairs,).
    """
    distances = np.empty(len(x_indices))
    for pair in range(len(x_indices)):
        distances[pair] = _compute_distance(x, x_indices[pair], y, y_indices[pair])
    return distances


@jit_entry
def compute_direct_distances(queries: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """Return the (m, n) distances from `queries`, (m, d), to the columns of `coordinates`, (d, n).

    It sums squared differences, so nothing cancels. The result has the dtype of `queries`.
    """
    dimension, point_count = coordinates.shape
    distances = np.empty((len(queries), point_count), queries.dtype)
    for start in range(0, point_count, _BLOCK_SIZE):
        stop = min(start + _BLOCK_SIZE, point_count)
        for i in range(len(queries)):
            for j in range(start, stop - LANES + 1, LANES):
                squares = simd.splat(queries.dtype.type(0))
                for axis in range(dimension):
                    values = simd.load(coordinates, axis * point_count + j)
                    difference = values - simd.splat(queries[i, axis])
                    squares = squares + difference * difference
                simd.store(distances, i * point_count + j, squares)
            for j in range(stop - stop % LANES, stop):
                distances[i, j] = 0.0
                for axis in range(dimension):
                    distances[i, j] += (coordinates[axis, j] - queries[i, axis]) ** 2
            row = distances[i, start:stop]
            for j in range(len(row)):
                row[j] = np.sqrt(row[j])
    return distances


@jit_entry
def _convert_products_to_distances(
    x: np.ndarray,
    y: np.ndarray,
    x_squared_norms: np.ndarray,
    y_squared_norms: np.ndarray,
    products: np.ndarray,
) -> None:
    """Overwrite the (m, n) inner `products` of `x`, (m, d), and `y`, (n, d), with distances.

    The norms and products may be those of translated points. Entries that suffer from cancellation
    are recomputed from `x` and `y` in a second loop, so that the first one vectorizes.
    """
    for i in range(len(x)):
        row = products[i]
        for j in range(len(y)):
            norm_sum = x_squared_norms[i] + y_squared_norms[j]
            square = norm_sum - 2 * row[j]
            row[j] = -1.0 if square < _CANCELLATION_RATIO * norm_sum else np.sqrt(abs(square))
        for j in range(len(y)):
            if row[j] < 0:
                row[j] = _compute_distance(x, i, y, j)


def compute_euclidean_distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the (m, n) distances between finite `x`, (m, d), and `y`, (n, d), to 12 digits.

    The cost is that of one matrix product.
    """
    center = y.mean(axis=0)
    y_centered = y - center
    x_centered = y_centered if x is y else x - center  # NumPy then exploits the symmetry
    distances = x_centered @ y_centered.T
    x_squared_norms = np.einsum("ij,ij->i", x_centered, x_centered)
    y_squared_norms = np.einsum("ij,ij->i", y_centered, y_centered)
    _convert_products_to_distances(x, y, x_squared_norms, y_squared_norms, distances)
    return distances
