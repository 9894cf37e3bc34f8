"""Construction of `Clouds` from the rows of a long table, or from other `Clouds`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from wasserlearn.data.clouds import Clouds, ConcatenatedPoints
from wasserlearn.data.columns import is_constant_within_clouds
from wasserlearn.data.disk_arrays import MAX_BYTES_IN_MEMORY, DiskArray, concatenate_arrays
from wasserlearn.errors import InputError

#: The values of a point column for clouds that lack it.
_POINT_COLUMN_DEFAULTS: dict[str, Callable[[Clouds], np.ndarray]] = {
    "weights": lambda clouds: np.ones(len(clouds.points)),
    "source_rows": Clouds.get_source_rows,
    "types": lambda clouds: np.full(len(clouds.points), "", object),
}


class PointArrays(NamedTuple):
    """The arguments of `Clouds` that have a row for each point, for all clouds together."""

    points: np.ndarray
    weights: np.ndarray | None = None
    types: np.ndarray | None = None
    positions: np.ndarray | None = None


def clouds_from_rows(arrays: PointArrays, sizes: np.ndarray, names: Sequence[object]) -> Clouds:
    """Split `arrays` into clouds of consecutive rows, without copying the points."""
    weights, types, positions = (
        None if array is None else np.split(array, np.cumsum(sizes)[:-1]) for array in arrays[1:]
    )
    points = ConcatenatedPoints(arrays.points, sizes)
    return Clouds(points, weights, names, types=types, positions=positions)


def clouds_from_long_table(
    arrays: PointArrays, cloud_indices: np.ndarray, names: Sequence[object]
) -> Clouds:
    """Group the rows of `arrays` into clouds: row r belongs to cloud `cloud_indices[r]`."""
    source_rows = np.argsort(cloud_indices, kind="stable")
    if (np.diff(cloud_indices) < 0).any():
        arrays = PointArrays._make(
            None if array is None else array[source_rows] for array in arrays
        )
    clouds = clouds_from_rows(arrays, np.bincount(cloud_indices), names)
    clouds.source_rows = source_rows
    return clouds


def extract_cloud_metadata(
    columns: Iterable[tuple[str, np.ndarray]], cloud_indices: np.ndarray
) -> dict[str, np.ndarray]:
    """Reduce the string columns that are constant within clouds to one value for each cloud.

    Empty cells are ignored, so a value may be given on a single row of its cloud.
    """
    metadata = {}
    for name, strings in columns:
        is_given = strings != ""
        if is_given.any() and is_constant_within_clouds(strings[is_given], cloud_indices[is_given]):
            metadata[name] = np.full(cloud_indices.max() + 1, "", object)
            metadata[name][cloud_indices[is_given]] = strings[is_given]
    return {name: column.astype(str) for name, column in metadata.items()}


def _concatenate_tables(tables: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Concatenate the columns that all `tables` have."""
    result = {}
    for name, first_column in tables[0].items():
        if all(name in table for table in tables):
            columns = [table[name] for table in tables]
            is_list = isinstance(first_column, list)
            result[name] = list(chain(*columns)) if is_list else concatenate_arrays(columns)
    return result


def _complete_point_table(clouds: Clouds, column_names: set[str]) -> dict[str, Any]:
    missing = column_names - clouds.point_table.keys()
    if required := sorted(missing - _POINT_COLUMN_DEFAULTS.keys()):
        raise InputError(f"Cloud {clouds.names[0]!r} has no {required[0]}, but other clouds do.")
    return clouds.point_table | {name: _POINT_COLUMN_DEFAULTS[name](clouds) for name in missing}


def concatenate_clouds(parts: Sequence[Clouds]) -> Clouds:
    """Concatenate `parts`, which have the same coordinates and metadata columns."""
    if len({part.dimension for part in parts}) > 1:
        # The constructor raises an error that names two clouds of different dimensions.
        Clouds([part[0] for part in parts], names=[part.names[0] for part in parts])
    points = concatenate_arrays([part.points for part in parts])
    clouds = Clouds(
        ConcatenatedPoints(points, np.concatenate([part.sizes for part in parts])),
        names=[name for part in parts for name in part.names],
        feature_names=parts[0].feature_names,
        metadata=_concatenate_tables([part.metadata for part in parts]),
    )
    point_columns = {name for part in parts for name in part.point_table}
    clouds.point_table = _concatenate_tables(
        [_complete_point_table(part, point_columns) for part in parts]
    )
    clouds.cloud_table = _concatenate_tables([part.cloud_table for part in parts])
    clouds.source_names, clouds.preprocessor = parts[0].source_names, parts[0].preprocessor
    clouds.feature_aliases = parts[0].feature_aliases
    clouds.position_names = parts[0].position_names
    clouds.provenance = tuple(dict.fromkeys(chain(*(part.provenance for part in parts))))
    return clouds


def concatenate_out_of_core(parts: Iterable[Clouds]) -> Clouds | None:
    """Concatenate a stream of parts, moving them to a temporary file beyond the memory limit.

    Returns None if `parts` is empty.
    """
    received: list[Clouds] = []
    byte_count, spilled_count, file = 0, 0, None
    for part in parts:
        received.append(part)
        byte_count += part.points.nbytes
        while byte_count > MAX_BYTES_IN_MEMORY and spilled_count < len(received):
            points = received[spilled_count].points
            disk_points = DiskArray.create_temporary(points.shape, points.dtype, file)
            disk_points[:], file = points, disk_points.segments[0].file
            received[spilled_count] = received[spilled_count].with_points(disk_points)
            spilled_count += 1
    return concatenate_clouds(received) if len(received) > 1 else next(iter(received), None)
