"""The targets' SIMD layout, and the profits <x_i, y_j> - potential_j computed from it.

A tile is a (d + 1, LANES) block for `LANES` targets: one row for each coordinate, and then their
potentials. Target `t` is in lane `t % LANES` of tile `t // LANES`. The lanes after the last target
are padding, whose infinite potential makes their profit -inf.
"""

from typing import Any

import numpy as np

from wasserlearn._native import simd
from wasserlearn._native.interrupts import is_interrupted_at
from wasserlearn._native.jit import CPU_FEATURES, jit_entry, jit_inline_no_alloc, jit_internal
from wasserlearn._native.simd import LANES, LOG2_LANES, allocate_aligned

BLOCK_SIZE = 4  # sources whose profits are computed together, to hide the latency of `fma`
LANE_MASK = LANES - 1
_HAS_AVX512 = "+avx512f" in CPU_FEATURES  # otherwise four float64 accumulators would spill


@jit_internal
def build_tiles(
    y: np.ndarray, order: np.ndarray, potentials: np.ndarray, tile_count: int, dtype: Any
) -> Any:
    """Return the (tile_count, d + 1, LANES) tiles of `y[order]` and `potentials[order]`."""
    dimension = y.shape[1]
    shape = (tile_count, dimension + 1, LANES)
    tiles = allocate_aligned(tile_count * (dimension + 1) * LANES, dtype).reshape(shape)
    for target in range(tile_count * LANES):
        tile, lane = target >> LOG2_LANES, target & LANE_MASK
        is_padding = target >= len(order)
        for axis in range(dimension):
            tiles[tile, axis, lane] = 0.0 if is_padding else y[order[target], axis]
        tiles[tile, dimension, lane] = np.inf if is_padding else potentials[order[target]]
    return tiles


@jit_inline_no_alloc
def compute_profits(
    x: np.ndarray, sources: np.ndarray, tiles: np.ndarray, profits: np.ndarray
) -> None:
    """Set row r of `profits`, (>= len(sources), n_tiles * LANES), for the point `x[sources[r]]`.

    `x`, (m, d), `tiles` and `profits` have the same dtype.
    """
    dimension = x.shape[1]
    column_count = len(tiles) * LANES
    last_row = len(sources) - 1
    rows_per_step = 4 if _HAS_AVX512 or isinstance(x[0, 0], np.float32) else 2
    for row in range(0, len(sources), rows_per_step):
        rows = row, min(row + 1, last_row), min(row + 2, last_row), min(row + 3, last_row)
        point_0 = x[sources[rows[0]]]
        point_1 = x[sources[rows[1]]]
        point_2 = x[sources[rows[2]]]
        point_3 = x[sources[rows[3]]]
        for tile in range(len(tiles)):
            offset = tile * (dimension + 1) * LANES
            coordinates = simd.load(tiles, offset)
            potentials = simd.load(tiles, offset + dimension * LANES)
            sum_0 = simd.fms(simd.splat(point_0[0]), coordinates, potentials)
            sum_1 = simd.fms(simd.splat(point_1[0]), coordinates, potentials)
            sum_2 = simd.fms(simd.splat(point_2[0]), coordinates, potentials)
            sum_3 = simd.fms(simd.splat(point_3[0]), coordinates, potentials)
            for axis in range(1, dimension):
                coordinates = simd.load(tiles, offset + axis * LANES)
                sum_0 = simd.fma(simd.splat(point_0[axis]), coordinates, sum_0)
                sum_1 = simd.fma(simd.splat(point_1[axis]), coordinates, sum_1)
                sum_2 = simd.fma(simd.splat(point_2[axis]), coordinates, sum_2)
                sum_3 = simd.fma(simd.splat(point_3[axis]), coordinates, sum_3)
            simd.store(profits, rows[0] * column_count + tile * LANES, sum_0)
            simd.store(profits, rows[1] * column_count + tile * LANES, sum_1)
            if rows_per_step == 4:  # otherwise the compiler eliminates these two sums
                simd.store(profits, rows[2] * column_count + tile * LANES, sum_2)
                simd.store(profits, rows[3] * column_count + tile * LANES, sum_3)


@jit_inline_no_alloc
def compute_lane_maxima(profits: np.ndarray, row: int) -> Any:
    """Return the vector of each lane's maximum in one row of `profits`, (any, n_tiles * LANES)."""
    offset = row * profits.shape[1]
    maxima = simd.load(profits, offset)
    for column in range(LANES, profits.shape[1], LANES):
        maxima = simd.maximum(simd.load(profits, offset + column), maxima)
    return maxima


@jit_internal
def convert_to_float32(points: np.ndarray) -> np.ndarray:
    """Return an aligned float32 copy of `points`, (m, d)."""
    values = points.reshape(-1)
    result = allocate_aligned(points.size, np.float32)
    for i in range(len(values)):
        result[i] = values[i]
    return result.reshape(points.shape)


@jit_entry
def compute_c_transform(x: np.ndarray, y: np.ndarray, potentials: np.ndarray) -> np.ndarray:
    """Return max_j (<x_i, y_j> - potentials[j]) for each i, with the precision of float32.

    `x` is (m, d), `y` is (n, d), `potentials` is (n,) and the result is (m,).
    """
    tile_count = -(-len(y) // LANES)
    x_float32 = convert_to_float32(x)
    indices = np.arange(max(len(x), len(y)))
    tiles = build_tiles(y, indices[: len(y)], potentials, tile_count, np.float32)
    column_count = tile_count * LANES
    profits = allocate_aligned(BLOCK_SIZE * column_count, np.float32).reshape(
        (BLOCK_SIZE, column_count)
    )
    max_profits = np.empty(len(x))
    for i in range(len(x)):
        if is_interrupted_at(i, tiles.size):
            break
        if i % BLOCK_SIZE == 0:
            compute_profits(x_float32, indices[i : min(i + BLOCK_SIZE, len(x))], tiles, profits)
        max_profits[i] = simd.reduce_max(compute_lane_maxima(profits, i % BLOCK_SIZE))
    return max_profits
