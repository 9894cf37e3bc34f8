"""Layout inference for delimited text: the encoding, delimiter, comments, title and header."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from wasserlearn.data.column_roles import matches_role
from wasserlearn.errors import InputError

# In order of precedence. The semicolon precedes the comma, which may be a decimal separator.
_DELIMITERS = ("\t", ";", ",", "|", " ")
_NO_DELIMITER = "\x1f"  # absent from ordinary text, so each line is a single cell
# A delimiter is accepted at once if it splits more than the first fraction of the sampled rows.
# If none is, the best one is used, provided that it splits more than the second fraction.
_DECISIVE_SPLIT_FRACTION = 0.5
_MIN_SPLIT_FRACTION = 0.4
_DELIMITER_SEARCH_LENGTH = 100_000
_SAMPLE_ROW_COUNT = 60
_MIN_NUMERIC_FRACTION = 0.8  # of a column's cells, for a string above them to be a header
_NUMBER = re.compile(r"[+\-−]?(\d[\d.,]*|[.,]\d+)(e[+-]?\d+)?|[+-]?(nan|inf)", re.IGNORECASE)


class Row(NamedTuple):
    """A non-empty row: the 0-based index of its first line, and its stripped cells."""

    line_index: int
    cells: list[str]


def decode_text(content: bytes) -> str:
    """Decode the bytes of a file, and normalize its line endings to LF."""
    if not content:
        return ""
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_number(cell: str) -> bool:
    """Test whether `cell` looks like a number, with a decimal point or a decimal comma."""
    return bool(_NUMBER.fullmatch(cell))


def strip_leading_comments(text: str) -> tuple[str, str]:
    """Blank the comment lines at the start of `text`, which preserves the line numbers.

    Two kinds of line are retained: a last comment with a name for each column, which is the
    header and gets the marker "#"; and a data row whose first cell starts with "#", such as "#1".

    Returns
    -------
    text : str
    delimiter : str
        The delimiter of the lines after the comments. A space stands for any run of whitespace.
    """
    match = re.match(r"(?:[ \t]*(?:(?:#|%|//).*)?\n)*", text)
    comments = match[0] if match else ""
    body = text[len(comments) :]
    if not comments.strip() or not body.strip():
        return text, _detect_delimiter(text)
    delimiter = _detect_delimiter(body)
    body_rows = [row.cells for row in _sample_rows(body, delimiter)]
    column_count = len(body_rows[-1]) if body_rows else 0
    lines = comments.split("\n")
    last_comment_index = max(index for index, line in enumerate(lines) if line.strip())
    for index, line in enumerate(lines):
        unmarked_line = re.sub(r"^\s*(#+|%+|//)\s*", "", line)
        cells = next(_iter_rows(unmarked_line, delimiter), Row(0, [])).cells
        spans_columns = len(cells) == column_count > 1
        if spans_columns and delimiter != " " and re.match(r"#\w", line):
            continue
        is_header = (
            spans_columns
            and index == last_comment_index
            and not any(map(is_number, cells))
            and not detect_header(body_rows)
        )
        lines[index] = "#" + unmarked_line if is_header else ""
    return "\n".join(lines) + body, delimiter


def sample_table_rows(text: str, delimiter: str) -> list[Row]:
    """Return the first rows of the table in `text`, without any title or point-count line."""
    rows = _sample_rows(text, delimiter)
    if not rows:
        raise InputError("the file is empty.")
    filled_counts = [sum(map(bool, row.cells)) for row in rows]
    table_width = max(filled_counts[len(rows) // 2 :])
    rows = rows[_count_title_rows(rows, filled_counts, table_width) :]
    # Scanners write the number of points on the first line, or on the line below the header.
    for index, row in enumerate(rows[:2]):
        if table_width > 1 and _is_point_count(row, text):
            return rows[:index] + rows[index + 1 :]
    return rows


def detect_header(rows: list[list[str]]) -> bool:
    """Test whether the first of `rows` is a header, mainly by a string above a numeric column."""
    first_row, *other_rows = rows
    if not other_rows:
        return not any(map(is_number, first_row))
    if len(first_row) > 1 and first_row == [str(index) for index in range(len(first_row))]:
        # These are pandas's default column names, unless the whole table consists of integers.
        return not all(cell.lstrip("-").isdecimal() for row in other_rows for cell in row)
    for index, first_cell in enumerate(first_row):
        cells = [row[index] for row in other_rows if index < len(row) and row[index]]
        if index == 0 and not first_cell and len(cells) == len(other_rows):
            return True  # the unnamed index column of pandas or R
        is_string = first_cell and not is_number(first_cell)
        if is_string and sum(map(is_number, cells)) > _MIN_NUMERIC_FRACTION * len(cells):
            return True
    return any(matches_role(cell, "point type") for cell in first_row)  # it may have no numbers


def _iter_rows(text: str, delimiter: str) -> Iterator[Row]:
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line_index = 0
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            if any(cells):
                yield Row(line_index, cells)
            line_index = reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line_index + 1} is not a valid table row: {error}") from error


def _sample_rows(text: str, delimiter: str) -> list[Row]:
    return list(islice(_iter_rows(text, delimiter), _SAMPLE_ROW_COUNT))


def _detect_delimiter(text: str) -> str:
    """Return the first of `_DELIMITERS` that splits most rows into several cells."""
    searched_text = text[:_DELIMITER_SEARCH_LENGTH]
    split_fractions = {_NO_DELIMITER: _MIN_SPLIT_FRACTION}
    for delimiter in _DELIMITERS:
        if delimiter not in searched_text:
            continue
        rows = _sample_rows(text, delimiter)
        rows = rows[len(rows) // 2 :]  # the first half may include a title
        split_fractions[delimiter] = sum(len(row.cells) > 1 for row in rows) / max(len(rows), 1)
        if split_fractions[delimiter] > _DECISIVE_SPLIT_FRACTION:
            break
    return max(split_fractions, key=split_fractions.__getitem__)


def _count_title_rows(rows: list[Row], filled_counts: list[int], table_width: int) -> int:
    """Count the leading rows that are titles or notes. The last row is never one.

    `filled_counts` has each row's number of non-empty cells, and `table_width` that of a data row.
    """
    has_number = [any(map(is_number, row.cells)) for row in rows]
    for index, row in enumerate(rows[:-1]):
        is_sparse = filled_counts[index] <= max(table_width // 2, 1) < table_width
        is_shorter_than_next = filled_counts[index] < filled_counts[index + 1]
        is_title = (
            is_sparse
            and not is_number(row.cells[0])
            and (is_shorter_than_next or not has_number[index])
        )
        precedes_header = (
            is_shorter_than_next and not any(has_number[index : index + 2]) and has_number[-1]
        )
        if not (is_title or precedes_header):
            return index
    return len(rows) - 1


def _is_point_count(row: Row, text: str) -> bool:
    """Test whether `row` is a single cell that equals the number of non-blank lines after it."""
    if len(row.cells) != 1:
        return False
    remainder = text.split("\n", row.line_index + 1)[-1]
    return bool(remainder) and row.cells[0] == str(len(re.findall(r"(?m)^[ \t]*\S", remainder)))
