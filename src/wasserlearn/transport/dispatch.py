"""The dispatcher, which selects the solver for plans, assignments and batches of maps.

| Problem                                     | Solver                             |
|---------------------------------------------|------------------------------------|
| Either cloud is collinear                   | `collinear`                        |
| Uniform, equal sizes, at most 256 points    | `assignment.augmenting_paths`      |
| Uniform, equal sizes, a few tight clusters  | `assignment.cluster_decomposition` |
| Uniform, equal sizes, few duplicate points  | `assignment.auction`               |
| Many small plans from one source            | `simplex.small_batch`              |
| Any other                                   | `simplex.column_generation`        |
| Whatever those leave above the gap's limit  | `simplex.general`                  |

An uncertified assignment or map is solved again as a plan, and an uncertified plan by the general
solver. All inputs are already validated.
"""

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.errors import InputError, SolverError
from wasserlearn.transport.assignment.augmenting_paths import MAX_PATH_POINTS
from wasserlearn.transport.assignment.cluster_decomposition import decompose_by_clusters
from wasserlearn.transport.assignment.solver import assign_by_auction, assign_by_paths
from wasserlearn.transport.collinear import assign_by_sorting, solve_collinear_plan
from wasserlearn.transport.couplings import (
    Coupling,
    add_barycentric_projection,
    compute_coupling_cost,
)
from wasserlearn.transport.measure import DiscreteMeasure
from wasserlearn.transport.refinement import refine_near_duplicates
from wasserlearn.transport.results import Assignment, Plan, convert_to_map
from wasserlearn.transport.simplex.column_generation import solve_by_column_generation
from wasserlearn.transport.simplex.general import solve_by_general_simplex
from wasserlearn.transport.simplex.multiscale import init_potentials_multiscale
from wasserlearn.transport.simplex.small_batch import MAX_SMALL_PAIRS, map_small_clouds
from wasserlearn.transport.tolerances import MAX_RELATIVE_GAP, NEAR_DUPLICATE_TOL

MAX_PLAN_PAIRS = 10**10
MAX_ASSIGNMENT_POINTS = 500_000  # the auction's leaf bounds then take 4 GB
# Duplicate sources cause long price wars in the auction. If merging them leaves at most this
# fraction of the pairs, a plan is faster.
_MAX_UNIQUE_PAIR_FRACTION = 0.5
# The distances below which standardized points are solved again at their own scale.
_COLLINEAR_REFINEMENT_RADIUS = 1e-10
_MIN_REFINEMENT_RADIUS = 1e-5


def solve_plan(x: DiscreteMeasure, y: DiscreteMeasure, max_pairs: float = MAX_PLAN_PAIRS) -> Plan:
    """Return the optimal plan between two measures with at most `max_pairs` distinct pairs."""
    if len(x.points) < len(y.points):  # the solvers expect more sources than targets
        plan = solve_plan(y, x, max_pairs)
        return Plan(plan.targets, plan.sources, plan.masses, plan.cost, plan.gap)

    if x.is_collinear or y.is_collinear:
        coupling, gap = solve_collinear_plan(x, y)
        refinement_radius = _COLLINEAR_REFINEMENT_RADIUS if gap else 0.0
    elif len(x.points) * len(y.points) > max_pairs:
        raise InputError(
            f"{len(x.points):,} by {len(y.points):,} points is over {max_pairs:,} pairs. Sample "
            "them with `max_points`."
        )
    else:
        coupling, gap, has_near_ties = _solve_by_simplex(x, y)
        radius = min(max(0.1 / len(y.points), _MIN_REFINEMENT_RADIUS), NEAR_DUPLICATE_TOL)
        refinement_radius = radius if has_near_ties else 0.0
    if refinement_radius:
        coupling = refine_near_duplicates(x, y, coupling, refinement_radius, solve_plan)

    sources, targets, masses = x.expand_duplicates(*coupling)
    targets, sources, masses = y.expand_duplicates(targets, sources, masses)
    cost = compute_coupling_cost(x.cloud, y.cloud, sources, targets, masses)
    return Plan(sources, targets, masses, cost, float(2 * x.scale * y.scale * gap))


def _solve_by_simplex(x: DiscreteMeasure, y: DiscreteMeasure) -> tuple[Coupling, float, bool]:
    """Return an optimal coupling, its duality gap, and whether it may have near ties."""
    problem = x.points, x.weights, y.points, y.weights
    sources, targets, masses, gap, has_near_ties = solve_by_column_generation(
        *problem, *init_potentials_multiscale(*problem)
    )
    if gap <= MAX_RELATIVE_GAP:
        return (sources, targets, masses), gap, has_near_ties
    sources, targets, masses, gap = solve_by_general_simplex(*problem)
    if not gap <= MAX_RELATIVE_GAP:
        raise SolverError(
            f"A plan could not be proven optimal: its relative duality gap is {gap:.1e}, above "
            f"{MAX_RELATIVE_GAP:.0e}. Please report these clouds."
        )
    return (sources, targets, masses), gap, True


