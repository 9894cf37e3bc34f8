"""Reading of the items' metadata and masses from a table with one row for each item."""

import numpy as np

from wasserlearn.data.column_roles import find_columns_by_role
from wasserlearn.errors import InputError, format_list, warn_user
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.error_context import prefix_errors
from wasserlearn.io.tables.sample_table import SampleTable, clear_missing_markers


def read_metadata(
    path: PathLike, names: list[str], name_column: object = None
) -> dict[str, np.ndarray]:
    """Return each column of the table as strings in the order of `names`, with "" if missing."""
    with prefix_errors(path):
        samples = SampleTable(path, names, name_column)
        is_unmatched = samples.item_indices < 0
        if is_unmatched.all():
            raise InputError(
                f"the names in the table, such as {format_list(samples.row_names, 3)}, match none "
                f"of {format_list(names, 3)}. Fix the names, or set `name_column`."
            )
    unknown_names = samples.row_names[is_unmatched & (samples.row_names != "")]
    if len(unknown_names):
        warn_user(
            f"The metadata has rows for {format_list(unknown_names)}, which match no item. Those "
            "rows are ignored.",
            redacted="The metadata has rows that match no item. Those rows are ignored.",
        )
    metadata = {}
    conflicting_columns = []
    for column in samples.value_columns:
        values, conflicting_names = samples.align_column(column)
        if conflicting_names:
            conflicting_columns.append(column)
        else:
            metadata[column] = clear_missing_markers(values)
    if conflicting_columns:
        warn_user(
            f"Column {format_list(conflicting_columns)} assigns two different values to some "
            "items, and is ignored."
        )
    return metadata


def read_masses(path: PathLike, names: list[str]) -> np.ndarray:
    """Return the mass of each of `names`, from a table of names and masses."""
    with prefix_errors(path):
        samples = SampleTable(path, names)
        candidates = find_columns_by_role(samples.value_columns, "mass") or [
            column for column in samples.value_columns if samples.table.is_numeric(column)
        ]
        if len(candidates) != 1:
            raise InputError(
                "exactly one column must contain the masses, but the candidates are: "
                f"{format_list(candidates) or 'none'}. Give that column the header 'mass'."
            )
        is_matched = samples.item_indices >= 0
        item_indices = samples.item_indices[is_matched]
        row_counts = np.bincount(item_indices, minlength=len(names))
        if (row_counts > 1).any():
            duplicates = format_list(np.array(names)[row_counts > 1])
            raise InputError(f"the table has several rows for {duplicates}. Keep one for each.")
        masses = np.empty(len(names))
        masses[item_indices] = samples.table.get_numbers(candidates[0])[is_matched]
        if (row_counts == 0).any():
            missing_names = format_list(np.array(names)[row_counts == 0])
            raise InputError(f"the table has no mass for {missing_names}. Add a row for each.")
    return masses
