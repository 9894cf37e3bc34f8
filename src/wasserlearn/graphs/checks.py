"""Validation of the feature matrices and adjacency matrices that users pass in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from wasserlearn.data.clouds import MAX_COORDINATE
from wasserlearn.errors import InputError
from wasserlearn.graphs.csr import is_symmetric


def check_features(rows: ArrayLike) -> np.ndarray:
    """Return `rows` as a non-empty, finite, C-contiguous float64 matrix."""
    rows = np.require(rows, float, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE", "ENSUREARRAY"])
    if rows.ndim != 2 or rows.size == 0:
        raise InputError(
            f"rows has shape {rows.shape}, but must be a non-empty (n_samples, n_features) matrix."
        )
    if not max(-rows.min(), rows.max()) <= MAX_COORDINATE:  # the negation also catches NaN
        first_invalid = np.argmin(np.abs(rows).max(axis=1) <= MAX_COORDINATE)
        raise InputError(f"Row {first_invalid} has a value that is NaN, infinite or beyond 1e100.")
    return rows


def check_adjacency(graph: Any) -> csr_array:
    """Return `graph` as a symmetric CSR matrix of finite, positive weights in canonical format.

    The input is copied if it has explicit zeros, duplicate entries or unsorted indices.
    """
    graph = csr_array(graph, dtype=float)
    if graph.ndim != 2 or graph.shape[0] != graph.shape[1]:
        raise InputError(f"The graph has shape {graph.shape}, but a weight matrix must be square.")
    min_weight = graph.data.min(initial=1)
    max_weight = graph.data.max(initial=1)
    if not (min_weight >= 0 and max_weight < np.inf):
        raise InputError("The graph has a negative, NaN or infinite weight.")
    if min_weight == 0 or not graph.has_canonical_format:
        graph = graph.copy()
        graph.sum_duplicates()
        graph.eliminate_zeros()
    if not is_symmetric(graph):
        raise InputError("The graph's weights are asymmetric. Use graph.maximum(graph.T).")
    return graph
