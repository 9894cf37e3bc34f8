"""The primal network simplex method for uncapacitated minimum-cost flow.

Each arc is the dual constraint potential[tail] - potential[head] <= cost. The basis is a spanning
tree of arcs on which that holds with equality, and only those carry flow. A pivot adds a violated
arc, and pushes flow around the resulting cycle until a tree arc has none and leaves. Arcs without
flow always point towards the root (the tree is strongly feasible), which prevents cycling.
"""

from typing import Any, NamedTuple

import numpy as np

from wasserlearn._native.interrupts import is_interrupted
from wasserlearn._native.jit import jit_entry, jit_inline_no_alloc, jit_internal

# The rows of `Tree.links`. A node's children form a doubly linked list, and -1 means no node.
# IS_UPWARD is 1 if the arc runs from the node to its parent. ORDER is a traversal buffer.
_LINK_ROW_COUNT = 7
PARENT, FIRST_CHILD, NEXT_SIBLING, PREVIOUS_SIBLING, SUBTREE_SIZE, IS_UPWARD, ORDER = range(
    _LINK_ROW_COUNT
)
# The rows of `Tree.values`. COST and FLOW are those of the arc between a node and its parent.
_VALUE_ROW_COUNT = 3
COST, FLOW, POTENTIAL = range(_VALUE_ROW_COUNT)

COST_RTOL = 2e-15  # the violation that rounding can cause on a tight arc, relative to its cost
_MAX_PIVOTS_PER_ARC = 1000  # only rounding errors could make the method cycle
# One operation is the pricing of one arc, which takes about a nanosecond.
_OPERATIONS_PER_PIVOT = 200
_OPERATIONS_PER_VISITED_NODE = 4
_OPERATIONS_PER_POLL = 100_000


class Arcs(NamedTuple):
    """Arcs from `tails` to `heads` (uint32) with float64 `costs`, all of shape (n_arcs,)."""

    tails: np.ndarray
    heads: np.ndarray
    costs: np.ndarray
    is_undirected: bool  # whether each arc also exists in the opposite direction


class Tree(NamedTuple):
    """A spanning-tree basis, with a column for each node. The root is `links[ORDER, 0]`."""

    links: np.ndarray  # (7, capacity + 1) int32
    values: np.ndarray  # (3, capacity) float64


def copy_arcs(arcs: Arcs) -> Arcs:
    """Return a deep copy, for a thread that overwrites arcs."""
    return Arcs(arcs.tails.copy(), arcs.heads.copy(), arcs.costs.copy(), arcs.is_undirected)


@jit_inline_no_alloc
def _attach_node(links: np.ndarray, node: int, parent: int) -> None:
    """Make `node` the first child of `parent`. Subtree sizes are not updated."""
    sibling = links[FIRST_CHILD, parent]
    links[PARENT, node] = parent
    links[NEXT_SIBLING, node] = sibling
    links[PREVIOUS_SIBLING, node] = -1
    links[FIRST_CHILD, parent] = node
    if sibling >= 0:
        links[PREVIOUS_SIBLING, sibling] = node


@jit_inline_no_alloc
def _detach_node(links: np.ndarray, node: int) -> None:
    """Remove `node` from its parent's children. Subtree sizes are not updated."""
    previous_sibling = links[PREVIOUS_SIBLING, node]
    next_sibling = links[NEXT_SIBLING, node]
    if previous_sibling >= 0:
        links[NEXT_SIBLING, previous_sibling] = next_sibling
    else:
        links[FIRST_CHILD, links[PARENT, node]] = next_sibling
    if next_sibling >= 0:
        links[PREVIOUS_SIBLING, next_sibling] = previous_sibling


@jit_inline_no_alloc
def add_leaf(tree: Tree, node: int, parent: int, cost: float, flow: float) -> None:
    """Add `node` with a tight arc to `parent`, which carries `flow`.

    No other flow changes, so until now `flow` must have been part of the parent's supply.
    """
    links, values = tree
    _attach_node(links, node, parent)
    links[IS_UPWARD, node] = 1
    links[SUBTREE_SIZE, node] = 1
    values[COST, node] = cost
    values[FLOW, node] = flow
    values[POTENTIAL, node] = values[POTENTIAL, parent] + cost
    while parent >= 0:
        links[SUBTREE_SIZE, parent] += 1
        parent = links[PARENT, parent]


@jit_internal
def allocate_tree(capacity: int, root: int) -> Tree:
    """Return a tree of the single node `root`, to which nodes below `capacity` can be added."""
    # `_list_descendants` writes one entry past the last node.
    links = np.full((_LINK_ROW_COUNT, capacity + 1), -1, np.int32)
    links[ORDER, 0] = root
    links[SUBTREE_SIZE, root] = 1
    return Tree(links, np.full((_VALUE_ROW_COUNT, capacity), 0.0))


