"""Selection of the bounded sample of clouds and points on which an embedding is fitted."""

import hashlib
import math

import numpy as np

from wasserlearn._native.parallel import thread_map
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.concat import concatenate_clouds
from wasserlearn.descriptors.kinds.registry import KINDS, get_kind_name

#: The clouds from which a reference barycenter is computed. More do not improve the embedding.
BARYCENTER_CLOUD_COUNT = 64
_MAX_CLOUDS = 2048
MAX_POINTS_PER_CLOUD = 20_000
_MAX_COORDINATE_VALUES = 2**25  # exceeded only to reach BARYCENTER_CLOUD_COUNT clouds
_MAX_HASHED_POINTS = 2**16


def _hash_cloud(clouds: Clouds, index: int) -> bytes:
    """Hash one cloud, without its positions, so that the hash is invariant to their frame."""
    points, weights = clouds.get_weighted_points(index)
    stride = 1 + len(points) // _MAX_HASHED_POINTS
    content = points[::stride].tobytes() + weights[::stride].tobytes()
    if clouds.dimension == 0:
        types = clouds.point_types[clouds.offsets[index] : clouds.offsets[index + 1] : stride]
        content += "\n".join(types).encode()
    return hashlib.blake2b(content, digest_size=8).digest()


def argsort_by_content_hash(clouds: Clouds, n_jobs: int | None = 1) -> np.ndarray:
    """Return a pseudorandom order of the clouds that is independent of their order and names."""

    def hash_chunk(chunk: slice) -> bytes:
        chunk_clouds = clouds[chunk]
        return b"".join(_hash_cloud(chunk_clouds, index) for index in range(len(chunk_clouds)))

    digests = b"".join(thread_map(hash_chunk, clouds.get_chunks(), n_jobs))
    return np.argsort(np.frombuffer(digests, ">u8"), kind="stable")


def select_training_sample(
    clouds: Clouds, reference_index: int | None, n_jobs: int | None, seed: int
) -> Clouds:
    """Select clouds by their content hash, and subsample the points of large ones.

    The cloud at `reference_index`, if given, comes first and keeps all its points.
    """
    indices = argsort_by_content_hash(clouds, n_jobs)[:_MAX_CLOUDS]
    if reference_index is not None:
        indices = np.append(reference_index, indices[indices != reference_index])
    sizes = clouds.sizes[indices]
    kind = KINDS[get_kind_name(clouds)]
    max_points = MAX_POINTS_PER_CLOUD if kind.supports_subsampling else int(sizes.max())
    value_counts = np.cumsum(np.minimum(sizes, max_points)) * clouds.dimension
    cloud_count = max(BARYCENTER_CLOUD_COUNT, np.searchsorted(value_counts, _MAX_COORDINATE_VALUES))
    selected_indices = indices[:cloud_count].tolist()
    if sizes[:cloud_count].max() <= max_points:
        return clouds[selected_indices]

    def subsample_cloud(index: int) -> Clouds:
        limit = None if index == reference_index else max_points
        return clouds[index : index + 1].subsample_points(limit, seed, seed_by_name=False)

    return concatenate_clouds(thread_map(subsample_cloud, selected_indices, n_jobs))


def sample_pooled_points(clouds: Clouds, point_count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw at least `point_count` points with replacement: equally many per cloud, by weight."""
    count_per_cloud = math.ceil(point_count / len(clouds))
    return np.concatenate(
        [
            rng.choice(points, count_per_cloud, p=weights / weights.sum())
            for points, weights in map(clouds.get_weighted_points, range(len(clouds)))
        ]
    )
