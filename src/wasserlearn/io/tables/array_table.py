"""An adapter that gives a numeric array the column interface of `Table`."""

from collections.abc import Mapping, Sequence

import numpy as np

from wasserlearn.data.point_roles import as_type_names
from wasserlearn.descriptors.meshes import Surface
from wasserlearn.errors import InputError
from wasserlearn.io.tables.table import Table


class ArrayTable:
    """The points of a binary format, such as NPY, FCS or PLY, as a table.

    Parameters
    ----------
    values : ndarray of shape (n_rows, n_columns)
        Real numbers. Their dtype is preserved, and they are not checked for NaN.
    names : sequence of n_columns str, optional
        The column names. By default "1", "2", ...
    aliases : list of n_columns str, optional
        A second name for each column, such as the detector of an FCS channel.
    provenance : sequence of str
        What to tell the user about how the file was read.
    text_columns : mapping from str to ndarray of shape (n_rows,), optional
        Further columns, which are never coordinates.
    """

    #: The mesh that the rows were sampled from, if any.
    surface: Surface | None = None

    def __init__(
        self,
        values: np.ndarray,
        names: Sequence[str] | None = None,
        aliases: list[str] | None = None,
        provenance: Sequence[str] = (),
        text_columns: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        if values.ndim != 2 or values.dtype.kind not in "biuf":
            raise InputError(
                f"the array has shape {values.shape} and dtype {values.dtype}, but a 2-D array of "
                "real numbers is expected."
            )
        self._values = values
        self.aliases = aliases
        self.provenance = list(provenance)
        self.has_header = names is not None
        self.columns = list(names or (str(index + 1) for index in range(values.shape[1])))
        self._column_indices = {column: index for index, column in enumerate(self.columns)}
        self._text_columns = dict(text_columns or {})
        self.columns += self._text_columns

    def __len__(self) -> int:
        return len(self._values)

    def get_header(self, column: str) -> str:
        return column if self.has_header else ""

    def is_numeric(self, column: str) -> bool:
        return column not in self._text_columns

    def get_strings(self, column: str) -> np.ndarray:
        is_numeric = self.is_numeric(column)
        return as_type_names(self.get_numbers(column) if is_numeric else self._text_columns[column])

    def get_numbers(self, column: str) -> np.ndarray:
        return self._values[:, self._get_index(column)]

    def get_matrix(self, columns: Sequence[str]) -> np.ndarray:
        indices = list(map(self._get_index, columns))
        if indices == list(range(self._values.shape[1])):
            return self._values
        return self._values.take(indices, axis=1)

    def _get_index(self, column: str) -> int:
        if not self.is_numeric(column):
            raise InputError(f"{column!r} is not a column of the array 'points'.")
        return self._column_indices[column]


AnyTable = Table | ArrayTable
