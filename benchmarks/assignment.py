"""Exact assignment on one thread, compared with POT and SciPy."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import wasserlearn as wl
from benchmarks.peers import (
    compute_assignment_cost,
    solve_assignment_with_pot,
    solve_assignment_with_scipy,
)
from benchmarks.real_data import MODELNET_REFERENCE, read_modelnet
from benchmarks.tables import format_duration, print_comparison, print_comparison_header
from benchmarks.timing import measure_command, measure_time, measure_warm_time
from wasserlearn.datasets.gaussians import gaussian_clouds
from wasserlearn.embedding.normalize import normalize_clouds

_LARGE_ASSIGNMENT_PROGRAM = """
import numpy as np, wasserlearn as wl
rng = np.random.default_rng(0)
wl.optimal_assignment(rng.normal(size=(50_000, 3)), rng.random((50_000, 3)))
"""


def _compare_on_modelnet(clouds: wl.Clouds, rng: np.random.Generator) -> None:
    """Print the mean time to assign the reference shape to each of 40 random shapes."""
    indices = [clouds.names.index(MODELNET_REFERENCE), *rng.choice(len(clouds), 40, replace=False)]
    source, *targets = normalize_clouds(clouds[indices], "sphere")
    wl.optimal_assignment(source, source)  # loads the compiled code
    runs = [
        measure_time(wl.optimal_assignment, source, target, repeat_seconds=0) for target in targets
    ]
    peer_runs = [
        measure_time(solve_assignment_with_pot, source, target, repeat_seconds=0)
        for target in targets
    ]
    max_relative_error = max(
        abs(assignment.cost / compute_assignment_cost(source, target, permutation) - 1)
        for target, (_, assignment), (_, permutation) in zip(targets, runs, peer_runs, strict=True)
    )
    print_comparison(
        "ModelNet10, 2,048 points",
        float(np.mean([seconds for seconds, _ in runs])),
        {"POT": float(np.mean([seconds for seconds, _ in peer_runs]))},
        f"cost within {max_relative_error:.0e}",
    )


def _compare_on_batch(clouds: np.ndarray) -> None:
    """Print the time per cloud to assign the first cloud to each of many small clouds."""

    def solve_batch(solve: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> list[np.ndarray]:
        return [solve(clouds[0], target) for target in clouds]

    seconds, _ = measure_warm_time(wl.LinearOT(n_jobs=1).fit_transform, clouds, repeat_seconds=1)
    seconds_by_peer = {
        "POT": measure_time(solve_batch, solve_assignment_with_pot)[0] / len(clouds),
        "SciPy": measure_time(solve_batch, solve_assignment_with_scipy)[0] / len(clouds),
    }
    print_comparison("100 points in 2-D, in a batch", seconds / len(clouds), seconds_by_peer)


@threadpool_limits.wrap(1)
def run_benchmark(data_directory: Path) -> None:
    rng = np.random.default_rng(2026)
    print_comparison_header()
    _compare_on_modelnet(read_modelnet(data_directory), rng)
    _compare_on_batch(gaussian_clouds(2000, rng)[0])
    seconds, gigabytes = measure_command([sys.executable, "-c", _LARGE_ASSIGNMENT_PROGRAM])
    usage = f"{format_duration(seconds)}, {gigabytes:.2f} GB"
    print(f"\n50,000 points in 3-D, the whole process: {usage}")
