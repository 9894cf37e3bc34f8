"""The experiments of [POA]. An `entry` is one entry under `poa` in config.yaml."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from wasserlearn.analysis.maps import build_coordinate_table
from wasserlearn.commands.spaces import load_space
from wasserlearn.data.seeds import make_rng
from wasserlearn.io.graphs.spaces import SpaceFile
from wasserlearn.io.shapes.images import read_images
from wasserlearn.observables.poa import POA, compute_distortion

_SUPPORT_ATOL = 1e-12  # keeps the grid nodes that lie on the boundary of a support


def load_entry_space(path: str, entry: Mapping[str, Any]) -> tuple[SpaceFile, Any]:
    """Load or generate the space of `entry`; return the part to analyze, and the whole space.

    An entry with `images`, `tree` or `line` is one of the paper's spaces. Any other is read from
    `path` as the `poa` command reads it.
    """
    if "images" in entry:
        images, names = read_images(path, entry["images"])
        gray_levels = images.mean(axis=3).reshape(len(images), -1)
        return SpaceFile("points", gray_levels, names), gray_levels
    if "tree" in entry:
        graph = nx.random_labeled_tree(entry["tree"]["nodes"], seed=entry["tree"]["seed"])
    elif "line" in entry:
        graph = make_line_graph(entry["line"]["nodes"])
    else:
        return load_space(path, entry)
    return SpaceFile("graph", graph, list(map(str, graph))), graph


def compute_image_table(poa: POA, gray_levels: np.ndarray, names: list[str]) -> pd.DataFrame:
    """Compute Figure 2: the principal observables and two principal components of each image."""
    from sklearn.decomposition import PCA

    pca_table = build_coordinate_table(
        names, PCA(2, svd_solver="full").fit_transform(gray_levels), "PC"
    )
    return build_coordinate_table(names, poa.fit_transform(gray_levels)).merge(pca_table)


def compute_distortion_table(
    poa_embedding: np.ndarray, tree: nx.Graph, bin_width: float, seed: int
) -> pd.DataFrame:
    """Compute Figure 3b: histograms of ln(1 + distortion) for POA and for metric MDS."""
    from sklearn.manifold import smacof

    distances = nx.floyd_warshall_numpy(tree)
    mds_embedding, _ = smacof(
        distances, n_components=poa_embedding.shape[1], n_init=4, random_state=seed % 2**32
    )
    distortions = {
        "POA": compute_distortion(distances, poa_embedding),
        "MDS": compute_distortion(distances, mds_embedding, "euclidean"),
    }
    bin_indices = {
        method: (np.log1p(values) / bin_width).astype(int) for method, values in distortions.items()
    }
    bin_count = max(indices.max() for indices in bin_indices.values()) + 1
    bin_edges = bin_width * np.arange(bin_count + 1)
    histograms = {
        method: np.bincount(indices, minlength=bin_count) for method, indices in bin_indices.items()
    }
    return pd.DataFrame({"low": bin_edges[:-1], "high": bin_edges[1:], **histograms})


def make_line_graph(node_count: int) -> nx.Graph:
    """Return the path graph of a uniform grid on [0, 1], with its edge lengths as `weight`."""
    graph = nx.path_graph(node_count)
    nx.set_edge_attributes(graph, 1 / (node_count - 1), "weight")
    return graph


def _make_line_signals(x: np.ndarray, line: Mapping[str, Any], seed: int) -> dict[str, np.ndarray]:
    """Evaluate a step function, and minus the distance to a few random points, at `x`."""
    step_values = np.array(line["step"], float)
    step_indices = np.minimum(x * len(step_values), len(step_values) - 1).astype(int)
    landmarks = make_rng(seed, "line").random(line["signal_points"])
    return {
        "step": step_values[step_indices],
        "distance": -np.abs(x[:, None] - landmarks).min(axis=1),
    }


def _compute_truncated_gaussian(x: np.ndarray, bell: Mapping[str, float]) -> np.ndarray:
    """Evaluate an unnormalized Gaussian that is zero beyond `bell["reach"]` from its mean."""
    weights = np.exp(-(((x - bell["mean"]) / bell["sigma"]) ** 2) / 2)
    weights[np.abs(x - bell["mean"]) > bell["reach"] + _SUPPORT_ATOL] = 0
    return weights


def _get_basis_columns(poa: POA, prefix: str, column_count: int) -> dict[str, np.ndarray]:
    """Return the first normalized observables by column name; `basis_[:, 0]` is the constant."""
    observables = poa.basis_.T[1 : column_count + 1]
    return {f"{prefix}{number}": values for number, values in enumerate(observables, start=1)}


def compute_line_table(poa: POA, line: Mapping[str, Any], seed: int) -> pd.DataFrame:
    """Compute Figure 4, with a row for each node of the line. This fits `poa` in place.

    The columns `u1, u2, ...` are the normalized observables under the uniform measure, and
    `v1, v2, ...` those under the localized measure `mass`. Each signal has its reconstruction from
    the observables under the uniform measure in `<signal>_rebuilt`.
    """
    graph = make_line_graph(line["nodes"])
    x = np.linspace(0, 1, line["nodes"])
    plotted_count = min(line["shown"], poa.n_components)

    poa.fit(graph)
    columns = {"x": x, **_get_basis_columns(poa, "u", plotted_count)}
    for name, signal in _make_line_signals(x, line, seed).items():
        columns[name] = signal
        columns[f"{name}_rebuilt"] = poa.from_observable_domain(poa.to_observable_domain(signal))

    localized_poa = POA(**poa.get_params() | {"n_components": plotted_count})
    localized_poa.fit(graph, sample_weight=_compute_truncated_gaussian(x, line["bell"]))
    columns |= _get_basis_columns(localized_poa, "v", plotted_count)
    columns["mass"] = localized_poa.mass_
    return pd.DataFrame(columns)
