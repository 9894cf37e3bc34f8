"""Exact Hellinger-Kantorovich plans, by an active-set method.

The plan P minimizes sum(-P * log K) + KL(row sums | a) + KL(column sums | b), where the affinity K
is cos^2(distance / scale), and 0 beyond an angle of pi / 2. At the optimum the row sums are a * u
and the column sums b * v, with u_i v_j >= K_ij, and equality on the support of P. That support is a
forest, and on a given forest the scalings u and v have a closed form. Each iteration adds a
violated pair to the forest, and moves the flows towards the new closed form, removing each edge
whose flow reaches zero.

The nodes are the m rows, then the n columns. `flows[node]` is on the edge to `parents[node]`, and
a root's parent is -1.
"""

from typing import NamedTuple

import numpy as np

from wasserlearn._native.interrupts import is_interrupted_at
from wasserlearn._native.jit import jit_entry, jit_inline_no_alloc

_WORK_PER_NODE = 100  # of one iteration, in multiply-adds
_MAX_SWEEPS_PER_NODE = 1000  # a sweep checks every row once
_FEASIBILITY_RTOL = 1e-11
_MIN_SCALING = 1e-100  # avoids a division by zero at an isolated column


class _ForestSolution(NamedTuple):
    """The optimum on a fixed forest, and the workspace that computes it."""

    scalings: np.ndarray  # (m + n,), u and then v
    flows: np.ndarray  # (m + n,), which may be negative
    roots: np.ndarray  # (m + n,), the root of each node's tree
    tree_masses: np.ndarray  # (2, m + n), at each root the sums of a * u and of b * v
    order: np.ndarray  # (m + n,), the nodes with parents first
    stack: np.ndarray  # (m + n,)


@jit_inline_no_alloc
def _reroot_tree(parents: np.ndarray, flows: np.ndarray, node: int) -> None:
    """Make `node` the root of its tree, by reversing its path to the old root."""
    new_parent = -1
    flow = 0.0
    while node >= 0:
        old_parent = parents[node]
        parents[node] = new_parent
        flows[node], flow = flow, flows[node]
        new_parent = node
        node = old_parent


@jit_inline_no_alloc
def _solve_on_forest(
    affinity: np.ndarray, masses: np.ndarray, parents: np.ndarray, solution: _ForestSolution
) -> None:
    """Fill `solution` with the closed form for the forest `parents`."""
    scalings, flows, roots, tree_masses, order, stack = solution
    row_count = len(affinity)
    for node in range(len(masses)):
        roots[node] = -1
        tree_masses[0, node] = tree_masses[1, node] = 0.0

    # Propagate u_i v_j = K_ij down from each root, whose scaling is 1 for now.
    visited_count = 0
    for start in range(len(masses)):
        depth = 0
        node = start
        while node >= 0 and roots[node] < 0:
            stack[depth] = node
            depth += 1
            node = parents[node]
        for index in range(depth - 1, -1, -1):
            node = order[visited_count] = stack[index]
            visited_count += 1
            parent = parents[node]
            roots[node] = node
            scalings[node] = 1.0
            if parent >= 0:
                roots[node] = roots[parent]
                row, column = min(node, parent), max(node, parent) - row_count
                scalings[node] = affinity[row, column] / scalings[parent]
            tree_masses[int(node >= row_count), roots[node]] += masses[node] * scalings[node]

    # Rescale each tree so that its row sums and its column sums have the same total.
    for node in range(len(masses)):
        side = int(node >= row_count)
        root = roots[node]
        scalings[node] *= np.sqrt(tree_masses[1 - side, root] / tree_masses[side, root])
        flows[node] = masses[node] * scalings[node]
    for index in range(len(masses) - 1, -1, -1):
        node = order[index]
        if parents[node] >= 0:
            flows[parents[node]] -= flows[node]


@jit_inline_no_alloc
def _add_edge(
    parents: np.ndarray, flows: np.ndarray, row_node: int, column_node: int, closes_cycle: bool
) -> None:
    """Add an edge to the forest. If it closes a cycle, push flow around that until one leaves."""
    _reroot_tree(parents, flows, row_node)
    cycle_flow = 0.0
    if closes_cycle:  # the flow decreases on the edges from columns to their parents
        cycle_flow = np.inf
        leaving = -1
        node = column_node
        while node >= 0:
            if flows[node] < cycle_flow:
                cycle_flow = flows[node]
                leaving = node
            node = parents[parents[node]]
        node = column_node
        while node >= 0:
            flows[node] -= cycle_flow
            flows[parents[node]] += cycle_flow
            node = parents[parents[node]]
        parents[leaving] = -1
    parents[row_node] = column_node
    flows[row_node] = cycle_flow


@jit_inline_no_alloc
def _step_towards(parents: np.ndarray, flows: np.ndarray, goal_flows: np.ndarray) -> int:
    """Move `flows` towards `goal_flows` until one is zero. Return that node, or -1 on arrival."""
    step_size = 1.0
    leaving = -1
    for node in range(len(flows)):
        decrease = flows[node] - goal_flows[node]
        if parents[node] >= 0 and goal_flows[node] < 0 and flows[node] <= step_size * decrease:
            step_size = flows[node] / decrease
            leaving = node
    for node in range(len(flows)):
        flows[node] = max(0.0, flows[node] + step_size * (goal_flows[node] - flows[node]))
    return leaving


@jit_entry
def solve_unbalanced_plan(
    affinity: np.ndarray, masses: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Solve for `affinity`, (m, n), and `masses`, (m + n,), which holds a and then b.

    Returns the forest's parents and flows and the scalings, each (m + n,), and whether the method
    converged. The flows are nonnegative throughout, and the objective never increases.
    """
    row_count, column_count = affinity.shape
    node_count = len(masses)
    parents = np.full(node_count, -1)
    flows = np.full(node_count, 0.0)
    scalings = np.empty(node_count)
    roots = np.empty(node_count, np.int64)
    solution = _ForestSolution(
        scalings,
        np.empty(node_count),
        roots,
        np.empty((2, node_count)),
        np.empty(node_count, np.int64),
        np.empty(node_count, np.int64),
    )
    _solve_on_forest(affinity, masses, parents, solution)

    feasible_count = 0
    for iteration in range(_MAX_SWEEPS_PER_NODE * node_count * row_count):
        if is_interrupted_at(iteration, _WORK_PER_NODE * node_count):
            break
        row = iteration % row_count
        column_node = -1
        required_scaling = 0.0  # max_j K_ij / v_j
        for column in range(column_count):
            column_scaling = scalings[row_count + column] + _MIN_SCALING
            if affinity[row, column] > required_scaling * column_scaling:
                column_node = row_count + column
                required_scaling = affinity[row, column] / column_scaling
        if required_scaling <= scalings[row] * (1 + _FEASIBILITY_RTOL):
            feasible_count += 1
            if feasible_count == row_count:
                return parents, flows, scalings, True
            continue
        feasible_count = 0
        _add_edge(parents, flows, row, column_node, roots[row] == roots[column_node])
        while True:
            _solve_on_forest(affinity, masses, parents, solution)
            leaving = _step_towards(parents, flows, solution.flows)
            if leaving < 0:
                break
            parents[leaving] = -1
    return parents, flows, scalings, False
