"""Potentials for a small problem, from a few Sinkhorn iterations with epsilon scaling.

The Gibbs kernel exp(profit / reg) is one dense float32 matrix. Each iteration updates the
potentials to match the target marginal, and squares the kernel, which halves `reg`.
"""

import numpy as np
from numpy import float32

from wasserlearn._native import simd
from wasserlearn._native.jit import jit_inline_no_alloc, jit_internal
from wasserlearn._native.simd import LANES, allocate_aligned
from wasserlearn.transport.tiles import (
    build_tiles,
    compute_lane_maxima,
    compute_profits,
    convert_to_float32,
)

MIN_KERNEL_ENTRY = float32(1e-8)  # its square is still a normal float32
_INITIAL_REG = 0.2  # relative to the profit scale
_ITERATION_COUNT = 6
_MIN_PROFIT_SCALE = 1e-7  # below this, float32 cannot tell the inliers apart
_STEP_SIZE = 3.5  # log(p / q) is about 2 (p - q) / (p + q); a larger factor over-relaxes


@jit_inline_no_alloc
def _convert_profits_to_kernel(matrix: np.ndarray, reg: float) -> None:
    """Replace the profits in `matrix` by the square root of the Gibbs kernel, with row maxima 1.

    `matrix` is (m, n_tiles * LANES). exp(t) is approximated by max(1 + t / 8, 0.1)**8.
    """
    row_count, column_count = matrix.shape
    one = simd.splat(float32(1))
    slope = simd.splat(float32(1 / (8 * reg)))
    for row in range(row_count):
        max_profit = simd.splat(simd.reduce_max(compute_lane_maxima(matrix, row)))
        for offset in range(row * column_count, (row + 1) * column_count, LANES):
            entries = simd.fma(simd.load(matrix, offset) - max_profit, slope, one)
            entries = simd.maximum(entries, simd.splat(float32(0.1)))
            entries = entries * entries
            simd.store(matrix, offset, entries * entries)


@jit_inline_no_alloc
def _square_and_normalize_rows(
    gibbs_kernel: np.ndarray,
    source_weights: np.ndarray,
    column_scaling: np.ndarray,
    column_marginal: np.ndarray,
) -> None:
    """Run one Sinkhorn row update in place, at half the regularization.

    Sets K = (K * column_scaling)**2 with rows normalized to sum to 1, and adds
    `source_weights @ K` to `column_marginal`. K is (m, n_tiles * LANES).
    """
    row_count, column_count = gibbs_kernel.shape
    for row in range(row_count):
        offset = row * column_count
        row_sum = simd.splat(float32(0))
        for column in range(0, column_count, LANES):
            entries = simd.load(gibbs_kernel, offset + column) * simd.load(column_scaling, column)
            entries = simd.maximum(entries, simd.splat(MIN_KERNEL_ENTRY))
            simd.store(gibbs_kernel, offset + column, entries * entries)
            row_sum = simd.fma(entries, entries, row_sum)
        row_scaling = simd.splat(float32(1) / simd.reduce_sum(row_sum))
        weight = simd.splat(float32(source_weights[row]))
        for column in range(0, column_count, LANES):
            entries = simd.load(gibbs_kernel, offset + column) * row_scaling
            simd.store(gibbs_kernel, offset + column, entries)
            marginal = simd.fma(weight, entries, simd.load(column_marginal, column))
            simd.store(column_marginal, column, marginal)


@jit_internal
def run_sinkhorn(
    x: np.ndarray,
    x_weights: np.ndarray,
    y: np.ndarray,
    y_weights: np.ndarray,
    potentials: np.ndarray,
    profit_scale: float,
) -> None:
    """Improve `potentials`, (n,), in place, for standardized `x`, (m, d), and `y`, (n, d)."""
    if profit_scale < _MIN_PROFIT_SCALE:
        return
    tile_count = -(-len(y) // LANES)
    shape = (len(x) + 2, tile_count * LANES)
    workspace = allocate_aligned(shape[0] * shape[1], float32).reshape(shape)
    gibbs_kernel = workspace[:-2]
    column_scaling = workspace[-2]
    column_marginal = workspace[-1]

    reg = _INITIAL_REG * profit_scale
    indices = np.arange(max(len(x), len(y)))
    tiles = build_tiles(y, indices[: len(y)], potentials, tile_count, float32)
    compute_profits(convert_to_float32(x), indices[: len(x)], tiles, gibbs_kernel)
    _convert_profits_to_kernel(gibbs_kernel, reg)
    for column in range(len(column_marginal)):
        column_scaling[column] = 1
        column_marginal[column] = 0
    for _ in range(_ITERATION_COUNT):
        _square_and_normalize_rows(gibbs_kernel, x_weights, column_scaling, column_marginal)
        for target in range(len(y)):
            marginal = column_marginal[target]
            step = _STEP_SIZE * (marginal - y_weights[target]) / (marginal + y_weights[target])
            potentials[target] += reg * step
            column_scaling[target] = np.exp(float32(-step))
            column_marginal[target] = 0
        reg /= 2
