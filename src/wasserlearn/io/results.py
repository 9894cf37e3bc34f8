"""The files that each command writes, and table formats in which a user's text stays text."""

import io
import re
from collections.abc import Iterable

import pandas as pd

from wasserlearn.io.atomic import PathLike, write_atomically

#: The main results of `classify` and `regress`, by the output name in the workflow's `learn` rule.
MODEL_FILES = {
    "predictions": "predictions.csv",
    "workbook": "predictions.xlsx",
    "validation": "validation.json",
    "features": "features.csv",
    "populations": "populations.csv",
    "shares": "population_shares.csv",
    "points": "point_scores.csv",
    "model": "model.npz",
    "report": "report.html",
}
_DATA_DEPENDENT_MODEL_FILES = {
    "averages.csv",
    "calibration.csv",
    "confusion.csv",
    "kaplan_meier.csv",
    "population_profiles.csv",
    "population_states.csv",
    "roc.csv",
    "rotations.csv",
}
_DATA_DEPENDENT_COMPARISON_FILES = {
    "colocalization.csv",
    "sample_colocalization.csv",
    "tissue_cells.csv",
    "transport.csv",
    "transport_cells.csv",
}
_SUPERVISED_FILES = [*MODEL_FILES.values(), "map.csv", *sorted(_DATA_DEPENDENT_MODEL_FILES)]

#: Every file that each command may write.
OUTPUT_FILES = {
    "classify": _SUPERVISED_FILES,
    "regress": _SUPERVISED_FILES,
    "survival": _SUPERVISED_FILES,
    "predict": ["predictions.csv", "predictions.xlsx", "map.csv", "rotations.csv", "report.html"],
    "explore": [
        "neighbours.csv",
        "map.csv",
        "map_observables.csv",
        "averages.csv",
        "modes.csv",
        "associations.csv",
        "batches.csv",
        "suggestions.csv",
        "distances.csv",
        "rotations.csv",
        "report.html",
    ],
    "compare": [
        "populations.csv",
        "population_profiles.csv",
        "abundance.csv",
        "state.csv",
        "samples.csv",
        "sample_abundance.csv",
        "sample_state.csv",
        "assignments.csv",
        "report.html",
        *sorted(_DATA_DEPENDENT_COMPARISON_FILES),
    ],
    "poa": [
        "observables.csv",
        "variances.csv",
        "scaling.csv",
        "observables.pdf",
        "observables.png",
        "report.html",
    ],
}
#: The `OUTPUT_FILES` that a command writes only if an option is set, by option.
OPTION_FILES = {
    "point_scores": "point_scores.csv",
    "distances": "distances.csv",
    "assignments": "assignments.csv",
    "batch": "batches.csv",
}
#: The `OUTPUT_FILES` that a command writes only for some data.
DATA_DEPENDENT_FILES = {
    "classify": _DATA_DEPENDENT_MODEL_FILES,
    "regress": _DATA_DEPENDENT_MODEL_FILES,
    "survival": _DATA_DEPENDENT_MODEL_FILES,
    "predict": {"rotations.csv"},
    "explore": {"map_observables.csv", "rotations.csv"},
    "compare": _DATA_DEPENDENT_COMPARISON_FILES,
    "poa": set[str](),
}
#: The files that together identify a command's output. The first match applies.
_MARKER_FILES = {
    "classify": {"model.npz"},
    "predict": {"predictions.csv", "predictions.xlsx"},
    "explore": {"map.csv", "neighbours.csv"},
    "compare": {"abundance.csv", "state.csv"},
    "poa": {"observables.csv", "variances.csv"},
}

# Matches at the start of a cell that a spreadsheet would evaluate, unless it is a plain number. A
# leading apostrophe prevents evaluation. Existing ones are skipped, so that escaping is invertible.
_FORMULA_LOOKAHEAD = r"(?='*[=+\-@\t\r])(?!'*[+-]?\d*\.?\d+\Z)"
_FORMULA_START = re.compile("^" + _FORMULA_LOOKAHEAD)
_ESCAPED_FORMULA_START = re.compile("^'" + _FORMULA_LOOKAHEAD)
_MAX_WORKBOOK_ROWS = 200_000  # more take minutes to write, and Excel's limit is about a million
_STRING_COLUMNS = ("name", "label", "predicted", "neighbour", "source", "target")


def detect_output_command(file_names: set[str]) -> str | None:
    """Return the command whose results are among `file_names`; "classify" for any saved model."""
    matches = (command for command, markers in _MARKER_FILES.items() if markers <= file_names)
    return next(matches, None)


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `write_table` puts before a formula."""
    return _ESCAPED_FORMULA_START.sub("", cell)


def _escape_formula(cell: object) -> object:
    return _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell


def write_table(path: PathLike, table: pd.DataFrame) -> None:
    """Write `table` atomically as CSV, without its index, and with formulas escaped."""
    table = table.rename(columns=_escape_formula)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(_escape_formula)
    for column in table.select_dtypes("bool"):
        table[column] = table[column].map({True: "true", False: "false"})
    with write_atomically(path) as temporary_path:
        table.to_csv(temporary_path, index=False, float_format="%.10g")


def read_result(path: PathLike) -> pd.DataFrame:
    """Read a table that `write_table` wrote. Names and labels are read as strings."""
    table = pd.read_csv(path, converters=dict.fromkeys(_STRING_COLUMNS, unescape_formula))
    return table.rename(columns=unescape_formula)


def read_results(paths: Iterable[PathLike]) -> pd.DataFrame:
    """Read several tables with `read_result`, and concatenate their rows."""
    return pd.concat(map(read_result, paths), ignore_index=True)


def write_workbook(path: PathLike, table: pd.DataFrame) -> None:
    """Write `table` as XLSX, in which Excel keeps a name such as 007 a string, unlike in CSV."""
    from xlsxwriter import Workbook

    if len(table) > _MAX_WORKBOOK_ROWS:
        message = f"These are {len(table):,} rows. See the CSV file beside this one."
        table = pd.DataFrame({message: []})
    table = table.astype(object).where(table.notna(), None)
    workbook_options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    buffer = io.BytesIO()
    with Workbook(buffer, workbook_options) as workbook:
        worksheet = workbook.add_worksheet()
        for column_index, (name, cells) in enumerate(table.items()):
            worksheet.write_column(0, column_index, [name, *cells])
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(buffer.getvalue())
