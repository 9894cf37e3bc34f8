"""A delimited text file or a worksheet, with typed access to its columns."""

import io
import re
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wasserlearn.data.column_roles import matches_role, normalize_name, resolve_column_indices
from wasserlearn.errors import InputError
from wasserlearn.io.results import unescape_formula
from wasserlearn.io.tables.delimited import (
    decode_text,
    detect_header,
    is_number,
    sample_table_rows,
    strip_leading_comments,
)
from wasserlearn.io.tables.excel import XLSX_SIGNATURE, convert_first_sheet_to_csv

_PLAIN_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_AMBIGUOUS_COMMA_NUMBER = r"[+-]?[1-9]\d{0,2},\d{3}"  # 1,234 is either 1234 or 1.234
_NUMBER_FORMATTING = r"[\s%$€£'()]"
_TYPE_SAMPLE_SIZE = 200  # the cells on which a column's type is inferred
_TOTAL_ROW_NAMES = ("total", "totals", "grandtotal", "sum")


class Table:
    """A table whose columns can be read as strings or as numbers.

    The layout is inferred from the first rows. The other rows are parsed on first access.

    Parameters
    ----------
    content : bytes or str
        Delimited text, or the bytes of an XLSX workbook.
    has_header : bool, optional
        Whether the first row is a header. Inferred by default, which requires a numeric column.

    Attributes
    ----------
    columns : list of str
        The column names: header cells, or "#3" for an empty third cell, or "1", "2", ... if there
        is no header. Empty columns are omitted.
    first_row : list of str
        The cells of the first row, whether or not it is a header.
    provenance : list of str
        What to tell the user about how the file was read.
    """

    # Only an `ArrayTable` can have these.
    aliases: None = None
    surface: None = None

    def __init__(self, content: bytes | str, has_header: bool | None = None) -> None:
        self.provenance: list[str] = []
        if isinstance(content, bytes) and content.startswith(XLSX_SIGNATURE):
            text, sheet_name = convert_first_sheet_to_csv(content)
            self._delimiter = ","
            self.provenance.append(f"sheet {sheet_name!r}")
        else:
            text = decode_text(content) if isinstance(content, bytes) else content
            text, self._delimiter = strip_leading_comments(text)
        sample = sample_table_rows(text, self._delimiter)
        rows = [row.cells for row in sample]
        self._utf8_content = text.encode()
        self._column_count = max(map(len, rows))
        self.has_header = detect_header(rows) if has_header is None else has_header
        self.first_row = self._align_first_row(rows)
        data_rows = sample[1:] if self.has_header else sample
        if not data_rows:
            raise InputError("the table has a header but no data rows.")
        self._skipped_line_count = data_rows[0].line_index
        self._column_indices = self._index_columns(rows)
        self.columns = list(self._column_indices)

    def _align_first_row(self, rows: list[list[str]]) -> list[str]:
        """Pad the first row to the table's width, and remove a header's comment marker."""
        first_row = rows[0] + [""] * (self._column_count - len(rows[0]))
        if self.has_header:
            if len(rows) > 1 and len(rows[0]) + 1 == len(rows[1]) and rows[1][-1]:
                first_row = ["", *rows[0]]  # R writes no header cell for its row names
            first_row[0] = re.sub(r"^#(?=.)", "", first_row[0])
        return first_row

    def _index_columns(self, rows: list[list[str]]) -> dict[str, int]:
        """Map the name of each column that is not empty in `rows` to its 0-based index."""
        column_indices = {}
        for index, cell in enumerate(self.first_row):
            if not cell and not any(index < len(row) and row[index] for row in rows):
                continue
            name = (
                (unescape_formula(cell) or f"#{index + 1}") if self.has_header else str(index + 1)
            )
            if name in column_indices:
                raise InputError(f"two columns are named {name!r}. Rename one.")
            column_indices[name] = index
        return column_indices

    def _parse_rows(self, **read_csv_options: Any) -> pd.DataFrame:
        """Parse the lines from the first data row on. Blank lines become rows of NaN."""
        stream = io.BytesIO(self._utf8_content)
        for _ in range(self._skipped_line_count):
            stream.readline()
        try:
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                # `get_strings` parses a column of mixed types again.
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                return pd.read_csv(
                    stream,
                    sep=r"\s+" if self._delimiter == " " else self._delimiter,
                    names=range(self._column_count),
                    index_col=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    na_values=[""],
                    float_precision="round_trip",  # the default parser crashes on a huge exponent
                    **read_csv_options,
                )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            # The line numbers of pandas do not count the skipped lines.
            cause = re.sub(
                r"(?<=line )\d+",
                lambda match: str(int(match[0]) + self._skipped_line_count),
                str(error),
            )
            raise InputError(f"the rows have inconsistent columns: {cause.strip()}") from error

    @cached_property
    def _frame(self) -> pd.DataFrame:
        """The non-blank rows, indexed by their offset from the first data row."""
        frame = self._parse_rows()
        is_blank = frame.isna().all(axis=1)
        if is_blank.any():
            frame = frame[~is_blank]
        if not len(frame):
            raise InputError("the table has no data rows.")
        last_name = frame[0].iloc[-1]
        if normalize_name(last_name) in _TOTAL_ROW_NAMES and (frame[0] == last_name).sum() == 1:
            line_number = self._skipped_line_count + frame.index[-1] + 1
            raise InputError(f"line {line_number} is a row of totals, not data. Remove it.")
        return frame

    def __len__(self) -> int:
        return len(self._frame)

    def get_line_number(self, row_index: int) -> int:
        """Return the 1-based line number in the file of a data row."""
        return self._skipped_line_count + int(self._frame.index[row_index]) + 1

    def get_header(self, column: str) -> str:
        """Return the header cell of `column`, which is "" if the column is unnamed."""
        return self.first_row[self._column_indices[column]] if self.has_header else ""

    def resolve_column(self, name_or_position: object) -> str:
        """Return the entry of `columns` with the given name or 1-based position."""
        return self.columns[resolve_column_indices([name_or_position], self.columns)[0]]

    def is_saved_index(self, column: str) -> bool:
        """Test whether `column` is the row index that pandas and R write by default."""
        return (
            self.has_header
            and self._column_indices[column] == 0
            and matches_role(self.get_header(column), "saved index")
        )

    def is_numeric(self, column: str) -> bool:
        """Test whether most cells of `column` look like numbers.

        The test is lenient so that a column with an invalid cell makes `get_numbers` raise an
        error, instead of being silently excluded.
        """
        cells = self._frame[self._column_indices[column]].dropna()
        if cells.dtype.kind in "iuf":
            return len(cells) > 0
        sample = cells.iloc[:_TYPE_SAMPLE_SIZE]
        number_count = sum(is_number(re.sub(_NUMBER_FORMATTING, "", str(cell))) for cell in sample)
        return 2 * number_count > len(sample)

    def get_strings(self, column: str) -> np.ndarray:
        """Return the stripped cells of `column` as an object array. Empty cells are ""."""
        index = self._column_indices[column]
        cells = self._frame[index]
        if cells.dtype.kind in "iufb" or pd.api.types.infer_dtype(cells) != "string":
            # Parse the column again, since type inference loses spellings such as "007".
            cells = self._parse_rows(usecols=[index], dtype=str)[index].loc[cells.index]
        codes, unique_cells = pd.factorize(cells)
        strings = [unescape_formula(cell.strip()) for cell in unique_cells]
        return np.array([*strings, ""], object)[codes]  # the code of an empty cell is -1

    def get_numbers(self, column: str) -> np.ndarray:
        """Return `column` as floats. A cell that is not a finite number raises an InputError."""
        cells = self._frame[self._column_indices[column]]
        if cells.dtype.kind not in "iuf":
            cells = self._normalize_number_strings(column)
        values = np.asarray(cells, float)
        is_finite = np.isfinite(values)
        if not is_finite.all():
            row_index = int(is_finite.argmin())
            raise self._make_cell_error(column, row_index, "which is not a plain finite number")
        return values

    def get_matrix(self, columns: Sequence[str]) -> np.ndarray:
        """Return `columns` as finite floats, of shape (n_rows, len(columns))."""
        return np.column_stack([np.empty((len(self), 0)), *map(self.get_numbers, columns)])

    def _normalize_number_strings(self, column: str) -> pd.Series:
        """Convert decimal commas and Unicode minus signs. Any other invalid cell becomes "nan"."""
        cells = pd.Series(self.get_strings(column)).str.replace("−", "-")
        comma_cells = cells[cells.str.contains(",")]
        # A semicolon delimiter implies a locale with a decimal comma.
        if (
            self._delimiter != ";"
            and len(comma_cells)
            and comma_cells.str.fullmatch(_AMBIGUOUS_COMMA_NUMBER).all()
        ):
            raise self._make_cell_error(
                column,
                comma_cells.index[0],
                "whose comma could be a decimal or a thousands separator",
            )
        if not cells.str.contains(".", regex=False).any():
            cells = cells.str.replace(",", ".")
        return cells.where(cells.str.fullmatch(_PLAIN_NUMBER), "nan")

    def _make_cell_error(self, column: str, row_index: int, cause: str) -> InputError:
        cell = self.get_strings(column)[row_index]
        return InputError(
            f"line {self.get_line_number(row_index)} has {cell!r} in column {column!r}, {cause}. "
            "Write it like 1234.5, or remove the row."
        )
