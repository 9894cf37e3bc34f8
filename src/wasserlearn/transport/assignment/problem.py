"""An assignment problem, laid out so that a source finds its two most profitable targets quickly.

No cost matrix is stored in low dimensions. The targets are in kd-tree order, in leaves of a few
tiles. Each source has an upper bound on its profit in each leaf. Potentials only increase, so the
bounds stay valid, and most leaves are never scanned again.
"""

from typing import Any, NamedTuple

import numpy as np

from wasserlearn._native import simd
from wasserlearn._native.interrupts import is_interrupted_at
from wasserlearn._native.jit import jit_inline_no_alloc, jit_internal
from wasserlearn._native.simd import LANES, LOG2_LANES, allocate_aligned
from wasserlearn.transport.tiles import BLOCK_SIZE, LANE_MASK, build_tiles, compute_profits

#: Up to this dimension, neighbors in kd-tree order are close enough to share their bounds.
MAX_LOW_DIMENSION = 3
# From this dimension on, the products <x, y> are precomputed if they fit in 64 MB.
_MIN_PRECOMPUTED_DIMENSION = 8
_MAX_PRECOMPUTED_PRODUCTS = 1 << 23
_MAX_SINGLE_LEAF_POINTS = 256  # twice that if the products are precomputed
_SINGLE_TILE_LEAF_POINTS = 500  # the problem size at which a leaf of one tile is fastest
_BOUND_GROUP_SIZE = 8  # consecutive sources whose initial bounds come from one scan
_MASK_BITS = 64


class AssignmentProblem(NamedTuple):
    """m sources, and m targets with their potentials.

    Invariant: `leaf_bounds[i, leaf]` is at least the profit of source i from any target in `leaf`.
    """

    sources: np.ndarray  # (m, d)
    tiles: np.ndarray  # (n_tiles, d + 1, LANES), with zero potentials
    potentials: np.ndarray  # (n_tiles * LANES,), infinite for padding
    leaf_bounds: np.ndarray  # (m, n_leaves padded to a multiple of LANES); (m, 0) for one leaf
    best_leaves: np.ndarray  # (m,), the leaf of each source's last best target
    products: np.ndarray  # (m, n_tiles * LANES) if precomputed; otherwise (m, 0)
    dimension: int
    tiles_per_leaf: int