@jit_entry
def build_tree(parents: np.ndarray, costs: np.ndarray, root: int) -> Tree:
    """Return the tree with these `parents` and parent-arc `costs`, both of shape (n_nodes,).

    It becomes a basis once `compute_tree_flows` has set its flows, sizes and potentials.
    """
    tree = allocate_tree(len(parents), root)
    tree.links[SUBTREE_SIZE, root] = len(parents)
    for node in range(len(parents)):
        if node != root:
            tree.values[COST, node] = costs[node]
            _attach_node(tree.links, node, parents[node])
    return tree


@jit_inline_no_alloc
def count_nodes(links: np.ndarray) -> int:
    """Return the number of nodes in the tree."""
    return links[SUBTREE_SIZE, links[ORDER, 0]]


@jit_inline_no_alloc
def _list_descendants(links: np.ndarray, ancestor: int, queue: np.ndarray) -> Any:
    """Write the descendants of `ancestor` to `queue`, parents first, and return their number."""
    first_children = links[FIRST_CHILD]
    next_siblings = links[NEXT_SIBLING]
    queue[0] = first_children[ancestor]
    index = np.uint64(0)
    queue_length = np.uint64(queue[0] >= 0)
    while index < queue_length:  # branch-free, because these branches would be unpredictable
        node = np.uint32(queue[index])
        child = first_children[node]
        sibling = next_siblings[node]
        queue[queue_length] = sibling
        queue_length += np.uint64(sibling >= 0)
        queue[queue_length] = child
        queue_length += np.uint64(child >= 0)
        index += np.uint64(1)
    return np.int64(queue_length)


@jit_inline_no_alloc
def _update_order(links: np.ndarray) -> None:
    """Write all nodes to `links[ORDER]`, parents first."""
    _list_descendants(links, links[ORDER, 0], links[ORDER, 1:])


@jit_inline_no_alloc
def _propagate_potentials(tree: Tree) -> None:
    """Make every tree arc tight, with potential 0 at the root. `links[ORDER]` must be current."""
    links, values = tree
    values[POTENTIAL, links[ORDER, 0]] = 0.0
    for node in links[ORDER, 1 : count_nodes(links)]:
        signed_cost = values[COST, node] * (2 * links[IS_UPWARD, node] - 1)
        values[POTENTIAL, node] = values[POTENTIAL, links[PARENT, node]] + signed_cost


@jit_inline_no_alloc
def recompute_potentials(tree: Tree) -> None:
    """Recompute all potentials from the costs of the tree arcs."""
    _update_order(tree.links)
    _propagate_potentials(tree)


@jit_inline_no_alloc
def compute_tree_flows(tree: Tree, supply: np.ndarray) -> None:
    """Set the flows that route `supply`, of shape (n_nodes,) and sum 0, and the potentials.

    Each tree arc is oriented along its flow. The root's FLOW is the rounding error of the sum.
    """
    links, values = tree
    _update_order(links)
    for node in range(len(supply)):
        values[FLOW, node] = supply[node]
        links[SUBTREE_SIZE, node] = 1
    for index in range(len(supply) - 1, 0, -1):
        node = links[ORDER, index]
        values[FLOW, links[PARENT, node]] += values[FLOW, node]
        links[SUBTREE_SIZE, links[PARENT, node]] += links[SUBTREE_SIZE, node]
        links[IS_UPWARD, node] = values[FLOW, node] >= 0
        values[FLOW, node] = abs(values[FLOW, node])
    _propagate_potentials(tree)


@jit_inline_no_alloc
def _shift_potentials(tree: Tree, subtree_root: int, shift: float) -> None:
    """Add `shift` to the potentials of `subtree_root` and its descendants."""
    potentials = tree.values[POTENTIAL]
    queue = tree.links[ORDER, 1:]
    potentials[subtree_root] += shift
    for index in range(_list_descendants(tree.links, subtree_root, queue)):
        potentials[np.uint32(queue[index])] += shift


