"""Exact plans by column generation: the network simplex method on a restricted set of arcs.

It starts from entropic potentials. Each round prices the stale sources, and then solves the problem
on their candidate arcs. Box-step stabilization keeps the potentials from oscillating: two
artificial arcs between each target and the root confine its potential to a box around the initial
value. The boxes widen until those arcs carry no flow.
"""

import numpy as np

from wasserlearn._native.interrupts import is_interrupted
from wasserlearn._native.jit import jit_entry, jit_inline_ir, jit_inline_no_alloc
from wasserlearn._native.network_simplex import (
    COST,
    COST_RTOL,
    FLOW,
    IS_UPWARD,
    PARENT,
    POTENTIAL,
    Arcs,
    Tree,
    add_leaf,
    allocate_tree,
    compute_tree_flows,
    count_nodes,
    recompute_potentials,
    run_network_simplex,
)
from wasserlearn._native.simd import LANES
from wasserlearn.transport.kd_order import compute_kd_order
from wasserlearn.transport.simplex.pricing import (
    MAX_CANDIDATES,
    CandidateArcs,
    append_candidate_arcs,
    find_stale_sources,
    init_candidate_arcs,
    price_sources,
)
from wasserlearn.transport.tolerances import MASS_RTOL, REDUCED_COST_TOL
from wasserlearn.transport.warm_start.entropic import run_entropic_newton
from wasserlearn.transport.warm_start.moments import init_potentials
from wasserlearn.transport.warm_start.sinkhorn import run_sinkhorn

_MAX_SINKHORN_PAIRS = 20_000  # up to here, Sinkhorn iterations are faster than Newton's method
_BOX_GROWTH = 4  # a box widens to this many times its potential's displacement
_MAX_EXTRA_ROUNDS = 1000  # beyond one round for each point
_MAX_MEAN_VIOLATION = 100 * REDUCED_COST_TOL
_TOLERANCE_REDUCTION = 16


@jit_inline_no_alloc
def _compute_max_norm(points: np.ndarray) -> float:
    """Return the largest Euclidean norm among `points`, (m, d)."""
    max_squared_norm = 0.0
    for i in range(len(points)):
        squared_norm = 0.0
        for axis in range(points.shape[1]):
            squared_norm += points[i, axis] ** 2
        max_squared_norm = max(max_squared_norm, squared_norm)
    return np.sqrt(max_squared_norm)


@jit_inline_no_alloc
def _set_boxes(tree: Tree, arcs: Arcs, centers: np.ndarray, box_widths: np.ndarray) -> float:
    """Confine each target's potential to `centers` +- `box_widths`, both (n,).

    Sets the artificial arcs, which are the first 2 n of `arcs`, and returns their total flow.
    """
    root = len(centers)
    artificial_flow = 0.0
    for target in range(len(centers)):
        for is_upward in range(2):
            arc = 2 * target + is_upward
            arcs.tails[arc], arcs.heads[arc] = (target, root) if is_upward else (root, target)
            arcs.costs[arc] = box_widths[target] + (
                centers[target] if is_upward else -centers[target]
            )
        if tree.links[PARENT, target] == root:
            tree.values[COST, target] = arcs.costs[2 * target + tree.links[IS_UPWARD, target]]
            artificial_flow += tree.values[FLOW, target]
    recompute_potentials(tree)
    return artificial_flow


@jit_inline_ir
def _run_column_generation(
    candidates: CandidateArcs,
    supply: np.ndarray,
    potential_error: float,
    tolerance: float,
    max_product: float,
) -> tuple[Tree, float, bool]:
    """Return the optimal tree, the duality gap, and whether there are near ties.

    `supply`, (n + 1,), holds the negated target weights and 0 for the root. `potential_error`
    estimates the error of the initial potentials, and `max_product` bounds |<x, y>|. The gap is
    infinite after a stall or an interrupt.
    """
    source_count = len(candidates.sources)
    centers = candidates.priced_potentials.copy()
    target_count = root = len(centers)
    tree = allocate_tree(target_count + 1 + source_count, root)
    capacity = 2 * target_count + MAX_CANDIDATES * source_count
    arcs = Arcs(
        np.empty(capacity, np.uint32), np.empty(capacity, np.uint32), np.empty(capacity), False
    )
    min_center = max_center = centers[0]
    for target in range(target_count):
        add_leaf(tree, target, root, centers[target], 0.0)
        min_center = min(min_center, centers[target])
        max_center = max(max_center, centers[target])

    # Optimal potentials differ by at most 2 * max_product, so boxes of this width contain them.
    # A source with many targets keeps the artificial flow positive for many rounds, since it gains
    # at most MAX_CANDIDATES arcs in each. Unbounded boxes would grow until the potentials' rounding
    # errors exceed `tolerance`.
    max_box_width = max_product + (max_center - min_center) / 2 + 1
    box_widths = np.full(target_count, potential_error / 2 + tolerance)
    predicted_changes = np.full(target_count, 0.0)
    stale_sources = np.arange(source_count)
    stale_count = source_count
    artificial_flow = np.inf
    flow_tolerance = 0.0
    for round_index in range(_MAX_EXTRA_ROUNDS + source_count + target_count):
        pivot_count = price_sources(candidates, tree, stale_sources[:stale_count], tolerance)
        if is_interrupted():
            break
        if round_index == 0:  # every source starts at its best target
            for source in range(source_count):
                supply[candidates.targets[source, 0]] += candidates.source_weights[source]
            compute_tree_flows(tree, supply)
            _set_boxes(tree, arcs, centers, np.full(target_count, 0.0))
            # The two clouds' total weights differ by a rounding error.
            flow_tolerance = abs(tree.values[FLOW, root]) + MASS_RTOL

        arc_count, max_violation, mean_violation, has_near_ties = append_candidate_arcs(
            candidates,
            tree,
            arcs,
            2 * target_count,
            predicted_changes,
            2 * potential_error,
            tolerance,
        )
        is_feasible = artificial_flow <= flow_tolerance
        if not pivot_count and is_feasible and max_violation <= 4 * tolerance:
            if mean_violation <= _MAX_MEAN_VIOLATION or tolerance <= REDUCED_COST_TOL:
                return tree, REDUCED_COST_TOL + mean_violation, has_near_ties
            # The outliers' arcs are final, so their rounding errors no longer reach the others.
            tolerance /= _TOLERANCE_REDUCTION

        _set_boxes(tree, arcs, centers, box_widths)
        restricted_arcs = Arcs(
            arcs.tails[:arc_count], arcs.heads[:arc_count], arcs.costs[:arc_count], False
        )
        if run_network_simplex(tree, restricted_arcs, tolerance, np.inf) < 0:
            break
        artificial_flow = _set_boxes(tree, arcs, centers, box_widths)
        if artificial_flow > flow_tolerance and 2 * pivot_count <= target_count:
            for target in range(target_count):
                displacement = tree.values[POTENTIAL, target] - centers[target]
                new_width = min(_BOX_GROWTH * abs(displacement), max_box_width)
                box_widths[target] = max(box_widths[target], new_width)
                predicted_changes[target] = (_BOX_GROWTH - 1) * displacement
        stale_count = find_stale_sources(candidates, tree, stale_sources, tolerance)
    return tree, np.inf, False


