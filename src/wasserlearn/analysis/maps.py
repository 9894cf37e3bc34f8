"""Tables of the 2-D coordinates at which spaces and clouds are drawn."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from wasserlearn._native.euclidean import compute_euclidean_distances
from wasserlearn.analysis.projection import BIMODAL_VARIANCE_RATIO, RobustPCA, is_spuriously_bimodal
from wasserlearn.data.disk_arrays import split_rows
from wasserlearn.data.seeds import make_rng
from wasserlearn.errors import SolverError
from wasserlearn.graphs.layout import compute_stress_layout
from wasserlearn.observables.poa import POA

MAX_DRAWN_EDGES = 20_000  # more would hide the nodes
_MAX_LAYOUT_NODES = 5000  # a layout needs all pairwise distances


def build_coordinate_table(
    names: Sequence[object], values: np.ndarray, prefix: str = "PO"
) -> pd.DataFrame:
    """Return the columns `name`, `PO1`, `PO2` and so on."""
    columns = {f"{prefix}{index + 1}": column for index, column in enumerate(values.T)}
    return pd.DataFrame({"name": [str(name) for name in names], **columns})


def build_variance_table(poa: POA) -> pd.DataFrame:
    """Return each observable's number and variance."""
    numbers = np.arange(poa.n_components) + 1
    return pd.DataFrame({"observable": numbers, "variance": poa.explained_variance_})


def build_edge_table(space: Any) -> pd.DataFrame:
    """Return the endpoint names of each edge; no rows unless `space` is a graph."""
    edges = space.edges() if isinstance(space, nx.Graph) else []
    return pd.DataFrame([list(map(str, edge)) for edge in edges], columns=["source", "target"])


def build_layout_table(space: Any, seed: int) -> pd.DataFrame:
    """Return a stress layout; no rows unless `space` is a graph that is small enough."""
    if not isinstance(space, nx.Graph) or len(space) > _MAX_LAYOUT_NODES:
        return build_coordinate_table([], np.empty((0, 2)), "x")
    adjacency = nx.to_scipy_sparse_array(space, weight=None)
    layout = compute_stress_layout(adjacency, make_rng(seed, "layout"))
    return build_coordinate_table(list(space), layout, "x")


def fit_map_observables(
    features: np.ndarray, seed: int, max_samples: int, n_init: int | str
) -> tuple[np.ndarray, bool]:
    """Return two principal observables, and whether they are informative enough to draw.

    They are fitted on at most `max_samples` rows of `features`, and extended to the others.
    """
    indices = np.sort(make_rng(seed, "map").permutation(len(features))[:max_samples])
    sample, values = features[indices], np.zeros((len(features), 2))
    component_count = min(2, len({row.tobytes() for row in sample}) - 1)
    if not component_count:
        return values, False
    poa = POA(component_count, n_init=n_init, random_state=make_rng(seed, "map search"), n_jobs=1)
    try:
        poa.fit(sample)
    except SolverError:
        return values, False
    values[indices, :component_count] = poa.embedding_
    if len(sample) < len(features):
        for rows in split_rows(len(features), features.shape[1] + max_samples):
            values[rows, :component_count] = poa.transform(features[rows])
    distances = compute_euclidean_distances(sample, sample)
    return values, not is_spuriously_bimodal(poa.embedding_, distances, BIMODAL_VARIANCE_RATIO)


def build_cloud_map(
    features: np.ndarray, names: Sequence[object], seed: int, fitted: int, n_init: int | str
) -> pd.DataFrame:
    """Return the PCA coordinates `x` and `y` with the variance ratio `kept`, and `PO1` and `PO2`.

    `fitted` and `n_init` are the settings under `map` in the workflow's configuration.
    """
    pca = RobustPCA(features)
    observables, is_informative = fit_map_observables(features, seed, fitted, n_init)
    x, y = pca.scores[:, :2].T
    return build_coordinate_table(names, observables).assign(
        x=x, y=y, kept=pca.map_variance_ratio, observables_informative=is_informative
    )
