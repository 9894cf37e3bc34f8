"""The duality gap of an assignment, and the groups of points on which it may be suboptimal."""

import numpy as np

from wasserlearn._native import simd
from wasserlearn._native.interrupts import is_interrupted_at
from wasserlearn._native.jit import jit_inline_no_alloc, jit_internal
from wasserlearn._native.simd import LANES, allocate_aligned
from wasserlearn.transport.assignment.problem import (
    AssignmentProblem,
    compute_profit,
    compute_tile_profits,
    find_best_two,
    find_next_tile,
)

_PROFIT_RTOL = 2.0**-50  # the rounding error that each term of a profit contributes


@jit_internal
def certify_assignment(
    problem: AssignmentProblem, assigned_sources: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the duality gap of the assignment that gives each target its `assigned_sources`, (m,).

    The gap is the sum of the sources' violations of complementary slackness, plus a bound on
    rounding errors. Also returns, for each target, its source's profit from it and from the best
    other target, both (m,).
    """
    point_count, dimension = problem.sources.shape
    assigned_profits = np.empty(point_count)
    alternative_profits = np.empty(point_count)
    total_violation = 0.0
    total_magnitude = float(point_count)  # at unit variance, this bounds the sum of |x| |y|
    for target in range(point_count):
        if is_interrupted_at(target, problem.tiles.size):
            break
        source = assigned_sources[target]
        profit = compute_profit(problem, source, target)
        best_target, best_profit, second_profit = find_best_two(problem, source, 0.0)
        assigned_profits[target] = profit
        alternative_profits[target] = second_profit if best_target == target else best_profit
        total_violation += best_profit - profit
        total_magnitude += abs(profit)
    gap = total_violation + total_magnitude * (dimension + 2) * _PROFIT_RTOL
    return gap, assigned_profits, alternative_profits


@jit_inline_no_alloc
def _find_min_lowlink(
    problem: AssignmentProblem, source: int, threshold: float, lowlinks: np.ndarray
) -> int:
    """Return the minimum of `lowlinks` over the targets whose profit exceeds `threshold`."""
    infinity = minima = simd.splat(np.float32(np.inf))
    tile = find_next_tile(problem, source, 0, threshold)
    while tile < len(problem.tiles):
        profits = compute_tile_profits(problem, source, tile)
        tile_lowlinks = simd.load(lowlinks, tile * LANES)
        selected = simd.select_greater(profits, simd.splat(threshold), tile_lowlinks, infinity)
        minima = simd.minimum(minima, selected)
        tile = find_next_tile(problem, source, tile + 1, threshold)
    return int(simd.reduce_min(minima))


@jit_internal
def find_tied_components(
    problem: AssignmentProblem,
    assigned_sources: np.ndarray,
    gap: float,
    assigned_profits: np.ndarray,
    alternative_profits: np.ndarray,
) -> list[np.ndarray]:
    """Return the groups of targets within which a reassignment might lower the cost.

    A better assignment moves sources along cycles, each to a target whose profit is within `gap` of
    its current one. So it differs only inside the strongly connected components of those moves,
    which Tarjan's algorithm finds without storing the graph. If there is none, the optimum is
    unique. The last three arguments are the results of `certify_assignment`.
    """
    point_count = len(assigned_sources)
    components = [assigned_sources[:0].copy() for _ in range(0)]  # empty, with an inferable type
    # The lowest index on `stack` that each target reaches. It is `~target` before the target's
    # visit, and infinite once its component is complete.
    lowlinks = allocate_aligned(len(problem.tiles) * LANES, np.float32)
    for target in range(len(lowlinks)):
        has_tie = (
            target < point_count and alternative_profits[target] > assigned_profits[target] - gap
        )
        lowlinks[target] = ~target if has_tie else np.inf
    stack = np.empty(point_count, np.int32)
    search_path = np.empty(point_count, np.int32)
    stack_size = visit_count = 0
    for root in range(point_count):
        search_path[0] = root
        depth = int(lowlinks[root] < 0)
        while depth:
            if is_interrupted_at(visit_count, problem.tiles.size):
                return components
            visit_count += 1
            target = search_path[depth - 1]
            if lowlinks[target] < 0:
                lowlinks[target] = stack_size
                stack[stack_size] = target
                stack_size += 1
            threshold = assigned_profits[target] - gap
            lowlink = _find_min_lowlink(problem, assigned_sources[target], threshold, lowlinks)
            if lowlink < 0:  # an unvisited neighbor
                search_path[depth] = ~lowlink
                depth += 1
                continue
            depth -= 1
            if stack[lowlink] != target:
                lowlinks[target] = lowlink
                continue
            if stack_size - lowlink > 1:
                components.append(stack[lowlink:stack_size].copy())
            while stack_size > lowlink:
                stack_size -= 1
                lowlinks[stack[stack_size]] = np.inf
    return components
