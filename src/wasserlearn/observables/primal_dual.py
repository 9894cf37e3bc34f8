"""An approximate local solver for large spaces, in time linear in the number of constraints.

Each sweep takes a preconditioned gradient step on the variance inside a trust region, then updates
the Lagrange multiplier of each Lipschitz constraint in turn, starting from its previous value: a
primal-dual method with Gauss-Seidel dual steps. A fixed point is a local maximum of the variance.
In early rounds the multipliers decay, which softens the constraints so that whole groups of points
can change sign.
"""

from typing import NamedTuple

import numpy as np

from wasserlearn._native import simd
from wasserlearn._native.euclidean import MAX_DIRECT_DIMENSION, compute_direct_distances
from wasserlearn._native.graph_simplex import build_edge_arcs
from wasserlearn._native.jit import jit_entry, jit_inline_no_alloc
from wasserlearn._native.network_simplex import Arcs, copy_arcs
from wasserlearn._native.simd import LANES
from wasserlearn.observables.local_solver import LocalOptimum, LocalSolver
from wasserlearn.observables.spaces import MAX_STORED_POINTS, DenseSpace, GraphSpace

_CONSTRAINTS_PER_POINT = 8  # the size of the active set in a dense space
_CANDIDATES_PER_POINT = 4  # pairs considered for the active set in each round
_UNUSED_SLOT_LENGTH = 1e30
_DUAL_DECAY_END = 0.8  # the fraction of the rounds after which the constraints are hard
_DEGREE_EXPONENT = -0.7  # of the preconditioner; without it, high-degree nodes oscillate
_TAIL_TILE_SIZE = 2048  # the nodes of one tile of the adjacency matrix fit in the CPU cache
_HEAD_TILE_SIZE = 16384
_LENGTH_FLOOR = 1e-4  # in standard deviations; keeps slopes finite on edges of length zero
_MAX_INITIAL_SLOPE = 100


class Schedule(NamedTuple):
    """The parameters of one solve. A pair is interpolated geometrically over the rounds."""

    round_count: int
    sweep_count: int  # per round
    step_size: tuple[float, float]
    trust_radius: tuple[float, float]  # per round, in standard deviations of f
    dual_decay: float = 0  # the fraction by which a sweep of the first round shrinks a multiplier
    # While the multipliers decay, the gradient is clipped at this many standard deviations.
    # Otherwise outlying points would diverge.
    gradient_clip: float = np.inf


@jit_entry
def _run_sweeps(
    f: np.ndarray,
    constraints: Arcs,
    multipliers: np.ndarray,
    preconditioner: np.ndarray,
    normals: np.ndarray,
    step_sizes: np.ndarray,
    trust_radii: np.ndarray,
    sweep_count: int,
    dual_decay: float,
    gradient_clip: float,
) -> None:
    """Update `f` and `multipliers` in place by `sweep_count` primal-dual sweeps.

    `f`, `preconditioner`, `step_sizes` and `trust_radii` have shape (n_points,). `normals` has
    shape (n_equalities, n_points), and its rows are orthonormal under the weights `preconditioner`.
    `multipliers` has one entry for each arc of `constraints`, then one for each row of `normals`.

    After each sweep `normals @ f` is zero, and `dual_step` is the displacement of `f` that the
    current multipliers produce.
    """
    tails, heads, lengths = constraints.tails, constraints.heads, constraints.costs
    point_count = len(f)
    arc_count = len(lengths)
    trust_center = f.copy()
    dual_step = np.full(point_count, 0.0)
    f_next = np.empty(point_count)
    tail_fractions = np.empty(arc_count)  # the part of an arc's correction applied to its tail
    for arc in range(arc_count):
        tail, head = tails[arc], heads[arc]
        tail_fractions[arc] = preconditioner[tail] / (preconditioner[tail] + preconditioner[head])
        dual_step[tail] -= multipliers[arc] * tail_fractions[arc]
        dual_step[head] += multipliers[arc] * (1 - tail_fractions[arc])
    for k in range(len(normals)):
        for i in range(point_count):
            dual_step[i] -= multipliers[arc_count + k] * preconditioner[i] * normals[k, i]

    for _ in range(sweep_count):
        for i in range(point_count):
            step = step_sizes[i] * min(max(f[i], -gradient_clip), gradient_clip) + dual_step[i]
            lower = trust_center[i] - trust_radii[i]
            upper = trust_center[i] + trust_radii[i]
            f_next[i] = min(max(f[i] + step, lower), upper)
            dual_step[i] -= f_next[i]  # added back below, which accumulates the corrections
        for arc in range(arc_count):
            tail, head, length = tails[arc], heads[arc], lengths[arc]
            # Soft-threshold, by `length`, the difference that a zero multiplier would give.
            difference = multipliers[arc] + f_next[tail] - f_next[head]
            multiplier = (1 - dual_decay) * (difference - min(max(difference, -length), length))
            correction = multiplier - multipliers[arc]
            multipliers[arc] = multiplier
            f_next[tail] -= correction * tail_fractions[arc]
            f_next[head] += correction * (1 - tail_fractions[arc])
        for k in range(len(normals)):
            correction = np.dot(normals[k], f_next)
            multipliers[arc_count + k] += correction
            for i in range(point_count):
                f_next[i] -= correction * preconditioner[i] * normals[k, i]
        for i in range(point_count):
            dual_step[i] += f_next[i]
            f[i] = f_next[i]


