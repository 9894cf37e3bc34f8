"""Exact plans on one thread, compared with POT: from barycenters to samples, and at scale."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import ot
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import wasserlearn as wl
from benchmarks.real_data import read_cohort, read_modelnet
from benchmarks.tables import format_duration, print_comparison, print_comparison_header
from benchmarks.timing import measure_time, measure_warm_time
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.transport.dispatch import compute_transport_maps

#: Each cohort's file, the size of its reference, and the size of the samples to select.
COHORTS = {
    "NK": ("nk_cmv", 512, 10_000),
    "B-ALL": ("ball_relapse", 512, 6000),
    "Crohn": ("crohn_microbiota", 512, 2400),
    "COVID": ("covid_scrna", 500, 500),
    "Melanoma": ("melanoma_scrna", 337, 320),
    "Kidney": ("kidney_tubules", 100, 100),
}


def _compute_cost_with_pot(
    source: np.ndarray,
    target: np.ndarray,
    source_weights: np.ndarray,
    target_weights: np.ndarray,
) -> float:
    return ot.emd2(
        source_weights / source_weights.sum(),
        target_weights / target_weights.sum(),
        ot.dist(source, target),
        numItermax=10**9,
    )


def _compute_uniform_cost_with_pot(source: np.ndarray, target: np.ndarray) -> float:
    return _compute_cost_with_pot(source, target, np.ones(len(source)), np.ones(len(target)))


def iter_barycenter_problems(
    data_directory: Path, rng: np.random.Generator
) -> Iterator[tuple[str, int, wl.Clouds]]:
    """Yield each problem's name, reference size and clouds."""
    for name, (file_stem, reference_size, sample_size) in COHORTS.items():
        clouds = read_cohort(data_directory, file_stem)
        if name == "B-ALL":  # its samples have 2,000 events, so they are concatenated in threes
            clouds = wl.Clouds(clouds[:186].points.reshape(-1, sample_size, clouds.dimension))
        closest_in_size = np.argsort(np.abs(clouds.sizes - sample_size), kind="stable")
        yield name, reference_size, clouds[closest_in_size[: 8 if sample_size > 1000 else 20]]
    small_clouds = [rng.normal(size=(size, 14)) for size in rng.integers(25, 46, 100)]
    yield "Small ragged clouds, synthetic", 28, wl.Clouds(small_clouds)


def _compare_from_barycenter(name: str, reference_size: int, clouds: wl.Clouds) -> float:
    """Print the time per plan from the barycenter of `clouds` to each; return the speedup."""
    lot = wl.LinearOT("barycenter", reference_size=reference_size, n_jobs=1).fit(clouds)
    reference = lot.reference_

    def solve_with_pot() -> list[float]:
        return [_compute_uniform_cost_with_pot(reference, cloud.astype(float)) for cloud in clouds]

    min_seconds = min_peer_seconds = np.inf
    round_count = 1 if clouds.sizes.min() > 5000 else 3
    for _ in range(round_count):  # interleaved, because the machine's speed drifts
        seconds, (_, costs) = measure_warm_time(
            compute_transport_maps, reference, np.ones(reference_size), clouds
        )
        peer_seconds, peer_costs = measure_time(solve_with_pot)
        min_seconds = min(min_seconds, seconds)
        min_peer_seconds = min(min_peer_seconds, peer_seconds)
    print_comparison(
        f"{name}, {reference_size} × {np.median(clouds.sizes):,.0f} × {clouds.dimension}",
        min_seconds / len(clouds),
        {"POT": min_peer_seconds / len(clouds)},
        f"cost within {np.abs(costs / peer_costs - 1).max():.0e}",
    )
    return min_peer_seconds / min_seconds


def _compare_on_weighted_shapes(clouds: wl.Clouds, rng: np.random.Generator) -> None:
    pairs = [
        normalize_clouds(clouds[indices], "sphere") for indices in rng.choice(len(clouds), (8, 2))
    ]
    problems = [
        (source, target[:1500], rng.random(2048), rng.random(1500)) for source, target in pairs
    ]
    seconds, plans = measure_warm_time(lambda: [wl.optimal_plan(*problem) for problem in problems])
    peer_seconds, peer_costs = measure_time(
        lambda: [_compute_cost_with_pot(*problem) for problem in problems]
    )
    max_relative_error = max(
        abs(plan.cost / peer_cost - 1) for plan, peer_cost in zip(plans, peer_costs, strict=True)
    )
    print_comparison(
        "Weighted shapes, 2,048 × 1,500 × 3",
        seconds / len(problems),
        {"POT": peer_seconds / len(problems)},
        f"cost within {max_relative_error:.0e}",
    )


def _compare_on_distant_clusters(rng: np.random.Generator) -> None:
    """Time clouds whose distant clusters have different masses.

    Much mass must move between clusters, and Sinkhorn's warm start converges slowly on that.
    """

    def sample_mixture(centers: np.ndarray, point_count: int) -> np.ndarray:
        proportions = rng.dirichlet(np.ones(len(centers)))
        return rng.choice(centers, point_count, p=proportions) + rng.normal(size=(point_count, 3))

    durations, peer_durations = [], []
    for _ in range(10):
        centers = 30 * rng.normal(size=(5, 3))
        source = sample_mixture(centers, 512)
        target = sample_mixture(centers, 10_000)
        durations.append(measure_time(wl.optimal_plan, source, target)[0])
        peer_durations.append(measure_time(_compute_uniform_cost_with_pot, source, target)[0])
    print_comparison(
        "Distant clusters of unequal mass, 512 × 10,000 × 3",
        float(np.mean(durations)),
        {"POT": float(np.mean(peer_durations))},
        f"our slowest took {format_duration(max(durations))}",
    )


def _time_large_targets(rng: np.random.Generator) -> None:
    """Time targets that are too large for POT: a Gaussian mixture, and sparse counts."""
    centers = 2 * rng.normal(size=(12, 40))
    mixtures = [rng.choice(centers, size) + rng.normal(size=(size, 40)) for size in (512, 500_000)]
    counts = (1 + rng.poisson(3, (100_000, 10))) * (rng.random((100_000, 10)) < 0.1)
    reference = counts[: 512 * 4].reshape(512, 4, 10).mean(axis=1) + 0.01 * rng.random((512, 10))
    problems = {"500,000 events in 40-D": mixtures, "100,000, 90% zeros": [reference, counts]}
    for name, (source, target) in problems.items():
        seconds, _ = measure_time(wl.optimal_plan, source, target)
        print(f"512 points against {name}: {format_duration(seconds)}")


@threadpool_limits.wrap(1)
def run_benchmark(data_directory: Path) -> None:
    rng = np.random.default_rng(2026)
    print_comparison_header()
    speedups = [
        _compare_from_barycenter(*problem)
        for problem in iter_barycenter_problems(data_directory, rng)
    ]
    _compare_on_weighted_shapes(read_modelnet(data_directory), rng)
    _compare_on_distant_clusters(np.random.default_rng(2026))
    print(f"\nGeometric mean of all but the last two: {gmean(speedups):.1f}\n")
    _time_large_targets(rng)
