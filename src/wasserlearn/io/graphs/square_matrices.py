"""Detection of distance and adjacency matrices in tables and in PHYLIP files."""

import re
from typing import NamedTuple

import numpy as np

from wasserlearn.data.column_roles import find_endpoint_columns, normalize_name
from wasserlearn.errors import InputError, format_list
from wasserlearn.io.tables.table import Table

_MIN_INFERRED_SIZE = 3  # a smaller table is not recognized as a matrix by its content
_DUPLICATE_ROW_RTOL = 1e-3  # allows for the rounding of printed distances


class NamedMatrix(NamedTuple):
    """An `(n, n)` matrix, and the `n` names of its rows and columns."""

    matrix: np.ndarray
    names: list[str]


def is_square_with_zero_diagonal(matrix: np.ndarray) -> bool:
    """Test whether `matrix` looks like distances or adjacencies rather than coordinates."""
    row_count, column_count = matrix.shape
    return row_count == column_count >= _MIN_INFERRED_SIZE and not matrix.diagonal().any()


def infer_matrix_kind(matrix: np.ndarray) -> str:
    """Return "distances" or, for a binary adjacency matrix, "graph"."""
    # In a metric, two items at distance 0 have equal rows. Otherwise a 0 means "no edge".
    first_zero_indices = (matrix == 0).argmax(axis=1)
    is_metric = np.allclose(matrix, matrix[first_zero_indices], rtol=_DUPLICATE_ROW_RTOL, atol=0)
    if matrix.diagonal().any() or not (is_metric or np.isin(matrix, (0, 1)).all()):
        raise InputError(
            "the matrix is square, but its diagonal or its zeros are inconsistent with distances. "
            "Set `kind` to graph if it is an adjacency matrix, or else to distances or points."
        )
    return "distances" if is_metric else "graph"


def extract_square_matrix(table: Table, required: bool) -> NamedMatrix | None:
    """Return the square matrix in `table`, or None if it has none and none is `required`."""
    return _extract_by_row_names(table) or _extract_by_shape(table, required)


def _extract_by_row_names(table: Table) -> NamedMatrix | None:
    """Find a column whose cells mostly name other columns, and order those like the rows."""
    column_keys = set(map(normalize_name, table.columns))
    if not table.has_header or len(table) > 2 * len(column_keys):
        return None
    for name_column in table.columns:
        is_numeric = table.is_numeric(name_column)
        if is_numeric and not table.is_saved_index(name_column):
            continue
        names = table.get_strings(name_column).tolist()
        match_count = len(column_keys & set(map(normalize_name, names)))
        if not 2 * match_count > len(names) >= _MIN_INFERRED_SIZE:
            continue
        if not is_numeric and len(set(names)) < len(table.columns) - 1:
            unmatched = [
                column for column in table.columns if column != name_column and column not in names
            ]
            if any(map(table.is_numeric, unmatched)):
                raise InputError(f"the matrix has no row for column {format_list(unmatched)}.")
        return NamedMatrix(table.get_matrix(list(map(table.resolve_column, names))), names)
    return None


def _extract_by_shape(table: Table, required: bool) -> NamedMatrix | None:
    """Accept n rows of n numeric columns, which may follow one column of names."""
    row_count = len(table)
    name_column_count = len(table.columns) - row_count
    value_columns = table.columns[-row_count:]
    if name_column_count not in (0, 1) or not all(map(table.is_numeric, value_columns)):
        if required:
            raise InputError(
                f"the table has {row_count} rows and {len(table.columns)} columns, which do not "
                "form a square matrix of numbers."
            )
        return None
    if not required and (find_endpoint_columns(table.columns) or row_count < _MIN_INFERRED_SIZE):
        return None
    matrix = table.get_matrix(value_columns)
    if not required and not is_square_with_zero_diagonal(matrix):
        return None
    names = table.get_strings(table.columns[0]).tolist() if name_column_count else value_columns
    return NamedMatrix(matrix, names)


def parse_phylip(text: str) -> NamedMatrix | None:
    """Parse a PHYLIP distance matrix, or return None if `text` is not one.

    The item count is followed by each item's name and row. The rows form a square matrix, or a
    lower triangle with or without the diagonal.
    """
    header = re.match(r"\s*([1-9]\d{0,5})[ \t]*\n\s*[^\s,;]", text)
    if not header or int(header[1]) == 1:
        return None
    size = int(header[1])
    tokens = text.split()[1:]
    for row_lengths in (np.full(size, size), np.arange(size), np.arange(size) + 1):
        if len(tokens) != size + row_lengths.sum():
            continue
        name_indices = np.cumsum(np.append(0, row_lengths[:-1] + 1))
        matrix = np.zeros((size, size))
        try:
            for row, (name_index, length) in enumerate(zip(name_indices, row_lengths, strict=True)):
                matrix[row, :length] = tokens[name_index + 1 : name_index + 1 + length]
        except ValueError as error:
            raise InputError(
                f"the file looks like a PHYLIP distance matrix, but has an invalid entry: {error}"
            ) from error
        if not matrix.diagonal().any():
            is_triangular = row_lengths[0] < size
            names = [tokens[index] for index in name_indices]
            return NamedMatrix(matrix + matrix.T if is_triangular else matrix, names)
    return None