@jit_inline_no_alloc
def _add_constraint(
    constraints: Arcs, multipliers: np.ndarray, f: np.ndarray, i: int, j: int, length: float
) -> None:
    """Add the pair (i, j) to the active set, unless it is already there.

    Point `i` has the arcs i, i + n_points, .... Of those with a zero multiplier, the one with the
    largest slack is replaced, provided that its slack exceeds that of the new pair.
    """
    replaced_arc = -1
    max_slack = length - abs(f[i] - f[j])
    for arc in range(i, len(constraints.costs), len(f)):
        if constraints.heads[arc] == j:
            return
        slack = constraints.costs[arc] - abs(f[i] - f[constraints.heads[arc]])
        if multipliers[arc] == 0 and slack > max_slack:
            replaced_arc = arc
            max_slack = slack
    if replaced_arc >= 0:
        constraints.heads[replaced_arc] = j
        constraints.costs[replaced_arc] = length


@jit_entry
def _add_tightest_constraints(
    distances: np.ndarray, first_row: int, f: np.ndarray, constraints: Arcs, multipliers: np.ndarray
) -> None:
    """Add pairs of small slack d(i, j) - |f[i] - f[j]| to the active set, for a chunk of points.

    `distances` is float32 of shape (n_rows, n_points): the matrix rows from `first_row` on. `f` is
    float32 of shape (n_points,), with n_points >= LANES. Each SIMD lane tracks its minimum slack,
    and the `_CANDIDATES_PER_POINT` best lanes supply the candidates. An arc with a nonzero
    multiplier is never replaced.
    """
    point_count = len(f)
    lane_slacks = np.empty(LANES, np.float32)
    lane_offsets = np.empty(LANES, np.float32)
    for row in range(len(distances)):
        i = first_row + row
        min_slacks = simd.splat(np.float32(np.inf))
        argmin_offsets = simd.splat(np.float32(0))
        f_i = simd.splat(f[i])
        for offset in range(0, point_count, LANES):
            offset = min(offset, point_count - LANES)  # the last vector overlaps the one before
            f_j = simd.load(f, offset)
            lengths = simd.load(distances, row * point_count + offset)
            slacks = lengths - simd.maximum(f_j - f_i, f_i - f_j)
            offsets = simd.splat(np.float32(offset))
            argmin_offsets = simd.select_greater(min_slacks, slacks, offsets, argmin_offsets)
            min_slacks = simd.minimum(slacks, min_slacks)
        simd.store(lane_slacks, 0, min_slacks)
        simd.store(lane_offsets, 0, argmin_offsets)
        for _ in range(_CANDIDATES_PER_POINT):
            best_lane = 0
            for lane in range(LANES):
                best_lane = lane if lane_slacks[lane] < lane_slacks[best_lane] else best_lane
            j = int(lane_offsets[best_lane]) + best_lane
            lane_slacks[best_lane] = np.inf
            if j != i:
                _add_constraint(constraints, multipliers, f, i, j, distances[row, j])


