"""The role of each column, and its matching across the files of a data set."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import find_position_columns, normalize_name
from wasserlearn.data.concat import PointArrays
from wasserlearn.data.point_roles import NO_COLUMN, PointRoleSelector
from wasserlearn.errors import InputError, format_list, warn_user
from wasserlearn.io.formats import GEOMETRY_FORMATS, SCAN_FORMATS
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.io.tables.array_table import AnyTable
from wasserlearn.io.tables.coordinates import resolve_columns, select_coordinate_columns

XYZ_COLUMNS = ["x", "y", "z"]


class ColumnSchema:
    """The columns of each role: selected on the first table, and matched in the others.

    Parameters
    ----------
    first_table : Table or ArrayTable
    file_format : str
        The format of `first_table`. Geometry and scan formats have default coordinates.
    options : ReadOptions
    reserved, cloud_indices
        As in `select_coordinate_columns`.

    Attributes
    ----------
    feature_names : list of str
        The name of each coordinate. A name or alias that the user gave is retained as given.
    roles : PointRoles
        The type and position columns.
    """

    def __init__(
        self,
        first_table: AnyTable,
        file_format: str,
        options: ReadOptions,
        reserved: Sequence[str] = (),
        cloud_indices: np.ndarray | None = None,
    ) -> None:
        self._first_table = first_table
        self._weight_columns = []  # at most one
        if options.weight_column is not None:
            self._weight_columns = resolve_columns(first_table, [options.weight_column])
        requested = _get_requested_columns(first_table, options)
        explicit_columns = requested or (XYZ_COLUMNS if file_format in GEOMETRY_FORMATS else None)
        is_scan = file_format in SCAN_FORMATS
        reserved = [*reserved, *self._weight_columns]
        reserved += resolve_columns(first_table, explicit_columns or [])
        type_column = options.type_column
        if type_column is None and (is_scan or file_format in GEOMETRY_FORMATS):
            type_column = NO_COLUMN
        selector = PointRoleSelector(first_table, cloud_indices, reserved)
        self.roles = selector.select_roles(type_column, options.position_columns)
        selector.warn_unused_text(self.roles.columns)
        self._coordinate_columns = select_coordinate_columns(
            first_table,
            explicit_columns,
            [*reserved, *self.roles.columns],
            cloud_indices,
            allow_empty=self.roles.type_column is not None,
        )
        if shared := [name for name in self.roles.columns if name in self._coordinate_columns]:
            raise InputError(
                f"column {format_list(shared)} cannot be both a coordinate and a type or a "
                "position. Set `columns` to the other coordinates."
            )
        if not (explicit_columns or is_scan) and options.position_columns is None:
            _warn_about_position_coordinates(self._coordinate_columns)
        if is_scan and not explicit_columns:  # further columns are colors or normals
            self._coordinate_columns = self._coordinate_columns[: len(XYZ_COLUMNS)]
        self._allows_extra_columns = bool(explicit_columns) or is_scan
        given_names = map(str, requested or self._coordinate_columns)
        self.feature_names = [
            column if name.isdecimal() else name
            for name, column in zip(given_names, self._coordinate_columns, strict=True)
        ]

    def extract_arrays(self, table: AnyTable) -> PointArrays:
        """Return the coordinates of the rows of `table`, and their weights, types and positions."""
        type_column, position_columns = self.roles
        columns = self._locate_columns(table)

        def get_matrix(first_columns: Sequence[str]) -> np.ndarray:
            return table.get_matrix([columns[column] for column in first_columns])

        return PointArrays(
            get_matrix(self._coordinate_columns),
            get_matrix(self._weight_columns)[:, 0] if self._weight_columns else None,
            table.get_strings(columns[type_column]) if type_column else None,
            get_matrix(position_columns) if position_columns else None,
        )

    def warn_unused_text(self, table: AnyTable) -> None:
        """Name the unused text columns that vary in `table`, which is one cloud."""
        PointRoleSelector(table).warn_unused_text(self._locate_columns(table).values())

    def annotate_clouds(self, clouds: Clouds, table: AnyTable) -> None:
        """Set the column names and aliases of `clouds`, and append the provenance of `table`."""
        clouds.position_names = self.roles.position_columns or clouds.position_names
        if self._first_table.has_header:
            clouds.feature_names = self.feature_names
        if self._first_table.aliases:
            clouds.feature_aliases = list(map(self._get_alias, self._coordinate_columns))
        clouds.provenance = (*clouds.provenance, *table.provenance, *self.roles.provenance)

    def _get_alias(self, column: str) -> str:
        """Return the alias of a column of the first table, or else its name."""
        aliases = self._first_table.aliases
        return aliases[self._first_table.columns.index(column)] if aliases else column

    def _locate_columns(self, table: AnyTable) -> dict[str, str]:
        """Map each column of the first table that has a role to its name in `table`."""
        required = [*self._coordinate_columns, *self._weight_columns, *self.roles.columns]
        if table.columns == self._first_table.columns:
            return dict(zip(required, required, strict=True))
        matches = self._match_columns(table, required)
        unmatched = [
            column for column, match in zip(required, matches, strict=True) if match is None
        ]
        if missing := [column for column in unmatched if column in self.roles.columns]:
            raise InputError(
                f"it lacks column {format_list(missing)}, which has the types or the positions of "
                "the first file. Add it, or set `type_column` and `position_columns`."
            )
        if not self._allows_extra_columns and table.has_header:
            unmatched += self._find_extra_coordinates(table)
        if unmatched:
            raise InputError(
                f"column {format_list(unmatched)} is not in both this file and the first file. "
                "Set `columns` to those that all the files share."
            )
        return dict(zip(required, cast(list[str], matches), strict=True))

    def _find_extra_coordinates(self, table: AnyTable) -> list[str]:
        """Return the inferred coordinates of `table` that match no column of the first table."""
        with warnings.catch_warnings(action="ignore"), suppress(InputError):
            shared = self._match_columns(table, self._first_table.columns)
            coordinates = select_coordinate_columns(table, None)
            return [column for column in coordinates if column not in shared]
        return []

    def _match_columns(self, table: AnyTable, columns: Sequence[str]) -> list[str | None]:
        """Return the column of `table`, or None, for each of the first table's `columns`."""
        if table.has_header and self._first_table.has_header:
            return self._match_by_name(table, columns)
        return self._match_by_position(table, columns)

    def _match_by_position(self, table: AnyTable, columns: Sequence[str]) -> list[str | None]:
        first_columns = self._first_table.columns
        if len(table.columns) == len(first_columns):
            return [table.columns[first_columns.index(column)] for column in columns]
        if table.has_header or self._first_table.has_header or not self._allows_extra_columns:
            return [None] * len(columns)
        return [column if column in table.columns else None for column in columns]

    def _match_by_name(self, table: AnyTable, columns: Sequence[str]) -> list[str | None]:
        """Match by exact name, then by normalized name, then by alias.

        An FCS channel is named by its marker, and its alias is its detector. The alias counts only
        if one of the two files names no marker, so different markers are never matched.
        """
        by_normalized_name = {normalize_name(column): column for column in table.columns}
        by_alias = dict(zip(table.aliases or table.columns, table.columns, strict=True))
        matches: list[str | None] = []
        for column in columns:
            alias = self._get_alias(column)
            if column in table.columns:
                matches.append(column)
            elif normalize_name(column) in by_normalized_name:
                matches.append(by_normalized_name[normalize_name(column)])
            else:
                candidate = by_alias.get(alias)
                matches.append(candidate if alias in (column, candidate) else None)
        return matches


def _warn_about_position_coordinates(columns: Sequence[str]) -> None:
    """Point out the inferred coordinates that may be positions, if there are others beside them."""
    for position_columns in find_position_columns(columns):
        if len(position_columns) < len(columns):
            warn_user(
                f"Columns {format_list(position_columns)} are used as coordinates like the others. "
                "If they are the positions of cells in a tissue, set `position_columns`."
            )


def _get_requested_columns(table: AnyTable, options: ReadOptions) -> Sequence[object] | None:
    """Return `options.columns`, or else the fitted model's columns if `table` has all of them."""
    if options.columns or not options.fitted_columns:
        return options.columns
    try:
        resolve_columns(table, options.fitted_columns)
    except InputError:
        return None  # the coordinates are inferred, and the model takes them by position
    return options.fitted_columns
