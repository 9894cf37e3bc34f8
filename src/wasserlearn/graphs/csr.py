"""Compiled routines on the CSR arrays of a symmetric adjacency matrix."""

import numpy as np
from scipy.sparse import csr_array

from wasserlearn._native.jit import jit_entry

_SYMMETRY_RTOL = 1e-12


def get_csr_arrays(graph: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `indptr`, `indices` and `data`, the first two as uint32.

    With unsigned indices, numba omits its negative-index check on every array access.
    """
    indptr = graph.indptr.astype(np.int32, copy=False).view(np.uint32)
    indices = graph.indices.astype(np.int32, copy=False).view(np.uint32)
    return indptr, indices, graph.data


@jit_entry
def _is_symmetric(indptr: np.ndarray, indices: np.ndarray, data: np.ndarray) -> bool:
    """Compare a CSR matrix with its transpose, without building the transpose.

    `indptr` has shape (n_nodes + 1,); `indices` and `data` have shape (n_edges,), and `indices` is
    sorted within each row. Invariant: `cursor[i]` is the first entry of row i that is not yet
    matched with its transposed entry.
    """
    cursor = indptr.copy()
    for row in range(len(indptr) - 1):
        for edge in range(cursor[row], indptr[row + 1]):
            column = indices[edge]
            reverse_edge = cursor[column]
            if reverse_edge == indptr[column + 1] or indices[reverse_edge] != row:
                return False
            if abs(data[reverse_edge] - data[edge]) > _SYMMETRY_RTOL * data[edge]:
                return False
            cursor[column] += 1
    return True


def is_symmetric(graph: csr_array) -> bool:
    """Return whether a non-negative matrix in canonical format is symmetric, up to rounding."""
    return _is_symmetric(*get_csr_arrays(graph))


@jit_entry
def _label_components(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Label the connected components of a symmetric CSR pattern by breadth-first search.

    `indptr` has shape (n_nodes + 1,) and `indices` has shape (n_edges,). Invariant: `queue[:tail]`
    holds every labeled node once, so the search stops as soon as `tail` reaches n_nodes.
    """
    node_count = len(indptr) - 1
    labels = np.full(node_count, -1)
    queue = np.empty(node_count + 1, np.int64)
    head = tail = component_count = 0
    for root in range(node_count):
        if labels[root] >= 0:
            continue
        labels[root] = component_count
        queue[tail] = root
        tail += 1
        while head < tail < node_count:
            node = queue[head]
            for edge in range(indptr[node], indptr[node + 1]):
                neighbor = indices[edge]
                if labels[neighbor] < 0:
                    labels[neighbor] = component_count
                    queue[tail] = neighbor
                    tail += 1
            head += 1
        component_count += 1
    return labels


def label_components(graph: csr_array) -> np.ndarray:
    """Return the connected-component label of each node of a symmetric graph.

    SciPy's `connected_components` cannot assume symmetry, and takes longer than a whole fit of
    Laplace learning.
    """
    indptr, indices, _ = get_csr_arrays(graph)
    return _label_components(indptr, indices)
