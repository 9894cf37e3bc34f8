"""p-Laplace learning on the graph of 12,800 Gaussian clouds, compared with cvxpy."""

from pathlib import Path

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array, triu

import wasserlearn as wl
from benchmarks.tables import print_comparison, print_comparison_header
from benchmarks.timing import measure_time, measure_warm_time
from wasserlearn.datasets.gaussians import gaussian_clouds
from wasserlearn.evaluation.learning_curves import hide_labels

_EXPONENT = 3
_LABEL_RATE = 0.2


def _minimize_with_cvxpy(graph: csr_array, partial_y: np.ndarray) -> np.ndarray:
    """Minimize the p-Dirichlet energy of a function that equals `partial_y` on labeled nodes."""
    edges = triu(graph)
    labeled_indices = np.flatnonzero(partial_y >= 0)
    values = cp.Variable(len(partial_y))
    energy = edges.data @ cp.power(cp.abs(values[edges.row] - values[edges.col]), _EXPONENT)
    constraints = [values[labeled_indices] == partial_y[labeled_indices]]
    cp.Problem(cp.Minimize(energy), constraints).solve(cp.CLARABEL)
    return np.asarray(values.value)


def _compare_with_cvxpy(cloud_count: int) -> None:
    rng = np.random.default_rng(2026)
    clouds, y, _ = gaussian_clouds(cloud_count, rng)
    graph = wl.epsilon_graph(wl.LinearOT().fit_transform(clouds))
    partial_y = hide_labels(y, _LABEL_RATE, rng)
    seconds, model = measure_warm_time(wl.LaplaceLearning(p=_EXPONENT).fit, graph, partial_y)
    peer_seconds, peer_values = measure_time(_minimize_with_cvxpy, graph, partial_y)
    energy = wl.dirichlet_energy(graph, model.label_distributions_[:, 1], 1, _EXPONENT)
    peer_energy = wl.dirichlet_energy(graph, peer_values, 1, _EXPONENT)
    print_comparison(
        f"p = {_EXPONENT}, {_LABEL_RATE:.0%} labels",
        seconds,
        {"cvxpy": peer_seconds},
        f"relative energy difference {energy / peer_energy - 1:+.0e}",
    )


def run_benchmark(data_directory: Path) -> None:
    print_comparison_header()
    _compare_with_cvxpy(12_800)