@jit_internal
def build_assignment_problem(
    x: np.ndarray, y: np.ndarray, initial_potentials: np.ndarray
) -> AssignmentProblem:
    """Lay out the standardized `x` and `y`, both (m, d), with `initial_potentials`, (m,).

    For speed, both clouds should be in kd-tree order, unless they fit in one leaf. The result is
    incomplete if `is_interrupted`.
    """
    point_count, dimension = y.shape
    is_high_dimensional = dimension >= _MIN_PRECOMPUTED_DIMENSION
    min_tile_count = (point_count + LANES - 1) // LANES
    # Leaves grow with the square root of m, so that the bounds take O(m^1.5) memory.
    log2_tiles_per_leaf = round(np.log2(point_count / _SINGLE_TILE_LEAF_POINTS) / 2)
    tiles_per_leaf = 1 << max(int(dimension > MAX_LOW_DIMENSION), log2_tiles_per_leaf)
    if point_count <= _MAX_SINGLE_LEAF_POINTS * (2 if is_high_dimensional else 1):
        tiles_per_leaf = min_tile_count
    leaf_count = (min_tile_count + tiles_per_leaf - 1) // tiles_per_leaf
    indices = np.arange(point_count)
    zeros = np.full(point_count, 0.0)
    tiles = build_tiles(y, indices, zeros, leaf_count * tiles_per_leaf, np.float64)
    padded_count = len(tiles) * LANES
    potentials = allocate_aligned(padded_count, np.float64)
    for target in range(padded_count):
        potentials[target] = initial_potentials[target] if target < point_count else np.inf

    is_precomputed = is_high_dimensional and len(x) * padded_count <= _MAX_PRECOMPUTED_PRODUCTS
    product_count = padded_count if is_precomputed else 0
    products = allocate_aligned(len(x) * product_count, np.float64).reshape((len(x), product_count))
    for start in range(0, len(x) if is_precomputed else 0, BLOCK_SIZE):
        if is_interrupted_at(start // BLOCK_SIZE, BLOCK_SIZE * tiles.size):
            break
        compute_profits(x, indices[start : start + BLOCK_SIZE], tiles, products[start:])

    bound_count = 0 if leaf_count == 1 else (leaf_count + LANES - 1) // LANES * LANES
    leaf_bounds = allocate_aligned(len(x) * bound_count, np.float64).reshape((len(x), bound_count))
    problem = AssignmentProblem(
        x, tiles, potentials, leaf_bounds, np.full(len(x), 0), products, dimension, tiles_per_leaf
    )
    if bound_count and dimension <= MAX_LOW_DIMENSION:
        _init_leaf_bounds(problem, y)
    else:
        for source in range(len(x)):
            if is_interrupted_at(source, tiles.size):
                break
            for leaf in range(bound_count):
                leaf_bounds[source, leaf] = np.inf if leaf < leaf_count else -np.inf
    return problem


@jit_internal
def _init_leaf_bounds(problem: AssignmentProblem, y: np.ndarray) -> None:
    """Set the bounds of each group of nearby sources from one scan for a representative r.

    The profit of source i in a leaf is at most that of r, plus the maximum of <x_i - x_r, y> over
    the leaf's bounding box.
    """
    x = problem.sources
    dimension = problem.dimension
    leaf_size = problem.tiles_per_leaf * LANES
    bound_count = problem.leaf_bounds.shape[1]
    boxes = np.full((dimension, 2, bound_count), 0.0)
    for leaf, start in enumerate(range(0, len(y), leaf_size)):
        for axis in range(dimension):
            minimum, maximum = np.inf, -np.inf
            for target in range(start, min(start + leaf_size, len(y))):
                minimum = min(minimum, y[target, axis])
                maximum = max(maximum, y[target, axis])
            boxes[axis, 0, leaf] = minimum
            boxes[axis, 1, leaf] = maximum

    leaf_maxima = np.full(bound_count, -np.inf)
    no_profits = simd.splat(-np.inf)
    no_tiles = simd.splat(np.int32(0))
    rounding_margin = 2.0**-45 * len(y)  # at unit variance, no product exceeds the point count
    for start in range(0, len(x), _BOUND_GROUP_SIZE):
        if is_interrupted_at(start // _BOUND_GROUP_SIZE, problem.tiles.size):
            break
        representative = min(start + _BOUND_GROUP_SIZE // 2, len(x) - 1)
        best_leaf = 0
        for leaf in range(len(problem.tiles) // problem.tiles_per_leaf):
            maxima = _scan_leaf(problem, representative, leaf, no_profits, no_profits, no_tiles)[3]
            leaf_maxima[leaf] = simd.reduce_max(maxima) + rounding_margin
            best_leaf = leaf if leaf_maxima[leaf] > leaf_maxima[best_leaf] else best_leaf
        for source in range(start, min(start + _BOUND_GROUP_SIZE, len(x))):
            problem.best_leaves[source] = best_leaf
            for leaf in range(0, bound_count, LANES):
                bounds = simd.load(leaf_maxima, leaf)
                for axis in range(dimension):
                    difference = x[source, axis] - x[representative, axis]
                    corners = simd.load(boxes, (2 * axis + (difference > 0)) * bound_count + leaf)
                    bounds = simd.fma(simd.splat(difference), corners, bounds)
                simd.store(problem.leaf_bounds, source * bound_count + leaf, bounds)


@jit_internal
def specialize_problem(
    problem: AssignmentProblem, dimension: int, tiles_per_leaf: int
) -> AssignmentProblem:
    """Return `problem` with its own sizes passed as constants, so that LLVM unrolls their loops."""
    sources, tiles, potentials, leaf_bounds, best_leaves, products, _, _ = problem
    return AssignmentProblem(
        sources, tiles, potentials, leaf_bounds, best_leaves, products, dimension, tiles_per_leaf
    )


@jit_inline_no_alloc
def compute_tile_profits(problem: AssignmentProblem, source: int, tile: int) -> Any:
    """Return the vector of the profits of `source` from the targets in `tile`."""
    dimension = problem.dimension
    product_count = problem.products.shape[1]
    potentials = simd.load(problem.potentials, tile * LANES)
    if dimension >= _MIN_PRECOMPUTED_DIMENSION and product_count:
        return simd.load(problem.products, source * product_count + tile * LANES) - potentials
    x, tiles = problem.sources, problem.tiles
    offset = tile * (dimension + 1) * LANES
    row = np.uint64(source)  # an unsigned index needs no wraparound check
    profits = simd.fms(simd.splat(x[row, 0]), simd.load(tiles, offset), potentials)
    profits = simd.fma(simd.splat(x[row, 1]), simd.load(tiles, offset + LANES), profits)
    if dimension == 3:
        return simd.fma(simd.splat(x[row, 2]), simd.load(tiles, offset + 2 * LANES), profits)
    for axis in range(2, dimension):
        coordinates = simd.load(tiles, offset + axis * LANES)
        profits = simd.fma(simd.splat(x[row, axis]), coordinates, profits)
    return profits


@jit_inline_no_alloc
def compute_profit(problem: AssignmentProblem, source: int, target: int) -> float:
    """Return the profit of one pair, with the same rounding as `compute_tile_profits`."""
    profits = compute_tile_profits(problem, source, target >> LOG2_LANES)
    return simd.extract_lane(profits, target & LANE_MASK)


@jit_inline_no_alloc
def _mask_leaves_above(
    problem: AssignmentProblem, source: int, first_leaf: int, threshold: float
) -> int:
    """Return a bit for each of the 64 leaves from `first_leaf` whose bound exceeds `threshold`."""
    bound_count = problem.leaf_bounds.shape[1]
    mask = 0
    for offset in range(0, min(_MASK_BITS, bound_count - first_leaf), LANES):
        bounds = simd.load(problem.leaf_bounds, source * bound_count + first_leaf + offset)
        mask |= simd.mask_greater(bounds, simd.splat(threshold)) << offset
    return mask


@jit_inline_no_alloc
def _get_leaf(problem: AssignmentProblem, tile: int) -> Any:
    """Return the leaf that contains `tile`."""
    return np.int64(np.uint32(tile) // np.uint32(problem.tiles_per_leaf))  # unsigned is faster


@jit_inline_no_alloc
def set_best_leaf(problem: AssignmentProblem, source: int, tile: int) -> None:
    """Make the next search of `source` start in the leaf of `tile`."""
    problem.best_leaves[np.uint64(source)] = _get_leaf(problem, tile)


@jit_inline_no_alloc
def _scan_leaf(
    problem: AssignmentProblem, source: int, leaf: int, best: Any, second: Any, best_tiles: Any
) -> Any:
    """Update each lane's `best` and `second` profit, and the best one's tile, with one leaf.

    Returns those three vectors, and the lane maxima of this leaf alone.
    """
    leaf_maxima = simd.splat(-np.inf)
    tile = leaf * problem.tiles_per_leaf
    stop = tile + problem.tiles_per_leaf
    while True:
        profits = compute_tile_profits(problem, source, tile)
        leaf_maxima = simd.maximum(profits, leaf_maxima)
        second = simd.maximum(second, simd.minimum(best, profits))
        best_tiles = simd.select_greater(profits, best, simd.splat(np.int32(tile)), best_tiles)
        best = simd.maximum(best, profits)
        tile += 1
        if tile == stop:
            return best, second, best_tiles, leaf_maxima


@jit_inline_no_alloc
def find_lane_maxima(
    problem: AssignmentProblem, source: int, tolerance: float
) -> tuple[Any, Any, Any, float]:
    """Scan the leaves that may hold the two best targets of `source`, and tighten their bounds.

    Returns the three vectors of `_scan_leaf`, and a bound on the profits in the skipped leaves,
    which is at most `tolerance` above the second best profit.
    """
    leaf_bounds = problem.leaf_bounds
    initial_leaf = problem.best_leaves[source]
    no_profits = simd.splat(-np.inf)
    best, second, best_tiles, _ = _scan_leaf(
        problem, source, initial_leaf, no_profits, no_profits, simd.splat(np.int32(0))
    )
    initial_best_profit, initial_second_profit = simd.reduce_top_two(best, second)
    threshold = initial_second_profit + tolerance
    for first_leaf in range(0, leaf_bounds.shape[1], _MASK_BITS):
        mask = _mask_leaves_above(problem, source, first_leaf, threshold)
        if first_leaf == initial_leaf & -_MASK_BITS:
            mask &= ~(1 << (initial_leaf & (_MASK_BITS - 1)))
        while mask:
            leaf = first_leaf + simd.count_trailing_zeros(mask)
            mask &= mask - 1
            best, second, best_tiles, leaf_maxima = _scan_leaf(
                problem, source, leaf, best, second, best_tiles
            )
            leaf_bounds[source, leaf] = simd.reduce_max(leaf_maxima)
    if leaf_bounds.shape[1]:
        leaf_bounds[source, initial_leaf] = initial_best_profit
    return best, second, best_tiles, threshold


@jit_inline_no_alloc
def find_best_two(
    problem: AssignmentProblem, source: int, tolerance: float
) -> tuple[int, float, float]:
    """Return the most profitable target of `source`, its profit, and the second best profit.

    A target may be missed if its profit exceeds the second best by at most `tolerance`.
    """
    best, second, best_tiles, _ = find_lane_maxima(problem, source, tolerance)
    best_profit, second_profit = simd.reduce_top_two(best, second)
    lane = simd.count_trailing_zeros(simd.mask_equal(best, simd.splat(best_profit)))
    tile = simd.extract_lane(best_tiles, lane)
    set_best_leaf(problem, source, tile)
    return tile * LANES + lane, best_profit, second_profit


@jit_inline_no_alloc
def find_next_tile(problem: AssignmentProblem, source: int, tile: int, threshold: float) -> int:
    """Return the first tile from `tile` on whose bound exceeds `threshold`, or the tile count."""
    bound_count = problem.leaf_bounds.shape[1]
    if bound_count == 0:
        return tile
    current_leaf = _get_leaf(problem, tile)
    remaining_leaves = -1 << (current_leaf & (_MASK_BITS - 1))
    for first_leaf in range(current_leaf & -_MASK_BITS, bound_count, _MASK_BITS):
        mask = _mask_leaves_above(problem, source, first_leaf, threshold) & remaining_leaves
        if mask:
            leaf = first_leaf + simd.count_trailing_zeros(mask)
            return max(tile, leaf * problem.tiles_per_leaf)
        remaining_leaves = -1
    return len(problem.tiles)
