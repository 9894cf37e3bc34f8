"""Tables with one row for each named item, such as clinical data, labels or masses."""

import numpy as np

from wasserlearn.data.column_roles import find_columns_by_role, matches_role
from wasserlearn.errors import InputError, format_list
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.formats import TABLE_FORMATS
from wasserlearn.io.sources import open_source, select_single_file
from wasserlearn.io.tables.name_matching import NameIndex
from wasserlearn.io.tables.table import Table

_MISSING_VALUE_MARKERS = ("NA", "NAN", "N/A", "#N/A", "<NA>")


class SampleTable:
    """A table whose rows are matched to items by name.

    Parameters
    ----------
    path : path-like
        The table, or a directory or archive that contains one table.
    names : list of str
        The names of the items.
    name_column : str or int, optional
        The name or 1-based position of the column that identifies the items. Inferred by default.

    Attributes
    ----------
    table : Table
    columns : dict of str to object ndarray of shape (n_rows,)
        The strings of each column.
    name_column : str
    item_indices : int ndarray of shape (n_rows,)
        Each row's index in `names`, or -1 if it matches none.
    ambiguous_names : list of str
        As in `NameIndex`.
    """

    def __init__(self, path: PathLike, names: list[str], name_column: object = None) -> None:
        with open_source(path) as files:
            content = select_single_file(path, files, TABLE_FORMATS).read_bytes()
        name_index = NameIndex(names)
        self.ambiguous_names = name_index.ambiguous_names
        self._item_count = len(names)
        # Such a table may have no numeric column, so its header is detected from the names. It is
        # then parsed again, which aligns a header from R that is one cell short.
        matches = self._load_table(Table(content, has_header=False), name_index)
        if _starts_with_header(self.columns, matches):
            matches = self._load_table(Table(content, has_header=True), name_index)
        if name_column is None:
            self.name_column = self._infer_name_column(matches)
        else:
            self.name_column = self.table.resolve_column(name_column)
        self.item_indices = matches[self.name_column]

    @property
    def row_names(self) -> np.ndarray:
        """The strings of the name column."""
        return self.columns[self.name_column]

    @property
    def value_columns(self) -> list[str]:
        """The columns other than the name column and a saved index."""
        return [
            column
            for column in self.columns
            if column != self.name_column and not self.table.is_saved_index(column)
        ]

    def align_column(self, column: str) -> tuple[np.ndarray, list[str]]:
        """Reorder `column` from the order of the rows to that of the items.

        Returns
        -------
        values : str ndarray of shape (n_items,)
            Each item's last non-empty value, or "" if it has none.
        conflicting_names : list of str
            The names in the rows that contradict an earlier row of the same item.
        """
        values = np.full(self._item_count, "", object)
        conflicting_names = []
        for name, item_index, value in zip(
            self.row_names, self.item_indices, self.columns[column], strict=True
        ):
            if item_index >= 0 and value:
                if values[item_index] not in ("", value):
                    conflicting_names.append(name)
                values[item_index] = value
        return values.astype(str), conflicting_names

    def _load_table(self, table: Table, name_index: NameIndex) -> dict[str, np.ndarray]:
        """Set `table` and `columns`, and return the item indices that each column matches."""
        self.table = table
        self.columns = {column: table.get_strings(column) for column in table.columns}
        return {column: name_index.find_indices(cells) for column, cells in self.columns.items()}

    def _infer_name_column(self, matches: dict[str, np.ndarray]) -> str:
        """Return the column that matches the most items, preferring a header such as "name"."""
        match_counts = {column: _count_items(indices) for column, indices in matches.items()}
        name_like_columns = find_columns_by_role(matches, "name")
        candidates = [column for column in name_like_columns if match_counts[column]] or [
            column
            for column in matches
            # Row numbers match items that are named by number, and would assign the wrong rows.
            if match_counts[column] and not (name_like_columns and self._has_row_numbers(column))
        ]
        if not candidates:
            return (name_like_columns or list(matches))[0]
        if self.table.has_header:
            candidates = [
                column for column in candidates if not matches_role(column, "label", "mass")
            ] or candidates
        best_column = max(candidates, key=match_counts.__getitem__)
        # An alternative has unique values, and assigns over half as many items differently.
        alternatives = [
            column
            for column in candidates
            if (matches[column] != matches[best_column]).any()
            and 2 * match_counts[column] > match_counts[best_column]
            and len(set(self.columns[column])) == len(self.table) > 2
        ]
        if alternatives:
            raise InputError(
                f"any of the columns {format_list([best_column, *alternatives])} could contain "
                "the names. Give the correct one the header 'name'."
            )
        return best_column

    def _has_row_numbers(self, column: str) -> bool:
        """Test for a numeric saved index. R renames one to "X" when it reads and saves a file."""
        is_index = self.table.is_saved_index(column) or column == "X"
        return is_index and self.table.is_numeric(column)


def is_missing_marker(strings: np.ndarray) -> np.ndarray:
    """Flag the strings such as "NA" or "n/a" that denote a missing value."""
    return np.isin(np.char.upper(strings.astype(str)), _MISSING_VALUE_MARKERS)


def clear_missing_markers(strings: np.ndarray) -> np.ndarray:
    """Replace each string that denotes a missing value with ""."""
    return np.where(is_missing_marker(strings), "", strings)


def _count_items(item_indices: np.ndarray) -> int:
    """Count the distinct item indices other than -1."""
    return len(set(item_indices.tolist()) - {-1})


def _starts_with_header(columns: dict[str, np.ndarray], matches: dict[str, np.ndarray]) -> bool:
    """Test whether the first row is a header: it matches no item, and its cells do not recur.

    A single such cell suffices if it is a typical header, such as "name" or "label".
    """
    for column, cells in columns.items():
        is_typical_header = matches_role(cells[0], "name", "label", "mass")
        if is_typical_header and matches[column][0] < 0 and cells[0] not in cells[1:]:
            return True
    best_matches = max(matches.values(), key=_count_items)
    has_recurring_cell = any(cells[0] and cells[0] in set(cells[1:]) for cells in columns.values())
    return best_matches[0] < 0 and not has_recurring_cell
