"""Bertsekas's auction algorithm with epsilon scaling, for large assignments.

The sources are the bidders, and the targets' potentials are the prices. An unassigned bidder takes
its best target, and raises that price by its margin over the second best, plus epsilon. At the end
of a phase each bidder is within twice epsilon of its best profit: once for the bid, and once for
the tolerance of the search.

Termination: a winning bid raises a price by at least half of epsilon, and by one unit in the last
place. While a bidder is unassigned, some target has had no bid in this phase, and no bid raises a
price above that target's by more than the range of the products plus epsilon. So a phase is
finite, even with ties. Each phase ends with at most a seventh of the previous epsilon, so there are
at most about twenty.
"""

from typing import NamedTuple

import numpy as np

from wasserlearn._native.interrupts import LOG2_WORK_PER_POLL, is_interrupted
from wasserlearn._native.jit import jit_inline_no_alloc, jit_internal
from wasserlearn.transport.assignment.candidate_lists import (
    CandidateLists,
    allocate_candidate_lists,
    find_best_two_candidates,
)
from wasserlearn.transport.assignment.price_refinement import compute_mean_product, refine_prices
from wasserlearn.transport.assignment.problem import (
    MAX_LOW_DIMENSION,
    AssignmentProblem,
    find_best_two,
    specialize_problem,
)

FINAL_EPSILON = 1e-11  # for standardized clouds
_EPSILON_RATIO = 7.0
_BID_BATCH_SIZE = (
    4  # bids that are computed at the same prices, so that the processor overlaps them
)
_MACHINE_EPSILON = 2.0**-52
# Bids per bidder before epsilon is increased, in the first phase and in later ones.
_FIRST_PHASE_BIDS = 12
_LATER_PHASE_BIDS = 2
# In units of the profit gap: candidate lists are used below this epsilon, with this margin.
_MAX_CANDIDATE_EPSILON = 0.25
_CANDIDATE_MARGIN = 2.0
_MIN_IMPROVEMENT = 0.003  # of the objective in one phase, relative to epsilon


class _AuctionState(NamedTuple):
    assigned_bidders: np.ndarray  # (m,), for each target; -1 if it is unassigned
    queue: np.ndarray  # a ring buffer of the unassigned bidders, whose size is a power of two
    bid_targets: np.ndarray  # (_BID_BATCH_SIZE,)
    bid_prices: np.ndarray  # (_BID_BATCH_SIZE,)


@jit_inline_no_alloc
def estimate_profit_gap(target_count: int, dimension: int) -> float:
    """Return the typical difference of a bidder's two best profits, by an empirical power law."""
    return (2e-3 if dimension <= MAX_LOW_DIMENSION else 1e-2) * (2048 / target_count) ** 0.9


@jit_inline_no_alloc
def _run_phase(
    problem: AssignmentProblem,
    lists: CandidateLists,
    candidate_margin: float,
    state: _AuctionState,
    epsilon: float,
    max_epsilon: float,
    max_bids: int,
) -> tuple[int, float]:
    """Unassign all bidders, and bid until all are assigned. Return the bid count and epsilon.

    A price war means that `epsilon` is too small, so it grows towards `max_epsilon` after every
    `max_bids` bids. A `candidate_margin` of 0 disables the candidate lists. Prices only increase.
    """
    assigned_bidders, queue, bid_targets, bid_prices = state
    prices = problem.potentials
    queue_mask = len(queue) - 1
    for index in range(len(assigned_bidders)):
        queue[index] = index
        assigned_bidders[index] = -1
    head, tail = 0, len(assigned_bidders)  # `head` also counts the bids
    next_increase = max_bids
    bids_per_poll = 1 + (1 << LOG2_WORK_PER_POLL) // problem.tiles.size
    while head < tail and not is_interrupted():
        # The inner loop contains no call, so its variables stay in registers.
        stop = min(head + bids_per_poll, next_increase)
        while head < min(tail, stop):
            batch_size = min(tail - head, len(bid_targets))
            for bid in range(batch_size):
                bidder = queue[np.uint64((head + bid) & queue_mask)]
                if candidate_margin:
                    target, best_profit, second_profit = find_best_two_candidates(
                        problem, lists, bidder, candidate_margin
                    )
                else:
                    target, best_profit, second_profit = find_best_two(problem, bidder, epsilon)
                price = prices[np.uint64(target)]
                increment = best_profit - second_profit + epsilon + abs(price) * _MACHINE_EPSILON
                bid_targets[bid] = target
                bid_prices[bid] = price + increment
            for bid in range(batch_size):
                bidder = queue[np.uint64((head + bid) & queue_mask)]
                target = bid_targets[bid]
                price = prices[target]
                incumbent = assigned_bidders[target]
                is_winning = bid_prices[bid] > price + epsilon / 2
                winner, loser = (bidder, incumbent) if is_winning else (incumbent, bidder)
                prices[target] = bid_prices[bid] if is_winning else price
                assigned_bidders[target] = winner
                queue[np.uint64(tail & queue_mask)] = loser
                tail += loser >= 0
            head += batch_size
        if head >= next_increase:
            next_increase += max_bids
            epsilon = min(epsilon * _EPSILON_RATIO, max_epsilon)
    return head, epsilon


