"""The gain from each fast path of the transport solvers, on the row where it gains most.

A path is disabled by overriding a threshold. numba treats those as compile-time constants, so each
measurement runs in a new process, which never writes to the compile cache.
"""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import wasserlearn as wl
from benchmarks.hard_clouds import make_hard_pairs
from benchmarks.plans import iter_barycenter_problems
from benchmarks.real_data import read_modelnet
from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import measure_warm_time
from wasserlearn._native.compile_cache import CompileCache
from wasserlearn.datasets.gaussians import gaussian_clouds
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.transport import dispatch

_SEED = 2026


class _FastPath(NamedTuple):
    name: str
    row: str
    overrides: dict[str, Any]  # by attribute path, relative to `wasserlearn.transport`
    is_compiled: bool = True  # whether compiled code reads the overridden attributes


_FAST_PATHS = [
    _FastPath(
        "Merged duplicates",
        "10 distinct points, 1,000 × 3",
        {"dispatch._MAX_UNIQUE_PAIR_FRACTION": 0},
        is_compiled=False,
    ),
    _FastPath(
        "Sorting of collinear clouds",
        "flat, 1,000 × 2",
        {"measure.DiscreteMeasure.is_collinear": False},
        is_compiled=False,
    ),
    _FastPath(
        "Cluster decomposition",
        "uneven clusters, 1,000 × 2",
        {"dispatch.decompose_by_clusters": lambda *_: ([], 0.0)},
        is_compiled=False,
    ),
    _FastPath(
        "Precomputed products",
        "grid, 500 × 50",
        {"assignment.problem._MAX_PRECOMPUTED_PRODUCTS": 0},
    ),
    _FastPath("Leaf bounds", "ModelNet10", {"assignment.problem._MAX_SINGLE_LEAF_POINTS": 10**9}),
    _FastPath(
        "Initial leaf bounds", "50,000 points in 3-D", {"assignment.problem.MAX_LOW_DIMENSION": 0}
    ),
    _FastPath(
        "Multiscale warm start of the auction",
        "stretched, 1,000 × 10",
        {"assignment.multiscale._MAX_COARSEST_POINTS": 10**9},
    ),
    _FastPath(
        "Candidate lists", "grid, 1,000 × 50", {"assignment.auction._MAX_CANDIDATE_EPSILON": 0.0}
    ),
    _FastPath(
        "Augmenting paths",
        "Kidney",
        {
            "dispatch.assign_by_paths": dispatch.assign_by_auction,
            "assignment.solver.MAX_PATH_POINTS": 1,
        },
    ),
    _FastPath("Closed-form warm start", "Kidney", {"warm_start.moments._MAX_SLOPE": 0}),
    _FastPath(
        "Sinkhorn warm start",
        "100 points in 2-D",
        {"warm_start.sinkhorn._MIN_PROFIT_SCALE": np.inf},
    ),
    _FastPath(
        "Entropic Newton warm start",
        "B-ALL",
        {"simplex.column_generation._MAX_SINKHORN_PAIRS": 10**18},
    ),
    _FastPath(
        "Multiscale warm start of a plan",
        "Weighted shapes",
        {"simplex.multiscale._MAX_SINGLE_SCALE_TARGETS": 10**9},
        is_compiled=False,
    ),
    _FastPath(
        "Small plans in one call",
        "Small ragged clouds, synthetic",
        {"dispatch.MAX_SMALL_PAIRS": 0},
        is_compiled=False,
    ),
]


def _make_batch_task(reference: np.ndarray, clouds: wl.Clouds) -> Callable[[], object]:
    return partial(dispatch.compute_transport_maps, reference, np.ones(len(reference)), clouds)


def _solve_plans(problems: list[tuple[np.ndarray, ...]]) -> list[object]:
    return [wl.optimal_plan(*problem) for problem in problems]


def _make_tasks(data_directory: Path) -> dict[str, Callable[[], object]]:
    """Return a picklable task for each row, like those of `assignment`, `plans` and `shapes`."""
    rng = np.random.default_rng(_SEED)
    row_names = {path.row for path in _FAST_PATHS}
    tasks = {}
    for name, reference_size, clouds in iter_barycenter_problems(data_directory, rng):
        if name in row_names:
            lot = wl.LinearOT("barycenter", reference_size=reference_size, n_jobs=1).fit(clouds)
            tasks[name] = _make_batch_task(lot.reference_, clouds)
    for point_count, dimension in [(500, 50), (1000, 2), (1000, 3), (1000, 10), (1000, 50)]:
        for name, pair in make_hard_pairs(point_count, dimension, _SEED).items():
            tasks[f"{name}, {point_count:,} × {dimension}"] = partial(wl.optimal_assignment, *pair)

    shapes = normalize_clouds(read_modelnet(data_directory)[::400], "sphere")
    tasks["ModelNet10"] = _make_batch_task(shapes[-1], shapes[:-1])
    weighted_problems = [
        (shapes[-1], shape[:1500], rng.random(2048), rng.random(1500)) for shape in shapes[:8]
    ]
    tasks["Weighted shapes"] = partial(_solve_plans, weighted_problems)
    gaussians = wl.Clouds(gaussian_clouds(300, rng)[0])
    tasks["100 points in 2-D"] = _make_batch_task(gaussians[0], gaussians)
    tasks["50,000 points in 3-D"] = partial(
        wl.optimal_assignment, rng.normal(size=(50_000, 3)), rng.random((50_000, 3))
    )
    return tasks


@threadpool_limits.wrap(1)
def _measure_without_path(path_index: int, task: Callable[[], object]) -> float:
    """Disable one path for the rest of this process, and return the seconds that `task` takes."""
    path = _FAST_PATHS[path_index]
    patch.object(CompileCache, "save_overload", return_value=None).start()
    if path.is_compiled:
        patch.object(CompileCache, "load_overload", return_value=None).start()
    for attribute, value in path.overrides.items():
        patch(f"wasserlearn.transport.{attribute}", value).start()
    return measure_warm_time(task)[0]


@threadpool_limits.wrap(1)
def run_benchmark(data_directory: Path) -> None:
    tasks = _make_tasks(data_directory)
    print_header("Fast path", "Row", "With it", "Without it", "Gain")
    for path_index, path in enumerate(_FAST_PATHS):
        task = tasks[path.row]
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds_without = process.submit(_measure_without_path, path_index, task).result()
        seconds, _ = measure_warm_time(task)
        durations = map(format_duration, (seconds, seconds_without))
        print_row(path.name, path.row, *durations, f"{seconds_without / seconds:.1f}")
