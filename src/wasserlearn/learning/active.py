"""Active learning: selection of the samples to label next."""

import numpy as np

from wasserlearn.data.seeds import make_rng
from wasserlearn.errors import InputError
from wasserlearn.graphs.neighbor_graph import NeighborGraph
from wasserlearn.learning.kernels import GraphKernel

MAX_SUGGESTIONS = 2000
_POOL_SIZE = 1500  # of candidates, and of labels to condition on; the cost is cubic in it
_NOISE_VARIANCE = 0.1  # so that a second label next to a first is still slightly informative


def select_by_variance_reduction(
    graph: NeighborGraph, is_labeled: np.ndarray, weights: np.ndarray, count: int
) -> np.ndarray:
    """Greedily select `count` unlabeled samples that most reduce the weighted posterior variance.

    The model is a Gaussian process with the graph kernel, and `weights` has an entry for each
    sample. Each selection conditions on the earlier ones, so that they spread out.
    """
    unlabeled_indices = np.flatnonzero(~is_labeled)
    max_count = min(len(unlabeled_indices), MAX_SUGGESTIONS)
    if not isinstance(count, int | np.integer) or not 0 <= count <= max_count:
        raise InputError(
            f"count={count!r} must be an integer up to {max_count:,}; "
            f"{len(unlabeled_indices):,} items are unlabelled."
        )
    if count == 0:
        return unlabeled_indices[:0]
    rng, kernel = make_rng(graph.seed, "suggestions"), GraphKernel(graph)
    # Sorting by these keys samples without replacement, in proportion to the weights.
    sort_keys = rng.exponential(size=len(unlabeled_indices)) / weights[unlabeled_indices]
    candidates = unlabeled_indices[np.argsort(sort_keys)[: _POOL_SIZE + count]]
    labeled_indices = rng.permutation(np.flatnonzero(is_labeled))[:_POOL_SIZE]
    covariance = kernel.compute_gram(candidates, candidates)
    if len(labeled_indices):
        cross_covariance = kernel.compute_gram(labeled_indices, candidates)
        label_covariance = kernel.compute_gram(labeled_indices, labeled_indices)
        label_covariance += _NOISE_VARIANCE * np.eye(len(labeled_indices))
        covariance -= cross_covariance.T @ np.linalg.solve(label_covariance, cross_covariance)
    selected: list[int] = []
    for _ in range(count):
        reductions = np.einsum("i,ij,ij->j", weights[candidates], covariance, covariance)
        reductions /= covariance.diagonal() + _NOISE_VARIANCE
        reductions[selected] = -1
        best = int(reductions.argmax())
        selected.append(best)
        gain = covariance[best] / (covariance[best, best] + _NOISE_VARIANCE)
        covariance -= np.outer(covariance[best], gain)
    return candidates[selected]
