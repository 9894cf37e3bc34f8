"""The reference cloud of a linear embedding: one of the clouds, given points, or a barycenter."""

from functools import partial
from typing import Any

import numpy as np

from wasserlearn._native.parallel import thread_map
from wasserlearn.data.clouds import Clouds, check_has_coordinates
from wasserlearn.data.columns import select_columns
from wasserlearn.data.seeds import make_rng
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.embedding.sampling import BARYCENTER_CLOUD_COUNT, argsort_by_content_hash
from wasserlearn.errors import InputError, format_list
from wasserlearn.transport.batching import split_into_batches
from wasserlearn.transport.dispatch import compute_transport_maps

_ITERATION_COUNT = 4  # LOT needs only a reference near the center of the data
_MIN_SUBSAMPLE_SIZE = 2048
_SUBSAMPLE_RATIO = 4  # subsampled points of a cloud for each barycenter point


def is_barycenter(reference: Any) -> bool:
    """Test whether the parameter `reference`, which may be an array, requests a barycenter."""
    return isinstance(reference, str) and reference == "barycenter"


def _init_barycenter(clouds: Clouds, point_count: int, rng: np.random.Generator) -> np.ndarray:
    pooled_points = np.concatenate(
        [
            rng.choice(points, point_count, p=weights / weights.sum())
            for points, weights in map(clouds.get_weighted_points, range(len(clouds)))
        ]
    )
    # Mixing two draws keeps the initial points distinct, even if the clouds lie on a grid.
    first_draw = rng.choice(pooled_points, point_count, replace=False)
    second_draw = rng.choice(pooled_points, point_count)
    return 0.9 * first_draw + 0.1 * second_draw


def approximate_barycenter(
    clouds: Clouds, point_count: int, n_jobs: int | None, seed: int
) -> np.ndarray:
    """Approximate the W2 barycenter by `point_count` equally weighted points.

    Each fixed-point iteration moves every point to the mean of its images under the optimal maps.
    A cloud whose transport cost exceeds the median is weighted by median / cost, which bounds the
    influence of outliers. Large clouds are subsampled in all iterations but the last.
    """
    points = _init_barycenter(clouds, point_count, make_rng(seed, "barycenter"))
    subsample_size = max(_SUBSAMPLE_RATIO * point_count, _MIN_SUBSAMPLE_SIZE)
    subsampled = clouds
    if clouds.sizes.mean() > 2 * subsample_size:
        subsampled = clouds.subsample_points(subsample_size, seed, seed_by_name=False)
    for targets in [subsampled] * (_ITERATION_COUNT - 1) + [clouds]:
        solve_chunk = partial(compute_transport_maps, points, np.ones(point_count))
        results = thread_map(
            solve_chunk, [targets[chunk] for chunk in split_into_batches(targets)], n_jobs
        )
        maps, costs = map(np.concatenate, zip(*results, strict=True))
        median_cost = max(np.median(costs), np.finfo(float).tiny)
        points = np.average(maps, axis=0, weights=median_cost / np.maximum(costs, median_cost))
    return points


def resolve_reference_index(clouds: Clouds, reference: Any) -> int | None:
    """Return the index of the cloud that `reference` names or indexes; otherwise None."""
    if isinstance(reference, str) and not is_barycenter(reference):
        if reference not in clouds.names:
            raise InputError(
                f"reference={reference!r} names none of the clouds {format_list(clouds.names)}."
            )
        return clouds.names.index(reference)
    if not isinstance(reference, int | np.integer):
        return None
    if not -len(clouds) <= reference < len(clouds):
        raise InputError(f"reference={reference} is out of range for {len(clouds)} clouds.")
    return int(reference) % len(clouds)


def build_reference(
    clouds: Clouds,
    reference: Any,
    normalize: str | None,
    barycenter_size: int,
    n_jobs: int | None,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the normalized points and the weights of `reference`.

    `reference` is an index, a name, an array of points or "barycenter". A barycenter has the
    median mass of the clouds.
    """
    check_has_coordinates(clouds)
    if is_barycenter(reference):
        sample = clouds[argsort_by_content_hash(clouds)[:BARYCENTER_CLOUD_COUNT]]
        sample = normalize_clouds(sample, normalize)
        masses = [sample.get_weighted_points(index)[1].sum() for index in range(len(sample))]
        points = approximate_barycenter(sample, barycenter_size, n_jobs, seed)
        return points, np.full(barycenter_size, np.median(masses) / barycenter_size)
    if (index := resolve_reference_index(clouds, reference)) is not None:
        cloud = clouds[[index]]
    else:
        cloud = Clouds([select_columns(reference, clouds.feature_names)], names=["reference"])
    if clouds.dimension != cloud.dimension:
        raise InputError(
            f"The clouds have dimension {clouds.dimension}, but the reference has dimension "
            f"{cloud.dimension}."
        )
    points, weights = normalize_clouds(cloud, normalize).get_weighted_points(0)
    return points.copy(), weights
