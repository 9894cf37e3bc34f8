"""The summary of the principal observables of a metric space."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from wasserlearn.analysis.maps import MAX_DRAWN_EDGES, build_coordinate_table, build_variance_table
from wasserlearn.analysis.projection import (
    TWO_VALUED_VARIANCE_RATIO,
    MDSResult,
    compute_landmark_mds,
    is_spuriously_bimodal,
)
from wasserlearn.data.seeds import make_rng
from wasserlearn.observables.poa import POA
from wasserlearn.summaries.columns import ReportColumns
from wasserlearn.summaries.maps import Projection, make_projection

_MIN_LANDMARKS = 20
_MAX_LANDMARKS = 300
_MAX_LANDMARK_DISTANCES = 10_000_000


class SpaceSummary(NamedTuple):
    """The contents of the report of `poa`.

    Attributes
    ----------
    names : sequence
    tables : dict of str to DataFrame
        By file name: `observables`, `variances` and `scaling`.
    observables, scaling : Projection
        The first two observables, padded with zeros if there is one; and classical scaling.
    scaling_variance_ratio : float
        The fraction of the squared distances that `scaling` explains.
    is_spuriously_bimodal : bool
        Whether an observable shows two groups that the distances do not have.
    optimality_ratio : float
        The variance of the first observable, divided by the proven upper bound.
    is_euclidean : bool
        Whether the items are points under the Euclidean metric, for which that bound is loose.
    adjacency : csr_array of shape (n_items, n_items), or None
        The edges, if the space is a graph.
    draws_edges : bool
        Whether there are edges, and few enough to draw.
    metadata : dict of str to ndarray of shape (n_items,)
        The columns to show: floats for measurements, and strings for categories.
    color_column : str or None
        The column of `metadata` that colors the map initially.
    settings : dict
    """

    names: Sequence[object]
    tables: dict[str, pd.DataFrame]
    observables: Projection
    scaling: Projection
    scaling_variance_ratio: float
    is_spuriously_bimodal: bool
    optimality_ratio: float
    is_euclidean: bool
    adjacency: csr_array | None
    draws_edges: bool
    metadata: dict[str, np.ndarray]
    color_column: str | None
    settings: dict[str, Any]


def get_node_attributes(space: Any) -> dict[str, np.ndarray]:
    """Return a graph's scalar node attributes as strings, with "" where a node lacks one."""
    if not isinstance(space, nx.Graph):
        return {}
    records = [attributes for _, attributes in space.nodes(data=True)]
    keys = dict.fromkeys(
        key for record in records for key, value in record.items() if np.isscalar(value)
    )
    return {str(key): np.array([str(record.get(key, "")) for record in records]) for key in keys}


def summarize_space(
    poa: POA,
    space: Any,
    names: Sequence[object],
    columns: ReportColumns,
    color_column: str | None = None,
    seed: int = 0,
) -> SpaceSummary:
    """Compare `poa`, which was fitted on `space` with `seed`, with its bound and with MDS."""
    scaling, is_bimodal = _compare_with_scaling(poa, space)
    x, y = scaling.coordinates.T
    scaling_table = pd.DataFrame({"name": list(map(str, names)), "x": x, "y": y}).assign(
        kept=scaling.explained_variance_ratio, observables_mislead=is_bimodal
    )
    if color_column:
        scaling_table["color"] = columns.shown[color_column]
    upper_bound = poa.upper_bound(space)
    tables = {
        "observables": build_coordinate_table(names, poa.embedding_),
        "variances": build_variance_table(poa).assign(upper_bound=upper_bound),
        "scaling": scaling_table,
    }
    is_graph = isinstance(space, nx.Graph)
    settings = {name: getattr(poa, name) for name in ("n_components", "metric", "n_init")}
    return SpaceSummary(
        names=names,
        tables=tables,
        observables=make_projection(np.pad(poa.embedding_, [(0, 0), (0, 1)])[:, :2]),
        scaling=make_projection(scaling.coordinates),
        scaling_variance_ratio=scaling.explained_variance_ratio,
        is_spuriously_bimodal=is_bimodal,
        optimality_ratio=poa.explained_variance_[0] / upper_bound,
        is_euclidean=not is_graph and poa.metric == "euclidean",
        adjacency=nx.to_scipy_sparse_array(space, weight=None) if is_graph else None,
        draws_edges=is_graph and space.size() <= MAX_DRAWN_EDGES,
        metadata=columns.parse_numeric(),
        color_column=color_column,
        settings=settings | {"random_state": seed},
    )


def _compare_with_scaling(poa: POA, space: Any) -> tuple[MDSResult, bool]:
    """Return the landmark MDS of `space`, and whether the observables are spuriously bimodal."""
    item_count = len(poa.embedding_)
    landmark_count = np.clip(_MAX_LANDMARK_DISTANCES // item_count, _MIN_LANDMARKS, _MAX_LANDMARKS)
    landmarks = np.sort(make_rng(0, "landmarks").permutation(item_count)[:landmark_count])
    distances = poa.compute_distances(space, landmarks)
    scaling = compute_landmark_mds(distances, landmarks)
    is_bimodal = is_spuriously_bimodal(
        poa.embedding_[landmarks, :2], distances[:, landmarks], TWO_VALUED_VARIANCE_RATIO
    )
    return scaling, is_bimodal
