"""Selection of the columns of a table that give each point's type and its position in a tissue."""

import re
import unicodedata
import warnings
from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from wasserlearn.data.column_roles import (
    find_columns_by_role,
    find_position_columns,
    get_non_coordinate_mask,
    matches_role,
    resolve_column_indices,
)
from wasserlearn.data.columns import is_constant_within_clouds
from wasserlearn.errors import InputError, format_list, warn_user

POINT_ROLE_OPTIONS = ("type_column", "position_columns")
#: The value of either option that turns its inference off.
NO_COLUMN = "none"
#: The number of types that a model distinguishes.
MAX_TYPE_COUNT = 64
_MISSING_TYPE = re.compile(r"(?i)nan?|n/a|<na>|none")
_INTEGER_AS_FLOAT = re.compile(r"(-?\d+)\.0")  # pandas converts an integer column that has a gap


class PointTable(Protocol):
    """A table with a row for each point."""

    columns: list[str]

    def is_numeric(self, column: str) -> bool:
        """Test whether `column` holds numbers."""

    def get_strings(self, column: str) -> np.ndarray:
        """Return the cells of `column` as strings; "" if a cell is empty."""


class PointRoles(NamedTuple):
    """The names of the type column, if any, and of the position columns."""

    type_column: str | None = None
    position_columns: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        """The position columns, and then the type column."""
        return [*self.position_columns, *filter(None, [self.type_column])]

    @property
    def provenance(self) -> tuple[str, ...]:
        """The clauses that show these roles to the user."""
        clauses = {"types": filter(None, [self.type_column]), "positions": self.position_columns}
        return tuple(
            f"{role} from {names}"
            for role, columns in clauses.items()
            if (names := format_list(columns))
        )


class _TypeNames(dict[object, str]):
    """A cache of the type name of each distinct value."""

    def __missing__(self, value: object) -> str:
        name = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        name = unicodedata.normalize("NFC", name.strip())
        if match := _INTEGER_AS_FLOAT.fullmatch(name):
            name = match[1]
        self[value] = "" if _MISSING_TYPE.fullmatch(name) else name
        return self[value]


def as_type_names(values: np.ndarray) -> np.ndarray:
    """Convert a 1-D array to an object array of shared strings, with "" for a missing value."""
    return np.fromiter(map(_TypeNames().__getitem__, values.tolist()), object, len(values))


def is_turned_off(requested: object) -> bool:
    """Test whether `type_column` or `position_columns` is "none" or ["none"]."""
    return np.ravel(np.asarray(requested, object)).tolist() == [NO_COLUMN]


