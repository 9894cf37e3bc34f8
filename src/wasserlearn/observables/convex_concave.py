"""The convex-concave procedure: an exact local solver for the variance.

Each step is a linear program: maximize <c, f>, where c = mass * (the previous iterate), over the
1-Lipschitz functions orthogonal to the previous components. Without the orthogonality constraints
this is the dual of a minimum-cost flow problem with supply c. With them, Dantzig-Wolfe
decomposition applies. The master problem finds the best orthogonal convex combination of the node
potentials generated so far, and its dual variables adjust the supply of the next flow subproblem.
"""

from typing import NamedTuple

import numpy as np

from wasserlearn._native.graph_simplex import build_edge_arcs, build_initial_basis
from wasserlearn._native.jit import jit_entry, jit_inline_ir, jit_inline_no_alloc
from wasserlearn._native.network_simplex import (
    POTENTIAL,
    Arcs,
    Tree,
    compute_tree_flows,
    copy_arcs,
    run_network_simplex,
)
from wasserlearn.errors import SolverError
from wasserlearn.observables.dense_kernels import SPARE_ARCS_PER_POINT, add_violated_constraints
from wasserlearn.observables.local_solver import LocalOptimum, LocalSolver
from wasserlearn.observables.spaces import GraphSpace

# A solve stops at this relative improvement of the objective.
_SEARCH_RTOL = 1e-3
_FINAL_RTOL = 1e-11
# The initial limit on a step of the multipliers, in standard deviations of the initial point.
_SEARCH_MULTIPLIER_STEP = 0.05
_FINAL_MULTIPLIER_STEP = 1e-4
_FINAL_BUDGET_DIVISOR = 3
_DAMPING = 0.85
_GAP_FRACTION = 0.3  # a step ends when its duality gap is this fraction of its improvement
_FEASIBILITY_TOL = 1e-13  # on an edge constraint, in a space whose diameter is about 1
_REDUCED_COST_RTOL = 1e-13
_PIVOT_TOL = 1e-9
_RHS_PERTURBATION = 1e-13  # prevents degenerate pivots
_MAX_PIVOTS_PER_ROW = 50
_MAX_ITERATIONS = 200_000


class _MasterProblem(NamedTuple):
    """The restricted master problem: maximize `objective @ w` for `coefficients.T @ w = rhs`.

    Each of its n_columns variables w >= 0 weights one centered 1-Lipschitz function. Its n_rows
    constraints are orthogonality to each previous component, then sum(w) = 1.
    """

    functions: np.ndarray  # (n_columns, n_points)
    coefficients: np.ndarray  # (n_columns, n_rows)
    objective: np.ndarray  # (n_columns,); -inf for an unused column
    rhs: np.ndarray  # (n_rows,)
    basis: np.ndarray  # (n_rows,); the indices of the basic columns
    basic_weights: np.ndarray  # (n_rows,); w at `basis`
    duals: np.ndarray  # (n_rows,); the last is the optimal value
    pivot_column: np.ndarray  # (n_rows,); scratch


@jit_inline_no_alloc
def _compute_dot(a: np.ndarray, b: np.ndarray) -> float:
    """Return a @ b for vectors, with four accumulators for instruction-level parallelism."""
    sum_0 = sum_1 = sum_2 = sum_3 = 0.0
    for i in range(0, len(a) - 3, 4):
        sum_0 += a[i] * b[i]
        sum_1 += a[i + 1] * b[i + 1]
        sum_2 += a[i + 2] * b[i + 2]
        sum_3 += a[i + 3] * b[i + 3]
    for i in range(len(a) & -4, len(a)):
        sum_0 += a[i] * b[i]
    return (sum_0 + sum_1) + (sum_2 + sum_3)