@jit_internal
def run_auction(
    problem: AssignmentProblem, profit_scale: float, initial_epsilon: float, final_epsilon: float
) -> np.ndarray:
    """Return the bidder of each target, (m,), and leave `problem` at the final prices.

    `profit_scale` is the typical magnitude of <x, y> among inliers. The result is incomplete if
    `is_interrupted`.
    """
    bidder_count, dimension = problem.sources.shape
    state = _AuctionState(
        np.empty(bidder_count, np.int32),
        np.empty(2 << int(np.log2(bidder_count)), np.int32),
        np.empty(_BID_BATCH_SIZE, np.uint32),
        np.empty(_BID_BATCH_SIZE),
    )
    epsilon = max(initial_epsilon, final_epsilon)
    max_epsilon = np.inf
    max_bids = _FIRST_PHASE_BIDS * bidder_count
    profit_gap = profit_scale * estimate_profit_gap(bidder_count, dimension)
    use_lists = final_epsilon == FINAL_EPSILON
    lists = allocate_candidate_lists(bidder_count if use_lists else 0)
    objective = -np.inf
    while True:
        is_late_phase = epsilon < _MAX_CANDIDATE_EPSILON * profit_gap
        margin = _CANDIDATE_MARGIN * profit_gap if use_lists and is_late_phase else 0.0
        if dimension == 3 and problem.tiles_per_leaf == 2:  # 3-D shapes of about 2,048 points
            specialized = specialize_problem(problem, 3, 2)
            bid_count, epsilon = _run_phase(
                specialized, lists, margin, state, epsilon, max_epsilon, max_bids
            )
        else:
            bid_count, epsilon = _run_phase(
                problem, lists, margin, state, epsilon, max_epsilon, max_bids
            )
        if is_interrupted():
            return state.assigned_bidders
        if lists.rebuild_count[0] > bidder_count + bid_count / 2:
            use_lists = False  # with many ties, the lists are rebuilt too often to save time
        lists.rebuild_count[0] = 0

        # With ties or tight clusters, further phases would bid for long without any improvement.
        previous_objective = objective
        objective = compute_mean_product(problem, state.assigned_bidders)
        has_stalled = abs(objective - previous_objective) < _MIN_IMPROVEMENT * epsilon
        if bid_count == bidder_count or (bid_count > 2 * bidder_count and has_stalled):
            dirty_masks = np.full(len(problem.tiles), 0)
            refined_epsilon = refine_prices(
                problem,
                state.assigned_bidders,
                dirty_masks,
                FINAL_EPSILON,
                epsilon / _EPSILON_RATIO,
            )
            epsilon = min(epsilon, refined_epsilon)
        if epsilon <= final_epsilon:
            return state.assigned_bidders

        max_epsilon = max(epsilon / _EPSILON_RATIO, final_epsilon)
        max_bids = _LATER_PHASE_BIDS * bidder_count
        # Few repeated bids mean that the assignment is nearly final, so try the final epsilon.
        is_nearly_final = 1.05 * bidder_count < bid_count < 2 * bidder_count
        epsilon = final_epsilon if is_nearly_final else max_epsilon
