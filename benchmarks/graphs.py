"""Neighbor graphs, Laplace learning and mesh reading, compared with other libraries."""

import io
import zipfile
from pathlib import Path

import graphlearning
import numpy as np
import trimesh
from scipy.sparse import csr_array, csr_matrix
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import wasserlearn as wl
from benchmarks.real_data import MODELNET_MESHES, MODELNET_REFERENCE, read_modelnet
from benchmarks.tables import print_comparison, print_comparison_header
from benchmarks.timing import measure_time, measure_warm_time
from wasserlearn.datasets.gaussians import gaussian_clouds
from wasserlearn.evaluation.learning_curves import hide_labels

_NEIGHBOR_COUNT = 15
_TRIAL_COUNT = 10
_TIE_TOLERANCE = 1e-5  # on the difference between the two highest class scores


def _compare_laplace_learning(
    name: str, graph: csr_array, y: np.ndarray, label_rate: float
) -> None:
    """Print the mean time over random labeled subsets, and the number of differing predictions."""
    rng = np.random.default_rng(2026)
    peer_model = graphlearning.ssl.laplace(csr_matrix(graph))
    mean_seconds = mean_peer_seconds = 0.0
    mismatch_count = 0
    for _ in range(_TRIAL_COUNT):
        partial_y = hide_labels(y, label_rate, rng)
        labeled_indices = np.flatnonzero(partial_y >= 0)
        seconds, model = measure_warm_time(
            wl.LaplaceLearning().fit, graph, partial_y, repeat_seconds=0.1
        )
        peer_seconds, peer_predictions = measure_time(
            peer_model.fit_predict, labeled_indices, y[labeled_indices], repeat_seconds=0.1
        )
        mean_seconds += seconds / _TRIAL_COUNT
        mean_peer_seconds += peer_seconds / _TRIAL_COUNT
        sorted_scores = np.sort(model.label_distributions_, axis=1)
        has_clear_maximum = sorted_scores[:, -1] - sorted_scores[:, -2] > _TIE_TOLERANCE
        mismatch_count += ((model.transduction_ != peer_predictions) & has_clear_maximum).sum()
    print_comparison(
        f"Laplace learning, {name}, {label_rate:.0%}",
        mean_seconds,
        {"GraphLearning": mean_peer_seconds},
        f"{mismatch_count} differ, excluding ties",
    )


def _compare_knn_graph(name: str, features: np.ndarray) -> csr_array:
    seconds, graph = measure_time(wl.knn_graph, features, _NEIGHBOR_COUNT)
    peer_seconds, peer_graph = measure_time(kneighbors_graph, features, _NEIGHBOR_COUNT)
    check = f"{(graph != peer_graph.maximum(peer_graph.T)).nnz} of {graph.nnz:,} differ"
    print_comparison(f"kNN graph, {name}", seconds, {"scikit-learn": peer_seconds}, check)
    return graph


def _compare_epsilon_graph(name: str, features: np.ndarray) -> csr_array:
    epsilon = wl.connecting_radius(features) * 1.000001  # so that no pair is on the boundary
    seconds, graph = measure_time(wl.epsilon_graph, features, epsilon)
    peer_seconds, peer_graph = measure_time(radius_neighbors_graph, features, epsilon)
    check = f"{(graph != peer_graph).nnz} of {graph.nnz:,} differ"
    print_comparison(f"Epsilon graph, {name}", seconds, {"scikit-learn": peer_seconds}, check)
    return graph


def _embed_gaussians(cloud_count: int) -> tuple[np.ndarray, np.ndarray]:
    clouds, y, _ = gaussian_clouds(cloud_count, np.random.default_rng(2026))
    return wl.LinearOT().fit_transform(clouds), y


def _sample_meshes_with_trimesh(archive_path: Path) -> None:
    with zipfile.ZipFile(archive_path) as archive:
        for name in archive.namelist():
            if name.endswith(".off") and "__MACOSX" not in name:
                trimesh.load_mesh(io.BytesIO(archive.read(name)), "off", process=False).sample(2048)


def run_benchmark(data_directory: Path) -> None:
    print_comparison_header()
    wl.knn_graph(np.eye(3), 1)  # loads the compiled code

    features, y = _embed_gaussians(12_800)
    _compare_knn_graph("12,800 Gaussians", features)
    graph = _compare_epsilon_graph("12,800 Gaussians", features)
    for label_rate in (0.2, 0.4, 0.6):
        _compare_laplace_learning("Gaussians", graph, y, label_rate)
    _compare_knn_graph("51,200 Gaussians", _embed_gaussians(51_200)[0])

    clouds = read_modelnet(data_directory)
    _, y = np.unique(clouds.metadata["labels"], return_inverse=True)
    features = wl.LinearOT(MODELNET_REFERENCE, "sphere").fit_transform(clouds)
    graph = _compare_knn_graph("ModelNet10", features)
    for label_rate in (0.2, 0.5, 0.8):
        _compare_laplace_learning("ModelNet10", graph, y, label_rate)

    archive_path = data_directory / MODELNET_MESHES
    peer_seconds, _ = measure_time(_sample_meshes_with_trimesh, archive_path)
    seconds, _ = measure_time(wl.read_clouds, archive_path)
    print_comparison("Reading and sampling 500 meshes", seconds, {"trimesh": peer_seconds})