@jit_inline_no_alloc
def _add_scaled(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    """Compute `target += factor * source` for vectors."""
    for i in range(len(target)):
        target[i] += factor * source[i]


@jit_inline_ir
def _init_master_problem(
    mass: np.ndarray, previous_components: np.ndarray
) -> tuple[_MasterProblem, np.ndarray]:
    """Build the master problem with a feasible basis, and the orthogonality constraints' normals.

    The basis is the previous components and their negated mean, which combine to the zero
    function. `normals` has the shape of `previous_components`, (n_previous, n_points), and its row
    k is mass * component k / (the standard deviation of component k).
    """
    previous_count = len(previous_components)
    point_count = len(mass)
    row_count = previous_count + 1
    column_count = 2 if previous_count == 0 else 3 * row_count + 9
    master = _MasterProblem(
        np.full((column_count, point_count), 0.0),
        np.full((column_count, row_count), 0.0),
        np.full(column_count, 0.0),
        np.full(row_count, 0.0),
        np.arange(row_count),
        np.full(row_count, 0.0),
        np.full(row_count, 0.0),
        np.full(row_count, 0.0),
    )
    normals = np.empty((previous_count, point_count))
    for k in range(previous_count):
        for i in range(point_count):
            normals[k, i] = mass[i] * previous_components[k, i]
        std = np.sqrt(_compute_dot(normals[k], previous_components[k]))
        for i in range(point_count):
            normals[k, i] /= std
        _add_scaled(master.functions[k], 1.0, previous_components[k])
        _add_scaled(master.functions[previous_count], -1 / previous_count, previous_components[k])
        master.coefficients[k, k] = std
        master.coefficients[previous_count, k] = -std / previous_count
        master.rhs[k] = _RHS_PERTURBATION * std * np.sin(k + 1.0)
    master.rhs[-1] = 1.0
    for column in range(column_count):
        master.coefficients[column, -1] = 1.0
        master.objective[column] = 0.0 if column < row_count else -np.inf
    return master, normals


@jit_inline_no_alloc
def _select_column_to_replace(
    master: _MasterProblem, last_used_iteration: np.ndarray, iteration: int
) -> int:
    """Return the least recently basic column, and update `last_used_iteration`, (n_columns,)."""
    for row in range(len(master.basis)):
        last_used_iteration[master.basis[row]] = iteration
    oldest = 0
    for column in range(len(last_used_iteration)):
        oldest = column if last_used_iteration[column] < last_used_iteration[oldest] else oldest
    last_used_iteration[oldest] = iteration
    return oldest


@jit_inline_ir
def _invert_basis(master: _MasterProblem) -> np.ndarray:
    """Return the inverse of the basis matrix, with shape (n_rows, n_rows)."""
    row_count = len(master.basis)
    basis_matrix = np.empty((row_count, row_count))
    for row in range(row_count):
        for k in range(row_count):
            basis_matrix[row, k] = master.coefficients[master.basis[k], row]
    return np.ascontiguousarray(np.linalg.inv(basis_matrix))


@jit_inline_no_alloc
def _solve_master_problem(master: _MasterProblem, basis_inverse: np.ndarray) -> float:
    """Run the revised simplex method from the current feasible basis; return the optimal value.

    Updates the `basis`, `basic_weights` and `duals` of `master`. `basis_inverse` has shape
    (n_rows, n_rows) and remains the inverse of `coefficients[basis].T` after each pivot.
    """
    _, coefficients, objective, rhs, basis, basic_weights, duals, pivot_column = master
    row_count = len(basis)
    for _iteration in range(_MAX_PIVOTS_PER_ROW * row_count):
        for row in range(row_count):
            basic_weights[row] = _compute_dot(basis_inverse[row], rhs)
            duals[row] = 0.0
        for row in range(row_count):
            _add_scaled(duals, objective[basis[row]], basis_inverse[row])

        entering = -1
        max_reduced_cost = _REDUCED_COST_RTOL * abs(duals[-1])
        for column in range(len(objective)):
            reduced_cost = objective[column] - _compute_dot(duals, coefficients[column])
            if reduced_cost > max_reduced_cost:
                is_nonbasic = True
                for row in range(row_count):
                    is_nonbasic &= basis[row] != column
                if is_nonbasic:
                    entering = column
                    max_reduced_cost = reduced_cost
        if entering < 0:
            break

        leaving = 0
        min_ratio = np.inf
        for row in range(row_count):
            pivot_column[row] = _compute_dot(basis_inverse[row], coefficients[entering])
            if pivot_column[row] > _PIVOT_TOL:
                ratio = max(basic_weights[row], 0.0) / pivot_column[row]
                if ratio < min_ratio:
                    leaving = row
                    min_ratio = ratio

        for row in range(row_count):
            if row != leaving:
                factor = -pivot_column[row] / pivot_column[leaving]
                _add_scaled(basis_inverse[row], factor, basis_inverse[leaving])
        for k in range(row_count):
            basis_inverse[leaving, k] /= pivot_column[leaving]
        basis[leaving] = entering
    return duals[-1]


@jit_inline_no_alloc
def _update_multipliers(
    master: _MasterProblem, new_column: int, multipliers: np.ndarray, max_step: float
) -> float:
    """Move `multipliers`, (n_previous,), toward the master's duals; return the next `max_step`.

    The duals oscillate in early iterations, and each change costs many network simplex pivots, so
    the update is damped for as long as the new column enters the basis. A step longer than
    `max_step` is truncated, and the limit doubles.
    """
    damping = 0.0
    for row in range(len(master.basis)):
        damping = _DAMPING if master.basis[row] == new_column else damping
    step = 0.0
    for k in range(len(multipliers)):
        step = max(step, (1 - damping) * abs(master.duals[k] - multipliers[k]))
    if step > max_step:
        damping = 1 - (1 - damping) * max_step / step
        max_step *= 2
    for k in range(len(multipliers)):
        multipliers[k] = damping * multipliers[k] + (1 - damping) * master.duals[k]
    return max_step


@jit_entry
def run_convex_concave(
    tree: Tree,
    arcs: Arcs,
    distances: np.ndarray,
    length_scale: float,
    mass: np.ndarray,
    previous_components: np.ndarray,
    initial: np.ndarray,
    multipliers: np.ndarray,
    max_multiplier_step: float,
    rtol: float,
    max_operations: float,
) -> tuple[np.ndarray, int]:
    """Maximize the variance locally. Every iterate `f` is a feasible observable.

    Parameters
    ----------
    tree : Tree
        The network simplex basis. Updated in place, so that it can warm-start another solve.
    arcs : Arcs
        Lipschitz constraints. If `distances` is not empty, its spare arcs are overwritten.
    distances : ndarray of shape (n_points, n_points) or (0, 0)
        If not empty, `distances / length_scale` constrains all pairs as well.
    mass : ndarray of shape (n_points,)
    previous_components : ndarray of shape (n_previous, n_points)
    initial : ndarray of shape (n_points,)
        The first search direction: centered, and orthogonal to `previous_components`.
    multipliers : ndarray of shape (n_previous,)
        Those of the orthogonality constraints. Updated in place, like `tree`.
    max_multiplier_step : float
        The initial limit on the change of a multiplier in one iteration.
    rtol : float
        The relative improvement at which the solve stops.
    max_operations : float
        Beyond this count the last iterate is returned, which is zero before the first step.

    Returns
    -------
    f : ndarray of shape (n_points,)
    operation_count : int
        -1 if the solve did not converge.
    """
    previous_count = len(previous_components)
    point_count = len(mass)
    row_count = previous_count + 1
    master, normals = _init_master_problem(mass, previous_components)
    last_used_iteration = np.full(len(master.objective), 0)
    basis_inverse = np.full((1, 1), 1.0)
    iteration_operations = point_count * (12 + row_count) + row_count**3 + distances.size // 2

    f = np.full(point_count, 0.0)
    supply = np.empty(point_count)
    gradient = np.empty(point_count)  # the objective of the current linear program
    for i in range(point_count):
        gradient[i] = mass[i] * initial[i]
    variance = 0.0  # of `f`
    operation_count = 0
    for iteration in range(1, _MAX_ITERATIONS):
        # Pricing: solve the flow subproblem for the Lagrangian objective.
        for i in range(point_count):
            supply[i] = gradient[i]
        for k in range(previous_count):
            _add_scaled(supply, -multipliers[k], normals[k])
        compute_tree_flows(tree, supply)
        simplex_operations = run_network_simplex(
            tree, arcs, _FEASIBILITY_TOL, max_operations - operation_count
        )
        if simplex_operations < 0:
            break
        operation_count += simplex_operations + iteration_operations
        if operation_count > max_operations:
            return f, operation_count

        # Add the node potentials to the master problem as a column.
        new_column = _select_column_to_replace(master, last_used_iteration, iteration)
        potentials = master.functions[new_column]
        for i in range(point_count):
            potentials[i] = tree.values[POTENTIAL, i]
        dual_bound = (
            _compute_dot(supply, potentials) - _compute_dot(mass, potentials) * supply.sum()
        )
        objective_error = 0.0  # what the feasibility tolerance can add to the objective
        for i in range(point_count):
            objective_error += 4 * _FEASIBILITY_TOL * abs(supply[i])
        if len(distances):  # `supply` is reused as the scratch array
            add_violated_constraints(distances, length_scale, arcs, potentials, supply)
        mean = _compute_dot(mass, potentials)
        for i in range(point_count):
            potentials[i] -= mean
        for k in range(previous_count):
            master.coefficients[new_column, k] = _compute_dot(normals[k], potentials)
        master.objective[new_column] = _compute_dot(gradient, potentials)

        if previous_count > 0:
            basis_inverse = _invert_basis(master)
        objective = _solve_master_problem(master, basis_inverse)
        max_multiplier_step = _update_multipliers(
            master, new_column, multipliers, max_multiplier_step
        )
        improvement = objective - variance
        tolerance = max(rtol * objective, objective_error)
        if dual_bound - objective > max(_GAP_FRACTION * improvement, tolerance):
            continue

        # Accept the master's solution, and linearize the variance at it.
        for i in range(point_count):
            f[i] = 0.0
        for row in range(row_count):
            _add_scaled(f, master.basic_weights[row], master.functions[master.basis[row]])
        if improvement <= tolerance:
            return f, operation_count
        for i in range(point_count):
            gradient[i] = mass[i] * f[i]
        variance = _compute_dot(gradient, f)
        for column in range(len(master.objective)):
            if master.objective[column] > -np.inf:
                master.objective[column] = _compute_dot(gradient, master.functions[column])
        _solve_master_problem(master, basis_inverse)
    return f, -1


class ConvexConcaveSolver(LocalSolver):
    """The exact local solver. A solve stops early once it exceeds `max_operations`."""

    is_exact = True

    def __init__(
        self, space: GraphSpace, mass: np.ndarray, length_scale: float, max_operations: float
    ) -> None:
        super().__init__(space, mass, length_scale)
        spare_arc_count = SPARE_ARCS_PER_POINT * len(space.matrix)
        self._arcs = build_edge_arcs(space.edges / length_scale, spare_arc_count)
        self._max_operations = max_operations

    def maximize_variance(
        self, initial: np.ndarray, warm_start: LocalOptimum | None, is_final: bool = False
    ) -> LocalOptimum:
        multipliers = np.zeros(len(self.previous_components))
        if warm_start is None:
            tree = build_initial_basis(self.space.edges / self.length_scale, initial)
            arcs = self._arcs
        elif is_final and warm_start.operation_count > self._max_operations:
            return warm_start
        else:
            tree, arcs, warm_multipliers = warm_start.solver_state
            tree = Tree(tree.links.copy(), tree.values.copy())
            if is_final:
                multipliers = warm_multipliers.copy()
        if self.space.has_matrix:  # constraint generation overwrites the spare arcs
            arcs = copy_arcs(arcs)
        max_operations = self._max_operations / (_FINAL_BUDGET_DIVISOR if is_final else 1)
        relative_step = _FINAL_MULTIPLIER_STEP if is_final else _SEARCH_MULTIPLIER_STEP
        f, operation_count = run_convex_concave(
            tree,
            arcs,
            self.space.matrix,
            self.length_scale,
            self.mass,
            self.previous_components,
            initial,
            multipliers,
            np.sqrt(self.mass @ initial**2) * relative_step,
            _FINAL_RTOL if is_final else _SEARCH_RTOL,
            max_operations,
        )
        if operation_count < 0:
            raise SolverError("The convex-concave procedure for an observable did not converge.")
        if operation_count > max_operations:
            f = max(f, self.make_feasible(initial), key=lambda g: self.mass @ g**2)
        operation_count += 30 * len(f) + 30_000  # the overhead outside the compiled kernel
        return LocalOptimum(self.mass @ f**2, f, (tree, arcs, multipliers), operation_count)
