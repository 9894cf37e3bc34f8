"""Conversion between `Clouds` and NPZ files, both a study's chunks and the user's own."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from wasserlearn.data.clouds import Clouds, ConcatenatedPoints
from wasserlearn.data.concat import concatenate_clouds
from wasserlearn.data.state import add_prefix, get_substate
from wasserlearn.descriptors.items import (
    get_preprocessor_state,
    get_topology_state,
    restore_preprocessor,
    restore_topologies,
)
from wasserlearn.descriptors.kinds.registry import KINDS
from wasserlearn.errors import InputError
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.store.arrays import load_versioned, save_arrays
from wasserlearn.io.store.format_2 import migrate_clouds

#: The point columns that the documented format stores without the prefix "point_table".
_UNPREFIXED_POINT_COLUMNS = ("weights", "source_rows")
_FIELD_NAMES = (
    "points", "sizes", "weights", "source_rows", "names", "feature_names", "position_names"
)  # fmt: skip
_RESERVED_PREFIXES = tuple(
    f"{prefix}." for prefix in ("point_table", "point_levels", "cloud_table", "cells", *KINDS)
)


def clouds_to_arrays(clouds: Clouds) -> dict[str, Any]:
    """Return the arrays from which `clouds_from_arrays` rebuilds `clouds`."""
    point_table, cloud_table = dict(clouds.point_table), dict(clouds.cloud_table)
    cloud_table.pop("topologies", None)  # ragged, so stored field by field
    levels = {}
    for name, column in clouds.point_table.items():
        if column.dtype == object:  # a string for each point would take tens of bytes
            point_table[name], column_levels = pd.factorize(column)
            levels[name] = column_levels.astype(str)
    return {
        "points": clouds.points,
        "sizes": clouds.sizes,
        "names": clouds.names,
        "feature_names": clouds.feature_names,
        "position_names": clouds.position_names or None,
        "provenance": "\n".join(clouds.provenance),
        **{name: point_table.pop(name, None) for name in _UNPREFIXED_POINT_COLUMNS},
        **add_prefix("point_table", point_table),
        **add_prefix("point_levels", levels),
        **add_prefix("cloud_table", cloud_table),
        **add_prefix("metadata", clouds.metadata),
        **get_preprocessor_state(clouds.preprocessor),
        **get_topology_state(clouds),
    }


def load_cloud_arrays(path: Any, on_disk: Callable[[str], bool]) -> dict[str, Any]:
    """Read an NPZ file of clouds, migrated to the current format."""
    version, arrays = load_versioned(path, on_disk=on_disk)
    return migrate_clouds(arrays) if version < 3 else arrays


def clouds_from_arrays(arrays: dict[str, Any]) -> Clouds:
    """Build clouds from `points`, of shape (n, m, d) or concatenated with `sizes`.

    Without `points`, each array is one cloud. Any other array with one value for each cloud
    becomes a metadata column.
    """
    if "points" not in arrays:
        if len(arrays) == 1 and (points := next(iter(arrays.values()))).ndim == 3:
            return Clouds(points)
        if any(array.ndim != 2 for array in arrays.values()):
            raise InputError(f"There is no array named 'points' among {list(arrays)}.")
        return Clouds(list(arrays.values()), names=list(arrays))
    fields: list[Any] = [arrays.get(name) for name in _FIELD_NAMES]
    points, sizes, weights, source_rows, names, feature_names, position_names = fields
    cloud_count = len(points if sizes is None else sizes)
    if sizes is not None:
        if sizes.dtype.kind not in "iu" or sizes.sum() != len(points):
            raise InputError(f"'sizes' must be integers that add up to {len(points)} points.")
        points = ConcatenatedPoints(points, sizes.astype(int))
        weights = None if weights is None else np.split(weights, np.cumsum(sizes)[:-1])
    metadata = {
        name.removeprefix("metadata."): _to_strings(array)
        for name, array in _get_other_arrays(arrays).items()
        if array.shape == (cloud_count,)
    }
    names = None if names is None else _to_strings(names)
    clouds = Clouds(points, weights, names, feature_names, metadata)
    clouds.point_table |= get_substate("point_table", arrays)
    for name, levels in get_substate("point_levels", arrays).items():
        clouds.point_table[name] = levels.astype(object)[clouds.point_table[name]]
    clouds.position_names = () if position_names is None else tuple(position_names.tolist())
    clouds.cloud_table |= get_substate("cloud_table", arrays)
    clouds.source_rows, clouds.preprocessor = source_rows, restore_preprocessor(arrays)
    clouds.topologies = restore_topologies(arrays)
    clouds.provenance = tuple(str(arrays.get("provenance", "")).splitlines())
    return clouds


def _get_other_arrays(arrays: dict[str, Any]) -> dict[str, Any]:
    """Return the arrays whose names have no meaning in the format."""
    return {
        name: array
        for name, array in arrays.items()
        if name not in _FIELD_NAMES and not name.startswith(_RESERVED_PREFIXES)
    }


def get_point_arrays(arrays: dict[str, Any], cloud_count: int) -> dict[str, np.ndarray]:
    """Return the other arrays that have a value for each point, flattened."""
    if "points" not in arrays:
        return {}
    return {
        name: array.ravel()
        for name, array in _get_other_arrays(arrays).items()
        if array.shape == arrays["points"].shape[:-1] != (cloud_count,)
    }


def _to_strings(array: np.ndarray) -> np.ndarray:
    """Convert values to strings; NaN becomes the empty string."""
    if array.dtype.kind == "f":
        return np.where(np.isnan(array), "", array.astype(str))
    return np.char.decode(array) if array.dtype.kind == "S" else array.astype(str)


def save_clouds(path: PathLike, clouds: Clouds | None, notes: list[str]) -> None:
    """Write one chunk of clouds, which may be empty, with the warnings from reading it."""
    save_arrays(path, **(clouds_to_arrays(clouds) | {"notes": "\n".join(notes)} if clouds else {}))


def load_clouds(paths: Iterable[PathLike]) -> Clouds | None:
    """Concatenate the chunks at `paths`, leaving their points on disk. None if all are empty."""
    chunks = (load_cloud_arrays(path, ("points", "source_rows").__contains__) for path in paths)
    parts = [clouds_from_arrays(arrays) for arrays in chunks if arrays]
    return concatenate_clouds(parts) if len(parts) > 1 else next(iter(parts), None)


def load_notes(paths: Iterable[PathLike]) -> list[str]:
    """Return the distinct warnings stored in the chunks at `paths`."""
    notes = (str(load_versioned(path, ["notes"])[1].get("notes", "")) for path in paths)
    return list(dict.fromkeys(line for text in notes for line in text.splitlines()))
