"""Principal observables by deflation: each is constrained to be orthogonal to the previous ones.

A large space is solved coarse to fine.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import depth_first_order

from wasserlearn._native.parallel import make_progress_bar
from wasserlearn.observables.coarsening import coarsen_space
from wasserlearn.observables.multistart import VARIANCE_RTOL, MultistartSearch, SearchBudget
from wasserlearn.observables.spaces import MAX_STORED_POINTS, DenseSpace, GraphSpace

_BASE_OPERATIONS = 1.5e9  # for the first observable of up to 5,000 points: about 2 seconds
_MAX_GRAPH_BUDGET_FACTOR = 30  # times `_BASE_OPERATIONS`, for the largest graphs
_RETRY_BUDGET_DIVISOR = 5.0  # a repeated search has good initial guesses, so it needs less
_MAX_SINGLE_SCALE_POINTS = 8000  # a larger space is first solved on `_COARSE_POINTS` points
_COARSE_POINTS = 4000
_MIN_PARALLEL_POINTS = 300  # below this, thread synchronization costs more than it saves
_MAX_UNIQUE_FRACTION = 0.9  # duplicates are merged if at most this fraction of points is unique
# In a large space a new search is expensive, so a later observable that exceeds an earlier one by
# less than this relative variance is only reordered.
_APPROXIMATE_REORDER_RTOL = 1e-3
_DENSE_MULTISCALE_REORDER_RTOL = 0.02


class SearchOptions(NamedTuple):
    """The parameters of `POA` that control the search."""

    n_init: int | None  # local solves per observable; None selects a budget of operations
    n_jobs: int | None
    progress: bool


def count_max_components(space: GraphSpace, mass: np.ndarray) -> int:
    """Return the number of principal observables: the distinct points with mass, minus 1."""
    return len(np.unique(space.compute_duplicate_ids()[mass > 0])) - 1


def compute_principal_observables(
    space: GraphSpace,
    mass: np.ndarray,
    component_count: int,
    options: SearchOptions,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the observables by decreasing variance, with shape (component_count, n_points)."""
    if isinstance(space, DenseSpace) and space.is_metric:
        _, unique_indices, inverse = np.unique(
            space.compute_duplicate_ids(), return_index=True, return_inverse=True
        )
        if len(unique_indices) <= min(_MAX_UNIQUE_FRACTION * len(space), MAX_STORED_POINTS):
            unique_space = space.extract_subspace(unique_indices)
            unique_mass = np.bincount(inverse, mass)
            search = MultistartSearch(unique_space, unique_mass, component_count, rng)
            return _run_deflation(search, options)[:, inverse]
    if space.is_dense or len(space) <= _MAX_SINGLE_SCALE_POINTS:
        return _run_deflation(MultistartSearch(space, mass, component_count, rng), options)
    order, _ = depth_first_order(space.edges, 0)  # for memory locality of adjacent nodes
    reordered_space = GraphSpace(space.edges[order][:, order])
    search = MultistartSearch(reordered_space, mass[order], component_count, rng)
    return _run_deflation(search, options)[:, np.argsort(order)]


def _compute_coarse_solutions(search: MultistartSearch, options: SearchOptions) -> list[np.ndarray]:
    """Return the interpolated observables of a coarse space; none if coarsening is unsuitable."""
    space = search.space
    if (
        len(space) <= _MAX_SINGLE_SCALE_POINTS
        or search.is_small_world
        or (space.is_dense and search.solver.is_exact)
    ):
        return []
    landmarks = search.initializer.landmarks
    coarse = coarsen_space(space, search.mass, landmarks, _COARSE_POINTS, search.rng)
    # The search for one additional component can reveal that an earlier one is suboptimal.
    component_count = min(
        search.component_count + 1, count_max_components(coarse.space, coarse.mass)
    )
    if component_count == 0:
        return []
    components = compute_principal_observables(
        coarse.space, coarse.mass, component_count, options, search.rng
    )
    return [coarse.interpolate(f) / search.length_scale for f in components]


def _compute_operation_budget(search: MultistartSearch) -> float:
    """Return the operation count allowed for the first observable, which grows with the space."""
    space = search.space
    if space.is_dense:
        factor = (len(space) / 2500) ** 2 if search.solver.is_exact else len(space) / 2000
    elif search.solver.is_exact:
        base_node_count = 50_000 if search.initializer.coarse_solutions else 5000
        factor = min(len(space) / base_node_count, _MAX_GRAPH_BUDGET_FACTOR)
    else:
        factor = min(space.edges.nnz / 50_000, _MAX_GRAPH_BUDGET_FACTOR)
    return _BASE_OPERATIONS * max(1, factor)


