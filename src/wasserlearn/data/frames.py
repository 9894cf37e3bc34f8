"""Extraction of the coordinates, types and positions of clouds that are data frames."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wasserlearn.data.columns import get_column_names, get_column_order, select_columns
from wasserlearn.data.point_roles import (
    NO_COLUMN,
    PointRoles,
    PointRoleSelector,
    as_type_names,
)
from wasserlearn.errors import InputError, format_list, warn_user

_TYPE_SAMPLE_SIZE = 200  # the cells on which a column's type is inferred


class FrameTable:
    """The rows of consecutive data frames as one `PointTable`, with the columns of the first."""

    def __init__(self, frames: Sequence[Any]) -> None:
        self._frames = frames
        self._labels = {str(label): label for label in frames[0].columns}
        self.columns = list(self._labels)

    def __len__(self) -> int:
        return sum(map(len, self._frames))

    def get_series(self, column: str) -> Any:
        """Return a column of the first frame."""
        return self._frames[0][self._labels[column]]

    def is_numeric(self, column: str) -> bool:
        """Test whether most values are numbers; a corrupt coordinate must not count as text."""
        series = self.get_series(column)
        if str(series.dtype) == "category":
            return False
        sample = np.asarray(series[:_TYPE_SAMPLE_SIZE])
        if sample.dtype.kind in "biufc":
            return True
        strings = list(filter(None, as_type_names(sample)))
        return 2 * sum(map(_is_float, strings)) > len(strings)

    def get_strings(self, column: str) -> np.ndarray:
        """Return `column` as strings, with "" for a missing value and in a frame that lacks it."""
        label = self._labels[column]
        values = (
            np.asarray(frame[label]) if label in frame.columns else np.full(len(frame), "")
            for frame in self._frames
        )
        return np.concatenate(list(map(as_type_names, values)))


def _is_float(string: str) -> bool:
    try:
        float(string)
    except ValueError:
        return False
    return True


class FrameContents(NamedTuple):
    """The arguments of `Clouds`, with an array for each cloud in place of a column name."""

    points: list[Any]
    feature_names: Sequence[str] | None
    types: Any
    positions: Any
    roles: PointRoles = PointRoles()


def split_frames(
    clouds: list[Any], feature_names: Sequence[str] | None, types: Any, positions: Any
) -> FrameContents:
    """Select the columns of data frames by the names in the first. Other clouds are unchanged.

    The arguments are those of `Clouds`. `feature_names` either reorders or renames the coordinates.
    """
    type_column, types = _separate_names(types)
    position_columns, positions = _separate_names(positions)
    if not clouds or not get_column_names(clouds[0]):
        if {str(type_column), str(position_columns)} - {str(None), NO_COLUMN}:
            raise InputError("types and positions can be column names only for data frames.")
        return FrameContents(clouds, feature_names, types, positions)

    names = list(clouds[0].columns)
    if len(set(names)) < len(names):  # such columns cannot be selected by name
        points = [select_columns(cloud, names) for cloud in clouds]
        return FrameContents(
            points, names if feature_names is None else feature_names, types, positions
        )

    frames = list(filter(get_column_names, clouds))
    table = FrameTable(frames)
    cloud_indices = np.repeat(np.arange(len(frames)), list(map(len, frames)))
    selector = PointRoleSelector(table, cloud_indices, option_names=("types", "positions"))
    roles = selector.select_roles(type_column, position_columns)
    other_columns = [name for name in table.columns if name not in roles.columns]
    columns = list(filter(table.is_numeric, other_columns))
    if text_columns := [name for name in other_columns if name not in columns]:
        warn_user(
            f"Column {format_list(text_columns, 30)} has text, and is not used. To use a column as "
            "each point's type, set `types`."
        )
    _warn_about_extra_columns(frames, table.columns)
    if feature_names is None:
        feature_names = columns
    elif set(feature_names) == set(columns):
        columns = list(feature_names)

    if roles.type_column:
        types = [_select_values(cloud, [roles.type_column])[:, 0] for cloud in clouds]
    if roles.position_columns:
        positions = [_select_values(cloud, roles.position_columns) for cloud in clouds]
    points = [
        _select_values(cloud, columns) if get_column_names(cloud) else cloud for cloud in clouds
    ]
    return FrameContents(points, feature_names, types, positions, roles)


def _separate_names(argument: Any) -> tuple[Any, Any]:
    """Return `argument` as (column names, None), or as ("none", arrays) if it holds arrays."""
    is_names = argument is None or all(isinstance(entry, str) for entry in argument)
    return (argument, None) if is_names else (NO_COLUMN, argument)


def _select_values(frame: Any, columns: Sequence[str]) -> np.ndarray:
    get_column_order(get_column_names(frame) or [], columns)  # raises if a column is missing
    return np.asarray(frame[list(columns)]) if columns else np.empty((len(frame), 0))


def _warn_about_extra_columns(frames: Sequence[Any], first_columns: Sequence[str]) -> None:
    extra_columns = {column for frame in frames for column in frame.columns} - set(first_columns)
    if extra_columns:
        warn_user(
            f"Column {format_list(sorted(extra_columns))} is not used, because the first data "
            "frame lacks it."
        )