def solve_assignments(x: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Assign `x`, (m, d), to each cloud of `ys`, (n, m, d).

    Returns the permutations, (n, m), and their costs and duality gaps, both (n,).
    """
    if len(x) > MAX_ASSIGNMENT_POINTS:
        raise InputError(
            f"A cloud has {len(x):,} points; the limit is {MAX_ASSIGNMENT_POINTS:,}. Sample it."
        )
    # Each other array type would be compiled separately.
    x, ys = (np.require(array, float, ["C", "A", "W", "E"]) for array in (x, ys))
    if x.shape[1] == 1:
        return assign_by_sorting(x[:, 0], ys[..., 0])
    if len(x) <= MAX_PATH_POINTS:  # small problems are fast even if they are degenerate
        return _assign_with_fallback(x, ys)

    permutations = np.empty(ys.shape[:2], np.int64)
    costs, gaps = np.empty((2, len(ys)))
    source = DiscreteMeasure.from_points(x)
    for index, y in enumerate(ys):
        target = DiscreteMeasure.from_points(y)
        permutations[index], costs[index], gaps[index] = _solve_large_assignment(source, target)
    return permutations, costs, gaps


def _solve_large_assignment(x: DiscreteMeasure, y: DiscreteMeasure) -> Assignment:
    """Solve a degenerate assignment as a plan or in blocks, and any other by the auction."""
    point_count = len(x.cloud)
    max_unique_pairs = min(_MAX_UNIQUE_PAIR_FRACTION * point_count**2, MAX_PLAN_PAIRS)
    if x.is_collinear or y.is_collinear or len(x.points) * len(y.points) <= max_unique_pairs:
        return _assign_by_plan(x, y)

    blocks, gap = decompose_by_clusters(x, y, solve_plan)
    if not blocks:
        permutations, costs, gaps = _assign_with_fallback(x.cloud, y.cloud[None])
        return Assignment(permutations[0], costs[0], gaps[0])

    permutation = np.empty(point_count, np.int64)
    for sources, targets in blocks:
        permutations, _, gaps = solve_assignments(x.cloud[sources], y.cloud[None, targets])
        permutation[sources] = targets[permutations[0]]
        gap += gaps[0] * len(sources) / point_count
    cost = np.sum((x.cloud - y.cloud[permutation]) ** 2) / point_count
    return Assignment(permutation, cost, gap)


def _assign_with_fallback(
    x: np.ndarray, ys: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Run a compiled assignment solver, and solve as plans whatever it does not certify."""
    assign = assign_by_paths if len(x) <= MAX_PATH_POINTS else assign_by_auction
    permutations = np.empty(ys.shape[:2], np.int64)
    costs, gaps = np.empty(len(ys)), np.empty(len(ys))
    max_relative_gap = assign(x, ys, permutations, costs, gaps)
    if not max_relative_gap <= MAX_RELATIVE_GAP:
        source = DiscreteMeasure.from_points(x)
        for index, y in enumerate(ys):
            target = DiscreteMeasure.from_points(y)
            if not gaps[index] <= MAX_RELATIVE_GAP * (source.scale**2 + target.scale**2):
                permutations[index], costs[index], gaps[index] = _assign_by_plan(source, target)
    return permutations, costs, gaps


def _assign_by_plan(x: DiscreteMeasure, y: DiscreteMeasure) -> Assignment:
    """Solve an assignment as a plan. A basic solution is integral, so it splits no point."""
    plan = solve_plan(x, y, max_pairs=np.inf)
    return Assignment(convert_to_map(plan, len(x.cloud)), plan.cost, plan.gap)


def compute_transport_maps(
    points: np.ndarray, weights: np.ndarray, clouds: Clouds
) -> tuple[np.ndarray, np.ndarray]:
    """Transport `points`, (m, d), with positive `weights`, (m,), to each of n `clouds`.

    Returns the optimal maps, (n, m, d), and the squared W2 distances, (n,). A point whose mass is
    split maps to the weighted mean of its targets: the barycentric projection.
    """
    maps = np.zeros((len(clouds), *points.shape))
    costs = np.full(len(clouds), np.nan)  # NaN until a cloud is solved

    is_uniform = clouds.is_uniform() & (weights == weights[0]).all()
    is_assignment = is_uniform & (clouds.sizes == len(points))
    if is_assignment.any():
        ys = clouds[is_assignment].points.reshape(-1, *points.shape)
        permutations, costs[is_assignment], _ = solve_assignments(points, ys)
        rows = permutations + len(points) * np.arange(len(ys))[:, None]
        maps[is_assignment] = ys.reshape(-1, clouds.dimension).take(rows, axis=0)
    if is_assignment.all():
        return maps, costs

    source = DiscreteMeasure.from_points(points, weights)
    if clouds.sizes[~is_assignment].min() * len(points) <= MAX_SMALL_PAIRS:
        all_points = np.array(clouds.points[:], float, order="C")
        map_small_clouds(
            source, all_points, _normalize_weights(clouds), clouds.offsets, maps, costs
        )
    for index in np.flatnonzero(np.isnan(costs)).tolist():
        target = DiscreteMeasure.from_points(*clouds.get_weighted_points(index))
        sources, targets, masses, costs[index], _ = solve_plan(source, target)
        add_barycentric_projection(target.cloud, sources, targets, masses, maps[index])
    return maps, costs


def _normalize_weights(clouds: Clouds) -> np.ndarray:
    """Return the weight of every point, scaled so that each cloud has mass 1."""
    if clouds.point_weights is None:
        weights = np.ones(len(clouds.points))
    else:
        weights = np.array(clouds.point_weights, float)
    return weights / np.repeat(np.add.reduceat(weights, clouds.offsets[:-1]), clouds.sizes)