def _compute_budget(
    search: MultistartSearch, n_init: int | None, component_index: int, retry_count: int
) -> SearchBudget:
    fraction = _RETRY_BUDGET_DIVISOR**-retry_count
    if n_init is not None:
        return SearchBudget(max_solves=max(1, n_init * fraction), max_operations=np.inf)
    max_operations = _compute_operation_budget(search) * fraction / (1 + component_index)
    return SearchBudget(max_solves=np.inf, max_operations=max_operations)


def _get_reorder_rtol(search: MultistartSearch) -> float:
    """Return the relative excess of variance up to which observables are only reordered."""
    is_multiscale = bool(search.initializer.coarse_solutions)
    if is_multiscale and search.space.is_dense:
        return _DENSE_MULTISCALE_REORDER_RTOL
    if is_multiscale or not search.solver.is_exact:
        return _APPROXIMATE_REORDER_RTOL
    return VARIANCE_RTOL


def _find_next_component(
    search: MultistartSearch,
    components: list[np.ndarray],
    initial_guesses: list[np.ndarray],
    budget: SearchBudget,
    n_jobs: int | None,
    report_progress: Callable[[float], object],
) -> np.ndarray:
    """Search for the next observable, and repeat at a smaller scale while rounding dominates it."""
    f = search.find_component(components, initial_guesses, budget, n_jobs, report_progress)
    if not components:
        return f
    rescaled_search = search.make_rescaled_search(np.abs(f).max() * search.length_scale)
    while rescaled_search is not None:
        scale_ratio = rescaled_search.length_scale / search.length_scale
        # Scaling makes them feasible in the clipped space, and does not affect orthogonality.
        scaled_components = [g / max(scale_ratio, 4 * np.abs(g).max()) for g in components]
        f = scale_ratio * rescaled_search.find_component(
            scaled_components, [], budget, n_jobs, report_progress
        )
        magnitude = np.abs(f).max() * search.length_scale
        rescaled_search = rescaled_search.make_rescaled_search(magnitude)
    return f


def _run_deflation(search: MultistartSearch, options: SearchOptions) -> np.ndarray:
    """Find the components in order, with backtracking.

    If a new component has a larger variance than an earlier one, the earlier one was not the
    maximum. It and its successors are discarded, and its search is repeated from the new one.
    """
    mass = search.mass
    search.initializer.coarse_solutions = _compute_coarse_solutions(search, options)
    n_jobs = options.n_jobs if len(search.space) >= _MIN_PARALLEL_POINTS else 1
    reorder_rtol = _get_reorder_rtol(search)
    components: list[np.ndarray] = []
    initial_guesses: list[np.ndarray] = []  # for the next components, in order
    incumbent = None  # the function that caused the current backtracking step
    search_counts = np.zeros(search.component_count, int)
    progress_bar = make_progress_bar(
        desc=f"Observables of {len(search.space):,} points",
        total=100 * search.component_count,
        bar_format="{l_bar}{bar}| {elapsed}",
        disable=not options.progress,
    )

    def report_progress(fraction: float) -> None:
        progress_bar.update(max(0, int(100 * (len(components) + fraction)) - progress_bar.n))

    while (index := len(components)) < search.component_count:
        budget = _compute_budget(search, options.n_init, index, search_counts[index])
        search_counts[index] += 1
        f = _find_next_component(
            search, components, initial_guesses[:2], budget, n_jobs, report_progress
        )
        if incumbent is not None and mass @ f**2 < mass @ incumbent**2:
            f = incumbent  # so that every backtracking step increases a variance
        variances = np.array([mass @ g**2 for g in components])
        suboptimal_indices = np.flatnonzero(variances * (1 + reorder_rtol) < mass @ f**2)
        if len(suboptimal_indices):
            incumbent = f
            initial_guesses = [f, *components[suboptimal_indices[0] :], *initial_guesses[1:]]
            del components[suboptimal_indices[0] :]
        else:
            incumbent = None
            initial_guesses = initial_guesses[1:]
            components.append(f)
    progress_bar.close()
    return _sort_by_variance(components, mass, search.length_scale)


def _sort_by_variance(
    components: list[np.ndarray], mass: np.ndarray, length_scale: float
) -> np.ndarray:
    """Stack `components` in the original units, with strictly decreasing variances."""
    # Rounding the key preserves the order of components whose variances are equal.
    ordered = sorted(components, key=lambda f: -round(np.log(mass @ f**2), 9))
    observables = np.array(ordered) * length_scale
    for previous, f in pairwise(observables):  # break a tie by shrinking the later one slightly
        f *= min(1, np.sqrt((mass @ previous**2) / (mass @ f**2)) - 1e-14)
    return observables
