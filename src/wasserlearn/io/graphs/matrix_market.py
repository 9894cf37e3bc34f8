"""A parser of Matrix Market adjacency matrices, which normalizes the header for SciPy."""

import io
import re

from scipy.io import mmread
from scipy.sparse import coo_array

from wasserlearn.errors import InputError
from wasserlearn.io.graphs.edges import EdgeTable, convert_adjacency_matrix

MAX_NODES = 20_000_000


def parse_matrix_market(text: str, file_format: str) -> EdgeTable | None:
    """Parse an adjacency matrix, with nodes named from 1. Return None if `text` is not one.

    The banner line may be missing if `file_format` is ".mtx" and the size line is consistent.
    """
    banner = re.match(r"\s*%+ *MatrixMarket(.*)", text, re.IGNORECASE)
    if not banner and file_format != ".mtx":
        return None
    if "\0" in text:  # SciPy's parser crashes the interpreter on one
        line_number = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"the Matrix Market file is corrupt: line {line_number} has a NUL byte.")
    lines = re.sub(r"(?m)^[ \t]*[#%].*", "", text).split("\n")  # blanked to preserve line numbers
    qualifiers = banner[1].lower() if banner else _infer_qualifiers(lines)
    if qualifiers is None:
        return None
    size_line_number = _check_size_line(lines, is_dense="array" in qualifiers)
    comment_lines = ["%"] * (size_line_number - 2)  # preserves line numbers in SciPy's messages
    normalized_text = "\n".join(
        ["%%MatrixMarket" + qualifiers, *comment_lines, *lines[size_line_number - 1 :], ""]
    )
    try:
        matrix = coo_array(mmread(io.BytesIO(normalized_text.encode()), spmatrix=False))
    except (ValueError, OverflowError) as error:
        raise InputError(f"the Matrix Market file is corrupt: {error}") from error
    if "complex" in qualifiers:
        raise InputError("the matrix has complex values, which cannot be edge lengths.")
    names = [str(number) for number in range(1, matrix.shape[0] + 1)]
    return convert_adjacency_matrix(matrix, names, has_values="pattern" not in qualifiers)


def _infer_qualifiers(lines: list[str]) -> str | None:
    """Return the rest of a missing banner if the first line is "n n entry_count", or else None."""
    rows = [line.split() for line in lines if line.strip()]
    if len(rows) < 2 or rows[0] != [rows[0][0], rows[0][0], str(len(rows) - 1)]:
        return None
    field = "real" if len(rows[1]) > 2 else "pattern"
    return f" matrix coordinate {field} general"


def _check_size_line(lines: list[str], is_dense: bool) -> int:
    """Validate the first non-blank line before SciPy allocates memory, and return its number."""
    line_number, line = next(
        ((number, line) for number, line in enumerate(lines, 1) if line.strip()), (1, "")
    )
    fields = line.split()
    if len(fields) != (2 if is_dense else 3) or not all(map(str.isdecimal, fields)):
        raise InputError(f"line {line_number} must give the matrix size, but is {line!r}.")
    node_count = int(fields[0])
    if fields[0] != fields[1] or node_count > MAX_NODES:
        raise InputError(
            f"line {line_number}: the matrix must be square, with at most {MAX_NODES:,} rows."
        )
    min_entry_count = node_count * (node_count - 1) // 2 if is_dense else int(fields[2])
    if min_entry_count > len(lines) - line_number:
        raise InputError(
            f"the file is truncated: line {line_number} declares more entries than follow."
        )
    return line_number
