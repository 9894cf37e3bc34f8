"""The general solver behind all fast paths: the network simplex method on all source-target pairs.

It uses no warm start and no candidate lists. Costs are computed on demand, so memory is linear in
the point count. The tree's nodes are the sources, then the targets; an arc costs -<x, y>.
"""

import numpy as np

from wasserlearn._native.interrupts import is_interrupted
from wasserlearn._native.jit import jit_entry, jit_inline_no_alloc, jit_internal
from wasserlearn._native.network_simplex import (
    COST_RTOL,
    FLOW,
    IS_UPWARD,
    PARENT,
    POTENTIAL,
    Tree,
    add_leaf,
    allocate_tree,
    apply_pivot,
    recompute_potentials,
)
from wasserlearn.transport.tolerances import MASS_RTOL, REDUCED_COST_TOL

_MAX_PIVOTS_PER_NODE = 10_000  # only rounding errors could make the method cycle


@jit_inline_no_alloc
def _compute_inner_product(x: np.ndarray, source: int, y: np.ndarray, target: int) -> float:
    """Return <x[source], y[target]>, for `x`, (m, d), and `y`, (n, d)."""
    total = 0.0
    for axis in range(x.shape[1]):
        total += x[source, axis] * y[target, axis]
    return total


@jit_internal
def _build_northwest_corner_tree(
    x: np.ndarray, x_weights: np.ndarray, y: np.ndarray, y_weights: np.ndarray
) -> Tree:
    """Build a strongly feasible tree, rooted at target 0, by the northwest corner rule.

    `x` is (m, d) and `y` is (n, d). Their weights, (m,) and (n,), each sum to 1.
    """
    source_count, target_count = len(x), len(y)
    tree = allocate_tree(source_count + target_count, source_count)
    source, target = -1, 0
    supply, demand = 0.0, y_weights[0]
    for _ in range(source_count + target_count - 1):
        if is_interrupted():
            break
        # On a tie the source advances, so an arc without flow points towards the root.
        is_source = target == target_count - 1 or (supply == 0 and source < source_count - 1)
        if is_source:
            source += 1
            supply = x_weights[source]
            node, parent = source, source_count + target
        else:
            target += 1
            demand = y_weights[target]
            node, parent = source_count + target, source
        flow = min(supply, demand)
        supply, demand = supply - flow, demand - flow
        # The totals differ by rounding; the last point of each cloud absorbs that difference.
        if is_source and target == target_count - 1:
            flow += supply
            supply = 0.0
        elif not is_source and source == source_count - 1:
            flow += demand
            demand = 0.0
        add_leaf(tree, node, parent, -_compute_inner_product(x, source, y, target), flow)
        tree.links[IS_UPWARD, node] = is_source
    recompute_potentials(tree)
    return tree


@jit_inline_no_alloc
def _find_best_target(
    x: np.ndarray, source: int, y: np.ndarray, target_potentials: np.ndarray
) -> tuple[int, float]:
    """Return the argmax and the maximum of <x[source], y> minus the target's padded potential."""
    best_target, best_profit = 0, -np.inf
    for target in range(len(y)):
        product = _compute_inner_product(x, source, y, target)
        profit = product - _pad_potential(target_potentials[target])
        if profit > best_profit:
            best_target, best_profit = target, profit
    return best_target, best_profit


@jit_inline_no_alloc
def _pad_potential(potential: float) -> float:
    """Add an allowance for the rounding error of `potential`, which is large for an outlier."""
    return potential + COST_RTOL * abs(potential)


@jit_inline_no_alloc
def _pivot_to_optimum(tree: Tree, x: np.ndarray, y: np.ndarray) -> None:
    """Pivot on the most violated arc of each block of sources, until no arc is violated.

    `tree` is a feasible basis for `x`, (m, d), and `y`, (n, d), throughout.
    """
    source_count = len(x)
    node_count = len(x) + len(y)
    potentials = tree.values[POTENTIAL]
    block_size = int(np.sqrt(source_count / len(y))) + 1
    source = feasible_count = pivot_count = 0
    while feasible_count < source_count and pivot_count < _MAX_PIVOTS_PER_NODE * node_count:
        if is_interrupted():
            return
        max_violation, tail, head = REDUCED_COST_TOL, -1, -1
        for _ in range(block_size):
            target, profit = _find_best_target(x, source, y, potentials[source_count:])
            violation = profit - _pad_potential(-potentials[source])
            if violation > max_violation:
                max_violation, tail, head = violation, source, target
            source = (source + 1) % source_count
        feasible_count += block_size
        if tail >= 0:
            apply_pivot(tree, tail, source_count + head, -_compute_inner_product(x, tail, y, head))
            recompute_potentials(tree)  # incremental updates would accumulate rounding errors
            feasible_count = 0
            pivot_count += 1


@jit_entry
def _solve_sorted(
    x: np.ndarray, x_weights: np.ndarray, y: np.ndarray, y_weights: np.ndarray
) -> tuple[Tree, float]:
    """Return the optimal tree, and the objective of a feasible dual solution.

    `x`, (m, d), and `y`, (n, d), are sorted by decreasing weight.
    """
    tree = _build_northwest_corner_tree(x, x_weights, y, y_weights)
    _pivot_to_optimum(tree, x, y)
    target_potentials = tree.values[POTENTIAL, len(x) :]
    dual_objective = 0.0
    for target in range(len(y)):
        dual_objective += y_weights[target] * _pad_potential(target_potentials[target])
    for source in range(len(x)):
        if is_interrupted():
            break
        dual_objective += x_weights[source] * _find_best_target(x, source, y, target_potentials)[1]
    return tree, dual_objective


def solve_by_general_simplex(
    x: np.ndarray, x_weights: np.ndarray, y: np.ndarray, y_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return the sources, targets and masses of the plan that maximizes <x, y>, and its gap.

    Both clouds are standardized, and have positive weights that sum to 1.
    """
    # The heaviest target becomes the root: it is no outlier, so most potentials are small.
    x_order, y_order = (np.argsort(-weights, kind="stable") for weights in (x_weights, y_weights))
    tree, dual_objective = _solve_sorted(
        x[x_order], x_weights[x_order], y[y_order], y_weights[y_order]
    )
    nodes = np.delete(np.arange(len(x) + len(y)), len(x))
    parents = tree.links[PARENT, nodes]
    masses = tree.values[FLOW, nodes]
    sources = x_order[np.minimum(nodes, parents)]
    targets = y_order[np.maximum(nodes, parents) - len(x)]
    is_used = masses > MASS_RTOL * np.minimum(x_weights[sources], y_weights[targets])
    sources, targets, masses = sources[is_used], targets[is_used], masses[is_used]
    primal_objective = masses @ np.einsum("ij,ij->i", x[sources], y[targets])
    return sources, targets, masses, REDUCED_COST_TOL + abs(dual_objective - primal_objective)
