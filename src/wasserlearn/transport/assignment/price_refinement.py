"""Price refinement: prove that an assignment already satisfies a smaller epsilon, without bids.

It also determines which of several tied optima the auction returns. About 1% of the ModelNet10
shapes have such ties, so the papers' tables depend on it.
"""

import numpy as np

from wasserlearn._native import simd
from wasserlearn._native.interrupts import is_interrupted_at
from wasserlearn._native.jit import jit_inline_no_alloc
from wasserlearn._native.simd import LANES, LOG2_LANES
from wasserlearn.transport.assignment.problem import (
    AssignmentProblem,
    compute_profit,
    compute_tile_profits,
    find_next_tile,
)
from wasserlearn.transport.tiles import LANE_MASK

# Beyond either limit, each further sweep multiplies epsilon by `_EPSILON_GROWTH`.
_MAX_SCANS_PER_BIDDER = 2.5
_MAX_SWEEPS = 30
_EPSILON_GROWTH = 10


@jit_inline_no_alloc
def compute_mean_product(problem: AssignmentProblem, assigned_bidders: np.ndarray) -> float:
    """Return the primal objective: the mean <x, y> of each target and `assigned_bidders`, (m,)."""
    total = 0.0
    for target in range(len(assigned_bidders)):
        profit = compute_profit(problem, assigned_bidders[target], target)
        total += profit + problem.potentials[target]
    return total / len(assigned_bidders)


@jit_inline_no_alloc
def refine_prices(
    problem: AssignmentProblem,
    assigned_bidders: np.ndarray,
    dirty_masks: np.ndarray,
    epsilon: float,
    max_epsilon: float,
) -> float:
    """Raise prices by Bellman-Ford until each bidder is within epsilon of its best profit.

    `assigned_bidders`, (m,), does not change. `dirty_masks`, (n_tiles,), is a zeroed buffer with a
    bit for each target whose bidder must be scanned again. Epsilon grows while the prices do not
    converge. Returns its final value, or infinity once it exceeds `max_epsilon`.
    """
    prices = problem.potentials
    scan_count = sweep_count = 0
    for target in range(len(assigned_bidders)):
        dirty_masks[target >> LOG2_LANES] |= 1 << (target & LANE_MASK)
    while epsilon <= max_epsilon:
        previous_scan_count = scan_count
        for dirty_tile in range(len(dirty_masks)):
            mask = dirty_masks[dirty_tile]
            dirty_masks[dirty_tile] = 0
            while mask:
                target = dirty_tile * LANES + simd.count_trailing_zeros(mask)
                mask &= mask - 1
                bidder = assigned_bidders[target]
                threshold = compute_profit(problem, bidder, target) + epsilon
                thresholds = simd.splat(threshold)
                tile = find_next_tile(problem, bidder, 0, threshold)
                while tile < len(problem.tiles):
                    profits = compute_tile_profits(problem, bidder, tile)
                    violations = profits - thresholds + simd.splat(epsilon / 2)
                    increases = simd.select_greater(
                        profits, thresholds, violations, simd.splat(0.0)
                    )
                    simd.store(prices, tile * LANES, simd.load(prices, tile * LANES) + increases)
                    dirty_masks[tile] |= simd.mask_greater(profits, thresholds)
                    tile = find_next_tile(problem, bidder, tile + 1, threshold)
                if is_interrupted_at(scan_count, problem.tiles.size):
                    return np.inf
                scan_count += 1
        if scan_count == previous_scan_count:
            return epsilon
        sweep_count += 1
        if scan_count > _MAX_SCANS_PER_BIDDER * len(assigned_bidders) or sweep_count > _MAX_SWEEPS:
            epsilon *= _EPSILON_GROWTH
    return np.inf
