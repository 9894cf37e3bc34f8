"""The pricing step of column generation: each source's candidate arcs, and a bound on all others.

A source with one clearly best target stays out of the basis tree; its mass is then part of that
target's supply. It is priced against all targets again only once the potentials have fallen so far
that its bound exceeds its profit. Targets are indexed in tile order. The tree's nodes are the
targets, then the artificial root, then the sources in the order in which they are added.
"""

from typing import NamedTuple

import numpy as np

from wasserlearn._native import simd
from wasserlearn._native.interrupts import is_interrupted_at
from wasserlearn._native.jit import jit_inline_no_alloc, jit_internal
from wasserlearn._native.network_simplex import (
    COST_RTOL,
    PARENT,
    POTENTIAL,
    Arcs,
    Tree,
    add_leaf,
    apply_pivot,
    count_nodes,
)
from wasserlearn._native.simd import LANES, LOG2_LANES, allocate_aligned
from wasserlearn.transport.tiles import (
    BLOCK_SIZE,
    LANE_MASK,
    build_tiles,
    compute_lane_maxima,
    compute_profits,
)

MAX_CANDIDATES = 8  # for one source
_TYPICAL_CANDIDATES = 5
_TIE_MARGIN = 100  # profits within this many tolerances of each other are a near tie
_MASK_BITS = 64
_MAX_UNFILTERED_SOURCES, _MAX_UNFILTERED_TILES = 64, 8  # up to here, pricing them all is faster


class CandidateArcs(NamedTuple):
    """The restricted arc set between m sources and n targets.

    Invariant: under `priced_potentials`, no target outside a source's candidates has a profit above
    that source's `excluded_profit_bounds`.
    """

    sources: np.ndarray  # (m, d)
    source_weights: np.ndarray  # (m,)
    nodes: np.ndarray  # (m,), each source's tree node; 0 if all its mass goes to its first target
    candidate_counts: np.ndarray  # (m,)
    targets: np.ndarray  # (m, MAX_CANDIDATES + 1), by decreasing profit when they were selected
    products: np.ndarray  # (m, MAX_CANDIDATES + 1), <x, y> for each of `targets`
    excluded_profit_bounds: np.ndarray  # (m,)
    priced_potentials: np.ndarray  # (n,)
    tiles: np.ndarray  # (n_tiles, d + 1, LANES)
    profits: np.ndarray  # (BLOCK_SIZE, n_tiles * LANES), a buffer


