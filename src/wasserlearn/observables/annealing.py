"""Simulated annealing over 1-Lipschitz functions, to generate initial points.

In a graph of small diameter the best observable resembles a graph cut rather than a smooth
function, and local solves from smooth initial points miss it.
"""

import numpy as np

from wasserlearn._native.jit import jit_entry, jit_inline_no_alloc

_MAX_MOVE_SIZE = 32  # a move that changes this many nodes is rejected
_VIOLATION_TOL = 1e-12


@jit_inline_no_alloc
def _draw_uniform(state: np.ndarray) -> float:
    """Draw from [0, 1) with Knuth's linear congruential generator; `state` is one uint64.

    A NumPy generator would cost as much as a whole move.
    """
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(state[0] >> np.uint64(11)) * 2.0**-53


@jit_entry
def run_annealing(
    indptr: np.ndarray,
    indices: np.ndarray,
    lengths: np.ndarray,
    mass: np.ndarray,
    penalty_matrix: np.ndarray,
    f: np.ndarray,
    temperatures: np.ndarray,
    seed: int,
) -> int:
    """Update `f` in place by one Metropolis sweep at each temperature; return the operation count.

    The objective is `mass @ f**2 - sum((f @ penalty_matrix) ** 2)`. A move shifts one node by the
    length of a random incident edge, then shifts other nodes until no constraint is violated, so
    `f` is 1-Lipschitz after every move.

    `indptr`, `indices` and `lengths` are the graph in CSR form. `mass` and `f` have shape
    (n_nodes,), and `penalty_matrix` has shape (n_nodes, n_penalties).
    """
    node_count, penalty_count = penalty_matrix.shape
    rng_state = np.full(1, np.uint64(seed))
    moved_nodes = np.empty(_MAX_MOVE_SIZE, np.uint32)
    old_values = np.empty(_MAX_MOVE_SIZE)
    residuals = np.full(penalty_count, 0.0)  # equal to f @ penalty_matrix between moves
    proposed_residuals = np.empty(penalty_count)
    for node in range(node_count):
        for k in range(penalty_count):
            residuals[k] += penalty_matrix[node, k] * f[node]
    operation_count = 0
    for temperature in temperatures:
        for source in range(node_count):
            # One random integer selects the sign (lowest bit) and the edge (other bits).
            move = int(_draw_uniform(rng_state) * 2 * (indptr[source + 1] - indptr[source]))
            sign = 1.0 if move & 1 else -1.0
            moved_nodes[0] = source
            old_values[0] = f[source]
            f[source] += sign * lengths[indptr[source] + (move >> 1)]
            objective_change = mass[source] * (f[source] ** 2 - old_values[0] ** 2)
            shift = f[source] - old_values[0]
            for k in range(penalty_count):
                proposed_residuals[k] = residuals[k] + penalty_matrix[source, k] * shift

            # Restore the Lipschitz constraints by breadth-first propagation.
            queue_head = 0
            moved_count = 1
            while queue_head < moved_count < _MAX_MOVE_SIZE:
                node = moved_nodes[queue_head]
                queue_head += 1
                operation_count += 20 + 4 * indptr[node + 1] - 4 * indptr[node]
                for edge in range(indptr[node], indptr[node + 1]):
                    neighbor = indices[edge]
                    bound = f[node] - sign * lengths[edge]
                    shift = bound - f[neighbor]
                    if sign * shift > _VIOLATION_TOL and moved_count < _MAX_MOVE_SIZE:
                        objective_change += mass[neighbor] * (bound**2 - f[neighbor] ** 2)
                        for k in range(penalty_count):
                            proposed_residuals[k] += penalty_matrix[neighbor, k] * shift
                        moved_nodes[moved_count] = neighbor
                        old_values[moved_count] = f[neighbor]
                        f[neighbor] = bound
                        moved_count += 1

            for k in range(penalty_count):
                objective_change -= proposed_residuals[k] ** 2 - residuals[k] ** 2
            if moved_count < _MAX_MOVE_SIZE and (
                objective_change >= 0
                or objective_change > temperature * np.log(_draw_uniform(rng_state))
            ):
                for k in range(penalty_count):
                    residuals[k] = proposed_residuals[k]
            else:  # undo in reverse order, since a node can be moved more than once
                for index in range(moved_count - 1, -1, -1):
                    f[moved_nodes[index]] = old_values[index]
    return operation_count
