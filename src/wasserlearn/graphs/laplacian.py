"""A preconditioned conjugate gradient solver for linear systems in a graph Laplacian.

Scaling both sides by 1 / sqrt(degree) gives the matrix A = I - L - U, with L strictly lower and U
strictly upper triangular. The symmetric Gauss-Seidel preconditioner then costs no extra pass over
the edges, by Eisenstat's identity: with t = (I - U)^-1 p,

    (I - L)^-1 A (I - U)^-1 p = t + (I - L)^-1 (p - t).

Several right-hand sides are solved together in the lanes of a SIMD vector. The work arrays have
shape (n_padded_rows, width), where width is 2 or `LANES` and the size is a multiple of `LANES`.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wasserlearn._native import simd
from wasserlearn._native.jit import jit_entry, jit_inline_no_alloc
from wasserlearn._native.simd import LANES
from wasserlearn.errors import SolverError
from wasserlearn.graphs.csr import get_csr_arrays

_NARROW_WIDTH = 2
_ROW_ALIGNMENT = LANES // _NARROW_WIDTH

# The first axis of the workspace.
_WORK_ARRAY_COUNT = 7
_SOLUTION, _RHS, _SCALES, _RESIDUAL, _DIRECTION, _BACKWARD, _FORWARD = range(_WORK_ARRAY_COUNT)


class _ScaledSystem(NamedTuple):
    """The matrix L + U in CSR format.

    Row r of L is the entries `indptr[r]:upper_starts[r]`, and the rest of the row belongs to U.
    """

    indptr: np.ndarray  # (n_rows + 1,)
    upper_starts: np.ndarray  # (n_rows,)
    indices: np.ndarray
    data: np.ndarray
    scales: np.ndarray  # (n_rows,): 1 / sqrt(degree * (1 + shift))


@jit_entry
def _build_scaled_system(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, free_nodes: np.ndarray, shift: float
) -> _ScaledSystem:
    """Restrict the shifted Laplacian to `free_nodes`, and scale it to a unit diagonal.

    `indptr` has shape (n_nodes + 1,); `indices` and `data` have shape (n_edges,). `free_nodes`, of
    shape (n_rows,), and each row of `indices` must be sorted, so that the entries of L precede
    those of U. Self-loops are ignored; edges to other nodes count only in the degree.
    """
    row_count = len(free_nodes)
    row_of_node = np.full(len(indptr) - 1, -1, np.int32)
    for row, node in enumerate(free_nodes):
        row_of_node[node] = row
    row_starts = np.full(row_count + 1, 0, np.uint64)
    upper_starts = np.empty(row_count, np.uint64)
    columns = np.empty(len(data) + 1, np.uint32)
    weights = np.empty(len(data) + 1)
    scales = np.empty(row_count)
    entry_count = 0
    for row, node in enumerate(free_nodes):
        degree = 0.0
        upper_start = entry_count
        for edge in range(indptr[node], indptr[node + 1]):
            # Branch-free: every entry is written, and is overwritten unless the count advances.
            column = row_of_node[indices[edge]]
            degree += data[edge] * (column != row)
            columns[entry_count] = column
            weights[entry_count] = data[edge]
            entry_count += (column >= 0) & (column != row)
            upper_start += (column >= 0) & (column < row)
        row_starts[row + 1] = entry_count
        upper_starts[row] = upper_start
        scales[row] = 1 / np.sqrt(degree * (1 + shift))
    for row in range(row_count):
        for entry in range(row_starts[row], row_starts[row + 1]):
            weights[entry] *= scales[row] * scales[columns[entry]]
    return _ScaledSystem(row_starts, upper_starts, columns, weights, scales)


@jit_inline_no_alloc
def _add_row_product(
    system: _ScaledSystem, start: int, stop: int, x: np.ndarray, out: np.ndarray, row: int
) -> None:
    """Add the product of the matrix entries `start:stop` with `x` to `out[row]`.

    `x` and `out` are work arrays, and may be the same array.
    """
    indices = system.indices
    data = system.data
    if x.shape[1] == _NARROW_WIDTH:
        first_sum = out[row, 0]
        second_sum = out[row, 1]
        for entry in range(start, stop):
            first_sum += data[entry] * x[indices[entry], 0]
            second_sum += data[entry] * x[indices[entry], 1]
        out[row, 0] = first_sum
        out[row, 1] = second_sum
    else:
        sums = simd.load(out, row * LANES)
        for entry in range(start, stop):
            sums = sums + simd.splat(data[entry]) * simd.load(x, indices[entry] * LANES)
        simd.store(out, row * LANES, sums)


@jit_inline_no_alloc
def _solve_lower(system: _ScaledSystem, x: np.ndarray) -> None:
    """Replace the work array `x` by (I - L)^-1 x, by forward substitution."""
    for row in range(len(system.upper_starts)):
        _add_row_product(system, system.indptr[row], system.upper_starts[row], x, x, row)


@jit_inline_no_alloc
def _solve_upper(system: _ScaledSystem, x: np.ndarray) -> None:
    """Replace the work array `x` by (I - U)^-1 x, by backward substitution."""
    for row in range(len(system.upper_starts) - 1, -1, -1):
        _add_row_product(system, system.upper_starts[row], system.indptr[row + 1], x, x, row)


@jit_inline_no_alloc
def _divide_lane_sums(numerators: Any, denominators: Any, width: int, buffer: np.ndarray) -> Any:
    """Return a SIMD vector with each right-hand side's ratio of two sums over its lanes.

    Lane i belongs to right-hand side i % `width`. The ratio is 0 unless its denominator is
    positive, which freezes a right-hand side that is solved. `buffer` has shape (LANES,).
    """
    for column in range(width):
        numerator = denominator = 0.0
        for lane in range(column, LANES, width):
            numerator += simd.extract_lane(numerators, lane)
            denominator += simd.extract_lane(denominators, lane)
        for lane in range(column, LANES, width):
            buffer[lane] = numerator / denominator if denominator > 0 else 0.0
    return simd.load(buffer, 0)


@jit_inline_no_alloc
def _run_conjugate_gradient(
    system: _ScaledSystem, workspace: np.ndarray, buffer: np.ndarray, tolerance: float
) -> None:
    """Solve the scaled system in `workspace`, of shape (7, n_padded_rows, width).

    On entry, `residual` is the right-hand side and `solution` is zero. Invariants: `residual` is
    (I - L)^-1 (rhs - A solution); `backward` is (I - U)^-1 direction; and `backward + forward` is
    the preconditioned matrix times `direction`.
    """
    solution = workspace[_SOLUTION]
    scales = workspace[_SCALES]
    residual = workspace[_RESIDUAL]
    direction = workspace[_DIRECTION]
    backward = workspace[_BACKWARD]
    forward = workspace[_FORWARD]
    width = solution.shape[1]
    max_iterations = 100 + 10 * len(solution)
    zero = step_size = squared_norm = simd.splat(0.0)
    _solve_lower(system, residual)
    for _ in range(max_iterations):
        previous_squared_norm = squared_norm
        squared_norm = max_squared_error = zero
        for i in range(0, solution.size, LANES):
            simd.store(solution, i, simd.load(solution, i) + step_size * simd.load(backward, i))
            product = simd.load(backward, i) + simd.load(forward, i)
            new_residual = simd.load(residual, i) - step_size * product
            simd.store(residual, i, new_residual)
            squared_norm = squared_norm + new_residual * new_residual
            error = new_residual * simd.load(scales, i)
            max_squared_error = simd.maximum(error * error, max_squared_error)
        # The true residual is (I - L) times this one, which at most doubles the maximum error.
        if simd.reduce_max(max_squared_error) <= (tolerance / 2) ** 2:
            break

        beta = _divide_lane_sums(squared_norm, previous_squared_norm, width, buffer)
        for i in range(0, solution.size, LANES):
            simd.store(direction, i, simd.load(residual, i) + beta * simd.load(direction, i))
            simd.store(backward, i, simd.load(direction, i))
        _solve_upper(system, backward)
        for i in range(0, solution.size, LANES):
            simd.store(forward, i, simd.load(direction, i) - simd.load(backward, i))
        _solve_lower(system, forward)

        curvature = zero
        for i in range(0, solution.size, LANES):
            product = simd.load(backward, i) + simd.load(forward, i)
            curvature = curvature + simd.load(direction, i) * product
        step_size = _divide_lane_sums(squared_norm, curvature, width, buffer)


@jit_inline_no_alloc
def _unscale_solution(system: _ScaledSystem, workspace: np.ndarray) -> float:
    """Undo the scaling of the solution in `workspace`, and return max |residual| / diagonal.

    The residual is recomputed, because the one that the iteration updates accumulates rounding
    errors. This overwrites the right-hand side.
    """
    solution = workspace[_SOLUTION]
    rhs = workspace[_RHS]
    scales = workspace[_SCALES]
    for row in range(len(system.upper_starts)):
        _add_row_product(system, system.indptr[row], system.indptr[row + 1], solution, rhs, row)
    max_squared_error = simd.splat(0.0)
    for i in range(0, solution.size, LANES):
        error = (simd.load(rhs, i) - simd.load(solution, i)) * simd.load(scales, i)
        max_squared_error = simd.maximum(error * error, max_squared_error)
        simd.store(solution, i, simd.load(solution, i) * simd.load(scales, i))
    return np.sqrt(simd.reduce_max(max_squared_error))


@jit_entry
def _solve_columns(
    system: _ScaledSystem, rhs: np.ndarray, tolerance: float
) -> tuple[np.ndarray, float]:
    """Return the solution and its residual for `rhs`, of shape (n_rows, at most `LANES`).

    The padding of the workspace is zero and stays zero, so it affects no sum or maximum.
    """
    row_count, column_count = rhs.shape
    padded_row_count = (row_count + _ROW_ALIGNMENT - 1) // _ROW_ALIGNMENT * _ROW_ALIGNMENT
    width = _NARROW_WIDTH if column_count <= _NARROW_WIDTH else LANES
    memory = simd.allocate_aligned(_WORK_ARRAY_COUNT * padded_row_count * width, np.float64)
    for i in range(len(memory)):
        memory[i] = 0.0
    workspace = memory.reshape((_WORK_ARRAY_COUNT, padded_row_count, width))
    for row in range(row_count):
        for column in range(column_count):
            scaled_rhs = rhs[row, column] * system.scales[row]
            workspace[_RHS, row, column] = scaled_rhs
            workspace[_RESIDUAL, row, column] = scaled_rhs
            workspace[_SCALES, row, column] = system.scales[row]
    _run_conjugate_gradient(system, workspace, np.empty(LANES), tolerance)
    residual = _unscale_solution(system, workspace)
    return workspace[_SOLUTION, :row_count, :column_count], residual


def solve_laplacian(
    graph: csr_array,
    free_nodes: np.ndarray,
    rhs: np.ndarray,
    tolerance: float,
    shift: float = 0.0,
) -> tuple[np.ndarray, float]:
    """Solve (D - W + shift * D) u = rhs on `free_nodes`, with u = 0 on all other nodes.

    Parameters
    ----------
    graph : csr_array of shape (n_nodes, n_nodes)
        The symmetric weight matrix W, whose degrees are D. Its indices are sorted in place.
    free_nodes : ndarray of shape (n_free,)
        The sorted indices of the unknowns.
    rhs : ndarray of shape (n_free, n_columns)
        The right-hand sides.
    tolerance : float
        The largest acceptable `residual`. Above it, `SolverError` is raised.
    shift : float, default=0.0
        The relative increase of the diagonal.

    Returns
    -------
    solution : ndarray of shape (n_free, n_columns)
    residual : float
        The maximum over all equations of the absolute residual divided by the diagonal entry.
    """
    graph.sort_indices()
    system = _build_scaled_system(*get_csr_arrays(graph), free_nodes, shift)
    solution = np.empty(rhs.shape)
    residual = 0.0
    for start in range(0, rhs.shape[1], LANES):
        columns = slice(start, start + LANES)
        rhs_chunk = np.ascontiguousarray(rhs[:, columns])
        solution[:, columns], chunk_residual = _solve_columns(system, rhs_chunk, tolerance)
        residual = max(residual, chunk_residual)
    if not (residual <= tolerance and np.isfinite(solution).all()):
        raise SolverError(
            f"The graph's linear system did not converge: the residual is {residual:.1e}, and the "
            f"tolerance is {tolerance:.1e}. The edge weights span too many orders of magnitude. "
            "Use a kernel that decays more slowly."
        )
    return solution, residual
