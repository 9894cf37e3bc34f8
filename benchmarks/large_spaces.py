"""Three principal observables of large spaces, through the library and through the command."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse import triu
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial import Delaunay

import wasserlearn as wl
from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import CLI_PATH, measure_command, measure_time
from wasserlearn.observables.inputs import build_graph_space
from wasserlearn.observables.spaces import build_symmetric_graph

_SYNTHETIC_NODE_COUNT = 1_000_000
_LANDMARK_COUNT = 50
# A command's time includes the library's, so a slower run is not repeated through the library.
_MAX_REPEATED_SECONDS = 90


def make_road_network(node_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return the edge list of a synthetic planar road network.

    Half the nodes are uniform, and half are in 300 Gaussian clusters. The edges are a minimum
    spanning tree, plus a random fifth of the Delaunay edges other than the longest 1%.
    """
    extent = [1.6, 1]
    uniform_points = rng.random((node_count // 2, 2)) * extent
    cluster_centers = rng.random((300, 2)) * extent
    clustered_points = rng.choice(cluster_centers, node_count // 2)
    clustered_points += 0.015 * rng.normal(size=clustered_points.shape)
    points = np.vstack([uniform_points, clustered_points])

    triangles = Delaunay(points).simplices
    sources = triangles.ravel()
    targets = np.roll(triangles, 1, axis=1).ravel()
    lengths = np.linalg.norm(points[sources] - points[targets], axis=1)
    delaunay = triu(build_symmetric_graph(node_count, sources, targets, lengths))
    spanning_tree = minimum_spanning_tree(delaunay)
    is_short = delaunay.data < np.quantile(delaunay.data, 0.99)
    delaunay.data *= (rng.random(delaunay.nnz) < 0.2) & is_short
    edges = spanning_tree.maximum(delaunay).tocoo()
    return pd.DataFrame({"source": edges.row, "target": edges.col, "length": edges.data})


def _iter_input_paths(data_directory: Path, temporary_directory: Path) -> Iterator[Path]:
    """Yield each space's file, first writing it to `temporary_directory` if it is generated."""
    rng = np.random.default_rng(2026)
    point_sets = {
        "cube.npy": rng.random((5000, 3)),
        "gaussian_50d.npy": rng.normal(size=(5000, 50)),
        "gaussian_10d.npy": rng.normal(size=(50_000, 10)),
    }
    for file_name, points in point_sets.items():
        np.save(temporary_directory / file_name, points)
        yield temporary_directory / file_name

    yield data_directory / "graphs/as-22july06.gml"

    path = temporary_directory / "usroads.mtx"
    contents = (data_directory / "graphs/road-usroads.mtx").read_text()
    path.write_text(contents.replace("129164%", "129164"))  # the published file has a stray "%"
    yield path

    path = temporary_directory / "road_like.csv"
    make_road_network(_SYNTHETIC_NODE_COUNT, rng).to_csv(path, index=False)
    yield path

    path = temporary_directory / "scale_free.csv"
    edges = nx.to_pandas_edgelist(nx.barabasi_albert_graph(_SYNTHETIC_NODE_COUNT, 2, seed=2026))
    edges.to_csv(path, index=False)
    yield path


def _format_baseline_variance(space: nx.Graph | np.ndarray) -> str:
    """Format the variance of a simple 1-Lipschitz function, which PO1 should exceed.

    For points it is the first principal component. For a graph it is the best distance function
    from landmarks chosen by farthest-point sampling.
    """
    if isinstance(space, np.ndarray):
        return f"{np.linalg.eigvalsh(np.cov(space.T, ddof=0))[-1]:.5g} (PCA)"
    edges = build_graph_space(space).edges
    distance_to_landmarks = dijkstra(edges, indices=0)
    max_variance = 0.0
    for _ in range(_LANDMARK_COUNT):
        distances = dijkstra(edges, indices=distance_to_landmarks.argmax())
        distance_to_landmarks = np.minimum(distance_to_landmarks, distances)
        max_variance = max(max_variance, distances.var())
    return f"{max_variance:.5g} ({_LANDMARK_COUNT} landmarks)"


def _time_space(path: Path, output_directory: Path) -> None:
    command = [CLI_PATH, "poa", path, "--largest-component", "--out", output_directory]
    command_seconds, gigabytes = measure_command(command)
    space = np.load(path) if path.suffix == ".npy" else wl.largest_component(wl.read_graph(path))
    library_duration = ""
    if command_seconds < _MAX_REPEATED_SECONDS:
        library_duration = format_duration(measure_time(wl.POA(3).fit, space, repeat_seconds=0)[0])
    table = pd.read_csv(output_directory / "variances.csv")
    print_row(
        path.name,
        f"{len(space):,}",
        library_duration,
        format_duration(command_seconds),
        f"{gigabytes:.1f} GB",
        ", ".join(f"{variance:.5g}" for variance in table.variance),
        _format_baseline_variance(space),
        f"{table.upper_bound[0]:.5g}",
    )


def run_benchmark(data_directory: Path) -> None:
    print_header(
        "Space", "Points", "Library", "Command", "Memory", "Variances", "Baseline PO1", "Bound"
    )
    wl.POA(2, n_init=2).fit(np.random.default_rng(0).random((2100, 2)))  # loads the compiled code
    with TemporaryDirectory() as directory:
        for path in _iter_input_paths(data_directory, Path(directory)):
            _time_space(path, Path(directory, "out"))
