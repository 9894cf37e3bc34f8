"""Minimizers of the graph p-Dirichlet energy, for any p > 1.

Each Newton step solves a linear system in a reweighted Laplacian. The curvature of |t|^p at 0 is
zero or infinite, so it is smoothed to (t^2 + s^2)^(p/2), and s is decreased in stages.
"""

import numpy as np
from scipy.sparse import csr_array

from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.errors import InputError, SolverError
from wasserlearn.graphs.laplacian import solve_laplacian
from wasserlearn.learning.graph_learners.harmonic import find_reachable_unlabeled, solve_harmonic

_TOLERANCE = 1e-9  # relative to the energy
_MAX_ITERATIONS = 2000
_INITIAL_SMOOTHING = 0.1
_ARMIJO_FRACTION = 0.2
_MIN_STEP_SIZE = 1e-9


class _DirichletEnergy:
    """The smoothed energy of one function on a graph, as a function of its unlabeled values."""

    def __init__(self, graph: csr_array, unlabeled_indices: np.ndarray, p: float) -> None:
        self.unlabeled_indices, self.p = unlabeled_indices, p
        edges = graph.tocoo()
        is_unlabeled = np.isin(np.arange(graph.shape[0]), unlabeled_indices)
        # An edge between labeled nodes adds only a constant.
        is_active = (edges.row < edges.col) & (is_unlabeled[edges.row] | is_unlabeled[edges.col])
        self.tails = edges.row[is_active].astype(int)
        self.heads = edges.col[is_active].astype(int)
        self.weights = edges.data[is_active]
        # Building the matrix from 1-based edge numbers reveals which edge each entry belongs to.
        edge_numbers = np.tile(np.arange(len(self.weights)) + 1.0, 2)
        rows = np.append(self.tails, self.heads).astype(np.int32)
        columns = np.append(self.heads, self.tails).astype(np.int32)
        self.hessian_weights = csr_array((edge_numbers, (rows, columns)), graph.shape)
        self.entry_edges = self.hessian_weights.data.astype(int) - 1

    def evaluate_energy(self, differences: np.ndarray, smoothing: float) -> float:
        """Return the energy, given the function's difference along each edge."""
        return float(self.weights @ (differences**2 + smoothing**2) ** (self.p / 2))

    def compute_newton_step(
        self, differences: np.ndarray, smoothing: float
    ) -> tuple[np.ndarray, float]:
        """Return the Newton direction and the squared Newton decrement."""
        p, unlabeled, hessian = self.p, self.unlabeled_indices, self.hessian_weights
        node_count = hessian.shape[0]
        squares = differences**2 + smoothing**2
        conductances = p * self.weights * squares ** (p / 2 - 1)
        flows = conductances * differences
        outflows = np.bincount(self.tails, flows, node_count)
        gradient = (outflows - np.bincount(self.heads, flows, node_count))[unlabeled]
        curvatures = conductances * (1 + (p - 2) * differences**2 / squares)
        hessian.data = np.maximum(curvatures, 1e-14 * curvatures.max())[self.entry_edges]
        initial_residual = np.abs(gradient / hessian.sum(axis=1)[unlabeled]).max()
        direction = np.zeros(node_count)
        if initial_residual > 0:
            tolerance = (0.03 if p > 2 else 1e-4) * initial_residual
            solution, _ = solve_laplacian(hessian, unlabeled, -gradient[:, None], tolerance)
            direction[unlabeled] = solution[:, 0]
        return direction, float(-gradient @ direction[unlabeled])

    def minimize_energy(self, values: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the minimizer, starting from `values`, and its relative excess energy."""
        smoothing, relative_gap = _INITIAL_SMOOTHING, np.inf
        for _ in range(_MAX_ITERATIONS):
            differences = values[self.tails] - values[self.heads]
            smoothed_energy = self.evaluate_energy(differences, smoothing)
            energy = self.evaluate_energy(differences, 0)
            if energy <= 1e-14**self.p * self.weights.sum():
                return values, 0.0
            direction, decrement = self.compute_newton_step(differences, smoothing)
            change, step_size = direction[self.tails] - direction[self.heads], 1.0
            while step_size > _MIN_STEP_SIZE and (
                self.evaluate_energy(differences + step_size * change, smoothing)
                > smoothed_energy - _ARMIJO_FRACTION * step_size * decrement
            ):
                step_size /= 2
            values = values + step_size * direction
            smoothing_bias = smoothed_energy / energy - 1
            relative_gap = decrement / energy
            if relative_gap <= _TOLERANCE and smoothing_bias <= 100 * _TOLERANCE:
                return values, relative_gap + smoothing_bias
            if relative_gap <= 0.1 * smoothing_bias:
                smoothing /= 4
        raise SolverError(
            f"p={self.p}: Newton's method did not converge; the relative gap is {relative_gap:.1e}."
        )


def solve_p_harmonic(graph: csr_array, outcome: Outcome, p: float) -> tuple[np.ndarray, float]:
    """Minimize the p-energy for each column of targets whose rows sum to 1; also the residual."""
    if not 1 < p < np.inf:
        raise InputError(f"p={p!r} must be above 1 and finite.")
    scores, residual = solve_harmonic(graph, outcome)
    if p == 2 or not len(unlabeled := find_reachable_unlabeled(graph, outcome.labeled_indices)):
        return scores, residual
    energy, residual = _DirichletEnergy(graph, unlabeled, p), 0.0
    is_reachable, output_count = scores.any(axis=1), scores.shape[1]
    for column in range(1 if output_count == 2 else output_count):
        scores[:, column], relative_gap = energy.minimize_energy(scores[:, column].copy())
        residual = max(residual, relative_gap)
    if output_count == 2:  # f and 1 - f have the same energy
        scores[is_reachable, 1] = 1 - scores[is_reachable, 0]
    return scores.clip(0, 1), residual


def compute_laplace_scores(
    graph: csr_array, outcome: Outcome, p: float = 2
) -> tuple[np.ndarray, float]:
    """Return the p-harmonic extension of any outcome's targets, and its residual.

    The minimizer commutes with affine maps of the targets, so they are first mapped to the simplex.
    """
    simplex_targets, map_from_simplex = outcome.map_to_simplex()
    scores, residual = solve_p_harmonic(graph, outcome.with_targets(simplex_targets), p)
    return map_from_simplex(scores, p == 2), residual
