"""Principal observables: the variance reached, and the time compared with cvxpy's dccp."""

from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

import wasserlearn as wl
from benchmarks.tables import (
    format_duration,
    print_comparison,
    print_comparison_header,
    print_header,
    print_row,
)
from benchmarks.timing import measure_time
from wasserlearn.papers.dccp_baseline import solve_observables_with_dccp
from wasserlearn.papers.poa_experiments import load_entry_space, make_line_graph

# The largest variance of PO1 that earlier, independent searches reached.
BEST_KNOWN_VARIANCES = {
    "bio-diseasome.mtx": 15.395,
    "bio-yeast.mtx": 9.367,
    "power.gml": 123.756,
    "netscience.gml": 14.616,
    "road-euroroad.mtx": 154.489,
}
_BEST_KNOWN_TREE_VARIANCE = 87.729


def load_graphs(data_directory: Path) -> dict[str, nx.Graph]:
    """Return the random tree of config.yaml, and the largest component of each real graph."""
    graphs = {"tree": nx.random_labeled_tree(200, seed=25)}
    for file_name in BEST_KNOWN_VARIANCES:
        graph = wl.read_graph(data_directory / "graphs" / file_name)
        graphs[file_name] = wl.largest_component(graph)
    return graphs


def get_best_known_variance(name: str) -> float:
    return _BEST_KNOWN_TREE_VARIANCE if name == "tree" else BEST_KNOWN_VARIANCES[name]


def _compare_with_best_known(name: str, graph: nx.Graph) -> None:
    runs = [
        measure_time(wl.POA(3, random_state=seed).fit, graph, repeat_seconds=0) for seed in range(5)
    ]
    variances = [poa.explained_variance_[0] for _, poa in runs]
    print_row(
        name,
        len(graph),
        get_best_known_variance(name),
        f"{min(variances):.3f} to {max(variances):.3f}",
        format_duration(max(seconds for seconds, _ in runs)),
    )


def _compute_medians(runs: list[tuple[float, np.ndarray]]) -> np.ndarray:
    """Return the median time and the median variance of PO1, over (seconds, observables) pairs."""
    return np.median([(seconds, values[:, 0].var()) for seconds, values in runs], axis=0)


def _compare_with_dccp(name: str, space: Any, n_components: int, seed_count: int) -> None:
    """Print the median time of a single start, for `POA` and for `dccp`."""
    estimators = [wl.POA(n_components, n_init=1, random_state=seed) for seed in range(seed_count)]
    runs = [measure_time(poa.fit_transform, space, repeat_seconds=0) for poa in estimators]
    peer_runs = [
        measure_time(solve_observables_with_dccp, space, n_components, seed, repeat_seconds=0)
        for seed in range(seed_count)
    ]
    seconds, variance = _compute_medians(runs)
    peer_seconds, peer_variance = _compute_medians(peer_runs)
    print_comparison(
        f"{name}, {n_components} observables, n_init=1",
        seconds,
        {"dccp": peer_seconds},
        f"median PO1 {variance:.5g} against {peer_variance:.5g}",
    )


def run_benchmark(data_directory: Path) -> None:
    graphs = load_graphs(data_directory)
    # Load the solvers for graphs, for points and of the peer before timing them.
    wl.POA(2, n_init=9).fit(nx.petersen_graph())
    wl.POA(2, n_init=9).fit(np.eye(40))
    solve_observables_with_dccp(nx.path_graph(4), 1, 0)

    print_header("Graph", "Nodes", "Best known", "PO1, seeds 0 to 4", "Slowest, 3 observables")
    for name, graph in graphs.items():
        _compare_with_best_known(name, graph)
    print()
    print_comparison_header()
    for name, graph in graphs.items():
        _compare_with_dccp(name, graph, n_components=3, seed_count=3 if len(graph) > 2000 else 5)
    _compare_with_dccp("path", make_line_graph(501), n_components=25, seed_count=3)
    coil_archive = data_directory / "coil100/coil-100-sample.zip"
    _, coil_images = load_entry_space(str(coil_archive), {"images": "obj12__*.png"})
    _compare_with_dccp("COIL", coil_images, n_components=2, seed_count=5)
