"""Poisson learning (Calder, Cook, Thorpe and Slepcev, 2020), for very few labels."""

import numpy as np
from scipy.sparse import csr_array

from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.graphs.csr import label_components
from wasserlearn.graphs.laplacian import solve_laplacian
from wasserlearn.learning.graph_learners.harmonic import find_reachable_unlabeled

_INVERSE_TEMPERATURE = 4  # a node of RMS potential then has a probability near 1


def _sum_over_components(components: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return, for each node, the column sums of `values` over its component."""
    return np.column_stack([np.bincount(components, column) for column in values.T])[components]


def compute_poisson_scores(graph: csr_array, outcome: Classification) -> tuple[np.ndarray, float]:
    """Return class probabilities from L u = sum_i (y_i - mean y) delta_i, and the residual.

    Each component is solved separately, with u of degree-weighted mean zero, and chooses among the
    classes labeled in it. The probabilities are the softmax of u divided by its RMS.
    """
    components, scores = label_components(graph), outcome.to_dense()
    degrees = graph.sum(axis=1)[:, None]
    class_counts = _sum_over_components(components, scores)
    label_counts = class_counts.sum(axis=1, keepdims=True)
    is_labeled = scores.any(axis=1, keepdims=True)
    sources = (scores - class_counts / np.maximum(label_counts, 1)) * is_labeled * degrees.max()

    # u is unique only up to a constant on each component, so it is fixed at 0 on the first node.
    first_nodes = np.unique(components, return_index=True)[1]
    unknowns = np.setdiff1d(np.flatnonzero(label_counts), first_nodes)
    potentials = np.zeros(scores.shape)
    tolerance = 1e-9 * np.abs(sources[unknowns] / degrees[unknowns]).max(initial=1)
    potentials[unknowns], residual = solve_laplacian(graph, unknowns, sources[unknowns], tolerance)

    volumes = np.maximum(_sum_over_components(components, degrees), 1e-300)
    potentials -= _sum_over_components(components, degrees * potentials) / volumes
    squared_norms = (potentials**2).sum(axis=1, keepdims=True)
    rms = np.sqrt(_sum_over_components(components, degrees * squared_norms) / volumes)
    logits = _INVERSE_TEMPERATURE * potentials / np.maximum(rms, 1e-300)
    reachable = find_reachable_unlabeled(graph, outcome.labeled_indices)
    logits = np.where(class_counts > 0, logits, -np.inf)[reachable]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    scores[reachable] = odds / odds.sum(axis=1, keepdims=True)
    return scores, residual
