"""Lookup and matching of named columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wasserlearn.data.column_roles import normalize_name
from wasserlearn.errors import InputError, format_list


def resolve_column(values: Any, metadata: Mapping[str, np.ndarray]) -> Any:
    """Return the column of `metadata` named by `values` if that is a string, or else `values`."""
    if not isinstance(values, str):
        return values
    if values in metadata:
        return metadata[values]
    for name, column in metadata.items():
        if normalize_name(name) == normalize_name(values):
            return column
    raise InputError(
        f"No column {values!r} has one value for each cloud. These do: "
        f"{format_list(metadata, 30) or 'none'}."
    )


def get_column_names(table: Any) -> list[str] | None:
    """Return the column names of a data frame if all are strings, and None otherwise."""
    names = list(getattr(table, "columns", []))
    return names if names and all(isinstance(name, str) for name in names) else None


def get_coordinate_names(names: Sequence[str] | None, dimension: int) -> list[str]:
    """Return `names`, or x1, x2, ... for coordinates that have none."""
    return [f"x{axis + 1}" for axis in range(dimension)] if names is None else list(names)


def get_column_order(
    names: Sequence[str] | None, expected_names: Sequence[str] | None
) -> list[int] | None:
    """Return the index in `names` of each expected name; None if they agree or either is None."""
    if names is None or expected_names is None or list(names) == list(expected_names):
        return None
    indices = {name: index for index, name in enumerate(names)}
    if missing := [name for name in expected_names if name not in indices]:
        raise InputError(
            f"The new data lack the columns {format_list(missing)}. They have {format_list(names)}."
        )
    return [indices[name] for name in expected_names]


def select_columns(table: Any, expected_names: Sequence[str] | None) -> Any:
    """Select and reorder a data frame's columns. A table without names is returned unchanged."""
    order = get_column_order(get_column_names(table), expected_names)
    return table if order is None else np.asarray(table)[:, order]


def is_constant_within_clouds(values: np.ndarray, cloud_indices: np.ndarray) -> bool:
    """Test whether all rows of each cloud have the same value."""
    cloud_values = np.empty(cloud_indices.max() + 1, values.dtype)
    cloud_values[cloud_indices] = values
    return bool((cloud_values[cloud_indices] == values).all())
