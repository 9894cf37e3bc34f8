"""The certified upper bound on PO1's variance: its tightness, and its agreement with cvxpy."""

from pathlib import Path

import cvxpy as cp
import networkx as nx
import numpy as np
from threadpoolctl import threadpool_limits

import wasserlearn as wl
from benchmarks.observables import get_best_known_variance, load_graphs
from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import measure_time
from wasserlearn.observables.bounds import (
    QuadraticConstraints,
    build_quadratic_constraints,
    compute_relaxation_bound,
)
from wasserlearn.observables.inputs import build_graph_space


def solve_semidefinite_relaxation(constraints: QuadraticConstraints, weights: np.ndarray) -> float:
    """Maximize the variance under `weights` over Gram matrices that satisfy `constraints`.

    This solves the primal SDP with cvxpy, as a reference for benchmarks and tests.
    """
    gram = cp.Variable((len(weights), len(weights)), PSD=True)
    incidence = constraints.incidence.toarray()
    squared_differences = cp.sum(cp.multiply(incidence @ gram, incidence), axis=1)
    variance = weights @ cp.diag(gram) - weights @ gram @ weights
    problem = cp.Problem(
        cp.Maximize(variance),
        [constraints.coefficients.T @ squared_differences <= 1, gram[0, 0] == 0],
    )
    return problem.solve(cp.CLARABEL)


def _compare_with_best_known(name: str, graph: nx.Graph) -> None:
    seconds, bound = measure_time(wl.POA().upper_bound, graph, repeat_seconds=0)
    weights = np.full(len(graph), 1 / len(graph))
    edge_constraints = build_quadratic_constraints(build_graph_space(graph).edges, False)
    bound_without_triangles = compute_relaxation_bound(edge_constraints, weights)
    print_row(
        name,
        len(graph),
        get_best_known_variance(name),
        f"{bound:.3f}",
        format_duration(seconds),
        f"{bound_without_triangles:.3f}",
    )


def _compare_with_cvxpy(graph: nx.Graph) -> None:
    weights = np.full(len(graph), 1 / len(graph))
    constraints = build_quadratic_constraints(build_graph_space(graph).edges)
    optimum = solve_semidefinite_relaxation(constraints, weights)
    bound = wl.POA().upper_bound(graph)
    print_row(graph.name or "other", len(graph), f"{bound:.4f}", f"{optimum:.4f}")


@threadpool_limits.wrap(1)
def run_benchmark(data_directory: Path) -> None:
    print_header("Graph", "Nodes", "Best known", "Bound", "Time", "Without triangles")
    for name, graph in load_graphs(data_directory).items():
        _compare_with_best_known(name, graph)
    print()
    print_header("Graph", "Nodes", "Bound", "cvxpy's optimum")
    for graph in (nx.karate_club_graph(), nx.davis_southern_women_graph(), nx.grid_2d_graph(5, 8)):
        _compare_with_cvxpy(graph)
