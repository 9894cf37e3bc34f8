"""Selection of a table's coordinate columns: first by their names, then by their values."""

from collections.abc import Sequence

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import (
    get_non_coordinate_mask,
    normalize_name,
    resolve_column_indices,
    warn_excluded_columns,
)
from wasserlearn.data.columns import is_constant_within_clouds
from wasserlearn.errors import InputError, format_list
from wasserlearn.io.tables.array_table import AnyTable
from wasserlearn.io.tables.table import Table

_AXIS_NAMES = ("x", "y", "z")
_MIN_INDEX_LENGTH = 4
# A shorter named column may be a permutation of consecutive integers by chance.
_MIN_SHUFFLED_INDEX_LENGTH = 20
_INTEGER_SAMPLE_SIZE = 1000  # the values that are tested before a column is sorted


def resolve_columns(table: AnyTable, requested: Sequence[object]) -> list[str]:
    """Return the entries of `table.columns` for the given names, aliases or 1-based positions."""
    indices = resolve_column_indices(requested, table.columns, table.aliases or [])
    return [table.columns[index] for index in indices]


def select_coordinate_columns(
    table: AnyTable,
    requested: Sequence[object] | None,
    reserved: Sequence[str] = (),
    cloud_indices: np.ndarray | None = None,
    allow_empty: bool = False,
) -> list[str]:
    """Return the `requested` columns, or else infer the coordinates.

    The inferred coordinates are the numeric columns that are not an index, a time, a label or the
    like. A warning lists the excluded ones.

    Parameters
    ----------
    table : Table or ArrayTable
    requested : sequence or None
        Names, aliases or 1-based positions.
    reserved : sequence of str
        Columns that have another role, such as the weights.
    cloud_indices : int ndarray of shape (n_rows,), optional
        Each row's cloud, if the table contains several.
    allow_empty : bool, default=False
        Whether a table without any coordinate is valid, as it is if its points have types.
    """
    if requested:
        return resolve_columns(table, requested)
    if cloud_indices is None:
        cloud_indices = np.zeros(len(table), int)
    axis_columns = _find_axis_columns(table.columns)
    coordinates, excluded = [], []
    for column, has_other_role in zip(table.columns, _get_name_exclusions(table), strict=True):
        if column in reserved or not table.is_numeric(column):
            continue
        if has_other_role or (
            column not in axis_columns and _has_index_or_label_values(table, column, cloud_indices)
        ):
            excluded.append(column)
        else:
            coordinates.append(column)
    if not (coordinates or allow_empty):
        raise InputError(
            f"none of the columns {format_list(table.columns)} looks like a coordinate. Set "
            "`columns` to the coordinates."
        )
    warn_excluded_columns(excluded)
    return coordinates


def check_no_label_coordinates(clouds: Clouds) -> None:
    """Raise an InputError if a coordinate is constant within each cloud but varies between clouds.

    Such a column is probably the label. Only the complete set of clouds can reveal this.
    """
    first_points = clouds.points[clouds.offsets[:-1]]
    last_points = clouds.points[clouds.offsets[1:] - 1]
    if not (first_points == last_points).all(axis=0).any():
        return  # the usual case, which needs no pass over the points
    chunk_minima, chunk_maxima = [], []
    for chunk_slice in clouds.get_chunks():
        chunk = clouds[chunk_slice]
        chunk_minima.append(np.minimum.reduceat(chunk.points, chunk.offsets[:-1]))
        chunk_maxima.append(np.maximum.reduceat(chunk.points, chunk.offsets[:-1]))
    minima = np.concatenate(chunk_minima)
    is_constant = (minima == np.concatenate(chunk_maxima)).all(axis=0)
    varies_between_clouds = np.ptp(minima, axis=0) > 0
    names = clouds.feature_names or [str(index + 1) for index in range(clouds.dimension)]
    axis_columns = _find_axis_columns(names)
    label_columns = [
        names[index]
        for index in np.flatnonzero(is_constant & varies_between_clouds)
        if names[index] not in axis_columns
    ]
    if label_columns and not is_constant.all():
        raise InputError(
            f"Column {format_list(label_columns)} is constant in each cloud, like a label. Set "
            "`columns` to the coordinates."
        )


def check_no_label_types(clouds: Clouds) -> None:
    """Raise an InputError if the type is constant within each cloud but varies between clouds."""
    types = clouds.point_types
    if types is None or (types == types[0]).all():
        return
    if is_constant_within_clouds(types, np.repeat(np.arange(len(clouds)), clouds.sizes)):
        raise InputError(
            "The points' type is constant in each cloud, like a label. Set `type_column` to "
            "another column, or to 'none'."
        )


def _find_axis_columns(columns: Sequence[str]) -> list[str]:
    """Return the columns named x, y or z, which are coordinates whatever their values.

    R names a saved index "X", so there must also be a y, and "X" does not count beside "x".
    """
    keys = list(map(normalize_name, columns))
    if "y" not in keys:
        return []
    return [
        column
        for column, key in zip(columns, keys, strict=True)
        if column in _AXIS_NAMES or (key in _AXIS_NAMES and keys.count(key) == 1)
    ]


def _get_name_exclusions(table: AnyTable) -> np.ndarray:
    """Flag the columns whose header or alias denotes something other than a coordinate."""
    is_excluded = np.zeros(len(table.columns), bool)
    if table.has_header:
        for names in (list(map(table.get_header, table.columns)), table.aliases):
            if names:
                is_excluded |= get_non_coordinate_mask(names)
    return is_excluded


def _has_index_or_label_values(table: AnyTable, column: str, cloud_indices: np.ndarray) -> bool:
    """Test whether `column` numbers the rows, or is constant within each cloud of a long table."""
    values = table.get_numbers(column)
    if _is_row_index(values, cloud_indices, table.has_header):
        return True
    # With one cloud, or one row per cloud, constancy within clouds is uninformative.
    is_long_table = (
        isinstance(table, Table) and 0 < cloud_indices.max(initial=0) < len(cloud_indices) - 1
    )
    return is_long_table and is_constant_within_clouds(values, cloud_indices)


def _is_row_index(values: np.ndarray, cloud_indices: np.ndarray, has_header: bool) -> bool:
    """Test for consecutive integers in any order, either over all rows or within each cloud."""
    if has_header and len(values) < _MIN_SHUFFLED_INDEX_LENGTH and (np.diff(values) != 1).any():
        return False
    sample = values[:_INTEGER_SAMPLE_SIZE]
    if len(values) < _MIN_INDEX_LENGTH or not np.isfinite(sample).all() or (sample % 1).any():
        return False
    order = np.lexsort((values, cloud_indices))
    steps_within_clouds = np.diff(values[order])[np.diff(cloud_indices[order]) == 0]
    return any(
        len(steps) >= _MIN_INDEX_LENGTH - 1 and (steps == 1).all()
        for steps in (np.diff(np.sort(values)), steps_within_clouds)
    )
