"""Shortest augmenting paths (the Hungarian method), for small assignments.

It takes fewer steps than the auction, but each step scans all targets. Dijkstra's search visits
each target at most once, so it ends within m steps even with ties. A path's gain is its negated
length in reduced costs.
"""

from typing import NamedTuple

import numpy as np

from wasserlearn._native import simd
from wasserlearn._native.jit import jit_inline_no_alloc, jit_internal
from wasserlearn._native.simd import LANES, allocate_aligned
from wasserlearn.transport.assignment.problem import (
    AssignmentProblem,
    compute_profit,
    compute_tile_profits,
    specialize_problem,
)
from wasserlearn.transport.tiles import LANE_MASK

MAX_PATH_POINTS = 1 << simd.TAG_BITS  # a target's index must fit in a tag


class _SearchState(NamedTuple):
    """The partial assignment and the buffers of one search, each with at least m entries."""

    assigned_sources: np.ndarray  # of each target, or -1
    assigned_targets: np.ndarray  # of each source, or -1
    assigned_profits: np.ndarray  # of each assigned target, to its source
    gains: np.ndarray  # of the best path to each target, tagged with that target's index
    predecessors: np.ndarray  # the source before each target on that path
    visited_targets: np.ndarray  # in the order of the visits
    visited_gains: np.ndarray
    visited_potentials: np.ndarray


@jit_inline_no_alloc
def _relax_arcs(
    problem: AssignmentProblem,
    source: int,
    source_gain: float,
    gains: np.ndarray,
    predecessors: np.ndarray,
) -> float:
    """Relax the arcs from `source` to all targets, and return the largest tagged gain.

    `gains` and `predecessors` are (n_tiles * LANES,).
    """
    maxima = simd.splat(-np.inf)
    for tile in range(len(problem.tiles)):
        offset = tile * LANES
        old_gains = simd.load(gains, offset)
        new_gains = compute_tile_profits(problem, source, tile) + simd.splat(source_gain)
        new_gains = simd.tag_with_indices(new_gains, offset)
        new_predecessors = simd.select_greater(
            new_gains, old_gains, simd.splat(np.int32(source)), simd.load(predecessors, offset)
        )
        simd.store(predecessors, offset, new_predecessors)
        best_gains = simd.maximum(new_gains, old_gains)
        simd.store(gains, offset, best_gains)
        maxima = simd.maximum(best_gains, maxima)
    return simd.reduce_max(maxima)


@jit_inline_no_alloc
def _assign_all_sources(problem: AssignmentProblem, state: _SearchState) -> None:
    """Add the sources one by one. Invariant: each assigned source has a most profitable target."""
    potentials = problem.potentials
    gains = state.gains
    for new_source in range(len(problem.sources)):
        # Search for the nearest unassigned target.
        for offset in range(0, len(gains), LANES):
            simd.store(gains, offset, simd.splat(-np.inf))
        source = new_source
        source_gain = 0.0
        visited_count = 0
        while True:
            gain = _relax_arcs(problem, source, source_gain, gains, state.predecessors)
            target = simd.get_tag(gain)
            source = state.assigned_sources[target]
            if source < 0:
                break
            state.visited_targets[visited_count] = target
            state.visited_gains[visited_count] = gain
            state.visited_potentials[visited_count] = potentials[target]
            visited_count += 1
            # An infinite potential excludes the target from the rest of this search.
            simd.store_lane(gains, target & -LANES, target & LANE_MASK, -np.inf)
            simd.store_lane(potentials, target & -LANES, target & LANE_MASK, np.inf)
            source_gain = gain - state.assigned_profits[target]

        # Update the potentials so that the path is tight, and augment along it.
        for index in range(visited_count):
            visited_target = state.visited_targets[index]
            increase = state.visited_gains[index] - gain
            potentials[visited_target] = state.visited_potentials[index] + increase
            state.assigned_profits[visited_target] -= increase
        while source != new_source:
            source = state.assigned_sources[target] = state.predecessors[target]
            state.assigned_profits[target] = compute_profit(problem, source, target)
            state.assigned_targets[source], target = target, state.assigned_targets[source]


@jit_internal
def run_augmenting_paths(problem: AssignmentProblem) -> np.ndarray:
    """Return the source of each target, (m,), and leave `problem` at the optimal potentials."""
    point_count, dimension = problem.sources.shape
    padded_count = len(problem.tiles) * LANES
    state = _SearchState(
        np.full(point_count, -1, np.int32),
        np.full(point_count, -1, np.int32),
        np.empty(point_count),
        allocate_aligned(padded_count, np.float64),
        allocate_aligned(padded_count, np.int32),
        np.full(point_count, -1, np.int32),
        np.empty(point_count),
        np.empty(point_count),
    )
    if dimension == 2:
        _assign_all_sources(specialize_problem(problem, 2, problem.tiles_per_leaf), state)
    else:
        _assign_all_sources(problem, state)
    return state.assigned_sources
