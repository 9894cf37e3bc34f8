"""The block of surface histograms, for shapes in a fixed pose."""

from typing import Self

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.embedding.alignment.histograms import BINS_PER_AXIS, OrientedCloud
from wasserlearn.embedding.blocks.base import Block
from wasserlearn.embedding.normalize import is_normalized_shape
from wasserlearn.embedding.pose import PoseNormalizer
from wasserlearn.errors import InputError

_MIN_POINTS = 256  # with fewer, the neighborhood that defines a normal spans much of the shape


class SurfaceBlock(Block):
    """The two histograms of `OrientedCloud.compute_histograms`, along the coordinate axes.

    LOT measures how far mass moves, and is insensitive to the thin parts and surface orientations
    that distinguish shapes. These histograms capture both.

    Parameters
    ----------
    normalize, surface
        As for `CloudEmbedding`. They determine whether blocks="auto" selects this block.
    """

    view_count = 2
    linear_transform = None  # a linear term adds nothing to the graph kernel
    input_columns = "coordinates"

    def __init__(self, normalize: str | None = None, surface: bool = True) -> None:
        self.normalize = normalize
        self.surface = surface

    def is_applicable(self, pose_normalizer: PoseNormalizer) -> bool:
        return pose_normalizer.uses_coordinates_

    def is_default(self, sample: Clouds, pose_normalizer: PoseNormalizer) -> bool:
        # The histograms ignore position and size, so `normalize` must declare both irrelevant.
        return bool(
            self.surface
            and pose_normalizer.invariance_ == "fixed"
            and is_normalized_shape(sample, self.normalize)
            and np.median(sample.sizes) >= _MIN_POINTS
        )

    def fit(self, sample: Clouds) -> Self:
        if sample.dimension not in (2, 3):
            raise InputError(f"The surface block is for 2-D and 3-D, not {sample.dimension}-D.")
        return self

    def transform(self, clouds: Clouds) -> np.ndarray:
        frame = np.eye(clouds.dimension)
        return np.array(
            [
                OrientedCloud.from_points(points, weights).compute_histograms(frame)
                for points, weights in map(clouds.get_weighted_points, range(len(clouds)))
            ]
        )

    def get_feature_names_out(self, input_features: list[str]) -> list[str]:
        return [
            f"{histogram} cell {bin_index} facing {axis}"
            for histogram in ("true", "boxed")
            for bin_index in range(BINS_PER_AXIS ** len(input_features))
            for axis in input_features
        ]