@jit_entry
def solve_by_column_generation(
    x: np.ndarray,
    x_weights: np.ndarray,
    y: np.ndarray,
    y_weights: np.ndarray,
    potentials: np.ndarray,
    potential_error: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, bool]:
    """Find the plan that maximizes <x, y> between `x`, (m, d), and `y`, (n, d), with m >= n.

    Both clouds are standardized, and their weights sum to 1. `potentials`, (n,), is a warm start
    with an error of about `potential_error`, or is ignored if that is 0; it is overwritten with the
    optimal potentials. Returns the arcs' sources, targets and masses; a bound on the duality gap;
    and whether there are near ties, which rounding may have decided.
    """
    source_count, target_count = len(x), len(y)
    target_order = compute_kd_order(y, int(np.int64(LANES)))  # a literal would compile it again
    is_small = source_count * target_count <= _MAX_SINKHORN_PAIRS
    if not potential_error:
        initial_potentials, profit_scale = init_potentials(x, y, False)
        potential_error = 0.5 * profit_scale / np.sqrt(x.shape[1])
        for target in range(target_count):
            potentials[target] = initial_potentials[target]
        if is_small:
            run_sinkhorn(x, x_weights, y, y_weights, potentials, 2 * profit_scale)
    if is_small:
        potential_error *= 2
    else:
        potential_error = run_entropic_newton(
            x, x_weights, y, y_weights, target_order, potentials, potential_error
        )

    candidates = init_candidate_arcs(x, x_weights, y, target_order, potentials)
    supply = np.full(target_count + 1, 0.0)
    for target in range(target_count):
        supply[target] = -y_weights[target_order[target]]
    # An outlier of little weight has large products, with large rounding errors.
    max_product = _compute_max_norm(x) * _compute_max_norm(y)
    tolerance = max(REDUCED_COST_TOL, COST_RTOL * max_product)
    tree, gap, has_near_ties = _run_column_generation(
        candidates, supply, potential_error, tolerance, max_product
    )
    for target in range(target_count):
        potentials[target_order[target]] = tree.values[POTENTIAL, target]

    # The plan has one arc for each source outside the tree, and the tree's arcs that carry flow.
    node_capacity = source_count + target_count + 1
    sources = np.empty(node_capacity, np.int64)
    targets = np.empty(node_capacity, np.int64)
    masses = np.empty(node_capacity)
    if gap == np.inf:  # the candidates may be uninitialized
        return sources[:0], targets[:0], masses[:0], gap, has_near_ties
    node_sources = np.empty(node_capacity, np.int64)
    arc_count = 0
    for source in range(source_count):
        node_sources[candidates.nodes[source]] = source
        sources[arc_count] = source
        targets[arc_count] = target_order[candidates.targets[source, 0]]
        masses[arc_count] = x_weights[source]
        arc_count += not candidates.nodes[source]
    for node in range(count_nodes(tree.links)):
        parent = int(np.int64(tree.links[PARENT, node]))
        if max(node, parent) > target_count:
            source = sources[arc_count] = node_sources[max(node, parent)]
            target = targets[arc_count] = target_order[min(node, parent)]
            masses[arc_count] = tree.values[FLOW, node]
            # On a long arc, a flow that is only a rounding error could dominate the cost.
            arc_count += masses[arc_count] > MASS_RTOL * min(x_weights[source], y_weights[target])
    return sources[:arc_count], targets[:arc_count], masses[:arc_count], gap, has_near_ties
