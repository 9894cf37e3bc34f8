"""The pose that an embedding assumed, and the rotations that it applied."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wasserlearn.data.clouds import Clouds
from wasserlearn.embedding.cloud_embedding import CloudEmbedding


class PoseSummary(NamedTuple):
    """The invariance with which shapes were compared.

    Attributes
    ----------
    pose : {"fixed", "any", "bent"}
    is_inferred : bool
        Whether it was inferred from the shapes' alignment.
    adds_descriptors : bool
        Whether isometry-invariant descriptors were used in addition to the coordinates.
    """

    pose: str
    is_inferred: bool
    adds_descriptors: bool


def summarize_pose(embedding: CloudEmbedding) -> PoseSummary | None:
    """Return None for items without a pose, such as graphs and clouds that are not shapes."""
    normalizer = embedding.pose_normalizer_
    is_default = embedding.pose == "auto" and embedding.pose_ == "fixed"
    if not normalizer.kind.has_pose or (is_default and not normalizer.is_inferred_):
        return None
    adds_descriptors = normalizer.uses_coordinates_ and normalizer.uses_descriptors
    return PoseSummary(embedding.pose_, normalizer.is_inferred_, adds_descriptors)


def has_shape_coordinates(embedding: CloudEmbedding) -> bool:
    """Return whether a mean cloud of this embedding can be drawn as a shape."""
    return embedding.pose_normalizer_.is_spatial and embedding.pose_normalizer_.uses_coordinates_


def build_rotation_tables(embedding: CloudEmbedding, clouds: Clouds) -> dict[str, pd.DataFrame]:
    """Return the table `rotations`, with each matrix in row-major order, if shapes are aligned."""
    if not embedding.pose_normalizer_.uses_alignment_:
        return {}
    rotations = embedding.rotations(clouds)
    columns = {"name": clouds.names, "mirrored": np.linalg.det(rotations) < 0}
    for row, column in np.ndindex(rotations.shape[1:]):
        columns[f"r{row + 1}{column + 1}"] = rotations[:, row, column]
    return {"rotations": pd.DataFrame(columns)}
