"""Potentials for a large problem, by Newton's method on the entropic semi-dual, in float32.

Each source distributes its mass in proportion to exp(profit / reg). Newton steps update the
potentials to match the target weights; then the kernel is squared, which halves `reg`. While `reg`
is large, a subsample of the sources suffices. If the steps do not converge, as between clusters of
unequal mass, the method restarts at a larger `reg`, and from then on recomputes the kernel before
the potentials drift beyond its truncation.
"""

import numpy as np
from numpy import float32

from wasserlearn._native import simd
from wasserlearn._native.interrupts import is_interrupted
from wasserlearn._native.jit import jit_inline_ir, jit_inline_no_alloc
from wasserlearn._native.simd import LANES, allocate_aligned
from wasserlearn.transport.tiles import BLOCK_SIZE, build_tiles, convert_to_float32
from wasserlearn.transport.warm_start.sparse_kernel import (
    TRUNCATION,
    Marginals,
    SparseKernel,
    fill_kernel,
    normalize_rows,
    subtract_gram_product,
)

_MAX_CG_ITERATIONS = 6
_MAX_NEWTON_STEPS = 8  # at one value of `reg`
_MAX_HALVINGS = 20
_MAX_RESTARTS = 30
_MAX_OVERFLOWS = 5  # of the kernel's capacity, in a row
_CG_RTOL = float32(0.03)  # of the squared preconditioned residual
_MAX_STEP = 5  # of one potential, in units of `reg`
_CONVERGED_STEP = 0.5  # the mean squared step below which `reg` is halved
_SAMPLE_GROWTH = 4
_BLOCKS_PER_SOURCE = 8  # the kernel's capacity, but no less than `_MIN_BLOCK_CAPACITY`
_MIN_BLOCK_CAPACITY = 1 << 18

# The rows of the workspace, which has a column for each target in tile order.
_WORKSPACE_ROW_COUNT = 11
(
    _TARGET_WEIGHT,
    _REQUIRED_MARGINAL,
    _COLUMN_SCALING,  # exp(step)
    _DRIFT,  # the sum of the steps at the current `reg`
    _CURRENT_MARGINAL,
    _SQUARED_MARGINAL,
    _STEP,  # the decrease of each potential, in units of `reg`
    _RESIDUAL,
    _PRECONDITIONED_RESIDUAL,
    _DIRECTION,
    _HESSIAN_PRODUCT,
) = range(_WORKSPACE_ROW_COUNT)


@jit_inline_no_alloc
def _sample_sources(
    weights: np.ndarray, sample_size: int, sources: np.ndarray, sample_weights: np.ndarray
) -> int:
    """Draw a systematic sample in proportion to `weights`, (m,), or all if `sample_size >= m`.

    Fills `sources` and `sample_weights`, both (m + 1,), and returns the number of sources.
    """
    source_count = 0
    lower = 0.5
    for source in range(len(weights)):
        upper = lower + weights[source] * sample_size
        sources[source_count] = source
        if sample_size >= len(weights):
            sample_weights[source_count] = weights[source]
        else:
            sample_weights[source_count] = (int(upper) - int(lower)) / sample_size
        source_count += sample_weights[source_count] > 0
        lower = upper
    return source_count


@jit_inline_no_alloc
def _compute_dot_product(a: np.ndarray, b: np.ndarray) -> float:
    """Return `a @ b`, for float32 arrays whose length is a multiple of `LANES`."""
    sums = simd.splat(float32(0))
    for offset in range(0, len(a), LANES):
        sums += simd.load(a, offset) * simd.load(b, offset)
    return simd.reduce_sum(sums)


@jit_inline_no_alloc
def _compute_newton_step(kernel: SparseKernel, row_count: int, workspace: np.ndarray) -> None:
    """Set `workspace[_STEP]` by conjugate gradients with damping and a Jacobi preconditioner.

    The Hessian is diag(current marginal) - K^T diag(row_weights) K. The rows of the current and the
    squared marginal are overwritten by the damped diagonal term and by the preconditioner.
    """
    diagonal = workspace[_CURRENT_MARGINAL]
    preconditioner = workspace[_SQUARED_MARGINAL]
    step = workspace[_STEP]
    residual = workspace[_RESIDUAL]
    preconditioned = workspace[_PRECONDITIONED_RESIDUAL]
    direction = workspace[_DIRECTION]
    hessian_product = workspace[_HESSIAN_PRODUCT]
    for column in range(len(step)):
        residual[column] = workspace[_REQUIRED_MARGINAL, column] - diagonal[column]
        hessian_diagonal = diagonal[column] - preconditioner[column]
        damping = float32(
            abs(residual[column]) / _MAX_STEP + 1e-4 * workspace[_TARGET_WEIGHT, column] + 1e-20
        )
        preconditioner[column] = float32(1) / (max(hessian_diagonal, float32(0)) + damping)
        diagonal[column] += damping
        step[column] = direction[column] = 0

    previous_norm = float32(np.inf)
    tolerance = float32(1e-20)
    for iteration in range(_MAX_CG_ITERATIONS):
        for column in range(len(step)):
            preconditioned[column] = preconditioner[column] * residual[column]
        norm = _compute_dot_product(preconditioned, residual)
        if not norm > tolerance:
            break
        if iteration == 0:
            tolerance = _CG_RTOL * norm
        for column in range(len(step)):
            direction[column] = preconditioned[column] + norm / previous_norm * direction[column]
            hessian_product[column] = diagonal[column] * direction[column]
        subtract_gram_product(kernel, row_count, direction, hessian_product)
        curvature = _compute_dot_product(direction, hessian_product)
        if not curvature > 0:
            break
        for column in range(len(step)):
            step[column] += norm / curvature * direction[column]
            residual[column] -= norm / curvature * hessian_product[column]
        previous_norm = float32(norm)


