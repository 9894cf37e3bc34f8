"""The speedup of exact assignment over the faster peer, by size, dimension and kind of input."""

from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import wasserlearn as wl
from benchmarks.hard_clouds import make_hard_pairs
from benchmarks.peers import (
    compute_assignment_cost,
    solve_assignment_with_pot,
    solve_assignment_with_scipy,
)
from benchmarks.tables import print_header, print_row
from benchmarks.timing import measure_time

# Point counts and dimensions.
_SIZES = [(500, 1), (500, 2), (500, 50), (1000, 2), (1000, 3), (1000, 10), (1000, 50)]
_LARGE_SIZE = (10_000, 50)  # the peers are slow at this size, so it gets only one kind of input
_REPEAT_SECONDS = 0.03
_COST_RTOL = 1e-9


def _measure_speedup(source: np.ndarray, target: np.ndarray) -> float:
    """Return the faster peer's time divided by ours, after checking that our cost is optimal."""
    seconds, assignment = measure_time(
        wl.optimal_assignment, source, target, repeat_seconds=_REPEAT_SECONDS
    )
    peer_runs = [
        measure_time(solve, source, target, repeat_seconds=_REPEAT_SECONDS)
        for solve in (solve_assignment_with_pot, solve_assignment_with_scipy)
    ]
    peer_cost = min(
        compute_assignment_cost(source, target, permutation) for _, permutation in peer_runs
    )
    if assignment.cost > (1 + _COST_RTOL) * peer_cost:
        raise RuntimeError(f"Our cost {assignment.cost} exceeds a peer's cost {peer_cost}.")
    return min(peer_seconds for peer_seconds, _ in peer_runs) / seconds


@threadpool_limits.wrap(1)
def run_benchmark(data_directory: Path) -> None:
    pairs_by_size = {size: make_hard_pairs(*size, seed=2026) for size in _SIZES}
    for name in ("grid", "stretched", "uneven clusters"):  # together these load every solver
        wl.optimal_assignment(*pairs_by_size[1000, 2][name])

    print_header("Clouds", *(f"{point_count:,} × {dimension}" for point_count, dimension in _SIZES))
    for name in pairs_by_size[_SIZES[0]]:
        speedups = (_measure_speedup(*pairs[name]) for pairs in pairs_by_size.values())
        print_row(name, *(f"{speedup:.1f}" for speedup in speedups))

    point_count, dimension = _LARGE_SIZE
    speedup = _measure_speedup(
        *make_hard_pairs(point_count, dimension, seed=2026)["Gaussian, cube"]
    )
    print(f"\nGaussian, cube, {point_count:,} × {dimension}: {speedup:.1f}")
