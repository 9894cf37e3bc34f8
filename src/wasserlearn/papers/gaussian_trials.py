"""Laplace learning on the stored graphs of the Gaussian experiment (Figure 3 of [LW]).

This is separate from `gaussians`, which builds the graphs, so that the many short evaluation jobs
need not import the embedding code.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from wasserlearn.evaluation.learning_curves import make_laplace_method, run_trial, sample_label_set
from wasserlearn.evaluation.trial_tables import summarize_trials


def run_laplace_trial(
    adjacency: csr_array, labels: np.ndarray, label_rate: float, seed: int, key: Sequence[object]
) -> np.ndarray:
    """Keep a random fraction of `labels`, and return the confusion counts on the other nodes.

    The labeled subset depends only on `label_rate`, `seed` and `key`, not on the graph.
    """
    partial_labels = sample_label_set(labels, label_rate, seed, *key)
    return run_trial(make_laplace_method(adjacency, labels.max() + 1), labels, partial_labels)


def _iter_adjacencies(graphs: Mapping[str, np.ndarray]) -> Iterator[csr_array]:
    """Yield each run's symmetric adjacency matrix, from its stored upper triangle."""
    node_count = graphs["labels"].shape[1]
    edge_counts = graphs["starts"][:, -1]
    indices_by_run = np.split(graphs["columns"], np.cumsum(edge_counts)[:-1])
    for indices, indptr in zip(indices_by_run, graphs["starts"], strict=True):
        upper = csr_array((np.ones(len(indices)), indices, indptr), (node_count, node_count))
        yield upper + upper.T


def evaluate_run_graphs(
    graphs: Mapping[str, np.ndarray], label_rate: float, seed: int
) -> pd.DataFrame:
    """Return one row of accuracies over `gaussians.build_run_graphs`, with one trial per run."""
    cloud_count = graphs["labels"].shape[1]
    confusions = [
        run_laplace_trial(adjacency, graphs["labels"][run], label_rate, seed, (cloud_count, run))
        for run, adjacency in enumerate(_iter_adjacencies(graphs))
    ]
    record = {
        "n": cloud_count,
        "label_rate": label_rate,
        **summarize_trials(np.array(confusions)),
        "epsilon": graphs["epsilon"].mean(),
    }
    return pd.DataFrame([record])
