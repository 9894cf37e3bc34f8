"""Numerical checks of the continuum limits of [LW].

The workflow calls `compute_<name>_table(settings, seed)` for each entry `theory.<name>` of
config.yaml. The notation is the paper's: `n` clouds of `m` points each, with parameters `theta` of
shape (n, d), in a graph of radius `epsilon`; `p` is the exponent of the Dirichlet energy.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.integrate import cumulative_trapezoid
from scipy.sparse import csr_array

from wasserlearn.continuum.convergence import bottleneck_distance, tlp_distance, w2_rate, winf_rate
from wasserlearn.continuum.discrete import (
    dirichlet_energy,
    graph_laplacian,
    measure_graph,
    parameter_graph,
)
from wasserlearn.continuum.families import Family, translations, turning_gaussians
from wasserlearn.continuum.limits import continuum_energy, laplace_beltrami
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.outcomes.class_labels import UNLABELED
from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.data.seeds import make_rng
from wasserlearn.graphs.build import build_epsilon_adjacency
from wasserlearn.graphs.csr import label_components
from wasserlearn.graphs.kernels import compute_epsilon_weights
from wasserlearn.graphs.wasserstein import compute_wasserstein_pairs, wasserstein_epsilon_graph
from wasserlearn.learning.graph_learners.p_laplace import solve_p_harmonic
from wasserlearn.transport.api import optimal_assignment
from wasserlearn.transport.distances import wasserstein_distances

Settings = Mapping[str, Any]
Record = dict[str, Any]

_QUADRATURE_NODE_COUNT = 2001


def _evaluate_linear_function(theta: np.ndarray) -> np.ndarray:
    """Evaluate the test function of the energies: f(theta) = theta_1."""
    return theta[:, 0]


def _evaluate_smooth_function(theta: np.ndarray) -> np.ndarray:
    """Evaluate the test function of the Laplacian: exp(theta_1), plus sin(2 theta_d) if d > 1."""
    values = np.exp(theta[:, 0])
    return values + np.sin(2 * theta[:, -1]) if theta.shape[1] > 1 else values


def _make_planar_family(name: str, width: float) -> Family:
    return translations(2, width) if name == "translations" else turning_gaussians(width)


def _make_midpoint_grid(side_count: int, dimension: int) -> np.ndarray:
    """Return the cell centers of a regular grid on the unit cube, one per row."""
    return (np.indices((side_count,) * dimension).reshape(dimension, -1).T + 0.5) / side_count


def _average_runs(records: list[Record], *key_columns: str) -> pd.DataFrame:
    """Average the records that agree on `key_columns`, in order of first appearance."""
    return pd.DataFrame(records).groupby(list(key_columns), as_index=False, sort=False).mean()


def _iter_energy_records(family_name: str, settings: Settings, seed: int) -> Iterator[Record]:
    """Yield one family's discrete energies over its continuum energy, for each step, run and p."""
    kernel = settings["kernel"]
    steps = settings["families"][family_name]["steps"]
    family = _make_planar_family(family_name, settings["families"][family_name]["width"])
    continuum_energies = {
        p: continuum_energy(family, _evaluate_linear_function, p, kernel) for p in settings["p"]
    }
    # Every step samples about as many clouds in total as the last, so small steps get more runs.
    total_cloud_count = settings["runs"] * steps[-1][0]
    for n, m, epsilon in steps:
        for run in range(max(1, total_cloud_count // n)):
            rng = make_rng(seed, "energy", family_name, n, run)
            theta = family.sample_parameters(n, rng)
            clouds = family.sample_clouds(theta, m, rng)
            graphs = {
                "sampled": wasserstein_epsilon_graph(clouds, epsilon, kernel, 2, n_jobs=1),
                "exact": measure_graph(family, theta, epsilon, kernel),
                "parameters": parameter_graph(family, theta, epsilon, kernel),
            }
            values = _evaluate_linear_function(theta)
            for p, limit in continuum_energies.items():
                ratios = {
                    column: dirichlet_energy(graph, values, epsilon, p) / limit
                    for column, graph in graphs.items()
                }
                yield {
                    "family": family_name,
                    "p": p,
                    "n": n,
                    "m": m,
                    "epsilon": epsilon,
                    "continuum": limit,
                    **ratios,
                    "error": abs(ratios["sampled"] - 1),
                }


def compute_energy_table(settings: Settings, seed: int) -> pd.DataFrame:
    """Check Theorem 4.7: divide the discrete energies of f = theta_1 by the continuum energy.

    The columns `sampled`, `exact` and `parameters` are the ratios for (2), (4) and (5).
    """
    records = [
        record
        for family_name in settings["families"]
        for record in _iter_energy_records(family_name, settings, seed)
    ]
    return _average_runs(records, "family", "p", "n")


def _compute_continuum_minimizer(
    family: Family, labeled_width: float, p: float, theta: np.ndarray
) -> np.ndarray:
    """Evaluate the minimizer of the continuum energy of a family on [0, 1] at `theta`.

    It is 0 on [0, labeled_width] and 1 on [1 - labeled_width, 1]. In between, the Euler-Lagrange
    equation makes rho^2 |f'|^(p-1) constant, so f is a normalized integral of rho^(-2 / (p-1)).
    """
    grid = np.linspace(labeled_width, 1 - labeled_width, _QUADRATURE_NODE_COUNT)
    derivative = family.compute_density(grid[:, None]) ** (-2 / (p - 1))
    integral = cumulative_trapezoid(derivative, grid, initial=0)
    return np.interp(theta[:, 0], grid, integral / integral[-1])


def _compute_graph_minimizer(
    graph: csr_array, theta: np.ndarray, labeled_width: float, p: float
) -> np.ndarray:
    """Minimize the graph energy under the boundary values of `_compute_continuum_minimizer`."""
    position = theta[:, 0]
    y = np.select([position < labeled_width, position > 1 - labeled_width], [0, 1], UNLABELED)
    return solve_p_harmonic(graph, Classification.from_codes(y, 2), p)[0][:, 1]


def _compute_distances_to_uniform_measures(
    clouds: np.ndarray, centers: np.ndarray, width: float
) -> np.ndarray:
    """Compute W2 from 1-D clouds (n, m, 1) to the uniform measures of `width` around `centers`.

    Each point is transported to one of m equal subintervals. So W2^2 is the squared distance to
    their midpoints plus the variance within a subinterval.
    """
    m = clouds.shape[1]
    midpoints = centers + width * ((np.arange(m) + 0.5) / m - 0.5)
    squared_distances = wasserstein_distances(clouds, midpoints[..., None], n_jobs=1) ** 2
    return np.sqrt(squared_distances + (width / m) ** 2 / 12)


def compute_minimisers_table(settings: Settings, seed: int) -> pd.DataFrame:
    """Check Theorems 4.4 and 4.7: the TL^p distance between graph and continuum minimizers."""
    labeled_width = settings["labelled"]
    family = translations(1, settings["width"], settings["tilt"])
    grid = _make_midpoint_grid(settings["grid"], 1)
    records = []
    for (n, m, epsilon), run in product(settings["steps"], range(settings["runs"])):
        rng = make_rng(seed, "minimisers", n, run)
        theta = family.sample_parameters(n, rng)
        clouds = family.sample_clouds(theta, m, rng)
        graph = wasserstein_epsilon_graph(clouds, epsilon, settings["kernel"], 1, n_jobs=1)
        distances = _compute_distances_to_uniform_measures(clouds, grid, settings["width"])
        for p in settings["p"]:
            graph_values = _compute_graph_minimizer(graph, theta, labeled_width, p)
            continuum_values = _compute_continuum_minimizer(family, labeled_width, p, grid)
            error = tlp_distance(
                distances, graph_values, continuum_values, p, b=family.compute_density(grid)
            )
            records.append({"p": p, "n": n, "m": m, "epsilon": epsilon, "error": error})
    return _average_runs(records, "p", "n")


def _iter_laplacian_errors(
    family: Family, weights: Any, theta: np.ndarray, epsilon: float, settings: Settings
) -> Iterator[tuple[float, float]]:
    """Yield each p with the graph Laplacian's relative error at node 0.

    `weights`, of shape (1, n), is that node's row of the adjacency matrix.
    """
    values = _evaluate_smooth_function(theta)
    for p in settings["p"]:
        limit = laplace_beltrami(
            family, _evaluate_smooth_function, theta[:1], p, settings["kernel"]
        )[0]
        yield p, abs(graph_laplacian(weights, values, epsilon, p)[0] / limit - 1)


def _iter_grid_laplacian_records(settings: Settings) -> Iterator[Record]:
    """Yield the errors for exact measures whose parameters form a regular grid."""
    theta = _make_midpoint_grid(settings["grid"], 2)
    theta = theta[np.argsort(np.abs(theta - 0.5).sum(axis=1), kind="stable")]  # center first
    for family_name, epsilon in product(("translations", "turning"), settings["grid_epsilons"]):
        family = _make_planar_family(family_name, settings["width"])
        weights = measure_graph(family, theta, epsilon, settings["kernel"], rows=1)
        for p, error in _iter_laplacian_errors(family, weights, theta, epsilon, settings):
            yield {
                "case": f"grid, {family_name}",
                "p": p,
                "epsilon": epsilon,
                "n": len(theta),
                "m": np.nan,
                "error": error,
            }


def _iter_sampled_laplacian_records(case: str, settings: Settings, seed: int) -> Iterator[Record]:
    """Yield the errors for sampled parameters and clouds, over the steps `settings[case]`."""
    family = translations(1, settings["width"])
    for (n, m, epsilon), run in product(settings[case], range(settings["runs"])):
        rng = make_rng(seed, "laplacian", n, epsilon, run)
        theta = np.vstack([[0.5], family.sample_parameters(n - 1, rng)])
        # Clouds with more distant parameters cannot be within epsilon of node 0.
        candidates = np.flatnonzero(np.abs(theta[:, 0] - 0.5) < epsilon + settings["width"])
        clouds = Clouds(family.sample_clouds(theta[candidates], m, rng))
        distances = wasserstein_distances(clouds[:1], clouds, n_jobs=1)
        weights = np.zeros((1, n))
        weights[0, candidates] = compute_epsilon_weights(distances, epsilon, settings["kernel"], 1)
        for p, error in _iter_laplacian_errors(family, weights, theta, epsilon, settings):
            yield {
                "case": f"samples, {case}",
                "p": p,
                "epsilon": epsilon,
                "n": n,
                "m": m,
                "error": error,
            }


def compute_laplacian_table(settings: Settings, seed: int) -> pd.DataFrame:
    """Check the conjectured limit of the graph Laplacian, at the center of the parameter box."""
    records = [
        *_iter_grid_laplacian_records(settings),
        *_iter_sampled_laplacian_records("fixed", settings, seed),
        *_iter_sampled_laplacian_records("growing", settings, seed),
    ]
    return _average_runs(records, "case", "p", "epsilon")


def compute_scales_table(settings: Settings, seed: int) -> pd.DataFrame:
    """Check Assumption 6: connectivity and errors against epsilon, varying first n and then m.

    `scale` is the rate that the assumption requires epsilon to dominate.
    """
    kernel = settings["kernel"]
    labeled_width = settings["labelled"]
    family = translations(1, settings["width"], settings["tilt"])
    limit = continuum_energy(family, _evaluate_linear_function, 2, kernel)
    cases = [("n", n, settings["fixed_m"]) for n in settings["n"]]
    cases += [("m", settings["fixed_n"], m) for m in settings["m"]]
    records = []
    for (varied, n, m), run in product(cases, range(settings["runs"])):
        rng = make_rng(seed, "scales", n, m, run)
        theta = family.sample_parameters(n, rng)
        clouds = Clouds(family.sample_clouds(theta, m, rng))
        pairs = compute_wasserstein_pairs(clouds, max(settings["epsilons"]), 1)
        continuum_values = _compute_continuum_minimizer(family, labeled_width, 2, theta)
        scale = float(winf_rate(1, n) if varied == "n" else settings["width"] * w2_rate(1, m))
        for epsilon in settings["epsilons"]:
            graph = build_epsilon_adjacency(pairs, n, epsilon, kernel, 1)
            graph_values = _compute_graph_minimizer(graph, theta, labeled_width, 2)
            energy = dirichlet_energy(graph, _evaluate_linear_function(theta), epsilon)
            records.append(
                {
                    "varied": varied,
                    "n": n,
                    "m": m,
                    "epsilon": epsilon,
                    "scale": scale,
                    "connected": not label_components(graph).any(),
                    "minimiser_error": np.sqrt(np.mean((graph_values - continuum_values) ** 2)),
                    "energy_error": abs(energy / limit - 1),
                }
            )
    return _average_runs(records, "varied", "n", "m", "epsilon")


def compute_rates_table(settings: Settings, seed: int) -> pd.DataFrame:
    """Check Theorem 3.1: W2 and W-infinity from m uniform samples of [0, 1]^k to a grid of m."""
    records = []
    for dimension, side_counts in settings["sides"].items():
        for side_count, run in product(side_counts, range(settings["runs"])):
            grid = _make_midpoint_grid(side_count, dimension)
            m = len(grid)
            sample = make_rng(seed, "rates", dimension, side_count, run).random(grid.shape)
            w2 = np.sqrt(optimal_assignment(sample, grid).cost)
            winf = bottleneck_distance(sample, grid)
            records.append(
                {
                    "k": dimension,
                    "m": m,
                    "w2": w2,
                    "winf": winf,
                    "w2_over_rate": w2 / w2_rate(dimension, m),
                    "winf_over_rate": winf / winf_rate(dimension, m),
                }
            )
    return _average_runs(records, "k", "m")


def compute_framework_table(settings: Settings, seed: int) -> pd.DataFrame:
    """Sample the clouds that illustrate Figure 1: a row for each point, with its cloud's theta."""
    n, m = settings["n"], settings["m"]
    family = turning_gaussians(settings["width"])
    rng = make_rng(seed, "framework")
    theta = family.sample_parameters(n, rng)
    points = family.sample_clouds(theta, m, rng).reshape(-1, 2)
    values = np.hstack([np.repeat(theta, m, axis=0), points])
    table = pd.DataFrame(values, columns=["theta1", "theta2", "x", "y"])
    return table.assign(cloud=np.repeat(np.arange(n), m))
