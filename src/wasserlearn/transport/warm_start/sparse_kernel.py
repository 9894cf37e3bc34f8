"""The Gibbs kernel exp(profit / reg) in float32, truncated to each source's significant tiles."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from wasserlearn._native import simd
from wasserlearn._native.interrupts import is_interrupted_at
from wasserlearn._native.jit import jit_inline_no_alloc
from wasserlearn._native.simd import LANES
from wasserlearn.transport.tiles import BLOCK_SIZE, compute_lane_maxima, compute_profits
from wasserlearn.transport.warm_start.sinkhorn import MIN_KERNEL_ENTRY

#: A tile is dropped if its profits are more than this many `reg` below the source's maximum.
TRUNCATION = 7
_MIN_ENTRY_RATIO = float32(np.exp(-TRUNCATION))
_DECIDED_PROBABILITY = 0.999  # a row with a single tile and an entry above this is removed


class SparseKernel(NamedTuple):
    """A block-CSR matrix with a row for each active source. A block is one tile's entries."""

    row_offsets: np.ndarray  # row i has the blocks from `row_offsets[i]` to `row_offsets[i + 1]`
    row_weights: np.ndarray  # the mass of each row's source
    block_tiles: np.ndarray  # (capacity,), the tile of each block
    entries: np.ndarray  # (capacity * LANES,)


class Marginals(NamedTuple):
    """Column statistics of the row-normalized kernel K, each of shape (n_tiles * LANES,)."""

    required: np.ndarray  # the target weights, minus the mass of the removed rows
    current: np.ndarray  # row_weights @ K
    squared: np.ndarray  # row_weights @ K**2


@jit_inline_no_alloc
def _approximate_exp(exponent: Any) -> Any:
    """Return exp of a nonpositive vector to a few digits, by scaling and squaring."""
    reduced = simd.maximum(exponent, simd.splat(float32(-30))) * simd.splat(float32(1 / 64))
    one = simd.splat(float32(1))
    power = simd.fma(simd.fma(reduced, simd.splat(float32(0.5)), one), reduced, one)
    for _ in range(6):
        power = power * power
    return power


@jit_inline_no_alloc
def fill_kernel(
    kernel: SparseKernel,
    x: np.ndarray,
    sources: np.ndarray,
    tiles: np.ndarray,
    reg: float,
    profits: np.ndarray,
) -> bool:
    """Compute one row for each of `x[sources]`, with maximum 1.

    `profits`, (BLOCK_SIZE, n_tiles * LANES), is a buffer. Returns False if the kernel's capacity is
    exceeded, or on an interrupt.
    """
    row_offsets, _, block_tiles, entries = kernel
    block_count = 0
    inverse_reg = simd.splat(float32(1 / reg))
    for row in range(len(sources)):
        if row % BLOCK_SIZE == 0:
            compute_profits(x, sources[row : row + BLOCK_SIZE], tiles, profits)
        max_profit = simd.reduce_max(compute_lane_maxima(profits, row % BLOCK_SIZE))
        offset = row % BLOCK_SIZE * profits.shape[1]
        if block_count + len(tiles) >= len(block_tiles) or is_interrupted_at(row, tiles.size):
            return False
        # The last two terms keep the threshold below the maximum after rounding to float32.
        threshold = max_profit - TRUNCATION * reg - 1e-6 * abs(max_profit) - 1e-30
        thresholds = simd.splat(float32(threshold))
        row_offsets[row] = block_count
        for tile in range(len(tiles)):
            block_tiles[block_count] = tile
            tile_profits = simd.load(profits, offset + tile * LANES)
            block_count += simd.mask_greater(tile_profits, thresholds) != 0
        for block in range(row_offsets[row], block_count):
            tile_profits = simd.load(profits, offset + block_tiles[block] * LANES)
            exponents = (tile_profits - simd.splat(max_profit)) * inverse_reg
            simd.store(entries, block * LANES, _approximate_exp(exponents))
    row_offsets[len(sources)] = block_count
    return True


