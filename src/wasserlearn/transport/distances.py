"""Exact 2-Wasserstein distances."""

from typing import Any

import numpy as np

from wasserlearn._native.parallel import thread_map
from wasserlearn.data.clouds import Clouds, check_has_coordinates
from wasserlearn.descriptors.items import as_clouds
from wasserlearn.errors import InputError
from wasserlearn.transport.batching import split_into_batches
from wasserlearn.transport.dispatch import compute_transport_maps
from wasserlearn.transport.inputs import match_columns

MAX_MATRIX_CLOUDS = 20_000  # their square matrix takes 3.2 GB


def check_matrix_size(row_count: int, column_count: int) -> None:
    """Reject a distance matrix with more entries than that of `MAX_MATRIX_CLOUDS` clouds."""
    if row_count * column_count > MAX_MATRIX_CLOUDS**2:
        raise InputError(
            f"A matrix of distances takes at most {MAX_MATRIX_CLOUDS:,} clouds, or "
            f"{MAX_MATRIX_CLOUDS**2:,} pairs, but this one is {row_count:,} by {column_count:,}. "
            "Compute it for subsets of the clouds."
        )


def wasserstein_distances(
    clouds: Any, others: Any = None, *, n_jobs: int | None = -1, progress: bool = False
) -> np.ndarray:
    """Compute the exact 2-Wasserstein distance between every pair of clouds.

    W2(x, y)^2 is the minimum of sum_ij P_ij |x_i - y_j|^2 over the couplings P of the two clouds'
    weights, each normalized to sum to 1. The matrix has at most 20,000 × 20,000 entries.

    Parameters
    ----------
    clouds : Clouds, ndarray of shape (n_clouds, m, d), or list of (m_i, d) arrays or data frames
        The clouds may differ in size and weights.
    others : the same types, optional
        The clouds of the matrix's columns; by default `clouds`. If both arguments have column
        names, their columns are matched by name.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses every core.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    distances : ndarray of shape (n_clouds, n_others)

    Examples
    --------
    >>> wasserstein_distances([[[0, 0]], [[3, 4], [3, -4]]]).tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    """
    is_symmetric = others is None
    clouds = as_clouds(clouds)
    targets = clouds if is_symmetric else as_clouds(others, clouds.preprocessor)
    check_has_coordinates(clouds)
    check_matrix_size(len(clouds), len(targets))
    if order := match_columns(clouds.feature_names, targets.feature_names, ("clouds", "others")):
        targets = targets.with_points(targets.points[:, order])
    if targets.dimension != clouds.dimension:
        raise InputError(
            f"clouds have dimension {clouds.dimension} but others have {targets.dimension}."
        )
    costs = np.zeros((len(clouds), len(targets)))

    def solve_batch(task: tuple[int, slice]) -> None:
        row, batch = task
        points, weights = clouds.get_weighted_points(row)
        _, costs[row, batch] = compute_transport_maps(points, weights, targets[batch])

    tasks = [
        (row, batch)
        for row in range(len(clouds))
        for batch in split_into_batches(targets, start=row + 1 if is_symmetric else 0)
    ]
    thread_map(solve_batch, tasks, n_jobs, "W2" if progress else None)
    return np.sqrt(costs + costs.T if is_symmetric else costs)


def compute_paired_distances(
    clouds: Clouds,
    source_indices: np.ndarray,
    target_indices: np.ndarray,
    n_jobs: int | None,
    progress: bool = False,
) -> np.ndarray:
    """Return W2 between `clouds[source_indices[p]]` and `clouds[target_indices[p]]` for each p.

    Consecutive pairs with the same source are solved as one batch, so sort `source_indices`.
    """
    if len(source_indices) == 0:
        return np.empty(0)

    def solve_batch(pairs: np.ndarray) -> np.ndarray:
        points, weights = clouds.get_weighted_points(source_indices[pairs[0]])
        return compute_transport_maps(points, weights, clouds[target_indices[pairs]])[1]

    batches = np.split(np.arange(len(source_indices)), 1 + np.flatnonzero(np.diff(source_indices)))
    costs = thread_map(solve_batch, batches, n_jobs, "W2" if progress else None)
    return np.sqrt(np.concatenate(costs))