@jit_internal
def init_candidate_arcs(
    x: np.ndarray,
    x_weights: np.ndarray,
    y: np.ndarray,
    target_order: np.ndarray,
    potentials: np.ndarray,
) -> CandidateArcs:
    """Return an empty arc set from `x`, (m, d), to `y[target_order]`, (n, d)."""
    source_count = len(x)
    tile_count = -(-len(y) // LANES)
    priced_potentials = np.empty(len(y))
    for target in range(len(y)):
        priced_potentials[target] = potentials[target_order[target]]
    profits = allocate_aligned(BLOCK_SIZE * tile_count * LANES, np.float64)
    return CandidateArcs(
        x,
        x_weights,
        np.full(source_count, 0),
        np.full(source_count, 0),
        np.empty((source_count, MAX_CANDIDATES + 1), np.int32),
        np.empty((source_count, MAX_CANDIDATES + 1)),
        np.empty(source_count),
        priced_potentials,
        build_tiles(y, target_order, potentials, tile_count, np.float64),
        profits.reshape((BLOCK_SIZE, tile_count * LANES)),
    )


@jit_inline_no_alloc
def _get_current_profit(candidates: CandidateArcs, source: int, potentials: np.ndarray) -> float:
    """Return the profit of the targets that `source` sends its mass to."""
    node = candidates.nodes[source]
    if node:
        return -potentials[node]
    return candidates.products[source, 0] - potentials[candidates.targets[source, 0]]


@jit_inline_no_alloc
def _add_source_node(
    candidates: CandidateArcs, tree: Tree, source: int, target: int, product: float
) -> int:
    """Add `source` to the tree below its only `target`, and return its node."""
    node = candidates.nodes[source] = count_nodes(tree.links)
    add_leaf(tree, node, int(np.int64(target)), -product, candidates.source_weights[source])
    return node


@jit_inline_no_alloc
def _select_candidates(candidates: CandidateArcs, source: int, row: int) -> None:
    """Replace the candidates and the bound of `source`, from `candidates.profits[row]`."""
    targets = candidates.targets[source]
    top_profits = candidates.products[source]  # converted to products at the end
    profits = candidates.profits
    column_count = profits.shape[1]

    # The threshold is the largest lane maximum after `_TYPICAL_CANDIDATES` are removed.
    maxima = compute_lane_maxima(profits, row)
    for _ in range(_TYPICAL_CANDIDATES):
        largest = simd.splat(simd.reduce_max(maxima))
        maxima = simd.select_greater(largest, maxima, maxima, simd.splat(-np.inf))
    threshold = simd.reduce_max(maxima)

    candidate_count = 0
    for start in range(0, column_count, _MASK_BITS):
        mask = 0
        for offset in range(0, min(_MASK_BITS, column_count - start), LANES):
            tile_profits = simd.load(profits, row * column_count + start + offset)
            mask |= simd.mask_greater(tile_profits, simd.splat(threshold)) << offset
        while mask:  # an insertion sort, which drops the smallest entry on overflow
            target = start + simd.count_trailing_zeros(mask)
            mask &= mask - 1
            profit = profits[row, target]
            rank = candidate_count
            while rank and top_profits[rank - 1] < profit:
                targets[rank] = targets[rank - 1]
                top_profits[rank] = top_profits[rank - 1]
                rank -= 1
            targets[rank] = target
            top_profits[rank] = profit
            if candidate_count == MAX_CANDIDATES:
                threshold = max(threshold, top_profits[MAX_CANDIDATES])
            candidate_count = min(candidate_count + 1, MAX_CANDIDATES)
    for rank in range(candidate_count):
        tile, lane = targets[rank] >> LOG2_LANES, targets[rank] & LANE_MASK
        top_profits[rank] += candidates.tiles[tile, -1, lane]
    candidates.candidate_counts[source] = candidate_count
    candidates.excluded_profit_bounds[source] = threshold


@jit_inline_no_alloc
def _update_tiles(candidates: CandidateArcs, potentials: np.ndarray) -> float:
    """Write `potentials` into the tiles; return their largest excess over `priced_potentials`."""
    max_increase = -np.inf
    for target in range(len(candidates.priced_potentials)):
        candidates.tiles[target >> LOG2_LANES, -1, target & LANE_MASK] = potentials[target]
        max_increase = max(max_increase, potentials[target] - candidates.priced_potentials[target])
    return max_increase


@jit_inline_no_alloc
def price_sources(
    candidates: CandidateArcs, tree: Tree, stale_sources: np.ndarray, tolerance: float
) -> int:
    """Select new candidates for `stale_sources` among all targets, and return the pivot count.

    A source with a violated arc pivots at once, or else similar sources would all select the same
    few targets.
    """
    potentials = tree.values[POTENTIAL]
    nodes = candidates.nodes
    max_increase = 0.0
    pivot_count = 0
    pivot_count_at_update = -1
    for index, source in enumerate(stale_sources):
        if is_interrupted_at(index, candidates.tiles.size):
            break
        if index % BLOCK_SIZE == 0:
            if pivot_count_at_update < pivot_count:
                max_increase = _update_tiles(candidates, potentials)
                pivot_count_at_update = pivot_count
            block = stale_sources[index : index + BLOCK_SIZE]
            compute_profits(candidates.sources, block, candidates.tiles, candidates.profits)
        old_target = candidates.targets[source, 0]
        old_product = candidates.products[source, 0]
        is_first_pricing = candidates.candidate_counts[source] == 0
        _select_candidates(candidates, source, index % BLOCK_SIZE)
        candidates.excluded_profit_bounds[source] += max_increase
        if not (is_first_pricing or nodes[source] or candidates.targets[source, 0] == old_target):
            _add_source_node(candidates, tree, source, old_target, old_product)
        for rank in range(candidates.candidate_counts[source] if nodes[source] else 0):
            target = int(np.int64(candidates.targets[source, rank]))
            product = candidates.products[source, rank]
            violation = product - potentials[target] + potentials[nodes[source]]
            if violation > tolerance + COST_RTOL * abs(product):
                apply_pivot(tree, nodes[source], target, -product)
                pivot_count += 1
                break
    return pivot_count


@jit_inline_no_alloc
def append_candidate_arcs(
    candidates: CandidateArcs,
    tree: Tree,
    arcs: Arcs,
    arc_count: int,
    predicted_changes: np.ndarray,
    margin: float,
    tolerance: float,
) -> tuple[int, float, float, bool]:
    """Append to the first `arc_count` of `arcs` the candidates with a reduced cost below `margin`.

    A candidate also qualifies if it would after `predicted_changes`, (n,), of the potentials. A
    source with several such arcs is added to the tree. Returns the new arc count; the maximum and
    the weighted mean of the sources' violations of complementary slackness, of which the mean
    bounds the duality gap; and whether an unused arc is nearly tied with a used one.
    """
    potentials = tree.values[POTENTIAL]
    parents = tree.links[PARENT]
    max_violation = mean_violation = 0.0
    has_near_ties = False
    for source in range(len(candidates.nodes)):
        node = candidates.nodes[source]
        profit = _get_current_profit(candidates, source, potentials)
        first_target = candidates.targets[source, 0]
        first_target_change = predicted_changes[first_target]
        min_profit = profit - margin - _TIE_MARGIN * tolerance
        first_arc = arc_count
        for rank in range(candidates.candidate_counts[source]):
            target = np.uint32(candidates.targets[source, rank])
            product = candidates.products[source, rank]
            arcs.heads[arc_count] = target
            arcs.costs[arc_count] = -product
            predicted_gain = max(0.0, first_target_change - predicted_changes[target])
            arc_count += product - potentials[target] + predicted_gain > min_profit
        if not node and arc_count > first_arc + 1:
            product = candidates.products[source, 0]
            node = _add_source_node(candidates, tree, source, first_target, product)
        arc_count = arc_count if node else first_arc

        max_unused_profit = candidates.excluded_profit_bounds[source]
        for arc in range(first_arc, arc_count):
            arcs.tails[arc] = node
            head = arcs.heads[arc]
            is_basic = (parents[node] == head) | (parents[head] == node)
            arc_profit = -np.inf if is_basic else -arcs.costs[arc] - potentials[head]
            max_unused_profit = max(max_unused_profit, arc_profit)
        violation = max_unused_profit - profit
        max_violation = max(max_violation, violation)
        mean_violation += candidates.source_weights[source] * max(0.0, violation)
        has_near_ties |= max_unused_profit > profit - _TIE_MARGIN * tolerance
    return arc_count, max_violation, mean_violation, has_near_ties


@jit_inline_no_alloc
def _gather_largest_decreases(
    candidates: CandidateArcs, potentials: np.ndarray, tile: np.ndarray
) -> float:
    """Fill `tile`, (1, d + 1, LANES), with the targets whose potentials have decreased most.

    Returns the largest decrease of any other target. Overwrites `priced_potentials`.
    """
    priced_potentials = candidates.priced_potentials
    for lane in range(LANES + 1):
        target, max_decrease = 0, -np.inf
        for other in range(len(priced_potentials)):
            if priced_potentials[other] - potentials[other] > max_decrease:
                target, max_decrease = other, priced_potentials[other] - potentials[other]
        if lane < LANES:
            for axis in range(tile.shape[1] - 1):
                tile[0, axis, lane] = candidates.tiles[
                    target >> LOG2_LANES, axis, target & LANE_MASK
                ]
            tile[0, -1, lane] = potentials[target]
            priced_potentials[target] = -np.inf
    return max_decrease


@jit_internal
def find_stale_sources(
    candidates: CandidateArcs, tree: Tree, stale_sources: np.ndarray, tolerance: float
) -> int:
    """Update the bounds to the tree's potentials, and list the sources that need pricing.

    A source is stale if a target outside its candidates may tie with its current ones. Fills
    `stale_sources`, (m,), and returns their number. If many are stale, a few targets are usually
    the cause, so those are priced exactly, which tightens the bounds.
    """
    potentials = tree.values[POTENTIAL]
    bounds = candidates.excluded_profit_bounds
    margin = _TIE_MARGIN * tolerance
    max_decrease = -np.inf
    for target in range(len(candidates.priced_potentials)):
        max_decrease = max(max_decrease, candidates.priced_potentials[target] - potentials[target])
    stale_count = 0
    for source in range(len(stale_sources)):
        bounds[source] += max_decrease
        stale_sources[stale_count] = source
        stale_count += bounds[source] > _get_current_profit(candidates, source, potentials) - margin

    if stale_count > _MAX_UNFILTERED_SOURCES and len(candidates.tiles) > _MAX_UNFILTERED_TILES:
        tile = np.empty((1, candidates.tiles.shape[1], LANES))
        reduction = max_decrease - _gather_largest_decreases(candidates, potentials, tile)
        unfiltered_count, stale_count = stale_count, 0
        for index, source in enumerate(stale_sources[:unfiltered_count]):
            if index % BLOCK_SIZE == 0:
                block = stale_sources[index : min(index + BLOCK_SIZE, unfiltered_count)]
                compute_profits(candidates.sources, block, tile, candidates.profits)
            tile_profits = simd.load(candidates.profits, index % BLOCK_SIZE * LANES)
            bounds[source] = max(bounds[source] - reduction, simd.reduce_max(tile_profits))
            stale_sources[stale_count] = source
            profit = _get_current_profit(candidates, source, potentials)
            stale_count += bounds[source] > profit - margin
    for target in range(len(candidates.priced_potentials)):
        candidates.priced_potentials[target] = potentials[target]
    return stale_count
