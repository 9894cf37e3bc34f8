"""The Gaussian experiment of [LW] (section 5.1). Each run samples a new data set.

`family` holds the keyword arguments of `datasets.gaussians.gaussian_clouds`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, triu
from threadpoolctl import threadpool_limits

from wasserlearn._native.parallel import thread_map
from wasserlearn.data.seeds import make_rng
from wasserlearn.datasets.gaussians import gaussian_clouds
from wasserlearn.embedding.lot import LinearOT
from wasserlearn.evaluation.trial_tables import compute_accuracies, compute_ci_half_width
from wasserlearn.graphs.build import (
    build_adjacency_from_distances,
    compute_connecting_epsilon,
    epsilon_graph,
)
from wasserlearn.graphs.neighbors import NeighborIndex
from wasserlearn.papers.gaussian_trials import run_laplace_trial
from wasserlearn.transport.distances import wasserstein_distances


def sample_run(
    cloud_count: int, run: int, seed: int, family: Mapping[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Return one run's clouds, of shape (cloud_count, n_points, 2), and their labels."""
    rng = make_rng(seed, "gaussians", cloud_count, run)
    clouds, labels, _ = gaussian_clouds(cloud_count, rng, **family)
    return clouds, labels


def make_example_table(cloud_count: int, seed: int, family: Mapping[str, Any]) -> pd.DataFrame:
    """Return the first run as a long table, with a row for each point."""
    clouds, labels = sample_run(cloud_count, 0, seed, family)
    cloud_indices = np.repeat(np.arange(cloud_count), clouds.shape[1])
    x, y = clouds.reshape(-1, 2).round(4).T
    return pd.DataFrame({"cloud": cloud_indices, "label": labels[cloud_indices], "x": x, "y": y})


def _build_lot_graph(clouds: np.ndarray) -> tuple[csr_array, float]:
    """Return the smallest connected epsilon graph under the LOT distance, and its epsilon."""
    neighbor_index = NeighborIndex(LinearOT(reference=0, n_jobs=1).fit_transform(clouds))
    epsilon = compute_connecting_epsilon(neighbor_index)
    return epsilon_graph(neighbor_index, epsilon), epsilon


def build_run_graphs(
    cloud_count: int, run_count: int, seed: int, family: Mapping[str, Any], n_jobs: int
) -> dict[str, np.ndarray]:
    """Build the LOT epsilon graph of each run, as arrays to store.

    The graphs are symmetric with unit weights, so only the CSR structure of the upper triangle is
    returned.

    Returns
    -------
    dict
        `labels`, of shape (run_count, cloud_count); `epsilon`, of shape (run_count,); `starts`,
        each run's `indptr`, of shape (run_count, cloud_count + 1); and `columns`, the concatenated
        `indices` of all runs.
    """

    def build_graph_arrays(run: int) -> dict[str, Any]:
        clouds, labels = sample_run(cloud_count, run, seed, family)
        adjacency, epsilon = _build_lot_graph(clouds)
        upper = triu(adjacency, format="csr")
        return {
            "labels": [labels.astype(np.int8)],
            "epsilon": [epsilon],
            "starts": [upper.indptr],
            "columns": upper.indices.astype(np.min_scalar_type(cloud_count)),
        }

    with threadpool_limits(1):  # the runs are parallel, so BLAS threads would oversubscribe
        description = f"Gaussians, n={cloud_count}"
        results = thread_map(build_graph_arrays, range(run_count), n_jobs, description)
    return {key: np.concatenate([result[key] for result in results]) for key in results[0]}


def compare_lot_with_exact(
    cloud_count: int,
    run_count: int,
    label_rates: Sequence[float],
    seed: int,
    family: Mapping[str, Any],
    n_jobs: int,
) -> pd.DataFrame:
    """Compare the accuracies under LOT and under exact W2, with a row for each label rate.

    Both graphs get the same clouds and labeled subsets, so `ci95` is that of a paired difference.
    """

    def evaluate_run(run: int) -> list[list[np.ndarray]]:
        """Return the confusion counts, indexed by label rate and then by graph (LOT, exact)."""
        clouds, labels = sample_run(cloud_count, run, seed, family)
        lot_graph, _ = _build_lot_graph(clouds)
        exact_graph = build_adjacency_from_distances(wasserstein_distances(clouds, n_jobs=1))
        return [
            [
                run_laplace_trial(adjacency, labels, label_rate, seed, (cloud_count, run))
                for adjacency in (lot_graph, exact_graph)
            ]
            for label_rate in label_rates
        ]

    description = f"Exact W2, n={cloud_count}"
    confusions = np.array(thread_map(evaluate_run, range(run_count), n_jobs, description))
    records = []
    for rate_index, label_rate in enumerate(label_rates):
        lot_accuracies = compute_accuracies(confusions[:, rate_index, 0])
        exact_accuracies = compute_accuracies(confusions[:, rate_index, 1])
        differences = exact_accuracies - lot_accuracies
        records.append(
            {
                "n": cloud_count,
                "label_rate": label_rate,
                "lot_accuracy": lot_accuracies.mean(),
                "exact_accuracy": exact_accuracies.mean(),
                "difference": differences.mean(),
                "ci95": compute_ci_half_width(differences),
                "trials": run_count,
            }
        )
    return pd.DataFrame(records)