@jit_inline_no_alloc
def _run_epsilon_scaling(
    kernel: SparseKernel,
    row_count: int,
    workspace: np.ndarray,
    potentials: np.ndarray,
    target_order: np.ndarray,
    reg: float,
    max_undecided_mass: float,
    max_potential_drift: float,
) -> tuple[float, bool]:
    """Update `potentials`, (n,), and halve `reg` until at most `max_undecided_mass` is undecided.

    Returns the last `reg`, and whether Newton's method converged there before the potentials
    drifted apart by `max_potential_drift` times `reg`.
    """
    marginals = Marginals(
        workspace[_REQUIRED_MARGINAL], workspace[_CURRENT_MARGINAL], workspace[_SQUARED_MARGINAL]
    )
    has_converged = False
    step_count = 0
    min_reg = reg / 2**_MAX_HALVINGS
    while True:
        row_count, undecided_mass = normalize_rows(
            kernel, row_count, workspace[_COLUMN_SCALING], has_converged, marginals
        )
        _compute_newton_step(kernel, row_count, workspace)
        mean_step = _compute_dot_product(workspace[_STEP], workspace[_TARGET_WEIGHT])
        mean_squared_step = min_drift = max_drift = 0.0
        for column, target in enumerate(target_order):
            step = max(-_MAX_STEP, min(_MAX_STEP, workspace[_STEP, column] - mean_step))
            workspace[_COLUMN_SCALING, column] = np.exp(step)
            mean_squared_step += step * step * workspace[_TARGET_WEIGHT, column]
            potentials[target] -= reg * step
            drift = step + (workspace[_DRIFT, column] if step_count else 0)
            workspace[_DRIFT, column] = drift
            min_drift = min(min_drift, drift)
            max_drift = max(max_drift, drift)
        step_count += 1

        has_converged = mean_squared_step < _CONVERGED_STEP
        if has_converged:
            is_done = undecided_mass < max_undecided_mass or reg <= min_reg
        else:
            is_done = step_count == _MAX_NEWTON_STEPS or max_drift - min_drift > max_potential_drift
        if is_done or is_interrupted():
            return reg, has_converged
        if has_converged:
            reg /= 2
            step_count = 0


@jit_inline_ir
def run_entropic_newton(
    x: np.ndarray,
    x_weights: np.ndarray,
    y: np.ndarray,
    y_weights: np.ndarray,
    target_order: np.ndarray,
    potentials: np.ndarray,
    reg: float,
) -> float:
    """Improve `potentials`, (n,), in place, for standardized `x`, (m, d), and `y`, (n, d).

    The tiles hold `y[target_order]`. Starts at `reg` and returns its last value, which estimates
    the error of the potentials.
    """
    x_float32 = convert_to_float32(x)
    tile_count = -(-len(y) // LANES)
    column_count = tile_count * LANES
    capacity = min(len(x) * tile_count, max(_BLOCKS_PER_SOURCE * len(x), _MIN_BLOCK_CAPACITY))
    capacity += tile_count + 1
    kernel = SparseKernel(
        np.empty(len(x) + 1, np.int64),
        allocate_aligned(len(x) + 1, float32),
        np.empty(capacity, np.int32),
        allocate_aligned(capacity * LANES, float32),
    )
    sources = np.empty(len(x) + 1, np.int64)
    profits = allocate_aligned(BLOCK_SIZE * column_count, float32).reshape(
        (BLOCK_SIZE, column_count)
    )
    workspace = allocate_aligned(_WORKSPACE_ROW_COUNT * column_count, float32).reshape(
        (_WORKSPACE_ROW_COUNT, column_count)
    )

    sample_size = len(x)
    while sample_size > max(_SAMPLE_GROWTH * len(y), len(x) / _SAMPLE_GROWTH**2):
        sample_size = -(-sample_size // _SAMPLE_GROWTH)
    restart_count = overflow_count = 0
    max_reg = 1.0
    while not is_interrupted():
        row_count = _sample_sources(x_weights, sample_size, sources, kernel.row_weights)
        tiles = build_tiles(y, target_order, potentials, tile_count, float32)
        if not fill_kernel(kernel, x_float32, sources[:row_count], tiles, reg, profits):
            overflow_count += 1
            if overflow_count == _MAX_OVERFLOWS:  # tied targets stay in the kernel at any `reg`
                return reg
            max_reg = reg = reg / 2
            continue
        overflow_count = 0
        for column in range(column_count):
            weight = y_weights[target_order[column]] if column < len(y) else 0
            workspace[_REQUIRED_MARGINAL, column] = workspace[_TARGET_WEIGHT, column] = weight
            workspace[_COLUMN_SCALING, column] = 1

        # Even the exact plan splits about one source for each target. A subsample determines the
        # potentials only up to its sampling error.
        split_fraction = len(y) / sample_size
        is_full_sample = sample_size >= len(x)
        if is_full_sample:
            max_undecided_mass = min(0.45, 0.9 * split_fraction)
        else:
            max_undecided_mass = min(0.75, 2 * np.sqrt(split_fraction))
        max_drift = TRUNCATION if restart_count else np.inf
        reg, has_converged = _run_epsilon_scaling(
            kernel,
            row_count,
            workspace,
            potentials,
            target_order,
            reg,
            max_undecided_mass,
            max_drift,
        )
        if not has_converged and restart_count < _MAX_RESTARTS:
            reg = min(4 * reg, max_reg)
            restart_count += 1
        elif is_full_sample:
            return reg
        else:
            sample_size *= _SAMPLE_GROWTH
    return reg
