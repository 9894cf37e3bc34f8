"""The global search for one principal observable: a memetic multistart algorithm.

Maximizing a convex function over a polytope has many local maxima. A population of them is built
by local solves from distance functions and from noise. Further solves start from offspring: a
linear combination of two members, or one member negated over a region.

The budget counts local solves or operations, never wall-clock time, and results are consumed in
submission order. The result therefore depends on neither the machine's speed nor its core count.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from wasserlearn._native.parallel import imap_ordered
from wasserlearn.graphs.csr import get_csr_arrays
from wasserlearn.observables.annealing import run_annealing
from wasserlearn.observables.convex_concave import ConvexConcaveSolver
from wasserlearn.observables.initializer import Initializer
from wasserlearn.observables.local_solver import LocalOptimum, LocalSolver
from wasserlearn.observables.primal_dual import DensePrimalDualSolver, PrimalDualSolver
from wasserlearn.observables.spaces import MAX_STORED_POINTS, DenseSpace, GraphSpace

VARIANCE_RTOL = 1e-9  # variances this close are considered equal
_RESCALE_RATIO = 1e-4  # of the diameter; a smaller observable is solved again at its own scale
_MAX_IN_FLIGHT = 8  # concurrent solves; each starts without the results of the others

# Solver selection. The exact solver becomes slow above these sizes.
_MAX_EXACT_DENSE_POINTS = 2000
_MAX_EXACT_SMALL_WORLD_NODES = 5000
_MAX_EXACT_REFINEMENT_ARCS = 500_000  # two per edge, for an exact solve after the primal-dual one
_MAX_SMALL_WORLD_HOPS = 25  # the median hop count from a peripheral node
_MAX_SOLVE_OPERATIONS = 2e10  # only the largest graphs need more
_MAX_TRIAL_OPERATIONS = 3e9

# The population.
_POPULATION_SIZE = 16
_DUPLICATE_SQUARED_CORRELATION = 0.9
_EXPLORATION_FRACTION = 0.4  # of the budget, during which initial points are random restarts
_MAX_EXPLORATION_SOLVES = 3 * _POPULATION_SIZE
_RESTART_INTERVAL = 20  # solves between random restarts after the exploration phase
_MAX_STAGNATION_MARGIN = 1000  # solves
_RELATIVE_JITTER = 1e-6  # noise that breaks ties in an initial point
_ABSOLUTE_JITTER = 1e-12
_SEARCH_PROGRESS_FRACTION = 0.8  # the remainder of the progress bar is the final solve

# Simulated annealing.
_MAX_ANNEALING_STD = 3  # in mean edge lengths; an observable with a smaller one resembles a cut
_ANNEALING_BUDGET_DIVISOR = 25
_MAX_ANNEALING_OPERATIONS = 6e8
_ANNEALING_OPERATIONS_PER_ARC = 60  # in one sweep
_ORTHOGONALITY_PENALTY = 3

_SolveTask = Callable[[], LocalOptimum]


class SearchBudget(NamedTuple):
    """The limits of the search for one observable. Either may be infinite."""

    max_solves: float
    max_operations: float


class MultistartSearch:
    """Searches for the principal observables of one space, in units of `length_scale`."""

    def __init__(
        self, space: GraphSpace, mass: np.ndarray, component_count: int, rng: np.random.Generator
    ) -> None:
        self.space = space
        self.mass = mass
        self.component_count = component_count
        self.rng = rng
        self.initializer = Initializer(space, mass, component_count, rng)
        self.length_scale = self.initializer.length_scale
        self.is_small_world = (
            not space.is_dense and self._compute_median_hops() <= _MAX_SMALL_WORLD_HOPS
        )
        self.solver = self._select_solver()

    def _compute_median_hops(self) -> float:
        peripheral_node = self.initializer.landmarks[0]
        return np.median(dijkstra(self.space.edges, indices=peripheral_node, unweighted=True))

    def _make_exact_solver(self, max_operations: float) -> ConvexConcaveSolver:
        return ConvexConcaveSolver(self.space, self.mass, self.length_scale, max_operations)

    def _select_solver(self) -> LocalSolver:
        space = self.space
        if isinstance(space, DenseSpace):
            if len(space) <= _MAX_EXACT_DENSE_POINTS or space.is_strongly_nonmetric():
                return self._make_exact_solver(np.inf)
            return DensePrimalDualSolver(space, self.mass, self.length_scale)
        if self.is_small_world and len(space) > _MAX_EXACT_SMALL_WORLD_NODES:
            # Either solver can be far better, depending on the graph, so run one trial of each.
            primal_dual_solver = PrimalDualSolver(space, self.mass, self.length_scale)
            exact_solver = self._make_exact_solver(_MAX_TRIAL_OPERATIONS)
            self.initializer.set_solver(primal_dual_solver)
            initial = self.initializer.make_deterministic_points()[0]
            primal_dual_variance = primal_dual_solver.maximize_variance(initial, None).variance
            if primal_dual_variance > exact_solver.maximize_variance(initial, None).variance:
                return primal_dual_solver
        return self._make_exact_solver(_MAX_SOLVE_OPERATIONS)

    def make_rescaled_search(self, magnitude: float) -> "MultistartSearch | None":
        """Return a search on clipped lengths, if needed for an observable of this `magnitude`.

        An observable that is tiny relative to the diameter is dominated by rounding error; clipping
        the distances to outliers reduces the diameter. Returns None for any other observable.
        """
        lengths = self.space.edges.data
        threshold = _RESCALE_RATIO * self.length_scale
        total_short_length = lengths[lengths < threshold / len(lengths)].sum()
        max_length = max(total_short_length, 10 * magnitude)
        if not 0 < max_length < threshold:
            return None
        clipped_space = self.space.clip_lengths(max_length)
        return MultistartSearch(clipped_space, self.mass, self.component_count, self.rng)

    def _anneal_initial_point(
        self, std: float, max_operations: float, seed: int
    ) -> tuple[np.ndarray, float]:
        """Return an annealed function and its operation count; `std` is the expected scale."""
        solver = self.solver
        edges = self.space.edges / self.length_scale
        penalties = _ORTHOGONALITY_PENALTY * solver.dual_basis * solver.previous_stds[:, None]
        penalty_matrix = np.column_stack([self.mass, *penalties])
        sweep_operations = _ANNEALING_OPERATIONS_PER_ARC * edges.nnz
        sweep_count = int(np.clip(max_operations / sweep_operations, 20, 1000))
        # The unit is the change in variance from moving a typical node by a typical edge length.
        support_size = len(self.initializer.support)
        temperatures = np.geomspace(5, 0.5, sweep_count) * std * edges.data.mean() / support_size
        f = np.zeros(len(self.mass))
        return f, run_annealing(
            *get_csr_arrays(edges), self.mass, penalty_matrix, f, temperatures, seed
        )

    def _make_annealing_task(self, best: LocalOptimum, budget: SearchBudget) -> _SolveTask:
        std = np.sqrt(best.variance)
        max_operations = min(
            budget.max_operations / _ANNEALING_BUDGET_DIVISOR, _MAX_ANNEALING_OPERATIONS
        )
        # Drawn before the task runs, so that they do not depend on thread scheduling.
        seed = int(self.rng.integers(2**62))
        jitter = self.initializer.sample_noise(_RELATIVE_JITTER * std)

        def anneal_and_solve() -> LocalOptimum:
            initial, annealing_operations = self._anneal_initial_point(std, max_operations, seed)
            optimum = self.solver.maximize_variance(
                self.solver.orthogonalize_values(initial + jitter), best
            )
            return optimum._replace(operation_count=optimum.operation_count + annealing_operations)

        return anneal_and_solve

    def _make_solve_task(self, initial: np.ndarray, warm_start: LocalOptimum | None) -> _SolveTask:
        magnitude = np.abs(initial[self.initializer.support]).max()
        jitter = self.initializer.sample_noise(_RELATIVE_JITTER * magnitude + _ABSOLUTE_JITTER)
        initial = self.solver.orthogonalize_values(initial + jitter)
        return partial(self.solver.maximize_variance, initial, warm_start)

    def _make_restart_task(
        self, solve_index: int, best: LocalOptimum, budget: SearchBudget
    ) -> _SolveTask:
        """Return a solve from a random initial point that is independent of the population."""
        std = np.sqrt(best.variance) * self.length_scale
        resembles_cut = std < _MAX_ANNEALING_STD * self.space.edges.data.mean()
        if resembles_cut and not self.space.is_dense and solve_index % 3 != 2:
            if self.solver.is_exact:
                return self._make_annealing_task(best, budget)
            initial = self.initializer.sample_noise(1)
        elif solve_index % 2:
            initial = self.initializer.sample_distance_function()
        else:
            initial = self.initializer.sample_smooth_function()
        return self._make_solve_task(initial, best)

    def _make_offspring_task(self, population: list[LocalOptimum], progress: float) -> _SolveTask:
        # Rank selection; the pressure on the first parent increases with `progress`.
        ranks = len(population) * self.rng.random(2) ** [1 + 3 * progress, 1]
        parent, other_parent = (population[int(rank)] for rank in ranks)
        initial = self.initializer.sample_offspring(parent.f, other_parent.f)
        return self._make_solve_task(initial, parent)

    def _is_restart_due(self, solve_index: int, progress: float) -> bool:
        if self.initializer.coarse_solutions:  # the coarse search has already explored
            return False
        is_exploring = progress < _EXPLORATION_FRACTION and solve_index < _MAX_EXPLORATION_SOLVES
        return is_exploring or solve_index % _RESTART_INTERVAL == 0

    def _update_population(self, population: list[LocalOptimum], candidate: LocalOptimum) -> None:
        """Insert `candidate` into `population`, which stays sorted by decreasing variance.

        It replaces its near-duplicate, or else the worst member of a full population, and only if
        its variance is larger.
        """
        weighted_f = self.mass * candidate.f
        squared_correlations = [
            (weighted_f @ member.f) ** 2 / (candidate.variance * member.variance)
            for member in population
        ]
        if max(squared_correlations, default=0) > _DUPLICATE_SQUARED_CORRELATION:
            index = int(np.argmax(squared_correlations))
        else:
            index = min(len(population), _POPULATION_SIZE - 1)
        if index == len(population):
            population.append(candidate)
        elif candidate.variance > population[index].variance * (1 + VARIANCE_RTOL):
            population[index] = candidate
        population.sort(key=lambda member: -member.variance)

    def find_component(
        self,
        previous_components: list[np.ndarray],
        initial_guesses: list[np.ndarray],
        budget: SearchBudget,
        n_jobs: int | None,
        report_progress: Callable[[float], object],
    ) -> np.ndarray:
        """Return the best observable found within `budget`, orthogonal to `previous_components`.

        The `initial_guesses` are tried first. `report_progress` receives the completed fraction.
        Without a limit on the number of solves, the search also stops when it stagnates.
        """
        self.solver.set_previous_components(previous_components)
        self.initializer.set_solver(self.solver)
        initial_points = [*initial_guesses, *self.initializer.make_deterministic_points()]
        stagnation_margin = min(_MAX_STAGNATION_MARGIN, 10 * len(self.mass))
        population: list[LocalOptimum] = []
        operation_count = best_variance = 0.0
        completed_count = last_improvement_index = 0

        def make_task(solve_index: int) -> _SolveTask | None:
            # Solves still in flight are assumed to cost the mean of the completed ones.
            estimated_operations = operation_count * solve_index / max(completed_count, 1)
            progress = max(
                solve_index / budget.max_solves, estimated_operations / budget.max_operations
            )
            has_stagnated = solve_index > 2 * last_improvement_index + stagnation_margin
            if progress >= 1 or (has_stagnated and budget.max_solves == np.inf):
                return None
            if solve_index < len(initial_points):
                return self._make_solve_task(initial_points[solve_index], None)
            if self._is_restart_due(solve_index, progress):
                return self._make_restart_task(solve_index, population[0], budget)
            return self._make_offspring_task(population, progress)

        for optimum in imap_ordered(make_task, _MAX_IN_FLIGHT, n_jobs):
            self._update_population(population, optimum)
            operation_count += optimum.operation_count
            completed_count += 1
            if population[0].variance > best_variance * (1 + VARIANCE_RTOL):
                best_variance = population[0].variance
                last_improvement_index = completed_count
            completed_fraction = max(
                completed_count / budget.max_solves, operation_count / budget.max_operations
            )
            report_progress(_SEARCH_PROGRESS_FRACTION * min(1, completed_fraction))
        f = self._refine_optimum(population[0])
        report_progress(1)
        return f

    def _can_afford_exact_refinement(self) -> bool:
        if not self.space.is_dense:
            return self.space.edges.nnz <= _MAX_EXACT_REFINEMENT_ARCS
        # In a dense space, orthogonality constraints make exact steps far more expensive.
        is_first_component = len(self.solver.previous_components) == 0
        return is_first_component and self.space.has_matrix and len(self.space) <= MAX_STORED_POINTS

    def _refine_optimum(self, best: LocalOptimum) -> np.ndarray:
        """Continue from `best` to the highest accuracy that is affordable."""
        solver = self.solver
        refined = solver.maximize_variance(
            solver.orthogonalize_values(best.f), best, is_final=True
        ).f
        candidates = [refined]
        if not solver.is_exact or self.initializer.coarse_solutions:
            # An approximate or truncated solve can decrease the variance slightly.
            candidates += [best.f, solver.make_feasible(self.initializer.select_baseline())]
        if not solver.is_exact and self._can_afford_exact_refinement():
            exact_solver = self._make_exact_solver(_MAX_TRIAL_OPERATIONS)
            exact_solver.set_previous_components(list(solver.previous_components))
            optimum = exact_solver.maximize_variance(refined, None)
            candidates.append(exact_solver.maximize_variance(optimum.f, optimum, is_final=True).f)
        return solver.orthogonalize_values(max(candidates, key=lambda f: self.mass @ f**2))
