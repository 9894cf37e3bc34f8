"""The ModelNet10 study from clouds to figures, compared with POT and GraphLearning."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import graphlearning
import numpy as np
import yaml
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

import wasserlearn as wl
from benchmarks.peers import solve_assignment_with_pot
from benchmarks.real_data import MODELNET_CLOUDS, MODELNET_MESHES, MODELNET_REFERENCE, read_modelnet
from benchmarks.tables import print_comparison, print_comparison_header
from benchmarks.timing import CLI_PATH, measure_command, measure_time
from wasserlearn.embedding.normalize import normalize_clouds

_CORE_COUNT = 2
# The study's settings in config.yaml.
_NEIGHBOR_COUNTS = (15, 20, 25)
_LABEL_RATES = np.arange(2, 9) / 10
_TRIAL_COUNT = 100
# The peers are timed on this much of the work, and their time is extrapolated.
_TIMED_CLOUD_COUNT = 60
_TIMED_TRIAL_COUNT = 3


def _estimate_peer_embedding_seconds(clouds: wl.Clouds, rng: np.random.Generator) -> float:
    solve = partial(solve_assignment_with_pot, clouds[clouds.names.index(MODELNET_REFERENCE)])
    with ProcessPoolExecutor(_CORE_COUNT, initializer=threadpool_limits, initargs=(1,)) as pool:
        list(pool.map(solve, clouds[:_CORE_COUNT]))  # starts the workers
        subsample = clouds[rng.choice(len(clouds), _TIMED_CLOUD_COUNT)]
        seconds, _ = measure_time(lambda: list(pool.map(solve, subsample)))
    return seconds * len(clouds) / _TIMED_CLOUD_COUNT


def _estimate_peer_learning_seconds(clouds: wl.Clouds, rng: np.random.Generator) -> float:
    """Estimate the time of the graphs and trials, assuming that trials use all cores perfectly."""
    _, y = np.unique(clouds.metadata["labels"], return_inverse=True)
    features = wl.LinearOT(MODELNET_REFERENCE).fit_transform(clouds)
    total_seconds = 0.0
    for neighbor_count in _NEIGHBOR_COUNTS:
        graph_seconds, graph = measure_time(kneighbors_graph, features, neighbor_count)
        total_seconds += graph_seconds
        peer_model = graphlearning.ssl.laplace(graph.maximum(graph.T))
        for label_rate in np.repeat(_LABEL_RATES, _TIMED_TRIAL_COUNT):
            labeled_indices = rng.permutation(len(y))[: int(label_rate * len(y))]
            trial_seconds, _ = measure_time(
                peer_model.fit_predict, labeled_indices, y[labeled_indices], repeat_seconds=0
            )
            total_seconds += trial_seconds * _TRIAL_COUNT / _TIMED_TRIAL_COUNT / _CORE_COUNT
    return total_seconds


def _measure_workflow(data_directory: Path) -> tuple[float, float]:
    study = {
        "source": str(data_directory / MODELNET_CLOUDS),
        "mesh_source": str(data_directory / MODELNET_MESHES),
    }
    targets = [
        f"results/figures/modelnet10_{name}.png" for name in ("examples", "accuracy", "confusion")
    ]
    with TemporaryDirectory() as directory:
        Path(directory, "config.yaml").write_text(yaml.dump({"studies": {"modelnet10": study}}))
        return measure_command([CLI_PATH, "run", *targets, "--cores", _CORE_COUNT], cwd=directory)


def run_benchmark(data_directory: Path) -> None:
    seconds, gigabytes = _measure_workflow(data_directory)
    clouds = normalize_clouds(read_modelnet(data_directory), "sphere")
    rng = np.random.default_rng(2026)
    # The peers' time excludes drawing the figures.
    peer_seconds = _estimate_peer_embedding_seconds(clouds, rng)
    peer_seconds += _estimate_peer_learning_seconds(clouds, rng)
    print_comparison_header()
    print_comparison(
        "ModelNet10, clouds to figures",
        seconds,
        {"POT and GraphLearning": peer_seconds},
        f"largest job {gigabytes:.1f} GB",
    )