class PointRoleSelector:
    """Resolves the requested type and position columns of a table, and infers the others.

    Parameters
    ----------
    table : PointTable
    cloud_indices : int ndarray of shape (n_rows,), optional
        Each row's cloud. By default the table is one of several clouds.
    reserved : sequence of str
        Columns that have another role, and so are not inferred.
    option_names : (str, str)
        The names that messages use for the options of the type and of the positions.
    """

    def __init__(
        self,
        table: PointTable,
        cloud_indices: np.ndarray | None = None,
        reserved: Sequence[str] = (),
        option_names: tuple[str, str] = POINT_ROLE_OPTIONS,
    ) -> None:
        self._table, self._cloud_indices = table, cloud_indices
        self._available = [column for column in table.columns if column not in reserved]
        self._type_option, self._position_option = option_names

    def select_roles(
        self, type_column: object, position_columns: Sequence[object] | None
    ) -> PointRoles:
        """Return the roles for these arguments of `read_clouds`.

        Positions are inferred only if there are types, since x and y alone may be a shape.
        """
        type_name = guessed_name = None
        if type_column is None:
            type_name = self._find_named_type_column()
            if type_name is None:
                type_name = guessed_name = self._guess_type_column()
        elif not is_turned_off(type_column):
            (type_name,) = self._resolve_columns([type_column])
        if position_columns is not None:
            return PointRoles(type_name, self._resolve_position_columns(position_columns))
        position_names = self._infer_position_columns() if type_name else ()
        # In 3-D, a text column of another name more likely labels atoms or the parts of a shape.
        is_shape = guessed_name and len(position_names) == 3
        return PointRoles(type_name, () if is_shape else position_names)

    def warn_unused_text(self, used_columns: Collection[str]) -> None:
        """Name the text columns that vary within a cloud and are not among `used_columns`."""
        unused_columns = [
            column
            for column in self._available
            if column not in used_columns
            and not self._table.is_numeric(column)
            and self._varies_within_clouds(column)
        ]
        if unused_columns:
            warn_user(
                f"Column {format_list(unused_columns, 30)} has text that varies within clouds, and "
                f"is not used. To use a column as each point's type, set `{self._type_option}`."
            )

    def _resolve_columns(self, requested: Sequence[object]) -> tuple[str, ...]:
        columns = self._table.columns
        return tuple(columns[index] for index in resolve_column_indices(requested, columns))

    def _varies_within_clouds(self, column: str) -> bool:
        strings = self._table.get_strings(column)
        is_given = strings != ""
        if self._cloud_indices is None:
            return len(set(strings[is_given].tolist())) > 1
        return bool(is_given.any()) and not is_constant_within_clouds(
            strings[is_given], self._cloud_indices[is_given]
        )

    def _has_few_levels(self, column: str) -> bool:
        strings = self._table.get_strings(column)
        return len(set(strings.tolist())) <= min(MAX_TYPE_COUNT, len(strings) / 2)

    def _could_be_type(self, column: str) -> bool:
        """Test the values of a column that is named like a type."""
        if self._cloud_indices is None and matches_role(column, "cell type"):
            return True  # this cloud may have a single type, while the others have several
        is_categorical = not self._table.is_numeric(column) or self._has_few_levels(column)
        return is_categorical and self._varies_within_clouds(column)

    def _find_named_type_column(self) -> str | None:
        named_columns = (name for name in self._available if matches_role(name, "point type"))
        candidates = find_columns_by_role(filter(self._could_be_type, named_columns), "point type")
        if len(candidates) > 1:
            raise InputError(
                f"each of the columns {format_list(candidates)} could be the points' type. Set "
                f"`{self._type_option}` to one of them, or to {NO_COLUMN!r}."
            )
        return next(iter(candidates), None)

    def _guess_type_column(self) -> str | None:
        """Return the only text column that has few distinct values and no other role, if any."""
        has_other_roles = get_non_coordinate_mask(self._available)
        candidates = [
            column
            for column, has_other_role in zip(self._available, has_other_roles, strict=True)
            if not (has_other_role or matches_role(column, "origin", "image"))
            and not self._table.is_numeric(column)
            and self._varies_within_clouds(column)
            and self._has_few_levels(column)
        ]
        if len(candidates) != 1:
            return None
        warn_user(
            f"Column {candidates[0]!r} is assumed to be each point's type. If it is not, set "
            f"`{self._type_option}` to {NO_COLUMN!r}."
        )
        return candidates[0]

    def _resolve_position_columns(self, requested: Sequence[object]) -> tuple[str, ...]:
        if is_turned_off(requested):
            return ()
        columns = () if isinstance(requested, str) else self._resolve_columns(requested)
        if len(columns) not in (2, 3) or len(set(columns)) < len(columns):
            raise InputError(
                f"`{self._position_option}` is {requested!r}, but must list 2 or 3 different "
                f"columns, or be {NO_COLUMN!r}."
            )
        return columns

    def _infer_position_columns(self) -> tuple[str, ...]:
        candidates = find_position_columns(filter(self._table.is_numeric, self._available))
        if len(candidates) > 1:
            raise InputError(
                f"the positions could be {' or '.join(map(format_list, candidates))}. Set "
                f"`{self._position_option}` to one of these sets, or to {NO_COLUMN!r}."
            )
        return next(iter(candidates), ())


def has_tissue_images(
    table: PointTable, type_column: object, position_columns: Sequence[object] | None
) -> bool:
    """Test whether `table` has a column that is named like an image, and has positions."""
    if not find_columns_by_role(table.columns, "image"):
        return False
    with warnings.catch_warnings(action="ignore"):
        roles = PointRoleSelector(table).select_roles(type_column, position_columns)
    return bool(roles.position_columns)


def select_image_column(table: PointTable, sample_column: str | None) -> str | None:
    """Return the column that divides the values of `sample_column` into images, or else that one.

    Positions in different images have different origins, so each image must be a cloud.
    """
    for column in find_columns_by_role(table.columns, "image"):
        if sample_column is None:
            return column
        samples, images = table.get_strings(sample_column), table.get_strings(column)
        pair_count = len(set(zip(samples, images, strict=True)))
        if pair_count == len(set(samples)):
            continue
        if pair_count == len(set(images)):
            return column
        raise InputError(
            f"each {sample_column!r} has several values of {column!r}. If those are separate "
            "images, set `cloud_column` to a column that names each image uniquely. If their "
            f"positions share one origin, set it to {sample_column!r}."
        )
    return sample_column
