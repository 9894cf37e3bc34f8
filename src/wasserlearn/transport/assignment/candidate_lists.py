"""A cache of each source's best target in each lane, with a bound on all other targets.

Late in an auction the potentials hardly change, so most bids need only these sixteen candidates.
"""

from typing import Any, NamedTuple

import numpy as np

from wasserlearn._native import simd
from wasserlearn._native.jit import jit_inline_no_alloc, jit_internal
from wasserlearn._native.simd import LANES, LOG2_LANES, allocate_aligned
from wasserlearn.transport.assignment.problem import (
    AssignmentProblem,
    find_lane_maxima,
    set_best_leaf,
)


class CandidateLists(NamedTuple):
    """Invariant: no target outside a source's list has a profit above that source's bound."""

    targets: np.ndarray  # (m * LANES,) uint32
    products: np.ndarray  # (m * LANES,), <x, y> for each of `targets`
    excluded_profit_bounds: np.ndarray  # (m,)
    rebuild_count: np.ndarray  # (1,), a mutable counter


@jit_internal
def allocate_candidate_lists(source_count: int) -> CandidateLists:
    """Return lists with infinite bounds, so that each is built on its first use."""
    products = allocate_aligned(source_count * LANES, np.float64)
    for index in range(len(products)):
        products[index] = 0
    targets = np.full(source_count * LANES, np.uint32(0))
    return CandidateLists(targets, products, np.full(source_count, np.inf), np.full(1, 0))


@jit_inline_no_alloc
def find_best_two_candidates(
    problem: AssignmentProblem, lists: CandidateLists, source: int, margin: float
) -> tuple[int, float, float]:
    """Return the results of `find_best_two`, but with an upper bound as the second best profit.

    A list whose best profit is below its bound is rebuilt, from all leaves that may come within
    `margin` of the second best profit.
    """
    targets, products, bounds, rebuild_count = lists
    row = np.uint64(source)
    offset = source * LANES
    profits = simd.load(products, offset) - simd.gather(problem.potentials, targets, offset)
    best_profit, second_profit = simd.reduce_top_two(profits, simd.splat(-np.inf))
    if best_profit < bounds[row]:
        profits, second, best_tiles, skipped_bound = find_lane_maxima(problem, source, -margin)
        bounds[row] = max(skipped_bound, simd.reduce_max(second))
        rebuild_count[0] += 1
        for lane in range(LANES):
            targets[offset + lane] = simd.extract_lane(best_tiles, lane) * LANES + lane
        new_products = profits + simd.gather(problem.potentials, targets, offset)
        # Padding gives -inf + inf, and `maximum` replaces that NaN.
        simd.store(products, offset, simd.maximum(new_products, simd.splat(-np.inf)))
        best_profit, second_profit = simd.reduce_top_two(profits, second)
    lane = simd.count_trailing_zeros(simd.mask_equal(profits, simd.splat(best_profit)))
    target: Any = np.int64(targets[np.uint64(offset + lane)])
    set_best_leaf(problem, source, target >> LOG2_LANES)
    return target, best_profit, max(second_profit, bounds[row])
