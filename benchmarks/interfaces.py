"""The time of each task through the library, the command and the workflow, at several sizes."""

import os
import subprocess
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import graphlearning
import networkx as nx
import numpy as np
import pandas as pd
import yaml
from sklearn.neighbors import kneighbors_graph

import wasserlearn as wl
from benchmarks.peers import solve_assignment_with_scipy
from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import CLI_PATH, measure_command, measure_time, measure_warm_time
from wasserlearn.evaluation.learning_curves import hide_labels
from wasserlearn.papers.dccp_baseline import solve_observables_with_dccp

_POINT_COUNT = 100
_MAX_COMPARED_CLOUDS = 10_000  # a larger data set is timed only through the command
_CLASSIFY_ARGUMENTS = ("classify", "clouds.csv", "--labels", "labels.csv", "--out", "classified")


def _print_task(
    task: str, *, library: str = "", command: str = "", workflow: str = "", peer: str = ""
) -> None:
    print_row(task, library, command, workflow, peer)


def _make_ellipses(cloud_count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return noisy ellipses, and whether each is wide as a label that 5% of them keep."""
    angles = rng.uniform(0, 2 * np.pi, (cloud_count, _POINT_COUNT))
    semi_axes = rng.uniform(1, 3, (cloud_count, 1, 2))
    centers = rng.normal(size=(cloud_count, 1, 2))
    clouds = np.stack([np.cos(angles), np.sin(angles)], axis=2) * semi_axes + centers
    clouds += 0.1 * rng.normal(size=clouds.shape)
    y = (semi_axes[:, 0, 0] > 2).astype(int)
    return clouds, hide_labels(y, 0.05, rng)


def _write_classify_inputs(directory: Path, clouds: np.ndarray, partial_y: np.ndarray) -> None:
    cloud_indices = np.arange(len(clouds))
    points = pd.DataFrame(clouds.reshape(-1, 2).round(4), columns=["x", "y"])
    points["cloud"] = np.repeat(cloud_indices, _POINT_COUNT)
    points.to_csv(directory / "clouds.csv", index=False)
    labels = pd.DataFrame({"name": cloud_indices, "label": partial_y})
    labels[partial_y >= 0].to_csv(directory / "labels.csv", index=False)


def _classify_with_peers(clouds: np.ndarray, partial_y: np.ndarray) -> None:
    """Run LOT, a kNN graph and Laplace learning with SciPy, scikit-learn and GraphLearning."""
    features = [cloud[solve_assignment_with_scipy(clouds[0], cloud)].ravel() for cloud in clouds]
    graph = kneighbors_graph(np.array(features), 10)
    labeled_indices = np.flatnonzero(partial_y >= 0)
    peer_model = graphlearning.ssl.laplace(graph.maximum(graph.T))
    peer_model.fit_predict(labeled_indices, partial_y[labeled_indices])


def _time_command(directory: Path, *arguments: object, **run_options: Any) -> str:
    """Run `wasserlearn` in `directory`, and format its time and peak memory."""
    seconds, gigabytes = measure_command([CLI_PATH, *arguments], cwd=directory, **run_options)
    return f"{format_duration(seconds)}, {gigabytes:.1f} GB"


def _time_workflow(directory: Path, config: dict[str, Any], target: str) -> str:
    (directory / "config.yaml").write_text(yaml.dump(config))
    return _time_command(directory, "run", target)


def _time_classification(directory: Path, cloud_count: int, rng: np.random.Generator) -> None:
    clouds, partial_y = _make_ellipses(cloud_count, rng)
    _write_classify_inputs(directory, clouds, partial_y)
    task = f"classify, {cloud_count:,} clouds"
    command_usage = _time_command(directory, *_CLASSIFY_ARGUMENTS)
    if cloud_count > _MAX_COMPARED_CLOUDS:
        _print_task(task, command=command_usage)
        return

    fit_seconds, model = measure_time(wl.WassersteinClassifier().fit, clouds, partial_y)
    study = f"n{cloud_count}"
    config = {"studies": {study: {"source": "clouds.csv", "labels": "labels.csv"}}}
    workflow_usage = _time_workflow(directory, config, f"results/tables/{study}_predictions.csv")
    peer_seconds, _ = measure_time(_classify_with_peers, clouds, partial_y)
    _print_task(
        task,
        library=format_duration(fit_seconds),
        command=command_usage,
        workflow=workflow_usage,
        peer=f"{format_duration(peer_seconds)} (SciPy, scikit-learn, GraphLearning)",
    )

    predict_arguments = ("predict", "classified/model.npz", "clouds.csv", "--out", "predicted")
    _print_task(
        f"predict, {cloud_count:,} clouds",
        command=_time_command(directory, *predict_arguments),
        library=format_duration(measure_time(model.predict, clouds)[0]),
    )


def _time_poa(directory: Path, node_count: int) -> None:
    radius = 1.6 / node_count**0.5  # about eight neighbors per node
    graph = wl.largest_component(nx.random_geometric_graph(node_count, radius, seed=2026))
    nx.write_edgelist(graph, directory / "graph.edges", data=False)
    fit_seconds, _ = measure_time(wl.POA(3).fit, graph)
    config = {"poa": {f"n{node_count}": {"source": "graph.edges"}}}
    workflow_usage = _time_workflow(directory, config, f"results/figures/poa_n{node_count}.png")
    peer_seconds, _ = measure_time(solve_observables_with_dccp, graph, 3, 0)
    _print_task(
        f"poa, {len(graph):,} nodes",
        library=format_duration(fit_seconds),
        command=_time_command(directory, "poa", "graph.edges", "--out", "observables"),
        workflow=workflow_usage,
        peer=f"{format_duration(peer_seconds)} (dccp, one start)",
    )


def _time_cohorts(directory: Path, data_directory: Path) -> None:
    clouds = wl.read_clouds(data_directory / "cohorts/nk_cmv.npz")
    fit_seconds, _ = measure_warm_time(wl.WassersteinClassifier().fit, clouds, "labels")
    _print_task("Fitting the NK cohort", library=format_duration(fit_seconds))

    source = str(data_directory / "cohorts/melanoma_scrna.npz")
    arguments = ("classify", source, "--out", "melanoma")
    config = {"studies": {"small": {"source": source}}}
    _print_task(
        "classify, 48 melanoma samples; the study with its learning curve",
        command=_time_command(directory, *arguments),
        workflow=_time_workflow(directory, config, "study_small"),
    )

    invalid_command = [str(CLI_PATH), *arguments, "--k", "0"]
    seconds, _ = measure_time(partial(subprocess.run, invalid_command, capture_output=True))
    _print_task("Rejecting an invalid option", command=format_duration(seconds))


def run_benchmark(data_directory: Path) -> None:
    warnings.simplefilter("ignore", UserWarning)
    rng = np.random.default_rng(2026)
    # Load the compiled code before timing.
    wl.WassersteinClassifier().fit(*_make_ellipses(200, rng))
    wl.POA(2, n_init=30).fit(np.eye(40))
    wl.POA(2, n_init=30).fit(nx.petersen_graph())

    print_header("Task", "Library", "Command", "Workflow", "Peer")
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        _print_task("`--help`", command=_time_command(directory, "--help"))
        _time_cohorts(directory, data_directory)
        for cloud_count in (10_000, 1000):
            _time_classification(directory, cloud_count, rng)
        # The input files are still those of 1,000 clouds.
        empty_cache_environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "cache")}
        usage = _time_command(directory, *_CLASSIFY_ARGUMENTS, env=empty_cache_environment)
        _print_task("classify, 1,000 clouds, compiling", command=usage)
        for node_count in (3000, 300):
            _time_poa(directory, node_count)
        _time_classification(directory, 100_000, rng)
