"""Standardization of the coordinates across all clouds."""

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.embedding.normalize import (
    compute_cloud_means,
    is_normalized_shape,
    normalize_clouds,
)
from wasserlearn.errors import warn_user

#: Beyond this ratio of standard deviations, a coordinate contributes about 0.1% or less of a
#: squared distance.
_MAX_STD_RATIO = 30
_MIN_RELATIVE_STD = 1e-12  # a smaller standard deviation is rounding error
_MAX_TRANSFORMED_VALUE = 15  # arcsinh(x / 5) of a cytometer's largest value, 2^22, is 14.3
_MAX_TESTED_POINTS = 100_000


def compute_stds(clouds: Clouds) -> np.ndarray:
    """Return each coordinate's standard deviation, weighting clouds equally; NaN if constant."""
    points = clouds.points
    centered = points - compute_cloud_means(clouds, points).mean(axis=0)
    stds = np.sqrt(compute_cloud_means(clouds, centered**2).mean(axis=0))
    return np.where(stds > _MIN_RELATIVE_STD * np.abs(points).max(axis=0), stds, np.nan)


def allows_auto_scaling(clouds: Clouds, standardize: bool | str, normalize: str | None) -> bool:
    """Test whether `standardize` is "auto" and per-axis scaling would not distort a shape."""
    return standardize == "auto" and not is_normalized_shape(clouds, normalize)


def _exceeds_max_ratio(stds: np.ndarray) -> bool:
    return bool(np.fmax.reduce(stds) > _MAX_STD_RATIO * np.fmin.reduce(stds))


def _has_mixed_units(clouds: Clouds) -> bool:
    """Test whether the scales differ both overall and within clouds.

    A coordinate whose large variance lies only between clouds is signal, not another unit.
    """
    within_stds = compute_stds(normalize_clouds(clouds, "center"))
    return _exceeds_max_ratio(compute_stds(clouds)) and (
        np.isnan(within_stds).any() or _exceeds_max_ratio(within_stds)
    )


def warn_if_already_transformed(clouds: Clouds, cofactor: float | None) -> None:
    """Warn if `cofactor` is set and most coordinates have the range of transformed intensities."""
    if not cofactor:
        return
    limit = _MAX_TRANSFORMED_VALUE * min(cofactor, 1)  # a smaller cofactor implies a smaller unit
    stride = 1 + len(clouds.points) // _MAX_TESTED_POINTS
    is_small = np.abs(clouds.points[::stride]).max(axis=0) < limit
    if 2 * is_small.sum() > clouds.dimension:
        warn_user(
            f"{is_small.sum()} of the {clouds.dimension} coordinates stay within ±{limit:g}, so "
            f"they seem to be transformed already. If they are, omit arcsinh={cofactor:g}."
        )


def compute_scale(clouds: Clouds, standardize: bool | str, normalize: str | None) -> np.ndarray:
    """Return the divisor of each coordinate: its standard deviation, or 1."""
    if standardize == "auto":
        standardize = allows_auto_scaling(clouds, standardize, normalize) and _has_mixed_units(
            clouds
        )
    return np.nan_to_num(compute_stds(clouds), nan=1) if standardize else np.ones(clouds.dimension)