@jit_inline_no_alloc
def _add_to_tile(sums: np.ndarray, tile: int, factors: Any, values: Any) -> None:
    """Add the vector `factors * values` to one tile's part of `sums`, (n_tiles * LANES,)."""
    offset = np.int64(tile) * LANES
    simd.store(sums, offset, simd.fma(factors, values, simd.load(sums, offset)))


@jit_inline_no_alloc
def normalize_rows(
    kernel: SparseKernel,
    row_count: int,
    column_scaling: np.ndarray,
    halve_reg: bool,
    marginals: Marginals,
) -> tuple[int, float]:
    """Scale the columns, square the entries if `halve_reg`, normalize the rows, set `marginals`.

    The kernel is compacted in place: negligible blocks and decided rows are removed. Returns the
    new row count, and the undecided mass, which goes to other targets than each row's best.
    """
    row_offsets, row_weights, block_tiles, entries = kernel
    required, current, squared = marginals
    new_row_count = block_count = 0
    undecided_mass = 0.0
    for column in range(len(current)):
        current[column] = squared[column] = 0
    for row in range(row_count):
        blocks = range(np.uint32(row_offsets[row]), np.uint32(row_offsets[row + 1]))
        maxima = sums = simd.splat(float32(0))
        for block in blocks:
            scaling = simd.load(column_scaling, block_tiles[block] * LANES)
            values = simd.load(entries, block * LANES) * scaling
            values = simd.maximum(values, simd.splat(MIN_KERNEL_ENTRY))
            values = values * values if halve_reg else values
            simd.store(entries, block * LANES, values)
            maxima = simd.maximum(values, maxima)
            sums = sums + values
        max_entry = simd.reduce_max(maxima)
        row_scaling = float32(1) / simd.reduce_sum(sums)

        row_offsets[new_row_count] = block_count
        weight = simd.splat(row_weights[row])
        thresholds = simd.splat(_MIN_ENTRY_RATIO * max_entry * row_scaling)
        for block in blocks:
            values = simd.load(entries, block * LANES) * simd.splat(row_scaling)
            tile = block_tiles[block]
            _add_to_tile(current, tile, weight, values)
            _add_to_tile(squared, tile, weight * values, values)
            simd.store(entries, block_count * LANES, values)
            block_tiles[block_count] = tile
            block_count += simd.mask_greater(values, thresholds) != 0

        max_probability = max_entry * row_scaling
        undecided_mass += row_weights[row] * (1 - max_probability)
        if max_probability > _DECIDED_PROBABILITY and block_count == row_offsets[new_row_count] + 1:
            block_count -= 1
            values = simd.load(entries, block_count * LANES)
            tile = block_tiles[block_count]
            negative_weight = simd.splat(-row_weights[row])
            _add_to_tile(required, tile, negative_weight, values)
            _add_to_tile(current, tile, negative_weight, values)
            _add_to_tile(squared, tile, negative_weight * values, values)
        else:
            row_weights[new_row_count] = row_weights[row]
            new_row_count += 1
    row_offsets[new_row_count] = block_count
    return new_row_count, undecided_mass


@jit_inline_no_alloc
def subtract_gram_product(
    kernel: SparseKernel, row_count: int, vector: np.ndarray, result: np.ndarray
) -> None:
    """Subtract K^T diag(row_weights) K `vector` from `result`; both are (n_tiles * LANES,)."""
    row_offsets, row_weights, block_tiles, entries = kernel
    for row in range(row_count):
        blocks = range(np.uint32(row_offsets[row]), np.uint32(row_offsets[row + 1]))
        sums = simd.splat(float32(0))
        for block in blocks:
            values = simd.load(entries, block * LANES)
            sums = simd.fma(values, simd.load(vector, block_tiles[block] * LANES), sums)
        factor = simd.splat(-row_weights[row] * simd.reduce_sum(sums))
        for block in blocks:
            _add_to_tile(result, block_tiles[block], factor, simd.load(entries, block * LANES))