@jit_inline_no_alloc
def apply_pivot(tree: Tree, tail: int, head: int, cost: float) -> int:
    """Add the arc from `tail` to `head` to the basis, and return the number of visited nodes.

    The tree stays strongly feasible and its arcs stay tight; the root's potential may change.
    """
    links, values = tree

    # Ratio test: ascend from both ends to their common ancestor. The last blocking arc in the
    # direction of the cycle leaves. It is identified by its lower node.
    tail_side, head_side = tail, head
    cycle_flow = np.inf
    leaving = -1
    is_on_tail_side = False
    cycle_length = 0
    while tail_side != head_side:
        cycle_length += 1
        if links[SUBTREE_SIZE, tail_side] < links[SUBTREE_SIZE, head_side]:
            if links[IS_UPWARD, tail_side] and values[FLOW, tail_side] < cycle_flow:
                cycle_flow = values[FLOW, tail_side]
                leaving = tail_side
                is_on_tail_side = True
            tail_side = links[PARENT, tail_side]
        else:
            if not links[IS_UPWARD, head_side] and values[FLOW, head_side] <= cycle_flow:
                cycle_flow = values[FLOW, head_side]
                leaving = head_side
                is_on_tail_side = False
            head_side = links[PARENT, head_side]
    ancestor = tail_side

    # The subtree below the leaving arc is re-rooted at `new_child`, under `new_parent`.
    moved_size = links[SUBTREE_SIZE, leaving]
    new_child, new_parent = (tail, head) if is_on_tail_side else (head, tail)
    sign = 1 if is_on_tail_side else -1

    # Update the part of the cycle that lies outside that subtree.
    node = new_parent
    while node != ancestor:
        values[FLOW, node] += sign * cycle_flow * (2 * links[IS_UPWARD, node] - 1)
        links[SUBTREE_SIZE, node] += moved_size
        node = links[PARENT, node]
    node = links[PARENT, leaving]
    while node != ancestor:
        values[FLOW, node] -= sign * cycle_flow * (2 * links[IS_UPWARD, node] - 1)
        links[SUBTREE_SIZE, node] -= moved_size
        node = links[PARENT, node]

    # Reverse the path from `new_child` to `leaving`: each node takes over its old child's arc.
    shift = values[POTENTIAL, new_parent] + sign * cost - values[POTENTIAL, new_child]
    node, parent = new_child, new_parent
    is_upward = int(is_on_tail_side)
    flow = cycle_flow
    size_below = 0
    while parent != leaving:
        old_parent = links[PARENT, node]
        was_upward = links[IS_UPWARD, node]
        old_flow = values[FLOW, node]
        old_size = links[SUBTREE_SIZE, node]
        _detach_node(links, node)
        _attach_node(links, node, parent)
        links[IS_UPWARD, node] = is_upward
        values[COST, node], cost = cost, values[COST, node]
        values[FLOW, node] = flow
        links[SUBTREE_SIZE, node] = moved_size - size_below
        is_upward = 1 - was_upward
        flow = old_flow - sign * cycle_flow * (2 * was_upward - 1)
        size_below = old_size
        node, parent = old_parent, node

    # Only differences of potentials matter, so shift the smaller side of the entering arc.
    if 2 * moved_size <= count_nodes(links):
        _shift_potentials(tree, new_child, shift)
    else:
        _detach_node(links, new_child)
        _shift_potentials(tree, links[ORDER, 0], -shift)
        _attach_node(links, new_child, new_parent)
    return cycle_length + min(moved_size, count_nodes(links) - moved_size)


@jit_inline_no_alloc
def run_network_simplex(tree: Tree, arcs: Arcs, tolerance: float, max_operations: float) -> int:
    """Pivot until no arc is violated by more than `tolerance`, or `max_operations` is exceeded.

    It uses block pricing: the most violated arc of each block enters. `tree` is a feasible basis
    throughout. Returns the operation count, or -1 after too many pivots or an interrupt.
    """
    potentials = tree.values[POTENTIAL]
    arc_count = len(arcs.costs)
    block_size = int(1.5 * np.sqrt(arc_count)) + 8
    start = feasible_count = pivot_count = operation_count = 0
    next_recompute = recompute_interval = 256 + count_nodes(tree.links) // 32
    next_poll = _OPERATIONS_PER_POLL
    while feasible_count < arc_count and operation_count <= max_operations:
        if operation_count >= next_poll:
            if is_interrupted():
                return -1
            next_poll = operation_count + _OPERATIONS_PER_POLL
        stop = min(start + block_size, arc_count)
        max_violation = tolerance
        entering = -1
        for arc in range(np.uint64(start), np.uint64(stop)):
            difference = potentials[arcs.tails[arc]] - potentials[arcs.heads[arc]]
            violation = (abs(difference) if arcs.is_undirected else difference) - arcs.costs[arc]
            violation -= COST_RTOL * abs(arcs.costs[arc])
            if violation > max_violation:
                max_violation = violation
                entering = int(np.int64(arc))
        operation_count += stop - start
        feasible_count += stop - start
        start = stop if stop < arc_count else 0
        if entering >= 0:
            tail: Any = np.int64(arcs.tails[entering])
            head: Any = np.int64(arcs.heads[entering])
            if arcs.is_undirected and potentials[tail] < potentials[head]:
                tail, head = head, tail
            visited_count = apply_pivot(tree, tail, head, arcs.costs[entering])
            operation_count += _OPERATIONS_PER_PIVOT + _OPERATIONS_PER_VISITED_NODE * visited_count
            feasible_count = 0
            pivot_count += 1
            if pivot_count == next_recompute:  # the shifts accumulate rounding errors
                recompute_potentials(tree)
                next_recompute += recompute_interval
            if pivot_count > _MAX_PIVOTS_PER_ARC * (arc_count + len(potentials)):
                return -1
    return operation_count