def _interpolate_geometrically(endpoints: tuple[float, float], fraction: float) -> float:
    first, last = endpoints
    return first * (last / first) ** fraction


class PrimalDualSolver(LocalSolver):
    """The solver for small-world graphs, in which every edge is a constraint.

    It stops near a local maximum rather than at one.
    """

    schedule = Schedule(
        round_count=20,
        sweep_count=20,
        step_size=(0.8, 0.1),
        trust_radius=(1, 0.25),
        dual_decay=0.6,
        gradient_clip=1.5,
    )
    final_schedule = Schedule(
        round_count=10, sweep_count=50, step_size=(0.1, 0.01), trust_radius=(0.2, 0.05)
    )
    feasible_quantile = 0.95  # an initial point is scaled to satisfy this fraction of the edges

    def __init__(self, space: GraphSpace, mass: np.ndarray, length_scale: float) -> None:
        super().__init__(space, mass, length_scale)
        tails, heads, lengths, _ = build_edge_arcs(space.edges / length_scale)
        order = np.lexsort([heads // _HEAD_TILE_SIZE, tails // _TAIL_TILE_SIZE])
        self._edges = Arcs(tails[order], heads[order], lengths[order], True)
        self._initial_constraints = self._edges
        self._preconditioner = np.diff(space.edges.indptr) ** _DEGREE_EXPONENT

    def _update_active_set(
        self, f: np.ndarray, constraints: Arcs, multipliers: np.ndarray
    ) -> tuple[Arcs, float]:
        """Return the constraints for the next round, and the operation count of selecting them."""
        return constraints, 0

    def _scale_initial_point(self, initial: np.ndarray) -> np.ndarray:
        tails, heads, lengths, _ = self._edges
        lengths = lengths + _LENGTH_FLOOR * np.sqrt(self.mass @ initial**2)
        slopes = np.abs(initial[tails] - initial[heads]) / lengths
        # The quantile is zero if `initial` is constant on most edges.
        scale = max(np.quantile(slopes, self.feasible_quantile), slopes.max() / _MAX_INITIAL_SLOPE)
        return initial / scale

    def _compute_equality_normals(self) -> np.ndarray:
        """Orthonormalize the centering and orthogonality constraints under the preconditioner."""
        sqrt_preconditioner = np.sqrt(self._preconditioner)
        equalities = np.vstack([self.mass, self.previous_components * self.mass])
        orthonormal_basis, _ = np.linalg.qr((equalities * sqrt_preconditioner).T)
        return np.ascontiguousarray(orthonormal_basis.T / sqrt_preconditioner)

    def maximize_variance(
        self, initial: np.ndarray, warm_start: LocalOptimum | None, is_final: bool = False
    ) -> LocalOptimum:
        normals = self._compute_equality_normals()
        if is_final and warm_start is not None:
            constraints, multipliers = warm_start.solver_state
            f = initial.copy()
        else:
            constraints = self._initial_constraints
            multipliers = np.zeros(len(constraints.costs) + len(normals))
            f = self._scale_initial_point(initial)
        schedule = self.final_schedule if is_final else self.schedule
        min_variance = 0 if warm_start is None else warm_start.variance
        gradient_scales = self._preconditioner * self.mass * len(f)
        sweep_operations = 3 * len(constraints.costs) + (2 + len(normals)) * len(f)
        operation_count = 0.0
        for progress in np.linspace(0, 1, schedule.round_count):
            constraints, update_operations = self._update_active_set(f, constraints, multipliers)
            operation_count += update_operations + schedule.sweep_count * sweep_operations
            std = np.sqrt(max(self.mass @ f**2, min_variance))
            step_size = _interpolate_geometrically(schedule.step_size, progress)
            trust_radius = _interpolate_geometrically(schedule.trust_radius, progress)
            dual_decay = schedule.dual_decay * max(0.0, 1 - progress / _DUAL_DECAY_END) ** 2
            _run_sweeps(
                f,
                constraints,
                multipliers,
                self._preconditioner,
                normals,
                step_size * gradient_scales,
                trust_radius * np.maximum(std, np.abs(f) / 2),
                schedule.sweep_count,
                dual_decay,
                schedule.gradient_clip * std if dual_decay else np.inf,
            )
        f = self.make_feasible(f)
        return LocalOptimum(self.mass @ f**2, f, (constraints, multipliers), operation_count)


class DensePrimalDualSolver(PrimalDualSolver):
    """The solver for dense spaces.

    Only a few constraints per point are active, so it keeps an active set and updates that by one
    pass over all pairs in each round.
    """

    schedule = Schedule(
        round_count=14,
        sweep_count=24,
        step_size=(0.15, 0.03),
        trust_radius=(0.45, 0.08),
        dual_decay=0.8,
    )
    final_schedule = Schedule(
        round_count=20, sweep_count=100, step_size=(0.02, 0.002), trust_radius=(0.25, 0.025)
    )
    feasible_quantile = 0.999
    space: DenseSpace

    def __init__(self, space: DenseSpace, mass: np.ndarray, length_scale: float) -> None:
        super().__init__(space, mass, length_scale)
        tails = np.tile(np.arange(len(space), dtype=np.uint32), _CONSTRAINTS_PER_POINT)
        lengths = np.full(len(tails), _UNUSED_SLOT_LENGTH)
        self._initial_constraints = Arcs(tails, tails, lengths, True)  # unused slots are self-loops
        self._preconditioner = np.ones(len(space))
        self._float32_space = _convert_to_float32(space, length_scale)

    def _update_active_set(
        self, f: np.ndarray, constraints: Arcs, multipliers: np.ndarray
    ) -> tuple[Arcs, float]:
        constraints = copy_arcs(constraints)
        centered_f = (f - np.median(f)).astype(np.float32)

        def process_chunk(distances: np.ndarray, first_row: int) -> None:
            _add_tightest_constraints(distances, first_row, centered_f, constraints, multipliers)

        if self._float32_space.has_matrix:  # one thread: concurrent solves use the others
            process_chunk(self._float32_space.matrix, 0)
            return constraints, len(f) ** 2 / 3
        self._float32_space.map_row_chunks(process_chunk)
        return constraints, len(f) ** 2


def _convert_to_float32(space: DenseSpace, length_scale: float) -> DenseSpace:
    """Return `space` with float32 distances in units of `length_scale`.

    A pass over all pairs is then twice as fast. The precision suffices to select the active set,
    since the result is made feasible in float64.
    """

    def scale_to_float32(array: np.ndarray) -> np.ndarray:
        return np.multiply(array, 1 / length_scale, out=np.empty(array.shape, np.float32))

    if space.has_matrix and len(space) <= MAX_STORED_POINTS:
        return DenseSpace(scale_to_float32(space.matrix), space.is_metric)
    if space.coordinates is None or space.coordinates.shape[1] > MAX_DIRECT_DIMENSION:
        return DenseSpace(
            lambda indices: scale_to_float32(space.get_rows(indices)), space.is_metric, space.n_jobs
        )
    points = scale_to_float32(space.coordinates - np.median(space.coordinates, axis=0))
    transposed_points = np.ascontiguousarray(points.T)
    return DenseSpace(
        lambda indices: compute_direct_distances(points[indices], transposed_points),
        is_metric=True,
        n_jobs=space.n_jobs,
    )
