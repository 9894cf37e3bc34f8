"""The input of a study's `pointnet` method."""

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.embedding.cloud_embedding import CloudEmbedding
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.errors import InputError


def stack_preprocessed_clouds(clouds: Clouds, embedding: CloudEmbedding) -> np.ndarray:
    """Return the coordinates that `embedding` transports, as (n_clouds, n_points, dimension)."""
    clouds = normalize_clouds(embedding.get_coordinates(clouds), embedding.normalize)
    if len(set(clouds.sizes)) > 1 or not clouds.is_uniform().all():
        raise InputError("PointNet requires clouds of equal size, without weights.")
    return clouds.points.reshape(len(clouds), -1, clouds.dimension)
